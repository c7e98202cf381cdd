/* Each GPU's state in the fabric: nvidia-smi -q, -q -x, and --query-gpu with the fields fabric.*.
 */
#include "doctor/cliques.h"
#include "doctor/fabric_health.h"
#include "doctor/xids.h"
#include "util/text.h"

#define STATES "Completed|In Progress|Not Started"

struct registration_state {
    bool open; /* Inside a Fabric block. */
    bool in_health, is_indented;
    int indent;
    char state[40], status[40];
    bool no_cluster;
    struct clique clique;
    char line[DETAIL_BYTES];

    char columns[1024]; /* The heading of --query-gpu. */
    bool after_mig_mode;

    int gpus, registered, not_applicable, waiting;
    int attached;
    struct cliques cliques;
};

static void
close_block(const struct output_line *reading)
{
    struct registration_state *state = reading->state;
    struct diagnosis *diagnosis = reading->diagnosis;
    bool completed = g_str_equal(state->state, "Completed");
    bool is_outside = diagnosis_is_of_tray(diagnosis) && state->no_cluster;
    g_autofree char *detail =
        g_strdup_printf("GPU %d has the state %s and the status %s%s", state->gpus, state->state,
                        state->status, is_outside ? ", and is in no cluster" : "");

    if (text_matches("N/A|Not Supported", state->state) ||
        (completed && g_str_equal(state->status, "Not Supported"))) {
        state->not_applicable++;
    } else if (completed && g_str_equal(state->status, "Success") && !is_outside) {
        state->registered++;
        cliques_add(&state->cliques, state->gpus, &state->clique);
        diagnosis->shows_switches = true;
    } else if (completed && *state->status) {
        diagnosis_find(diagnosis, CHECK_REGISTRATION, CAUSE_NOT_REGISTERED, state->line, "%s",
                       detail);
    } else if (*state->state && *state->status) {
        bool awaits_rack =
            diagnosis_is_of_tray(diagnosis) && g_str_equal(state->state, "In Progress");

        state->waiting++;
        diagnosis_find_unless_idle(diagnosis, CHECK_REGISTRATION,
                                   awaits_rack ? CAUSE_NO_PARTITION : CAUSE_NOT_REGISTERED,
                                   state->line, detail);
    }
    state->gpus += *state->state != '\0';
    state->open = state->in_health = state->is_indented = state->no_cluster = false;
    *state->state = *state->status = '\0';
    state->clique = (struct clique){0};
}

/* Returns whether it is one of the fields of the registration itself. */
static bool
take_field(const struct output_line *reading, const char *name, const char *value)
{
    struct registration_state *state = reading->state;

    if (!g_ascii_strcasecmp(name, "State")) {
        g_strlcpy(state->state, value, sizeof state->state);
        g_strlcpy(state->line, reading->line, sizeof state->line);
    } else if (!g_ascii_strcasecmp(name, "Status")) {
        g_strlcpy(state->status, value, sizeof state->status);
        if (g_str_equal(state->state, "Completed") && !g_str_equal(value, "Success")) {
            g_strlcpy(state->line, reading->line, sizeof state->line);
        }
    } else if (!g_ascii_strcasecmp(name, "ClusterUUID")) {
        state->no_cluster = strspn(value, "0-") == strlen(value);
        g_strlcpy(state->clique.cluster, value, sizeof state->clique.cluster);
    } else if (!g_ascii_strcasecmp(name, "CliqueId")) {
        g_strlcpy(state->clique.id, value, sizeof state->clique.id);
    } else {
        return false;
    }
    return true;
}

/* A ticket may have lost the indentation, and then only the next heading tells. */
static bool
ends_block(const struct output_line *reading, bool is_field)
{
    const struct registration_state *state = reading->state;

    if (reading->indent > state->indent) {
        return false;
    }
    if (*reading->line == '<') {
        return g_str_has_prefix(reading->line, "</fabric>");
    }
    if (is_field) {
        return state->is_indented || text_matches("(Processes|Product Name)\\b.*", reading->line);
    }
    return !g_str_equal(reading->line, "Health");
}

