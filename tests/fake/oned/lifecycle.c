/* The life of a VM: its states, and which driver calls lie between them, or are left out. */
#include "fake/oned/internal.h"

#define ACTIVE 3
#define BOOT_FAILURES "BOOT_FAILURE BOOT_STOPPED_FAILURE BOOT_UNDEPLOY_FAILURE BOOT_MIGRATE_FAILURE"

enum work {
    WORK_NONE,
    WORK_WAIT,
    WORK_DEPLOY,
    WORK_RESTORE,
    WORK_SHUT_DOWN,
    WORK_SAVE,
    WORK_CANCEL,
    WORK_LEAVE_SOURCE,
    WORK_MOVE_LIVE,
    WORK_HOT_PLUG,
};

static const struct condition {
    const char *name;
    int state;
    int lcm_state;
    enum work work;
    const char *then; /* NULL for the VM's next boot. */
    const char *otherwise;
} conditions[] = {
    {"INIT", 0, 0, WORK_NONE, NULL, NULL},
    {"PENDING", 1, 0, WORK_NONE, NULL, NULL},
    {"HOLD", 2, 0, WORK_NONE, NULL, NULL},
    {"STOPPED", 4, 0, WORK_NONE, NULL, NULL},
    {"SUSPENDED", 5, 0, WORK_NONE, NULL, NULL},
    {"DONE", 6, 0, WORK_NONE, NULL, NULL},
    {"POWEROFF", 8, 0, WORK_NONE, NULL, NULL},
    {"UNDEPLOYED", 9, 0, WORK_NONE, NULL, NULL},
    {"PROLOG", ACTIVE, 1, WORK_WAIT, NULL, NULL},
    {"BOOT", ACTIVE, 2, WORK_DEPLOY, "RUNNING", "BOOT_FAILURE"},
    {"RUNNING", ACTIVE, 3, WORK_NONE, NULL, NULL},
    {"MIGRATE", ACTIVE, 4, WORK_MOVE_LIVE, "RUNNING", "RUNNING"},
    {"SAVE_STOP", ACTIVE, 5, WORK_SAVE, "STOPPED", "RUNNING"},
    {"SAVE_SUSPEND", ACTIVE, 6, WORK_SAVE, "SUSPENDED", "RUNNING"},
    {"SAVE_MIGRATE", ACTIVE, 7, WORK_LEAVE_SOURCE, "PROLOG_MIGRATE", "RUNNING"},
    {"PROLOG_MIGRATE", ACTIVE, 8, WORK_WAIT, NULL, NULL},
    {"EPILOG", ACTIVE, 11, WORK_WAIT, "DONE", NULL},
    {"SHUTDOWN", ACTIVE, 12, WORK_SHUT_DOWN, "DONE", "RUNNING"},
    {"CLEANUP_RESUBMIT", ACTIVE, 15, WORK_CANCEL, "PENDING", "PENDING"},
    {"UNKNOWN", ACTIVE, 16, WORK_NONE, NULL, NULL},
    {"HOTPLUG", ACTIVE, 17, WORK_WAIT, "RUNNING", NULL},
    {"SHUTDOWN_POWEROFF", ACTIVE, 18, WORK_SHUT_DOWN, "POWEROFF", "RUNNING"},
    {"BOOT_UNKNOWN", ACTIVE, 19, WORK_DEPLOY, "RUNNING", "UNKNOWN"},
    {"BOOT_POWEROFF", ACTIVE, 20, WORK_DEPLOY, "RUNNING", "POWEROFF"},
    {"BOOT_SUSPENDED", ACTIVE, 21, WORK_RESTORE, "RUNNING", "SUSPENDED"},
    {"BOOT_STOPPED", ACTIVE, 22, WORK_RESTORE, "RUNNING", "BOOT_STOPPED_FAILURE"},
    {"CLEANUP_DELETE", ACTIVE, 23, WORK_CANCEL, "DONE", "DONE"},
    {"HOTPLUG_SNAPSHOT", ACTIVE, 24, WORK_WAIT, "RUNNING", NULL},
    {"HOTPLUG_NIC", ACTIVE, 25, WORK_HOT_PLUG, "RUNNING", "RUNNING"},
    {"SHUTDOWN_UNDEPLOY", ACTIVE, 29, WORK_SHUT_DOWN, "UNDEPLOYED", "RUNNING"},
    {"BOOT_UNDEPLOY", ACTIVE, 32, WORK_DEPLOY, "RUNNING", "BOOT_UNDEPLOY_FAILURE"},
    {"BOOT_MIGRATE", ACTIVE, 35, WORK_RESTORE, "RUNNING", "BOOT_MIGRATE_FAILURE"},
    {"BOOT_FAILURE", ACTIVE, 36, WORK_NONE, "BOOT", NULL},
    {"BOOT_MIGRATE_FAILURE", ACTIVE, 37, WORK_NONE, "BOOT_MIGRATE", NULL},
    {"PROLOG_FAILURE", ACTIVE, 39, WORK_NONE, "PROLOG", NULL},
    {"BOOT_UNDEPLOY_FAILURE", ACTIVE, 47, WORK_NONE, "BOOT_UNDEPLOY", NULL},
    {"BOOT_STOPPED_FAILURE", ACTIVE, 48, WORK_NONE, "BOOT_STOPPED", NULL},
    {"HOTPLUG_NIC_POWEROFF", ACTIVE, 65, WORK_WAIT, "POWEROFF", NULL},
};

