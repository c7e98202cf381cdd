/* The SSH key that the planes' devices take, their host keys, and the planes' own steps. */
#include "audit/audit.h"
#include "planes/setup_steps.h"
#include "setup/run.h"
#include "setup/setup.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"
#include "util/text.h"

/* What the planes are given, and what stands behind it. */
struct setup_of_run {
    struct device_setup setup;
    struct run *run;
    struct login_keys keys;
};

struct device_login {
    const struct setup_steps *steps;
    struct ssh_target target;
    struct ssh_host_key key;
    bool trusted;
    bool takes_next_key;
};

G_GNUC_PRINTF(6, 7)
static void
add_item(const struct device_setup *setup, const char *machine, const char *item,
         const char *result, const char *lines, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    item_add(((const struct setup_of_run *)setup)->run, machine, item, result, lines, "%s", detail);
}

/* The front-end where setup runs has the files that count. */
static void
share_file(const struct device_setup *setup, const char *path, const char *mode)
{
    struct run *run = ((const struct setup_of_run *)setup)->run;

    if (!path || !*path) {
        return;
    }

    g_autofree char *text = file_read_text(path, NULL);

    FOR_EACH (struct machine, frontend, run->frontends) {
        if (text && frontend->connection) {
            item_put(run, frontend, &(struct file){"fabric-file", path, mode, true}, text);
        }
    }
}

static struct setup_of_run
setup_of(struct run *run)
{
    return (struct setup_of_run){
        .setup = {.settings = run->settings,
                  .hosts = run->request->hosts,
                  .syncs_on_frontend = run->run_on == RUN_ON_FRONTEND,
                  .needs_operator = item_needs_operator(run),
                  .add = add_item,
                  .share_file = share_file},
        .run = run,
    };
}

char *
setup_public_half(struct machine *machine, const char *path)
{
    g_autofree char *key = machine_run(
        machine, NULL, NULL, "ssh-keygen -y -P '' -f \"$1\" | cut -d' ' -f1,2", path, NULL);

    return key && strchr(key, ' ') ? g_strdup(g_strstrip(key)) : NULL;
}

