#include "repair/restart.h"

#include "repair/needs.h"
#include "repair/record.h"
#include "repair/workload.h"
#include "util/each.h"
#include "util/text.h"

/* The appliance resumes only if it has both files.  This prints how many partitions it would keep.
 */
#define COUNT_SAVED                                                                                \
    "cd /var/lib/nvidia-fabricmanager && [ -s fabricmanager.state ] && grep -c '^[0-9]' active_partitions.state || true"

/* With a Service VM that runs, this starts only Fabric Manager, and tells it what was active. */
static const struct remedy_step start = {PLACE_HOST, SERVICE_PROGRAM " --start", false};

static guint
count_gpus(const struct domain *domain, const struct diagnosis *diagnosis)
{
    guint gpus = 0;

    for (int i = 0; i < MIN(diagnosis->host_gpus, MAX_HOST_GPUS); i++) {
        gpus += pci_set_has(domain->devices, diagnosis->gpu_addresses[i]);
    }
    return gpus;
}

static bool
check_can_help(const struct diagnosis *diagnosis, GError **error)
{
    static const enum check witnesses[] = {CHECK_INVENTORY, CHECK_SERVICE_VM, CHECK_VERSIONS,
                                           CHECK_CONFIG, CHECK_KERNEL};

    if (diagnosis->platform != PLATFORM_SHARED) {
        return fail(error, ERROR_FAILED,
                    "only a Service VM's Fabric Manager can be restarted under running jobs");
    }
    for (enum cause_id id = 0; id < CAUSE_COUNT; id++) {
        if (id != CAUSE_SERVICE_DOWN && id != CAUSE_NVLSM_DOWN && diagnosis->signs[id].count &&
            causes[id].severity > SEVERITY_WARNING) {
            return fail(error, ERROR_FAILED, "starting Fabric Manager does not mend %s",
                        causes[id].name);
        }
    }
    if (!diagnosis->signs[CAUSE_SERVICE_DOWN].count) {
        return fail(error, ERROR_FAILED, "Fabric Manager is not known to have stopped");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(witnesses); i++) {
        const struct verdict_of_check *verdict = &diagnosis->checks[witnesses[i]];

        if (verdict->result != RESULT_PASS) {
            return fail(error, ERROR_UNKNOWN, "%s is unknown: %s", check_names[witnesses[i]],
                        verdict->detail);
        }
    }
    return true;
}

static bool
check_vms_keep_routes(const struct node *node, const struct diagnosis *diagnosis, GError **error)
{
    g_autoptr(facts_t) facts = workload_read_domains(node, error);
    int vms = 0;
    int saved = 0;

    if (!facts) {
        return false;
    }
    FOR_EACH (struct domain, domain, facts->domains) {
        vms += count_gpus(domain, diagnosis) > 0;
    }
    if (!vms) {
        return true;
    }
    if (diagnosis_has_bridge(diagnosis)) {
        return fail(
            error, ERROR_FAILED,
            "Fabric Manager cannot resume on a %s, so its start may cut the NVLink of the %d running VM(s) with GPUs",
            diagnosis->model->name, vms);
    }

    g_autofree char *count = node_run(node, PLACE_SERVICE_VM, -1, COUNT_SAVED,
                                      node->settings->service_vm_timeout, error);

    if (!count) {
        return false;
    }
    if (!text_to_int(g_strstrip(count), vms, G_MAXINT, &saved)) {
        return fail(
            error, ERROR_FAILED,
            "Fabric Manager has not saved the partitions of the %d running VM(s) with GPUs, so its start would cut their NVLink",
            vms);
    }
    return true;
}

bool
restart_is_safe(const struct node *node, const struct diagnosis *diagnosis, GError **error)
{
    return check_can_help(diagnosis, error) && needs_check_service_program(node, error) &&
           check_vms_keep_routes(node, diagnosis, error);
}

static bool
is_partition_of(const json_t *partition, const struct domain *domain, guint gpus)
{
    const json_t *members = json_at(partition, "gpus");
    pci_address_t address = 0;

    for (size_t i = 0; i < json_array_size(members); i++) {
        if (!pci_parse(json_text_at(json_array_get(members, i), "address"), &address) ||
            !pci_set_has(domain->devices, address)) {
            return false;
        }
    }
    return json_array_size(members) == gpus;
}

/* The id of the active partition that has exactly the domain's GPUs, or -1. */
static int
find_partition(const json_t *board, const struct domain *domain, guint gpus)
{
    const json_t *partitions = json_at(board, "partitions");

    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *partition = json_array_get(partitions, i);

        if (json_is_true(json_at(partition, "active")) &&
            is_partition_of(partition, domain, gpus)) {
            return json_int_at(partition, "id", -1);
        }
    }
    return -1;
}

