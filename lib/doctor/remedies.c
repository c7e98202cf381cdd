#include "doctor/remedies.h"

#include "util/text.h"

#define UNIT "nvidia-fabricmanager"
#define FIRST_BRANCH_WITHOUT_SUFFIX 580

/* Up to branch 575, and from 580 on.  "%d" stands for the branch. */
static const struct {
    const char *deb[2];
    const char *rpm[2];
} packages[PACKAGE_COUNT] = {
    [PACKAGE_FABRIC_MANAGER] = {{"nvidia-fabricmanager-%d", "nvidia-fabricmanager"},
                                {"nvidia-fabric-manager", "nvidia-fabricmanager"}},
    [PACKAGE_NSCQ] = {{"libnvidia-nscq-%d", "libnvidia-nscq"},
                      {"libnvidia-nscq-%d", "libnvidia-nscq"}},
    [PACKAGE_NVSDM] = {{"libnvsdm-%d", "libnvsdm"}, {"libnvsdm-%d", "libnvsdm"}},
    [PACKAGE_IMEX] = {{"nvidia-imex-%d", "nvidia-imex"}, {"nvidia-imex-%d", "nvidia-imex"}},
};

static void
step_free(void *step)
{
    g_free(((struct remedy_step *)step)->command);
    g_free(step);
}

static void
add(GPtrArray *steps, enum place place, bool as_root, const char *command)
{
    g_ptr_array_add(steps, g_memdup2(&(struct remedy_step){place, g_strdup(command), as_root},
                                     sizeof(struct remedy_step)));
}

static bool
is_needed(const struct diagnosis *diagnosis, enum package package)
{
    const char *version = diagnosis->packages[package].number;

    if (*version) {
        return !g_str_equal(version, diagnosis->loaded.number);
    }
    return package == PACKAGE_FABRIC_MANAGER && diagnosis->signs[CAUSE_NOT_INSTALLED].count;
}

/* NULL unless it is known what to install. */
static char *
install_command(const struct diagnosis *diagnosis)
{
    const char *version = diagnosis->loaded.number;
    int branch = (int)g_ascii_strtoull(version, NULL, 10);
    g_autoptr(GString) names =
        g_string_new(diagnosis->signs[CAUSE_NVLSM_MISSING].count ? "nvlsm" : "");

    for (enum package package = 0; text_matches("[\\d.]+", version) && package < PACKAGE_COUNT;
         package++) {
        const char *const *forms =
            diagnosis->uses_rpm ? packages[package].rpm : packages[package].deb;
        g_autofree char *name =
            g_strdup_printf(forms[branch >= FIRST_BRANCH_WITHOUT_SUFFIX], branch);
        g_autofree char *exact =
            g_strdup_printf(diagnosis->uses_rpm ? "%s-%s" : "'%s=%s-*'", name, version);

        if (is_needed(diagnosis, package)) {
            text_append_item(names, " ", exact);
        }
    }
    if (!names->len) {
        return NULL;
    }
    if (diagnosis->uses_rpm) {
        return g_strconcat("dnf install -y ", names->str, NULL);
    }
    return g_strconcat(
        "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --allow-downgrades --allow-change-held-packages ",
        names->str, NULL);
}

bool
remedy_is_in_service_vm(const struct diagnosis *diagnosis)
{
    return diagnosis->platform == PLATFORM_SHARED ||
           (diagnosis->platform == PLATFORM_UNKNOWN && diagnosis->fabric_mode == 1);
}

/* From the H100 on, a restart without a reset leaves every signal green and NCCL failing. */
static bool
needs_reset(const struct diagnosis *diagnosis, enum cause_id cause)
{
    if (cause == CAUSE_SXID_HOST || cause == CAUSE_SXID_PARTITION || cause == CAUSE_NVLINK_ERROR ||
        cause == CAUSE_GPU_NEEDS_RESET) {
        return true;
    }

    /* No GPU can have registered with a Fabric Manager that finds no switch. */
    if (diagnosis->signs[CAUSE_MLX5_MISSING].count ||
        diagnosis->signs[CAUSE_NO_SWITCH_SEEN].count) {
        return false;
    }
    return !diagnosis->model || diagnosis->model->generation != GENERATION_A100;
}

