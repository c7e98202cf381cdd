/* nvidia-smi topo --matrix.  Only the cells between two GPUs count. */
#include "doctor/reader.h"
#include "util/text.h"

struct topology_state {
    int gpus; /* In the header. */
    int rows;
    int fewest, most; /* Links in a cell. */
    int worst_gpu, worst_count;
    char line[DETAIL_BYTES];
};

static void
end(const struct output_line *reading)
{
    struct topology_state *state = reading->state;
    struct diagnosis *diagnosis = reading->diagnosis;
    int expected = diagnosis->model ? diagnosis->model->links : state->most;

    if (!state->rows) {
        *state = (struct topology_state){0};
        return;
    }
    if (state->worst_count && !state->most && !diagnosis->model && !diagnosis->gpus) {
        diagnosis_judge(
            diagnosis, CHECK_TOPOLOGY, RESULT_UNKNOWN,
            "no two GPUs share an NVLink, which is a fault if the host has NVSwitches; if so, add --gpus");
    } else if (state->worst_count) {
        diagnosis_find(diagnosis, CHECK_TOPOLOGY, CAUSE_NO_NVLINK_PATH, state->line,
                       "GPU%d has no NVLink to %d of its %d peers", state->worst_gpu,
                       state->worst_count, state->gpus - 1);
    } else if (state->fewest < expected && state->gpus > 1) {
        diagnosis_find(diagnosis, CHECK_TOPOLOGY, CAUSE_NO_NVLINK_PATH, state->line,
                       "two GPUs are joined by %d of %d links", state->fewest, expected);
    } else if (state->rows < state->gpus) {
        diagnosis_judge(diagnosis, CHECK_TOPOLOGY, RESULT_UNKNOWN, "the output is cut short");
    } else if (diagnosis_has_all_gpus(diagnosis, CHECK_TOPOLOGY, state->gpus)) {
        diagnosis_judge(
            diagnosis, CHECK_TOPOLOGY, state->gpus > 1 ? RESULT_PASS : RESULT_NOT_APPLICABLE,
            state->gpus > 1 ? "any two of %d GPUs are joined by NVLink" : "%d GPU has no peer",
            state->gpus);
    }
    *state = (struct topology_state){0};
}

static void
take_header(const struct output_line *reading, char **groups)
{
    g_auto(GStrv) names = text_split_list(groups[1]);

    end(reading);
    *(struct topology_state *)reading->state =
        (struct topology_state){.gpus = (int)g_strv_length(names), .fewest = G_MAXINT};
}

static void
take_row(const struct output_line *reading, char **groups)
{
    struct topology_state *state = reading->state;
    g_auto(GStrv) cells = text_split_list(groups[2]);
    int without = 0;

    /* A cell after the last GPU's shows that the row is whole. */
    if ((int)g_strv_length(cells) <= state->gpus || number_of(groups[1]) != state->rows ||
        state->rows >= state->gpus || !g_str_equal(cells[state->rows], "X")) {
        return;
    }
    for (int i = 0; i < state->gpus; i++) {
        int links = g_str_has_prefix(cells[i], "NV") ? number_of(cells[i] + 2) : 0;

        without += i != state->rows && !links;
        state->most = MAX(state->most, links);
        if (links && links < state->fewest) {
            state->fewest = links;
            if (!state->worst_count) {
                g_strlcpy(state->line, reading->line, sizeof state->line);
            }
        }
    }
    if (without > state->worst_count) {
        state->worst_count = without;
        state->worst_gpu = state->rows;
        g_strlcpy(state->line, reading->line, sizeof state->line);
    }
    state->rows++;
}

const struct output_reader topology_reader = {
    (const struct rule[]){{"CPU Affinity", "^(?:\\[4m)?(GPU0(?:\\s+GPU\\d+)*)\\s", take_header},
                          {"X", "^GPU(\\d+)\\s+(.+)", take_row},
                          {0}},
    sizeof(struct topology_state), end};
