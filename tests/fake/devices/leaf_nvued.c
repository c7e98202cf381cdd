/* nvued: revisions, their apply, and the REST API. */
#include "fake/devices/leaf_private.h"
#include "util/clock.h"
#include "util/each.h"

#define REVISIONS_KEPT 3
#define QUESTION_SECONDS 20
#define DISK_SECONDS 60

void
leaf_nvued_free_revision(void *pointer)
{
    struct fake_revision *revision = pointer;

    json_decref(revision->config);
    g_free(revision->message);
    g_free(revision->issue);
    g_free(revision);
}

struct fake_revision *
leaf_nvued_revision(const struct fake_leaf *leaf, int id)
{
    FOR_EACH (struct fake_revision, revision, leaf->revisions) {
        if (revision->id == id) {
            return revision;
        }
    }
    return NULL;
}

static bool
is_in(const struct fake_revision *revision, const char *state)
{
    return g_str_equal(revision->state, state);
}

static void
enter(struct fake_revision *revision, const char *state, const char *progress, const char *issue)
{
    revision->state = state;
    revision->progress = progress;
    revision->severity = is_in(revision, "ays") ? "warning" : "error";
    g_free(revision->issue);
    revision->issue = g_strdup(issue);
}

/* A real leaf keeps a longer history, which would only make the tests slow. */
static void
forget_history(struct fake_leaf *leaf)
{
    for (guint i = 0; i + REVISIONS_KEPT < leaf->revisions->len;) {
        struct fake_revision *old = leaf->revisions->pdata[i];
        bool may_be_edited = is_in(old, "pending") && old->id + 10 > leaf->last_id;

        if (may_be_edited || g_queue_find(&leaf->queue, old)) {
            i++;
        } else {
            g_ptr_array_remove_index(leaf->revisions, i);
        }
    }
}

struct fake_revision *
leaf_nvued_create(struct fake_leaf *leaf)
{
    struct fake_revision *revision = g_new0(struct fake_revision, 1);

    revision->id = ++leaf->last_id;
    revision->config = json_incref(leaf->applied);
    enter(revision, "pending", "", NULL);
    g_ptr_array_add(leaf->revisions, revision);
    forget_history(leaf);
    return revision;
}

void
leaf_nvued_set_applied(struct fake_leaf *leaf, json_t *config)
{
    leaf_config_replace(&leaf->applied, config);
    g_clear_pointer(&leaf->applied_text, g_free);
    leaf->last_apply++;
}

static bool
has_passed(gint64 since, int seconds)
{
    return clock_monotonic() - since >= (gint64)seconds * G_USEC_PER_SEC;
}

json_t *
leaf_nvued_on_disk(const struct fake_leaf *leaf)
{
    return has_passed(leaf->saved_at, DISK_SECONDS) ? leaf->saved : leaf->on_disk;
}

void
leaf_nvued_save(struct fake_leaf *leaf, json_t *config)
{
    leaf_config_replace(&leaf->on_disk, leaf_nvued_on_disk(leaf));
    leaf_config_replace(&leaf->saved, config);
    leaf->saved_at = clock_monotonic();
}

bool
leaf_nvued_is_up(const struct fake_leaf *leaf)
{
    int late = leaf->faults.nvued_late_seconds;

    return !leaf->faults.nvued_stopped && (!late || has_passed(leaf->faults_set_at, late));
}

json_t *
leaf_nvued_header(const struct fake_leaf *leaf)
{
    if (leaf->faults.no_header) {
        return NULL;
    }
    return json_pack("{s:s, s:s+}", "model", "VX", "version", "Cumulus Linux ", leaf->release);
}

json_t *
leaf_nvued_system(const struct fake_leaf *leaf)
{
    json_t *system = json_pack("{s:s}", "hostname", "leaf");

    if (leaf->faults.no_release) {
        return system;
    }
    if (strverscmp(leaf->release, "5.14") >= 0) {
        json_put(system, "version/kernel", json_string("6.1.0-cl-1-amd64"));
        json_put(system, "version/product-release", json_string(leaf->release));
    } else if (strverscmp(leaf->release, "5.11") >= 0) {
        json_put(system, "product-release", json_string(leaf->release));
    } else {
        json_put(system, "build", json_sprintf("Cumulus Linux %s", leaf->release));
    }
    return system;
}

