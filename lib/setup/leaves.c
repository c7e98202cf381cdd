/* The leaf key, the leaves' host keys, and what each leaf must have. */
#include "planes/ethernet/visit.h"
#include "planes/ethernet/vrf.h"
#include "planes/infiniband/link.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"
#include "util/text.h"

#define API_PORT 8765

struct leaf_job {
    const char *address;
    const struct fabric *fabric; /* Set for a subnet manager. */
    struct ssh_host_key key;
    bool trusted;
    bool takes_new_key;
};

struct keys {
    struct run *run;
    char *present; /* The public halves, in base64. */
    char *next;
    char *next_path;
};

static char *
public_half(struct run *run, const char *path)
{
    g_autofree char *key =
        machine_run(run->frontends->pdata[0], NULL, NULL,
                    "ssh-keygen -y -P '' -f \"$1\" | cut -d' ' -f1,2", path, NULL);

    return key && strchr(key, ' ') ? g_strdup(g_strstrip(key)) : NULL;
}

/* Another front-end's, so that they all have the same; else a new one. */
static char *
obtain_key(struct run *run, const char *path, GError **error)
{
    FOR_EACH (struct machine, frontend, run->frontends) {
        char *text = NULL;

        if (!machine_read(frontend, path, &text, error) || text) {
            return text;
        }
    }
    if (run->frontends->len < run->zone->len) {
        error_set(error, ERROR_FAILED,
                  "a front-end that is away may have it; repeat this once that is back");
        return NULL;
    }
    return machine_run(
        run->frontends->pdata[0], error, NULL,
        "d=$(mktemp -d); trap 'rm -r \"$d\"' EXIT; ssh-keygen -q -t ed25519 -N '' -C onefabric -f \"$d/key\"; cat \"$d/key\"",
        NULL);
}

static void
put_everywhere(struct run *run, const struct file *file, const char *text)
{
    FOR_EACH (struct machine, frontend, run->frontends) {
        item_put(run, frontend, file, text);
    }
}

static void
share_key(struct run *run, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *key = obtain_key(run, path, &error);

    if (key) {
        put_everywhere(run, &(struct file){"leaf-key", path, "600", true}, key);
    } else {
        item_changed(run, g_get_host_name(), "leaf-key", path, NULL, error);
    }
}

/* Each key has a name of its own on the leaf, so that the old one can stay until the new one works.
 */
static char *
nvue_path(const struct settings *settings, const char *public_key)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, public_key, -1);

    return g_strdup_printf("system aaa user %s ssh authorized-key k%.8s", settings->leaf_user,
                           digest);
}

static char *
account_lines(const struct settings *settings, const char *public_key)
{
    g_autofree char *path = nvue_path(settings, public_key);
    g_auto(GStrv) words = g_strsplit(public_key, " ", 2);

    return g_strdup_printf(
        "nv set system aaa user %s role nvue-admin\nnv set %s type %s\nnv set %s key %s\nnv config apply\n",
        settings->leaf_user, path, words[0], path, words[1]);
}

static void
scan(void *item, void *context)
{
    struct leaf_job *job = item;
    struct run *run = context;
    struct ssh_target target = job->fabric
                                   ? ib_manager_target(run->settings, job->fabric, job->address)
                                   : visit_target(run->settings, job->address);
    g_autoptr(GError) error = NULL;

    if (!ssh_scan(&target, deadline_in(run->settings->connect_timeout), &job->key, &error)) {
        item_fail(run, job->address, "login", error);
    }
    job->trusted = job->key.known;
}

static char *
with_entry(const char *known_hosts, const char *entry)
{
    g_autofree char *name = g_regex_escape_string(entry, (int)strcspn(entry, " "));
    g_autofree char *pattern = g_strdup_printf("(?m)^(\\S*,)?%s[, ].*\\n?", name);
    g_autoptr(GRegex) former = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *rest =
        g_regex_replace(former, known_hosts ? known_hosts : "", -1, 0, "", 0, NULL);

    return g_strconcat(rest, *rest && !g_str_has_suffix(rest, "\n") ? "\n" : "", entry, NULL);
}

static void
report_unused_keys(struct run *run, const GPtrArray *jobs)
{
    for (const char *const *key = run->request->accepted_keys; key && *key; key++) {
        bool shown = false;

        FOR_EACH (struct leaf_job, job, jobs) {
            shown |= g_strcmp0(job->key.fingerprint, *key) == 0;
        }
        if (!shown) {
            item_add(
                run, "leaves", "host-key", "todo", NULL,
                "--accept-key %s was not recorded, since no leaf shows it; check it, and name a leaf that is not wired yet with --leaf",
                *key);
        }
    }
}

