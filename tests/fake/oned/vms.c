/* The methods of VMs. */
#include "fake/oned/internal.h"

static const char *const device_kinds[] = {"NIC", "NIC_ALIAS", "PCI", NULL};
static const char *const system_attributes[] = {"CPU",       "VCPU",        "MEMORY",  "NIC",
                                                "NIC_ALIAS", "NIC_DEFAULT", "PCI",     "CONTEXT",
                                                "OS",        "TOPOLOGY",    "VMGROUP", NULL};

/* On a plain PCI entry, a network is free text. */
static bool
is_nic(const char *kind, const fake_template_t *device)
{
    return !g_str_equal(kind, "PCI") || fake_has(device, "TYPE", "NIC");
}

static bool
names_network(const fake_template_t *nic)
{
    return fake_get(nic, "NETWORK") || fake_get(nic, "NETWORK_ID");
}

/* oned does not look at the vNet of a NIC whose mode is auto, even if it names one. */
static bool
authorize_networks(struct fake_call *call, const fake_template_t *given)
{
    for (const char *const *kind = device_kinds; *kind; kind++) {
        FAKE_FOR_EACH_VECTOR (nic, given, *kind) {
            const char *mode = fake_get(nic, "NETWORK_MODE");

            if (!is_nic(*kind, nic) || !names_network(nic) ||
                (mode && g_ascii_strcasecmp(mode, "auto") == 0)) {
                continue;
            }

            const struct fake_vnet *vnet = fake_vnet_of(call, nic, call->user->base.id);

            if (!vnet || !fake_authorize(call, &vnet->base, RIGHT_USE)) {
                return false;
            }
            fake_set_int(nic, "NETWORK_ID", vnet->base.id);
        }
    }
    return true;
}

static int
next_number(const struct fake_vm *vm, const char *name)
{
    int next = 0;

    FOR_EACH (struct fake_attribute, attribute, vm->base.template) {
        next = MAX(next, fake_get_int(attribute->members, name, -1) + 1);
    }
    return next;
}

/* Adds a copy of the entry with its numbers and its lease, or nothing. */
static fake_template_t *
add_device(struct fake_call *call, struct fake_vm *vm, const char *kind,
           const fake_template_t *given)
{
    int pci_id = next_number(vm, "PCI_ID");
    int nic_id = next_number(vm, "NIC_ID");
    fake_template_t *device = fake_add_vector(vm->base.template, kind, given);

    if (g_str_equal(kind, "PCI")) {
        g_autofree char *slot = g_strdup_printf("0x%02x", pci_id + 1);
        g_autofree char *address = g_strdup_printf("01:%02x.0", pci_id + 1);

        fake_set(device, "PREV_ADDRESS", NULL);
        fake_set_int(device, "PCI_ID", pci_id);
        fake_set(device, "VM_BUS", "0x01");
        fake_set(device, "VM_SLOT", slot);
        fake_set(device, "VM_ADDRESS", address);
    }
    if (!is_nic(kind, device)) {
        return device;
    }
    fake_set_int(device, "NIC_ID", nic_id);
    if (names_network(device) && !fake_vnet_connect(call, vm, device)) {
        fake_remove_vector(vm->base.template, device);
        return NULL;
    }
    return device;
}

static struct fake_vm *
add_vm(struct fake_call *call, const struct fake_user *owner, const fake_template_t *given,
       bool on_hold)
{
    struct fake_vm *vm = fake_object_new(FAKE_VM, fake_get(given, "NAME"), owner, NULL);

    if (!*vm->base.name) {
        g_free(vm->base.name);
        vm->base.name = g_strdup_printf("one-%d", vm->base.id);
    }
    vm->user_template = fake_template_new();
    vm->history = g_ptr_array_new();
    vm->runs = g_array_new(FALSE, FALSE, sizeof(struct fake_run));
    vm->created = clock_seconds();
    vm->next_boot = "BOOT";
    fake_template_merge(vm->user_template, given);
    fake_set(vm->user_template, "NAME", NULL);
    for (const char *const *name = system_attributes; *name; name++) {
        bool is_device = g_strv_contains(device_kinds, *name);

        fake_template_move(vm->user_template, is_device ? NULL : vm->base.template, *name);
    }
    for (const char *const *kind = device_kinds; *kind; kind++) {
        FAKE_FOR_EACH_VECTOR (device, given, *kind) {
            if (!add_device(call, vm, *kind, device)) {
                fake_vnets_release(vm->base.id, NULL);
                fake_object_delete(&vm->base);
                return NULL;
            }
        }
    }
    fake_vm_enter(vm, on_hold ? "HOLD" : "PENDING");
    return vm;
}

