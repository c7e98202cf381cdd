/* Hosts, and what monitoring would find in them. */
#include "fake/oned/internal.h"

struct fake_host *
fake_host_add(const char *name)
{
    struct fake_host *host = fake_object_new(FAKE_HOST, name, NULL, NULL);

    host->state = FAKE_HOST_MONITORED;
    host->driver = g_strdup("kvm");
    host->share = fake_template_parse("CPU_USAGE=0 MAX_MEM=16777216 MAX_CPU=6400");
    host->pci = fake_template_new();
    host->unlisted = fake_template_new();
    host->vm_ids = g_array_new(FALSE, FALSE, sizeof(int));
    fake_set(host->base.template, "HOSTNAME", name);
    return host;
}

static bool
is_named(const struct fake_host *host, const struct fake_attribute *device)
{
    const struct fake_object *cluster = fake_find(FAKE_CLUSTER, host->cluster_id);
    const char *value = fake_get(host->base.template, "PCI_SHORT_ADDRESS");

    if (!value || !*value) {
        value = fake_get(cluster->template, "PCI_SHORT_ADDRESS");
    }
    if (!value || !*value) {
        return true;
    }

    g_auto(GStrv) names = g_strsplit(value, ",", -1);

    for (char **name = names; *name; name++) {
        if (fake_has(device->members, "SHORT_ADDRESS", g_strstrip(*name))) {
            return true;
        }
    }
    return false;
}

/* A device that comes back is listed last. */
void
fake_host_monitor(struct fake_host *host)
{
    fake_lock();
    g_ptr_array_extend_and_steal(host->pci, g_steal_pointer(&host->unlisted));
    host->unlisted = fake_template_new();
    for (guint i = host->pci->len; i > 0; i--) {
        const struct fake_attribute *device = host->pci->pdata[i - 1];

        if (fake_has(device->members, "VMID", "-1") && !is_named(host, device)) {
            g_ptr_array_add(host->unlisted, g_ptr_array_steal_index(host->pci, i - 1));
        }
    }
    fake_unlock();
}

static void
set_parts(fake_template_t *device, const char *text, const char *const *names)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);

    for (int i = 0; names[i]; i++) {
        fake_set(device, names[i], parts[i]);
    }
}

fake_template_t *
fake_host_add_pci(struct fake_host *host, pci_address_t address, const char *ids)
{
    fake_template_t *device = fake_add_vector(host->pci, "PCI", NULL);
    struct pci_text spelling = pci_format(address);

    fake_set(device, "SHORT_ADDRESS", spelling.text);
    fake_set(device, "ADDRESS", g_strdelimit(spelling.text, ".", ':'));
    set_parts(device, spelling.text, (const char *[]){"DOMAIN", "BUS", "SLOT", "FUNCTION", NULL});
    set_parts(device, ids, (const char *[]){"VENDOR", "DEVICE", "CLASS", NULL});
    fake_set(device, "TYPE", ids);
    fake_set(device, "NUMA_NODE", "-");
    fake_set(device, "VMID", "-1");
    return device;
}

fake_template_t *
fake_host_add_gpu(struct fake_host *host, pci_address_t address)
{
    return fake_host_add_pci(host, address, "10de:2330:0302");
}

fake_template_t *
fake_host_add_nvswitch(struct fake_host *host, pci_address_t address)
{
    return fake_host_add_pci(host, address, "10de:22a3:0680");
}

static fake_template_t *
add_row(struct fake_host *host, const char *name, pci_address_t address)
{
    fake_template_t *row = fake_add_vector(host->base.template, name, NULL);

    fake_set(row, "SHORT_ADDRESS", pci_format(address).text);
    return row;
}

fake_template_t *
fake_host_add_nic(struct fake_host *host, pci_address_t address, const char *nic_ip,
                  const char *leaf, const char *port)
{
    fake_template_t *row = add_row(host, "SPX_NIC", address);

    fake_set(row, "SPX_NIC_IP", nic_ip);
    fake_set(row, "SPX_LEAF_IP", leaf);
    fake_set(row, "SPX_LEAF_PORT", port);
    return fake_host_add_pci(host, address, "15b3:a2dc:0200");
}

fake_template_t *
fake_host_add_north_south(struct fake_host *host, pci_address_t address, const char *mode,
                          const char *leaf, const char *port)
{
    fake_template_t *row = add_row(host, "ONEFABRIC_NS_PORT", address);

    fake_set(row, "MODE", mode);
    fake_set(row, "SPX_LEAF_IP", leaf);
    fake_set(row, "SPX_LEAF_PORT", port);
    return fake_host_add_pci(host, address, "15b3:1021:0200");
}

fake_template_t *
fake_host_add_hca(struct fake_host *host, pci_address_t address, const char *guid, const char *peer)
{
    fake_template_t *row = add_row(host, "ONEFABRIC_IB_PORT", address);

    fake_set(row, "GUID", guid);
    fake_set(row, "PEER", peer);
    return fake_host_add_pci(host, address, "15b3:1021:0207");
}

static bool
allocate(struct fake_call *call)
{
    int cluster_id = MAX(NUMBER(3), 0);

    if (!fake_require_admin(call, "CREATE HOST") ||
        !fake_check_name(call, FAKE_HOST, TEXT(0), -1) ||
        !fake_fetch(call, FAKE_CLUSTER, cluster_id, RIGHT_ADMIN)) {
        return false;
    }

    struct fake_host *host = fake_host_add(TEXT(0));

    g_free(host->driver);
    host->driver = g_strdup(TEXT(2));
    host->state = FAKE_HOST_INIT;
    host->cluster_id = cluster_id;
    fake_set(host->base.template, "HOSTNAME", NULL);
    return fake_answer(call, host->base.id);
}

static bool
delete_host(struct fake_call *call)
{
    const struct fake_host *host = fake_find(FAKE_HOST, NUMBER(0));

    if (host && host->vm_ids->len) {
        return fake_refuse(call, ONE_WRONG_STATE,
                           "Cannot delete host. Can not remove a host with running VMs");
    }
    return fake_delete_method(call);
}

/* A host that is enabled counts as monitored at once. */
static bool
set_status(struct fake_call *call)
{
    static const enum fake_host_state states[] = {FAKE_HOST_MONITORED, FAKE_HOST_DISABLED,
                                                  FAKE_HOST_OFFLINE};
    struct fake_host *host = fake_fetch(call, FAKE_HOST, NUMBER(0), RIGHT_ADMIN);

    if (!host) {
        return false;
    }
    if (NUMBER(1) < 0 || NUMBER(1) >= (int)G_N_ELEMENTS(states)) {
        return fake_refuse(call, ONE_INTERNAL_ERROR, "Wrong status code");
    }
    host->state = states[NUMBER(1)];
    return fake_answer(call, host->base.id);
}

const struct fake_method fake_host_methods[] = {
    {"one.host.allocate", "sssi", FAKE_HOST, allocate},
    {"one.host.delete", "i", FAKE_HOST, delete_host},
    {"one.host.status", "ii", FAKE_HOST, set_status},
    {0},
};
