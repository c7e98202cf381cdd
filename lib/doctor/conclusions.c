/* What no single tool can show. */
#include "doctor/evidence.h"
#include "doctor/reader.h"
#include "doctor/sections.h"
#include "doctor/topology.h"

static void
conclude_mode(struct diagnosis *diagnosis)
{
    int mode = diagnosis->fabric_mode;
    bool shared = diagnosis->platform == PLATFORM_SHARED;

    /* The line may be of an earlier run, so it counts only while no partition is listed. */
    if (diagnosis_has_bridge(diagnosis) && *diagnosis->bare_metal_line && *diagnosis->no_answer &&
        diagnosis->service_active) {
        diagnosis_find(diagnosis, CHECK_CONFIG, CAUSE_FABRIC_MODE, diagnosis->bare_metal_line,
                       "Fabric Manager was started as on bare metal, and must start again with 1");
    }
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
conclude_matrices(struct diagnosis *diagnosis)
{
    for (int i = 0; i < diagnosis->matrix_count; i++) {
        topology_classify(diagnosis, &diagnosis->matrices[i]);
        topology_judge(diagnosis, &diagnosis->matrices[i]);
    }
}

static void
conclude_stateless(struct diagnosis *diagnosis)
{
    if (diagnosis->stateless_gpus && diagnosis_is_switchless(diagnosis)) {
        diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_NOT_APPLICABLE,
                        "these GPUs have no NVSwitch fabric");
    } else if (diagnosis->stateless_gpus) {
        diagnosis_judge(diagnosis, CHECK_REGISTRATION, RESULT_UNKNOWN, NO_STATE_FORMAT,
                        diagnosis->stateless_gpus);
    }
}

/* Replaces what was found of Fabric Manager's unit. */
static void
excuse_service(struct diagnosis *diagnosis, enum result result, const char *why)
{
    if (!diagnosis->checks[CHECK_SERVICE].result || diagnosis->service_active) {
        return;
    }
    for (enum cause_id cause = 0; cause < CAUSE_COUNT; cause++) {
        if (diagnosis->signs[cause].check == CHECK_SERVICE) {
            diagnosis->signs[cause] = (struct sign){0};
        }
    }
    diagnosis->checks[CHECK_SERVICE].result = RESULT_ABSENT;
    diagnosis_judge(diagnosis, CHECK_SERVICE, result, "%s", why);
}

static void
conclude_no_switch(struct diagnosis *diagnosis)
{
    static const char needless[] = "this machine has no NVSwitch, so it needs no Fabric Manager";
    static const char in_doubt[] =
        "the driver sees no NVSwitch: not applicable if the host has none, and a fault if 'lspci -d 10de::0680' lists some; on B200 and B300, load mlx5_ib and ib_umad";
    const char *line = diagnosis->no_switch_line;

    if (diagnosis_is_switchless(diagnosis) || diagnosis_is_of_tray(diagnosis)) {
        excuse_service(diagnosis, RESULT_NOT_APPLICABLE, needless);
        if (*line) {
            diagnosis_judge(diagnosis, CHECK_LOG, RESULT_NOT_APPLICABLE, "%s", needless);
        }
    } else if (!*line) {
        return;
    } else if (!diagnosis_has_switches(diagnosis)) {
        excuse_service(diagnosis, RESULT_UNKNOWN, "Fabric Manager has found nothing to do");
        diagnosis_judge(diagnosis, CHECK_LOG, RESULT_UNKNOWN, "%s", in_doubt);
    } else if (diagnosis->model && diagnosis->model->generation == GENERATION_NVLINK5) {
        diagnosis_find(diagnosis, CHECK_LOG, CAUSE_MLX5_MISSING, line,
                       "a %s reaches its switches through them", diagnosis->model->name);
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
    if (diagnosis->service_active && diagnosis->none_registered && unregistered->count &&
        diagnosis->fabric_mode <= 0 && diagnosis->platform != PLATFORM_SHARED) {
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
    enum place place = section_place(diagnosis, check);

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
    conclude_matrices(diagnosis);
    conclude_stateless(diagnosis);
    diagnosis_settle_idle(diagnosis);
    versions_conclude(diagnosis);
    conclude_mode(diagnosis);
    conclude_no_switch(diagnosis);
    conclude_dead_fabric(diagnosis);
    for (enum check check = 0; check < CHECK_DCGM; check++) {
        conclude_unread(diagnosis, check);
    }
}
