/* Fabric Manager's journal and log, and the kernel's. */
#include "doctor/reader.h"

struct log_state {
    struct sign signs[CAUSE_COUNT]; /* Since the last good start: the log keeps earlier runs. */
    bool started, failed;
    struct version manager, driver;
    char no_switch_line[DETAIL_BYTES];
};

static const struct {
    const char *text;
    enum cause_id cause;
    enum check check;
    const char *detail;
} signatures[] = {
    {"Kernel module \"ib_umad\" has not been loaded", CAUSE_IB_UMAD_MISSING, CHECK_LOG,
     "the start script refuses"},
    {"nvlsm does not exist", CAUSE_NVLSM_MISSING, CHECK_LOG, "the start script refuses"},
    {"detected number of NVSwitches don't match", CAUSE_SWITCH_MISSING, CHECK_LOG,
     "Fabric Manager counts too few"},
    {"NVLink initialization failed for", CAUSE_LINK_TRAINING, CHECK_LOG,
     "Fabric Manager gave up on a GPU's links"},
    {"NVSwitch failure detected and degraded mode", CAUSE_LINK_TRAINING, CHECK_LOG,
     "Fabric Manager aborted"},
    {"has an invalid value", CAUSE_CONFIG_INVALID, CHECK_LOG, "Fabric Manager rejects a key"},
    {"failed to find the GPU handle", CAUSE_STALE_REGISTRATION, CHECK_LOG,
     "Fabric Manager does not know a GPU"},
    {"NV_ERR_FABRIC_STATE_OUT_OF_SYNC", CAUSE_STALE_REGISTRATION, CHECK_KERNEL,
     "the driver is out of step"},
    {"NV_ERR_FABRIC_MANAGER_NOT_PRESENT", CAUSE_STALE_REGISTRATION, CHECK_KERNEL,
     "the driver has lost Fabric Manager"},
    {"doesn't have a fabric address", CAUSE_NOT_REGISTERED, CHECK_KERNEL,
     "a GPU is outside the fabric"},
};

/* A fatal number that is not listed is fatal for a partition, and any other is to be watched. */
static const struct {
    int first, last;
    enum cause_id cause; /* CAUSE_COUNT if it is harmless. */
} sxids[] = {
    {10003, 10003, CAUSE_SXID_HOST},  {12020, 12020, CAUSE_SXID_HOST},
    {22003, 22003, CAUSE_SXID_HOST},  {22011, 22011, CAUSE_SXID_HOST},
    {23001, 23017, CAUSE_SXID_HOST},  {11004, 11004, CAUSE_SXID_STALL},
    {12028, 12028, CAUSE_SXID_STALL}, {19084, 19084, CAUSE_SXID_STALL},
    {11012, 11012, CAUSE_COUNT},      {11021, 11023, CAUSE_COUNT},
    {12021, 12021, CAUSE_COUNT},      {12023, 12023, CAUSE_COUNT},
    {15008, 15008, CAUSE_COUNT},      {15011, 15011, CAUSE_COUNT},
    {19049, 19049, CAUSE_COUNT},      {19055, 19055, CAUSE_COUNT},
    {19057, 19057, CAUSE_COUNT},      {19059, 19059, CAUSE_COUNT},
    {19062, 19062, CAUSE_COUNT},      {19065, 19065, CAUSE_COUNT},
    {19068, 19068, CAUSE_COUNT},      {19071, 19071, CAUSE_COUNT},
    {22013, 22013, CAUSE_COUNT},      {24001, 24003, CAUSE_COUNT},
};

static void
take_any(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    struct log_state *state = reading->state;

    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (strstr(reading->line, signatures[i].text) &&
            (signatures[i].cause != CAUSE_CONFIG_INVALID ||
             strstr(reading->line, "config file item"))) {
            sign_add(&state->signs[signatures[i].cause], signatures[i].check, reading->line,
                     signatures[i].detail);
        }
    }
}

