#include "planes/ethernet/reading.h"

#include "planes/ethernet/failures.h"
#include "planes/ethernet/kernel_routes.h"
#include "planes/ethernet/kernel_rules.h"
#include "planes/ethernet/reach.h"
#include "planes/ethernet/settings.h"
#include "planes/ethernet/vrf.h"

#define MAX_ATTEMPTS 3

enum kernel_part {
    LINKS,
    VLANS,
    TUNNELS,
    ROUTES,
    ROUTES_6,
    NEXTHOPS,
    RULES,
    RULES_6,
    SOCKETS,
    PARTS
};

static const char *const commands[PARTS + 1] = {
    [LINKS] = KERNEL_LINKS_COMMAND,
    [VLANS] = KERNEL_VLANS_COMMAND,
    [TUNNELS] = "bridge -json -compressvlans vlan tunnelshow",
    [ROUTES] = KERNEL_ROUTES_COMMAND,
    [ROUTES_6] = KERNEL_ROUTES_6_COMMAND,
    [NEXTHOPS] = KERNEL_NEXTHOPS_COMMAND,
    [RULES] = "ip -oneline -4 rule show",
    [RULES_6] = "ip -oneline -6 rule show",
    [SOCKETS] = "ss -Hltn",
};

static void
reading_free(void *pointer)
{
    struct leaf_reading *reading = pointer;

    tree_free(reading->tree);
    kernel_free(reading->kernel);
    g_clear_error(&reading->error);
    g_free(reading->revision);
    g_free(reading->kernel_digest);
    g_free(reading);
}

