/* The fake cloud's VMs: what OpenNebula's drivers, the network hooks and the gate do for them. */
#include <stdio.h>

#include "fake/hosts/cloud.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

static void
append_pci(GString *text, pci_address_t address)
{
    g_string_append_printf(text, "PCI=[SHORT_ADDRESS=\"%s\"]\n", pci_format(address).text);
}

static void
append_device(GString *text, const char *word)
{
    g_auto(GStrv) parts = text_capture("^(gpu|gb|nic|hca|nvswitch)(\\d)(?:-(\\d))?$", word);

    if (!parts) {
        const struct fake_object *vnet = fake_find_named(FAKE_VNET, word);

        g_assert(vnet);
        g_string_append_printf(text, "NIC=[NETWORK_ID=\"%d\"]\n", vnet->id);
        return;
    }

    int first = g_ascii_digit_value(*parts[2]);
    int last = parts[3] ? g_ascii_digit_value(*parts[3]) : first;

    for (int n = first; n <= last; n++) {
        if (g_str_equal(parts[1], "gpu")) {
            append_pci(text, CLOUD_GPU(n));
        } else if (g_str_equal(parts[1], "gb")) {
            append_pci(text, cloud_tray_gpu(n));
        } else if (g_str_equal(parts[1], "nic")) {
            append_pci(text, cloud_nic(n));
        } else if (g_str_equal(parts[1], "hca")) {
            append_pci(text, CLOUD_HCA(n));
        } else {
            append_pci(text, CLOUD_NVSWITCH(n));
        }
    }
}

struct fake_vm *
cloud_vm(int uid, const char *devices)
{
    g_auto(GStrv) words = g_strsplit(devices, " ", -1);
    g_autoptr(GString) text = g_string_new("CPU=\"1\"\nMEMORY=\"1024\"\n");

    for (char **word = words; *word; word++) {
        append_device(text, *word);
    }
    return fake_vm_add(uid, text->str);
}

static void
keep_report(GPtrArray *report)
{
    g_ptr_array_unref(cloud.report);
    cloud.report = report;
}

static enum exit_status
ask(const struct fake_vm *vm, const struct fake_host *host, enum event event)
{
    static const char *const actors[] = {
        [EVENT_START] = "hook:start", [EVENT_STARTED] = "hook:started", [EVENT_STOP] = "hook:stop"};
    struct fake_machine *machine = fake_hosts_find(host->base.name);
    struct vm_event request = {
        .trigger = {event, vm->base.id}, .host_id = host->base.id, .only_host_id = host->base.id};
    struct sync sync = cloud.sync;
    GPtrArray *report = report_new();

    if (event == EVENT_START) {
        fake_machine_note_start(machine, vm->base.id);
    } else if (event == EVENT_STOP) {
        fake_machine_forget_start(machine, vm->base.id);
    }
    sync.actor = actors[event];
    if (cloud.hooks_run_on_host) {
        fake_hosts_set_here(machine);
        sync.host_program = "host";
        request.only_host_id = -1;
    }

    enum exit_status status = sync_vm(&sync, &request, report);

    keep_report(report);
    return status;
}

enum exit_status
cloud_hook(struct fake_vm *vm, enum event event)
{
    return ask(vm, fake_vm_host(vm), event);
}

enum exit_status
cloud_state_hook(struct fake_vm *vm)
{
    g_autoptr(vm_t) read = one_read_vm(cloud.one, vm->base.id, NULL);
    struct sync sync = cloud.sync;
    GPtrArray *report = report_new();

    g_assert(read);
    sync.actor = "hook:state";

    enum exit_status status = sync_after_change(&sync, read, report);

    keep_report(report);
    return status;
}

/* Only a host that enforces lets a hook stop a VM. */
static bool
may_start(const struct fake_vm *vm, const struct fake_host *host)
{
    enum mode mode = fake_hosts_find(host->base.name)->facts->mode;

    if (mode == MODE_OFF || !fake_vector(vm->base.template, "PCI", 0)) {
        return true;
    }
    return ask(vm, host, EVENT_START) == STATUS_OK || mode != MODE_ENFORCE;
}

