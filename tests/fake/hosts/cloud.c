#include "fake/hosts/cloud.h"

#include <ftw.h>
#include <stdio.h>

#include "audit/query.h"
#include "one/approvals.h"
#include "one/objects.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/location.h"
#include "util/text.h"

#define TENANT_DOCUMENT 7100
#define PARKING_VRF "spxpark"

struct fake_cloud cloud;

static const char *const leaf_addresses[CLOUD_LEAVES] = {"192.0.2.21", "192.0.2.22"};

static void
abort_on(const GError *error)
{
    if (error) {
        g_error("the fake cloud: %s", error->message);
    }
}

static const char *
keep_text(char *taken)
{
    g_autofree char *text = taken;

    return g_intern_string(text);
}

static void
write_file(const char *name, const char *text)
{
    g_autofree char *path = location_expand(name);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;

    g_mkdir_with_parents(directory, 0700);

    /* Written in place, it would keep the end of a longer text. */
    remove(path);
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error);
    abort_on(error);
}

void
cloud_configure(const char *lines)
{
    g_autofree char *path = settings_file();
    g_autoptr(GString) text = g_string_new(lines);
    g_autoptr(GError) error = NULL;

    if (!settings_text_sets(lines, "leaf_logins_per_minute")) {
        g_string_prepend(text, "leaf_logins_per_minute = 1000000\n");
    }
    write_file(path, text->str);
    settings_free(cloud.settings);
    cloud.settings = settings_load(&error);
    abort_on(error);
    cloud.sync.settings = cloud.settings;
}

void
cloud_reload_settings(void)
{
    g_autofree char *path = settings_file();
    g_autofree char *lines = NULL;

    g_file_get_contents(path, &lines, NULL, NULL);
    cloud_configure(lines);
}

static void
make_directory(void)
{
    g_autoptr(GError) error = NULL;

    cloud.directory = g_dir_make_tmp("onefabric-XXXXXX", &error);
    abort_on(error);
    g_setenv("ONE_LOCATION", cloud.directory, TRUE);
    g_unsetenv("ONEFABRIC_CONF");
    write_file("$LOG/oned.log", "");
    cloud_configure("");
}

const char *
cloud_port_name(int host, int nic)
{
    return keep_text(g_strdup_printf("swp%ds%d", host + 1, nic / CLOUD_LEAVES));
}

const char *
cloud_port_key(int host, int nic)
{
    return keep_text(
        g_strdup_printf("%s %s", leaf_addresses[nic % CLOUD_LEAVES], cloud_port_name(host, nic)));
}

pci_address_t
cloud_nic(int nic)
{
    return cloud.has_planes ? CLOUD_NIC(nic / 2) + nic % 2 : CLOUD_NIC(nic);
}

/* As NVIDIA numbers two tiers. */
const char *
cloud_link_address(int host, int nic, bool of_leaf)
{
    int last = 2 * host + of_leaf;

    if (cloud.has_planes) {
        return keep_text(g_strdup_printf("172.%d.%d.%d", 16 + nic % 2 * 4, nic / 2 * 64, last));
    }
    return keep_text(g_strdup_printf("172.%d.0.%d", 16 + 2 * nic, last));
}

void
cloud_add_nic(struct fake_host *host, int nic)
{
    struct fake_leaf *leaf = cloud.leaves[nic % CLOUD_LEAVES];
    const char *port = cloud_port_name(host->base.id, nic);
    const char *nic_ip = cloud_link_address(host->base.id, nic, false);

    fake_host_add_nic(host, cloud_nic(nic), nic_ip, leaf_addresses[nic % CLOUD_LEAVES], port);
    fake_leaf_add_port(leaf, port);
    fake_leaf_set_port(leaf, port, PARKING_VRF, NULL, false);
}

void
cloud_approve_wiring(struct fake_host *fake)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(host_t) host = one_read_host(cloud.one, fake->base.id, &error);

    abort_on(error);
    fake_update(&fake->base, "ONEFABRIC_WIRING_ID=\"%d\"",
                approvals_store(cloud.one, host, host->written, &error));
    abort_on(error);
}

void
cloud_monitor(struct fake_machine *machine)
{
    fake_host_monitor(fake_find_named(FAKE_HOST, machine->name));
}