static void
take_line_of_block(const struct output_line *reading)
{
    struct registration_state *state = reading->state;
    g_auto(GStrv) field =
        text_capture("^(?|<(\\w+)>(.*)</.*>|(\\w[\\w ]{0,60}?)\\s+:\\s+(.+))$", reading->line);

    if (ends_block(reading, field != NULL)) {
        close_block(reading);
        return;
    }
    *reading->understood = true;
    state->is_indented |= reading->indent > state->indent;
    if (!field) {
        state->in_health |= text_matches("Health|<health>", reading->line);
    } else if (!take_field(reading, field[1], field[2]) &&
               (state->in_health || !g_ascii_strcasecmp(field[1], "Summary"))) {
        fabric_health_judge(reading, state->gpus, field[1], field[2]);
    }
}

static char **
cells_of(const char *line)
{
    char **cells = g_strsplit(line, ",", -1);

    for (char **cell = cells; *cell; cell++) {
        g_strstrip(g_strdelimit(*cell, "[]\"", ' '));
    }
    return cells;
}

static bool
take_row_with_heading(const struct output_line *reading)
{
    struct registration_state *state = reading->state;
    g_auto(GStrv) names = cells_of(state->columns);
    g_auto(GStrv) cells = cells_of(reading->line);

    if (g_strv_length(names) != g_strv_length(cells) ||
        !text_matches(".*\\b(" STATES
                      "|N/A|[Hh]ealthy|Unhealthy|Limited|Full|Degraded|True|False)\\b.*",
                      reading->line)) {
        return false;
    }
    for (int i = 0; names[i]; i++) {
        if (g_str_equal(names[i], "name")) {
            reading_names_gpu(reading, cells[i]);
        } else if (g_str_has_prefix(names[i], "fabric.health.")) {
            fabric_health_judge(reading, state->gpus, names[i] + strlen("fabric.health."),
                                cells[i]);
        } else if (g_str_has_prefix(names[i], "fabric.")) {
            take_field(reading, names[i] + strlen("fabric."), cells[i]);
        }
    }
    if (!*state->status && !g_str_equal(state->state, "Completed")) {
        g_strlcpy(state->status, "N/A", sizeof state->status);
    }
    if (!*state->state) {
        state->gpus++;
    }
    close_block(reading);
    return true;
}

