/* The files of each host.  All are oneadmin's, so that setup needs no root there. */
#include "remote/starts.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"
#include "util/text.h"

#define PUBLIC_KEY "ssh-ed25519 [A-Za-z0-9+/]{68}\n"

struct host_step {
    struct run *run;
    void (*work)(struct run *, struct site_host *, struct machine *, const void *);
    const void *context;
};

static void
run_on_host(void *item, void *context)
{
    struct site_host *host = item;
    const struct host_step *step = context;
    g_autoptr(GError) error = NULL;

    if (!host->reached) {
        return;
    }

    g_autoptr(machine_t) machine =
        machine_open(host->name, step->run->settings->connect_timeout, &error);

    if (machine) {
        step->work(step->run, host, machine, step->context);
    } else {
        host->reached = false;
        item_fail(step->run, host->name, "login", error);
    }
}

/* A host that has failed once is left out. */
void
hosts_each(struct run *run,
           void (*step)(struct run *, struct site_host *, struct machine *, const void *),
           const void *context)
{
    parallel_each(run->hosts, PARALLEL_CONNECTIONS, run_on_host,
                  &(struct host_step){run, step, context});
}

/* A host without a mode enforces as soon as it has the gate.  One that has it already goes on. */
static char *
edit_mode(const char *text, const char *has_gate)
{
    return g_strdup(text || *has_gate ? text : "observe\n");
}

static char *
read_keys(struct machine *machine, GError **error)
{
    g_autofree char *keys = machine_run(
        machine, error, NULL,
        "for key in \"$1\" \"$1.new\"; do [ ! -e \"$key\" ] || ssh-keygen -y -P '' -f \"$key\" | cut -d' ' -f1,2; done",
        HOST_KEY_FILE, NULL);

    if (keys && !text_matches("(" PUBLIC_KEY "){0,2}", keys)) {
        error_set(error, ERROR_FAILED, HOST_KEY_FILE " is not an Ed25519 key; remove it");
        return NULL;
    }
    return g_steal_pointer(&keys);
}

/* It is made on the host and never leaves it. */
static void
prepare_key(struct run *run, struct site_host *host, struct machine *machine)
{
    g_autoptr(GError) error = NULL;

    host->keys = read_keys(machine, &error);
    if (!host->keys) {
        item_fail(run, host->name, "key", error);
    } else if (run->request->check && text_matches("(" PUBLIC_KEY "){2}", host->keys)) {
        item_add(
            run, host->name, "key", "failed", NULL,
            "the rotation of its key was cut short, so the old key is still accepted; run 'sudo onefabric setup'");
    } else if (*host->keys && !run->request->rotate_host_keys) {
        item_add(run, host->name, "key", "ok", NULL, HOST_KEY_FILE);
    } else if (item_may_change(run, host->name, "key", HOST_KEY_FILE, NULL)) {
        g_clear_pointer(&host->keys, g_free);
        if (machine_change(
                machine, &error, NULL,
                "mkdir -p \"${1%/*}\"; rm -f \"$1.new\"; ssh-keygen -q -t ed25519 -N '' -C '' -f \"$1.new\"; rm \"$1.new.pub\"",
                HOST_KEY_FILE, NULL)) {
            host->keys = read_keys(machine, &error);
        }
        item_changed(run, host->name, "key", HOST_KEY_FILE, NULL, error);
    }
}

static void
prepare(struct run *run, struct site_host *host, struct machine *machine,
        const void *context G_GNUC_UNUSED)
{
    static const struct file mode = {"mode", HOST_MODE_FILE, "644", true};
    g_autoptr(GError) error = NULL;
    g_autofree char *facts = machine_run(
        machine, &error, NULL,
        "echo \"${SSH_CONNECTION%% *}\"; if grep -qs onefabric/gate \"$1/etc/vmm/kvm/kvmrc\"; then echo gate; fi",
        run->settings->remotes_dir, NULL);
    bool writes = !run->request->check && !run->request->dry_run;

    if (!facts) {
        item_fail(run, host->name, "login", error);
        host->reached = false;
        return;
    }
    host->seen_from = g_strndup(facts, strspn(facts, "0123456789abcdef.:"));
    if (!g_hostname_is_ip_address(host->seen_from)) {
        g_clear_pointer(&host->seen_from, g_free);
    }
    if (run->request->undo) {
        g_autofree char *ours = remotes_list(machine, run->settings->remotes_dir, false, NULL);

        host->reached = (ours && !*ours) || item_put(run, machine, &mode, "off\n") || !writes;
        return;
    }
    host->reached =
        item_edit(run, machine, &mode, edit_mode, strstr(facts, "gate") ? "gate" : "") || !writes;
    if (run->run_on == RUN_ON_FRONTEND) {
        prepare_key(run, host, machine);
    }
}

