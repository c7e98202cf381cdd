#include "fake/hosts/cleaning.h"

#include <unistd.h>

static void
close_lock(void *lock)
{
    close(GPOINTER_TO_INT(lock));
}

void
fake_cleaning_configure(struct fake_machine *host, const char *directory, const char *lines)
{
    if (!host->cleaning) {
        host->cleaning = g_new0(struct fake_cleaning, 1);
        host->cleaning->directory = g_build_filename(directory, host->name, NULL);
        host->cleaning->runs = g_hash_table_new_full(NULL, NULL, NULL, close_lock);
    }
    settings_free(host->cleaning->settings);
    host->cleaning->settings = settings_parse(lines, NULL);
    g_assert(host->cleaning->settings);
}

void
fake_cleaning_free(struct fake_cleaning *cleaning)
{
    if (cleaning) {
        settings_free(cleaning->settings);
        g_free(cleaning->directory);
        g_hash_table_unref(cleaning->runs);
        g_free(cleaning);
    }
}

static struct facts *
list_domains(void *context, GError **error)
{
    const struct fake_machine *host = context;
    g_autoptr(json_t) json = facts_to_json(host->facts);

    if (host->facts->domains_unknown) {
        error_set(error, ERROR_UNKNOWN, "%s", host->facts->domains_unknown);
        return NULL;
    }
    return facts_from_json(json, error);
}

static bool
detach(void *context, pci_address_t device, int lock, GError **error G_GNUC_UNUSED)
{
    const struct fake_machine *host = context;

    g_hash_table_insert(host->cleaning->runs, GSIZE_TO_POINTER(device), GINT_TO_POINTER(lock));
    return true;
}

struct cleaner
fake_cleaner(struct fake_machine *host)
{
    return (struct cleaner){.settings = host->cleaning->settings,
                            .directory = host->cleaning->directory,
                            .host_name = host->name,
                            .list_domains = list_domains,
                            .detach = detach,
                            .context = host};
}

static gboolean
finish_run(void *device, void *lock, void *host)
{
    struct cleaner cleaner = fake_cleaner(host);

    if (!cleaner_run(&cleaner, GPOINTER_TO_SIZE(device), GPOINTER_TO_INT(lock), NULL)) {
        g_error("the outcome of a cleaning cannot be recorded");
    }
    return TRUE;
}

int
fake_cleaning_finish(struct fake_machine *host)
{
    return (int)g_hash_table_foreach_steal(host->cleaning->runs, finish_run, host);
}

void
fake_cleaning_kill(struct fake_machine *host)
{
    if (host->cleaning) {
        g_hash_table_remove_all(host->cleaning->runs);
    }
}
