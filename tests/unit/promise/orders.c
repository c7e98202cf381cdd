/* The operator's commands, run as the jobs that the program and the daemon call. */
#include "jobs/list.h"
#include "planes/planes.h"
#include "unit/promise/model.h"

struct order_outcome {
    bool is_ok;
    bool undisturbed; /* Nothing else happened meanwhile. */
    json_t *json;
};
typedef struct order_outcome order_outcome_t;

static void
order_outcome_clear(struct order_outcome *outcome)
{
    json_decref(outcome->json);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(order_outcome_t, order_outcome_clear)

static void
trace_outcome(const json_t *json)
{
    const json_t *findings = json_at(json_at(json, "result"), "findings");
    const json_t *finding = NULL;
    size_t i = 0;

    json_array_foreach (findings, i, finding) {
        if (json_text_at(finding, "detail") &&
            g_strcmp0(json_text_at(finding, "verdict"), "ok") != 0) {
            const char *device = json_text_at(finding, "device");

            trace("      %s, %s: %s", device ? device : "-", json_text_at(finding, "verdict"),
                  json_text_at(finding, "detail"));
        }
    }
    if (json_text_at(json, "error")) {
        trace("      %s", json_text_at(json, "error"));
    }
}

static struct order_outcome
run_with_input(const char *line, const char *input)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    int used = 0;
    const struct job_type *type = jobs_find_by_words((const char *const *)words, &used);
    g_autoptr(job_call_t) call = job_call_from_words(type, (const char *const *)words + used, NULL);
    struct job_context context = {
        .settings = cloud.settings, .planes = all_planes, .one = cloud.one, .actor = "operator"};
    int turn = tasks_turn();

    call->input = g_strdup(input);
    trace("onefabric %s", line);
    faults_begin_program();

    json_t *json = job_call_outcome(call, &context);
    bool killed = faults_end_program();
    int status = json_int_at(json, "exit", -1);

    trace("    %s: status %d%s", type->name, status, killed ? ", killed" : "");
    trace_outcome(json);
    return (struct order_outcome){status == STATUS_OK && !killed, turn == tasks_turn(), json};
}

static struct order_outcome G_GNUC_PRINTF(1, 2) run_command(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return run_with_input(line, NULL);
}

static bool
names_as_left_out(const struct order_outcome *outcome, int host)
{
    const json_t *names = json_at(json_at(outcome->json, "result"), "not_covered");
    const json_t *name = NULL;
    size_t i = 0;

    json_array_foreach (names, i, name) {
        if (g_str_equal(json_string_value(name), world.machines[host]->name)) {
            return true;
        }
    }
    return false;
}

/* Only a host that is in trouble may be left out, and then by name. */
static void
check_isolation(const struct order_outcome *outcome)
{
    if (!outcome->is_ok || !outcome->undisturbed) {
        return;
    }
    for (int host = 0; host < world.n_hosts; host++) {
        if (!faults_afflict_host(host) || !names_as_left_out(outcome, host)) {
            judge_claims_isolated(host);
        }
    }
}

bool
orders_sync(void)
{
    g_auto(order_outcome_t) outcome = run_command("sync --yes --json");

    check_isolation(&outcome);
    return true;
}

static bool
verify(void)
{
    g_auto(order_outcome_t) outcome = run_command("verify --json");

    check_isolation(&outcome);
    return true;
}

static bool
suspend_tenant(void)
{
    int tenant = random_below(N_TENANTS);
    int began = judge_order_begins(tenant, true);
    g_auto(order_outcome_t) outcome =
        run_command("tenant suspend %s --json", world.tenants[tenant].name);

    if (outcome.is_ok && outcome.undisturbed) {
        judge_claims_suspended(tenant);
    }
    judge_order_ends(tenant, began, outcome.is_ok);
    return true;
}

static bool
resume_tenant(void)
{
    int tenant = random_below(N_TENANTS);

    if (!world_is_suspended(tenant)) {
        return false;
    }

    int began = judge_order_begins(tenant, true);
    g_auto(order_outcome_t) outcome G_GNUC_UNUSED =
        run_command("tenant resume %s --json", world.tenants[tenant].name);

    judge_order_ends(tenant, began, false);
    return true;
}

/* Gives a port, or takes it back if it is given. */
static void
reassign(const struct world_port *port)
{
    int assignee = world_assignee(port->host, port->address);
    int tenant = assignee >= 0 ? assignee : random_below(N_TENANTS);
    int began = judge_order_begins(tenant, false);
    g_auto(order_outcome_t) outcome = run_command(
        "tenant %s %s --host %d --device %s --json", assignee >= 0 ? "release" : "assign",
        world.tenants[tenant].name, port->host, pci_format(port->address).text);

    judge_order_ends(tenant, began, false);
    if (!outcome.is_ok || !outcome.undisturbed || world.machines[port->host]) {
        return;
    }
    /* The GPU that was released has left with its tray, and the new one was never assigned. */
    if (assignee >= 0 && rack_faults_has_old_wiring(port->host)) {
        return;
    }
    if (assignee >= 0) {
        judge_claims_parked(port);
    } else if (!world_is_suspended(tenant)) {
        judge_claims_attached(port, tenant);
    }
}

