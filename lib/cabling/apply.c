#include "cabling/apply.h"

#include "audit/audit.h"
#include "one/hosts.h"
#include "util/each.h"

struct writer {
    const struct sync *sync;
    GHashTable *pending; /* A host's struct rewiring, by id, until it is written. */
};

static const GArray *
released_of(int host_id, void *context)
{
    const struct rewiring *rewiring =
        g_hash_table_lookup(((struct writer *)context)->pending, GINT_TO_POINTER(host_id));

    return rewiring->released;
}

static bool
write_host(struct one *one, int host_id, void *context, GError **error)
{
    struct writer *writer = context;
    const struct rewiring *rewiring =
        g_hash_table_lookup(writer->pending, GINT_TO_POINTER(host_id));

    if (!one_store_wiring(one, rewiring->host, rewiring->wires, error)) {
        g_prefix_error(error, "host %s: ", rewiring->host->name);
        return false;
    }
    g_hash_table_remove(writer->pending, GINT_TO_POINTER(host_id));
    return true;
}

static void
record(const struct writer *writer, const struct cabling_plan *plan)
{
    size_t index = 0;
    json_t *change = NULL;

    json_array_foreach (plan->changes, index, change) {
        int host_id = json_int_at(change, "host_id", -1);

        if (!g_hash_table_contains(writer->pending, GINT_TO_POINTER(host_id))) {
            audit_record(writer->sync->settings, writer->sync->actor, "wiring", "done",
                         &(struct finding){.host_id = host_id,
                                           .host = (char *)json_text_at(change, "host"),
                                           .vm_id = -1,
                                           .device = (char *)json_text_at(change, "device"),
                                           .found = (char *)json_text_at(change, "before"),
                                           .wanted = (char *)json_text_at(change, "after")});
        }
    }
}

bool
cabling_apply(const struct sync *sync, const struct cabling_plan *plan, bool force, GError **error)
{
    g_autoptr(GHashTable) pending = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) releasing = g_ptr_array_new();
    struct writer writer = {sync, pending};

    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        g_hash_table_insert(pending, GINT_TO_POINTER(rewiring->host->id), rewiring);
        /* Where our probe has never run, neither has anything else of ours. */
        if (rewiring->released->len &&
            (rewiring->host->reported.version || rewiring->host->bare_metal) && !force) {
            g_ptr_array_add(releasing, (void *)rewiring->host);
        }
    }
    if (!sync_release(sync, releasing,
                      &(struct release){.addresses = released_of, .context = &writer}, error)) {
        g_prefix_error(error, "no row was changed: ");
        return false;
    }

    /* Again, and now writing under each host's lock, lest a VM has taken a port meanwhile. */
    bool ok = sync_release(
        sync, releasing,
        &(struct release){.addresses = released_of, .then = write_host, .context = &writer}, error);

    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        ok = ok && (!g_hash_table_contains(pending, GINT_TO_POINTER(rewiring->host->id)) ||
                    write_host(sync->one, rewiring->host->id, &writer, error));
    }
    record(&writer, plan);
    if (!ok) {
        g_prefix_error(error, "%u of %u hosts keep their old rows until you repeat this: ",
                       g_hash_table_size(pending), plan->rewirings->len);
    }
    return ok;
}
