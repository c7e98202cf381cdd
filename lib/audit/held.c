#include "audit/held.h"

#include <unistd.h>

#include "audit/chain.h"
#include "audit/link.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/stamp.h"

#define HOST_PREFIX LOG_HELD "-host"
#define LOCK_SECONDS 2

static char *
host_path(const struct settings *settings, int host_id)
{
    return g_strdup_printf("%s/" HOST_PREFIX "%d.json", settings->audit_dir, host_id);
}

json_t *
held_read_host(const struct settings *settings, int host_id, GError **error)
{
    g_autofree char *path = host_path(settings, host_id);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, &cause);
    g_autoptr(json_t) state = text ? json_from_text(text, NULL) : NULL;
    struct seal seal;

    if (cause && !error_is(cause, ERROR_USAGE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (json_int_at(state, "format", 0) > LOG_FORMAT) {
        error_set(error, ERROR_UNKNOWN, "%s is of a later release of onefabric", path);
        return NULL;
    }
    if (!json_is_array(json_at(state, "held")) || !seal_read(text, &seal) ||
        !seal_fits(text, &seal)) {
        error_set(error, ERROR_FAILED,
                  "%s is damaged or was edited; 'onefabric sync' makes it anew", path);
        return NULL;
    }
    return g_steal_pointer(&state);
}

GPtrArray *
held_list_hosts(const struct settings *settings, GError **error)
{
    return audit_list_files(settings, HOST_PREFIX, "\\d{1,9}", ".json", error);
}

static json_t *
heading(const struct held_change *change)
{
    return json_pack("{s:i, s:o, s:o, s:i}", "format", LOG_FORMAT, "time",
                     audit_time_to_json(clock_real()), "host", json_text(change->host), "host_id",
                     change->host_id);
}

static bool
store(const struct settings *settings, const struct held_change *change, GError **error)
{
    g_autofree char *path = host_path(settings, change->host_id);
    g_autoptr(json_t) present = held_read_host(settings, change->host_id, NULL);
    g_autoptr(json_t) state = heading(change);
    size_t index = 0;
    json_t *holding = NULL;

    if (present && !json_equal(present, change->before)) {
        return true;
    }
    /* A record without a holding tells since when the host is on record. */
    if (!present) {
        g_autoptr(json_t) record = heading(change);

        if (!chain_append(settings, LOG_HELD, record, NULL, error)) {
            return false;
        }
    }
    json_array_foreach (change->ended, index, holding) {
        g_autoptr(json_t) record = heading(change);

        json_object_update(record, holding);
        if (!chain_append(settings, LOG_HELD, record, NULL, error)) {
            return false;
        }
    }
    json_object_set(state, "held", change->lasting);
    stamp_set(state, NULL);

    g_autofree char *text = seal_record(state, &(struct seal){0});

    return file_replace(path, text, error);
}

bool
held_store(const struct settings *settings, const struct held_change *change, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/" HOST_PREFIX "%d.lock", settings->audit_dir, change->host_id);
    int lock = file_lock(path, deadline_in(LOCK_SECONDS), error);

    if (lock < 0) {
        return false;
    }

    bool stored = store(settings, change, error);

    close(lock);
    return stored;
}
