/* The monitoring attributes; docs/monitoring.md explains them. */
#include <stdio.h>

#include "actions.h"
#include "shim/monitor.h"
#include "util/each.h"
#include "util/text.h"

json_t *
action_report_devices(struct session *session G_GNUC_UNUSED, json_t *arguments G_GNUC_UNUSED,
                      GError **error)
{
    if (!session_wake_monitor(true)) {
        error_set(error, ERROR_FAILED,
                  "OpenNebula's monitor agent does not run on it; run 'onehost forceupdate'");
        return NULL;
    }
    return json_object();
}

void
print_attribute(const char *name, const char *value)
{
    g_autofree char *line = text_one_line(value);

    printf("%s=\"%.400s\"\n", name, g_strcanon(line, MONITOR_SAFE, ' '));
}

static void
print_state(const char *state, const char *detail)
{
    print_attribute("ONEFABRIC_NVSWITCH_STATE", state);
    print_attribute("ONEFABRIC_NVSWITCH_DETAIL", detail);
}

static void
print_partition(const char *name, const struct board *board, const struct partition *partition,
                const char *more)
{
    g_autofree char *ids = modules_text(partition->modules);
    g_autofree char *addresses = modules_addresses(&board->map, partition->modules);

    printf(
        "%s=[PARTITION_ID=\"%d\",NUM_GPUS=\"%d\",PARTITION_GPU_IDS=\"%s\",PARTITION_GPU_ADDR=\"%s\",PARTITION_STATUS=\"%s\"%s]\n",
        name, partition->id, modules_count(partition->modules), ids, addresses,
        partition->active ? "ACTIVE" : "INACTIVE", more);
}

static const char *
service_vm_state(struct session *session)
{
    g_autoptr(GError) error = NULL;
    int state = VIR_DOMAIN_NOSTATE;

    if (!session_service_vm(session, &error)) {
        return error_is(error, ERROR_UNKNOWN) ? "UNKNOWN" : "NONE";
    }
    virDomainGetState(session->service_vm, &state, NULL, 0);
    switch (state) {
    case VIR_DOMAIN_RUNNING:
        return "RUNNING";
    case VIR_DOMAIN_PAUSED:
        return "PAUSED";
    case VIR_DOMAIN_NOSTATE:
        return "UNKNOWN";
    default:
        return "STOPPED";
    }
}

static const char *
state_without_board(const GError *error)
{
    if (error_is(error, ERROR_NOT_FOUND)) {
        return "NONE";
    }
    if (error_is(error, ERROR_RETRY)) {
        return "STARTING";
    }
    return error_is(error, ERROR_FAILED) ? "DOWN" : "UNKNOWN";
}

static void
print_bridge(struct session *session)
{
    if (!session_inventory(session, NULL) || !session->inventory->has_bridge) {
        return;
    }

    g_autoptr(facts_t) facts = facts_new();
    g_autoptr(GString) functions = g_string_new(NULL);

    session_add_switches(session, facts);
    FOR_EACH (struct pci_device, adapter, session->inventory->adapters) {
        if (pci_set_has(facts->switches, adapter->address)) {
            text_append_item(functions, " ", pci_format(adapter->address).text);
        }
    }
    print_attribute("ONEFABRIC_NVSWITCH_BRIDGE", functions->str);
}

void
print_probe(struct session *session)
{
    print_topology();
    print_uncleaned(session);
    printf("ONEFABRIC_SERVICE_VM=\"%s\"\n", service_vm_state(session));
    print_bridge(session);

    g_autoptr(GError) error = NULL;
    g_autoptr(board_t) board = recall_board(session);
    g_autoptr(diagnosis_t) diagnosis = NULL;

    if (board) {
        diagnosis = health_glance(session, true);
    }
    if (!diagnosis || !diagnosis->service_active) {
        g_clear_pointer(&board, board_free);
        g_free(diagnosis);
        board = read_board(session, false, &error);
        diagnosis = health_glance(session, false);
    }
    /* Whatever news the reading has brought, this is its report. */
    session->changed = false;
    print_health(diagnosis, error);
    if (!board) {
        print_state(state_without_board(error), error->message);
        return;
    }
    if (board->map_problem) {
        print_state("UNMAPPED", board->map_problem);
    } else {
        print_state("READY", "Fabric Manager answers");
    }
    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->active) {
            print_partition("NVSWITCH_PARTITION", board, partition, "");
        }
        print_partition("ONEFABRIC_PARTITION", board, partition,
                        partition->by_hand ? ",ONEFABRIC_BY_HAND=\"YES\""
                                           : ",ONEFABRIC_BY_HAND=\"NO\"");
    }
}
