/* What oned runs on a host: the network hooks, the gate and libvirt.  And its state hooks. */
#include <stdio.h>

#include "one/parse.h"
#include "shim/gate.h"
#include "shim/hook.h"
#include "unit/promise/model.h"

#define SKIP_PERCENT 7
#define REPEAT_PERCENT 4

/* The states that setup registers the hook for. */
static const char *const announced[] = {"RUNNING",
                                        "POWEROFF",
                                        "SUSPENDED",
                                        "STOPPED",
                                        "UNDEPLOYED",
                                        "DONE",
                                        "BOOT_FAILURE",
                                        "BOOT_MIGRATE_FAILURE",
                                        "BOOT_STOPPED_FAILURE",
                                        "BOOT_UNDEPLOY_FAILURE",
                                        "PENDING",
                                        NULL};

static GHashTable *vm_files;   /* vm.xml, by VM. */
static GPtrArray *state_hooks; /* The input of each that is still to run. */
static FILE *nowhere;

/* Where this task's driver runs, and what its latest pre hook did. */
static _Thread_local int this_host_id;
static _Thread_local int approval_began;
static _Thread_local bool was_skipped;

static int
count_runs(void)
{
    if (world.is_calm) {
        return 1;
    }
    if (random_percent(SKIP_PERCENT)) {
        return 0;
    }
    return random_percent(REPEAT_PERCENT) ? 2 : 1;
}

static void
check_report(const GPtrArray *report, bool undisturbed)
{
    FOR_EACH (struct finding, finding, report) {
        const struct world_port *port = world_port_at(finding->host_id, finding->address);
        bool says_so = finding->outcome == OUTCOME_DONE ||
                       (finding->outcome == OUTCOME_NONE && finding->verdict == VERDICT_OK);

        if (finding->detail && finding->verdict != VERDICT_OK) {
            trace("      %s: %s", finding->device ? finding->device : "-", finding->detail);
        }
        if (undisturbed && says_so && finding->has_address && port &&
            g_strcmp0(finding->wanted, "parked") == 0) {
            judge_claims_parked(port);
        }
    }
}

static void
parse_copy(const char *option, struct vm_copy *copy)
{
    g_auto(GStrv) parts = g_strsplit(option + strlen("--copy="), "/", 3);
    g_auto(GStrv) words = g_strsplit(parts[2], ",", -1);
    pci_address_t address = 0;

    copy->created = (int)g_ascii_strtoll(parts[0], NULL, 10);
    copy->owner = (int)g_ascii_strtoll(parts[1], NULL, 10);
    copy->partial = g_str_has_suffix(option, "...");
    copy->devices = pci_set_new();
    for (char **word = words; *word; word++) {
        if (pci_parse(*word, &address)) {
            pci_set_add(copy->devices, address);
        }
    }
}

/* A run of the program 'sync', which can outlive the hook that asked for it. */
struct hook_sync {
    struct sync sync;
    struct vm_event event;
    const char *word;
    int host_id;
    enum answer answer;
};

static void
hook_sync_clear(void *pointer)
{
    struct hook_sync *run = pointer;

    g_clear_pointer(&run->event.copy.devices, g_array_unref);
}

/* Takes a reference. */
static void
run_hook_sync(void *pointer)
{
    struct hook_sync *run = pointer;
    g_autoptr(GPtrArray) report = report_new();
    int turn = tasks_turn();

    faults_begin_program();

    enum exit_status status = sync_vm(&run->sync, &run->event, report);
    bool killed = faults_end_program();

    trace("    %s of VM %d on host %d: status %d%s", run->word, run->event.trigger.vm_id,
          run->host_id, status, killed ? ", killed" : "");
    check_report(report, turn == tasks_turn());
    if (!killed && (status == STATUS_OK || status == STATUS_FAILED)) {
        run->answer = status == STATUS_OK ? ANSWER_YES : ANSWER_NO;
    }
    g_rc_box_release_full(run, hook_sync_clear);
}

