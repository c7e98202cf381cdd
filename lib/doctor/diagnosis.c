#include "doctor/diagnosis.h"

const char *const check_names[] = {"inventory",  "service-vm", "service", "versions",     "config",
                                   "log",        "nvlsm",      "kernel",  "registration", "links",
                                   "topology",   "imex",       "routing", "domain",       "dcgm",
                                   "collective", NULL};
const char *const place_names[] = {"file", "host", "service-vm", "guest", NULL};

struct diagnosis *
diagnosis_new(const char *floors, int gpus)
{
    struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);

    diagnosis->floors = floors;
    diagnosis->gpus = gpus;
    diagnosis->fabric_mode = -1;
    return diagnosis;
}

void
diagnosis_judge(struct diagnosis *diagnosis, enum check check, enum result result,
                const char *format, ...)
{
    struct verdict_of_check *verdict = &diagnosis->checks[check];
    va_list arguments;

    if (result > verdict->result) {
        verdict->result = result;
        if (!verdict->place) {
            verdict->place = diagnosis->place;
        }
        va_start(arguments, format);
        g_vsnprintf(verdict->detail, sizeof verdict->detail, format, arguments);
        va_end(arguments);
    }
}

void
sign_add(struct sign *sign, enum check check, const char *line, const char *detail)
{
    if (!sign->count++) {
        sign->check = check;
        g_strlcpy(sign->detail, detail, sizeof sign->detail);
    }
    for (int i = 0; line && i < SIGN_LINES; i++) {
        if (!*sign->lines[i] || strncmp(sign->lines[i], line, DETAIL_BYTES - 1) == 0) {
            g_strlcpy(sign->lines[i], line, DETAIL_BYTES);
            break;
        }
    }
}

void
diagnosis_find(struct diagnosis *diagnosis, enum check check, enum cause_id cause, const char *line,
               const char *format, ...)
{
    char detail[DETAIL_BYTES];
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    sign_add(&diagnosis->signs[cause], check, line, detail);
    if (causes[cause].severity > SEVERITY_WARNING) {
        diagnosis_judge(diagnosis, check, RESULT_FAIL, "%s", detail);
    } else if (cause == CAUSE_NOT_UNDERSTOOD) {
        diagnosis_judge(diagnosis, check, RESULT_UNKNOWN, "not understood: %s", detail);
    }
}

void
diagnosis_find_sign(struct diagnosis *diagnosis, enum cause_id cause, const struct sign *sign)
{
    guint64 before = diagnosis->signs[cause].count;

    for (int i = 0; i < SIGN_LINES && *sign->lines[i]; i++) {
        diagnosis_find(diagnosis, sign->check, cause, sign->lines[i], "%s", sign->detail);
    }
    diagnosis->signs[cause].count = before + sign->count;
}

/* Why healthy GPUs may show that here, or NULL. */
static const char *
excuse_idle(const struct diagnosis *diagnosis, enum check check)
{
    bool is_a100 = diagnosis->model && diagnosis->model->generation == GENERATION_A100;

    if (diagnosis->has_mig && is_a100 && check != CHECK_REGISTRATION) {
        return "an A100 has no NVLink in MIG mode";
    }
    if (diagnosis->place == PLACE_GUEST) {
        return NULL;
    }
    if (diagnosis->fabric_mode > 0) {
        return "in this FABRIC_MODE, that is normal until its partition is active";
    }
    if (diagnosis_is_switchless(diagnosis) && check == CHECK_REGISTRATION) {
        return "without NVSwitches, there is no fabric to register with";
    }
    return NULL;
}

static void
settle(struct diagnosis *diagnosis, const struct idle_sign *idle)
{
    const char *excuse = excuse_idle(diagnosis, idle->sign.check);

    if (!excuse) {
        diagnosis_find_sign(diagnosis, idle->cause, &idle->sign);
        return;
    }

    /* This says more than a count of the GPUs. */
    if (diagnosis->checks[idle->sign.check].result == RESULT_UNKNOWN) {
        diagnosis->checks[idle->sign.check].result = RESULT_ABSENT;
    }
    diagnosis_judge(diagnosis, idle->sign.check, RESULT_UNKNOWN, "%s; %s", idle->sign.detail,
                    excuse);
}

