#include "placement/packing.h"

#include "placement/choose.h"
#include "placement/islands.h"
#include "util/each.h"

#define REASONS_SHOWN 4

struct reason {
    char *text;
    int hosts;
};

bool
packing_applies(const struct offer *offer, const struct vm_needs *needs)
{
    return !offer->stands_back && choice_is_ours(offer, needs);
}

int
packing_compare(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    int order = choice_compare(a, b);

    return order ? order : a->offer->host->id - b->offer->host->id;
}

static void
count_reason(GArray *reasons, const char *text)
{
    FOR_EACH_VALUE (struct reason, reason, reasons) {
        if (g_str_equal(reason->text, text)) {
            reason->hosts++;
            return;
        }
    }
    g_array_append_vals(reasons, &(struct reason){g_strdup(text), 1}, 1);
}

static void
reason_clear(void *reason)
{
    g_free(((struct reason *)reason)->text);
}

static int
compare_reasons(const void *left, const void *right)
{
    const struct reason *a = left;
    const struct reason *b = right;
    int order = (int)obstacle_of(a->text) - (int)obstacle_of(b->text);

    return order ? order : b->hosts - a->hosts;
}

static void
tell_reasons(GArray *reasons, GString *text)
{
    g_array_sort(reasons, compare_reasons);
    for (guint i = 0; i < MIN(reasons->len, REASONS_SHOWN); i++) {
        const struct reason *reason = &g_array_index(reasons, struct reason, i);

        g_string_append_printf(text, "%s%s (%d host%s)", i ? ". " : "", reason->text, reason->hosts,
                               reason->hosts > 1 ? "s" : "");
    }
}

GPtrArray *
packing_rank(const GPtrArray *offers, const struct vm_needs *needs, guint *ranked, GString *reasons)
{
    g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(struct choice));
    g_autoptr(GArray) refusals = g_array_new(FALSE, FALSE, sizeof(struct reason));
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_autoptr(GHashTable) standings = standings_new(offers, needs);
    GPtrArray *allowed = g_ptr_array_new();
    bool other_has_room = false;

    g_array_set_clear_func(refusals, reason_clear);
    FOR_EACH (struct offer, offer, offers) {
        struct choice option;
        g_autoptr(GError) error = NULL;

        if (!packing_applies(offer, needs)) {
            g_ptr_array_add(others, offer);
            other_has_room |= choice_first_fit(offer, needs, &option);
        } else if (choice_make(offer, needs, &option, &error)) {
            standings_rate(standings, needs, &option);
            g_array_append_val(options, option);
        } else {
            count_reason(refusals, error->message);
        }
    }
    g_array_sort(options, packing_compare);
    FOR_EACH_VALUE (struct choice, option, options) {
        g_ptr_array_add(allowed, option->offer);
    }
    *ranked = allowed->len;
    g_ptr_array_extend(allowed, others, NULL, NULL);
    if (reasons && !*ranked && !other_has_room) {
        tell_reasons(refusals, reasons);
    }
    return allowed;
}

bool
packing_best(const GPtrArray *offers, const struct vm_needs *needs, struct choice *best)
{
    g_autoptr(GHashTable) standings = standings_new(offers, needs);
    bool found = false;
    struct choice option;

    FOR_EACH (struct offer, offer, offers) {
        if (!packing_applies(offer, needs) || !choice_make(offer, needs, &option, NULL)) {
            continue;
        }
        standings_rate(standings, needs, &option);
        if (!found || packing_compare(&option, best) < 0) {
            *best = option;
            found = true;
        }
    }
    return found;
}
