#include "model/report.h"

#include "util/each.h"
#include "util/text.h"

static const char *const verdict_names[] = {
    "ok",    "note", "busy",    "maintenance", "foreign", "unknown",
    "drift", "down", "missing", "refused",     "leak",
};
static const char *const outcome_names[] = {NULL, "planned", "done", "failed"};

static void
finding_free(void *pointer)
{
    struct finding *finding = pointer;

    g_free(finding->host);
    g_free(finding->device);
    g_free(finding->tenant);
    g_free(finding->found);
    g_free(finding->wanted);
    g_free(finding->detail);
    g_free(finding->silent);
    g_free(finding->silent_cause);
    json_decref(finding->gpus);
    g_free(finding);
}

GPtrArray *
report_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

/* As tenant_network() gives it, also for a tenant whose document is gone. */
static int
wanted_network(const struct want *want)
{
    if (!want || want->intent != INTENT_ATTACH) {
        return 0;
    }
    if (want->selector || !want->network) {
        return want->selector;
    }
    return tenant_network(want->network);
}

struct finding *
report_add(GPtrArray *report, const char *plane, const struct host *host, const struct want *want,
           const char *device)
{
    struct finding *finding = g_new(struct finding, 1);

    *finding = (struct finding){
        .plane = plane,
        .host_id = host ? host->id : -1,
        .host = host ? g_strdup(host->name) : NULL,
        .device = g_strdup(device),
        .vm_id = want ? want->vm_id : -1,
        .tenant = want ? g_strdup(want->tenant) : NULL,
        .has_address = want && want->kind != DEVICE_GPU,
        .has_one_network = want && want->wire && wire_role(want->wire)->has_one_network,
        .address = want ? want->address : 0,
        .wanted_network = wanted_network(want),
    };
    g_ptr_array_add(report, finding);
    return finding;
}

void
report_add_copy(GPtrArray *report, const struct finding *finding)
{
    struct finding *copy = g_memdup2(finding, sizeof *finding);
    char **texts[] = {&copy->host,   &copy->device, &copy->tenant, &copy->found,
                      &copy->wanted, &copy->detail, &copy->silent, &copy->silent_cause};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        *texts[i] = g_strdup(*texts[i]);
    }
    json_incref(copy->gpus);
    g_ptr_array_add(report, copy);
}

void
report_add_changes(GPtrArray *report, const GPtrArray *from)
{
    FOR_EACH (struct finding, finding, from) {
        if (finding->outcome == OUTCOME_DONE) {
            report_add_copy(report, finding);
        }
    }
}

static int
compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left;
    const struct finding *b = *(struct finding *const *)right;
    /* Those without a tenant come last. */
    int order = strcmp(a->tenant ? a->tenant : "\x7f", b->tenant ? b->tenant : "\x7f");

    if (order) {
        return order;
    }
    if (a->host_id != b->host_id) {
        return a->host_id < b->host_id ? -1 : 1;
    }
    order = g_strcmp0(a->plane, b->plane);
    if (order) {
        return order;
    }
    return strverscmp(a->device ? a->device : "", b->device ? b->device : "");
}

void
report_sort(GPtrArray *report)
{
    g_ptr_array_sort(report, compare_findings);
}

struct finding *
report_find_port(const GPtrArray *report, int host_id, const struct wire *wire)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding->plane && finding->host_id == host_id && finding->has_address &&
            finding->address == wire->address) {
            return finding;
        }
    }
    return NULL;
}

enum exit_status
finding_status(const struct finding *finding)
{
    if (finding->outcome == OUTCOME_FAILED) {
        return STATUS_FAILED;
    }
    if (finding->outcome == OUTCOME_DONE || finding->verdict < VERDICT_UNKNOWN) {
        return STATUS_OK;
    }
    return finding->verdict == VERDICT_UNKNOWN ? STATUS_UNKNOWN : STATUS_FAILED;
}

enum exit_status
report_status(const GPtrArray *report)
{
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct finding, finding, report) {
        if (status != STATUS_FAILED && finding_status(finding) != STATUS_OK) {
            status = finding_status(finding);
        }
    }
    return status;
}

void
finding_judge(struct finding *finding, enum verdict verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    finding->verdict = verdict;
    g_free(finding->detail);
    finding->detail = text_one_line(detail);
}

void
finding_found_in(struct finding *finding, const struct tenant *tenant)
{
    /* Of several, a suspended tenant's matters most, and then the one where it does not belong. */
    if (!tenant || finding->revoked) {
        return;
    }
    finding->revoked = tenant->state == TENANT_SUSPENDED;
    if (finding->revoked || !finding->found_network ||
        tenant_network(tenant) != finding->wanted_network) {
        finding->found_network = tenant_network(tenant);
    }
}

bool
finding_concerns(const struct finding *finding, const struct tenant *tenant)
{
    return g_strcmp0(finding->tenant, tenant->name) == 0 ||
           (finding->has_owner && tenant_has_owner(tenant, finding->uid, finding->gid));
}

bool
finding_is_settled(const struct finding *finding)
{
    return finding->verdict == VERDICT_OK || finding->verdict == VERDICT_DOWN;
}