void
hosts_prepare(struct run *run)
{
    hosts_each(run, prepare, NULL);
}

/* What every host gets, so no host has a say in it.  With a NULL text, it must lack that file. */
struct host_files {
    char *frontend_keys;
    const char *credentials;
    char *leaf_key;
    char *known_leaves;
    char *vrf_fragment;
};

static void
append_settings(GString *text, const struct settings *settings, const char *names)
{
    g_auto(GStrv) keys = g_strsplit(names, " ", -1);

    for (char **key = keys; *key; key++) {
        g_autofree char *line = settings_line(settings, *key);

        g_string_append(text, line ? line : "");
    }
}

static char *
make_settings(const struct run *run, const char *frontends)
{
    GString *text =
        g_string_new("# Written by 'onefabric setup'.  /etc/one/onefabric.conf overrides it.\n");

    append_settings(
        text, run->settings,
        "activation connect_timeout service_vm_timeout remotes_dir audit_keep_days sync_timeout leaf_timeout leaf_logins_per_minute");
    append_settings(text, run->settings, "clean_command clean_timeout clean_gpus");
    if (run->run_on == RUN_ON_FRONTEND) {
        append_settings(text, run->settings, "frontend_ssh_port election_timeout");
        g_string_append_printf(
            text,
            "run_on = frontend\nfrontends = %s\nfrontend_user = %s\nfrontend_key = " HOST_KEY_FILE
            "\nfrontend_known_hosts = " HOST_STATE_DIR "/frontend_known_hosts\n",
            frontends, g_getenv("USER"));
    } else {
        g_autofree char *first = g_strndup(frontends, strcspn(frontends, " \t,;"));
        g_autofree char *endpoint = one_endpoint_for_others(run->request->one, first);

        append_settings(text, run->settings,
                        "fabric_nics leaf_user leaf_ssh_port leaf_api leaf_warnings");
        g_string_append_printf(text,
                               "run_on = host\none_endpoint = %s\none_auth = " HOST_STATE_DIR
                               "/one_auth\nleaf_key = " HOST_STATE_DIR
                               "/leaf_key\nleaf_known_hosts = " HOST_STATE_DIR
                               "/leaf_known_hosts\n%s",
                               endpoint,
                               *settings_text(run->settings, "vrf_fragment")
                                   ? "vrf_fragment = " HOST_STATE_DIR "/vrf_fragment\n"
                                   : "");
    }
    return g_string_free(text, FALSE);
}

static bool
settle_key(struct run *run, struct site_host *host, struct machine *machine, bool keep)
{
    g_autoptr(GError) error = NULL;

    if (!keep) {
        bool removed =
            item_put(run, machine, &(struct file){"key", HOST_KEY_FILE, "600", true}, NULL);

        if (removed || run->request->dry_run) {
            host->keys = g_strdup("");
        }
        return removed;
    }
    if (run->request->check || run->request->dry_run || !host->keys) {
        return true;
    }
    g_clear_pointer(&host->keys, g_free);
    if (!machine_change(machine, &error, NULL, "[ ! -e \"$1.new\" ] || mv \"$1.new\" \"$1\"",
                        HOST_KEY_FILE, NULL) ||
        !(host->keys = read_keys(machine, &error))) {
        item_fail(run, host->name, "key", error);
    }
    return !error;
}

/* As the settings say, or the zone's servers, or the address that this host sees us at. */
static char *
frontend_names(const struct run *run, const struct site_host *host)
{
    if (*run->settings->frontends) {
        return g_strdup(run->settings->frontends);
    }
    if (!run->zone->len) {
        return g_strdup(host->seen_from);
    }

    GString *names = g_string_new(NULL);

    FOR_EACH (char, name, run->zone) {
        text_append_item(names, " ", name);
    }
    return g_string_free(names, FALSE);
}