static const struct stop_action {
    const char *name;
    const char *step;
    const char *end;
    const char *at_once_from;
} stop_actions[] = {
    {"poweroff", "SHUTDOWN_POWEROFF", "POWEROFF", ""},
    {"terminate", "SHUTDOWN", "DONE", "PENDING HOLD STOPPED SUSPENDED POWEROFF UNDEPLOYED"},
    {"undeploy", "SHUTDOWN_UNDEPLOY", "UNDEPLOYED", "POWEROFF"},
    {"suspend", "SAVE_SUSPEND", "SUSPENDED", ""},
    {"stop", "SAVE_STOP", "STOPPED", "SUSPENDED"},
};

static const struct condition *
condition_of(const struct fake_vm *vm)
{
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (conditions[i].state == vm->state && conditions[i].lcm_state == vm->lcm_state) {
            return &conditions[i];
        }
    }
    g_error("the fake oned has no state %d/%d", vm->state, vm->lcm_state);
}

static const struct condition *
condition_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (g_str_equal(conditions[i].name, name)) {
            return &conditions[i];
        }
    }
    g_error("the fake oned has no state %s", name);
}

const char *
fake_vm_condition(const struct fake_vm *vm)
{
    return condition_of(vm)->name;
}

bool
fake_vm_is(const struct fake_vm *vm, const char *condition)
{
    return condition_of(vm) == condition_named(condition);
}

bool
fake_vm_in(const struct fake_vm *vm, const char *names)
{
    g_auto(GStrv) words = g_strsplit(names, " ", -1);

    return g_strv_contains((const char *const *)words, fake_vm_condition(vm));
}

bool
fake_vm_require(struct fake_call *call, const struct fake_vm *vm, const char *names)
{
    if (fake_vm_in(vm, names)) {
        return true;
    }
    return fake_refuse(call, ONE_WRONG_STATE, "This action is not available for state %s",
                       fake_vm_condition(vm));
}

struct fake_host *
fake_vm_host(const struct fake_vm *vm)
{
    return vm->history->len ? vm->history->pdata[vm->history->len - 1] : NULL;
}

static struct fake_run *
last_run(const struct fake_vm *vm)
{
    return vm->runs->len ? &g_array_index(vm->runs, struct fake_run, vm->runs->len - 1) : NULL;
}

void
fake_vm_add_record(struct fake_vm *vm, struct fake_host *host)
{
    struct fake_run *last = last_run(vm);
    struct fake_run next = {0};

    if (last && last->start && !last->end) {
        last->end = next.start = clock_seconds();
    }
    g_ptr_array_add(vm->history, host);
    g_array_append_val(vm->runs, next);
}

/* A run lasts from the beginning of its boot until the domain is gone, or the boot has failed. */
static void
time_run(struct fake_vm *vm)
{
    const char *name = fake_vm_condition(vm);
    bool is_over = vm->state != ACTIVE || g_str_has_suffix(name, "_FAILURE") ||
                   g_str_has_prefix(name, "EPILOG");
    bool is_on = !is_over && (g_str_has_prefix(name, "BOOT") || g_str_equal(name, "RUNNING"));

    /* fake_vm_put() resumes a VM without the record that the action would add. */
    if (is_on && last_run(vm) && last_run(vm)->end && vm->previous_state != ACTIVE) {
        fake_vm_add_record(vm, fake_vm_host(vm));
    }

    struct fake_run *run = last_run(vm);

    if (run && is_on && !run->start) {
        run->start = clock_seconds();
    } else if (run && is_over && run->start && (!run->end || fake_vm_in(vm, BOOT_FAILURES))) {
        run->end = clock_seconds();
    }
}

