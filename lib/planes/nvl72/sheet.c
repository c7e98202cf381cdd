#include "planes/nvl72/sheet.h"

#include "util/text.h"

#define UID "GPU UID (platform.gpu_fabric_guid)"
#define CHASSIS "chassis serial (platform.chassis_serial_number)"
#define TRAY "tray index (platform.tray_index)"
#define MODULE "module id (platform.module_id)"
#define DOMAIN "domain UUID (fabric.clusterUuid)"

/* A spreadsheet keeps 15 digits of a number.  It shows the rest as zeros or an exponent, and may
 * add separators. */
#define WITH_EXPONENT "\\d([.,]\\d+)?[Ee]\\+\\d+"
#define ROUNDED "[1-9]\\d{14}0{2,}"
#define FORMATTED "\\d{1,3}([., ]\\d{3}){2,}|\\d+[.,]0+"

#define NOT_AVAILABLE "\\[.*\\]|N/A"

static bool
check_given(const char *cell, const char *noun, GError **error)
{
    if (text_matches(NOT_AVAILABLE, cell)) {
        return fail(
            error, ERROR_USAGE,
            "nvidia-smi has '%.40s' for the %s; ask it again on a GB200 or GB300 tray whose GPUs have joined the fabric",
            cell, noun);
    }
    return true;
}

static bool
check_not_mangled(const char *cell, const char *pattern, const char *noun, GError **error)
{
    if (text_matches(pattern, cell)) {
        return fail(
            error, ERROR_USAGE,
            "a spreadsheet seems to have changed the %s to '%.40s'; give it as nvidia-smi wrote it",
            noun, cell);
    }
    return true;
}

/* NVOS shows a UID in decimal.  Up to 16 digits could as well be hexadecimal. */
static char *
read_uid(const char *cell, GError **error)
{
    guint64 uid = 0;

    if (!check_given(cell, UID, error) ||
        !check_not_mangled(cell, WITH_EXPONENT "|" ROUNDED, UID, error)) {
        return NULL;
    }
    if (text_matches("(0[xX])?0+", cell)) {
        error_set(error, ERROR_USAGE,
                  "its GPU UID is 0, as on a server that is no GB200 or GB300 tray; leave it out");
        return NULL;
    }
    if (text_matches("\\d{1,16}", cell)) {
        error_set(
            error, ERROR_USAGE,
            "the GPU UID %s could be decimal or hexadecimal; write it in hexadecimal, after 0x",
            cell);
        return NULL;
    }
    if (text_matches("\\d+", cell) &&
        g_ascii_string_to_unsigned(cell, 10, 1, G_MAXUINT64, &uid, NULL)) {
        return g_strdup_printf("0x%016" G_GINT64_MODIFIER "x", uid);
    }
    return g_strdup(cell);
}

static char *
read_chassis(const char *cell, GError **error)
{
    if (!check_given(cell, CHASSIS, error) ||
        !check_not_mangled(cell, WITH_EXPONENT "|" FORMATTED, CHASSIS, error)) {
        return NULL;
    }
    return g_strdup(cell);
}

static char *
read_tray(const char *cell, GError **error)
{
    return check_given(cell, TRAY, error) ? g_strdup(cell) : NULL;
}

static char *
read_module(const char *cell, GError **error)
{
    return check_given(cell, MODULE, error) ? g_strdup(cell) : NULL;
}

static char *
read_domain(const char *cell, GError **error)
{
    if (text_matches("[0-]+", cell)) {
        error_set(
            error, ERROR_USAGE,
            "its domain UUID is 0, so the GPU has not joined the fabric; write the UUID of its domain, which 'onefabric fabric show NAME' gives");
        return NULL;
    }
    return check_given(cell, DOMAIN, error) ? g_strdup(cell) : NULL;
}

static bool
differs(const struct wire *old, const struct wire *new, const char *attribute)
{
    return !g_str_equal(wire_value(old, attribute), wire_value(new, attribute));
}

static char *
explain_change(const struct wire *old, const struct wire *new)
{
    if (differs(old, new, "GPU_UID")) {
        return g_strdup(
            "its GPUs have other UIDs now, so its tray was replaced; if not, the rows are another host's");
    }
    if (differs(old, new, "CHASSIS") || differs(old, new, "TRAY")) {
        return g_strdup_printf(
            "its tray has moved from tray %s of chassis %s to tray %s of chassis %s",
            wire_value(old, "TRAY"), wire_value(old, "CHASSIS"), wire_value(new, "TRAY"),
            wire_value(new, "CHASSIS"));
    }
    return NULL;
}

const struct role_sheet nvl_sheet = {
    .columns =
        {
            {.noun = UID, .sure = "(platform)?gpufabricguid|gpuuid", .read = read_uid},
            {.noun = CHASSIS,
             .sure = "(platform)?chassisserial(number)?",
             .likely = "chassis",
             .read = read_chassis},
            {.noun = TRAY, .sure = "(platform)?trayindex", .likely = "tray", .read = read_tray},
            {.noun = MODULE,
             .sure = "(platform)?moduleid",
             .likely = "module",
             .read = read_module},
            {.noun = DOMAIN, .sure = "(fabric)?clusteruuid|domainuuid", .read = read_domain},
        },
    .explain_change = explain_change,
};