static void
take_any(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct registration_state *state = reading->state;

    if (state->after_mig_mode && text_matches("Current\\s*: Enabled", reading->line)) {
        reading->diagnosis->has_mig = true;
    }
    state->after_mig_mode = g_str_equal(reading->line, "MIG Mode");
    if (state->open) {
        take_line_of_block(reading);
    } else if (*state->columns && take_row_with_heading(reading)) {
        *reading->understood = true;
    } else {
        *state->columns = '\0';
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
take_row(const struct output_line *reading, char **groups)
{
    struct registration_state *state = reading->state;

    if (*state->columns) {
        return;
    }

    g_auto(GStrv) cells = cells_of(groups[1]);

    take_field(reading, "State", cells[0]);
    take_field(reading, "Status", cells[1]);
    for (char **cell = cells + 2; *cell; cell++) {
        /* Numbers and ids are not of its health. */
        if (!strpbrk(*cell, "0123456789")) {
            fabric_health_judge(reading, state->gpus, NULL, *cell);
        }
    }
    close_block(reading);
}

static void
take_product(const struct output_line *reading, char **groups)
{
    reading_names_gpu(reading, groups[1]);
}

static void
take_driver(const struct output_line *reading, char **groups)
{
    struct version *version = &reading->diagnosis->guest_driver;

    if (reading->diagnosis->place == PLACE_GUEST) {
        g_strlcpy(version->number, groups[1], sizeof version->number);
        g_strlcpy(version->line, reading->line, sizeof version->line);
    }
}

static void
take_mig(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    reading->diagnosis->has_mig = true;
}

static void
take_recovery(const struct output_line *reading, char **groups)
{
    const struct registration_state *state = reading->state;
    enum cause_id cause = xid_cause_of_recovery(groups[1]);

    if (cause != CAUSE_COUNT) {
        diagnosis_find(reading->diagnosis, CHECK_REGISTRATION, cause, reading->line,
                       "GPU %d: the driver says '%s'", state->gpus, groups[1]);
    }
}

/* Older drivers have this in place of the recovery action. */
static void
take_reset_request(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    diagnosis_find(reading->diagnosis, CHECK_REGISTRATION, CAUSE_GPU_NEEDS_RESET, reading->line,
                   "the driver asks for a GPU's reset");
}

static void
take_other_error(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    diagnosis_find(reading->diagnosis, CHECK_REGISTRATION, CAUSE_NOT_UNDERSTOOD, reading->line,
                   "nvidia-smi shows an error of a GPU");
}

static void
judge(struct diagnosis *diagnosis, const struct registration_state *state, bool cut)
{
    bool registers = diagnosis->model && diagnosis->model->generation != GENERATION_A100;

    diagnosis_count_gpus(diagnosis, MAX(state->gpus, state->attached));
    diagnosis->none_registered |= state->gpus > 1 && state->waiting == state->gpus;
    if (!cut) {
        cliques_judge(&state->cliques, diagnosis);
    }
    if (cut || state->gpus < state->attached) {
        diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_UNKNOWN, "the output is cut short");
    } else if (state->not_applicable == state->gpus && state->attached && !registers) {
        if (!diagnosis->gpus ||
            diagnosis_has_all_gpus(diagnosis, CHECK_REGISTRATION, state->gpus)) {
            diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_NOT_APPLICABLE, "%s",
                            diagnosis->model ? "GPUs before the H100 do not register"
                                             : "these GPUs have no NVSwitch fabric");
        }
    } else if (state->not_applicable == state->gpus && diagnosis->place == PLACE_FILE) {
        diagnosis->stateless_gpus = state->gpus;
    } else if (state->not_applicable) {
        diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_UNKNOWN, NO_STATE_FORMAT,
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

static void
take_heading(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct registration_state *state = reading->state;

    end(reading);
    g_strlcpy(state->columns, reading->line, sizeof state->columns);
}

const struct output_reader registration_reader = {
    .rules =
        (const struct rule[]){
            {"", NULL, take_any},
            {"abric", "^(Fabric|<fabric>)$", take_block},
            {"ttached", "^(?:Attached GPUs\\s+:\\s+|<attached_gpus>)(\\d+)", take_count},
            {"roduct", "^(?:Product Name\\s+:\\s+|<product_name>)([^<]+)", take_product},
            {"Driver Version", "^Driver Version\\s+:\\s+(\\d+(?:\\.\\d+)+)$", take_driver},
            {"ecovery", "^(?:GPU Recovery Action\\s+:\\s+|<gpu_recovery_action>)([^<]+)",
             take_recovery},
            {"eset",
             "^(?:(?:Reset Required|Drain and Reset Recommended)\\s+:\\s+|<(?:reset_required|drain_and_reset_recommended)>)Yes\\b",
             take_reset_request},
            {"ailure", "^(?:Remapping Failure Occurred\\s+:\\s+|<remapped_row_failure>)Yes\\b",
             take_other_error},
            {"ERR!", "^\\|", take_other_error},
            {"<current_mig>Enabled", NULL, take_mig},
            {"MIG ", "^MIG \\d+g\\.\\S+ +Device", take_mig},
            {"fabric.", "^(?:[\\w.]+(?: \\[\\S+\\])?, *)*fabric\\.[\\w.]+(?:,|$)", take_heading},
            {",",
             "^(?:[^,]*+, *+)*?((?:" STATES
             "), *(?:Success|N/A|\\[N/A\\]|[A-Z]\\w+ [A-Z]\\w+|Timeout)(?:,.*)?)$",
             take_row},
            {0}},
    .state_size = sizeof(struct registration_state),
    .end = end};