/* Appends the partition of each running VM to 'text', and fails if one has none. */
static bool
read_partitions_back(const struct repair *repair, GString *text, GError **error)
{
    const struct node *node = &repair->control.node;
    g_autoptr(facts_t) facts = workload_read_domains(node, error);

    if (!facts) {
        return false;
    }

    g_autoptr(json_t) board =
        node_call(node, "partitions", NULL, node->settings->service_vm_timeout, error);

    if (!board) {
        return false;
    }
    if (json_text_at(board, "map_problem")) {
        return fail(error, ERROR_UNKNOWN, "%s", json_text_at(board, "map_problem"));
    }
    FOR_EACH (struct domain, domain, facts->domains) {
        guint gpus = count_gpus(domain, repair->diagnosis);

        if (!gpus) {
            continue;
        }

        int id = find_partition(board, domain, gpus);

        if (id < 0) {
            return fail(error, ERROR_FAILED,
                        "%s has no active partition; run 'onefabric sync --host %s'", domain->name,
                        node->name);
        }
        g_string_append_printf(text, "; %s has partition %d", domain->name, id);
    }
    return true;
}

/* Sets 'good' as the outcome only if the diagnosis and each VM's partition are in order. */
static void
read_back(struct repair *repair, enum repair_outcome good)
{
    g_autofree char *summary = diagnosis_summary(repair->diagnosis);
    bool has_routes = repair->diagnosis->checks[CHECK_ROUTING].result != RESULT_NOT_APPLICABLE;
    g_autoptr(GString) text =
        g_string_new(has_routes ? "Fabric Manager runs, and the routes match the active partitions"
                                : "Fabric Manager runs, and this board does not show its routes");
    g_autoptr(GError) error = NULL;

    if (diagnosis_status(repair->diagnosis) == STATUS_FAILED) {
        g_autofree char *command = record_command(&repair->control, "");

        g_string_printf(text, "%s; run '%s', which empties it first", summary, command);
        repair_set_outcome(repair, REPAIR_FAILED, text->str);
    } else if (summary) {
        repair_set_outcome(repair, REPAIR_UNKNOWN, summary);
    } else if (!read_partitions_back(repair, text, &error)) {
        repair_set_outcome(repair, error_is(error, ERROR_FAILED) ? REPAIR_FAILED : REPAIR_UNKNOWN,
                           error->message);
    } else {
        repair_set_outcome(repair, good, text->str);
    }
}

/* Examines the machine, and sets the outcome.  True if Fabric Manager is to be started. */
static bool
decide(struct repair *repair)
{
    repair_examine(repair, -1, false);

    const struct diagnosis *diagnosis = repair->diagnosis;
    enum exit_status status = diagnosis_status(diagnosis);
    g_autofree char *summary = diagnosis_summary(diagnosis);
    g_autoptr(GError) error = NULL;

    if (status == STATUS_UNKNOWN) {
        repair_set_outcome(repair, REPAIR_UNKNOWN, summary);
    } else if (status == STATUS_OK && diagnosis->platform == PLATFORM_SHARED) {
        read_back(repair, REPAIR_NOT_NEEDED);
    } else if (status == STATUS_OK) {
        repair_set_outcome(repair, REPAIR_NOT_NEEDED, "no fault was found");
    } else if (restart_is_safe(&repair->control.node, diagnosis, &error)) {
        repair_set_outcome(repair, REPAIR_PLANNED, summary);
    } else {
        g_autofree char *command = record_command(&repair->control, "");
        g_autofree char *detail =
            g_strdup_printf("%s; run '%s', which empties it first", error->message, command);

        repair_set_outcome(repair, REPAIR_REFUSED, detail);
    }
    return repair->outcome == REPAIR_PLANNED;
}

void
restart_plan(struct repair *repair)
{
    if (decide(repair)) {
        repair_add_line(repair,
                        "Start Fabric Manager in the Service VM, and leave all VMs running");
        repair_add_line(repair, "Read back the routes, and the partition of each running VM");
    }
}

/* An unfinished repair stays, since this is no proof.  But its reason is out of date. */
static void
update_record(struct repair *repair)
{
    const struct node_control *control = &repair->control;
    g_autoptr(GError) error = NULL;

    if (control->class->read_record(control, &repair->record, &error) && repair->record.open &&
        record_write(control, &repair->record, "Fabric Manager was restarted",
                     "an earlier repair still keeps it out of service, until a proof", &error)) {
        repair->progress(repair, repair->record.reason);
    }
    if (error) {
        repair->progress(repair, error->message);
    }
}

void
restart_run(struct repair *repair)
{
    const struct node_control *control = &repair->control;
    g_autoptr(GError) error = NULL;

    /* The plan may have waited long for its answer. */
    if (!decide(repair)) {
        return;
    }
    repair->progress(repair, start.command);
    record_audit(control, repair->actor, "started", start.command);
    if (!node_run_step(&control->node, &start, &error)) {
        repair->progress(repair, error->message);
    }
    repair_examine(repair, -1, false);
    read_back(repair, REPAIR_RESTARTED);
    record_audit(control, repair->actor, repair->outcome == REPAIR_RESTARTED ? "done" : "failed",
                 repair->detail);
    if (repair->outcome == REPAIR_RESTARTED) {
        update_record(repair);
    }
}