struct fake_vm *
fake_vm_add(int uid, const char *text)
{
    g_autoptr(fake_template_t) given = fake_parse(NULL, text);

    fake_lock();

    struct fake_vm *vm = add_vm(NULL, fake_fetch(NULL, FAKE_USER, uid, 0), given, true);

    fake_unlock();
    return vm;
}

static bool
allocate_from(struct fake_call *call, const fake_template_t *given, bool on_hold)
{
    if (!authorize_networks(call, given)) {
        return false;
    }

    const struct fake_vm *vm = add_vm(call, call->user, given, on_hold);

    return vm && fake_answer(call, vm->base.id);
}

static bool
allocate(struct fake_call *call)
{
    g_autoptr(fake_template_t) given = fake_parse(call, TEXT(0));

    return given && allocate_from(call, given, NUMBER(1));
}

static bool
instantiate(struct fake_call *call)
{
    const struct fake_object *source = fake_fetch(call, FAKE_VM_TEMPLATE, NUMBER(0), RIGHT_USE);
    g_autoptr(fake_template_t) extra = source ? fake_parse(call, TEXT(3)) : NULL;
    g_autoptr(fake_template_t) given = fake_template_new();

    if (!extra) {
        return false;
    }
    fake_template_merge(given, source->template);
    fake_template_merge(given, extra);
    fake_set(given, "NAME", TEXT(1));
    return allocate_from(call, given, NUMBER(2));
}

static struct fake_host *
fetch_target(struct fake_call *call, int id)
{
    struct fake_host *host = fake_fetch(call, FAKE_HOST, id, RIGHT_MANAGE);

    if (host && host->state == FAKE_HOST_OFFLINE) {
        fake_refuse(call, ONE_WRONG_STATE, "Host is offline, cannot use it to deploy VM");
        return NULL;
    }
    return host;
}

static bool
deploy(struct fake_call *call)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(0), RIGHT_MANAGE);
    struct fake_host *host = vm ? fetch_target(call, NUMBER(1)) : NULL;

    if (!host || !fake_vm_require(call, vm, "PENDING HOLD STOPPED UNDEPLOYED") ||
        !fake_vm_place(call, vm, host)) {
        return false;
    }
    fake_vm_enter(vm, "PROLOG");
    return fake_answer(call, vm->base.id);
}

static bool
act(struct fake_call *call)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(1), RIGHT_MANAGE);

    return vm && fake_vm_act(call, vm, TEXT(0)) && fake_answer(call, vm->base.id);
}

static bool
recover(struct fake_call *call)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(0), RIGHT_ADMIN);

    return vm && fake_vm_recover(call, vm, NUMBER(1)) && fake_answer(call, vm->base.id);
}

static bool
migrate(struct fake_call *call)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(0), RIGHT_ADMIN);
    struct fake_host *host = vm ? fetch_target(call, NUMBER(1)) : NULL;

    return host && fake_vm_migrate(call, vm, host, NUMBER(2), NUMBER(5) > 0) &&
           fake_answer(call, vm->base.id);
}

static bool
update_configuration(struct fake_call *call)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(0), RIGHT_MANAGE);
    g_autoptr(fake_template_t) given = vm ? fake_parse(call, TEXT(1)) : NULL;

    if (!given || !fake_vm_require(
                      call, vm, "PENDING HOLD PROLOG RUNNING POWEROFF UNDEPLOYED BOOT_FAILURE")) {
        return false;
    }

    const fake_template_t *values = fake_vector(given, "CONTEXT", 0);
    fake_template_t *context = fake_vector(vm->base.template, "CONTEXT", 0);

    if (values && !context) {
        return fake_refuse(call, ONE_INTERNAL_ERROR,
                           "Virtual machine does not have context, cannot add a new one.");
    }
    if (values) {
        if (!NUMBER(2)) {
            g_ptr_array_set_size(context, 0);
        }
        fake_template_merge(context, values);
        if (fake_vm_is(vm, "RUNNING")) {
            fake_vm_enter(vm, "HOTPLUG");
        }
    }
    return fake_answer(call, vm->base.id);
}

static bool
check_pci_entry(struct fake_call *call, const fake_template_t *entry, bool as_nic)
{
    if (fake_has(entry, "TYPE", "NIC") != as_nic) {
        return fake_refuse(call, ONE_WRONG_STATE, "Use one.vm.attach%s to attach this PCI device",
                           as_nic ? "pci" : "nic");
    }
    if ((fake_get(entry, "SHORT_ADDRESS") != NULL) == fake_pci_has_ids(entry)) {
        return fake_refuse(call, ONE_WRONG_STATE,
                           "SHORT_ADDRESS cannot be set with DEVICE, VENDOR or CLASS");
    }
    if (fake_has(entry, "ROOT", "dedicated")) {
        return fake_refuse(call, ONE_WRONG_STATE, "Dedicated PCI devices cannot be hotplug");
    }
    return true;
}

