#include "planes/infiniband/link_ask.h"

#include "planes/infiniband/ufm_client.h"
#include "util/each.h"
#include "util/stamp.h"

/* A machine that none of so many ends answers is not asked for the rest. */
#define TRIAL_ENDS 16
#define ENDS_PER_COMMAND 256

/* Ten of UFM's usual periods. */
#define UFM_STALE_SECONDS 300

static GArray *
ask_ufm_for_cables(struct ib_link *link, GError **error)
{
    g_autoptr(json_t) reply = ufm_get(link->ufm, "/resources/ports", error);

    return reply ? ib_cables_from_ufm(reply) : NULL;
}

/* Discovery would raise a trap at each port.  Each function of an adapter calls its port 1. */
static GArray *
list_protected_cables(struct ib_link *link, GError **error)
{
    GHashTable *inventory = ib_known_inventory(link, error);
    GHashTableIter iterator;
    guid_t *guid = NULL;
    struct ib_port *port = NULL;

    if (!inventory) {
        return NULL;
    }

    GArray *cables = ib_cables_new();

    g_hash_table_iter_init(&iterator, inventory);
    while (g_hash_table_iter_next(&iterator, (void **)&guid, (void **)&port)) {
        struct ib_cable cable = {.near = {*guid, 1, g_strdup_printf("%d 1", port->lid), NULL},
                                 .signal = SIGNAL_UP};

        g_array_append_val(cables, cable);
    }
    return cables;
}

/* A manager whose own port is dead sees nothing. */
static GArray *
discover_cables(struct ib_link *link, GError **error)
{
    g_autoptr(GError) cause = link->away ? g_error_copy(link->away) : NULL;

    FOR_EACH (struct ib_manager, manager, link->managers) {
        g_autofree char *text = manager->class->list_cables(manager, cause ? NULL : &cause);
        g_autoptr(GArray) cables = ib_cables_from_discovery(text ? text : "");

        if (cables->len) {
            return g_steal_pointer(&cables);
        }
    }
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    return ib_cables_new();
}

GArray *
ib_ask_cables(struct ib_link *link, GError **error)
{
    g_autoptr(GArray) cables = NULL;

    if (link->ufm) {
        cables = ask_ufm_for_cables(link, error);
    } else if (link->fabric->protected_ports && link->managers->len) {
        cables = list_protected_cables(link, error);
    } else {
        cables = discover_cables(link, error);
    }
    if (cables && !cables->len) {
        error_set(
            error, ERROR_UNKNOWN,
            "it lists no ports; try again in a minute, and if its ports have M_Keys check protected_ports");
        return NULL;
    }
    return g_steal_pointer(&cables);
}

/* Counters that UFM has stopped collecting would look like a fabric without errors. */
static json_t *
ask_ufm_for_counters(struct ib_link *link, json_t *memo, GError **error)
{
    g_autoptr(json_t) reply = ufm_get(link->ufm, "/monitoring/session/0/data", error);
    const char *collected = NULL;

    if (!reply) {
        g_prefix_error(error, "UFM's default monitoring session: ");
        return NULL;
    }

    g_autoptr(json_t) table = ib_counters_from_ufm(reply, &collected);

    if (g_strcmp0(collected, json_text_at(memo, "collected")) != 0) {
        json_object_set_new(memo, "collected", json_text(collected));
        stamp_set(memo, "time");
    }
    if (!collected || stamp_age(memo, "time") > UFM_STALE_SECONDS) {
        error_set(error, ERROR_UNKNOWN, "UFM does not collect them; check its telemetry");
        return NULL;
    }
    return g_steal_pointer(&table);
}

static bool
ask_manager(struct ib_manager *manager, const GPtrArray *ids, json_t *table, GError **error)
{
    guint next = 0;

    while (next < ids->len && (!next || json_object_size(table))) {
        guint end = MIN(ids->len, next + (next ? ENDS_PER_COMMAND : TRIAL_ENDS));
        g_autoptr(GString) lines = g_string_new(NULL);

        for (; next < end; next++) {
            g_string_append_printf(lines, "%s\n", (const char *)ids->pdata[next]);
        }

        g_autofree char *text = manager->class->read_counters(manager, lines->str, error);

        if (!text) {
            return false;
        }
        ib_counters_add_perfquery(table, text);
    }
    return true;
}

/* Limited members of the default partition answer only the master's port. */
json_t *
ib_ask_counters(struct ib_link *link, const GPtrArray *ids, json_t *memo, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (link->ufm) {
        return ask_ufm_for_counters(link, memo, error);
    }
    FOR_EACH (struct ib_manager, manager, link->managers) {
        g_autoptr(json_t) table = json_object();

        ask_manager(manager, ids, table, cause ? NULL : &cause);
        if (json_object_size(table)) {
            return g_steal_pointer(&table);
        }
    }
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
    } else {
        error_set(error, ERROR_UNKNOWN,
                  "no port answers perfquery; see that subnet_managers names the master's machine");
    }
    return NULL;
}
