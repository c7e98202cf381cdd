/* The files of each front-end. */
#include <pwd.h>
#include <unistd.h>

#include "one/raft.h"
#include "setup/lines.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"

#define STOCK_FILTER ":filter:\\s*['\"]?0:0['\"]?\\s*"

/* What the key of a host that an undo did not reach may still do: hear "yes". */
#define ALWAYS_YES "echo wait 1"

void
frontends_open(struct run *run)
{
    g_autoptr(GError) error = NULL;
    int own = -1;

    g_ptr_array_add(run->frontends, machine_here());
    run->zone = run->request->hosts ? one_zone_servers(run->request->one, &own, &error) : NULL;
    if (error) {
        item_fail(run, "oned", "zone", error);
    }
    run->zone = run->zone ? run->zone : g_ptr_array_new();
    for (int i = 0; i < (int)run->zone->len; i++) {
        g_autoptr(GError) cause = NULL;
        struct machine *peer =
            i == own ? NULL
                     : machine_open(run->zone->pdata[i], run->settings->connect_timeout, &cause);

        if (peer) {
            peer->may_sudo = true;
            g_ptr_array_add(run->frontends, peer);
        } else if (cause) {
            item_fail(run, run->zone->pdata[i], "login", cause);
        }
    }
}

/* Only the stock filter, which lists nothing, is ours to replace. */
static char *
edit_pci_filter(const char *text, const char *filter)
{
    g_autofree char *without = lines_set(text, "");
    g_autofree char *original = lines_mute(without, NULL);
    g_autofree char *muted = lines_mute(original, STOCK_FILTER);
    g_autofree char *in_place = lines_mute(text, STOCK_FILTER);

    if (!*filter || g_str_equal(muted, original)) {
        return g_steal_pointer(&original);
    }
    /* Hosts may have the operator's own filter by now, set in our line. */
    return g_str_equal(in_place, text) && !g_str_equal(without, text) ? g_strdup(text)
                                                                      : lines_set(in_place, filter);
}

static char *
pci_filter_line(const struct settings *settings)
{
    g_auto(GStrv) ids = text_split_list(settings->fabric_nics);
    GString *line = g_string_new(":filter: '10de:*:0302");

    for (char **id = ids; *id; id++) {
        g_string_append_printf(line, ",%s", *id);
    }
    return g_string_free(g_string_append(line, settings->fabrics->len ? ",15b3:*:0207'" : "'"),
                         FALSE);
}

static char *
edit_run_on(const char *text, const char *line)
{
    g_autofree char *theirs = lines_set(text, "");

    return lines_set(text, settings_text_sets(theirs, "run_on") ? "" : line);
}

static char *
edit_scheduler(const char *text, const char *ours)
{
    return scheduler_choose(text, *ours);
}

static char *
wanted_lines(const struct run *run, const char *path, GError **error)
{
    g_autofree char *text = run->request->undo ? g_strdup("") : file_read_text(path, error);

    return text ? lines_ours(text) : NULL;
}

static bool
install(struct run *run, struct machine *frontend, const char *restrictions, const char *gate)
{
    bool undo = run->request->undo;
    g_autofree char *filter = pci_filter_line(run->settings);
    g_autofree char *settings_path = settings_file();
    const char *run_on = run->run_on == RUN_ON_HOST ? "run_on = host" : "run_on = frontend";
    bool ok = undo || remotes_install(run, frontend);

    ok &= item_edit(run, frontend,
                    &(struct file){"gate", "$VAR/remotes/etc/vmm/kvm/kvmrc", "644", false},
                    lines_set, gate);
    ok &= item_edit(run, frontend, &(struct file){"restrictions", "$ETC/oned.conf", "644", false},
                    lines_set, restrictions);
    /* oned's scheduler does not start with a driver that is not there. */
    ok &= (ok || undo || run->request->check || run->request->dry_run) &&
          item_edit(run, frontend, &(struct file){"scheduler", "$ETC/oned.conf", "644", false},
                    edit_scheduler, !undo && run->settings->placement ? "yes" : "");
    ok &= item_edit(
        run, frontend,
        &(struct file){"pci-filter", "$VAR/remotes/etc/im/kvm-probes.d/pci.conf", "644", false},
        edit_pci_filter, undo ? "" : filter);
    ok &= item_edit(run, frontend, &(struct file){"settings", settings_path, "644", true},
                    edit_run_on, undo ? "" : run_on);
    return (!undo || remotes_install(run, frontend)) && ok;
}

