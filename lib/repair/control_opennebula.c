/* A host of OpenNebula's: it is disabled, and its chart is in its template. */
#include "one/hosts.h"
#include "one/objects.h"
#include "one/vms.h"
#include "repair/proof_vm.h"
#include "util/each.h"
#include "util/text.h"

static bool
read_chart(const struct node_control *control, struct chart *chart, GError **error)
{
    g_autoptr(host_t) host = one_read_host(control->one, control->host_id, error);

    if (!host) {
        return false;
    }

    const struct repair_note *note = &host->repair;

    *chart = note->state ? (struct chart){true, note->was_disabled,
                                          g_str_equal(note->state, "FAILED"), note->tried, ""}
                         : (struct chart){.was_cordoned = host->disabled};
    g_strlcpy(chart->reason, note->state && note->reason ? note->reason : "", sizeof chart->reason);
    return !host->offline ||
           fail(error, ERROR_FAILED, "it is offline; run 'onehost disable %d' first", host->id);
}

static bool
write_chart(const struct node_control *control, const struct chart *chart, GError **error)
{
    g_autofree char *tried = g_strdup_printf("%u", chart->tried);
    g_autofree char *reason = g_strdelimit(g_str_to_ascii(chart->reason, "C"), "[]\\", ' ');

    return one_set_host_attributes(
        control->one, control->host_id,
        (const char *[]){"ONEFABRIC_REPAIR",
                         !chart->open    ? ""
                         : chart->failed ? "FAILED"
                                         : "RUNNING",
                         "ONEFABRIC_REPAIR_WAS",
                         !chart->open          ? ""
                         : chart->was_cordoned ? "DISABLED"
                                               : "ENABLED",
                         "ONEFABRIC_REPAIR_TRIED", chart->open ? tried : "",
                         "ONEFABRIC_REPAIR_REASON", chart->open ? reason : "", NULL},
        error);
}

static bool
cordon(const struct node_control *control, const char *reason G_GNUC_UNUSED, GError **error)
{
    return one_set_host_status(control->one, control->host_id, HOST_STATUS_DISABLED, error);
}

static bool
uncordon(const struct node_control *control, GError **error)
{
    return one_set_host_status(control->one, control->host_id, HOST_STATUS_ENABLED, error);
}

/* A VM that is powered off can be resumed on a disabled host, and keeps its GPUs from the proof. */
static bool
is_in_the_way(const struct vm *vm)
{
    bool has_gpu = false;
    bool is_service_vm = false;

    FOR_EACH (struct request, request, vm->requests) {
        has_gpu |= pci_is_gpu(request->id);
        is_service_vm |= pci_is_nvswitch(request->id) && vm->uid == ONEADMIN_UID;
    }
    return vm_phase(vm) != PHASE_UNPLACED &&
           (has_gpu || (vm_phase(vm) != PHASE_OFF && !is_service_vm));
}

static GPtrArray *
read_occupants(const struct node_control *control, GError **error)
{
    g_autoptr(host_t) host = one_read_host(control->one, control->host_id, error);
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(vm_free);

    if (!host) {
        return NULL;
    }
    FOR_EACH_VALUE (int, id, host->vm_ids) {
        g_autoptr(vm_t) vm = one_read_vm(control->one, *id, error);

        if (!vm) {
            g_prefix_error(error, "VM %d: ", *id);
            return NULL;
        }
        if (is_in_the_way(vm)) {
            g_ptr_array_add(vms, g_steal_pointer(&vm));
        }
    }
    return g_steal_pointer(&vms);
}

/* An undeployed VM keeps its disks, and the scheduler finds it a host when it is resumed. */
static bool
drain(const struct node_control *control, GError **error)
{
    g_autoptr(GPtrArray) vms =
        proof_vm_remove(control, error) ? read_occupants(control, error) : NULL;

    FOR_EACH (struct vm, vm, vms) {
        if (control->stops_vms && (vm->lcm_state == LCM_RUNNING || vm->state == STATE_POWEROFF) &&
            !one_vm_action(control->one, vm->id, "undeploy", error)) {
            g_prefix_error(error, "VM %d: ", vm->id);
            return false;
        }
    }
    return vms != NULL;
}

static char *
occupants(const struct node_control *control, GError **error)
{
    g_autoptr(GPtrArray) vms = read_occupants(control, error);
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (struct vm, vm, vms) {
        g_autofree char *item = g_strdup_printf(
            "VM %d%s", vm->id, vm_phase(vm) == PHASE_OFF ? " (stopped, but holds GPUs)" : "");

        text_append_item(text, ", ", item);
    }
    return vms ? g_strdup(text->str) : NULL;
}

const struct node_control_class opennebula_control = {read_chart, write_chart, cordon,
                                                      drain,      occupants,   uncordon};
