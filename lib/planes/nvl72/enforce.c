/* Removing a domain's default partition. */
#include <unistd.h>

#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "planes/nvl72/steps.h"
#include "planes/nvl72/transaction.h"
#include "util/each.h"

static const struct nvl_domain *
find_domain(const struct settings *settings, const char *name)
{
    return nvl_domains_find_named(nvl72_config(settings)->domains, name);
}

static bool
has_domain(const struct settings *settings, const char *name)
{
    return find_domain(settings, name) != NULL;
}

/* NULL if there is no default partition. */
static const GArray *
default_members(const struct nmxc_state *state)
{
    const struct nmxc_partition *partition = nmxc_find_partition(state, NMXC_DEFAULT_PARTITION);

    return partition ? partition->uids : NULL;
}

static bool
list_members(const struct settings *settings, const char *name, bool *is_there, GPtrArray *keys,
             GError **error)
{
    g_autoptr(nvl_reading_t) reading =
        nvl_read_domain(find_domain(settings, name), nvl_reading_seconds(settings));

    if (!nvl_check_read(reading, error)) {
        return false;
    }

    const GArray *members = default_members(reading->state);

    *is_there = members != NULL;
    FOR_EACH_VALUE (guint64, uid, members) {
        g_ptr_array_add(keys, g_strdup(nvl_uid_key(*uid).text));
    }
    return true;
}

static bool
check_as_shown(const struct nvl_domain *domain, const GArray *members, const GPtrArray *keys,
               GError **error)
{
    FOR_EACH_VALUE (guint64, uid, members) {
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)keys, nvl_uid_key(*uid).text,
                                              g_str_equal, NULL)) {
            return fail(
                error, ERROR_FAILED,
                "%s has joined the default partition of NVLink domain %s meanwhile, so that was left; run the command again",
                nvl_uid_key(*uid).text, domain->name);
        }
    }
    return true;
}

static bool
delete_and_read_back(const struct nvl_domain *domain, struct nmxc *nmxc, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GError) silence = NULL;

    nmxc_delete(nmxc, NMXC_DEFAULT_PARTITION, &refusal);

    g_autoptr(nmxc_state_t) state = nvl_read(nmxc, &silence);

    nvl_note_seen(domain, state, silence);
    if (!state) {
        return fail(
            error, ERROR_UNKNOWN,
            "cannot tell whether the default partition is gone, so run the command again: %s",
            silence->message);
    }
    if (default_members(state)) {
        return fail(
            error, ERROR_FAILED, "the default partition is still there: %s",
            refusal ? refusal->message
                    : "the controller accepts its removal, but still lists it; look at its log");
    }
    return true;
}

static bool
remove_under_lock(const struct nvl_domain *domain, const GPtrArray *keys, deadline_t deadline,
                  GError **error)
{
    g_autoptr(nmxc_t) nmxc = nmxc_open(domain, deadline, error);
    g_autoptr(nmxc_state_t) state = nmxc ? nvl_read(nmxc, error) : NULL;

    if (!state) {
        return false;
    }
    if (!default_members(state)) {
        return true;
    }
    return check_as_shown(domain, default_members(state), keys, error) &&
           delete_and_read_back(domain, nmxc, error);
}

static bool
remove_default(const struct settings *settings, const char *name, const GPtrArray *keys,
               GError **error)
{
    const struct nvl_domain *domain = find_domain(settings, name);
    deadline_t deadline = deadline_in(settings->sync_timeout);
    int lock = nvl_lock(domain, deadline, error);

    if (lock < 0) {
        return false;
    }

    bool is_gone = remove_under_lock(domain, keys, deadline, error);

    close(lock);
    return is_gone;
}

const struct fabric_enforcer nvl_enforcer = {
    .has_fabric = has_domain,
    .list_members = list_members,
    .remove_default = remove_default,
};