static char *
public_half(struct run *run, const char *path)
{
    return setup_public_half(run->frontends->pdata[0], path);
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

static bool
put_everywhere(struct run *run, const struct file *file, const char *text)
{
    bool is_everywhere = true;

    FOR_EACH (struct machine, frontend, run->frontends) {
        is_everywhere &= item_put(run, frontend, file, text);
    }
    return is_everywhere;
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

static void
scan(void *item, void *context)
{
    struct device_login *login = item;
    struct run *run = context;
    g_autoptr(GError) error = NULL;

    if (!ssh_scan(&login->target, deadline_in(run->settings->connect_timeout), &login->key,
                  &error)) {
        item_fail(run, login->target.host, "login", error);
    }
    login->trusted = login->key.known;
}

/* Matches the lines of known_hosts that are for the same host as 'entry'. */
static GRegex *
lines_like(const char *entry)
{
    g_autofree char *name = g_regex_escape_string(entry, (int)strcspn(entry, " "));
    g_autofree char *pattern = g_strdup_printf("(?m)^(\\S*,)?%s[, ].*\\n?", name);

    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

/* As ssh-keygen -l prints it; NULL if no key of that host is on record. */
static char *
recorded_fingerprint(const char *known_hosts, const char *entry)
{
    g_autoptr(GRegex) former = lines_like(entry);
    g_autoptr(GMatchInfo) match = NULL;
    bool is_known = g_regex_match(former, known_hosts ? known_hosts : "", 0, &match);
    g_autofree char *line = is_known ? g_match_info_fetch(match, 0) : NULL;
    g_auto(GStrv) words = line ? text_capture("^\\S+\\s+\\S+\\s+(\\S+)", line) : NULL;

    if (!words) {
        return NULL;
    }

    gsize length = 0;
    g_autofree guchar *key = g_base64_decode(words[1], &length);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];

    g_checksum_update(checksum, key, (gssize)length);
    length = sizeof digest;
    g_checksum_get_digest(checksum, digest, &length);

    g_autofree char *text = g_base64_encode(digest, length);

    return g_strdup_printf("SHA256:%.*s", (int)strcspn(text, "="), text);
}

static char *
with_entry(const char *known_hosts, const char *entry)
{
    g_autoptr(GRegex) former = lines_like(entry);
    g_autofree char *rest =
        g_regex_replace(former, known_hosts ? known_hosts : "", -1, 0, "", 0, NULL);

    return g_strconcat(rest, *rest && !g_str_has_suffix(rest, "\n") ? "\n" : "", entry, NULL);
}

static void
report_unused_keys(struct run *run, const GPtrArray *logins)
{
    for (const char *const *key = run->request->accepted_keys; key && *key; key++) {
        bool shown = false;

        FOR_EACH (struct device_login, login, logins) {
            shown |= g_strcmp0(login->key.fingerprint, *key) == 0;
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
record_host_keys(struct run *run, const GPtrArray *logins)
{
    const struct setup_request *request = run->request;
    g_autofree char *known = NULL;
    g_autoptr(GPtrArray) changes = report_new();

    FOR_EACH (struct machine, frontend, run->frontends) {
        if (!known) {
            machine_read(frontend, run->settings->leaf_known_hosts, &known, NULL);
        }
    }
    FOR_EACH (struct device_login, login, logins) {
        if (!login->key.fingerprint || login->trusted) {
            continue;
        }

        bool accepted = request->accepted_keys &&
                        g_strv_contains(request->accepted_keys, login->key.fingerprint);

        if (accepted && request->dry_run) {
            item_add(run, login->target.host, "host-key", "planned", NULL, "recording %s",
                     login->key.fingerprint);
            continue;
        }
        login->trusted =
            accepted || (!request->check && !request->dry_run && !login->key.changed &&
                         request->trusts(request, login->target.host, login->key.fingerprint));
        if (login->trusted) {
            g_autofree char *former = g_steal_pointer(&known);
            struct finding *change = report_add(changes, NULL, NULL, NULL, login->target.host);

            change->found = recorded_fingerprint(former, login->key.entry);
            change->wanted = g_strdup(login->key.fingerprint);
            change->detail = g_strdup("host key");
            known = with_entry(former, login->key.entry);
            item_add(run, login->target.host, "host-key", "changed", NULL, "recorded %s",
                     login->key.fingerprint);
        } else {
            item_add(
                run, login->target.host, "host-key",
                login->key.changed ? "failed" : item_needs_operator(run), NULL,
                "its host key %s; compare it with the one on its console, then run 'onefabric setup --accept-key %s'",
                login->key.changed ? "has changed" : "is not on record", login->key.fingerprint);
        }
    }

    struct file file = {"known-hosts", run->settings->leaf_known_hosts, "640", true};
    bool is_stored = known && put_everywhere(run, &file, known);

    FOR_EACH (struct finding, change, changes) {
        audit_record(run->settings, request->actor, "setup", is_stored ? "done" : "failed", change);
    }
}

static void
examine(void *item, void *context)
{
    struct device_login *login = item;
    const struct setup_of_run *own = context;

    if (login->trusted) {
        login->takes_next_key = login->steps->examine(&own->setup, &login->target, &own->keys);
    }
}

static void
examine_all(GPtrArray *logins, struct setup_of_run own)
{
    GData *kept = NULL;

    own.setup.kept = &kept;
    parallel_each(logins, PARALLEL_CONNECTIONS, examine, &own);
    FOR_EACH_PLANE (plane) {
        if (plane->setup && plane->setup->compare) {
            plane->setup->compare(&own.setup);
        }
    }
    g_datalist_clear(&kept);
}

/* What an operator types on the switches of all planes to add a public key, or to remove it. */
static char *
key_commands(const struct settings *settings, const char *public_key, bool to_add)
{
    GString *commands = g_string_new(NULL);

    FOR_EACH_PLANE (plane) {
        if (!plane->setup) {
            continue;
        }

        char *(*make)(const struct settings *, const char *) =
            to_add ? plane->setup->commands_to_add_key : plane->setup->commands_to_remove_key;

        if (make) {
            g_autofree char *own = make(settings, public_key);

            g_string_append(commands, own);
        }
    }
    return g_string_free(commands, FALSE);
}

static void
finish_rotation(struct run *run, const struct login_keys *keys)
{
    g_autofree char *key = file_read_text(keys->next_path, NULL);
    g_autofree char *lines = key_commands(run->settings, keys->present, false);

    if (!retired_keys_add(run, keys->present)) {
        return;
    }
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
login_free(void *pointer)
{
    struct device_login *login = pointer;

    g_free(login->key.fingerprint);
    g_free(login->key.entry);
    g_free(login);
}

static GPtrArray *
list_logins(const struct run *run)
{
    GPtrArray *logins = g_ptr_array_new_with_free_func(login_free);

    FOR_EACH_PLANE (plane) {
        g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct ssh_target));

        if (plane->setup && plane->setup->list_logins) {
            plane->setup->list_logins(run->settings, run->request->leaves, targets);
        }
        FOR_EACH_VALUE (struct ssh_target, target, targets) {
            struct device_login login = {.steps = plane->setup, .target = *target};

            g_ptr_array_add(logins, g_memdup2(&login, sizeof login));
        }
    }
    return logins;
}

static void
report_key(struct run *run, const char *public_key)
{
    if (public_key && !run->request->leaves->len) {
        g_autofree char *lines = key_commands(run->settings, public_key, true);

        item_add(
            run, "leaves", "login", "note", lines,
            "no host is wired yet. Run these on each leaf, then 'onefabric wiring import', then setup again:");
    } else if (!public_key && g_file_test(run->settings->leaf_key, G_FILE_TEST_EXISTS)) {
        item_add(
            run, g_get_host_name(), "leaf-key", "failed", NULL,
            "%s cannot be used; it must be an SSH key without a passphrase, with mode 0600, owned by oneadmin",
            run->settings->leaf_key);
    }
}

static bool
all_take_next_key(const GPtrArray *logins)
{
    FOR_EACH (struct device_login, login, logins) {
        if (!login->takes_next_key) {
            return false;
        }
    }
    return true;
}

static void
try_retired_keys(struct run *run, const GPtrArray *logins, const char *present)
{
    g_autoptr(GPtrArray) paths = retired_keys_list(run);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();

    FOR_EACH (struct device_login, login, logins) {
        g_ptr_array_add(targets, &login->target);
    }
    FOR_EACH (char, path, paths) {
        g_autofree char *public_key = public_half(run, path);
        g_autofree char *commands =
            public_key ? key_commands(run->settings, public_key, false) : NULL;

        /* A rotation that was cut short leaves a copy of the key that is still in use. */
        if (g_strcmp0(public_key, present) != 0) {
            retired_keys_try(run, path, commands, targets);
        }
    }
}

void
leaves_set_up(struct run *run)
{
    g_autofree char *next_path = g_strconcat(run->settings->leaf_key, ".new", NULL);

    share_key(run, run->settings->leaf_key);
    if (run->request->rotate_leaf_key || g_file_test(next_path, G_FILE_TEST_EXISTS)) {
        share_key(run, next_path);
    }

    g_autofree char *present = public_half(run, run->settings->leaf_key);
    g_autofree char *next = public_half(run, next_path);
    g_autoptr(GPtrArray) logins = list_logins(run);
    struct setup_of_run own = setup_of(run);

    own.keys = (struct login_keys){present, next, next_path};
    report_key(run, present);
    parallel_each(logins, PARALLEL_CONNECTIONS, scan, run);
    record_host_keys(run, logins);
    report_unused_keys(run, logins);
    if (!present) {
        return;
    }
    examine_all(logins, own);
    try_retired_keys(run, logins, present);
    if (next && all_take_next_key(logins)) {
        finish_rotation(run, &own.keys);
    }
}

void
fabrics_set_up(struct run *run)
{
    struct setup_of_run own = setup_of(run);

    FOR_EACH_PLANE (plane) {
        if (plane->setup && plane->setup->check) {
            plane->setup->check(&own.setup);
        }
    }
}