static void
start_reload(struct fake_leaf *leaf, struct fake_revision *revision)
{
    leaf->counts.applies++;
    enter(revision, "reloading", "", NULL);
    revision->due = clock_monotonic() + (gint64)leaf->faults.apply_seconds * G_USEC_PER_SEC;
}

/* The worst case for a stale revision: its whole tree replaces the applied one. */
static void
record(struct fake_leaf *leaf, struct fake_revision *revision)
{
    leaf_nvued_set_applied(leaf, revision->config);
    if (leaf->faults.no_auto_save) {
        enter(revision, "applied", "", NULL);
    } else {
        leaf_nvued_save(leaf, revision->config);
        enter(revision, "applied_and_saved", "", NULL);
    }
}

static void
take_answer(struct fake_leaf *leaf, struct fake_revision *revision, bool yes)
{
    if (is_in(revision, "ays") && yes) {
        start_reload(leaf, revision);
    } else if (is_in(revision, "ays")) {
        enter(revision, "ays_fail", "Declined apply after warnings", NULL);
    } else if (yes) {
        record(leaf, revision);
    } else {
        revision->state = "apply_fail";
    }
}

static void
ask(struct fake_leaf *leaf, struct fake_revision *revision, const char *state, const char *question,
    const char *issue)
{
    enter(revision, state, question, issue);
    revision->due = clock_monotonic() + (gint64)QUESTION_SECONDS * G_USEC_PER_SEC;
    if (revision->auto_answer) {
        take_answer(leaf, revision, g_str_equal(revision->auto_answer, "yes"));
    }
}

static void
verify(struct fake_leaf *leaf, struct fake_revision *revision)
{
    const char *refused_vrf = leaf->faults.refuses_vrf;
    g_autofree char *problem = leaf_config_problem(leaf, revision->config);

    if (json_equal(revision->config, leaf->applied)) {
        enter(revision, "invalid", "config apply executed with no config diff", NULL);
    } else if (problem) {
        g_autofree char *issue = g_strconcat("Config invalid at ", problem, NULL);

        enter(revision, "invalid", "Invalid config", issue);
    } else if (leaf->faults.refuses_apply) {
        enter(revision, "invalid", "Invalid config", "Config invalid at qos: not valid");
    } else if (refused_vrf && json_object_get(json_at(revision->config, "vrf"), refused_vrf)) {
        enter(revision, "invalid", "Invalid config", "Config invalid at vrf: not valid");
    } else if (leaf->faults.warns) {
        ask(leaf, revision, "ays", "Are you sure?",
            "The following files have been changed since the last save: /etc/frr/frr.conf");
    } else {
        start_reload(leaf, revision);
    }
}

static void
finish_reload(struct fake_leaf *leaf, struct fake_revision *revision)
{
    if (leaf->faults.apply_fails) {
        ask(leaf, revision, "ignore_fail", "Failure during apply. Ignore?",
            "Unable to reload-or-restart services (frr): Job for frr.service failed.");
        return;
    }
    if (!leaf->faults.loses_apply) {
        leaf_config_replace(&leaf->running, revision->config);
        leaf_links_follow(leaf);
    }
    record(leaf, revision);
}

static bool
is_asking(const struct fake_revision *revision)
{
    return is_in(revision, "ays") || is_in(revision, "ignore_fail");
}

void
leaf_nvued_advance(struct fake_leaf *leaf)
{
    while (!g_queue_is_empty(&leaf->queue)) {
        struct fake_revision *revision = g_queue_peek_head(&leaf->queue);

        if (is_in(revision, "apply")) {
            verify(leaf, revision);
        } else if (!is_in(revision, "reloading") && !is_asking(revision)) {
            g_queue_pop_head(&leaf->queue);
        } else if (clock_monotonic() < revision->due) {
            return;
        } else if (is_asking(revision)) {
            take_answer(leaf, revision, false);
        } else {
            finish_reload(leaf, revision);
        }
    }
}

