/* Each GPU's state in the fabric: nvidia-smi -q, -q -x, and --query-gpu=fabric.state,fabric.status.
 */
#include "doctor/reader.h"
#include "util/text.h"

struct registration_state {
    bool open; /* Inside a Fabric block. */
    int indent;
    char state[40], status[40];
    bool unhealthy, no_cluster;
    char line[DETAIL_BYTES];

    int gpus, registered, not_applicable, waiting;
    int attached;
};

static void
close_block(const struct output_line *reading)
{
    struct registration_state *state = reading->state;
    struct diagnosis *diagnosis = reading->diagnosis;
    bool on_tray = diagnosis->model && diagnosis->model->generation == GENERATION_TRAY;
    bool completed = g_str_equal(state->state, "Completed");
    const char *flaw = "";

    if (state->unhealthy) {
        flaw = ", and is unhealthy";
    } else if (on_tray && state->no_cluster) {
        flaw = ", and is in no cluster";
    }
    if (g_str_equal(state->state, "N/A")) {
        state->not_applicable++;
    } else if (completed && g_str_equal(state->status, "Success") && !*flaw) {
        state->registered++;
    } else if (*state->state && *state->status) {
        state->waiting += !completed;
        diagnosis_find(diagnosis, CHECK_REGISTRATION, CAUSE_NOT_REGISTERED, state->line,
                       "GPU %d has the state %s and the status %s%s", state->gpus, state->state,
                       state->status, flaw);
    }
    state->gpus += *state->state != '\0';
    state->open = state->unhealthy = state->no_cluster = false;
    *state->state = *state->status = '\0';
}

static void
take_any(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    const struct registration_state *state = reading->state;

    /* A ticket may have lost the indentation, and then only the next heading tells. */
    if (state->open && reading->indent <= state->indent &&
        (*reading->line == '<'
             ? g_str_has_prefix(reading->line, "</fabric>")
             : !strstr(reading->line, " : ") && !g_str_equal(reading->line, "Health"))) {
        close_block(reading);
    }
}

static void
take_block(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct registration_state *state = reading->state;

    state->open = true;
    state->indent = reading->indent;
}

static void
take_field(const struct output_line *reading, char **groups)
{
    struct registration_state *state = reading->state;
    const char *value = groups[2];

    if (!g_ascii_strcasecmp(groups[1], "State")) {
        g_strlcpy(state->state, value, sizeof state->state);
        g_strlcpy(state->line, reading->line, sizeof state->line);
    } else if (!g_ascii_strcasecmp(groups[1], "Status")) {
        g_strlcpy(state->status, value, sizeof state->status);
    } else if (!g_ascii_strcasecmp(groups[1], "Summary")) {
        state->unhealthy = g_str_equal(value, "Unhealthy");
    } else {
        state->no_cluster = strspn(value, "0-") == strlen(value);
    }
    if (g_str_equal(state->state, "Completed") && !g_str_equal(value, "Success") &&
        (state->unhealthy || !g_ascii_strcasecmp(groups[1], "Status"))) {
        g_strlcpy(state->line, reading->line, sizeof state->line);
    }
}

#define FIELDS "((?i)state|status|summary|clusteruuid)"

static void
take_any_field(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    g_auto(GStrv) field =
        ((struct registration_state *)reading->state)->open
            ? text_capture("^(?|" FIELDS " +: +(.+)|<" FIELDS ">(.*)</.*>)$", reading->line)
            : NULL;

    if (field) {
        take_field(reading, field);
    }
}

static void
take_row(const struct output_line *reading, char **groups)
{
    struct registration_state *state = reading->state;

    g_strlcpy(state->state, groups[1], sizeof state->state);
    g_strlcpy(state->status, groups[2], sizeof state->status);
    g_strlcpy(state->line, reading->line, sizeof state->line);
    close_block(reading);
}

static void
take_product(const struct output_line *reading, char **groups)
{
    reading_names_gpu(reading, groups[1]);
}

static void
judge(struct diagnosis *diagnosis, const struct registration_state *state, bool cut)
{
    bool registers = diagnosis->model && diagnosis->model->generation != GENERATION_A100;

    diagnosis->none_registered |= state->gpus > 1 && state->waiting == state->gpus;
    if (cut || state->gpus < state->attached) {
        diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_UNKNOWN, "the output is cut short");
    } else if (state->not_applicable == state->gpus && state->attached && !registers) {
        if (!diagnosis->gpus ||
            diagnosis_has_all_gpus(diagnosis, CHECK_REGISTRATION, state->gpus)) {
            diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_NOT_APPLICABLE, "%s",
                            diagnosis->model ? "GPUs before the H100 do not register"
                                             : "these GPUs have no NVSwitch fabric");
        }
    } else if (state->not_applicable) {
        diagnosis_judge(
            diagnosis, CHECK_REGISTRATION, RESULT_UNKNOWN,
            "%d GPU(s) give no state, which is normal only on an A100 or without NVSwitches",
            state->not_applicable);
    } else if (diagnosis_has_all_gpus(diagnosis, CHECK_REGISTRATION, state->gpus)) {
        diagnosis_judge(diagnosis, CHECK_REGISTRATION,
                        state->registered == state->gpus ? RESULT_PASS : RESULT_UNKNOWN,
                        "%d of %d GPUs are registered", state->registered, state->gpus);
    }
}

static void
end(const struct output_line *reading)
{
    struct registration_state *state = reading->state;
    bool cut = state->open;

    close_block(reading);
    if (state->gpus || state->attached) {
        judge(reading->diagnosis, state, cut);
    }
    *state = (struct registration_state){0};
}

static void
take_count(const struct output_line *reading, char **groups)
{
    end(reading);
    ((struct registration_state *)reading->state)->attached = number_of(groups[1]);
}

const struct output_reader registration_reader = {
    (const struct rule[]){
        {"", NULL, take_any},
        {"", NULL, take_any_field},
        {"abric", "^(Fabric|<fabric>)$", take_block},
        {"ttached", "^(?:Attached GPUs +: +|<attached_gpus>)(\\d+)", take_count},
        {"roduct", "^(?:Product Name +: +|<product_name>)([^<]+)", take_product},
        {", ", "^(Completed|In Progress|Not Started), (Success|N/A|\\[N/A\\]|[A-Z]\\w+ [A-Z]\\w+)$",
         take_row},
        {0}},
    sizeof(struct registration_state), end};
