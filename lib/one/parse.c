#include "one/parse.h"

#include "model/catalog.h"
#include "model/uncleaned.h"
#include "one/devices.h"
#include "util/each.h"
#include "util/text.h"

enum host_state {
    HOST_MONITORING_MONITORED = 1,
    HOST_MONITORED = 2,
    HOST_DISABLED = 4,
    HOST_OFFLINE = 8
};

static bool
address_at(const xmlNode *node, const char *path, pci_address_t *address)
{
    g_autofree char *text = xml_text(node, path);

    return pci_parse(text, address);
}

static char *
get_text(const void *node, const char *name)
{
    return xml_text(node, name);
}

struct attributes
one_attributes(const xmlNode *node)
{
    return (struct attributes){get_text, node};
}

static void
read_wire(struct host *host, const struct port_role *role, const xmlNode *row,
          pci_address_t address)
{
    struct attributes attributes = one_attributes(row);

    wiring_add(host->wires, role->parse(address, &attributes));
}

static void
read_rows(struct host *host, const xmlNode *template, const struct port_role *role)
{
    const char *kind = role->vector;
    pci_address_t address = 0;

    XML_FOR_EACH (row, template, kind) {
        g_autofree char *text = xml_text(row, "SHORT_ADDRESS");

        if (pci_parse(text, &address)) {
            read_wire(host, role, row, address);
        } else if (xmlFirstElementChild(row)) {
            g_ptr_array_add(
                host->bad_rows,
                g_strdup_printf("SHORT_ADDRESS '%.60s' of an %s row is not a PCI address",
                                text ? text : "", kind));
        }
    }
}

static const struct port_role *
role_of_vector(const char *vector)
{
    FOR_EACH (const struct port_role, role, catalog_vectors()) {
        if (g_str_equal(role->vector, vector)) {
            return role;
        }
    }
    g_assert_not_reached();
}

static void
read_wiring(struct host *host, const xmlNode *node)
{
    pci_address_t address = 0;

    FOR_EACH (const struct port_role, role, catalog_vectors()) {
        read_rows(host, xml_find(node, "TEMPLATE"), role);
    }
    /* A row's attributes may also stand on the PCI device itself. */
    XML_FOR_EACH (pci, node, "HOST_SHARE/PCI_DEVICES/PCI") {
        if (xml_find(pci, "SPX_LEAF_PORT") && address_at(pci, "ADDRESS", &address) &&
            !wiring_find(host->wires, address)) {
            read_wire(host, role_of_vector("SPX_NIC"), pci, address);
        }
    }
}

static void
append_id(GArray *ids, const xmlNode *node, const char *path)
{
    int id = xml_int(node, path, -1);

    if (id >= 0) {
        g_array_append_val(ids, id);
    }
}

static bool
text_is(const xmlNode *node, const char *path, const char *word)
{
    g_autofree char *text = xml_text(node, path);

    return text && g_ascii_strcasecmp(text, word) == 0;
}

/* Of the words of a text, those that are PCI addresses. */
static GArray *
addresses_at(const xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
    GArray *addresses = pci_set_new();
    pci_address_t address = 0;

    for (char **word = words; *word; word++) {
        if (pci_parse(*word, &address)) {
            pci_set_add(addresses, address);
        }
    }
    return addresses;
}

static bool
read_device(const xmlNode *pci, struct host_device *device)
{
    g_autofree char *interface = xml_text(pci, "IFNAME");
    g_autofree char *spelling = xml_text(pci, "SHORT_ADDRESS");

    *device = (struct host_device){.id = one_parse_pci_id(pci),
                                   .vm_id = xml_int(pci, "VMID", -1),
                                   .numa_node = xml_int(pci, "NUMA_NODE", -1)};
    g_strlcpy(device->interface, interface ? interface : "", sizeof device->interface);
    g_strlcpy(device->short_address, spelling ? spelling : "", sizeof device->short_address);
    return address_at(pci, "ADDRESS", &device->address);
}

/* Adds the devices that a narrowing hides, so that no reader takes them for gone.  oned never drops
 * one that a VM holds, so they are free. */