static void
record_host_keys(struct run *run, const GPtrArray *jobs)
{
    const struct setup_request *request = run->request;
    g_autofree char *known = NULL;

    FOR_EACH (struct machine, frontend, run->frontends) {
        if (!known) {
            machine_read(frontend, run->settings->leaf_known_hosts, &known, NULL);
        }
    }
    FOR_EACH (struct leaf_job, job, jobs) {
        if (!job->key.fingerprint || job->trusted) {
            continue;
        }

        bool accepted =
            request->accepted_keys && g_strv_contains(request->accepted_keys, job->key.fingerprint);

        if (accepted && request->dry_run) {
            item_add(run, job->address, "host-key", "planned", NULL, "recording %s",
                     job->key.fingerprint);
            continue;
        }
        job->trusted = accepted || (!request->check && !request->dry_run && !job->key.changed &&
                                    request->trusts(request, job->address, job->key.fingerprint));
        if (job->trusted) {
            g_autofree char *former = g_steal_pointer(&known);

            known = with_entry(former, job->key.entry);
            item_add(run, job->address, "host-key", "changed", NULL, "recorded %s",
                     job->key.fingerprint);
        } else {
            item_add(
                run, job->address, "host-key",
                job->key.changed ? "failed" : item_needs_operator(run), NULL,
                "its host key %s; compare it with the one on its console, then run 'onefabric setup --accept-key %s'",
                job->key.changed ? "has changed" : "is not on record", job->key.fingerprint);
        }
    }
    if (known) {
        put_everywhere(run,
                       &(struct file){"known-hosts", run->settings->leaf_known_hosts, "640", true},
                       known);
    }
}

/* A tenant's gateway is the leaf itself, so a service on all addresses of all VRFs is open to it.
 */
static void
check_exposure(struct run *run, struct visit *visit, const char *address)
{
    const struct {
        const char *item;
        int port;
        const char *fix;
    } services[] = {
        {"ssh-closed", run->settings->leaf_ssh_port,
         "nv set system ssh-server vrf mgmt\nnv config apply\n"},
        {"api-closed", API_PORT,
         "nv set system api listening-address localhost\nnv config apply\n"},
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *listeners = machine_run(
        &(struct machine){.connection = visit->nvue.connection}, &error, NULL, "ss -Hltn", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        g_autofree char *wildcard =
            g_strdup_printf("(?s).*\\s(0\\.0\\.0\\.0|\\*|\\[::\\]):%d\\s.*", services[i].port);

        if (!listeners) {
            item_add(run, address, services[i].item, "unknown", NULL, "%s", error->message);
        } else if (text_matches(wildcard, listeners)) {
            item_add(run, address, services[i].item, item_needs_operator(run), services[i].fix,
                     "port %d listens on all addresses, so tenants can reach it; on the leaf, run:",
                     services[i].port);
        } else {
            item_add(run, address, services[i].item, "ok", NULL, "port %d is closed to tenants",
                     services[i].port);
        }
    }
}

static void
check_configuration(struct run *run, struct visit *visit, const char *address)
{
    g_autoptr(GError) error = NULL;

    if (!visit_read_tree(visit, &error)) {
        item_fail(run, address, error_is(error, ERROR_FAILED) ? "release" : "nvue", error);
        return;
    }
    item_add(run, address, "release", "ok", NULL, "5.9 or later");
    if (vrf_check_underlay(visit->tree, &error)) {
        item_add(run, address, "underlay", "ok", NULL, "BGP EVPN is set up");
    } else {
        item_add(run, address, "underlay", item_needs_operator(run), NULL, "%s", error->message);
    }
}

static bool
log_in(struct run *run, const char *address, const char *path, const char *public_key,
       struct visit **visit)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *lines = account_lines(run->settings, public_key);

    *visit = visit_begin(run->settings, address, path, &error);
    if (*visit) {
        item_add(run, address, "login", "ok", NULL, "with %s", path);
    } else if (strstr(error->message, SSH_REFUSED)) {
        item_add(run, address, "login", item_needs_operator(run), lines,
                 "it does not take %s; on the leaf, run these, then repeat setup:", path);
    } else {
        item_fail(run, address, "login", error);
    }
    return *visit != NULL;
}

