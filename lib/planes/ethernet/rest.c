/* NVUE's revisions through its REST API. */
#include "planes/ethernet/nvue.h"
#include "planes/ethernet/nvue_http.h"
#include "planes/ethernet/revision.h"
#include "util/text.h"

#define POLL_MS 100

/* Takes 'change'. */
static bool
update_revision(struct nvue *nvue, const char *id, json_t *change, deadline_t deadline,
                GError **error)
{
    g_autoptr(json_t) body = change;
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);
    g_autoptr(json_t) reply =
        nvue_request(nvue, deadline, error, "PATCH", body, "/revision/%s", escaped);

    return reply != NULL;
}

static bool
answer(struct nvue *nvue, const char *id, const char *question, bool yes, deadline_t deadline,
       GError **error)
{
    return update_revision(nvue, id, json_pack("{s:s+}", "state", question, yes ? "_yes" : "_no"),
                           deadline, error);
}

static bool
rest_find_busy(struct nvue *nvue, char **busy, deadline_t deadline, GError **error)
{
    g_autoptr(json_t) revisions = nvue_request(nvue, deadline, error, "GET", NULL, "/revision");
    const char *id = NULL;
    json_t *revision = NULL;

    json_object_foreach (revisions, id, revision) {
        const char *state = json_text_at(revision, "state");
        const char *message = json_text_at(revision, "message");
        enum revision_phase phase = revision_phase(state);

        if (phase == REVISION_WORKING || phase == REVISION_ASKING) {
            /* We hold the lock, so whoever of us made this one is dead. */
            if (phase == REVISION_ASKING && message &&
                g_str_has_prefix(message, NVUE_MESSAGE_PREFIX)) {
                answer(nvue, id, state, false, deadline, NULL);
            }
            *busy = g_strdup(id);
            break;
        }
    }
    return revisions != NULL;
}

static char *
rest_list_revisions(struct nvue *nvue, deadline_t deadline, GError **error)
{
    g_autoptr(json_t) revisions = nvue_request(nvue, deadline, error, "GET", NULL, "/revision");

    if (!revisions) {
        return NULL;
    }
    return json_dumps(revisions, JSON_COMPACT | JSON_SORT_KEYS);
}

static json_t *
rest_read_applied(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return nvue_request(nvue, deadline, error, "GET", NULL, "/?rev=applied&filled=false");
}

static json_t *
rest_read_system(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return nvue_request(nvue, deadline, error, "GET", NULL, "/system");
}

static json_t *
rest_read_port(struct nvue *nvue, const char *port, deadline_t deadline, GError **error)
{
    return nvue_request(nvue, deadline, error, "GET", NULL, "/interface/%s", port);
}

static json_t *
rest_list_ports(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return nvue_request(nvue, deadline, error, "GET", NULL, "/interface");
}

static json_t *
rest_read_state(struct nvue *nvue, const char *path, const char *view, deadline_t deadline,
                GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    json_t *state = nvue_request(nvue, deadline, error, "GET", NULL, "/%s%s%s", escaped,
                                 view ? "?view=" : "", view ? view : "");

    /* The view is all that can be wrong with such a request. */
    if (view && error && error_is(*error, ERROR_FAILED)) {
        (*error)->code = ERROR_NOT_FOUND;
    }
    return state;
}

static bool
edit(struct nvue *nvue, const json_t *patch, deadline_t deadline, GError **error)
{
    if (!json_object_size(patch)) {
        return true;
    }

    g_autofree char *escaped = g_uri_escape_string(nvue->revision, NULL, FALSE);
    g_autoptr(json_t) reply =
        nvue_request(nvue, deadline, error, "PATCH", patch, "/?rev=%s", escaped);

    return reply != NULL;
}

