#include "support.h"

void
check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("'%s' does not contain '%s'\n", text ? text : "(null)", part);
        _fail(file, line);
    }
}

char *
sample(const char *path)
{
    const char *directory = g_getenv("SAMPLES");
    char *text = NULL;
    char full[4096];

    if (!directory || !g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        skip();
    }
    g_snprintf(full, sizeof full, "%s/%s", directory, path);
    assert_true(g_file_get_contents(full, &text, NULL, NULL));
    return text;
}

json_t *
sample_json(const char *path)
{
    g_autofree char *text = sample(path);

    return json_from_text(text, NULL);
}

json_t *
json_of(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_from_text(quoted, NULL);

    assert_non_null(json);
    return json;
}

static void
add_tenant(GPtrArray *tenants, const char *name, int uid, int vni)
{
    struct tenant tenant = {.id = uid, .name = (char *)name, .uid = uid, .gid = -1, .vnet_id = -1};

    tenant_set_selector(&tenant, vni);
    g_ptr_array_add(tenants, tenant_copy(&tenant));
}

static void
add_device(struct host *host, pci_address_t address, struct pci_id id)
{
    struct host_device device = {.address = address, .id = id, .vm_id = -1};

    g_array_append_val(host->devices, device);
}

struct snapshot *
world_new(void)
{
    g_autoptr(GPtrArray) tenants = g_ptr_array_new_with_free_func(tenant_free);
    g_autoptr(GPtrArray) maintenance = g_ptr_array_new_with_free_func(maintenance_free);
    struct snapshot *world = snapshot_new(host_new(0, "gpu01"), facts_new(), tenants, maintenance);

    add_tenant(tenants, "alice", ALICE, 100);
    add_tenant(tenants, "bob", BOB, 200);
    world->facts->has_nvswitch = true;
    add_device(world->host, NIC, (struct pci_id){0x15b3, 0xa2dc, 0x0200});
    add_device(world->host, NVSWITCH, (struct pci_id){0x10de, 0x22a3, 0x0680});
    for (int module = 1; module <= 8; module++) {
        add_device(world->host, GPU(module), (struct pci_id){0x10de, 0x2330, 0x0302});
    }
    wiring_add(world->host->wires, wire_new(NIC, "172.16.0.0", "192.0.2.21", "swp1s0"));
    return world;
}

struct vm *
world_add_vm(struct snapshot *world, int id, int uid, int lcm_state)
{
    struct vm *vm = vm_new(id);

    vm->uid = uid;
    vm->gid = 100 + uid;
    vm->state = 3;
    vm->lcm_state = lcm_state;
    vm->host_id = 0;
    g_ptr_array_add(world->vms, vm);
    return vm;
}

void
world_give(struct snapshot *world, struct vm *vm, pci_address_t address)
{
    struct host_device *listed = (struct host_device *)host_find_device(world->host, address);
    struct vm_device device = {.address = address};

    if (listed) {
        listed->vm_id = vm->id;
    }
    g_array_append_val(vm->devices, device);
}

void
world_run(struct snapshot *world, const struct vm *vm)
{
    g_autofree char *name = g_strdup_printf("one-%d", vm->id);
    GArray *devices = pci_set_new();

    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        pci_set_add(devices, device->address);
    }
    facts_add_domain(world->facts, name, devices);
}

GPtrArray *
desired_compute(const struct snapshot *world, struct trigger trigger, const char *fabric_nics)
{
    return desired_state(world, trigger, &(struct settings){.fabric_nics = (char *)fabric_nics});
}