static char **
ask_kernel(struct leaf_session *session, deadline_t deadline, GError **error)
{
    for (int count = 1;; count++) {
        g_autoptr(GError) cause = NULL;
        char **parts = leaf_session_run(session, commands, deadline, &cause);

        if (parts) {
            return parts;
        }
        if (!error_is(cause, ERROR_RETRY) || count == MAX_ATTEMPTS) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
}

static struct kernel *
parse_kernel(char **parts, GError **error)
{
    g_autoptr(kernel_t) kernel = kernel_new();

    if (!kernel_add_links(kernel, parts[LINKS], parts[VLANS], parts[TUNNELS], error) ||
        !kernel_add_routes(kernel, parts + ROUTES, parts[NEXTHOPS], error)) {
        return NULL;
    }
    kernel_add_rules(kernel, parts + RULES);
    kernel_add_listeners(kernel, parts[SOCKETS]);
    return g_steal_pointer(&kernel);
}

static struct tree *
share_tree(const struct tree *tree)
{
    struct tree shared = {
        .root = json_incref(tree->root), .schema = tree->schema, .release = tree->release};

    return g_memdup2(&shared, sizeof shared);
}

/* Takes 'reading'. */
static void
keep(struct readings *readings, const char *address, gint64 taken, struct leaf_reading *reading)
{
    readings_put(readings, (struct reading){taken, reading, reading_free}, LEAF_READING, address);
}

/* 'parts' is NULL after a failure, which is in the reading. */
static void
add_kernel(struct leaf_reading *reading, const char *address, char **parts)
{
    if (parts) {
        reading->kernel = parse_kernel(parts, &reading->error);
    }
    g_prefix_error(&reading->error, "the kernel of leaf %s: ", address);
}

static struct leaf_reading *
read_kernel(const char *address, struct leaf_session *session, const struct tree *tree,
            deadline_t deadline)
{
    struct leaf_reading *reading = g_new0(struct leaf_reading, 1);
    g_auto(GStrv) parts = ask_kernel(session, deadline, &reading->error);

    reading->tree = share_tree(tree);
    add_kernel(reading, address, parts);
    return reading;
}

static void
keep_with_kernel(struct readings *readings, const char *address, struct leaf_session *session,
                 const struct tree *tree, deadline_t deadline)
{
    gint64 began = clock_monotonic();
    struct leaf_reading *reading = read_kernel(address, session, tree, deadline);

    /* A VRF that is removed between two of the commands is listed, and has no routes. */
    if (reading->kernel && kernel_lacks_a_default(reading->kernel)) {
        reading_free(reading);
        reading = read_kernel(address, session, tree, deadline);
    }
    keep(readings, address, began, reading);
}

static void
keep_failure(struct readings *readings, const char *address, gint64 taken, const GError *error)
{
    struct leaf_reading *reading = g_new0(struct leaf_reading, 1);

    error_set(&reading->error, ERROR_UNKNOWN, "leaf %s: %s", address, error->message);
    keep(readings, address, taken, reading);
}

void
ethernet_read_leaf(const struct settings *settings, const char *address, struct readings *readings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(leaf_session_t) session =
        leaf_session_open(settings, address, NULL, deadline_in(settings->sync_timeout), &error);
    deadline_t deadline = deadline_in(settings->leaf_timeout);
    g_autoptr(tree_t) tree = session ? leaf_session_read_tree(session, deadline, &error) : NULL;

    if (tree) {
        keep_with_kernel(readings, address, session, tree, deadline);
    } else {
        keep_failure(readings, address, clock_monotonic(), error);
    }
}

void
ethernet_keep_leaf(struct observation *observation, const char *address,
                   struct leaf_session *session, const struct tree *tree, deadline_t deadline)
{
    keep_with_kernel(observation->readings, address, session, tree, deadline);
}

void
ethernet_keep_failure(struct observation *observation, const char *address, const GError *error)
{
    keep_failure(observation->readings, address, clock_monotonic(), error);
}

/* A bridge's timers and a route's lifetime run by themselves. */
static void
add_without_timers(GChecksum *checksum, const char *text)
{
    g_autoptr(GRegex) timers =
        g_regex_new("_timer\":[0-9.]+|expires [0-9]+sec", G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(timers, text, -1, 0, "", 0, NULL);

    g_checksum_update(checksum, (const guchar *)plain, -1);
}

/* These stand for the ports' addresses. */
static void
add_own_routes(GChecksum *checksum, const char *routes)
{
    g_auto(GStrv) lines = g_strsplit(routes, "\n", -1);

    for (char **line = lines; *line; line++) {
        if (strstr(*line, " proto kernel") && !strstr(*line, " expires ")) {
            g_checksum_update(checksum, (const guchar *)*line, -1);
        }
    }
}

/* Sets the digest of the look, and returns that of the whole kernel.  Routes from other leaves
 * change with each VM in the cloud; they matter to the proof, but not to this leaf's ports. */
static char *
digest_kernel(const struct settings *settings, char **parts, const char *revision,
              struct device_look *look)
{
    g_autoptr(GChecksum) whole = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(json_t) fragment = vrf_read_fragment(ethernet_config(settings)->vrf_fragment, NULL);
    g_autofree char *fragment_text = fragment ? json_to_line(fragment) : NULL;

    for (enum kernel_part part = LINKS; part < ROUTES; part++) {
        add_without_timers(whole, parts[part]);
    }

    g_autoptr(GChecksum) ports = g_checksum_copy(whole);

    for (enum kernel_part part = ROUTES; part < PARTS; part++) {
        add_without_timers(whole, parts[part]);
    }
    add_own_routes(ports, parts[ROUTES]);
    add_own_routes(ports, parts[ROUTES_6]);
    look->digest = g_strconcat(revision, g_checksum_get_string(ports), fragment_text, NULL);
    return g_strdup(g_checksum_get_string(whole));
}

static bool
read_changes(const struct settings *settings, struct device_look *look, gint64 began,
             GError **error)
{
    deadline_t deadline = deadline_in(settings->leaf_timeout);
    g_autoptr(leaf_session_t) session =
        leaf_session_open(settings, look->name, NULL, deadline, error);
    g_autofree char *revision =
        session ? leaf_session_read_revision(session, deadline, error) : NULL;

    if (!revision) {
        return false;
    }

    g_autoptr(reading_t) kept = readings_get(look->readings, LEAF_READING, look->name);
    const struct leaf_reading *former = kept ? kept->value : NULL;
    bool has_same_tree = former && !former->error && g_strcmp0(former->revision, revision) == 0;
    g_autoptr(tree_t) tree =
        has_same_tree ? share_tree(former->tree) : leaf_session_read_tree(session, deadline, error);

    if (!tree) {
        return false;
    }
    leaf_failure_review(look->name, tree);

    /* A kernel that cannot be read stops the proof, but no repair. */
    struct leaf_reading *reading = g_new0(struct leaf_reading, 1);
    g_auto(GStrv) parts = ask_kernel(session, deadline, &reading->error);

    if (parts) {
        reading->kernel_digest = digest_kernel(settings, parts, revision, look);
    }
    if (has_same_tree && g_strcmp0(former->kernel_digest, reading->kernel_digest) == 0) {
        reading_free(reading);
        return true;
    }
    reading->tree = g_steal_pointer(&tree);
    reading->revision = g_steal_pointer(&revision);
    add_kernel(reading, look->name, parts);
    if (reading->error) {
        device_look_degrade(look, reading->error);
    }
    keep(look->readings, look->name, began, reading);
    if (deadline_passed(deadline)) {
        return fail(error, ERROR_UNKNOWN, "its kernel did not answer in time; look at its load");
    }
    return true;
}

bool
ethernet_look(const struct settings *settings, struct device_look *look, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gint64 began = clock_monotonic();

    if (!read_changes(settings, look, began, &cause)) {
        keep_failure(look->readings, look->name, began, cause);
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    leaves_note_answer(look->name, true);
    if (!leaf_failure_check(look->name, &cause)) {
        device_look_degrade(look, cause);
    }
    return true;
}
