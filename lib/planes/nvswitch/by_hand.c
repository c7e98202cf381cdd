#include "planes/nvswitch/by_hand.h"

#include "audit/audit.h"
#include "planes/nvswitch/name.h"
#include "util/text.h"

static void
record_partition(const struct settings *settings, const char *actor, struct finding finding,
                 const json_t *arguments, const json_t *result, const GError *error)
{
    g_autofree char *device = g_strdup_printf("partition %d", json_int_at(arguments, "id", -1));
    bool active = json_is_true(json_at(arguments, "active"));
    bool changed = json_is_true(json_at(result, "changed"));
    bool was_active = changed ? !active : active;
    bool forced = json_is_true(json_at(arguments, "force"));

    finding.device = device;
    finding.gpus = json_is_array(json_at(result, "gpus")) ? json_at(result, "gpus") : NULL;
    finding.wanted = active ? "active" : "inactive";
    if (error) {
        finding.detail = error->message;
    } else {
        finding.found = was_active ? "active" : "inactive";
        finding.detail = forced ? "by hand, forced" : "by hand";
    }
    audit_record(settings, actor, "change", error ? "failed" : "done", &finding);
}

static void
record_exec(const struct settings *settings, const char *actor, struct finding finding,
            const json_t *arguments, const json_t *result, const GError *error)
{
    g_autofree char *command = text_one_line(json_text_at(arguments, "command"));
    int status = json_int_at(result, "status", -1);
    g_autofree char *ending = g_strdup_printf("exit status %d", status);
    const char *outcome = status == 0 ? "done" : "failed";

    finding.device = "Service VM";
    finding.detail = command;
    if (error) {
        finding.wanted = error->message;
    } else if (result) {
        finding.wanted = ending;
    } else {
        outcome = "started";
    }
    audit_record(settings, actor, "exec", outcome, &finding);
}

void
by_hand_record(const struct settings *settings, const char *actor, const struct host *host,
               const char *action, const json_t *arguments, const json_t *result,
               const GError *error)
{
    struct finding finding = {
        .plane = NVSWITCH_PLANE, .host_id = host->id, .host = host->name, .vm_id = -1};

    if (g_str_equal(action, "exec")) {
        record_exec(settings, actor, finding, arguments, result, error);
    } else if (g_str_equal(action, "set-by-hand") && (result || error) &&
               !error_is(error, ERROR_NOT_FOUND)) {
        record_partition(settings, actor, finding, arguments, result, error);
    }
}