static bool
unlist(struct fake_host *host, int vm_id)
{
    for (guint i = 0; host && i < host->vm_ids->len; i++) {
        if (g_array_index(host->vm_ids, int, i) == vm_id) {
            g_array_remove_index(host->vm_ids, i);
            return true;
        }
    }
    return false;
}

static void
leave_own_host(struct fake_vm *vm)
{
    if (unlist(fake_vm_host(vm), vm->base.id)) {
        g_autoptr(GPtrArray) requests = fake_pci_requests(vm);

        fake_pci_release(fake_vm_host(vm), vm->base.id, requests);
    }
}

/* The other host of a migration. */
static void
leave_other_host(const struct fake_vm *vm, struct fake_host *host)
{
    unlist(host, vm->base.id);
    FOR_EACH (struct fake_attribute, device, host->pci) {
        if (fake_get_int(device->members, "VMID", -1) == vm->base.id) {
            fake_set(device->members, "VMID", "-1");
        }
    }
}

bool
fake_vm_place(struct fake_call *call, struct fake_vm *vm, struct fake_host *host)
{
    g_autoptr(GPtrArray) requests = fake_pci_requests(vm);

    if (!fake_pci_book(call, host, vm->base.id, requests)) {
        return false;
    }
    g_array_append_val(host->vm_ids, vm->base.id);
    fake_vm_add_record(vm, host);
    return true;
}

void
fake_vm_drop_device(struct fake_vm *vm, fake_template_t *device)
{
    if (fake_vm_host(vm)) {
        fake_pci_release(fake_vm_host(vm), vm->base.id, &(GPtrArray){(void **)&device, 1});
    }
    if (fake_get(device, "MAC")) {
        fake_vnets_release(vm->base.id, fake_get(device, "MAC"));
    }
    fake_remove_vector(vm->base.template, device);
}

void
fake_vm_enter(struct fake_vm *vm, const char *name)
{
    const struct condition *condition = condition_named(name);

    vm->state = condition->state;
    vm->lcm_state = condition->lcm_state;
    time_run(vm);
    if (fake_vm_in(vm, "DONE UNDEPLOYED STOPPED PENDING CLEANUP_RESUBMIT CLEANUP_DELETE")) {
        leave_own_host(vm);
    }
    if (fake_vm_is(vm, "DONE")) {
        fake_vnets_release(vm->base.id, NULL);
    }
    if (fake_oned.drivers.state_changed) {
        g_autofree char *xml = fake_xml(&vm->base);

        fake_oned.drivers.state_changed(vm, xml);
    }
    vm->previous_state = vm->state;
    vm->previous_lcm_state = vm->lcm_state;
}

void
fake_vm_put(struct fake_vm *vm, struct fake_host *host, const char *condition)
{
    fake_lock();
    if (host && !ints_have(host->vm_ids, vm->base.id)) {
        leave_own_host(vm);
        fake_vm_place(NULL, vm, host);
    }
    fake_vm_enter(vm, condition);
    fake_unlock();
}

static bool
stop(struct fake_call *call, struct fake_vm *vm, const struct stop_action *action)
{
    if (fake_vm_in(vm, "RUNNING UNKNOWN")) {
        fake_vm_enter(vm, action->step);
    } else if (g_str_equal(action->end, "DONE") && fake_vm_in(vm, BOOT_FAILURES)) {
        fake_vm_enter(vm, "CLEANUP_DELETE");
    } else if (fake_vm_require(call, vm, action->at_once_from)) {
        fake_vm_enter(vm, action->end);
    } else {
        return false;
    }
    vm->next_boot = g_str_equal(action->name, "stop") ? "BOOT_STOPPED" : "BOOT_UNDEPLOY";
    return true;
}

static bool
resume(struct fake_call *call, struct fake_vm *vm)
{
    if (fake_vm_in(vm, "STOPPED UNDEPLOYED")) {
        fake_vm_enter(vm, "PENDING");
        return true;
    }
    if (!fake_vm_require(call, vm, "POWEROFF SUSPENDED UNKNOWN")) {
        return false;
    }

    g_autofree char *step = g_strconcat("BOOT_", fake_vm_condition(vm), NULL);

    fake_vm_add_record(vm, fake_vm_host(vm));
    fake_vm_enter(vm, step);
    return true;
}

