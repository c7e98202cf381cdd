/* The versions of the driver and of what must equal it: procfs, modinfo, dpkg -l, rpm -qa. */
#include "doctor/reader.h"
#include "util/text.h"

#define VERSION_PATTERN "(\\d{3,4}\\.\\d{1,4}(?:\\.\\d{1,4})?)"
#define NAME_PATTERN "(nvidia-fabric-?manager|libnvidia-nscq|libnvsdm|nvidia-imex)(?:-\\d{3})?"

static const char *const package_names[] = {"Fabric Manager", "NSCQ", "NVSDM", "IMEX"};

static void
set(struct version *version, const char *number, const char *line)
{
    g_strlcpy(version->number, number, sizeof version->number);
    g_strlcpy(version->line, line, sizeof version->line);
}

static void
take_loaded(const struct output_line *reading, char **groups)
{
    set(&reading->diagnosis->loaded, groups[1], reading->line);
}

static void
take_installed(const struct output_line *reading, char **groups)
{
    set(&reading->diagnosis->installed, groups[1], reading->line);
}

static void
take_no_driver(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    diagnosis_find(reading->diagnosis, CHECK_VERSIONS, CAUSE_DRIVER_NOT_LOADED, reading->line,
                   "there is no /proc/driver/nvidia");
}

static void
take_stale_module(const struct output_line *reading, char **groups G_GNUC_UNUSED)
{
    diagnosis_find(
        reading->diagnosis, CHECK_VERSIONS, CAUSE_REBOOT_NEEDED, reading->line,
        "NVML is not of the loaded module's version, which is in /proc/driver/nvidia/version");
}

static enum package
package_of(const char *name)
{
    if (strstr(name, "nscq")) {
        return PACKAGE_NSCQ;
    }
    if (strstr(name, "nvsdm")) {
        return PACKAGE_NVSDM;
    }
    if (strstr(name, "imex")) {
        return PACKAGE_IMEX;
    }
    return PACKAGE_FABRIC_MANAGER;
}

/* An empty transitional package may stand beside the real one, so the driver's version wins. */
static void
take_package(const struct output_line *reading, char **groups)
{
    struct diagnosis *diagnosis = reading->diagnosis;
    struct version *version = &diagnosis->packages[package_of(groups[1])];

    if (!*version->number || !g_str_equal(version->number, diagnosis->loaded.number)) {
        set(version, groups[2], reading->line);
    }
}

static void
take_rpm(const struct output_line *reading, char **groups)
{
    reading->diagnosis->uses_rpm = true;
    if (groups) {
        take_package(reading, groups);
    }
}

static void
take_program(const struct output_line *reading, char **groups)
{
    set(&reading->diagnosis->packages[PACKAGE_FABRIC_MANAGER], groups[1], reading->line);
}

static void
find_mismatch(struct diagnosis *diagnosis, enum cause_id cause, enum package package,
              const char *other_name, const struct version *other)
{
    const struct version *own = &diagnosis->packages[package];

    for (int i = 0; i < 2; i++) {
        diagnosis_find(diagnosis, CHECK_VERSIONS, cause, i ? other->line : own->line,
                       "%s is %s, and %s is %s", package_names[package], own->number, other_name,
                       other->number);
    }
}

static void
compare(struct diagnosis *diagnosis, enum package package)
{
    const struct version *own = &diagnosis->packages[package];
    const struct version *manager = &diagnosis->packages[PACKAGE_FABRIC_MANAGER];
    const struct version *loaded = &diagnosis->loaded;

    if (!*loaded->number) {
        if (*manager->number && !g_str_equal(own->number, manager->number)) {
            find_mismatch(diagnosis, CAUSE_LIBRARY_BEHIND, package, "Fabric Manager", manager);
        }
    } else if (!g_str_equal(own->number, loaded->number)) {
        enum cause_id cause = own == manager ? CAUSE_VERSION_MISMATCH : CAUSE_LIBRARY_BEHIND;

        if (g_str_equal(own->number, diagnosis->installed.number)) {
            /* It matches the driver on disk, which is not the one that is loaded. */
            cause = CAUSE_REBOOT_NEEDED;
        }
        find_mismatch(diagnosis, cause, package, "the loaded driver", loaded);
    }
}