/* With 'but_plugged', the domain lacks the device that is being attached or detached. */
static void
define_domain(const struct fake_vm *vm, const struct fake_host *host, bool but_plugged)
{
    g_autoptr(GArray) devices = pci_set_new();

    FAKE_FOR_EACH_VECTOR (pci, vm->base.template, "PCI") {
        pci_address_t address = 0;

        if (pci_parse(fake_get(pci, "ADDRESS"), &address) &&
            !(but_plugged && fake_has(pci, "ATTACH", "YES"))) {
            pci_set_add(devices, address);
        }
    }
    fake_machine_start_domain(fake_hosts_find(host->base.name), vm->base.id, devices);
}

static bool
run_domain_driver(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    struct fake_machine *machine = fake_hosts_find(host->base.name);

    if (!machine) {
        return true;
    }
    if (g_str_equal(action, "deploy") || g_str_equal(action, "restore")) {
        if (!may_start(vm, host)) {
            return false;
        }
        define_domain(vm, host, false);
    } else if (g_str_has_suffix(action, "_nic")) {
        define_domain(vm, host, g_str_equal(action, "detach_nic"));
    } else {
        fake_machine_stop_domain(machine, vm->base.id);
    }
    return true;
}

static bool
plugs_pci(const struct fake_vm *vm)
{
    FAKE_FOR_EACH_VECTOR (pci, vm->base.template, "PCI") {
        if (fake_has(pci, "ATTACH", "YES")) {
            return true;
        }
    }
    return false;
}

/* A plain boot is left to the gate. */
static bool
run_network_driver(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    const struct fake_machine *machine = fake_hosts_find(host->base.name);
    bool hot = fake_vm_is(vm, "HOTPLUG_NIC");

    if (!machine || machine->facts->mode == MODE_OFF || !fake_vector(vm->base.template, "PCI", 0)) {
        return true;
    }
    if (g_str_equal(action, "pre")) {
        return !hot || may_start(vm, host);
    }
    if (g_str_equal(action, "post") && plugs_pci(vm)) {
        ask(vm, host, EVENT_STARTED);
    } else if (g_str_equal(action, "clean") && (!hot || plugs_pci(vm))) {
        ask(vm, host, EVENT_STOP);
    }
    return true;
}

void
cloud_install_drivers(void)
{
    fake_oned.drivers.network = run_network_driver;
    fake_oned.drivers.domain = run_domain_driver;
}

bool
cloud_boot_on(struct fake_vm *vm, struct fake_host *host)
{
    bool was_manual = fake_oned.manual_steps;

    fake_oned.manual_steps = true;
    fake_vm_put(vm, host, "BOOT");

    bool runs = run_domain_driver(vm, host, "deploy");

    fake_vm_put(vm, host, runs ? "RUNNING" : "BOOT_FAILURE");
    fake_oned.manual_steps = was_manual;
    return runs;
}

bool
cloud_boot(struct fake_vm *vm, int host)
{
    return cloud_boot_on(vm, cloud.hosts[host]);
}

struct fake_vm *
cloud_run_on(int uid, struct fake_host *host, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    if (cloud_boot_on(vm, host)) {
        return vm;
    }
    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding->detail) {
            fprintf(stderr, "%s\n", finding->detail);
        }
    }
    g_error("VM %d with %s was refused", vm->base.id, devices);
}

struct fake_vm *
cloud_run(int uid, int host, const char *devices)
{
    return cloud_run_on(uid, cloud.hosts[host], devices);
}

void
cloud_halt(struct fake_vm *vm, const char *condition)
{
    struct fake_host *host = fake_vm_host(vm);
    bool was_manual = fake_oned.manual_steps;

    fake_oned.manual_steps = true;
    fake_vm_put(vm, NULL, "SHUTDOWN");
    run_domain_driver(vm, host, "shutdown");
    run_network_driver(vm, host, "clean");
    fake_vm_put(vm, NULL, condition);
    fake_oned.manual_steps = was_manual;
}
