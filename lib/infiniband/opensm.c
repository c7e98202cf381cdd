/* The back end that edits each subnet manager's partition file. */
#include "infiniband/link.h"
#include "infiniband/partitions_file.h"
#include "infiniband/tools.h"
#include "util/each.h"

static void
blame(struct ib_state *state, const struct ib_link *link, const struct machine *manager,
      const GError *error)
{
    if (!state->problem) {
        state->problem = g_strdup_printf(
            "%s on %s: %s; correct it at once, because OpenSM opens the whole fabric on a file that it cannot read",
            link->fabric->partitions_file, manager->name, error->message);
    }
}

/* The state is what any of them has, so that nothing in a standby's file goes unseen. */
static struct ib_state *
opensm_read(struct ib_link *link, const GPtrArray *tenants, GError **error)
{
    g_autoptr(ib_state_t) state = ib_state_new();
    g_autofree char *first = NULL;

    g_clear_pointer(&link->files, g_ptr_array_unref);
    link->files = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (struct machine, manager, link->managers) {
        g_autoptr(ib_state_t) own = ib_state_new();
        g_autoptr(GError) cause = NULL;
        char *text = NULL;

        if (!machine_read(manager, link->fabric->partitions_file, &text, &cause)) {
            error_set(error, ERROR_UNKNOWN, "subnet manager %s: %s", manager->name, cause->message);
            return NULL;
        }
        g_ptr_array_add(link->files, text);
        if (!partitions_file_read(text, state, &cause) ||
            !partitions_file_read(text, own, &cause)) {
            blame(state, link, manager, cause);
        }

        g_autofree char *ours = partitions_file_write(LIMITED_DEFAULT, own, tenants, NULL);

        state->diverged |= first && g_strcmp0(first, ours) != 0;
        first = first ? first : g_steal_pointer(&ours);
    }
    return g_steal_pointer(&state);
}

static bool
install(const struct ib_link *link, guint index, const char *text, GError **error)
{
    struct machine *manager = link->managers->pdata[index];
    g_autoptr(GError) cause = NULL;

    if (!machine_write(manager, link->fabric->partitions_file, text, "644", &cause) ||
        !machine_change(manager, &cause, NULL, link->fabric->reload_command, NULL)) {
        return fail(error, ERROR_UNKNOWN,
                    "subnet manager %s did not take the file or the reload: %s", manager->name,
                    cause->message);
    }
    return true;
}

static bool
opensm_write(struct ib_link *link, struct ib_state *state, const GPtrArray *tenants,
             const GArray *changes, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_VALUE (struct ib_change, change, changes) {
        const struct tenant *tenant = change->tenant;
        struct ib_partition *partition = ib_state_partition(state, tenant->pkey, tenant->name);

        if (partition->special) {
            return fail(
                error, ERROR_FAILED,
                "the entry of PKey 0x%04x has ALL, SELF or mgid; leave only port GUIDs in it",
                tenant->pkey);
        }
        if (change->add) {
            ib_partition_put(
                partition, (struct ib_member){change->guid, !tenant->limited, !tenant->not_index0});
        } else {
            g_hash_table_remove(partition->members, &change->guid);
        }
    }
    for (guint i = 0; i < link->files->len; i++) {
        char *text = partitions_file_write(link->files->pdata[i], state, tenants, error);

        if (!text) {
            g_prefix_error(error, "%s on %s: ", link->fabric->partitions_file,
                           ((struct machine *)link->managers->pdata[i])->name);
            return false;
        }
        g_ptr_array_add(texts, text);
    }
    link->former = link->former ? link->former : g_ptr_array_ref(link->files);
    for (guint i = 0; i < texts->len; i++) {
        if (!install(link, i, texts->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

static void
opensm_revert(struct ib_link *link)
{
    for (guint i = 0; link->former && i < link->former->len; i++) {
        install(link, i, link->former->pdata[i], NULL);
    }
}

static GHashTable *
opensm_inventory(struct ib_link *link, GError **error)
{
    return tools_discover(link->managers->pdata[0], error);
}

const struct ib_backend ib_opensm = {opensm_read, opensm_write, opensm_revert, opensm_inventory};