void
finding_fail(struct finding *finding, const char *cause)
{
    bool planned = finding->outcome != OUTCOME_NONE;

    finding_judge(finding, planned ? finding->verdict : VERDICT_UNKNOWN, "%s", cause);
    finding->outcome = planned ? OUTCOME_FAILED : OUTCOME_NONE;
}

void
finding_note_silence(struct finding *finding, const char *name, const char *cause)
{
    g_free(finding->silent);
    g_free(finding->silent_cause);
    finding->silent = g_strdup(name);
    finding->silent_cause = g_strdup(cause);
}

void
finding_hold(struct finding *finding, enum hold hold)
{
    static const char *const reasons[] = {
        [HOLD_MAINTENANCE] = "in maintenance, so it is left until 'onefabric maintenance end'",
        [HOLD_UNGRANTED] =
            "OpenNebula no longer grants this network; power the VM off and resume it",
        [HOLD_UNPLANNED] = "this changed after the plan was made; run 'onefabric sync' again",
        [HOLD_BUSY] =
            "it is not in the network of its VM, which is between states or out of reach; power the VM off, or shut the port",
    };
    bool excused = hold == HOLD_MAINTENANCE && finding->verdict != VERDICT_LEAK;

    if (hold == HOLD_BUSY && finding->verdict != VERDICT_LEAK &&
        finding->verdict != VERDICT_UNKNOWN) {
        finding->verdict = VERDICT_BUSY;
        finding->outcome = OUTCOME_NONE;
        g_clear_pointer(&finding->detail, g_free);
    } else if (hold != HOLD_NONE && (finding->outcome == OUTCOME_PLANNED ||
                                     (excused && finding->verdict == VERDICT_DOWN))) {
        finding->outcome = OUTCOME_NONE;
        finding_judge(finding, excused ? VERDICT_MAINTENANCE : finding->verdict, "%s",
                      reasons[hold]);
    }
}

bool
finding_is_obstacle(const struct finding *finding)
{
    return finding_status(finding) != STATUS_OK && finding->outcome != OUTCOME_PLANNED &&
           finding->verdict != VERDICT_DOWN;
}

static json_t *
finding_to_json(const struct finding *finding)
{
    json_t *row = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:o, s:o}", "tenant",
        json_text(finding->tenant), "vm", json_id(finding->vm_id), "host", json_text(finding->host),
        "host_id", json_id(finding->host_id), "plane", json_text(finding->plane), "device",
        json_text(finding->device), "wanted", json_text(finding->wanted), "found",
        json_text(finding->found), "verdict", verdict_names[finding->verdict], "change",
        json_text(outcome_names[finding->outcome]), "detail", json_text(finding->detail));

    if (finding->left_over) {
        json_object_set_new(row, "left_over", json_true());
    }
    return row;
}

json_t *
report_to_json(const GPtrArray *report)
{
    json_t *rows = json_array();

    FOR_EACH (struct finding, finding, report) {
        json_array_append_new(rows, finding_to_json(finding));
    }
    return rows;
}

json_t *
report_to_json_with_causes(const GPtrArray *report)
{
    json_t *rows = report_to_json(report);

    for (guint i = 0; i < report->len; i++) {
        const struct finding *finding = report->pdata[i];

        if (finding->cause) {
            json_object_set_new(json_array_get(rows, i), "cause",
                                json_string(cause_words(finding->cause)->name));
        }
    }
    return rows;
}

static int
find_name(const char *const *names, size_t count, const char *name, int absent)
{
    for (size_t i = 0; i < count; i++) {
        if (g_strcmp0(names[i], name) == 0) {
            return (int)i;
        }
    }
    return absent;
}

void
report_add_from_json(GPtrArray *report, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        report_add_copy(
            report,
            &(struct finding){.plane = g_intern_string(json_text_at(row, "plane")),
                              .host_id = json_int_at(row, "host_id", -1),
                              .host = (char *)json_text_at(row, "host"),
                              .device = (char *)json_text_at(row, "device"),
                              .vm_id = json_int_at(row, "vm", -1),
                              .tenant = (char *)json_text_at(row, "tenant"),
                              .found = (char *)json_text_at(row, "found"),
                              .wanted = (char *)json_text_at(row, "wanted"),
                              .detail = (char *)json_text_at(row, "detail"),
                              .cause = cause_named(json_text_at(row, "cause")),
                              .verdict = find_name(verdict_names, G_N_ELEMENTS(verdict_names),
                                                   json_text_at(row, "verdict"), VERDICT_UNKNOWN),
                              .outcome = find_name(outcome_names, G_N_ELEMENTS(outcome_names),
                                                   json_text_at(row, "change"), OUTCOME_FAILED)});
    }
}

void
report_drop_repeats_and_sort(GPtrArray *report)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];

        if (finding->host_id >= 0 || !finding->device) {
            continue;
        }
        if (g_hash_table_contains(seen, finding->device)) {
            g_ptr_array_remove_index_fast(report, i - 1);
        } else {
            g_hash_table_add(seen, finding->device);
        }
    }
    report_sort(report);
}

bool
finding_needs_writing(const struct finding *finding)
{
    return finding->outcome == OUTCOME_PLANNED || finding->new_holder;
}

bool
report_has_plan(const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding_needs_writing(finding)) {
            return true;
        }
    }
    return false;
}

const char *
verdict_name(enum verdict verdict)
{
    return verdict_names[verdict];
}