static void
read_narrowing(struct host *host, const xmlNode *template)
{
    const xmlNode *note = xml_find(template, "ONEFABRIC_NARROWING");
    struct host_device device;

    host->short_addresses = xml_text(template, "PCI_SHORT_ADDRESS");
    host->former_addresses = xml_text(template, "ONEFABRIC_FORMER_PCI_SHORT_ADDRESS");
    if (xml_int(note, "FORMAT", 0) != NARROWING_FORMAT) {
        return;
    }
    host->narrowing = (struct narrowing_note){xml_text(note, "TO"), xml_text(note, "FORMER"),
                                              xml_int(note, "WIDENED", 0)};
    XML_FOR_EACH (pci, template, "ONEFABRIC_NARROWING_PCI") {
        if (read_device(pci, &device) && !host_find_device(host, device.address)) {
            device.vm_id = -1;
            device.hidden = true;
            g_array_append_val(host->devices, device);
        }
    }
}

static void
read_devices(struct host *host, const xmlNode *node)
{
    struct host_device listed;

    XML_FOR_EACH (pci, node, "HOST_SHARE/PCI_DEVICES/PCI") {
        if (read_device(pci, &listed)) {
            g_array_append_val(host->devices, listed);
        }
    }
    read_narrowing(host, xml_find(node, "TEMPLATE"));
    XML_FOR_EACH (bridge, node, "TEMPLATE/ONEFABRIC_PCIE_SWITCH") {
        g_autoptr(GArray) below = addresses_at(bridge, "DEVICES");

        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (pci_set_has(below, device->address)) {
                address_at(bridge, "ADDRESS", &device->pcie_switch);
            }
        }
    }
}

static GPtrArray *
read_uncleaned(const xmlNode *template)
{
    GPtrArray *records = g_ptr_array_new_with_free_func(uncleaned_free);

    XML_FOR_EACH (node, template, "ONEFABRIC_UNCLEANED") {
        g_autofree char *address = xml_text(node, "ADDRESS");
        g_autofree char *owner = xml_text(node, "OWNER");
        g_autofree char *state = xml_text(node, "STATE");
        g_autofree char *failure = xml_text(node, "FAILURE");
        g_autoptr(json_t) json =
            json_pack("{s:o, s:o, s:o, s:b}", "owner", json_text(owner), "state", json_text(state),
                      "failure", json_text(failure), "running", text_is(node, "RUNNING", "YES"));
        pci_address_t device = 0;

        if (pci_parse(address, &device)) {
            g_ptr_array_add(records, uncleaned_from_json(device, json));
        }
    }
    return records;
}

static void
read_reported(struct reported *reported, const xmlNode *template)
{
    reported->hostname = xml_text(template, "HOSTNAME");
    reported->version = xml_text(template, "ONEFABRIC_VERSION");
    reported->mode = xml_text(template, "ONEFABRIC_MODE");
    reported->has_gate = text_is(template, "ONEFABRIC_GATE", "YES");
    reported->service_vm = xml_text(template, "ONEFABRIC_SERVICE_VM");
    reported->nvswitch_state = xml_text(template, "ONEFABRIC_NVSWITCH_STATE");
    reported->nvswitch_detail = xml_text(template, "ONEFABRIC_NVSWITCH_DETAIL");
    reported->health = xml_text(template, "ONEFABRIC_HEALTH");
    reported->health_detail = xml_text(template, "ONEFABRIC_HEALTH_DETAIL");
    reported->bridge = addresses_at(template, "ONEFABRIC_NVSWITCH_BRIDGE");
    reported->guest_driver = xml_text(template, "ONEFABRIC_GUEST_DRIVER");
    reported->uncleaned = read_uncleaned(template);
    XML_FOR_EACH (node, template, "ONEFABRIC_PARTITION") {
        struct reported_partition *partition = g_new(struct reported_partition, 1);
        g_autofree char *modules = xml_text(node, "PARTITION_GPU_IDS");

        *partition = (struct reported_partition){
            xml_int(node, "PARTITION_ID", -1), text_is(node, "PARTITION_STATUS", "ACTIVE"),
            text_is(node, "ONEFABRIC_BY_HAND", "YES"), addresses_at(node, "PARTITION_GPU_ADDR"),
            modules ? (int)g_ascii_strtoll(modules, NULL, 10) : 0};
        g_ptr_array_add(reported->partitions, partition);
    }
}

