#include "planes/nvswitch/matrix.h"

#include "util/each.h"
#include "util/text.h"

#define HEADER "GPU Physical Id"
#define NO_COUNT (-1)
#define MAX_PAIRS_NAMED 4

struct matrix {
    int links[MODULE_MAX + 1][MODULE_MAX + 1];
    modules_t modules;
};

static char **
split_words(const char *line)
{
    g_autofree char *copy = g_strdup(line);

    return g_regex_split_simple("\\s+", g_strstrip(copy), G_REGEX_RAW, 0);
}

/* A row that is cut or repeated proves nothing of its GPU. */
static void
read_row(struct matrix *matrix, char **columns, char **cells, modules_t *seen)
{
    int from = 0;

    if (!text_to_int(cells[0], 0, MODULE_MAX, &from)) {
        return;
    }

    bool whole = g_strv_length(cells) == g_strv_length(columns) + 1 && !(*seen & MODULE_BIT(from));

    *seen |= MODULE_BIT(from);
    for (guint i = 0; columns[i]; i++) {
        int to = 0;

        if (text_to_int(columns[i], 0, MODULE_MAX, &to)) {
            matrix->modules |= MODULE_BIT(from) | MODULE_BIT(to);
            if (!whole || !text_to_int(cells[i + 1], 0, G_MAXINT, &matrix->links[from][to])) {
                matrix->links[from][to] = NO_COUNT;
            }
        }
    }
}

static bool
read_matrix(struct matrix *matrix, const char *text)
{
    const char *header = strstr(text, HEADER);
    g_auto(GStrv) lines = g_strsplit(header ? header + strlen(HEADER) : "", "\n", 4 * MODULE_MAX);
    g_auto(GStrv) columns = lines[0] ? split_words(lines[0]) : NULL;
    modules_t seen = 0;

    for (int from = 0; from <= MODULE_MAX; from++) {
        for (int to = 0; to <= MODULE_MAX; to++) {
            matrix->links[from][to] = NO_COUNT;
        }
    }
    for (guint i = 1; columns && lines[i]; i++) {
        g_auto(GStrv) cells = split_words(lines[i]);

        read_row(matrix, columns, cells, &seen);
    }
    return seen != 0;
}

bool
matrix_routes(const char *text, modules_t modules, modules_t routed[MODULE_MAX + 1])
{
    struct matrix matrix = {0};
    bool is_whole = read_matrix(&matrix, text);

    for (int from = 0; from <= MODULE_MAX; from++) {
        for (int to = 0; to <= MODULE_MAX; to++) {
            modules_t pair = MODULE_BIT(from) | MODULE_BIT(to);

            if (from != to && matrix.links[from][to] > 0) {
                routed[from] |= MODULE_BIT(to);
                routed[to] |= MODULE_BIT(from);
            }
            is_whole &= from == to || pair & ~modules || matrix.links[from][to] != NO_COUNT;
        }
    }
    return is_whole;
}

static int
links_wanted(const struct board *board, modules_t pair)
{
    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->active && (partition->modules & pair) == pair) {
            return partition->links;
        }
    }
    return 0;
}

static enum matrix_verdict
judge_cell(int found, int wanted)
{
    if (found == wanted) {
        return MATRIX_OK;
    }
    if (found == NO_COUNT) {
        return MATRIX_UNKNOWN;
    }
    if (wanted == 0) {
        return MATRIX_LEAK;
    }
    return found < wanted ? MATRIX_MISSING : MATRIX_UNKNOWN;
}

static char *
describe(enum matrix_verdict verdict, const char *pairs, int count, const struct board *board)
{
    static const char *const formats[] = {
        [MATRIX_UNKNOWN] =
            "nvswitch-audit gives no usable link count from GPU %s%s; look at its output",
        [MATRIX_MISSING] =
            "links are missing inside a partition, from GPU %s%s; look at Fabric Manager's log",
        [MATRIX_LEAK] =
            "the switches route across partitions, from GPU %s%s; power those VMs off and restart the Service VM",
    };
    g_autoptr(GString) active = g_string_new(NULL);

    if (verdict != MATRIX_OK) {
        return g_strdup_printf(formats[verdict], pairs, count > MAX_PAIRS_NAMED ? " and more" : "");
    }
    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->active) {
            g_string_append_printf(active, " %d", partition->id);
        }
    }
    return g_strdup_printf("the routes match the active partitions:%s",
                           active->len ? active->str : " none");
}

struct matrix_judgement
matrix_judge(const char *text, const struct board *board)
{
    struct matrix matrix = {.modules = board_modules(board)};
    struct matrix_judgement judgement = {MATRIX_OK, 0, 0, NULL};
    g_autoptr(GString) pairs = g_string_new(NULL);
    int count = 0;

    if (!read_matrix(&matrix, text)) {
        return (struct matrix_judgement){
            MATRIX_UNKNOWN, 0, 0,
            g_strdup("nvswitch-audit printed no reachability matrix; look at its output")};
    }
    for (int from = 0; from <= MODULE_MAX; from++) {
        for (int to = 0; to <= MODULE_MAX; to++) {
            modules_t pair = MODULE_BIT(from) | MODULE_BIT(to);
            enum matrix_verdict verdict = MATRIX_OK;

            if (from != to && !(pair & ~matrix.modules)) {
                verdict = judge_cell(matrix.links[from][to], links_wanted(board, pair));
            }
            if (verdict == MATRIX_LEAK) {
                judgement.leaking |= pair;
            }
            if (verdict == MATRIX_MISSING) {
                judgement.short_of_links |= pair;
            }
            if (verdict > judgement.verdict) {
                judgement.verdict = verdict;
                g_string_truncate(pairs, 0);
                count = 0;
            }
            if (verdict != MATRIX_OK && verdict == judgement.verdict &&
                ++count <= MAX_PAIRS_NAMED) {
                g_string_append_printf(pairs, "%s%d to %d", pairs->len ? ", " : "", from, to);
            }
        }
    }
    judgement.detail = describe(judgement.verdict, pairs->str, count, board);
    return judgement;
}

const char *
matrix_verdict_name(enum matrix_verdict verdict)
{
    static const char *const names[] = {"ok", "unknown", "missing", "leak"};

    return names[verdict];
}