/* Its account is the operator's, so a key is added there by hand. */
static void
examine_manager(struct leaf_job *job, const struct keys *keys)
{
    const struct settings *settings = keys->run->settings;
    struct ssh_target target = ib_manager_target(settings, job->fabric, job->address);
    g_autoptr(GError) error = NULL;

    target.key = keys->next ? keys->next_path : target.key;

    g_autoptr(machine_t) manager =
        machine_connect(&target, deadline_in(settings->connect_timeout), &error);
    g_autofree char *line =
        g_strconcat("restrict ", keys->next ? keys->next : keys->present, " onefabric\n", NULL);

    job->takes_new_key = manager && keys->next;
    if (manager) {
        item_add(keys->run, job->address, "login", "ok", NULL, "as %s", target.user);
    } else {
        item_add(keys->run, job->address, "login", item_needs_operator(keys->run), line,
                 "%s; the authorized_keys of %s there needs this line:", error->message,
                 target.user);
    }
}

static void
examine(void *item, void *context)
{
    struct leaf_job *job = item;
    const struct keys *keys = context;
    g_autoptr(visit_t) visit = NULL;
    g_autoptr(visit_t) second = NULL;

    if (!job->trusted) {
        return;
    }
    job->takes_new_key =
        keys->next && log_in(keys->run, job->address, keys->next_path, keys->next, &second);
    if (second ||
        log_in(keys->run, job->address, keys->run->settings->leaf_key, keys->present, &visit)) {
        check_configuration(keys->run, second ? second : visit, job->address);
        check_exposure(keys->run, second ? second : visit, job->address);
    }
}

static void
finish_rotation(struct run *run, const struct keys *keys)
{
    g_autofree char *key = file_read_text(keys->next_path, NULL);
    g_autofree char *path = nvue_path(run->settings, keys->present);
    g_autofree char *lines = g_strdup_printf("nv unset %s\nnv config apply\n", path);

    put_everywhere(run, &(struct file){"leaf-key", run->settings->leaf_key, "600", true}, key);

    g_autofree char *now = public_half(run, run->settings->leaf_key);

    if (g_strcmp0(now, keys->next) == 0) {
        put_everywhere(run, &(struct file){"leaf-key", keys->next_path, "600", true}, NULL);
        item_add(
            run, "leaves", "leaf-key", "todo", lines,
            "the new key is in use; unless something failed here, remove the old one on each leaf:");
    }
}

static void
examine_either(void *item, void *keys)
{
    struct leaf_job *job = item;

    if (!job->fabric) {
        examine(job, keys);
    } else if (job->trusted) {
        examine_manager(job, keys);
    }
}

void
leaves_set_up(struct run *run)
{
    g_autofree char *next_path = g_strconcat(run->settings->leaf_key, ".new", NULL);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);

    share_key(run, run->settings->leaf_key);
    if (run->request->rotate_leaf_key || g_file_test(next_path, G_FILE_TEST_EXISTS)) {
        share_key(run, next_path);
    }

    g_autofree char *present = public_half(run, run->settings->leaf_key);
    g_autofree char *next = public_half(run, next_path);
    g_autofree char *lines = present ? account_lines(run->settings, present) : NULL;
    struct keys keys = {run, present, next, next_path};
    bool all_take_new_key = present && next;

    if (present && !run->request->leaves->len) {
        item_add(
            run, "leaves", "login", "note", lines,
            "no host is wired yet. Run these on each leaf, then 'onefabric wiring import', then setup again:");
    } else if (!present && g_file_test(run->settings->leaf_key, G_FILE_TEST_EXISTS)) {
        item_add(
            run, g_get_host_name(), "leaf-key", "failed", NULL,
            "%s cannot be used; it must be an SSH key without a passphrase, with mode 0600, owned by oneadmin",
            run->settings->leaf_key);
    }
    FOR_EACH (char, address, run->request->leaves) {
        g_ptr_array_add(jobs,
                        g_memdup2(&(struct leaf_job){.address = address}, sizeof(struct leaf_job)));
    }
    FOR_EACH (struct fabric, fabric, run->settings->fabrics) {
        g_auto(GStrv) names =
            text_split_list(fabric->enabled && !fabric->problem ? fabric->subnet_managers : "");

        for (char **name = names; *name; name++) {
            g_ptr_array_add(jobs, g_memdup2(&(struct leaf_job){.address = g_intern_string(*name),
                                                               .fabric = fabric},
                                            sizeof(struct leaf_job)));
        }
    }
    parallel_each(jobs, PARALLEL_CONNECTIONS, scan, run);
    record_host_keys(run, jobs);
    report_unused_keys(run, jobs);
    if (present) {
        parallel_each(jobs, PARALLEL_CONNECTIONS, examine_either, &keys);
    }
    FOR_EACH (struct leaf_job, job, jobs) {
        all_take_new_key &= job->takes_new_key;
        g_free(job->key.fingerprint);
        g_free(job->key.entry);
    }
    if (all_take_new_key) {
        finish_rotation(run, &keys);
    }
}
