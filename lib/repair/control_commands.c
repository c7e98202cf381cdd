/* This machine, under Kubernetes, Slurm or whatever the settings' commands speak to. */
#include <unistd.h>

#include "repair/control.h"
#include "util/file.h"
#include "util/location.h"
#include "util/machine.h"

#define CHART_FILE FRONTEND_STATE_DIR "/repair.json"
#define CHART_FORMAT 1

static char *
run(const struct node_control *control, const char *key, const char *command, const char *reason,
    int seconds, GError **error)
{
    g_autoptr(machine_t) machine = machine_here();

    machine->seconds = seconds;

    char *output =
        machine_run(machine, error, NULL, "export NODE=\"$1\" REASON=\"$2\"; sh -c \"$3\"",
                    control->node.name, reason, command, NULL);

    g_prefix_error(error, "%s: ", key);
    return output;
}

static bool
run_quietly(const struct node_control *control, const char *key, const char *command,
            const char *reason, int seconds, GError **error)
{
    g_autofree char *output = run(control, key, command, reason, seconds, error);

    return output != NULL;
}

/* Its output decides, since a status cannot tell "no" from a scheduler that is away. */
static bool
ask_scheduler(const struct node_control *control, struct chart *chart, GError **error)
{
    g_autofree char *output =
        run(control, "cordoned_command", control->node.settings->cordoned_command, "", 0, error);

    *chart = (struct chart){.was_cordoned = output && *g_strstrip(output)};
    return output != NULL;
}

static bool
read_chart(const struct node_control *control, struct chart *chart, GError **error)
{
    const struct settings *settings = control->node.settings;
    g_autofree char *path = location_expand(CHART_FILE);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, &cause);
    g_autoptr(json_t) json = text ? json_from_text(text, NULL) : NULL;

    if (!*settings->cordon_command || !*settings->cordoned_command || !*settings->drain_command ||
        !*settings->uncordon_command) {
        return fail(
            error, ERROR_USAGE,
            "set cordon_command, cordoned_command, drain_command and uncordon_command in onefabric.conf; each is 'true' where there is no scheduler");
    }
    if (error_is(cause, ERROR_NOT_FOUND)) {
        return ask_scheduler(control, chart, error);
    }
    if (json_int_at(json, "format", 0) != CHART_FORMAT || !json_text_at(json, "reason")) {
        return fail(error, ERROR_UNKNOWN,
                    "%s is unreadable, damaged or from a later release; restore or remove it",
                    path);
    }
    *chart =
        (struct chart){true, json_is_true(json_at(json, "was_cordoned")),
                       json_is_true(json_at(json, "failed")), json_int_at(json, "tried", 0), ""};
    g_strlcpy(chart->reason, json_text_at(json, "reason"), sizeof chart->reason);
    return true;
}

static bool
write_chart(const struct node_control *control G_GNUC_UNUSED, const struct chart *chart,
            GError **error)
{
    g_autofree char *path = location_expand(CHART_FILE);
    g_autoptr(json_t) json = json_pack("{s:i, s:b, s:b, s:i, s:o}", "format", CHART_FORMAT,
                                       "was_cordoned", chart->was_cordoned, "failed", chart->failed,
                                       "tried", chart->tried, "reason", json_text(chart->reason));
    g_autofree char *line = json_to_line(json);

    return chart->open ? file_replace(path, line, error)
                       : unlink(path) == 0 || fail(error, ERROR_FAILED, "cannot remove %s: %s",
                                                   path, g_strerror(errno));
}

static bool
cordon(const struct node_control *control, const char *reason, GError **error)
{
    return run_quietly(control, "cordon_command", control->node.settings->cordon_command, reason, 0,
                       error);
}

static bool
drain(const struct node_control *control, GError **error)
{
    const struct settings *settings = control->node.settings;

    return run_quietly(control, "drain_command", settings->drain_command, "",
                       settings->drain_timeout, error);
}

static char *
occupants(const struct node_control *control G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_strdup("");
}

static bool
uncordon(const struct node_control *control, GError **error)
{
    return run_quietly(control, "uncordon_command", control->node.settings->uncordon_command, "", 0,
                       error);
}

const struct node_control_class command_control = {read_chart, write_chart, cordon,
                                                   drain,      occupants,   uncordon};
