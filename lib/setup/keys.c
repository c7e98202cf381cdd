/* The hosts' keys in oneadmin's authorized_keys on each front-end. */
#include <pwd.h>
#include <unistd.h>

#include "setup/lines.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"

/* What the key of a host that an undo did not reach may still do: hear "yes". */
#define ALWAYS_YES "echo wait 1"
#define LINE_START "restrict,command=\""

static char *
authorized_keys_path(void)
{
    const struct passwd *account = getpwuid(getuid());

    return g_build_filename(account ? account->pw_dir : "/", ".ssh/authorized_keys", NULL);
}

/* The line, its key and its host's name; or NULL. */
static char **
split_line(const char *line)
{
    return text_capture("\" (ssh-ed25519 \\S+) (.+)$", line);
}

/* Maps each key that this front-end has authorised to the name of its host. */
static GHashTable *
read_record(void)
{
    g_autofree char *path = authorized_keys_path();
    g_autofree char *text = file_read_argument(path, STREAM_MAX_BYTES, NULL);
    g_autofree char *ours = lines_ours(text);
    g_auto(GStrv) lines = g_strsplit(ours, "\n", -1);
    GHashTable *record = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = split_line(*line);

        if (parts) {
            g_hash_table_insert(record, g_strdup(parts[1]), g_strdup(parts[2]));
        }
    }
    return record;
}

GPtrArray *
keys_host_names(void)
{
    g_autoptr(GHashTable) record = read_record();
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(record), (GCompareFunc)strcmp);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (const GList *name = all; name; name = name->next) {
        if (!name->prev || !g_str_equal(name->prev->data, name->data)) {
            g_ptr_array_add(names, g_strdup(name->data));
        }
    }
    return names;
}

static char *
forced_command(const struct run *run, const struct site_host *host)
{
    if (run->request->undo) {
        return g_strdup(ALWAYS_YES);
    }

    g_autofree char *root = location_root();
    g_autofree char *program = location_expand("$VAR/remotes/onefabric/sync");
    const char *words[][2] = {{"ONE_LOCATION=", root},
                              {"ONE_AUTH=", g_getenv("ONE_AUTH")},
                              {"ONEFABRIC_CONF=", g_getenv("ONEFABRIC_CONF")},
                              {"", program}};
    GString *command = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autofree char *path =
            words[i][1] && *words[i][1] ? g_canonicalize_filename(words[i][1], NULL) : NULL;
        g_autofree char *quoted = path ? g_shell_quote(path) : NULL;

        if (quoted) {
            g_string_append_printf(command, "%s%s ", words[i][0], quoted);
        }
    }
    g_string_replace(command, "\"", "\\\"", 0);
    g_string_append_printf(command, "--for-host %d", host->id);
    return g_string_free(command, FALSE);
}

static void
append_line(GString *lines, const struct run *run, const struct site_host *host, const char *key)
{
    g_autofree char *command = forced_command(run, host);
    g_autofree char *name = text_one_line(host->name);

    g_string_append_printf(lines, LINE_START "%s\" %s %s\n", command, key, name);
}

/* A host's word that a key is its own. */
struct claim {
    const struct site_host *host;
    char *key;
    bool is_on_record;
};

static void
claim_free(void *claim)
{
    g_free(((struct claim *)claim)->key);
    g_free(claim);
}

static void
add_claim(GPtrArray *claims, const struct site_host *host, const char *key, bool is_on_record)
{
    g_ptr_array_add(claims, g_memdup2(&(struct claim){host, g_strdup(key), is_on_record},
                                      sizeof(struct claim)));
}

/* A host that could not be asked keeps what is on record for it. */
static void
add_claims(GPtrArray *claims, const struct site_host *host, GHashTable *record)
{
    g_auto(GStrv) keys = g_strsplit(host->keys ? host->keys : "", "\n", -1);
    g_autoptr(GList) recorded = host->keys ? NULL : g_hash_table_get_keys(record);

    for (char **key = keys; *key && **key; key++) {
        add_claim(claims, host, *key,
                  g_strcmp0(g_hash_table_lookup(record, *key), host->name) == 0);
    }
    for (const GList *key = recorded; key; key = key->next) {
        if (g_str_equal(g_hash_table_lookup(record, key->data), host->name)) {
            add_claim(claims, host, key->data, true);
        }
    }
}