static bool
go(struct fake_call *call, struct fake_vm *vm, const char *from, const char *to)
{
    if (!fake_vm_require(call, vm, from)) {
        return false;
    }
    fake_vm_enter(vm, to);
    return true;
}

bool
fake_vm_act(struct fake_call *call, struct fake_vm *vm, const char *action)
{
    g_autofree char *plain = g_strndup(action, strcspn(action, "-"));

    for (size_t i = 0; i < G_N_ELEMENTS(stop_actions); i++) {
        if (g_str_equal(plain, stop_actions[i].name)) {
            return stop(call, vm, &stop_actions[i]);
        }
    }
    if (g_str_equal(action, "resume")) {
        return resume(call, vm);
    }
    if (g_str_equal(action, "hold")) {
        return go(call, vm, "PENDING", "HOLD");
    }
    if (g_str_equal(action, "release")) {
        return go(call, vm, "HOLD", "PENDING");
    }
    if (g_str_equal(plain, "reboot") || g_str_equal(action, "resched")) {
        return fake_vm_require(call, vm, "RUNNING");
    }
    return fake_refuse(call, ONE_WRONG_STATE, "Action \"%s\" is not supported", action);
}

bool
fake_vm_recover(struct fake_call *call, struct fake_vm *vm, int operation)
{
    enum {
        FAILURE,
        SUCCESS,
        RETRY,
        DELETE,
        RECREATE
    };
    const struct condition *condition = condition_of(vm);
    bool boots = condition->work == WORK_DEPLOY || condition->work == WORK_RESTORE;

    if (operation == DELETE && !fake_vm_is(vm, "DONE")) {
        fake_vm_enter(vm, vm->state == ACTIVE ? "CLEANUP_DELETE" : "DONE");
        return true;
    }
    if (operation == RECREATE && fake_vm_host(vm) && !fake_vm_is(vm, "DONE")) {
        vm->next_boot = "BOOT";
        fake_vm_enter(vm, vm->state == ACTIVE ? "CLEANUP_RESUBMIT" : "PENDING");
        return true;
    }
    if (boots && (operation == FAILURE || operation == SUCCESS)) {
        fake_vm_enter(vm, operation == SUCCESS ? condition->then : condition->otherwise);
        return true;
    }
    if (operation == SUCCESS || operation == RETRY) {
        return go(call, vm, BOOT_FAILURES, operation == SUCCESS ? "RUNNING" : condition->then);
    }
    return fake_vm_require(call, vm, "");
}

bool
fake_vm_migrate(struct fake_call *call, struct fake_vm *vm, struct fake_host *host, bool live,
                bool power_off)
{
    struct fake_host *source = fake_vm_host(vm);
    bool runs = fake_vm_is(vm, "RUNNING");

    if (!source) {
        return fake_vm_require(call, vm, "");
    }
    if (!fake_vm_require(call, vm, live ? "RUNNING" : "RUNNING POWEROFF UNKNOWN")) {
        return false;
    }
    if (host == source) {
        return fake_refuse(call, ONE_WRONG_STATE, "VM is already running on host [%d]",
                           host->base.id);
    }
    if (fake_vector(vm->base.template, "PCI", 0) && (live || (runs && !power_off))) {
        return fake_refuse(
            call, ONE_WRONG_STATE,
            "Cannot migrate VM, use poweroff or poweroff-hard flag for migrating a VM with PCI devices");
    }
    if (!fake_vm_place(call, vm, host)) {
        return false;
    }
    vm->moves_off = power_off;
    if (runs) {
        vm->next_boot = power_off ? "BOOT" : "BOOT_MIGRATE";
        fake_vm_enter(vm, live ? "MIGRATE" : "SAVE_MIGRATE");
    } else {
        leave_other_host(vm, source);
        fake_vm_enter(vm, fake_vm_is(vm, "UNKNOWN") ? "BOOT" : "POWEROFF");
    }
    return true;
}

static bool
run_driver(bool (*driver)(struct fake_vm *, struct fake_host *, const char *), struct fake_vm *vm,
           struct fake_host *host, const char *action)
{
    if (!driver) {
        return true;
    }
    fake_unlock();

    bool ok = driver(vm, host, action);

    fake_lock();
    return ok;
}

static bool
network(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    return run_driver(fake_oned.drivers.network, vm, host, action);
}

static bool
domain(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    return run_driver(fake_oned.drivers.domain, vm, host, action);
}

