#include "unit/planes/rack_scene.h"

#include "planes/nvl72/roles.h"
#include "sync/blame.h"

struct fake_nmxc *rack;

int
rack_setup(void **state)
{
    transaction_setup(state);
    rack = cloud_add_rack(3);
    return 0;
}

guint64
uid_at(int tray, int module)
{
    return fake_nmxc_uid(rack, tray, module);
}

const char *
key_at(int tray, int module)
{
    return g_intern_string(nvl_uid_key(uid_at(tray, module)).text);
}

const char *
refusal_on(int uid, int tray, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    assert_false(cloud_boot_on(vm, cloud_tray(0, tray)));

    g_autoptr(GString) text = g_string_new(cause_words(blame_report(cloud.report))->name);

    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding_is_obstacle(finding)) {
            g_string_append_printf(text, ": %s", finding->detail);
        }
    }
    fake_vm_put(vm, NULL, "DONE");
    return g_intern_string(text->str);
}

struct fake_vm *
run_on_tray(int uid, int tray, const char *devices)
{
    return cloud_run_on(uid, cloud_tray(0, tray), devices);
}

void
make_bare_metal(int tray)
{
    struct fake_host *host = cloud_tray(0, tray);

    g_free(host->driver);
    host->driver = g_strdup("dummy");
    host->state = FAKE_HOST_OFFLINE;
    g_ptr_array_set_size(host->pci, 0);
    fake_update(&host->base, "ONEFABRIC_BARE_METAL=\"YES\"");
}

void
set_faults(struct fake_nmxc_faults faults)
{
    fake_nmxc_set_faults(rack, faults);
}

int
rack_writes(void)
{
    return fake_nmxc_counts(rack).writes;
}
