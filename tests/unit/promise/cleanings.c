/* Cleaning between tenants: the runs of the site's command, and who has had each device. */
#include "fake/hosts/cleaning.h"
#include "unit/promise/model.h"

#define PCI_SLOTS 16 /* Of one host. */

/* All functions of a slot. */
struct device_use {
    pci_address_t device;
    int uid; /* Who has had it since it was last cleaned, or -1. */
    bool was_cleaned;
};

static struct device_use uses[MOST_HOSTS][PCI_SLOTS];
static bool cleans_gpus;

static char *
settings_with(const char *command)
{
    return g_strdup_printf(SHORT_TIMEOUTS "clean_command = %s\nclean_gpus = %s\n", command,
                           cleans_gpus ? "on" : "off");
}

static void
give_command(int host, const char *command)
{
    g_autofree char *directory = g_build_filename(cloud.directory, "uncleaned", NULL);
    g_autofree char *lines = settings_with(command);

    fake_cleaning_configure(world.machines[host], directory, lines);
}

void
cleanings_start(void)
{
    cleans_gpus = random_percent(50);

    g_autofree char *lines = settings_with("/bin/true");

    trace("it cleans %s between tenants", cleans_gpus ? "NICs and GPUs" : "NICs");
    world.cleans = true;
    cloud_configure(lines);
    for (int host = 0; host < world.n_hosts; host++) {
        if (world.machines[host]) {
            give_command(host, "/bin/true");
        }
    }
}

static struct device_use *
find_use(int host, pci_address_t address)
{
    struct device_use *use = uses[host];

    while (use->device && !pci_same_slot(use->device, address)) {
        use++;
        g_assert(use < uses[host] + PCI_SLOTS);
    }
    if (!use->device) {
        *use = (struct device_use){.device = address & ~(pci_address_t)7, .uid = -1};
    }
    return use;
}

static bool
is_being_cleaned(int host, const struct device_use *use)
{
    return g_hash_table_contains(world.machines[host]->cleaning->runs,
                                 GSIZE_TO_POINTER(use->device));
}

void
cleanings_judge_use(const struct fake_vm *vm, int host, pci_address_t address)
{
    const struct world_port *port = world_port_at(host, address);

    if (!world.cleans || (!cleans_gpus && (!port || port->kind == ON_RACK))) {
        return;
    }

    struct device_use *use = find_use(host, address);

    if (is_being_cleaned(host, use)) {
        violation("VM %d gets %s of host %d while that is being cleaned", vm->base.id,
                  pci_format(address).text, host);
    }
    if (use->uid >= 0 && use->uid != vm->base.uid) {
        violation("VM %d gets %s of host %d, which has not been cleaned since user %d had it",
                  vm->base.id, pci_format(address).text, host, use->uid);
    }
    if (use->was_cleaned) {
        sight(SEEN_CLEANED_DEVICE);
    }
    use->uid = vm->base.uid;
    use->was_cleaned = false;
}

static bool
has_runs(int host)
{
    return world.machines[host] && g_hash_table_size(world.machines[host]->cleaning->runs);
}

static void
finish_runs(int host, bool succeed)
{
    trace("the cleanings on host %d %s", host, succeed ? "succeed" : "fail");
    for (struct device_use *use = uses[host]; succeed && use->device; use++) {
        if (is_being_cleaned(host, use)) {
            use->uid = -1;
            use->was_cleaned = true;
        }
    }
    give_command(host, succeed ? "/bin/true" : "/bin/false");
    fake_cleaning_finish(world.machines[host]);
}

void
cleanings_finish_all(void)
{
    for (int host = 0; world.cleans && host < world.n_hosts; host++) {
        if (has_runs(host)) {
            finish_runs(host, true);
        }
    }
}

/* A run hangs for as long as this does not pick it. */
static bool
end_runs(void)
{
    int host = world_random_hypervisor();

    if (!world.cleans || !has_runs(host)) {
        return false;
    }
    if (random_percent(15)) {
        trace("the cleanings on host %d are killed", host);
        fake_cleaning_kill(world.machines[host]);
    } else {
        finish_runs(host, random_percent(75));
    }
    return true;
}

const struct operation cleaning_operations[] = {
    {"end-cleanings", 600, end_runs},
    {0},
};
