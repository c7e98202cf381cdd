#include "audit/checks.h"

#include "audit/chain.h"
#include "util/clock.h"

#define CLOCK_SLACK ((gint64)5 * G_USEC_PER_SEC)

static const char *
verdict_of(const struct tenant_check *check, const json_t *tenant)
{
    const char *verdict =
        json_string_value(json_object_get(check->verdicts, json_text_at(tenant, "name")));

    return verdict ? verdict : CHECK_UNCHECKED;
}

/* Most checks find the same for nearly all tenants, so only the exceptions are listed. */
static void
add_verdicts(json_t *record, const struct tenant_check *check)
{
    const char *usual = CHECK_UNCHECKED;
    json_t *exceptions = json_object();
    size_t index = 0;
    json_t *tenant = NULL;
    int lead = 0;

    json_array_foreach (check->roster, index, tenant) {
        if (!lead) {
            usual = verdict_of(check, tenant);
        }
        lead += g_str_equal(usual, verdict_of(check, tenant)) ? 1 : -1;
    }
    json_array_foreach (check->roster, index, tenant) {
        if (!g_str_equal(usual, verdict_of(check, tenant))) {
            g_autofree char *id = g_strdup_printf("%d", json_int_at(tenant, "id", -1));

            json_object_set_new(exceptions, id, json_string(verdict_of(check, tenant)));
        }
    }
    json_object_set_new(record, "usual", json_string(usual));
    json_object_set_new(record, "except", exceptions);
}

/* Why the time since the last check is a gap, or NULL. */
static const char *
find_interruption(const struct check_writer *writer, gint64 real, gint64 monotonic,
                  int most_seconds)
{
    gint64 passed = monotonic - writer->monotonic;

    if (!writer->real) {
        return "start";
    }
    if (ABS(real - writer->real - passed) > CLOCK_SLACK || real < writer->real) {
        return "clock";
    }
    if (writer->interruption) {
        return writer->interruption;
    }
    return passed > (gint64)most_seconds * G_USEC_PER_SEC ? "late" : NULL;
}

static bool
append(const struct settings *settings, json_t *record)
{
    g_autoptr(GError) error = NULL;

    if (!chain_append(settings, LOG_CHECKS, record, NULL, &error)) {
        audit_warn(settings, error, "the tenants' reports will lack this record");
        return false;
    }
    return true;
}

void
checks_record(const struct settings *settings, struct check_writer *writer,
              const struct tenant_check *check)
{
    gint64 real = clock_real();
    gint64 monotonic = clock_monotonic();
    json_t *covered = json_at(check->proof, "covered");
    const char *interruption = find_interruption(writer, real, monotonic, check->most_seconds);
    g_autoptr(json_t) record = json_pack(
        "{s:i, s:o, s:s, s:o, s:o, s:s*}", "format", LOG_FORMAT, "time", audit_time_to_json(real),
        "kind", "check", "began", audit_time_to_json(MIN(check->began, real)), "previous",
        audit_time_to_json(interruption ? 0 : writer->real), "gap", interruption);

    add_verdicts(record, check);
    /* Once a day, so that each month's file can be read alone. */
    if (interruption || real / G_TIME_SPAN_DAY != writer->real / G_TIME_SPAN_DAY ||
        !json_equal(writer->roster, check->roster)) {
        json_object_set(record, "tenants", (json_t *)check->roster);
    }
    if (json_object_get(record, "tenants") || !json_equal(writer->covered, covered)) {
        json_object_set(record, "covered", covered);
        json_object_set_new(record, "unseen",
                            json_integer((int)json_array_size(json_at(check->proof, "unseen"))));
    }
    if (!append(settings, record)) {
        checks_interrupt(writer, "failed");
        return;
    }
    checks_writer_clear(writer);
    *writer = (struct check_writer){real, monotonic, NULL, json_incref((json_t *)check->roster),
                                    json_incref(covered)};
}

void
checks_interrupt(struct check_writer *writer, const char *cause)
{
    writer->interruption = cause;
}

void
checks_writer_clear(struct check_writer *writer)
{
    g_clear_pointer(&writer->roster, json_decref);
    g_clear_pointer(&writer->covered, json_decref);
}

void
checks_record_sighting(const struct settings *settings, json_t *tenant_ids)
{
    g_autoptr(json_t) record =
        json_pack("{s:i, s:o, s:s, s:O}", "format", LOG_FORMAT, "time",
                  audit_time_to_json(clock_real()), "kind", "sighting", "leak", tenant_ids);

    append(settings, record);
}

void
checks_add_repaired(struct repaired_leaks *leaks, int tenant_id)
{
    if (!leaks->tenant_ids) {
        leaks->tenant_ids = json_array();
    }
    if (!json_has_number(leaks->tenant_ids, tenant_id)) {
        json_array_append_new(leaks->tenant_ids, json_integer(tenant_id));
    }
}

void
checks_record_repair(const struct settings *settings, struct repaired_leaks *leaks)
{
    if (!leaks->tenant_ids) {
        return;
    }

    g_autoptr(json_t) record = json_pack("{s:i, s:o, s:s, s:o, s:b}", "format", LOG_FORMAT, "time",
                                         audit_time_to_json(clock_real()), "kind", "repair", "leak",
                                         leaks->tenant_ids, "others", leaks->may_reach_others);

    append(settings, record);
    *leaks = (struct repaired_leaks){0};
}
