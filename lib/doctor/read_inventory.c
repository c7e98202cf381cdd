/* The lines that only our own collection has: the PCI bus, and what the host's actions said. */
#include "doctor/reader.h"
#include "model/gpu_condition.h"

struct inventory_state {
    bool seen, in_guest;
    int gpus, switches;
    int gpus_on_driver, switches_on_driver;
    int gpus_on_vfio, switches_on_vfio;
};

static void
take_start(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    ((struct inventory_state *)reading->state)->seen = true;
}

static void
take_guest(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    ((struct inventory_state *)reading->state)->in_guest = true;
}

static void
take_device(const struct output_line *reading, char **groups)
{
    struct inventory_state *state = reading->state;
    struct pci_id id = {VENDOR_NVIDIA, g_ascii_strtoull(groups[2], NULL, 16),
                        g_ascii_strtoull(groups[3], NULL, 16)};
    /* A tray's is nvgrace_gpu_vfio_pci. */
    bool on_vfio = strstr(groups[4], "vfio") != NULL;
    bool on_driver = g_str_has_prefix(groups[4], "nvidia");

    if (pci_is_nvswitch(id)) {
        state->switches++;
        state->switches_on_vfio += on_vfio;
        state->switches_on_driver += on_driver;
    } else if (pci_is_gpu(id) && (model_of_id(id) || !reading->diagnosis->model)) {
        /* A card beside the board does not count. */
        if (model_of_id(id) && !reading->diagnosis->model) {
            reading->diagnosis->model = model_of_id(id);
            state->gpus = state->gpus_on_vfio = state->gpus_on_driver = 0;
        }
        if (reading->diagnosis->place == PLACE_HOST && state->gpus < MAX_HOST_GPUS) {
            pci_parse(groups[1], &reading->diagnosis->gpu_addresses[state->gpus]);
        }
        state->gpus++;
        state->gpus_on_vfio += on_vfio;
        state->gpus_on_driver += on_driver;
    }
}

static void
judge_board(struct diagnosis *diagnosis, const struct inventory_state *state)
{
    const struct model *model = diagnosis->model;
    int board = model ? model->gpus : 8;
    int boards = MAX(1, (state->gpus + board - 1) / board);
    bool shared = diagnosis->platform == PLATFORM_SHARED;

    if (state->gpus < (diagnosis->gpus ? diagnosis->gpus : boards * board)) {
        diagnosis_find(diagnosis, CHECK_INVENTORY, CAUSE_GPU_MISSING, NULL,
                       "the PCI bus has %d of %d GPUs", state->gpus,
                       diagnosis->gpus ? diagnosis->gpus : boards * board);
    }
    if (model && state->switches < boards * model->switches) {
        diagnosis_find(diagnosis, CHECK_INVENTORY, CAUSE_SWITCH_MISSING, NULL,
                       "the PCI bus has %d of %d NVSwitches", state->switches,
                       boards * model->switches);
    }
    if (shared ? state->gpus_on_driver || state->switches_on_vfio < state->switches
               : state->gpus_on_vfio && !diagnosis_is_of_tray(diagnosis)) {
        diagnosis_find(
            diagnosis, CHECK_INVENTORY, CAUSE_WRONG_BINDING, NULL,
            "vfio-pci has %d of %d NVSwitches and %d of %d GPUs, and NVIDIA's driver %d and %d",
            state->switches_on_vfio, state->switches, state->gpus_on_vfio, state->gpus,
            state->switches_on_driver, state->gpus_on_driver);
    }
    diagnosis_judge(diagnosis, CHECK_INVENTORY, RESULT_PASS,
                    "%d GPUs and %d NVSwitches on the PCI bus", state->gpus, state->switches);
}

static enum platform
find_platform(const struct model *model, const struct inventory_state *state)
{
    /* From NVLink 5 on, the switches are not on the PCI bus. */
    bool hidden = model && model->generation == GENERATION_NVLINK5;

    if (model && model->generation == GENERATION_TRAY) {
        return state->gpus_on_vfio ? PLATFORM_SHARED_TRAY : PLATFORM_TRAY;
    }
    if (!state->switches && !hidden) {
        return PLATFORM_NO_SWITCH;
    }
    if (state->switches_on_vfio || (hidden && state->gpus_on_vfio)) {
        return PLATFORM_SHARED;
    }
    return PLATFORM_BARE;
}

static void
classify(struct diagnosis *diagnosis, const struct inventory_state *state)
{
    const struct model *model = diagnosis->model;

    diagnosis->host_gpus = state->gpus;
    diagnosis->platform = find_platform(model, state);
    diagnosis->is_guest = state->in_guest && diagnosis->platform == PLATFORM_TRAY;
    /* A VM may have any part of a tray. */
    if (diagnosis->is_guest && !diagnosis->gpus) {
        diagnosis->gpus = state->gpus;
    }
    if (diagnosis->platform != PLATFORM_NO_SWITCH) {
        judge_board(diagnosis, state);
    } else if (model && state->gpus > 4) {
        diagnosis_judge(
            diagnosis, CHECK_INVENTORY, RESULT_UNKNOWN,
            "%d %s and no NVSwitch: this is a guest, so examine its host; or the switches are gone",
            state->gpus, model->name);
    } else {
        diagnosis_judge(diagnosis, CHECK_INVENTORY, RESULT_NOT_APPLICABLE,
                        "there is no NVSwitch, so no Fabric Manager is needed");
    }
    if (!diagnosis->gpus) {
        diagnosis->gpus = state->gpus;
    }
}

