#include "planes/ethernet/pod_ranges.h"

#include "util/each.h"
#include "util/text.h"

/* The lanes are -1 for cages that are not broken out. */
struct port_range {
    const char *other; /* A name that is not a port's; else NULL. */
    int first_cage, last_cage;
    int first_lane, last_lane;
};

static int
compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static struct port_range
range_of(const char *name)
{
    g_auto(GStrv) parts = text_capture("^swp(\\d{1,4})(?:s(\\d))?()$", name);
    int cage = 0;
    int lane = -1;

    if (!parts) {
        return (struct port_range){.other = name};
    }
    text_to_int(parts[1], 0, G_MAXINT, &cage);
    if (*parts[2]) {
        text_to_int(parts[2], 0, G_MAXINT, &lane);
    }
    return (struct port_range){NULL, cage, cage, lane, lane};
}

static bool
has_next_lane(const struct port_range *range, const struct port_range *next)
{
    return next->first_cage == range->first_cage && range->last_lane >= 0 &&
           next->first_lane == range->last_lane + 1;
}

static bool
has_next_cage(const struct port_range *range, const struct port_range *next)
{
    return next->first_cage == range->last_cage + 1 && next->first_lane == range->first_lane &&
           next->last_lane == range->last_lane;
}

static void
merge(GArray *ranges, bool (*continues)(const struct port_range *, const struct port_range *))
{
    for (guint i = 1; i < ranges->len;) {
        struct port_range *range = &g_array_index(ranges, struct port_range, i - 1);
        const struct port_range *next = range + 1;

        if (range->other || next->other || !continues(range, next)) {
            i++;
            continue;
        }
        range->last_cage = next->last_cage;
        range->last_lane = next->last_lane;
        g_array_remove_index(ranges, i);
    }
}

static void
append_span(GString *text, const char *prefix, int first, int last)
{
    g_string_append_printf(text, "%s%d", prefix, first);
    if (last != first) {
        g_string_append_printf(text, "-%d", last);
    }
}

static char *
spell(const json_t *names, bool merges_cages)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct port_range));
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach ((json_t *)names, key, value) {
        g_ptr_array_add(sorted, (char *)key);
    }
    g_ptr_array_sort(sorted, compare_names);
    FOR_EACH (char, name, sorted) {
        struct port_range range = range_of(name);

        g_array_append_val(ranges, range);
    }
    merge(ranges, has_next_lane);
    if (merges_cages) {
        merge(ranges, has_next_cage);
    }
    FOR_EACH_VALUE (struct port_range, range, ranges) {
        if (range->other) {
            text_append_item(text, ",", range->other);
            continue;
        }
        append_span(text, text->len ? ",swp" : "swp", range->first_cage, range->last_cage);
        if (range->first_lane >= 0) {
            append_span(text, "s", range->first_lane, range->last_lane);
        }
    }
    return g_string_free(text, FALSE);
}

char *
port_ranges_to_type(const json_t *names)
{
    return spell(names, false);
}

char *
port_ranges_to_read(const json_t *names)
{
    return spell(names, true);
}