static void
add_host(int id)
{
    g_autofree char *name = g_strdup_printf("gpu%02d", id + 1);
    struct fake_host *host = fake_host_add(name);
    pci_address_t gpus[8];
    pci_address_t switches[4];

    for (int i = 0; i < 4; i++) {
        switches[i] = CLOUD_NVSWITCH(i);
        fake_host_add_nvswitch(host, switches[i]);
    }
    for (int nic = 0; nic < CLOUD_NICS; nic++) {
        cloud_add_nic(host, nic);
    }
    cloud_approve_wiring(host);
    for (int i = 0; i < 8; i++) {
        gpus[i] = CLOUD_GPU(i + 1);
        fake_host_add_gpu(host, gpus[i]);
    }
    fake_update(&host->base,
                "ONEFABRIC_VERSION=\"" PACKAGE_VERSION "\"\nONEFABRIC_MODE=\"enforce\"\n"
                "ONEFABRIC_GATE=\"YES\"\nONEFABRIC_SERVICE_VM=\"RUNNING\"\n"
                "ONEFABRIC_NVSWITCH_STATE=\"READY\"\nONEFABRIC_HEALTH=\"OK\"");
    cloud.hosts[id] = host;
    cloud.machines[id] = fake_hosts_add(name);
    cloud.machines[id]->monitor = cloud_monitor;
    fake_machine_add_board(cloud.machines[id], gpus, switches);

    FOR_EACH_VALUE (struct partition, partition, cloud.machines[id]->board->partitions) {
        fake_template_t *row = fake_add_vector(host->base.template, "ONEFABRIC_PARTITION", NULL);
        g_autofree char *modules = modules_text(partition->modules);
        g_autofree char *addresses =
            modules_addresses(&cloud.machines[id]->board->map, partition->modules);

        fake_set_int(row, "PARTITION_ID", partition->id);
        fake_set_int(row, "NUM_GPUS", modules_count(partition->modules));
        fake_set(row, "PARTITION_GPU_IDS", modules);
        fake_set(row, "PARTITION_GPU_ADDR", addresses);
        fake_set(row, "PARTITION_STATUS", "INACTIVE");
        fake_set(row, "ONEFABRIC_BY_HAND", "NO");
    }
}

static void
give_pkey(const char *tenant, int pkey)
{
    fake_update(cloud_tenant(tenant), "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_PKEY=\"0x%04x\"", pkey);
}

void
cloud_add_fabric(enum fake_fabric_kind kind)
{
    cloud.fabric = fake_fabric_new("ib", kind);
    fake_fabric_write_config(cloud.fabric, NULL);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        for (int n = 0; n < CLOUD_HCAS; n++) {
            g_autofree char *guid =
                g_strdup_printf("0x%016" G_GINT64_MODIFIER "x", CLOUD_GUID(host, n));

            fake_fabric_add_port(cloud.fabric, CLOUD_GUID(host, n));
            fake_host_add_hca(cloud.hosts[host], CLOUD_HCA(n), guid, NULL);
        }
        cloud_approve_wiring(cloud.hosts[host]);
    }
    give_pkey("alice", CLOUD_ALICE_PKEY);
    give_pkey("bob", CLOUD_BOB_PKEY);
    cloud_reload_settings();
}

void
cloud_make_server(struct fake_host *host)
{
    g_ptr_array_set_size(host->pci, 0);
    g_free(host->driver);
    host->driver = g_strdup("dummy");
    host->state = FAKE_HOST_OFFLINE;
    fake_update(&host->base, "ONEFABRIC_BARE_METAL=\"YES\"\nONEFABRIC_MODE=\"enforce\"");
}

struct fake_host *
cloud_add_server(const char *name)
{
    struct fake_host *host = fake_host_add(name);

    cloud_make_server(host);
    cloud_add_nic(host, 0);
    cloud_approve_wiring(host);
    return host;
}

static int
add_tenant(const char *name, int vni)
{
    int uid = fake_user_add(name, "secret", FAKE_USERS_GID)->base.id;
    g_autofree char *vnet_name = g_strconcat(name, "-net", NULL);
    g_autofree char *vnet_text =
        g_strdup_printf("VN_MAD=\"dummy\"\nBRIDGE=\"north\"\nSPX_VNI=\"%d\"", vni);
    struct fake_vnet *vnet = fake_vnet_add(uid, vnet_name, vnet_text);
    g_autofree char *text = g_strdup_printf(
        "ONEFABRIC_FORMAT=\"1\"\nONEFABRIC_USER_ID=\"%d\"\nSPX_VNI=\"%d\"\nONEFABRIC_VNET_ID=\"%d\"",
        uid, vni, vnet->base.id);

    fake_document_add(TENANT_DOCUMENT, name, text);
    return uid;
}

struct fake_object *
cloud_tenant(const char *name)
{
    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (document->type == TENANT_DOCUMENT && g_str_equal(document->name, name)) {
            return document;
        }
    }
    return NULL;
}

void
cloud_set_mode(int host, enum mode mode)
{
    cloud.machines[host]->facts->mode = mode;
    fake_update(&cloud.hosts[host]->base, "ONEFABRIC_MODE=\"%s\"", mode_name(mode));
}