static void
add_restart(GPtrArray *steps, const struct diagnosis *diagnosis, enum cause_id cause)
{
    if (remedy_is_in_service_vm(diagnosis)) {
        add(steps, PLACE_HOST, false, SERVICE_PROGRAM " --stop");
        add(steps, PLACE_HOST, false, SERVICE_PROGRAM " --start");
        add(steps, PLACE_SERVICE_VM, true, "systemctl is-active " UNIT);
        return;
    }
    add(steps, PLACE_HOST, true, "systemctl enable " UNIT);
    if (!needs_reset(diagnosis, cause)) {
        add(steps, PLACE_HOST, true, "systemctl restart " UNIT);
        return;
    }
    add(steps, PLACE_HOST, true, "systemctl stop nvidia-dcgm || true");
    add(steps, PLACE_HOST, true, "systemctl stop " UNIT);
    add(steps, PLACE_HOST, true, "nvidia-smi -r");
    add(steps, PLACE_HOST, true, "systemctl start " UNIT);
    add(steps, PLACE_HOST, true, "systemctl start nvidia-dcgm || true");
}

const struct remedy_doubt *
remedy_doubt(const struct diagnosis *diagnosis, enum cause_id cause)
{
    static const struct remedy_doubt of_switches = {
        "This matters only on a machine with NVSwitches; add the output of these to tell",
        "nvidia-smi -L; journalctl -u nvidia-fabricmanager -b --no-pager"};
    static const struct remedy_doubt of_collective = {
        "This alone does not show that NVLink is at fault; examine the machine",
        "onefabric doctor --local"};

    if (diagnosis->platform != PLATFORM_UNKNOWN) {
        return NULL;
    }
    if (cause == CAUSE_COLLECTIVE_FAILED) {
        return &of_collective;
    }
    if ((cause == CAUSE_SERVICE_DOWN || cause == CAUSE_NOT_INSTALLED) &&
        !diagnosis_has_switches(diagnosis) && !remedy_is_in_service_vm(diagnosis)) {
        return &of_switches;
    }
    return NULL;
}

GPtrArray *
remedy_steps(const struct diagnosis *diagnosis, enum cause_id cause)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func(step_free);
    enum remedy remedy = causes[cause].remedy;
    enum place place = remedy_is_in_service_vm(diagnosis) ? PLACE_SERVICE_VM : PLACE_HOST;
    bool on_tray = diagnosis_is_of_tray(diagnosis);
    g_autofree char *install = remedy == REMEDY_PACKAGES ? install_command(diagnosis) : NULL;

    /* A VM is its owner's to repair, and a tray's Fabric Manager is the rack's. */
    if (!remedy || diagnosis->platform == PLATFORM_PASSTHROUGH ||
        diagnosis->platform == PLATFORM_SHARED_TRAY || (remedy == REMEDY_PACKAGES && !install) ||
        (on_tray && remedy == REMEDY_RESTART)) {
        return steps;
    }
    if (diagnosis_is_switchless(diagnosis) || remedy_doubt(diagnosis, cause)) {
        return steps;
    }
    if (install) {
        add(steps, place, true, install);
    } else if (cause == CAUSE_IB_UMAD_MISSING) {
        add(steps, place, true,
            "modprobe ib_umad && echo ib_umad >/etc/modules-load.d/ib_umad.conf");
    } else if (cause == CAUSE_MLX5_MISSING) {
        add(steps, place, true,
            "modprobe -a mlx5_ib ib_umad && printf '%s\\n' mlx5_ib ib_umad >/etc/modules-load.d/nvlink.conf");
    } else if (remedy == REMEDY_MODULE) {
        add(steps, place, true, "modprobe nvidia");
    }
    if (cause == CAUSE_DRIVER_NOT_LOADED && !diagnosis_has_switches(diagnosis)) {
        return steps;
    }
    if (remedy == REMEDY_ENABLE) {
        add(steps, place, true, "systemctl enable " UNIT);
    } else if (remedy == REMEDY_IMEX || on_tray) {
        add(steps, place, true, "systemctl enable nvidia-imex");
        add(steps, place, true, "systemctl restart nvidia-imex");
    } else {
        add_restart(steps, diagnosis, cause);
    }
    return steps;
}

char *
remedy_step_text(const struct remedy_step *step)
{
    return g_strconcat(step->place == PLACE_SERVICE_VM ? "in the Service VM: " : "", step->command,
                       NULL);
}
