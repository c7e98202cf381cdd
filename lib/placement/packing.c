#include "placement/packing.h"

#include "util/each.h"

#define REASONS_SHOWN 4

struct ranked_offer {
    struct offer *offer;
    struct choice choice;
};

struct reason {
    char *text;
    int hosts;
};

bool
packing_applies(const struct offer *offer, const struct vm_needs *needs)
{
    return !offer->stands_back && choice_is_ours(offer, needs);
}

static int
compare_options(const void *left, const void *right)
{
    const struct ranked_offer *a = left;
    const struct ranked_offer *b = right;
    int order = choice_compare(&a->choice, &b->choice);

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
compare_reasons(const void *a, const void *b)
{
    return ((const struct reason *)b)->hosts - ((const struct reason *)a)->hosts;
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
    g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(struct ranked_offer));
    g_autoptr(GArray) refusals = g_array_new(FALSE, FALSE, sizeof(struct reason));
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    GPtrArray *allowed = g_ptr_array_new();
    bool other_has_room = false;

    g_array_set_clear_func(refusals, reason_clear);
    FOR_EACH (struct offer, offer, offers) {
        struct ranked_offer option = {.offer = offer};
        g_autoptr(GError) error = NULL;

        if (!packing_applies(offer, needs)) {
            g_ptr_array_add(others, offer);
            other_has_room |= choice_first_fit(offer, needs->requests, &option.choice);
        } else if (choice_make(offer, needs, &option.choice, &error)) {
            g_array_append_val(options, option);
        } else {
            count_reason(refusals, error->message);
        }
    }
    g_array_sort(options, compare_options);
    FOR_EACH_VALUE (struct ranked_offer, option, options) {
        g_ptr_array_add(allowed, option->offer);
    }
    *ranked = allowed->len;
    g_ptr_array_extend(allowed, others, NULL, NULL);
    if (reasons && !*ranked && !other_has_room) {
        tell_reasons(refusals, reasons);
    }
    return allowed;
}

struct offer *
packing_best(const GPtrArray *offers, const struct vm_needs *needs, struct choice *choice)
{
    struct ranked_offer best = {0};
    struct ranked_offer option;

    FOR_EACH (struct offer, offer, offers) {
        option.offer = offer;
        if (packing_applies(offer, needs) && choice_make(offer, needs, &option.choice, NULL) &&
            (!best.offer || compare_options(&option, &best) < 0)) {
            best = option;
        }
    }
    *choice = best.choice;
    return best.offer;
}
