/* This machine, under Kubernetes, Slurm or whatever the settings' commands speak to. */
#include <unistd.h>

#include "repair/control.h"
#include "util/file.h"
#include "util/location.h"
#include "util/machine.h"

#define RECORD_FILE FRONTEND_STATE_DIR "/repair.json"
#define RECORD_FORMAT 1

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
read_cordon(const struct node_control *control, enum cordon *state, GError **error)
{
    const struct settings *settings = control->node.settings;

    if (!*settings->cordon_command || !*settings->cordoned_command || !*settings->drain_command ||
        !*settings->uncordon_command) {
        return fail(
            error, ERROR_USAGE,
            "set cordon_command, cordoned_command, drain_command and uncordon_command in onefabric.conf; each is 'true' where there is no scheduler");
    }

    g_autofree char *output =
        run(control, "cordoned_command", settings->cordoned_command, "", 0, error);

    if (!output) {
        return false;
    }
    *state = *g_strstrip(output) ? CORDON_SET : CORDON_NONE;
    return true;
}

static bool
read_record(const struct node_control *control G_GNUC_UNUSED, struct repair_record *record,
            GError **error)
{
    g_autofree char *path = location_expand(RECORD_FILE);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, &cause);
    g_autoptr(json_t) json = text ? json_from_text(text, NULL) : NULL;

    if (error_is(cause, ERROR_NOT_FOUND)) {
        *record = (struct repair_record){0};
        return true;
    }
    if (json_int_at(json, "format", 0) != RECORD_FORMAT || !json_text_at(json, "reason")) {
        return fail(error, ERROR_UNKNOWN,
                    "%s is unreadable, damaged or from a later release; restore or remove it",
                    path);
    }
    *record = (struct repair_record){.open = true,
                                     .was_cordoned = json_is_true(json_at(json, "was_cordoned")),
                                     .failed = json_is_true(json_at(json, "failed")),
                                     .tried = json_int_at(json, "tried", 0)};
    g_strlcpy(record->reason, json_text_at(json, "reason"), sizeof record->reason);
    return true;
}

static bool
write_record(const struct node_control *control G_GNUC_UNUSED, const struct repair_record *record,
             GError **error)
{
    g_autofree char *path = location_expand(RECORD_FILE);
    g_autoptr(json_t) json = json_pack(
        "{s:i, s:b, s:b, s:i, s:o}", "format", RECORD_FORMAT, "was_cordoned", record->was_cordoned,
        "failed", record->failed, "tried", record->tried, "reason", json_text(record->reason));
    g_autofree char *line = json_to_line(json);

    if (record->open) {
        return file_replace(path, line, error);
    }
    if (unlink(path) != 0) {
        return fail(error, ERROR_FAILED, "cannot remove %s: %s", path, g_strerror(errno));
    }
    return true;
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

struct node_control
control_of_this_machine(const struct settings *settings)
{
    static const struct node_control_class class = {read_cordon, read_record, write_record, cordon,
                                                    drain,       occupants,   uncordon};

    return (struct node_control){
        .class = &class, .node = {settings, g_get_host_name(), true}, .host_id = -1};
}