/* A key that several hosts claim stays with the one that it is on record for, and else goes to
 * none: the order of the hosts must not let one take another's place. */
static char *
authorised_lines(struct run *run)
{
    g_autoptr(GHashTable) record = read_record();
    g_autoptr(GPtrArray) claims = g_ptr_array_new_with_free_func(claim_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) disputed = g_hash_table_new(g_str_hash, g_str_equal);
    GString *lines = g_string_new(NULL);

    FOR_EACH (struct site_host, host, run->hosts) {
        add_claims(claims, host, record);
    }
    FOR_EACH (struct claim, claim, claims) {
        if (!g_hash_table_add(seen, claim->key)) {
            g_hash_table_add(disputed, claim->key);
        }
    }
    FOR_EACH (struct claim, claim, claims) {
        if (!claim->is_on_record && g_hash_table_contains(disputed, claim->key)) {
            item_add(run, claim->host->name, "key", "failed", NULL,
                     "another host has the same " HOST_KEY_FILE
                     ", so it is not authorised for this one; remove it here, and repeat this");
            continue;
        }
        append_line(lines, run, claim->host, claim->key);
        if (run->request->undo) {
            item_add(
                run, claim->host->name, "key", "todo", NULL,
                "its gate and its key stay, and the front-end approves every boot there, without isolation; repeat 'sudo onefabric setup --undo' once it is online");
        }
    }
    return g_string_free(lines, FALSE);
}

static bool
put_lines(struct run *run, struct machine *frontend, const char *lines)
{
    g_autofree char *path = authorized_keys_path();

    return item_edit(run, frontend, &(struct file){"authorized-keys", path, "640", true}, lines_set,
                     lines);
}

void
keys_authorise(struct run *run)
{
    g_autofree char *lines = authorised_lines(run);

    FOR_EACH (struct machine, frontend, run->frontends) {
        put_lines(run, frontend, lines);
    }
}

/* Adds the line with the real command, unless its host is gone. */
static void
append_restored(GString *lines, struct run *run, const char *line)
{
    g_auto(GStrv) parts = split_line(line);

    if (!parts) {
        return;
    }
    FOR_EACH (struct site_host, host, run->hosts) {
        if (g_str_equal(host->name, parts[2])) {
            append_line(lines, run, host, parts[1]);
        }
    }
}

static void
end_approval(struct run *run, struct machine *frontend, const char *text)
{
    g_autofree char *ours = lines_ours(text);
    g_auto(GStrv) lines = g_strsplit(ours, "\n", -1);
    g_autoptr(GString) wanted = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);

    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, LINE_START ALWAYS_YES "\"")) {
            append_restored(wanted, run, *line);
            text_append_item(names, ", ", strrchr(*line, ' ') + 1);
        } else {
            g_string_append_printf(wanted, "%s\n", *line);
        }
    }
    if (!names->len) {
        return;
    }
    if (put_lines(run, frontend, wanted->str)) {
        item_add(
            run, frontend->name, "approval", "changed", NULL,
            "boots on %s are no longer approved unchecked; until setup has succeeded, VMs with PCI devices may be refused there",
            names->str);
    } else {
        item_add(
            run, frontend->name, "approval", run->request->dry_run ? "planned" : "failed", NULL,
            "since 'setup --undo', every boot on %s is approved, without isolation; 'sudo onefabric setup' ends that",
            names->str);
    }
}

void
keys_end_approval(struct run *run)
{
    g_autofree char *path = authorized_keys_path();

    FOR_EACH (struct machine, frontend, run->frontends) {
        g_autoptr(GError) error = NULL;
        g_autofree char *text = NULL;

        if (machine_read(frontend, path, &text, &error)) {
            end_approval(run, frontend, text);
        } else {
            item_fail(run, frontend->name, "approval", error);
        }
    }
}
