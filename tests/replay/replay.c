#include "replay/replay.h"

#include "audit/audit.h"
#include "fake/clock.h"
#include "jobs/list.h"
#include "replay/replies.h"
#include "selftest/scrub.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"

#define READING_COMMANDS "verify|reach|audit|doctor|why|wiring"
#define SETTINGS_FILES "\\$ETC/onefabric(\\.conf|/(fabrics|domains)/\\w[\\w.-]*\\.conf)"

/* A bundle comes from outside, so none of its paths may lead anywhere on this machine. */
static bool
is_kept(const char *line)
{
    return text_matches("(partitions_file|remotes_dir|\\w*m_?key\\w*) = .*", line) ||
           text_matches("(?!auth |security )\\w+ = [^/]*", line);
}

static bool
write_settings(const char *name, const char *text, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    g_autofree char *path = location_expand(name);
    g_autofree char *password = location_expand("$ETC/password");

    if (!text_matches(SETTINGS_FILES, name)) {
        return fail(error, ERROR_USAGE, "'%.80s' is not a file of settings", name);
    }
    for (char **line = lines; *line; line++) {
        if (is_kept(*line)) {
            g_string_append_printf(kept, "%s\n", *line);
        }
    }
    if (strstr(name, "/fabrics/")) {
        g_string_append_printf(kept, "url = https://ufm.invalid\npassword_file = %s\n", password);
    }
    if (strstr(name, "/domains/")) {
        g_string_append(kept, "security = plain\n");
    }
    return file_replace_with_mode(password, "oneadmin:none\n", 0600, error) &&
           file_replace(path, kept->str, error);
}

/* A message may name a file of settings, which is elsewhere here.  Takes 'outcome'. */
static json_t *
with_usual_paths(json_t *outcome)
{
    g_autofree char *line = json_to_line(outcome);
    g_autofree char *own = location_expand("$ETC");
    g_autoptr(GString) text = g_string_new(line);

    json_decref(outcome);
    g_string_replace(text, own, "/etc/one", 0);
    return json_from_text(text->str, NULL);
}

static json_t *
replay_command(const struct job_context *context, const json_t *record)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(job_call_t) call = jobs_call_from_command(json_at(record, "command"), NULL, &error);
    json_t *unanswered = json_array();

    replies_serve(json_at(record, "replies"), unanswered);

    json_t *outcome = call ? job_call_outcome(call, context) : job_outcome_of_error(error);

    outcome = with_usual_paths(outcome);
    scrub_json(outcome);
    return json_pack(
        "{s:O, s:b, s:O, s:o, s:o}", "command", json_at(record, "command"), "same",
        json_equal(outcome, json_at(record, "outcome")) && !json_array_size(unanswered), "recorded",
        json_at(record, "outcome"), "replayed", outcome, "unanswered", unanswered);
}

static bool
may_replay(const json_t *record)
{
    const json_t *words = json_at(record, "command");

    for (size_t i = 1; i < json_array_size(words); i++) {
        if (!text_matches("--(host|vm|json)|discover|(?!-)[\\w .:]*\\d[\\w .:]*",
                          json_string_value(json_array_get(words, i)))) {
            return false;
        }
    }
    return text_matches(READING_COMMANDS, json_string_value(json_array_get(words, 0)));
}

static json_t *
replay_in_place(const json_t *bundle, GError **error)
{
    const json_t *commands = json_at(bundle, "commands");
    g_autofree char *auth = location_expand("$ETC/password");
    const char *name = NULL;
    json_t *text = NULL;

    json_object_foreach (json_at(bundle, "settings"), name, text) {
        if (!write_settings(name, json_string_value(text), error)) {
            return NULL;
        }
    }
    g_setenv("ONE_AUTH", auth, TRUE);

    g_autoptr(settings_t) settings = settings_load(error);
    g_autoptr(one_t) one = settings ? one_open(settings->connect_timeout, error) : NULL;
    const struct job_context context = {
        .settings = settings, .planes = all_planes, .one = one, .actor = "replay"};
    json_t *rows = one ? json_array() : NULL;

    for (size_t i = 0; rows && i < json_array_size(commands); i++) {
        if (may_replay(json_array_get(commands, i))) {
            json_array_append_new(rows, replay_command(&context, json_array_get(commands, i)));
        }
    }
    return rows;
}

static void
drop_record(const char *line G_GNUC_UNUSED)
{
}

json_t *
replay_bundle(const json_t *bundle, GError **error)
{
    static const struct system_log_class no_log = {drop_record};

    if (json_int_at(bundle, "format", 0) != 1) {
        error_set(error, ERROR_USAGE, "this is not a selftest's bundle of format 1");
        return NULL;
    }

    g_autofree char *directory = g_dir_make_tmp("onefabric-XXXXXX", error);

    if (!directory) {
        return NULL;
    }
    g_setenv("ONE_LOCATION", directory, TRUE);
    g_unsetenv("ONEFABRIC_CONF");
    fake_clock_start();
    audit_use_system_log(&no_log);
    replies_install();

    json_t *rows = replay_in_place(bundle, error);

    g_spawn_sync(NULL, (char *[]){"rm", "-rf", directory, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL,
                 NULL, NULL, NULL, NULL, NULL);
    return rows;
}