static bool
reassign_server(void)
{
    reassign(world_port_at(SERVER_ID, CLOUD_NIC(0)));
    return true;
}

static bool
reassign_bare_gpu(void)
{
    const struct world_port *gpu = racks_random_gpu();

    if (world.machines[gpu->host]) {
        return false;
    }
    reassign(gpu);
    return true;
}

static bool
remove_default_partition(int rack)
{
    if (!racks_has_partition(rack, FAKE_NMXC_DEFAULT)) {
        return false;
    }

    g_auto(order_outcome_t) outcome =
        run_command("fabric enforce %s --yes --json", racks_name(rack));

    if (outcome.is_ok && outcome.undisturbed && racks_has_partition(rack, FAKE_NMXC_DEFAULT)) {
        violation("the default partition of %s was reported as removed", racks_name(rack));
    }
    return true;
}

static bool
enforce_rack(void)
{
    return remove_default_partition(random_below(world.n_racks));
}

static bool
import_new_tray(int host)
{
    if (!rack_faults_has_old_wiring(host)) {
        return false;
    }

    g_autofree char *sheet = racks_sheet(host);
    g_autofree char *line = g_strdup_printf("wiring import - --host %d --yes --json", host);
    g_auto(order_outcome_t) outcome = run_with_input(line, sheet);

    if (outcome.is_ok && outcome.undisturbed) {
        rack_faults_note_import(host);
    }
    return true;
}

static bool
import_tray(void)
{
    return import_new_tray(random_below(world.n_hosts));
}

/* Always the same few, so that they are also given back. */
static bool
reassign_device(void)
{
    reassign(world_port_at(random_below(2), CLOUD_NIC(0)));
    return true;
}

static void
maintain_plane(int plane, const char *verb)
{
    judge_maintenance_begins(plane);

    g_auto(order_outcome_t) outcome G_GNUC_UNUSED =
        run_command("maintenance %s --plane %d --json", verb, plane);

    judge_maintenance_ends(plane);
}

/* Mostly one plane at a time.  A second start confirms the ports anew. */
static bool
start_or_end_maintenance(void)
{
    int plane = random_below(CLOUD_LEAVES);
    bool is_away = world_plane_is_in_maintenance(plane);

    if (!cloud.has_planes ||
        ((is_away || world_plane_is_in_maintenance(!plane)) && random_percent(is_away ? 70 : 95))) {
        return false;
    }
    maintain_plane(plane, is_away && random_percent(60) ? "end" : "start");
    return true;
}

static void
clean_by_hand(const char *options)
{
    g_auto(order_outcome_t) outcome G_GNUC_UNUSED = run_command("cleaning run %s", options);
}

static bool
clean_again(void)
{
    if (world.cleans) {
        clean_by_hand(random_percent(15) ? "--all --json" : "--json");
    }
    return world.cleans;
}

/* verify reports such a VM, and sync detaches no NIC. */
static bool
is_on_anothers_vnet(const struct fake_vm *vm)
{
    int tenant = world_tenant_of_user(vm->base.uid);

    FOR_EACH (struct fake_attribute, entry, vm->base.template) {
        int vnet_id = fake_get_int(entry->members, "NETWORK_ID", -1);

        if (vnet_id >= 0 && (tenant < 0 || vnet_id != world.tenants[tenant].vnet_id)) {
            return true;
        }
    }
    return false;
}

/* When it detaches a device that has moved, oned frees the address that the device had before.
 * Another device of the VM may have that address now.  verify reports this too. */
static bool
has_unbooked_device(const struct fake_vm *vm)
{
    pci_address_t address = 0;

    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        if (pci_parse(fake_get(entry, "ADDRESS"), &address) &&
            world_booked_vm(fake_vm_host(vm)->base.id, address) != vm) {
            return true;
        }
    }
    return false;
}

/* oned books a function for whoever asks, and verify reports that as well. */
static bool
shares_a_nic(const struct fake_vm *vm)
{
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        const struct world_port *sibling = world_sibling(port);

        if (!sibling || world_booked_vm(port->host, port->address) != vm) {
            continue;
        }

        const struct fake_vm *other = world_booked_vm(sibling->host, sibling->address);
        int assignee = world_assignee(sibling->host, sibling->address);

        if ((other && other->base.uid != vm->base.uid) ||
            (assignee >= 0 && assignee != world_tenant_of_user(vm->base.uid))) {
            return true;
        }
    }
    return false;
}