/* Any of the names may be any front-end: one of them may float. */
static char *
make_known_hosts(const char *names, int port, const char *frontend_keys)
{
    g_auto(GStrv) split = text_split_list(names);
    g_auto(GStrv) keys = g_strsplit(frontend_keys, "\n", -1);
    g_autoptr(GString) patterns = g_string_new(NULL);
    GString *lines = g_string_new(NULL);

    for (char **name = split; *name; name++) {
        g_autofree char *pattern =
            port == 22 ? g_strdup(*name) : g_strdup_printf("[%s]:%d", *name, port);

        text_append_item(patterns, ",", pattern);
    }
    for (char **key = keys; *key && **key; key++) {
        g_string_append_printf(lines, "%s %s\n", patterns->str, *key);
    }
    return g_string_free(lines, FALSE);
}

/* What the settings name comes before them, and what they no longer name goes after. */
static void
configure(struct run *run, struct site_host *host, struct machine *machine, const void *context)
{
    const struct host_files *common = context;
    g_autofree char *names = frontend_names(run, host);

    if (!names && !run->request->undo) {
        item_add(
            run, host->name, "settings", "failed", NULL,
            "it does not say at which address it sees this front-end; set 'frontends' in onefabric.conf");
        return;
    }

    g_autofree char *settings = run->request->undo ? NULL : make_settings(run, names);
    g_autofree char *known_frontends =
        common->frontend_keys
            ? make_known_hosts(names, run->settings->frontend_ssh_port, common->frontend_keys)
            : NULL;
    const struct {
        struct file file;
        const char *text;
    } files[] = {
        {{"known-hosts", HOST_STATE_DIR "/frontend_known_hosts", "640", true}, known_frontends},
        {{"secrets", HOST_STATE_DIR "/one_auth", "600", true}, common->credentials},
        {{"secrets", HOST_STATE_DIR "/leaf_key", "600", true}, common->leaf_key},
        {{"known-hosts", HOST_STATE_DIR "/leaf_known_hosts", "640", true}, common->known_leaves},
        {{"settings", HOST_STATE_DIR "/vrf_fragment", "640", true}, common->vrf_fragment},
    };
    bool reports_only = run->request->check || run->request->dry_run;
    bool keeps_key = known_frontends != NULL;
    bool ok = !keeps_key || settle_key(run, host, machine, true);

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        ok &= !files[i].text || item_put(run, machine, &files[i].file, files[i].text);
    }
    if (ok || reports_only) {
        ok &= item_put(run, machine, &(struct file){"settings", SETUP_SETTINGS_FILE, "644", true},
                       settings);
    }
    for (size_t i = 0; (ok || reports_only) && i < G_N_ELEMENTS(files); i++) {
        ok &= files[i].text || item_put(run, machine, &files[i].file, NULL);
    }
    ok = (ok || reports_only) && (keeps_key || settle_key(run, host, machine, false)) && ok;
    if (run->request->undo && !reports_only) {
        machine_change(machine, NULL, NULL, "rm -rf \"$1\"", STARTS_DIR, NULL);
    }
    if (ok && run->request->undo && host->is_current) {
        ok = item_put(run, machine, &(struct file){"mode", HOST_MODE_FILE, "644", true}, NULL);
    } else if (!reports_only) {
        g_free(machine_run(machine, NULL, NULL, "timeout 2 \"$1/onefabric/host\" refresh",
                           run->settings->remotes_dir, NULL));
    }
    host->is_configured = ok;
}

void
hosts_configure(struct run *run, const char *credentials)
{
    const struct settings *settings = run->settings;
    bool on_frontend = !run->request->undo && run->run_on == RUN_ON_FRONTEND;
    bool on_host = !run->request->undo && !on_frontend;
    g_autofree char *frontend_keys = on_frontend ? frontends_host_keys(run) : NULL;
    g_autofree char *leaf_key = on_host ? file_read_text(settings->leaf_key, NULL) : NULL;
    g_autofree char *known_leaves =
        on_host ? file_read_text(settings->leaf_known_hosts, NULL) : NULL;
    g_autofree char *fragment =
        on_host ? file_read_text(settings_text(settings, "vrf_fragment"), NULL) : NULL;

    /* Each lack has been reported, and half of the files would break a host that works. */
    if ((on_frontend && !frontend_keys) || (on_host && (!credentials || !leaf_key))) {
        return;
    }
    hosts_each(run, configure,
               &(struct host_files){frontend_keys, on_host ? credentials : NULL, leaf_key,
                                    known_leaves, fragment});
}