/* A hook gives up on a sync that is frozen, and cannot kill it on another machine. */
static void
await_hook_sync(struct hook_sync *run)
{
    int self = tasks_current();

    if (!freezes_is_planned(self)) {
        run_hook_sync(g_rc_box_acquire(run));
        return;
    }

    int task = tasks_add(run_hook_sync, g_rc_box_acquire(run));

    freezes_pass_on(task);
    if (!tasks_wait(task, deadline_in(settings_event_timeout(cloud.settings)))) {
        trace("    the hook of VM %d gives up", run->event.trigger.vm_id);
    }
    if (freezes_is_planned(task)) {
        freezes_pass_on(self);
    }
}

/* As the programs 'request' and 'sync' do. */
static enum answer
ask(const char *remotes G_GNUC_UNUSED, const char *word, int vm_id, const char *host_option,
    const char *copy, struct action_result *result)
{
    struct fake_machine *machine = world.machines[this_host_id];
    const char *host = strchr(host_option, '=') + 1;
    struct hook_sync *run = g_rc_box_new(struct hook_sync);
    struct vm_event *event = &run->event;
    int began = judge_moment();

    *run = (struct hook_sync){
        .sync = cloud.sync,
        .event = {.trigger = {EVENT_STARTED, vm_id}, .host_id = -1, .only_host_id = this_host_id},
        .word = g_intern_string(word),
        .host_id = this_host_id,
        .answer = ANSWER_NONE};
    if (g_str_has_prefix(host_option, "--host-id=")) {
        event->host_id = (int)g_ascii_strtoll(host, NULL, 10);
    } else {
        event->host_name = g_intern_string(host);
    }
    if (copy) {
        parse_copy(copy, &event->copy);
    }
    if (g_str_equal(word, "start")) {
        event->trigger.event = EVENT_START;
        fake_machine_note_start(machine, vm_id);
    } else if (g_str_equal(word, "stop")) {
        event->trigger.event = EVENT_STOP;
        fake_machine_forget_start(machine, vm_id);
    }
    if (cloud.hooks_run_on_host) {
        run->sync.host_program = machine->name;
        event->only_host_id = -1;
    }
    await_hook_sync(run);

    enum answer answer = run->answer;

    g_rc_box_release_full(run, hook_sync_clear);
    result->err[0] = '\0';
    if (answer != ANSWER_NONE) {
        approval_began = answer == ANSWER_YES ? began : -1;
    }
    return answer;
}

static const char *
mode(void)
{
    return mode_name(world.machines[this_host_id]->facts->mode);
}

static bool
has_gate(const char *remotes G_GNUC_UNUSED)
{
    return !world.machines[this_host_id]->facts->lacks_gate;
}

static bool
may_run(int vm_id)
{
    return world_domain(this_host_id, vm_id) != NULL;
}

static bool
has_grant(int vm_id)
{
    FOR_EACH (struct grant, grant, world.machines[this_host_id]->facts->grants) {
        if (grant->vm_id == vm_id) {
            return true;
        }
    }
    return false;
}

static bool
read_vm(const char *path, struct outline *vm)
{
    g_autofree char *directory = g_path_get_dirname(path);
    int id = (int)g_ascii_strtoll(strrchr(directory, '/') + 1, NULL, 10);
    const char *xml = g_hash_table_lookup(vm_files, GINT_TO_POINTER(id));

    return xml && outline_from_xml(xml, vm);
}

static const struct surroundings surroundings = {mode, has_gate, may_run, has_grant, read_vm, ask};

/* The cut-down VM of the network drivers, in base64.  NULL if no NIC has a driver. */
static char *
hook_input(const struct fake_vm *vm)
{
    g_autoptr(GString) xml = g_string_new(NULL);
    int nics = 0;

    g_string_printf(
        xml,
        "<VM><ID>%d</ID><HISTORY_RECORDS><HISTORY><HID>%d</HID><DS_ID>0</DS_ID></HISTORY></HISTORY_RECORDS>",
        vm->base.id, fake_vm_host(vm)->base.id);
    FOR_EACH (struct fake_attribute, entry, vm->base.template) {
        if (fake_get(entry->members, "VN_MAD")) {
            g_string_append(xml, "<TEMPLATE>");
            fake_template_xml(xml, entry->name, entry->members);
            g_string_append(xml, "</TEMPLATE>");
            nics++;
        }
    }
    g_string_append(xml, "</VM>");
    return nics ? g_base64_encode((const guchar *)xml->str, xml->len) : NULL;
}