static bool
rest_stage(struct nvue *nvue, const struct patch *patch, deadline_t deadline, GError **error)
{
    g_autoptr(json_t) created =
        nvue_request(nvue, deadline, error, "POST", NULL, "/revision?base_rev=applied");

    if (!created) {
        return false;
    }
    if (json_object_size(created) != 1) {
        return fail(error, ERROR_UNKNOWN, "NVUE did not name the new revision");
    }
    nvue->revision = g_strdup(json_object_iter_key(json_object_iter(created)));
    return edit(nvue, patch->nulls, deadline, error) && edit(nvue, patch->values, deadline, error);
}

static bool
queue(struct nvue *nvue, const char *id, const char *message, deadline_t deadline, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (update_revision(nvue, id, json_pack("{s:s, s:s}", "state", "apply", "message", message),
                        deadline, &cause)) {
        return true;
    }
    if (!error_is(cause, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    /* The schema of 5.14 has a message here; an older one may not. */
    return update_revision(nvue, id, json_pack("{s:s}", "state", "apply"), deadline, error);
}

/* Returns whether the apply goes on. */
static bool
answer_question(struct nvue *nvue, const char *id, const json_t *revision, deadline_t deadline,
                GError **error)
{
    const char *state = json_text_at(revision, "state");
    g_autofree char *complaint = revision_complaint(revision);
    bool is_warning = g_str_equal(state, "ays");
    bool yes = is_warning && nvue->accept_warnings;

    if (!answer(nvue, id, state, yes, deadline, error)) {
        return false;
    }
    if (yes) {
        return true;
    }
    if (is_warning) {
        return fail(
            error, ERROR_FAILED,
            "revision %s has a warning: %s; resolve it on the leaf, or set leaf_warnings = accept",
            id, complaint);
    }
    return fail(error, ERROR_FAILED,
                "revision %s failed while it was applied: %s; look at the leaf's syslog", id,
                complaint);
}

static bool
await_apply(struct nvue *nvue, const char *id, deadline_t deadline, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);

    do {
        g_autoptr(json_t) reply =
            nvue_request(nvue, deadline, error, "GET", NULL, "/revision/%s", escaped);

        if (!reply) {
            return false;
        }

        const json_t *revision = revision_unwrap(reply, id);
        const char *state = json_text_at(revision, "state");
        enum revision_phase phase = revision_phase(state);

        if (phase == REVISION_ASKING) {
            if (!answer_question(nvue, id, revision, deadline, error)) {
                return false;
            }
        } else if (phase == REVISION_FAILED ||
                   (phase != REVISION_WORKING && revision_has_error(revision))) {
            g_autofree char *complaint = revision_complaint(revision);

            return fail(error, ERROR_FAILED,
                        "revision %s ended as %s: %s; look at the leaf's syslog", id, state,
                        complaint);
        } else if (phase == REVISION_APPLIED && g_str_equal(state, "applied")) {
            /* This leaf does not save by itself. */
            return update_revision(nvue, "applied", json_pack("{s:s}", "state", "save"), deadline,
                                   error);
        } else if (phase == REVISION_APPLIED) {
            return true;
        }
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_UNKNOWN, "no answer in time");
}

static bool
rest_apply(struct nvue *nvue, const char *message, deadline_t deadline, GError **error)
{
    /* From here on it is history, and not to be discarded. */
    g_autofree char *id = g_steal_pointer(&nvue->revision);

    return queue(nvue, id, message, deadline, error) && await_apply(nvue, id, deadline, error);
}

static void
rest_discard(struct nvue *nvue, deadline_t deadline)
{
    g_autofree char *id = g_steal_pointer(&nvue->revision);

    if (id) {
        g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);

        json_decref(nvue_request(nvue, deadline, NULL, "DELETE", NULL, "/revision/%s", escaped));
    }
}

const struct nvue_api nvue_rest = {
    rest_find_busy,  rest_list_revisions, rest_read_applied, rest_read_system, rest_read_port,
    rest_list_ports, rest_read_state,     rest_stage,        rest_apply,       rest_discard,
};