void
diagnosis_find_unless_idle(struct diagnosis *diagnosis, enum check check, enum cause_id cause,
                           const char *line, const char *detail)
{
    struct idle_sign now = {.cause = cause};

    for (struct idle_sign *idle = diagnosis->idle_signs;
         diagnosis->place == PLACE_FILE && idle < diagnosis->idle_signs + MAX_IDLE_SIGNS; idle++) {
        if (!idle->sign.count || idle->cause == cause) {
            idle->cause = cause;
            sign_add(&idle->sign, check, line, detail);
            return;
        }
    }
    sign_add(&now.sign, check, line, detail);
    settle(diagnosis, &now);
}

void
diagnosis_settle_idle(struct diagnosis *diagnosis)
{
    for (int i = 0; i < MAX_IDLE_SIGNS && diagnosis->idle_signs[i].sign.count; i++) {
        settle(diagnosis, &diagnosis->idle_signs[i]);
    }
}

void
diagnosis_count_gpus(struct diagnosis *diagnosis, int seen)
{
    diagnosis->most_gpus = MAX(diagnosis->most_gpus, seen);
}

bool
diagnosis_has_switches(const struct diagnosis *diagnosis)
{
    const struct model *model = diagnosis->model;

    if (diagnosis->platform != PLATFORM_UNKNOWN) {
        return diagnosis->platform != PLATFORM_NO_SWITCH;
    }
    return diagnosis->shows_switches ||
           (model && (model->generation == GENERATION_NVLINK5 ||
                      MAX(diagnosis->gpus, diagnosis->most_gpus) > MESH_GPUS));
}

bool
diagnosis_is_switchless(const struct diagnosis *diagnosis)
{
    return !diagnosis_has_switches(diagnosis) && (diagnosis->platform == PLATFORM_NO_SWITCH ||
                                                  diagnosis->shows_mesh || diagnosis->shows_cards);
}

bool
diagnosis_is_of_tray(const struct diagnosis *diagnosis)
{
    return diagnosis->model && diagnosis->model->generation == GENERATION_TRAY;
}

bool
diagnosis_has_bridge(const struct diagnosis *diagnosis)
{
    return diagnosis->platform == PLATFORM_SHARED && diagnosis->model &&
           diagnosis->model->generation == GENERATION_NVLINK5;
}

bool
diagnosis_has_all_gpus(struct diagnosis *diagnosis, enum check check, int seen)
{
    int board = diagnosis->model ? diagnosis->model->gpus : 8;

    if (diagnosis->shows_mesh) {
        board = MESH_GPUS;
    }
    if (seen < diagnosis->gpus) {
        diagnosis_find(diagnosis, check, CAUSE_GPU_MISSING, NULL, "it shows %d of %d GPUs", seen,
                       diagnosis->gpus);
        return false;
    }
    if (!diagnosis->gpus && (!seen || seen % board)) {
        diagnosis_judge(diagnosis, check, RESULT_UNKNOWN,
                        "it shows %d GPU(s) of a board of %d; if that is all, add --gpus %d", seen,
                        board, seen);
        return false;
    }
    return true;
}

enum cause_id
diagnosis_root(const struct diagnosis *diagnosis)
{
    enum cause_id cause = 0;

    while (cause < CAUSE_COUNT && !diagnosis->signs[cause].count) {
        cause++;
    }
    return cause;
}

bool
diagnosis_has(const struct diagnosis *diagnosis, enum severity at_least)
{
    for (enum cause_id cause = 0; cause < CAUSE_COUNT; cause++) {
        if (diagnosis->signs[cause].count && causes[cause].severity >= at_least) {
            return true;
        }
    }
    return false;
}

enum exit_status
diagnosis_status(const struct diagnosis *diagnosis)
{
    enum result worst = RESULT_ABSENT;

    for (enum check check = 0; check < CHECK_COUNT; check++) {
        worst = MAX(worst, diagnosis->checks[check].result);
    }
    if (worst == RESULT_FAIL) {
        return STATUS_FAILED;
    }
    if (worst == RESULT_UNKNOWN || worst == RESULT_ABSENT) {
        return STATUS_UNKNOWN;
    }
    return STATUS_OK;
}

char *
diagnosis_summary(const struct diagnosis *diagnosis)
{
    enum cause_id root = diagnosis_root(diagnosis);

    if (diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        return g_strdup_printf("%s: %s", causes[root].name, diagnosis->signs[root].detail);
    }
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        if (diagnosis->checks[check].result == RESULT_UNKNOWN) {
            return g_strdup_printf("%s is unknown: %s", check_names[check],
                                   diagnosis->checks[check].detail);
        }
    }
    return NULL;
}
