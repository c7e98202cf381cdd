/* nvidia-imex-ctl -N.  Its own "UP" can stand beside a mismatch, so every cell must be C. */
#include "doctor/reader.h"
#include "util/text.h"

struct imex_state {
    int nodes; /* In the matrix's header. */
    int rows;
};

static void
take_node(const struct output_line *reading, char **groups)
{
    if (!g_str_equal(groups[4], "READY")) {
        diagnosis_find(reading->diagnosis, CHECK_IMEX,
                       g_str_equal(groups[2], "*") ? CAUSE_IMEX_DOWN : CAUSE_IMEX_DEGRADED,
                       reading->line, "node %s (%s) is %s", groups[1], groups[3], groups[4]);
    }
}

static void
take_header(const struct output_line *reading, char **groups)
{
    g_auto(GStrv) nodes = text_split_list(groups[1]);

    *(struct imex_state *)reading->state = (struct imex_state){(int)g_strv_length(nodes), 0};
}

static void
take_any(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct imex_state *state = reading->state;
    g_auto(GStrv) row = state->rows < state->nodes
                            ? text_capture("^(\\d+)((?:\\s+(?:[CNDRIA]|![VMA]!))+)$", reading->line)
                            : NULL;
    g_auto(GStrv) cells = row ? text_split_list(row[2]) : NULL;

    if (cells && (int)g_strv_length(cells) == state->nodes) {
        state->rows++;
        if (!text_matches("[C\\s]+", row[2])) {
            diagnosis_find(reading->diagnosis, CHECK_IMEX, CAUSE_IMEX_DEGRADED, reading->line,
                           "node %s is not connected to all others", row[1]);
        }
    }
}

static void
take_domain(const struct output_line *reading, char **groups)
{
    struct imex_state *state = reading->state;

    if (!g_str_equal(groups[1], "UP")) {
        diagnosis_find(reading->diagnosis, CHECK_IMEX, CAUSE_IMEX_DEGRADED, reading->line,
                       "the domain is %s", groups[1]);
    } else if (state->nodes && state->rows == state->nodes) {
        diagnosis_judge(reading->diagnosis, CHECK_IMEX, RESULT_PASS, "all %d nodes are connected",
                        state->nodes);
        *state = (struct imex_state){0};
    }
}

static void
take_nodes(const struct output_line *reading, char **groups)
{
    if (number_of(groups[1]) < 2) {
        diagnosis_judge(
            reading->diagnosis, CHECK_IMEX, RESULT_NOT_APPLICABLE,
            "nodes_config.cfg names no other VM, so the guest shares no memory over NVLink with one");
    }
}

static void
take_unit(const struct output_line *reading, char **groups)
{
    if (g_str_equal(groups[1], "activating")) {
        diagnosis_judge(reading->diagnosis, CHECK_IMEX, RESULT_UNKNOWN,
                        "nvidia-imex is still starting");
    } else if (!g_str_equal(groups[1], "active")) {
        diagnosis_find(reading->diagnosis, CHECK_IMEX, CAUSE_IMEX_DOWN, NULL, "nvidia-imex is %s",
                       groups[1]);
    }
}

static void
take_channels(const struct output_line *reading, char **groups)
{
    if (!number_of(groups[1])) {
        diagnosis_find(reading->diagnosis, CHECK_IMEX, CAUSE_IMEX_CHANNEL, NULL,
                       "the guest has no channel");
    }
}

static void
end(const struct output_line *reading)
{
    if (((const struct imex_state *)reading->state)->nodes) {
        diagnosis_judge(reading->diagnosis, CHECK_IMEX, RESULT_UNKNOWN, "the output is cut short");
    }
}

const struct output_reader imex_reader = {
    .rules =
        (const struct rule[]){
            {"Node #", "^Node #(\\d+)\\s+([-*]) (\\S+)[\\s*]+- ([A-Z_]+)\\s", take_node},
            {"Nodes From", "^Nodes From\\\\To((?:\\s+\\d+)+)$", take_header},
            {"", NULL, take_any},
            {"Domain State:", "^Domain State: (UP|DEGRADED|DOWN)$", take_domain},
            {"onefabric-imex", "^onefabric-imex nodes (\\d+)$", take_nodes},
            {"onefabric-imex", "^onefabric-imex unit ([a-z]+)$", take_unit},
            {"onefabric-imex", "^onefabric-imex channels (\\d+)$", take_channels},
            {0}},
    .state_size = sizeof(struct imex_state),
    .end = end};
