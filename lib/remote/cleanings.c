#include "remote/cleanings.h"

#include "model/uncleaned.h"
#include "remote/remote.h"
#include "util/each.h"

#define POLL_MS 3000

/* For a state hook or the daemon to start a run, and for one to be killed and recorded. */
#define SPARE_SECONDS 120

static struct facts *
read_facts(const struct settings *settings, const char *host_name, GError **error)
{
    deadline_t deadline = deadline_in(settings->sync_timeout);
    g_autoptr(remote_t) remote = remote_open(host_name, settings, deadline, error);
    g_autoptr(json_t) json = remote ? remote_call(remote, "inspect", NULL, deadline, error) : NULL;

    return json ? facts_from_json(json, error) : NULL;
}

/* One that has failed comes first, and then one that runs. */
static const struct uncleaned *
find_uncleaned(const struct cleaning *cleaning, const GArray *devices)
{
    const struct uncleaned *found = NULL;

    FOR_EACH_VALUE (pci_address_t, address, devices) {
        const struct uncleaned *record = uncleaned_find(cleaning->devices, *address);

        if (record && record->state == CLEANING_FAILED) {
            return record;
        }
        if (record && (!found || record->is_running)) {
            found = record;
        }
    }
    return found;
}

bool
cleanings_await(const struct settings *settings, const char *host_name, const GArray *devices,
                GError **error)
{
    deadline_t start_by = deadline_in(SPARE_SECONDS);
    deadline_t end_by = deadline_in(settings->clean_timeout + 2 * SPARE_SECONDS);

    while (*settings->clean_command) {
        g_autoptr(facts_t) facts = read_facts(settings, host_name, error);

        if (!facts) {
            return false;
        }

        const struct uncleaned *record = find_uncleaned(facts->cleaning, devices);

        if (!record) {
            break;
        }
        if (record->state == CLEANING_FAILED ||
            !deadline_pause(record->is_running ? end_by : start_by, POLL_MS)) {
            g_autofree char *detail = uncleaned_describe(record);
            struct pci_text device = pci_format(record->device);

            return fail(
                error, ERROR_FAILED,
                "%s of %s is not cleaned (%s); run 'onefabric cleaning run --host %s --device %s'",
                device.text, host_name, detail, host_name, device.text);
        }
    }
    return true;
}