static void
stop_what_sync_cannot_mend(void)
{
    for (guint i = world.vms->len; i > 0; i--) {
        struct fake_vm *vm = world.vms->pdata[i - 1];

        if (is_on_anothers_vnet(vm) || shares_a_nic(vm) ||
            (fake_vm_is(vm, "RUNNING") && has_unbooked_device(vm))) {
            fake_oned_do("one.vm.action", "si", "terminate", vm->base.id);
        } else if (fake_vm_is(vm, "RUNNING") && judge_needs_restart(vm)) {
            fake_oned_do("one.vm.action", "si", "poweroff", vm->base.id);
        }
        lives_finish(vm);
    }
}

static void
come_to_rest(void)
{
    fake_oned_settle();
    lives_monitor();
    for (int host = 0; host < world.n_hosts; host++) {
        if (!world.machines[host]) {
            continue;
        }

        const GPtrArray *domains = world.machines[host]->facts->domains;

        for (guint i = domains->len; i > 0; i--) {
            const struct domain *domain = domains->pdata[i - 1];
            const struct fake_vm *vm = fake_find(FAKE_VM, domain->vm_id);

            if (vm && (!fake_vm_is(vm, "RUNNING") || fake_vm_host(vm)->base.id != host)) {
                trace("the domain of VM %d on host %d is destroyed", vm->base.id, host);
                fake_machine_stop_domain(world.machines[host], vm->base.id);
            }
        }
    }
}

/* As the manual wants it before a tray is imported anew. */
static void
vacate_tray(int host)
{
    for (guint i = world.vms->len; i > 0; i--) {
        struct fake_vm *vm = world.vms->pdata[i - 1];

        if (fake_vm_host(vm) == world.hosts[host]) {
            fake_oned_do("one.vm.recover", "ii", vm->base.id, RECOVER_DELETE);
            lives_finish(vm);
        }
    }
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (port->host == host && world_assignee(host, port->address) >= 0) {
            reassign(port);
        }
    }
}

/* What sync leaves to the operator. */
static void
see_to_racks(void)
{
    rack_faults_clear_up();
    for (int rack = 0; rack < world.n_racks; rack++) {
        remove_default_partition(rack);
    }
    for (int host = 0; host < world.n_hosts; host++) {
        if (rack_faults_has_old_wiring(host)) {
            vacate_tray(host);
            import_new_tray(host);
        }
        if (rack_faults_has_old_wiring(host)) {
            violation("all faults have ended, and the new tray of host %d cannot be imported",
                      host);
        }
    }
}

/* What is held back is the operator's to clean, and a GPU first has to leave its partition. */
static void
see_to_cleanings(void)
{
    if (world.cleans) {
        cleanings_finish_all();
        clean_by_hand("--json");
        cleanings_finish_all();
    }
}

void
orders_converge(void)
{
    trace("all faults end");
    world.is_calm = true;
    faults_end_all();
    fake_oned_forget_faults();
    /* A leaf that has lost an apply shows no difference to apply, and likewise a fabric. */
    for (int n = 0; n < CLOUD_LEAVES; n++) {
        fake_leaf_reboot(cloud.leaves[n], false);
    }
    if (cloud.fabric) {
        fake_fabric_reload(cloud.fabric);
    }
    clock_sleep((gint64)RETRY_SECONDS * G_USEC_PER_SEC);
    come_to_rest();
    stop_what_sync_cannot_mend();
    see_to_racks();
    for (int plane = 0; plane < CLOUD_LEAVES; plane++) {
        if (world_plane_is_in_maintenance(plane)) {
            maintain_plane(plane, "end");
            if (world_plane_is_in_maintenance(plane)) {
                violation("all faults have ended, and plane %d stays in maintenance", plane);
            }
        }
    }
    orders_sync();
    /* It may have retried refused boots. */
    come_to_rest();
    judge_step();
    judge_converged();
    see_to_cleanings();

    g_auto(order_outcome_t) outcome = run_command("verify --json");

    if (!outcome.is_ok && !world_is_suspended(0) && !world_is_suspended(1)) {
        violation("all is as it should be, and verify does not say so");
    }
    check_isolation(&outcome);
    world.is_calm = false;
}

const struct operation order_operations[] = {
    {"sync", 15, orders_sync},
    {"verify", 15, verify},
    {"tenant-suspend", 10, suspend_tenant},
    {"tenant-resume", 160, resume_tenant},
    {"reassign-server", 8, reassign_server},
    {"reassign-device", 8, reassign_device},
    {"plane-maintenance", 120, start_or_end_maintenance},
    {"cleaning-run", 25, clean_again},
    {0},
};

const struct operation rack_order_operations[] = {
    {"reassign-bare-gpu", 60, reassign_bare_gpu},
    {"enforce-rack", 150, enforce_rack},
    {"import-tray", 150, import_tray},
    {0},
};
