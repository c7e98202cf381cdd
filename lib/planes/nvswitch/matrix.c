#include "planes/nvswitch/matrix.h"

#include "util/each.h"
#include "util/text.h"

#define HEADER "GPU Physical Id"
#define NO_COUNT (-1)
#define BASEBOARD_GPUS 8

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

bool
matrix_has_route(const char *text)
{
    modules_t routed[MODULE_MAX + 1] = {0};

    matrix_routes(text, 0, routed);
    for (int module = 0; module <= MODULE_MAX; module++) {
        if (routed[module]) {
            return true;
        }
    }
    return false;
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

/* "1 to 2, 1 to 3": each pair with that verdict that has one of 'gpus'.  NULL if there is none.
 * With two baseboards it is "1 to 2/3", so that all 240 pairs fit in a finding. */
static char *
name_pairs(const struct matrix *matrix, const struct board *board, modules_t gpus,
           enum matrix_verdict verdict)
{
    GString *pairs = g_string_new(NULL);

    for (int from = 0; from <= MODULE_MAX; from++) {
        bool abridge = false;

        for (int to = 0; to <= MODULE_MAX; to++) {
            modules_t pair = MODULE_BIT(from) | MODULE_BIT(to);

            if (from == to || !(pair & gpus) || pair & ~matrix->modules ||
                judge_cell(matrix->links[from][to], links_wanted(board, pair)) != verdict) {
                continue;
            }
            if (abridge) {
                g_string_append_printf(pairs, "/%d", to);
            } else {
                g_string_append_printf(pairs, "%s%d to %d", pairs->len ? ", " : "", from, to);
            }
            abridge = modules_count(board_modules(board)) > BASEBOARD_GPUS;
        }
    }
    return g_string_free(pairs, !pairs->len);
}

static char *
describe_match(const struct board *board)
{
    g_autoptr(GString) active = g_string_new(NULL);

    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->active) {
            g_string_append_printf(active, " %d", partition->id);
        }
    }
    return g_strdup_printf("the routes match the active partitions:%s",
                           active->len ? active->str : " none");
}

struct matrix_judgement
matrix_judge_gpus(const char *text, const struct board *board, modules_t gpus)
{
    static const char *const formats[] = {
        [MATRIX_UNKNOWN] =
            "nvswitch-audit gives no usable link count from GPU %s; look at its output",
        [MATRIX_MISSING] =
            "links are missing inside a partition, from GPU %s; look at Fabric Manager's log",
        [MATRIX_LEAK] =
            "the switches route across partitions, from GPU %s; power those VMs off and restart the Service VM",
    };
    struct matrix matrix = {.modules = board_modules(board)};

    if (!read_matrix(&matrix, text)) {
        return (struct matrix_judgement){
            MATRIX_UNKNOWN,
            g_strdup("nvswitch-audit printed no reachability matrix; look at its output")};
    }

    g_autoptr(GString) detail = g_string_new(NULL);
    enum matrix_verdict worst = MATRIX_OK;

    for (enum matrix_verdict verdict = MATRIX_LEAK; verdict > MATRIX_OK; verdict--) {
        g_autofree char *pairs = name_pairs(&matrix, board, gpus, verdict);

        if (pairs) {
            g_string_append(detail, detail->len ? ". Also, " : "");
            g_string_append_printf(detail, formats[verdict], pairs);
            worst = MAX(worst, verdict);
        }
    }
    return (struct matrix_judgement){worst,
                                     detail->len ? g_strdup(detail->str) : describe_match(board)};
}

struct matrix_judgement
matrix_judge(const char *text, const struct board *board)
{
    return matrix_judge_gpus(text, board, ~(modules_t)0);
}

const char *
matrix_verdict_name(enum matrix_verdict verdict)
{
    static const char *const names[] = {"ok", "unknown", "missing", "leak"};

    return names[verdict];
}