static bool
start_domain(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    if (!network(vm, host, "pre")) {
        return false;
    }
    if (!domain(vm, host, action)) {
        if (g_str_equal(action, "deploy")) {
            network(vm, host, "clean");
        }
        return false;
    }
    if (!network(vm, host, "post")) {
        domain(vm, host, "cancel");
        network(vm, host, "clean");
        return false;
    }
    return true;
}

static bool
stop_domain(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    return domain(vm, host, action) && network(vm, host, "clean");
}

/* The entries get back the addresses that they had on 'source'. */
static void
revert_move(struct fake_vm *vm, struct fake_host *source)
{
    static const char *const names[] = {"ADDRESS", "SHORT_ADDRESS", "DOMAIN", "BUS",
                                        "SLOT",    "FUNCTION",      NULL};

    leave_other_host(vm, fake_vm_host(vm));
    fake_vm_add_record(vm, source);
    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        FAKE_FOR_EACH_VECTOR (device, source->pci, "PCI") {
            if (fake_has(device, "ADDRESS", fake_get(entry, "PREV_ADDRESS"))) {
                for (const char *const *name = names; *name; name++) {
                    fake_set(entry, *name, fake_get(device, *name));
                }
            }
        }
        fake_set(entry, "PREV_ADDRESS", NULL);
    }
}

static bool
move(struct fake_vm *vm, bool live)
{
    struct fake_host *target = fake_vm_host(vm);
    struct fake_host *source = vm->history->pdata[vm->history->len - 2];
    bool moved = false;

    if (live) {
        moved = network(vm, target, "pre") && domain(vm, source, "save");
    } else {
        moved = stop_domain(vm, source, vm->moves_off ? "shutdown" : "save");
    }
    if (moved && live) {
        domain(vm, target, "restore");
        network(vm, source, "clean");
        network(vm, target, "post");
    }
    if (moved) {
        leave_other_host(vm, source);
    } else if (vm->state == ACTIVE && ints_have(target->vm_ids, vm->base.id)) {
        revert_move(vm, source);
    }
    return moved;
}

/* Both ways look alike in the VM.  A failed attach calls no clean. */
static bool
hot_plug(struct fake_vm *vm, struct fake_host *host)
{
    bool done = false;

    if (vm->detaching) {
        done = stop_domain(vm, host, "detach_nic");
    } else {
        done =
            network(vm, host, "pre") && domain(vm, host, "attach_nic") && network(vm, host, "post");
    }
    FOR_EACH (struct fake_attribute, attribute, vm->base.template) {
        if (fake_has(attribute->members, "ATTACH", "YES")) {
            fake_set(attribute->members, "ATTACH", NULL);
            if (done == vm->detaching) {
                fake_vm_drop_device(vm, attribute->members);
            }
            break;
        }
    }
    return done;
}

static bool
do_work(struct fake_vm *vm, enum work work)
{
    struct fake_host *host = fake_vm_host(vm);

    switch (work) {
    case WORK_DEPLOY:
        return start_domain(vm, host, "deploy");
    case WORK_RESTORE:
        return start_domain(vm, host, "restore");
    case WORK_SHUT_DOWN:
        return stop_domain(vm, host, "shutdown");
    case WORK_SAVE:
        return stop_domain(vm, host, "save");
    case WORK_CANCEL:
        return stop_domain(vm, host, "cancel");
    case WORK_LEAVE_SOURCE:
    case WORK_MOVE_LIVE:
        return move(vm, work == WORK_MOVE_LIVE);
    case WORK_HOT_PLUG:
        return hot_plug(vm, host);
    default:
        return true;
    }
}

bool
fake_vm_step(struct fake_vm *vm)
{
    fake_lock();

    const struct condition *condition = condition_of(vm);
    bool has_work = condition->work != WORK_NONE && !vm->stepping;

    if (has_work) {
        vm->stepping = true;

        const char *next = do_work(vm, condition->work) ? condition->then : condition->otherwise;

        vm->stepping = false;
        /* The end of a step counts only if nobody has recovered the VM meanwhile. */
        if (condition == condition_of(vm)) {
            fake_vm_enter(vm, next ? next : vm->next_boot);
        }
    }
    fake_unlock();
    return has_work;
}

void
fake_oned_settle(void)
{
    for (guint i = 0;; i++) {
        fake_lock();

        const GPtrArray *vms = fake_oned.pools[FAKE_VM];
        struct fake_vm *vm = i < vms->len ? vms->pdata[i] : NULL;

        fake_unlock();
        if (!vm) {
            return;
        }
        while (fake_vm_step(vm)) {
        }
    }
}