static void
take_start(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    *(struct log_state *)reading->state = (struct log_state){.started = true};
}

static void
take_mismatch(const struct output_line *reading, char **groups)
{
    struct log_state *state = reading->state;

    g_strlcpy(state->manager.number, groups[1], VERSION_BYTES);
    g_strlcpy(state->manager.line, reading->line, DETAIL_BYTES);
    state->driver = state->manager;
    g_strlcpy(state->driver.number, groups[2], VERSION_BYTES);
}

static void
take_no_switch(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    g_strlcpy(((struct log_state *)reading->state)->no_switch_line, reading->line, DETAIL_BYTES);
}

static void
take_exit(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    ((struct log_state *)reading->state)->failed = true;
}

static void
note_sxid(const struct output_line *reading, enum check check, const char *digits, bool fatal,
          const char *where)
{
    enum cause_id cause = fatal ? CAUSE_SXID_PARTITION : CAUSE_SXID_WATCH;
    int number = number_of(digits);
    char detail[DETAIL_BYTES];

    for (size_t i = 0; i < G_N_ELEMENTS(sxids); i++) {
        if (number >= sxids[i].first && number <= sxids[i].last &&
            (!fatal || sxids[i].cause == CAUSE_SXID_HOST)) {
            cause = sxids[i].cause;
        }
    }
    if (cause != CAUSE_COUNT) {
        g_snprintf(detail, sizeof detail, "SXid %d on switch %s", number, where);
        sign_add(&((struct log_state *)reading->state)->signs[cause], check, reading->line, detail);
    }
}

static void
take_logged_sxid(const struct output_line *reading, char **groups)
{
    note_sxid(reading, CHECK_LOG, groups[2], g_str_equal(groups[1], "fatal"), groups[3]);
}

static void
take_kernel_sxid(const struct output_line *reading, char **groups)
{
    note_sxid(reading, CHECK_KERNEL, groups[2], g_str_equal(groups[3], "Fatal"), groups[1]);
}

/* No restart of Fabric Manager brings it back. */
static void
take_lost_gpu(const struct output_line *reading, char **groups)
{
    diagnosis_find(reading->diagnosis, CHECK_KERNEL, CAUSE_GPU_OFF_BUS, reading->line,
                   "GPU %s (Xid 79)", groups[1]);
}

static void
end(const struct output_line *reading)
{
    const struct log_state *state = reading->state;
    struct diagnosis *diagnosis = reading->diagnosis;

    for (enum cause_id cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct sign *sign = &state->signs[cause];

        for (int i = 0; i < SIGN_LINES && *sign->lines[i]; i++) {
            diagnosis_find(diagnosis, sign->check, cause, sign->lines[i], "%s", sign->detail);
        }
    }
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
    (const struct rule[]){
        {"", NULL, take_any},
        {"Successfully configured all the available", NULL, take_start},
        {"don't match with driver",
         "interface version ([\\d.]+) don't match with driver version (\\d+(?:\\.\\d+)+)",
         take_mismatch},
        {"NV_WARN_NOTHING_TO_DO", NULL, take_no_switch},
        {"nvidia-fabricmanager.service: ",
         "service: (Failed with result|(Main|Control) process exited)", take_exit},
        {"Stopped ", "(?i)systemd.*: Stopped .*fabric ?manager", take_exit},
        {"detected NVSwitch",
         "detected NVSwitch (fatal|non-fatal) error (\\d+) (?:.*?physical id )?(.*)",
         take_logged_sxid},
        {"SXid (", "SXid \\(PCI:(\\S+)\\): (\\d+), (Fatal|Non-fatal)", take_kernel_sxid},
        {"fallen off the bus", "(?:PCI:|GPU )([[:xdigit:]:.]{7,12})\\W.*fallen off the bus",
         take_lost_gpu},
        {0}},
    sizeof(struct log_state), end};
