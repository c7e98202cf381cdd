/* The NVLink subnet manager in the Service VM of a B200 or B300, as our own collection has it. */
#include "doctor/reader.h"
#include "util/text.h"

struct nvlsm_state {
    bool starting;
    bool lacks_umad, lacks_mlx5; /* They are installed, but not loaded. */
    char role[24];               /* The last that its log names, such as MASTER. */
    char error[DETAIL_BYTES];    /* The last of its log since then. */
    char failure[DETAIL_BYTES];  /* Why its start script has given up. */
};

static void
take_lack(const struct output_line *reading, char **groups)
{
    if (g_str_equal(groups[1], "nvlsm")) {
        diagnosis_find(reading->diagnosis, CHECK_NVLSM, CAUSE_NVLSM_MISSING, NULL,
                       "the Service VM lacks the package nvlsm");
    } else if (g_str_has_prefix(groups[1], "lib")) {
        diagnosis_find(reading->diagnosis, CHECK_NVLSM, CAUSE_IMAGE_INCOMPLETE, NULL,
                       "it lacks the package %s", groups[1]);
    } else {
        diagnosis_find(reading->diagnosis, CHECK_NVLSM, CAUSE_IMAGE_INCOMPLETE, NULL,
                       "it lacks the kernel module %s, which Ubuntu has in linux-modules-extra",
                       groups[1]);
    }
}

static void
take_unloaded(const struct output_line *reading, char **groups)
{
    struct nvlsm_state *state = reading->state;

    state->lacks_umad |= g_str_equal(groups[1], "ib_umad");
    state->lacks_mlx5 |= g_str_equal(groups[1], "mlx5_ib");
}

static void
take_log(const struct output_line *reading, char **groups)
{
    struct nvlsm_state *state = reading->state;
    g_auto(GStrv) role = text_capture("Entering ([A-Z]+) state", groups[1]);

    if (role) {
        g_strlcpy(state->role, role[1], sizeof state->role);
    }
    g_strlcpy(state->error, role ? "" : groups[1], sizeof state->error);
}

static void
take_failure(const struct output_line *reading, char **groups)
{
    struct nvlsm_state *state = reading->state;

    g_strlcpy(state->failure, groups[1], sizeof state->failure);
}

static void
take_starting(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    ((struct nvlsm_state *)reading->state)->starting = true;
}

/* Its errors while it is the master are shown, but are no evidence of a fault. */
static void
judge_running(struct diagnosis *diagnosis, const struct nvlsm_state *state)
{
    if (*state->role && !g_str_equal(state->role, "MASTER")) {
        diagnosis_judge(diagnosis, CHECK_NVLSM, RESULT_UNKNOWN,
                        "it runs, but its state is %s and not MASTER; read /var/log/nvlsm.log",
                        state->role);
    } else {
        diagnosis_judge(diagnosis, CHECK_NVLSM, RESULT_PASS, "it runs%s%s%s",
                        *state->role ? ", and is the master" : "",
                        *state->error ? "; its last error: " : "", state->error);
    }
}

static void
judge_stopped(struct diagnosis *diagnosis, const struct nvlsm_state *state)
{
    if (state->lacks_mlx5) {
        diagnosis_find(diagnosis, CHECK_NVLSM, CAUSE_MLX5_MISSING, NULL, "mlx5_ib is not loaded");
    } else if (state->lacks_umad) {
        diagnosis_find(diagnosis, CHECK_NVLSM, CAUSE_IB_UMAD_MISSING, NULL,
                       "nvlsm cannot run without it");
    } else if (g_str_has_prefix(state->failure, "no port")) {
        diagnosis_find(diagnosis, CHECK_NVLSM, CAUSE_SWITCH_MISSING, NULL, "%s", state->failure);
    } else if (diagnosis->service_active || g_str_has_prefix(state->failure, "nvlsm ")) {
        diagnosis_find(diagnosis, CHECK_NVLSM, CAUSE_NVLSM_DOWN,
                       *state->error ? state->error : NULL, "%s",
                       *state->failure ? state->failure : "Fabric Manager runs without it");
    } else {
        diagnosis_judge(diagnosis, CHECK_NVLSM, RESULT_UNKNOWN,
                        "it does not run, and nor does Fabric Manager");
    }
}

/* This line comes last, so output that is cut short is not judged. */
static void
take_process(const struct output_line *reading, char **groups)
{
    const struct nvlsm_state *state = reading->state;
    struct diagnosis *diagnosis = reading->diagnosis;

    diagnosis->service_starting |= state->starting && diagnosis->service_active;
    if (diagnosis->service_starting) {
        diagnosis_judge(diagnosis, CHECK_NVLSM, RESULT_UNKNOWN, "it is still starting");
    } else if (g_str_equal(groups[1], "runs")) {
        judge_running(diagnosis, state);
    } else {
        judge_stopped(diagnosis, state);
    }
}

const struct output_reader nvlsm_reader = {
    .rules =
        (const struct rule[]){
            {"onefabric-nvlsm", "^onefabric-nvlsm lacks (\\w+)$", take_lack},
            {"onefabric-nvlsm", "^onefabric-nvlsm unloaded (\\w+)$", take_unloaded},
            {"onefabric-nvlsm", "^onefabric-nvlsm log (.+)", take_log},
            {"onefabric-nvlsm", "^onefabric-nvlsm failure (.+)", take_failure},
            {"onefabric-nvlsm", "^onefabric-nvlsm starting$", take_starting},
            {"onefabric-nvlsm", "^onefabric-nvlsm (runs|stopped)$", take_process},
            {0}},
    .state_size = sizeof(struct nvlsm_state)};