static int
run_hook(const char *action, const char *input, const char *host_name)
{
    g_autofree struct hook *hook = g_new(struct hook, 1);
    g_autofree char *copy = g_strdup(input);

    hook->host = &surroundings;
    hook->out = hook->err = nowhere;
    if (!hook_begin(hook, "vnm/dummy/pre.d/50-onefabric", copy)) {
        violation("the %s hook does not take its input", action);
    }
    if (g_str_equal(action, "pre")) {
        return hook_pre(hook);
    }
    if (g_str_equal(action, "post")) {
        return hook_post(hook);
    }
    return hook_clean(hook, host_name);
}

static bool
run_network_driver(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    g_autofree char *input = hook_input(vm);
    int runs = count_runs();

    this_host_id = host->base.id;
    approval_began = -1;
    was_skipped = runs == 0;
    if (!input) {
        return true;
    }
    if (world.machines[this_host_id]->unreachable) {
        return false;
    }
    if (was_skipped) {
        trace("    %s of VM %d is skipped", action, vm->base.id);
    }
    for (int i = 0; i < runs; i++) {
        approval_began = -1;
        if (run_hook(action, input, host->base.name) != 0) {
            return false;
        }
    }
    return true;
}

static bool
address_of(const fake_template_t *entry, pci_address_t *address)
{
    return pci_from_fields(fake_get(entry, "DOMAIN"), fake_get(entry, "BUS"),
                           fake_get(entry, "SLOT"), fake_get(entry, "FUNCTION"), address);
}

static bool
has_pci_with_network(const struct fake_vm *vm)
{
    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        if (fake_get(entry, "VN_MAD")) {
            return true;
        }
    }
    return false;
}

static bool
start_domain(struct fake_vm *vm, struct fake_host *host, const char *script)
{
    g_autofree char *id = g_strdup_printf("%d", vm->base.id);
    g_autofree char *file = g_strdup_printf("datastores/0/%s/deployment.0", id);
    char *argv[] = {"onefabric/gate", (char *)script, file, host->base.name, id, host->base.name};
    g_autoptr(GArray) devices = pci_set_new();
    pci_address_t address = 0;
    int began = judge_moment();

    if (g_str_equal(script, "deploy")) {
        g_hash_table_insert(vm_files, GINT_TO_POINTER(vm->base.id), fake_xml(&vm->base));
    }
    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        if (address_of(entry, &address)) {
            pci_set_add(devices, address);
        }
    }

    /* Only a deploy writes vm.xml, so at a restore the gate does not know of a later hot plug.  For
     * a VM that has only such devices, the pre hook is the one check. */
    bool gate_sees_pci =
        strstr(g_hash_table_lookup(vm_files, GINT_TO_POINTER(vm->base.id)), "<PCI>");

    if (!gate_sees_pci) {
        if (!was_skipped && has_pci_with_network(vm) && approval_began < 0) {
            violation("VM %d is restored with a port, and nothing has approved", vm->base.id);
        }
        began = approval_began;
    }
    if (gate_decide(&surroundings, G_N_ELEMENTS(argv), argv, nowhere) != 0) {
        if (!gate_sees_pci) {
            violation("VM %d has no PCI device, and is refused", vm->base.id);
        }
        sight(SEEN_REFUSAL);
        return false;
    }
    /* libvirt has its own reasons to fail. */
    if (world_domain(host->base.id, vm->base.id) || (!world.is_calm && random_percent(3))) {
        return false;
    }
    FOR_EACH_VALUE (pci_address_t, device, devices) {
        if (began < 0 && world_domain_with(host->base.id, *device)) {
            return false;
        }
    }
    judge_domain_starts(vm, host->base.id, devices, began);
    fake_machine_start_domain(world.machines[host->base.id], vm->base.id, devices);
    return true;
}