static void
start(bool has_planes)
{
    g_autoptr(GError) error = NULL;

    cloud_stop();
    cloud.has_planes = has_planes;
    fake_clock_start();
    make_directory();
    fake_oned_start();
    fake_hosts_start();
    cloud_install_drivers();
    cloud.one = one_open(cloud.settings->connect_timeout, &error);
    abort_on(error);
    cloud.sync = (struct sync){
        .settings = cloud.settings, .planes = all_planes, .one = cloud.one, .actor = "tester"};
    cloud.report = report_new();
    cloud.alice = add_tenant("alice", CLOUD_ALICE_VNI);
    cloud.bob = add_tenant("bob", CLOUD_BOB_VNI);
    for (int i = 0; i < CLOUD_LEAVES; i++) {
        cloud.leaves[i] = fake_leaf_new(leaf_addresses[i], FAKE_LEAF_NEW_SCHEMA);
    }
    for (int id = 0; id < CLOUD_HOSTS; id++) {
        add_host(id);
    }
    approvals_put_in_force(cloud.one, &error);
    abort_on(error);
}

void
cloud_start(void)
{
    start(false);
}

void
cloud_start_with_planes(void)
{
    start(true);
}

static int
remove_entry(const char *path, const struct stat *info G_GNUC_UNUSED, int type G_GNUC_UNUSED,
             struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void
cloud_stop(void)
{
    if (!cloud.directory) {
        return;
    }
    fake_hosts_stop();
    for (int i = 0; i < CLOUD_LEAVES; i++) {
        fake_leaf_free(cloud.leaves[i]);
    }
    g_clear_pointer(&cloud.fabric, fake_fabric_free);
    for (int i = 0; i < CLOUD_MAX_RACKS; i++) {
        g_clear_pointer(&cloud.racks[i], fake_nmxc_free);
    }
    g_ptr_array_unref(cloud.report);
    one_close(cloud.one);
    settings_free(cloud.settings);
    nftw(cloud.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(cloud.directory);
    cloud = (struct fake_cloud){0};
}

int
cloud_setup(void **state G_GNUC_UNUSED)
{
    cloud_start();
    return 0;
}

int
cloud_teardown(void **state G_GNUC_UNUSED)
{
    cloud_stop();
    return 0;
}

GPtrArray *
cloud_read_hosts(void)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *hosts = one_read_hosts(cloud.one, &error);

    abort_on(error);
    return hosts;
}

json_t *
cloud_audit(json_t *filter)
{
    g_autoptr(json_t) taken = filter;
    g_autoptr(GError) error = NULL;
    int damaged = 0;
    json_t *records = audit_query(cloud.settings, taken, &damaged, &error);

    abort_on(error);
    g_assert(!damaged);
    return records;
}

static enum exit_status
survey(bool repairs)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    struct sync sync = cloud.sync;

    sync.cloud_wiring = wiring;

    GPtrArray *report = sync_survey(&sync, hosts);

    if (repairs) {
        sync_repair(&sync, hosts, report);
    }
    planes_conclude(report);
    g_ptr_array_unref(cloud.report);
    cloud.report = report;
    return report_status(report);
}

enum exit_status
cloud_verify(void)
{
    return survey(false);
}

enum exit_status
cloud_repair(void)
{
    return survey(true);
}

const char *
cloud_port(int host, int nic)
{
    struct fake_port port =
        fake_leaf_port(cloud.leaves[nic % CLOUD_LEAVES], cloud_port_name(host, nic));

    if (!port.up && !*port.address && g_str_equal(port.vrf, PARKING_VRF)) {
        return "parked";
    }
    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (port.up && *port.address && port.vni && document->type == TENANT_DOCUMENT &&
            fake_get_int(document->template, "SPX_VNI", 0) == port.vni) {
            return g_intern_string(document->name);
        }
    }
    return keep_text(g_strdup_printf("%s %s", port.vrf, port.up ? "up" : "down"));
}

const char *
cloud_fabric(void)
{
    GString *text = g_string_new(NULL);

    for (int host = 0; host < CLOUD_HOSTS; host++) {
        g_autoptr(GString) in_use = g_string_new(NULL);

        FOR_EACH_VALUE (struct partition, partition, cloud.machines[host]->board->partitions) {
            if (partition->active) {
                g_string_append_printf(in_use, " p%d", partition->id);
            }
        }
        for (int nic = 0; nic < CLOUD_NICS; nic++) {
            const char *state = cloud_port(host, nic);

            if (!g_str_equal(state, "parked")) {
                g_string_append_printf(in_use, " nic%d=%s", nic, state);
            }
        }
        for (int n = 0; cloud.fabric && n < CLOUD_HCAS; n++) {
            int pkey = fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(host, n));

            if (pkey) {
                g_string_append_printf(in_use, " hca%d=0x%04x", n, pkey);
            }
        }
        if (in_use->len) {
            g_string_append_printf(text, "%s%s:%s", text->len ? "; " : "",
                                   cloud.machines[host]->name, in_use->str);
        }
    }
    return keep_text(g_string_free(text, FALSE));
}

int
cloud_applies(void)
{
    int applies = 0;

    for (int i = 0; i < CLOUD_LEAVES; i++) {
        applies += fake_leaf_counts(cloud.leaves[i]).applies;
    }
    return applies;
}