void
leaf_nvued_queue(struct fake_leaf *leaf, struct fake_revision *revision, const char *message)
{
    g_free(revision->message);
    revision->message = g_strdup(message);
    enter(revision, "apply", "", NULL);
    g_queue_push_tail(&leaf->queue, revision);
    leaf_nvued_advance(leaf);
}

/* Takes 'body'. */
static int
respond(char **reply, int status, json_t *body)
{
    *reply = json_to_line(body);
    json_decref(body);
    return status;
}

static int
refuse(char **reply, int status, const char *detail)
{
    return respond(reply, status, json_pack("{s:s, s:i}", "detail", detail, "status", status));
}

static int
no_such_item(char **reply)
{
    return refuse(reply, 404, "The requested item does not exist.");
}

static json_t *
describe(const struct fake_revision *revision)
{
    json_t *json = json_pack("{s:s, s:{s:{}, s:s}, s:s*}", "state", revision->state, "transition",
                             "issue", "progress", revision->progress, "message", revision->message);

    if (revision->issue) {
        json_put(
            json, "transition/issue/0",
            json_pack("{s:s, s:s}", "message", revision->issue, "severity", revision->severity));
    }
    return json;
}

static json_t *
add_by_id(json_t *object, const struct fake_revision *revision)
{
    char id[16];

    g_snprintf(id, sizeof id, "%d", revision->id);
    json_object_set_new(object, id, describe(revision));
    return object;
}

static struct fake_revision *
find_revision(const struct fake_leaf *leaf, const char *id)
{
    guint64 number = 0;

    if (!g_ascii_string_to_unsigned(id, 10, 1, G_MAXINT, &number, NULL)) {
        return NULL;
    }
    return leaf_nvued_revision(leaf, (int)number);
}

static int
get_applied(struct fake_leaf *leaf, char **reply)
{
    if (!leaf->applied_text) {
        g_autoptr(json_t) shown = json_copy(leaf->applied);

        json_object_set_new(shown, "header", leaf_nvued_header(leaf));
        leaf->applied_text = json_to_line(shown);
    }
    *reply = g_strdup(leaf->applied_text);
    return 200;
}

static int
patch_root(struct fake_leaf *leaf, const char *id, json_t *body, char **reply)
{
    struct fake_revision *revision = find_revision(leaf, id);
    g_autofree char *problem = NULL;

    if (!revision) {
        return no_such_item(reply);
    }

    g_autoptr(json_t) config = leaf_config_patched(leaf, revision->config, body, &problem);

    if (!config) {
        return refuse(reply, 400, problem);
    }
    leaf_config_replace(&revision->config, config);
    return respond(reply, 200, json_incref(leaf->new_schema ? body : config));
}

static int
patch_revision(struct fake_leaf *leaf, struct fake_revision *revision, const json_t *body,
               char **reply)
{
    const char *state = json_text_at(body, "state");
    g_autofree char *yes = g_strconcat(revision->state, "_yes", NULL);
    g_autofree char *no = g_strconcat(revision->state, "_no", NULL);

    if (leaf->faults.no_message && json_object_get(body, "message")) {
        return refuse(reply, 400, "'message' was unexpected");
    }
    if (g_strcmp0(state, "apply") == 0 && !g_queue_find(&leaf->queue, revision)) {
        leaf_nvued_queue(leaf, revision, json_text_at(body, "message"));
        return respond(reply, 200, json_pack("{s:s}", "state", "apply"));
    }
    if (!is_asking(revision) || (g_strcmp0(state, yes) != 0 && g_strcmp0(state, no) != 0)) {
        return refuse(reply, 400, "the revision cannot go to that state");
    }
    take_answer(leaf, revision, g_strcmp0(state, yes) == 0);
    leaf_nvued_advance(leaf);
    return respond(reply, 200, describe(revision));
}

