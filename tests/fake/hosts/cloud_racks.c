/* The fake cloud's NVL72 racks. */
#include "fake/hosts/cloud.h"

pci_address_t
cloud_tray_gpu(int module)
{
    static const pci_address_t domains[] = {0x09, 0x08, 0x19, 0x18};

    g_assert(module >= 1 && module <= FAKE_NMXC_MODULES);
    return domains[module - 1] << 16 | 0x0100;
}

static char *
tray_name(int rack, int tray)
{
    return g_strdup_printf("rack%d-tray%02d", rack + 1, tray);
}

struct fake_host *
cloud_tray(int rack, int tray)
{
    g_autofree char *name = tray_name(rack, tray);

    return fake_find_named(FAKE_HOST, name);
}

static void
add_tray(int number, int tray)
{
    struct fake_nmxc *rack = cloud.racks[number];
    g_autofree char *name = tray_name(number, tray);
    struct fake_host *host = fake_host_add(name);

    for (int module = 1; module <= FAKE_NMXC_MODULES; module++) {
        fake_template_t *row = fake_add_vector(host->base.template, "ONEFABRIC_NVLINK_GPU", NULL);
        g_autofree char *uid =
            g_strdup_printf("0x%016" G_GINT64_MODIFIER "x", fake_nmxc_uid(rack, tray, module));

        fake_set(row, "SHORT_ADDRESS", pci_format(cloud_tray_gpu(module)).text);
        fake_set(row, "GPU_UID", uid);
        fake_set(row, "CHASSIS", fake_nmxc_chassis(rack));
        fake_set_int(row, "TRAY", tray);
        fake_set_int(row, "MODULE", module);
        fake_set(row, "DOMAIN_UUID", fake_nmxc_uuid(rack));
        fake_host_add_pci(host, cloud_tray_gpu(module), "10de:2941:0302");
    }
    cloud_approve_wiring(host);
    fake_update(
        &host->base,
        "ONEFABRIC_VERSION=\"" PACKAGE_VERSION "\"\nONEFABRIC_MODE=\"enforce\"\n"
        "ONEFABRIC_GATE=\"YES\"\nONEFABRIC_NVSWITCH_STATE=\"NONE\"\nONEFABRIC_HEALTH=\"OK\"");
    fake_hosts_add(name)->monitor = cloud_monitor;
}

static void
give_partition(const char *tenant, int id)
{
    fake_update(cloud_tenant(tenant),
                "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_NVLINK_PARTITION=\"%d\"\n"
                "ONEFABRIC_NVLINK_MULTICAST=\"56\"",
                id);
}

struct fake_nmxc *
cloud_add_rack(int trays)
{
    int number = 0;

    while (cloud.racks[number]) {
        number++;
        g_assert(number < CLOUD_MAX_RACKS);
    }

    g_autofree char *name = g_strdup_printf("rack%d", number + 1);
    struct fake_nmxc *rack = fake_nmxc_new(name, number + 1, trays);

    cloud.racks[number] = rack;
    fake_nmxc_write_config(rack, NULL);
    fake_nmxc_delete(rack, FAKE_NMXC_DEFAULT);
    for (int tray = 0; tray < trays; tray++) {
        add_tray(number, tray);
    }
    if (number == 0) {
        give_partition("alice", CLOUD_ALICE_PARTITION);
        give_partition("bob", CLOUD_BOB_PARTITION);
    }
    cloud_reload_settings();
    return rack;
}
