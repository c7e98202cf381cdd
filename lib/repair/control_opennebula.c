/* A host of OpenNebula's: it is disabled, and its record is in its template. */
#include "one/hosts.h"
#include "one/objects.h"
#include "one/vms.h"
#include "repair/proof_vm.h"
#include "util/each.h"
#include "util/text.h"

static bool
read_cordon(const struct node_control *control, enum cordon *state, GError **error)
{
    g_autoptr(host_t) host = one_read_host(control->one, control->host_id, error);

    if (!host) {
        return false;
    }
    if (host->offline) {
        *state = CORDON_OFFLINE;
    } else {
        *state = host->disabled ? CORDON_SET : CORDON_NONE;
    }
    return true;
}

static bool
read_record(const struct node_control *control, struct repair_record *record, GError **error)
{
    g_autoptr(host_t) host = one_read_host(control->one, control->host_id, error);

    if (!host) {
        return false;
    }

    const struct repair_note *note = &host->repair;

    *record = (struct repair_record){0};
    if (note->state) {
        record->open = true;
        record->was_cordoned = note->was_disabled;
        record->failed = g_str_equal(note->state, "FAILED");
        record->tried = note->tried;
        g_strlcpy(record->reason, note->reason ? note->reason : "", sizeof record->reason);
    }
    return true;
}

static bool
set_attributes(const struct node_control *control, const char *state, const char *was,
               const char *tried, const char *reason, GError **error)
{
    return one_set_host_attributes(
        control->one, control->host_id,
        (const char *[]){"ONEFABRIC_REPAIR", state, "ONEFABRIC_REPAIR_WAS", was,
                         "ONEFABRIC_REPAIR_TRIED", tried, "ONEFABRIC_REPAIR_REASON", reason, NULL},
        error);
}

static bool
write_record(const struct node_control *control, const struct repair_record *record, GError **error)
{
    if (!record->open) {
        return set_attributes(control, "", "", "", "", error);
    }

    g_autofree char *tried = g_strdup_printf("%u", record->tried);
    g_autofree char *reason = g_strdelimit(g_str_to_ascii(record->reason, "C"), "[]\\", ' ');

    return set_attributes(control, record->failed ? "FAILED" : "RUNNING",
                          record->was_cordoned ? "DISABLED" : "ENABLED", tried, reason, error);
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
is_in_the_way(const struct host *host, const struct vm *vm)
{
    bool has_gpu = false;
    bool has_switch = false;

    FOR_EACH (struct request, request, vm->requests) {
        has_gpu |= pci_is_gpu(request->id);
    }
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        has_switch |= host_has_switch_at(host, device->address, device->id);
    }

    bool is_service_vm = has_switch && vm->uid == ONEADMIN_UID;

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
        if (is_in_the_way(host, vm)) {
            g_ptr_array_add(vms, g_steal_pointer(&vm));
        }
    }
    return g_steal_pointer(&vms);
}

/* An undeployed VM keeps its disks, and the scheduler finds it a host when it is resumed. */
static bool
drain(const struct node_control *control, GError **error)
{
    if (!proof_vm_remove(control, error)) {
        return false;
    }

    g_autoptr(GPtrArray) vms = read_occupants(control, error);

    if (!vms) {
        return false;
    }
    FOR_EACH (struct vm, vm, vms) {
        bool can_undeploy = vm->lcm_state == LCM_RUNNING || vm->state == STATE_POWEROFF;

        if (control->stops_vms && can_undeploy &&
            !one_vm_action(control->one, vm->id, "undeploy", error)) {
            g_prefix_error(error, "VM %d: ", vm->id);
            return false;
        }
    }
    return true;
}

static char *
occupants(const struct node_control *control, GError **error)
{
    g_autoptr(GPtrArray) vms = read_occupants(control, error);
    g_autoptr(GString) text = g_string_new(NULL);

    if (!vms) {
        return NULL;
    }
    FOR_EACH (struct vm, vm, vms) {
        g_autofree char *item = g_strdup_printf(
            "VM %d%s", vm->id, vm_phase(vm) == PHASE_OFF ? " (stopped, but holds GPUs)" : "");

        text_append_item(text, ", ", item);
    }
    return g_strdup(text->str);
}

struct node_control
control_of_host(const struct settings *settings, struct one *one, const struct host *host)
{
    static const struct node_control_class class = {read_cordon, read_record, write_record, cordon,
                                                    drain,       occupants,   uncordon};

    return (struct node_control){
        .class = &class, .node = {settings, host->name, false}, .one = one, .host_id = host->id};
}
