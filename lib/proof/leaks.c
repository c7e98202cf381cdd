#include "proof/leaks.h"

#include "util/each.h"

#define PATHS_PER_TENANT 3

struct leak_search {
    GPtrArray *paths;
    GHashTable *places; /* By pair, its index in 'paths' plus one. */

    /* By tenant, how many paths name it: without a doubt, and with one. */
    GHashTable *counts[2];
};

static bool
is_off_limits(const struct step *step, const char *tenant)
{
    const char *other = vertex_tenant(step->vertex);

    if (other) {
        return other != tenant;
    }
    return step->vertex->holder.kind == HOLDER_STRANGER && !(step->edge->flags & EDGE_SHARED);
}

/* A certain path is worth more than a doubtful one, and an endpoint more than a network. */
static int
worth(const struct vertex *to, const char *doubt)
{
    return (doubt ? 0 : 2) + to->is_endpoint;
}

/* Either direction is the same pair. */
static char *
name_pair(const char *tenant, const char *other)
{
    if (other && strcmp(other, tenant) < 0) {
        return g_strjoin("\n", other, tenant, NULL);
    }
    return g_strjoin("\n", tenant, other, NULL);
}

static int
count_of(GHashTable *counts, const char *tenant)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, tenant));
}

static void
keep(struct leak_search *self, const char *tenant, const struct step *step)
{
    const char *other = vertex_tenant(step->vertex);
    g_autofree char *pair = name_pair(tenant, other);
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(self->places, pair));
    GHashTable *counts = self->counts[step->doubt != NULL];

    if (place) {
        struct path *known = self->paths->pdata[place - 1];

        if (worth(step->vertex, step->doubt) > worth(known->to, known->doubt)) {
            path_free(known);
            self->paths->pdata[place - 1] = path_new(step);
        }
        return;
    }
    if (count_of(counts, tenant) >= PATHS_PER_TENANT &&
        (!other || count_of(counts, other) >= PATHS_PER_TENANT)) {
        return;
    }
    g_hash_table_insert(counts, (void *)tenant, GINT_TO_POINTER(count_of(counts, tenant) + 1));
    g_hash_table_insert(counts, (void *)other, GINT_TO_POINTER(count_of(counts, other) + 1));
    g_ptr_array_add(self->paths, path_new(step));
    g_hash_table_insert(self->places, g_steal_pointer(&pair), GUINT_TO_POINTER(self->paths->len));
}

/* All endpoints of a VM have one holder, so a path through a VM needs no search of its own: some
 * part of it is a leak already. */
static void
search_from(struct leak_search *self, const struct observation *observation,
            const GPtrArray *endpoints)
{
    const char *tenant = vertex_tenant(endpoints->pdata[0]);
    g_autoptr(walk_t) walk = walk_new(observation, false);
    const struct step *step = NULL;

    FOR_EACH (struct vertex, endpoint, endpoints) {
        walk_start(walk, endpoint, NULL);
    }
    while ((step = walk_next(walk))) {
        if (step->edge && is_off_limits(step, tenant)) {
            keep(self, tenant, step);
        }
    }
}

/* For each tenant, an array of its endpoints. */
static GPtrArray *
group_by_tenant(const struct observation *observation)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_tenant = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct vertex, vertex, observation->vertices) {
        const char *tenant = vertex->holder.tenant;

        if (!tenant || !vertex->edges) {
            continue;
        }

        GPtrArray *group = g_hash_table_lookup(by_tenant, tenant);

        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_tenant, (void *)tenant, group);
        }
        g_ptr_array_add(group, vertex);
    }
    return groups;
}

GPtrArray *
leaks_find(const struct observation *observation)
{
    g_autoptr(GPtrArray) groups = group_by_tenant(observation);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) certain = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) doubtful = g_hash_table_new(NULL, NULL);
    struct leak_search self = {
        g_ptr_array_new_with_free_func(path_free), places, {certain, doubtful}};

    FOR_EACH (GPtrArray, endpoints, groups) {
        search_from(&self, observation, endpoints);
    }
    return self.paths;
}