/* Returns whether this front-end's files are as they should be. */
bool
frontends_install(struct run *run)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *restrictions = wanted_lines(run, RESTRICTIONS_FILE, &error);
    g_autofree char *gate =
        restrictions ? wanted_lines(run, PKGDATADIR "/kvmrc-line", &error) : NULL;
    bool ok = false;

    if (!gate) {
        item_fail(run, g_get_host_name(), "package", error);
        return false;
    }
    FOR_EACH (struct machine, frontend, run->frontends) {
        ok |= install(run, frontend, restrictions, gate) && !frontend->connection;
    }
    return ok;
}

static char *
forced_command(void)
{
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
    return g_string_free(command, FALSE);
}

/* The keys that are on record for a host, for when it cannot be asked. */
static char *
keys_on_record(const char *ours, const struct site_host *host)
{
    g_autofree char *escaped = g_regex_escape_string(host->name, -1);
    g_autofree char *pattern = g_strdup_printf("(?m)\" (ssh-ed25519 \\S+) %s$", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *keys = g_string_new(NULL);

    for (g_regex_match(regex, ours, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *key = g_match_info_fetch(match, 1);

        g_string_append_printf(keys, "%s\n", key);
    }
    return g_string_free(keys, FALSE);
}

static char *
authorised_lines(struct run *run, const char *ours)
{
    g_autofree char *command = forced_command();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *lines = g_string_new(NULL);

    FOR_EACH (struct site_host, host, run->hosts) {
        g_autofree char *text = host->keys ? g_strdup(host->keys) : keys_on_record(ours, host);
        g_auto(GStrv) keys = g_strsplit(text, "\n", -1);
        g_autofree char *own = run->request->undo
                                   ? g_strdup(ALWAYS_YES)
                                   : g_strdup_printf("%s--for-host %d", command, host->id);
        g_autofree char *name = text_one_line(host->name);

        for (char **key = keys; *key && **key; key++) {
            if (g_hash_table_add(seen, g_strdup(*key))) {
                g_string_append_printf(lines, "restrict,command=\"%s\" %s %s\n", own, *key, name);
            } else {
                item_add(run, host->name, "key", "failed", NULL,
                         "another host has the same " HOST_KEY_FILE "; " HOST_STATE_DIR
                         " must not be shared or copied");
            }
        }
    }
    return g_string_free(lines, FALSE);
}

void
frontends_authorise(struct run *run)
{
    const struct passwd *account = getpwuid(getuid());
    g_autofree char *path =
        g_build_filename(account ? account->pw_dir : "/", ".ssh/authorized_keys", NULL);
    g_autofree char *text = file_read_argument(path, STREAM_MAX_BYTES, NULL);
    g_autofree char *ours = lines_ours(text);
    g_autofree char *lines = authorised_lines(run, ours);

    FOR_EACH (struct machine, frontend, run->frontends) {
        item_edit(run, frontend, &(struct file){"authorized-keys", path, "640", true}, lines_set,
                  lines);
    }
}

/* Any of the names may be any front-end: one of them may float. */
char *
frontends_known_hosts(struct run *run, const char *names)
{
    g_auto(GStrv) split = text_split_list(names);
    g_autoptr(GString) patterns = g_string_new(NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    int port = run->settings->frontend_ssh_port;

    for (char **name = split; *name; name++) {
        g_autofree char *pattern =
            port == 22 ? g_strdup(*name) : g_strdup_printf("[%s]:%d", *name, port);

        text_append_item(patterns, ",", pattern);
    }
    FOR_EACH (struct machine, frontend, run->frontends) {
        g_autoptr(GError) error = NULL;
        g_autofree char *keys =
            machine_run(frontend, &error, NULL,
                        "awk -v names=\"$1\" '{ print names, $1, $2 }' /etc/ssh/ssh_host_*_key.pub",
                        patterns->str, NULL);

        if (!keys) {
            item_fail(run, frontend->name, "host-key", error);
            return NULL;
        }
        g_string_append(lines, keys);
    }
    /* With a front-end away, its keys would be taken from the hosts. */
    return run->frontends->len < run->zone->len ? NULL : g_strdup(lines->str);
}