static bool
plug(struct fake_vm *vm, int host, bool attaches)
{
    const struct domain *domain = world_domain(host, vm->base.id);
    pci_address_t address = 0;
    bool is_pci = false;

    if (!domain) {
        return false;
    }
    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        is_pci |= fake_has(entry, "ATTACH", "YES") && address_of(entry, &address);
    }
    if (!is_pci) {
        judge_nics_changed(vm, host, !attaches || !was_skipped);
        return true;
    }
    if (attaches && world_domain_with(host, address)) {
        return false;
    }

    g_autoptr(GArray) devices = pci_set_new();

    FOR_EACH_VALUE (pci_address_t, device, domain->devices) {
        if (*device != address) {
            pci_set_add(devices, *device);
        }
    }
    if (attaches) {
        judge_port_attached(vm, host, address, approval_began);
        pci_set_add(devices, address);
    }
    fake_machine_start_domain(world.machines[host], vm->base.id, devices);
    return true;
}

static bool
run_domain_driver(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    bool done = true;

    this_host_id = host->base.id;
    if (world.machines[this_host_id]->unreachable) {
        done = false;
    } else if (g_str_equal(action, "deploy") || g_str_equal(action, "restore")) {
        done = start_domain(vm, host, action);
    } else if (g_str_has_suffix(action, "_nic")) {
        done = plug(vm, host->base.id, g_str_equal(action, "attach_nic"));
    } else {
        fake_machine_stop_domain(world.machines[this_host_id], vm->base.id);
    }
    trace("    %s of VM %d on host %d %s", action, vm->base.id, host->base.id,
          done ? "is done" : "fails");
    judge_step();
    return done;
}

static void
note_state(struct fake_vm *vm, const char *xml)
{
    const char *condition = fake_vm_condition(vm);

    trace("  VM %d is %s", vm->base.id, condition);
    if (!fake_vm_is(vm, "RUNNING") && !fake_vm_is(vm, "HOTPLUG_NIC") &&
        !fake_vm_is(vm, "UNKNOWN")) {
        judge_vm_leaves(vm);
    }
    if (fake_vm_is(vm, "DONE")) {
        g_ptr_array_remove(world.vms, vm);
    }
    if (g_strv_contains(announced, condition)) {
        for (int runs = count_runs(); runs > 0; runs--) {
            g_ptr_array_add(state_hooks, g_strdup(xml));
        }
    }
}

bool
drivers_run_state_hook(void)
{
    if (!state_hooks->len) {
        return false;
    }

    g_autofree char *xml =
        g_ptr_array_steal_index(state_hooks, (guint)random_below((int)state_hooks->len));
    g_autoptr(xmlDoc) doc = xml_parse(xml, "VM", NULL);
    g_autoptr(vm_t) vm = one_parse_vm(xmlDocGetRootElement(doc), NULL);
    g_autoptr(GPtrArray) report = report_new();
    int turn = tasks_turn();

    if (!vm->has_pci && !vm_was_hot_plugged(vm)) {
        return true;
    }
    faults_begin_program();

    enum exit_status status = sync_after_change(&cloud.sync, vm, report);
    bool killed = faults_end_program();

    trace("    state hook of VM %d: status %d%s", vm->id, status, killed ? ", killed" : "");
    check_report(report, turn == tasks_turn());
    judge_step();
    return true;
}

void
drivers_start(void)
{
    vm_files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    state_hooks = g_ptr_array_new_with_free_func(g_free);
    nowhere = fopen("/dev/null", "we");
    fake_oned.drivers = (struct fake_drivers){run_network_driver, run_domain_driver, note_state};
}

void
drivers_stop(void)
{
    g_hash_table_unref(vm_files);
    g_ptr_array_unref(state_hooks);
    fclose(nowhere);
}
