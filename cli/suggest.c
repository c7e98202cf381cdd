#include "suggest.h"

#include "jobs/list.h"
#include "util/text.h"

#define LONGEST 32
#define TOO_FAR 100

/* How many letters must be added, dropped, replaced or swapped with the next. */
static int
edit_distance(const char *a, const char *b)
{
    int rows = (int)strlen(a);
    int columns = (int)strlen(b);
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};

    if (rows > LONGEST || columns > LONGEST) {
        return TOO_FAR;
    }
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }

            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

/* A word that is cut short counts as one mistake. */
static int
mistakes_in(const char *typed, const char *meant)
{
    if (!typed) {
        return TOO_FAR;
    }

    g_autofree char *lower = g_ascii_strdown(typed, -1);
    int mistakes = edit_distance(lower, meant);

    if (strlen(lower) >= 3 && g_str_has_prefix(meant, lower)) {
        return MIN(mistakes, 1);
    }
    return mistakes <= (strlen(meant) > 4 ? 2 : 1) ? mistakes : TOO_FAR;
}

static int
distance_to(const char *const *words, const char *name)
{
    g_auto(GStrv) meant = g_strsplit(name, " ", 2);

    if (!meant[1]) {
        return mistakes_in(words[0], meant[0]);
    }

    int as_typed = mistakes_in(words[0], meant[0]) + mistakes_in(words[1], meant[1]);
    int swapped = mistakes_in(words[0], meant[1]) + mistakes_in(words[1], meant[0]) + 1;
    int without_first = g_str_equal(words[0], meant[1]) ? 2 : TOO_FAR;
    int best = MIN(as_typed, swapped);

    return MIN(best, without_first);
}

char *
suggest_commands(const char *const *words)
{
    g_autoptr(GString) nearest = g_string_new(NULL);
    int least = TOO_FAR - 1;

    for (const struct job_type *const *type = all_jobs; *type; type++) {
        int distance = distance_to(words, (*type)->name);
        g_autofree char *quoted = g_strdup_printf("'%s'", (*type)->name);

        if (distance < least) {
            least = distance;
            g_string_truncate(nearest, 0);
        }
        if (distance == least) {
            text_append_item(nearest, " or ", quoted);
        }
    }
    return nearest->len ? g_strdup(nearest->str) : NULL;
}