static const char *
conditions_to_plug(bool as_nic)
{
    return as_nic ? "RUNNING POWEROFF" : "POWEROFF UNDEPLOYED";
}

static void
begin_hot_plug(struct fake_vm *vm, fake_template_t *device, bool detaching)
{
    fake_set(device, "ATTACH", "YES");
    vm->detaching = detaching;
    fake_vm_enter(vm, "HOTPLUG_NIC");
}

static bool
attach(struct fake_call *call, bool as_nic)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(0), RIGHT_MANAGE);
    g_autoptr(fake_template_t) given = vm ? fake_parse(call, TEXT(1)) : NULL;

    if (!given || !fake_vm_require(call, vm, conditions_to_plug(as_nic)) ||
        !authorize_networks(call, given)) {
        return false;
    }

    const struct fake_attribute *entry = given->len ? given->pdata[0] : NULL;

    if (!entry || !entry->members || !g_strv_contains(device_kinds, entry->name)) {
        return fake_refuse(call, ONE_INTERNAL_ERROR, "Wrong format or missing attribute");
    }

    bool is_pci = g_str_equal(entry->name, "PCI");

    if (is_pci && !check_pci_entry(call, entry->members, as_nic)) {
        return false;
    }

    fake_template_t *device = add_device(call, vm, entry->name, entry->members);

    if (!device) {
        return false;
    }
    if (fake_vm_is(vm, "UNDEPLOYED")) {
        return fake_answer(call, vm->base.id);
    }
    if (is_pci &&
        !fake_pci_book(call, fake_vm_host(vm), vm->base.id, &(GPtrArray){(void **)&device, 1})) {
        fake_vm_drop_device(vm, device);
        return false;
    }
    fake_vm_add_record(vm, fake_vm_host(vm));
    if (fake_vm_is(vm, "RUNNING")) {
        begin_hot_plug(vm, device, false);
    }
    return fake_answer(call, vm->base.id);
}

static bool
detach(struct fake_call *call, bool as_nic)
{
    struct fake_vm *vm = fake_fetch(call, FAKE_VM, NUMBER(0), RIGHT_MANAGE);
    const char *key = as_nic ? "NIC_ID" : "PCI_ID";
    fake_template_t *device = NULL;

    if (!vm || !fake_vm_require(call, vm, conditions_to_plug(as_nic))) {
        return false;
    }
    FOR_EACH (struct fake_attribute, attribute, vm->base.template) {
        if (fake_get_int(attribute->members, key, G_MININT) == NUMBER(1)) {
            device = attribute->members;
        }
    }
    if (!device) {
        return fake_refuse(call, ONE_NO_SUCH_OBJECT, "Error getting %s [%d].", key, NUMBER(1));
    }
    if (!as_nic && fake_has(device, "TYPE", "NIC")) {
        return fake_refuse(call, ONE_WRONG_STATE, "Use one.vm.detachnic to detach this PCI device");
    }
    if (fake_vm_is(vm, "RUNNING")) {
        begin_hot_plug(vm, device, true);
    } else {
        fake_vm_drop_device(vm, device);
    }
    return fake_answer(call, vm->base.id);
}

static bool
attach_nic(struct fake_call *call)
{
    return attach(call, true);
}

static bool
attach_pci(struct fake_call *call)
{
    return attach(call, false);
}

static bool
detach_nic(struct fake_call *call)
{
    return detach(call, true);
}

static bool
detach_pci(struct fake_call *call)
{
    return detach(call, false);
}

const struct fake_method fake_vm_methods[] = {
    {"one.template.instantiate", "isbsb", FAKE_VM, instantiate},
    {"one.vm.action", "si", FAKE_VM, act},
    {"one.vm.allocate", "sb", FAKE_VM, allocate},
    {"one.vm.attachnic", "is", FAKE_VM, attach_nic},
    {"one.vm.attachpci", "is", FAKE_VM, attach_pci},
    {"one.vm.deploy", "iibi", FAKE_VM, deploy},
    {"one.vm.detachnic", "ii", FAKE_VM, detach_nic},
    {"one.vm.detachpci", "ii", FAKE_VM, detach_pci},
    {"one.vm.migrate", "iibbii", FAKE_VM, migrate},
    {"one.vm.recover", "ii", FAKE_VM, recover},
    {"one.vm.updateconf", "isi", FAKE_VM, update_configuration},
    {0},
};
