#include "planes/link_ends.h"

#include <math.h>

#include "model/short_name.h"
#include "planes/link_reader.h"
#include "util/each.h"

/* A switch's port that leads to another switch. */
struct link_end {
    const struct link_health *link;
    bool is_read;
    char *name;  /* "SWITCH PORT", as the other end would hear it; or NULL. */
    char *heard; /* The same of its neighbour. */
    struct link_end *other;
};

static void
link_end_free(void *pointer)
{
    struct link_end *end = pointer;

    g_free(end->name);
    g_free(end->heard);
    g_free(end);
}

static char *
name_end(const char *hostname, const char *port)
{
    g_autofree char *name = short_name(hostname);

    return *name && port ? g_strjoin(" ", name, port, NULL) : NULL;
}

static bool
is_one_end(const struct link_device *device, const struct link_health *link)
{
    return link->is_uplink && device->plane->link_reader->reads_spines;
}

static GPtrArray *
list_ends(const GPtrArray *devices, GHashTable *stale)
{
    GPtrArray *ends = g_ptr_array_new_with_free_func(link_end_free);

    FOR_EACH (struct link_device, device, devices) {
        bool is_read = !device->error && !(stale && g_hash_table_contains(stale, device));

        FOR_EACH (struct link_health, link, device->links) {
            if (!is_one_end(device, link)) {
                continue;
            }

            g_auto(GStrv) peer = g_strsplit(link->peer ? link->peer : "", " ", 2);
            struct link_end end = {link, is_read, name_end(device->hostname, link->switch_port),
                                   peer[0] ? name_end(peer[0], peer[1]) : NULL, NULL};

            g_ptr_array_add(ends, g_memdup2(&end, sizeof end));
        }
    }
    return ends;
}

/* A port without a link remembers its last neighbour, which may have another cable by now. */
static void
match(struct link_end *end, struct link_end *other)
{
    if (!other || other == end || end->other || other->other) {
        return;
    }
    if (other->heard ? g_strcmp0(other->heard, end->name) == 0
                     : other->link->has_link == end->link->has_link) {
        end->other = other;
        other->other = end;
    }
}

/* A name that two switches have, as from the factory, tells neither. */
static void
match_all(const GPtrArray *ends)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct link_end, end, ends) {
        if (end->name) {
            g_hash_table_insert(by_name, end->name,
                                g_hash_table_contains(by_name, end->name) ? NULL : end);
        }
    }
    FOR_EACH (struct link_end, end, ends) {
        match(end, end->heard ? g_hash_table_lookup(by_name, end->heard) : NULL);
    }
}

/* Takes 'item'. */
static void
append(char **list, const char *separator, char *item)
{
    g_autofree char *former = *list;
    g_autofree char *taken = item;

    *list = g_strjoin(separator, former ? former : taken, former ? taken : NULL, NULL);
}

static void
add_unmeasured(struct link_health *link, const char *more)
{
    g_auto(GStrv) known = g_strsplit(link->unmeasured ? link->unmeasured : "", ", ", -1);
    g_auto(GStrv) items = g_strsplit(more ? more : "", ", ", -1);

    for (char **item = items; *item; item++) {
        if (!g_strv_contains((const char *const *)known, *item)) {
            append(&link->unmeasured, ", ", g_strdup(*item));
        }
    }
}

/* The higher count stands, as within one end.  Zero needs both ends, and holds only for as long as
 * both have been watched. */
static void
add_counts(struct link_health *link, const struct link_health *far)
{
    int seconds = 0;

    for (int i = 0; i < LINK_MEASURE_COUNT; i++) {
        const struct link_health *higher = far->counts[i] > link->counts[i] ? far : link;

        if (higher->counts[i] > 0) {
            seconds = MAX(seconds, higher->seconds);
            link->counts[i] = higher->counts[i];
        } else {
            link->counts[i] = MIN(link->counts[i], far->counts[i]);
        }
    }
    link->seconds = seconds ? seconds : MIN(link->seconds, far->seconds);
}

static void
add_far_end(struct link_health *link, const struct link_end *end)
{
    const struct link_health *far = end->link;

    if (!link->peer) {
        link->peer = g_strdup(end->name);
    }
    if (far->detail && g_strcmp0(far->detail, link->detail) != 0) {
        append(&link->detail, "; ",
               g_strdup_printf("at %s %s: %s", far->device, far->switch_port, far->detail));
    }
    add_counts(link, far);
    add_unmeasured(link, far->unmeasured);
    link->state = MIN(link->state, far->state);
    link->in_maintenance |= far->in_maintenance;
    link->lacks_optic |= far->lacks_optic;
    if (isnan(link->optical_margin) || far->optical_margin < link->optical_margin) {
        link->optical_margin = far->optical_margin;
    }
}

static void
link_cable_clear(void *cable)
{
    link_health_free(((struct link_cable *)cable)->link);
}

GArray *
link_ends_join(const GPtrArray *devices, GHashTable *stale)
{
    g_autoptr(GPtrArray) ends = list_ends(devices, stale);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    GArray *cables = g_array_new(FALSE, FALSE, sizeof(struct link_cable));
    guint next_end = 0;

    g_array_set_clear_func(cables, link_cable_clear);
    match_all(ends);
    for (guint i = 0; i < devices->len; i++) {
        const struct link_device *device = devices->pdata[i];

        FOR_EACH (struct link_health, link, device->links) {
            struct link_end *end = is_one_end(device, link) ? ends->pdata[next_end++] : NULL;

            if (g_hash_table_contains(shown, end)) {
                continue;
            }

            struct link_cable cable = {link_health_copy(link), i};

            if (end && end->other) {
                g_hash_table_add(shown, end->other);
            }
            if (end && end->other && end->other->is_read) {
                add_far_end(cable.link, end->other);
            } else if (end) {
                add_unmeasured(cable.link, LINK_FAR_END);
            }
            g_array_append_val(cables, cable);
        }
    }
    return cables;
}
