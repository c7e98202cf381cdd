#include "doctor/diagnosis.h"

const char *const check_names[] = {"inventory", "service-vm", "service", "versions",
                                   "config",    "log",        "kernel",  "registration",
                                   "links",     "topology",   "imex",    "routing",
                                   "dcgm",      "collective", NULL};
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
    }
}

bool
diagnosis_has_all_gpus(struct diagnosis *diagnosis, enum check check, int seen)
{
    int board = diagnosis->model ? diagnosis->model->gpus : 8;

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