static int
serve_revision(struct fake_leaf *leaf, const char *method, const char *id, const json_t *body,
               char **reply)
{
    struct fake_revision *revision = find_revision(leaf, id);

    if (g_str_equal(method, "PATCH") && g_str_equal(id, "applied") &&
        g_strcmp0(json_text_at(body, "state"), "save") == 0) {
        leaf_nvued_save(leaf, leaf->applied);
        return respond(reply, 200, json_pack("{s:s}", "state", "save"));
    }
    if (!revision) {
        return no_such_item(reply);
    }
    if (g_str_equal(method, "GET") && leaf->new_schema) {
        return respond(reply, 200, describe(revision));
    }
    if (g_str_equal(method, "GET")) {
        return respond(reply, 200, add_by_id(json_object(), revision));
    }
    if (g_str_equal(method, "PATCH")) {
        return patch_revision(leaf, revision, body, reply);
    }
    if (g_str_equal(method, "DELETE") && leaf->new_schema) {
        g_queue_remove(&leaf->queue, revision);
        g_ptr_array_remove(leaf->revisions, revision);
        *reply = g_strdup("");
        return 204;
    }
    return refuse(reply, 405, "The method is not allowed for the requested URL.");
}

static int
get_revisions(const struct fake_leaf *leaf, char **reply)
{
    json_t *all = json_pack("{s:{s:s, s:{s:o}}}", "applied", "state", "applied", "last-apply",
                            "apply-id", json_sprintf("rev_%d_apply_1", leaf->last_apply));

    FOR_EACH (struct fake_revision, revision, leaf->revisions) {
        add_by_id(all, revision);
    }
    return respond(reply, 200, all);
}

static int
get_state(const struct fake_leaf *leaf, const char *target, char **reply)
{
    g_auto(GStrv) parts = g_strsplit(target, "?view=", 2);
    json_t *state = parts[0] ? leaf_state_read(leaf, parts[0], parts[1]) : NULL;

    if (!state) {
        return no_such_item(reply);
    }
    return respond(reply, 200, state);
}

/* What follows 'prefix', or NULL. */
static const char *
after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

int
leaf_nvued_request(struct fake_leaf *leaf, const char *method, const char *target, const char *text,
                   char **reply)
{
    g_autoptr(json_t) body = json_loads(*text ? text : "{}", 0, NULL);
    bool is_get = g_str_equal(method, "GET");

    leaf_nvued_advance(leaf);
    if (leaf->faults.forbidden) {
        return refuse(reply, 403, "You don't have the permission to access this.");
    }
    if (leaf->faults.error_at && leaf->faults.error_at == leaf->calls_since_faults) {
        return refuse(reply, 500, "Try again.");
    }
    if (!json_is_object(body)) {
        return refuse(reply, 400, "Request body is not valid JSON");
    }
    if (is_get && g_str_equal(target, "/nvue_v1/?rev=applied&filled=false")) {
        return get_applied(leaf, reply);
    }
    if (is_get && g_str_equal(target, "/nvue_v1/revision")) {
        return get_revisions(leaf, reply);
    }
    if (g_str_equal(method, "POST") && g_str_equal(target, "/nvue_v1/revision?base_rev=applied")) {
        return respond(reply, 201, add_by_id(json_object(), leaf_nvued_create(leaf)));
    }
    if (g_str_equal(method, "PATCH") && after(target, "/nvue_v1/?rev=")) {
        return patch_root(leaf, after(target, "/nvue_v1/?rev="), body, reply);
    }
    if (after(target, "/nvue_v1/revision/")) {
        return serve_revision(leaf, method, after(target, "/nvue_v1/revision/"), body, reply);
    }
    if (is_get && after(target, "/nvue_v1/")) {
        return get_state(leaf, after(target, "/nvue_v1/"), reply);
    }
    return refuse(reply, 404, "The requested URL was not found on the server.");
}
