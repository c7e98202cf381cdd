/* The 'nv' command.  A patch must be in YAML's JSON form. */
#include "fake/devices/leaf_private.h"
#include "util/clock.h"
#include "util/each.h"

/* In a file, what is to be unset may end in {} as well as in null. */
/* NOLINTBEGIN(misc-no-recursion): jansson bounds the depth. */
static json_t *
as_nulls(json_t *tree)
{
    const char *key = NULL;
    json_t *value = NULL;

    if (!json_object_size(tree)) {
        return json_null();
    }

    json_t *nulls = json_object();

    json_object_foreach (tree, key, value) {
        json_object_set_new(nulls, key, as_nulls(value));
    }
    return nulls;
}
/* NOLINTEND(misc-no-recursion) */

static int
patch(struct fake_leaf *leaf, const char *file, GString *err)
{
    g_autoptr(json_t) items = json_loads(file, 0, NULL);
    struct fake_revision *revision = leaf_nvued_revision(leaf, leaf->cli_revision);

    if (!json_is_array(items)) {
        g_string_append(err, "Error: Failed to parse YAML file\n");
        return 1;
    }
    if (!revision) {
        revision = leaf_nvued_create(leaf);
        leaf->cli_revision = revision->id;
    }
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        g_autoptr(json_t) change = json_incref(json_object_get(item, "set"));
        g_autofree char *problem = NULL;

        if (!change) {
            change = as_nulls(json_object_get(item, "unset"));
        }

        g_autoptr(json_t) config = leaf_config_patched(leaf, revision->config, change, &problem);

        if (!config) {
            g_string_append_printf(err, "Error: %s\n", problem);
            return 1;
        }
        leaf_config_replace(&revision->config, config);
    }
    return 0;
}

static int
apply(struct fake_leaf *leaf, char **options, GString *out)
{
    int id = leaf->cli_revision;
    struct fake_revision *revision = leaf_nvued_revision(leaf, id);
    const char *message = NULL;

    if (!revision) {
        g_string_append(out, "config apply executed with no config diff\n");
        return 0;
    }
    for (char **option = options; *option; option++) {
        if (g_str_equal(*option, "-m")) {
            message = option[1];
        }
    }
    revision->auto_answer =
        g_strv_contains((const char *const *)options, "--assume-yes") ? "yes" : "no";
    leaf_nvued_queue(leaf, revision, message);
    while (g_queue_find(&leaf->queue, revision)) {
        g_mutex_unlock(&leaf->mutex);
        clock_sleep(G_USEC_PER_SEC / 10);
        g_mutex_lock(&leaf->mutex);
        leaf_nvued_advance(leaf);
    }
    revision = leaf_nvued_revision(leaf, id);
    if (!revision) {
        return 1;
    }
    if (g_str_has_prefix(revision->state, "applied")) {
        leaf->cli_revision = 0;
        g_string_append_printf(out, "%s [rev_id: %d]\n", revision->state, id);
        return 0;
    }
    g_string_append_printf(out, "%s [rev_id: %d]\n  %s\n", revision->progress, id,
                           revision->issue ? revision->issue : "");
    /* Other failures end with status 0, as has been seen on real switches. */
    return g_str_equal(revision->state, "invalid") ? 1 : 0;
}

/* Takes 'value'. */
static int
show(json_t *value, GString *out)
{
    g_autofree char *text = json_to_line(value);

    g_string_append_printf(out, "%s\n", text);
    json_decref(value);
    return 0;
}

/* 'words' are those of a path, perhaps "--view VIEW", and "-o json". */
static int
show_state(const struct fake_leaf *leaf, char **words, GString *out, GString *err)
{
    g_autoptr(GString) path = g_string_new(*words++);

    for (; **words != '-'; words++) {
        g_string_append_printf(path, "/%s", *words);
    }

    json_t *data =
        leaf_state_read(leaf, path->str, g_str_equal(*words, "--view") ? words[1] : NULL);

    if (!data) {
        g_string_append(err, "Error: The requested item does not exist.\n");
        return 1;
    }
    return show(data, out);
}

static int
clear_flaps(struct fake_leaf *leaf, const char *port, GString *out)
{
    json_t *physical = json_object_get(leaf->ports, port);

    if (g_strcmp0(json_text_at(physical, "protodown"), "linkflap") == 0) {
        json_object_del(physical, "protodown");
    }
    g_string_append(out, "Action succeeded\n");
    return 0;
}

static int
list_revisions(const struct fake_leaf *leaf, GString *out)
{
    g_string_append(out, "Rev ID    State              Apply ID          Message\n"
                         "--------  -----------------  ----------------  -------\n");
    FOR_EACH (struct fake_revision, revision, leaf->revisions) {
        g_string_append_printf(out, "%-10d%-37s%s\n", revision->id, revision->state,
                               revision->message ? revision->message : "");
    }
    g_string_append_printf(out, "applied   applied            rev_%d_apply_1\n", leaf->last_apply);
    return 0;
}

int
leaf_nv_run(struct fake_leaf *leaf, char **words, const char *file, GString *out, GString *err)
{
    g_autofree char *line = g_strjoinv(" ", words);

    leaf_nvued_advance(leaf);
    if (!leaf_nvued_is_up(leaf)) {
        g_string_append(err, "Error: Could not connect to nvued.\n");
        return 1;
    }
    if (g_str_equal(line, "config show -o json")) {
        return show(
            json_pack("[{s:o*}, {s:O}]", "header", leaf_nvued_header(leaf), "set", leaf->applied),
            out);
    }
    if (g_pattern_match_simple("action clear interface * link flap-protection violation", line)) {
        return clear_flaps(leaf, words[3], out);
    }
    if (g_pattern_match_simple("show * -o json", line)) {
        return show_state(leaf, words + 1, out, err);
    }
    if (g_str_equal(line, "config revision")) {
        return list_revisions(leaf, out);
    }
    if (g_str_has_prefix(line, "config patch ")) {
        return patch(leaf, file, err);
    }
    if (g_str_has_prefix(line, "config apply")) {
        return apply(leaf, words + 2, out);
    }
    if (g_str_equal(line, "config detach")) {
        leaf->cli_revision = 0;
        return 0;
    }
    if (g_str_equal(line, "config save")) {
        leaf_nvued_save(leaf, leaf->applied);
        g_string_append(out, "saved\n");
        return 0;
    }
    g_string_append_printf(err, "Invalid Command: %s\n", line);
    return 1;
}