struct host *
one_parse_host(const xmlNode *node, GError **error)
{
    g_autofree char *name = xml_text(node, "NAME");
    g_autoptr(host_t) host = host_new(xml_int(node, "ID", -1), name);

    if (host->id < 0 || !name || !xml_find(node, "HOST_SHARE") || !xml_find(node, "VMS")) {
        error_set(error, ERROR_UNKNOWN, "oned's description of a host is incomplete");
        return NULL;
    }
    host->cluster_id = xml_int(node, "CLUSTER_ID", -1);

    int state = xml_int(node, "STATE", -1);

    host->offline = state == HOST_OFFLINE;
    host->disabled = state == HOST_DISABLED;
    host->stale =
        state != HOST_MONITORING_MONITORED && state != HOST_MONITORED && state != HOST_DISABLED;
    host->is_kvm = text_is(node, "VM_MAD", "kvm") || text_is(node, "VM_MAD", "qemu");
    host->bare_metal = !host->is_kvm && text_is(node, "TEMPLATE/ONEFABRIC_BARE_METAL", "YES");
    host->cluster = xml_text(node, "CLUSTER");
    host->pci_filter = xml_text(node, "TEMPLATE/PCI_FILTER");
    host->former_pci_filter = xml_text(node, "TEMPLATE/ONEFABRIC_FORMER_PCI_FILTER");
    read_reported(&host->reported, xml_find(node, "TEMPLATE"));
    host->repair = (struct repair_note){xml_text(node, "TEMPLATE/ONEFABRIC_REPAIR"),
                                        text_is(node, "TEMPLATE/ONEFABRIC_REPAIR_WAS", "DISABLED"),
                                        xml_int(node, "TEMPLATE/ONEFABRIC_REPAIR_TRIED", 0),
                                        xml_text(node, "TEMPLATE/ONEFABRIC_REPAIR_REASON")};
    host->total = (struct room){xml_number(node, "HOST_SHARE/MAX_CPU"),
                                xml_number(node, "HOST_SHARE/MAX_MEM")};
    host->used = (struct room){xml_number(node, "HOST_SHARE/CPU_USAGE"),
                               xml_number(node, "HOST_SHARE/MEM_USAGE")};
    one_parse_sockets(node, host->sockets);
    read_devices(host, node);
    XML_FOR_EACH (id, node, "VMS/ID") {
        append_id(host->vm_ids, id, "");
    }
    read_wiring(host, node);
    host->approval_id = xml_int(node, "TEMPLATE/" APPROVAL_ATTRIBUTE, -1);
    return g_steal_pointer(&host);
}

static void
read_claims(struct vm *vm, const xmlNode *parent, const struct vm_device *device)
{
    for (const xmlNode *node = parent ? parent->children : NULL; node; node = node->next) {
        if (node->type == XML_ELEMENT_NODE && g_str_has_prefix((const char *)node->name, "SPX_")) {
            struct vm_claim *claim = g_new(struct vm_claim, 1);

            *claim = (struct vm_claim){g_strdup((const char *)node->name), xml_text(node, ""),
                                       device != NULL, device ? device->address : 0};
            g_ptr_array_add(vm->claims, claim);
        }
    }
}

/* libvirt is given the separate fields, even where a forced deploy found no free device and so left
 * them stale or as the tenant typed them.  SHORT_ADDRESS is only a request. */
static bool
passed_address(const xmlNode *pci, pci_address_t *address)
{
    g_autofree char *domain = xml_text(pci, "DOMAIN");
    g_autofree char *bus = xml_text(pci, "BUS");
    g_autofree char *slot = xml_text(pci, "SLOT");
    g_autofree char *function = xml_text(pci, "FUNCTION");

    return pci_from_fields(domain, bus, slot, function, address) ||
           address_at(pci, "ADDRESS", address);
}

static GHashTable *
read_context(xmlNode *context)
{
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (xmlNode *node = xmlFirstElementChild(context); node; node = xmlNextElementSibling(node)) {
        const char *name = (const char *)node->name;

        if (g_str_has_prefix(name, "SPX_") || g_str_has_prefix(name, "ONEFABRIC_")) {
            g_hash_table_insert(values, g_strdup(name), xml_exact_text(node, ""));
        }
    }
    return values;
}

static void
read_lease(struct vm *vm, const xmlNode *nic)
{
    static const char *const names[] = {"IP", "IP6", "IP6_GLOBAL", "IP6_ULA"};
    struct vm_lease lease = {.vnet_id = xml_int(nic, "NETWORK_ID", -1)};

    for (size_t i = 0; lease.vnet_id >= 0 && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = xml_text(nic, names[i]);

        if (ip_parse(text, &lease.ip)) {
            g_array_append_val(vm->leases, lease);
            return;
        }
    }
}