static void
end(const struct output_line *reading)
{
    const struct inventory_state *state = reading->state;

    if (state->seen && reading->diagnosis->place == PLACE_HOST) {
        classify(reading->diagnosis, state);
    } else if (state->seen && reading->diagnosis->place == PLACE_SERVICE_VM && state->gpus &&
               reading->diagnosis->fabric_mode == 0) {
        reading->diagnosis->platform = PLATFORM_PASSTHROUGH;
    }
}

static void
take_expected(const struct output_line *reading, char **groups)
{
    reading->diagnosis->gpus = number_of(groups[1]);
}

static void
take_no_guest(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    reading->diagnosis->is_of_host_alone = true;
}

static void
take_service_vm(const struct output_line *reading, char **groups)
{
    if (g_str_equal(groups[1], "down")) {
        diagnosis_find(reading->diagnosis, CHECK_SERVICE_VM, CAUSE_SERVICE_VM_DOWN, NULL, "%s",
                       groups[2]);
    } else {
        diagnosis_judge(reading->diagnosis, CHECK_SERVICE_VM,
                        g_str_equal(groups[1], "up") ? RESULT_PASS : RESULT_UNKNOWN, "%s",
                        groups[2]);
    }
}

static void
take_routes(const struct output_line *reading, char **groups)
{
    struct diagnosis *diagnosis = reading->diagnosis;

    if (g_str_equal(groups[1], "none")) {
        diagnosis_judge(diagnosis, CHECK_ROUTING, RESULT_NOT_APPLICABLE, "%s", groups[2]);
        return;
    }
    if (g_str_equal(groups[1], "leak") || g_str_equal(groups[1], "missing")) {
        diagnosis_find(diagnosis, CHECK_ROUTING, CAUSE_ROUTES_WRONG, NULL, "%s", groups[2]);
    } else if (g_str_equal(groups[1], "unanswered")) {
        g_strlcpy(diagnosis->no_answer, groups[2], sizeof diagnosis->no_answer);
    }
    diagnosis_judge(diagnosis, CHECK_ROUTING,
                    g_str_equal(groups[1], "ok") ? RESULT_PASS : RESULT_UNKNOWN, "%s", groups[2]);
}

static void
take_domain(const struct output_line *reading, char **groups)
{
    static const enum cause_id faults[GPU_CONDITION_COUNT] = {
        [GPU_NOT_AS_WIRED] = CAUSE_NOT_AS_WIRED,  [GPU_NOT_ISOLATED] = CAUSE_NOT_ISOLATED,
        [GPU_LINKS_DOWN] = CAUSE_RACK_LINKS_DOWN, [GPU_DEGRADED] = CAUSE_FABRIC_DEGRADED,
        [GPU_NO_PARTITION] = CAUSE_NO_PARTITION,  [GPU_LEAKS] = CAUSE_WRONG_PARTITION};
    struct diagnosis *diagnosis = reading->diagnosis;

    for (enum gpu_condition fault = GPU_NOT_AS_WIRED; fault < GPU_CONDITION_COUNT; fault++) {
        if (g_str_equal(groups[1], gpu_condition_name(fault))) {
            diagnosis_find(diagnosis, CHECK_DOMAIN, faults[fault], groups[2], "%s", groups[2]);
        }
    }
    diagnosis_judge(diagnosis, CHECK_DOMAIN,
                    g_str_equal(groups[1], gpu_condition_name(GPU_WELL)) ? RESULT_PASS
                                                                         : RESULT_UNKNOWN,
                    "%s", groups[2]);
}

const struct output_reader inventory_reader = {
    .rules =
        (const struct rule[]){
            {"onefabric-pci", "^onefabric-pci-end$", take_start},
            {"onefabric-pci", "^onefabric-pci (\\S+) 0x(\\w+) 0x(\\w{4})\\w* (\\S+)$", take_device},
            {"onefabric-guest", "^onefabric-guest$", take_guest},
            {"onefabric-domain", "^onefabric-domain (\\S+) (.+)", take_domain},
            {"onefabric-gpus", "^onefabric-gpus (\\d+)$", take_expected},
            {"onefabric-no-guest", "^onefabric-no-guest$", take_no_guest},
            {"onefabric-service-vm", "^onefabric-service-vm (\\w+) (.+)", take_service_vm},
            {"onefabric-routes", "^onefabric-routes (\\w+) (.+)", take_routes},
            {0}},
    .state_size = sizeof(struct inventory_state),
    .end = end};
