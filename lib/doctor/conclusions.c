/* What no single tool can show. */
#include "doctor/evidence.h"
#include "doctor/reader.h"
#include "doctor/sections.h"

static void
conclude_mode(struct diagnosis *diagnosis)
{
    int mode = diagnosis->fabric_mode;
    bool shared = diagnosis->platform == PLATFORM_SHARED;

    if (mode < 0) {
        return;
    }
    if (diagnosis->platform == PLATFORM_UNKNOWN) {
        diagnosis_judge(diagnosis, CHECK_CONFIG, RESULT_UNKNOWN,
                        "FABRIC_MODE=%d; 0 is right on bare metal, and 1 in a Service VM", mode);
    } else if (shared != (mode == 1)) {
        g_autofree char *line = g_strdup_printf("FABRIC_MODE=%d", mode);

        /* 2 is for vGPU, where the driver stays on the host. */
        if (shared || mode != 2) {
            diagnosis_find(diagnosis, CHECK_CONFIG, CAUSE_FABRIC_MODE, line,
                           "it is %d, and should be %d", mode, shared);
        }
    }
    diagnosis_judge(diagnosis, CHECK_CONFIG, RESULT_PASS, "FABRIC_MODE=%d", mode);
}

static void
conclude_no_switch(struct diagnosis *diagnosis)
{
    const char *line = diagnosis->no_switch_line;

    if (!*line || diagnosis->platform == PLATFORM_TRAY ||
        diagnosis->platform == PLATFORM_NO_SWITCH) {
        return;
    }
    if (diagnosis->platform == PLATFORM_UNKNOWN) {
        diagnosis_judge(
            diagnosis, CHECK_LOG, RESULT_UNKNOWN,
            "the driver sees no NVSwitch: not applicable if the host has none, and a fault if 'lspci -d 10de::0680' lists some");
    } else {
        diagnosis_find(diagnosis, CHECK_LOG, CAUSE_NO_SWITCH_SEEN, line, "the host has them");
    }
}

static void
conclude_dead_fabric(struct diagnosis *diagnosis)
{
    const struct sign *unregistered = &diagnosis->signs[CAUSE_NOT_REGISTERED];
    const char *silence = diagnosis->no_answer;

    /* A guest's GPUs also wait while their partition is inactive, which says nothing of the rest.
     */
    if (diagnosis->service_active && diagnosis->none_registered &&
        diagnosis->platform != PLATFORM_SHARED) {
        diagnosis_find(diagnosis, CHECK_SERVICE, CAUSE_DEAD_FABRIC, unregistered->lines[0],
                       "it is active, and no GPU is registered");
    } else if (*silence) {
        diagnosis_find(diagnosis, CHECK_SERVICE,
                       diagnosis->service_active ? CAUSE_DEAD_FABRIC : CAUSE_SERVICE_DOWN, silence,
                       "it lists no partitions");
    }
}

static void
conclude_unread(struct diagnosis *diagnosis, enum check check)
{
    enum place place = section_place(diagnosis->platform, check);

    if (!place || diagnosis->checks[check].result) {
        return;
    }
    diagnosis->checks[check].place = place;
    if (place == PLACE_GUEST && diagnosis->is_of_host_alone) {
        diagnosis_judge(
            diagnosis, check, RESULT_NOT_APPLICABLE,
            "it does not apply to the host: only a guest sees the GPUs; name one with --vm");
    } else {
        diagnosis_judge(diagnosis, check, RESULT_UNKNOWN, "it could not run");
    }
}

void
diagnosis_conclude(struct diagnosis *diagnosis)
{
    versions_conclude(diagnosis);
    conclude_mode(diagnosis);
    conclude_no_switch(diagnosis);
    conclude_dead_fabric(diagnosis);
    for (enum check check = 0; check < CHECK_DCGM; check++) {
        conclude_unread(diagnosis, check);
    }
}