static void
read_template(struct vm *vm, const xmlNode *template)
{
    static const char *const nic_kinds[] = {"NIC", "NIC_ALIAS"};

    for (size_t i = 0; i < G_N_ELEMENTS(nic_kinds); i++) {
        XML_FOR_EACH (nic, template, nic_kinds[i]) {
            append_id(vm->vnet_ids, nic, "NETWORK_ID");
            read_claims(vm, nic, NULL);
            vm->awaits_network |=
                text_is(nic, "NETWORK_MODE", "auto") && !xml_find(nic, "NETWORK_ID");
        }
    }
    XML_FOR_EACH (nic, template, "NIC") {
        read_lease(vm, nic);
    }
    XML_FOR_EACH (pci, template, "PCI") {
        struct vm_device device = {.id = one_parse_pci_id(pci),
                                   .hot_plug = text_is(pci, "ATTACH", "YES")};

        vm->has_pci = true;
        one_parse_request(pci, vm->requests);
        /* On any other PCI entry, NETWORK_ID is free text. */
        if (text_is(pci, "TYPE", "NIC")) {
            append_id(vm->vnet_ids, pci, "NETWORK_ID");
            read_lease(vm, pci);
        }
        if (passed_address(pci, &device.address)) {
            g_array_append_val(vm->devices, device);
            read_claims(vm, pci, &device);
        }
    }

    xmlNode *context = xml_find(template, "CONTEXT");

    read_claims(vm, context, NULL);
    vm->context = context ? read_context(context) : NULL;
}

/* oned does not escape "]]>", so a tenant's text can close its template and add members. */
static bool
has_repeated_member(const xmlNode *node)
{
    static const char *const members[] = {"TEMPLATE", "USER_TEMPLATE", "HISTORY_RECORDS"};

    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        const xmlNode *first = xml_find(node, members[i]);

        if (first && xml_next(first)) {
            return true;
        }
    }
    return false;
}

struct room
one_parse_size(const xmlNode *vm)
{
    return (struct room){xml_number(vm, "TEMPLATE/CPU") * 100,
                         xml_number(vm, "TEMPLATE/MEMORY") * 1024};
}

static void
read_user_template(struct vm *vm, const xmlNode *template)
{
    g_autofree char *message = xml_text(template, "SCHED_MESSAGE");

    read_claims(vm, template, NULL);
    vm->priority = xml_number(template, "USER_PRIORITY");
    vm->job = xml_text(template, "ONEFABRIC_JOB");
    vm->service_id = xml_int(template, "SERVICE_ID", -1);
    vm->job_size = xml_text(template, "ONEFABRIC_JOB_SIZE");
    vm->has_sched_message = message != NULL;
}

struct vm *
one_parse_vm(const xmlNode *node, GError **error)
{
    g_autoptr(vm_t) vm = vm_new(xml_int(node, "ID", -1));

    vm->uid = xml_int(node, "UID", -1);
    vm->gid = xml_int(node, "GID", -1);
    vm->created = xml_int(node, "STIME", -1);
    vm->state = xml_int(node, "STATE", -1);
    vm->lcm_state = xml_int(node, "LCM_STATE", -1);
    vm->previous_lcm_state = xml_int(node, "PREV_LCM_STATE", -1);
    if (vm->id < 0 || vm->uid < 0 || vm->gid < 0 || vm->state < 0 || vm->lcm_state < 0 ||
        !xml_find(node, "TEMPLATE")) {
        error_set(error, ERROR_UNKNOWN, "oned's description of a VM is incomplete");
        return NULL;
    }
    if (has_repeated_member(node)) {
        error_set(error, ERROR_UNKNOWN,
                  "a text in the template of VM %d passes for XML; take it out", vm->id);
        return NULL;
    }
    read_template(vm, xml_find(node, "TEMPLATE"));
    read_user_template(vm, xml_find(node, "USER_TEMPLATE"));
    vm->size = one_parse_size(node);
    vm->topology = one_parse_topology(xml_find(node, "TEMPLATE"));
    XML_FOR_EACH (record, node, "HISTORY_RECORDS/HISTORY") {
        struct vm_stay *stay = g_new(struct vm_stay, 1);

        *stay = (struct vm_stay){xml_int(record, "HID", -1), xml_text(record, "HOSTNAME"),
                                 xml_int(record, "RETIME", 0)};
        g_ptr_array_add(vm->history, stay);
        vm->host_id = stay->host_id;
    }
    return g_steal_pointer(&vm);
}
