#include "planes/ethernet/revision.h"

#include "util/text.h"

enum revision_phase
revision_phase(const char *state)
{
    static const struct {
        const char *states[16];
        enum revision_phase phase;
    } phases[] = {
        {{"apply", "verifying", "verified", "checking", "checked", "readying", "ready", "reloading",
          "reloaded", "ays_yes", "ays_no", "ignore_fail_yes", "ignore_fail_no", "confirm_yes",
          "confirm_no"},
         REVISION_WORKING},
        {{"ays", "ignore_fail", "confirm"}, REVISION_ASKING},
        {{"applied", "applied_and_saved", "auto_save", "auto_saving"}, REVISION_APPLIED},
        {{"invalid", "verify_error", "ready_error", "apply_error", "apply_fail", "ays_fail",
          "confirm_fail"},
         REVISION_FAILED},
    };

    for (size_t i = 0; state && i < G_N_ELEMENTS(phases); i++) {
        if (g_strv_contains(phases[i].states, state)) {
            return phases[i].phase;
        }
    }
    return REVISION_AT_REST;
}

const json_t *
revision_unwrap(const json_t *reply, const char *id)
{
    return json_object_get(reply, "state") ? reply : json_object_get(reply, id);
}

char *
revision_complaint(const json_t *revision)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *progress = json_text_at(revision, "transition/progress");
    const char *key = NULL;
    json_t *issue = NULL;

    json_object_foreach (json_at(revision, "transition/issue"), key, issue) {
        const char *message = json_text_at(issue, "message");

        text_append_item(text, "; ", message ? message : "(no message)");
    }
    return text_one_line(text->len || !progress ? text->str : progress);
}

bool
revision_has_error(const json_t *revision)
{
    const char *key = NULL;
    json_t *issue = NULL;

    json_object_foreach (json_at(revision, "transition/issue"), key, issue) {
        if (g_strcmp0(json_text_at(issue, "severity"), "error") == 0) {
            return true;
        }
    }
    return false;
}
