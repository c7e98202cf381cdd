#include "jobs/sightings.h"

#include "audit/audit.h"
#include "audit/checks.h"
#include "jobs/verdicts.h"
#include "proof/path.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/stamp.h"

#define LEAKS_FILE FRONTEND_STATE_DIR "/leaks.json"

struct leak_log {
    const struct settings *settings;
    const char *actor;
    const json_t *before; /* The keys of the leaks that are on record. */
    json_t *now;
    bool is_of_daemon;
};

/* An entry is the number of the network.  One that the daemon has not seen yet also has a time. */
static json_t *
entry_of(const struct leak_log *log, const struct finding *finding)
{
    if (log->is_of_daemon) {
        return json_integer(finding->found_network);
    }

    json_t *entry = json_pack("{s:i}", "network", finding->found_network);

    stamp_set(entry, "time");
    return entry;
}

static json_int_t
network_of(const json_t *entry)
{
    return json_integer_value(json_is_object(entry) ? json_at(entry, "network") : entry);
}

static void
log_once(const struct leak_log *log, const struct finding *finding)
{
    g_autoptr(json_t) parts = json_pack("[o, i, o, o, o]", json_text(finding->tenant),
                                        finding->host_id, json_text(finding->device),
                                        json_text(finding->found), json_text(finding->detail));
    g_autofree char *key = json_to_line(parts);
    json_t *known = json_object_get(log->before, key);

    if (finding->is_repeated) {
        if (known) {
            json_object_set(log->now, key, known);
        }
        return;
    }
    if (!known) {
        audit_record(log->settings, log->actor, "leak", "observed", finding);
    }
    json_object_set_new(log->now, key, entry_of(log, finding));
}

static bool
is_repeated(const struct sighting *sighting, const struct path *path)
{
    size_t index = 0;
    const json_t *known = NULL;

    json_array_foreach (sighting->repeated_paths, index, known) {
        if (g_strcmp0(json_text_at(known, "path"), path->text) == 0) {
            return true;
        }
    }
    return false;
}

static void
log_path(const struct leak_log *log, const struct path *path, bool repeats)
{
    const char *tenants[] = {vertex_tenant(path->from), vertex_tenant(path->to)};

    for (size_t i = 0; i < G_N_ELEMENTS(tenants) && tenants[i]; i++) {
        log_once(log, &(struct finding){.plane = path->plane,
                                        .host_id = -1,
                                        .vm_id = -1,
                                        .tenant = (char *)tenants[i],
                                        .detail = path->text,
                                        .is_repeated = repeats});
    }
}

/* A reading says nothing of a leak that was seen after it. */
static void
keep_newer_leaks(const struct leak_log *log, gint64 holds_from)
{
    gint64 age = (clock_monotonic() - holds_from + G_USEC_PER_SEC - 1) / G_USEC_PER_SEC;
    const char *key = NULL;
    json_t *entry = NULL;

    json_object_foreach ((json_t *)log->before, key, entry) {
        if (stamp_age(entry, "time") <= age && !json_object_get(log->now, key)) {
            json_object_set(log->now, key, entry);
        }
    }
}

/* The report's own status does not tell, since a fault hides what is unknown. */
static bool
has_read_all(const struct sighting *sighting)
{
    FOR_EACH (struct finding, finding, sighting->report) {
        if (finding->verdict == VERDICT_UNKNOWN) {
            return false;
        }
    }
    return sighting->is_whole_cloud && !sighting->has_obstacle;
}

static void
log_leaks(const struct settings *settings, const char *actor, const struct sighting *sighting,
          const GPtrArray *leaks)
{
    g_autofree char *file = location_expand(LEAKS_FILE);
    g_autoptr(json_t) before = json_load_file(file, 0, NULL);
    g_autoptr(json_t) now = json_object();
    struct leak_log log = {settings, actor, before, now, sighting->holds_from != NULL};

    FOR_EACH (struct finding, finding, leaks) {
        log_once(&log, finding);
    }
    FOR_EACH (struct path, path, sighting->paths) {
        if (!path->doubt) {
            log_path(&log, path, is_repeated(sighting, path));
        }
    }
    /* What was not read is not taken to have gone. */
    if (!has_read_all(sighting)) {
        json_object_update_missing(now, before);
    } else if (sighting->holds_from) {
        keep_newer_leaks(&log, *sighting->holds_from);
    }
    if (json_object_size(now) + json_object_size(before) && !json_equal(before, now)) {
        g_autofree char *text = json_to_line(now);

        /* Without the file, the same leaks are logged again. */
        file_replace(file, text, NULL);
    }
}

static void
record_incidents(const struct settings *settings, const struct sighting *sighting,
                 const GPtrArray *leaks)
{
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(json_t) ids = json_array();

    FOR_EACH (struct finding, finding, leaks) {
        if (!finding->is_repeated) {
            g_ptr_array_add(findings, finding);
        }
    }
    FOR_EACH (struct path, path, sighting->paths) {
        if (!is_repeated(sighting, path)) {
            g_ptr_array_add(paths, path);
        }
    }
    FOR_EACH (struct tenant, tenant, sighting->tenants) {
        if (verdicts_has_leak(tenant, findings, paths)) {
            json_array_append_new(ids, json_integer(tenant->id));
        }
    }
    if (json_array_size(ids)) {
        checks_record_sighting(settings, ids);
    }
}

void
sightings_record(const struct settings *settings, const char *actor,
                 const struct sighting *sighting)
{
    g_autoptr(GPtrArray) leaks = g_ptr_array_new();

    if (!audit_may_keep_records(settings)) {
        return;
    }
    FOR_EACH (struct finding, finding, sighting->report) {
        if (finding->verdict == VERDICT_LEAK && !finding->left_over) {
            g_ptr_array_add(leaks, finding);
        }
    }
    record_incidents(settings, sighting, leaks);
    log_leaks(settings, actor, sighting, leaks);
}

json_t *
sightings_list(void)
{
    g_autofree char *file = location_expand(LEAKS_FILE);
    g_autoptr(json_t) keys = json_load_file(file, 0, NULL);
    json_t *rows = json_array();
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (keys, key, value) {
        g_autoptr(json_t) parts = json_loads(key, 0, NULL);

        if (json_is_integer(json_array_get(parts, 1))) {
            json_array_append_new(
                rows,
                json_pack("{s:O?, s:o, s:O?, s:O?, s:O?, s:I}", "tenant", json_array_get(parts, 0),
                          "host_id", json_id((int)json_integer_value(json_array_get(parts, 1))),
                          "device", json_array_get(parts, 2), "found", json_array_get(parts, 3),
                          "detail", json_array_get(parts, 4), "network", network_of(value)));
        }
    }
    return rows;
}
