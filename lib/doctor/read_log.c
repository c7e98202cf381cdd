/* Fabric Manager's journal and log. */
#include "doctor/log_signs.h"
#include "doctor/xids.h"

struct log_state {
    struct log_signs log;
    bool started, failed;
    struct version manager, driver;
    char no_switch_line[DETAIL_BYTES];
};

static const struct {
    const char *text;
    enum cause_id cause;
    const char *detail;
} signatures[] = {
    {"Kernel module \"ib_umad\" has not been loaded", CAUSE_IB_UMAD_MISSING,
     "the start script refuses"},
    {"nvlsm does not exist", CAUSE_NVLSM_MISSING, "the start script refuses"},
    {"detected number of NVSwitches don't match", CAUSE_SWITCH_MISSING,
     "Fabric Manager counts too few"},
    {"NVLink initialization failed for", CAUSE_LINK_TRAINING,
     "Fabric Manager gave up on a GPU's links"},
    {"NVSwitch failure detected and degraded mode", CAUSE_LINK_TRAINING, "Fabric Manager aborted"},
    {"has an invalid value", CAUSE_CONFIG_INVALID, "Fabric Manager rejects a key"},
    {"failed to find the GPU handle", CAUSE_STALE_REGISTRATION,
     "Fabric Manager does not know a GPU"},
};

static void
take_any(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct log_state *state = reading->state;

    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (strstr(reading->line, signatures[i].text) &&
            (signatures[i].cause != CAUSE_CONFIG_INVALID ||
             strstr(reading->line, "config file item"))) {
            log_signs_add(&state->log, reading, CHECK_LOG, signatures[i].cause,
                          signatures[i].detail);
        }
    }
}

static void
take_start(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct log_state *state = reading->state;

    if (log_signs_are_past(&state->log, reading)) {
        memset(state, 0, sizeof *state);
    }
    state->started = reading->diagnosis->shows_switches = true;
}

/* NVIDIA's own Service VM for these boards takes this line for the start. */
static void
take_inband(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    ((struct log_state *)reading->state)->started |= diagnosis_has_bridge(reading->diagnosis);
}

static void
take_bare_partition(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    g_strlcpy(reading->diagnosis->bare_metal_line, reading->line, DETAIL_BYTES);
}

static void
take_mismatch(const struct output_line *reading, char **groups)
{
    struct log_state *state = reading->state;

    log_signs_note_time(&state->log, reading);
    g_strlcpy(state->manager.number, groups[1], VERSION_BYTES);
    g_strlcpy(state->manager.line, reading->line, DETAIL_BYTES);
    state->driver = state->manager;
    g_strlcpy(state->driver.number, groups[2], VERSION_BYTES);
}

static void
take_no_switch(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct log_state *state = reading->state;

    log_signs_note_time(&state->log, reading);
    g_strlcpy(state->no_switch_line, reading->line, DETAIL_BYTES);
}

static void
take_exit(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct log_state *state = reading->state;

    log_signs_note_time(&state->log, reading);
    state->failed = true;
}

static void
take_sxid(const struct output_line *reading, char **groups)
{
    struct log_state *state = reading->state;
    enum sxid_grade grade = g_str_equal(groups[1], "fatal") ? SXID_FATAL : SXID_NON_FATAL;
    enum cause_id cause = sxid_cause(number_of(groups[2]), grade);
    g_autofree char *detail = g_strdup_printf("SXid %s on switch %s", groups[2], groups[3]);

    reading->diagnosis->shows_switches = true;
    if (cause != CAUSE_COUNT) {
        log_signs_add(&state->log, reading, CHECK_LOG, cause, detail);
    }
}

static void
end(const struct output_line *reading)
{
    const struct log_state *state = reading->state;
    struct diagnosis *diagnosis = reading->diagnosis;

    log_signs_report(&state->log, diagnosis);
    if (*state->manager.number) {
        diagnosis->logged_manager = state->manager;
        diagnosis->logged_driver = state->driver;
    }
    if (*state->no_switch_line) {
        g_strlcpy(diagnosis->no_switch_line, state->no_switch_line, DETAIL_BYTES);
    } else if (state->failed || *state->manager.number) {
        diagnosis_judge(diagnosis, CHECK_LOG, RESULT_UNKNOWN, "its last run has ended");
    } else if (state->started) {
        diagnosis_judge(diagnosis, CHECK_LOG, RESULT_PASS,
                        "Fabric Manager has configured the switches");
    }
}

const struct output_reader log_reader = {
    .rules =
        (const struct rule[]){
            {"", NULL, take_any},
            {GOOD_START, NULL, take_start},
            {"FM starting NvLink Inband", NULL, take_inband},
            {"partition id 57082 is activated", NULL, take_bare_partition},
            {"don't match with driver",
             "interface version ([\\d.]+) don't match with driver version (\\d+(?:\\.\\d+)+)",
             take_mismatch},
            {"NV_WARN_NOTHING_TO_DO", NULL, take_no_switch},
            {"nvidia-fabricmanager.service: ",
             "service: (Failed with result|(Main|Control) process exited)", take_exit},
            {"Stopped ", "(?i)systemd.*: Stopped .*fabric ?manager", take_exit},
            {"Failed to start ", "(?i)Failed to start .*nvidia.fabric ?manager", take_exit},
            {"failed! Exit code", "nv-fabricmanager .*failed! Exit code", take_exit},
            {"detected NVSwitch",
             "detected NVSwitch (fatal|non-fatal) error (\\d+) (?:.*?physical id )?(.*)",
             take_sxid},
            {0}},
    .state_size = sizeof(struct log_state),
    .end = end,
    .reads_logs = true};
