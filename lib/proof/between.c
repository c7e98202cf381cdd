#include "proof/between.h"

#include "util/each.h"
#include "util/text.h"

#define MOST_NETWORKS 6

/* The same number for all endpoints of one VM or server that may pass packets on; else 0. */
static int
machine_of(const struct vertex *vertex, enum between_ways ways)
{
    enum holder_kind kind = vertex->holder.kind;
    bool forwards = (kind == HOLDER_TENANT && ways >= WAYS_MACHINES) ||
                    (kind == HOLDER_OPERATOR && ways == WAYS_ALL);

    if (!forwards) {
        return 0;
    }
    return vertex->holder.vm_id >= 0 ? vertex->holder.vm_id + 1 : -1 - vertex->host_id;
}

static GHashTable *
group_by_machine(const struct observation *observation, enum between_ways ways)
{
    GHashTable *machines =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    FOR_EACH (struct vertex, vertex, observation->vertices) {
        void *machine = GINT_TO_POINTER(machine_of(vertex, ways));

        if (machine && !g_hash_table_contains(machines, machine)) {
            g_hash_table_insert(machines, machine, g_ptr_array_new());
        }
        if (machine) {
            g_ptr_array_add(g_hash_table_lookup(machines, machine), vertex);
        }
    }
    return machines;
}

static int
worth(const struct step *step)
{
    if (!step) {
        return -1;
    }
    return (step->doubt ? 0 : 2) + step->vertex->is_endpoint;
}

static void
start_at_endpoints(struct walk *walk, const GPtrArray *sources)
{
    FOR_EACH (struct vertex, vertex, sources) {
        if (vertex->is_endpoint) {
            walk_start(walk, vertex, NULL);
        }
    }
}

struct path *
between_find(const struct observation *observation, const GPtrArray *sources,
             const GPtrArray *targets, enum between_ways ways)
{
    g_autoptr(walk_t) walk = walk_new(observation, ways == WAYS_ALL);
    g_autoptr(GHashTable) machines = group_by_machine(observation, ways);
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    const struct step *best = NULL;

    FOR_EACH (struct vertex, vertex, targets) {
        g_hash_table_add(wanted, vertex);
    }
    start_at_endpoints(walk, sources);
    for (const struct step *step = NULL; (step = walk_next(walk));) {
        void *machine = GINT_TO_POINTER(machine_of(step->vertex, ways));
        const GPtrArray *siblings = g_hash_table_lookup(machines, machine);

        if (g_hash_table_contains(wanted, step->vertex) && worth(step) > worth(best)) {
            best = step;
        }
        FOR_EACH (struct vertex, sibling, siblings) {
            walk_start(walk, sibling, step);
        }
    }
    return best ? path_new(best) : NULL;
}

/* Whether the step is the first on its way that has a name. */
static bool
is_first_network(const struct step *step)
{
    if (!step->edge) {
        return false;
    }
    for (const struct step *before = step->previous; before->edge; before = before->previous) {
        if (before->vertex->label) {
            return false;
        }
    }
    return true;
}

char *
between_networks(const struct observation *observation, const GPtrArray *sources)
{
    g_autoptr(walk_t) walk = walk_new(observation, false);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    GString *text = g_string_new(NULL);
    const struct step *step = NULL;

    start_at_endpoints(walk, sources);
    while ((step = walk_next(walk))) {
        const char *name = step->vertex->label;

        if (!is_first_network(step)) {
            continue;
        }
        if (step->vertex->is_endpoint) {
            name = step->edge->label;
        }
        if (name && g_hash_table_add(named, (void *)name) &&
            g_hash_table_size(named) <= MOST_NETWORKS) {
            text_append_item(text, ", ", name);
        }
    }
    if (g_hash_table_size(named) > MOST_NETWORKS) {
        g_string_append_printf(text, " and %u more", g_hash_table_size(named) - MOST_NETWORKS);
    }
    return g_string_free(text, FALSE);
}