/* One operator has found that the two must be equal.  So that is a fault only where it shows. */
static void
conclude_behind_bridge(struct diagnosis *diagnosis)
{
    const char *wanted = diagnosis->packages[PACKAGE_FABRIC_MANAGER].number;
    const struct version *guest = &diagnosis->guest_driver;

    if (!*wanted) {
        return;
    }
    if (*guest->number && !g_str_equal(guest->number, wanted) &&
        diagnosis->signs[CAUSE_NOT_REGISTERED].count) {
        diagnosis_find(diagnosis, CHECK_REGISTRATION, CAUSE_GUEST_DRIVER, guest->line,
                       "the guest has %s, and needs %s", guest->number, wanted);
    }
    diagnosis_judge(diagnosis, CHECK_VERSIONS, RESULT_PASS,
                    "Fabric Manager %s; guests need the driver of that version", wanted);
}

void
versions_conclude(struct diagnosis *diagnosis)
{
    struct version *manager = &diagnosis->packages[PACKAGE_FABRIC_MANAGER];
    g_autoptr(GString) known = g_string_new(NULL);

    /* Nothing there uses these packages. */
    if (diagnosis_is_switchless(diagnosis)) {
        return;
    }
    if (diagnosis_has_bridge(diagnosis)) {
        conclude_behind_bridge(diagnosis);
        return;
    }

    /* What is installed now counts for more than what an earlier start complained of. */
    if (!*manager->number) {
        *manager = diagnosis->logged_manager;
    }
    if (!*diagnosis->loaded.number) {
        diagnosis->loaded = diagnosis->logged_driver;
    }
    if (*diagnosis->loaded.number) {
        g_string_printf(known, "loaded driver %s", diagnosis->loaded.number);
    }
    for (enum package package = 0; package < PACKAGE_COUNT; package++) {
        if (*diagnosis->packages[package].number) {
            compare(diagnosis, package);
            g_string_append_printf(known, "%s%s %s", known->len ? ", " : "", package_names[package],
                                   diagnosis->packages[package].number);
        }
    }
    if (*diagnosis->loaded.number && (*manager->number || diagnosis->platform == PLATFORM_TRAY)) {
        diagnosis_judge(diagnosis, CHECK_VERSIONS, RESULT_PASS, "%s", known->str);
    } else if (known->len) {
        diagnosis_judge(diagnosis, CHECK_VERSIONS, RESULT_UNKNOWN,
                        "%s; to compare, add the output of %s", known->str,
                        *diagnosis->loaded.number ? "'nv-fabricmanager --version'"
                                                  : "'cat /proc/driver/nvidia/version'");
    }
}

const struct output_reader versions_reader = {
    .rules =
        (const struct rule[]){
            {"NVRM version:", "^NVRM version:.*?\\s" VERSION_PATTERN "\\s", take_loaded},
            {"onefabric-module", "^onefabric-module " VERSION_PATTERN "$", take_installed},
            {"/proc/driver/nvidia/version: No such file", NULL, take_no_driver},
            {"couldn't communicate with the NVIDIA driver", NULL, take_no_driver},
            {"Driver/library version mismatch", NULL, take_stale_module},
            {"i  ", "^[ih]i\\s+" NAME_PATTERN "(?::\\w+)?\\s+(?:\\d+:)?" VERSION_PATTERN "[-+~\\s]",
             take_package},
            {"nv", "^" NAME_PATTERN "-(?:\\d+:)?" VERSION_PATTERN "-\\d", take_rpm},
            {"onefabric-rpm", NULL, take_rpm},
            {"Fabric Manager version is", "Fabric Manager version is *: *" VERSION_PATTERN "$",
             take_program},
            {0}},
};
