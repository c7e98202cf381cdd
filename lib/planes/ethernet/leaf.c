#include "planes/ethernet/leaf.h"

#include "planes/ethernet/strays.h"
#include "planes/ethernet/visit.h"
#include "planes/ethernet/vlan.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_ATTEMPTS 3
#define BUSY_POLL_MS 250

/* Held while the channel is open.  'timeout' covers a holder that vanishes without closing it. */
#define LOCK_COMMAND "flock -w %d /run/lock/onefabric timeout %d sh -c 'echo locked; cat'"

struct transaction {
    struct leaf *leaf;
    const struct plane_run *run;
    const json_t *fragment;
    const struct nvue_api *api;
    struct nvue nvue;
    struct stream *lock;
    GPtrArray *changing; /* struct port */
    GPtrArray *dropping; /* struct finding, for each VRF and VLAN that goes. */
    bool queued;         /* An apply was sent, so the findings describe what came before it. */
};

static bool
may_write(const struct leaf *leaf)
{
    FOR_EACH (struct port, port, leaf->ports) {
        if (port->target->may_write && port->want->hold != HOLD_MAINTENANCE) {
            return true;
        }
    }
    return false;
}

static bool
take_lock(struct transaction *self, GError **error)
{
    deadline_t deadline = self->run->deadline;
    g_autofree char *command = g_strdup_printf(LOCK_COMMAND, deadline_seconds_left(deadline),
                                               self->run->settings->leaf_timeout + 10);

    self->lock = ssh_start(self->nvue.connection, command,
                           deadline_within(deadline, self->run->settings->connect_timeout), error);
    while (self->lock) {
        g_autofree char *line = stream_read_line(self->lock, deadline, error);

        if (!line) {
            g_prefix_error(error, "cannot lock /run/lock/onefabric: ");
            break;
        }
        if (g_str_equal(line, "locked")) {
            return true;
        }
    }
    return false;
}

/* An apply goes on after its caller has died, and an administrator takes no lock. */
static bool
wait_until_idle(struct transaction *self, GError **error)
{
    for (;;) {
        g_autofree char *busy = NULL;

        if (!self->api->find_busy(&self->nvue, &busy, error)) {
            return false;
        }
        if (!busy) {
            return true;
        }
        if (deadline_ms_left(self->nvue.deadline) < 4 * BUSY_POLL_MS) {
            return fail(
                error, ERROR_UNKNOWN,
                "revision %.60s is still being applied or waits for an answer; see 'nv config revision' there",
                busy);
        }
        deadline_pause(self->nvue.deadline, BUSY_POLL_MS);
    }
}

static bool
begin(struct transaction *self, GError **error)
{
    const struct settings *settings = self->run->settings;
    struct ssh_target target = visit_target(settings, self->leaf->address);
    bool writes = may_write(self->leaf);

    self->nvue.connection = visit_connect(settings, &target, self->run->deadline, error);
    if (!self->nvue.connection || (writes && !take_lock(self, error))) {
        return false;
    }
    self->nvue.deadline = deadline_within(self->run->deadline, settings->leaf_timeout);
    return !writes || wait_until_idle(self, error);
}

static void
end(struct transaction *self)
{
    g_clear_pointer(&self->lock, stream_free);
    g_clear_pointer(&self->nvue.connection, ssh_close);
    g_clear_pointer(&self->nvue.revision, g_free);
}

static struct tree *
read_tree(struct transaction *self, GError **error)
{
    g_autoptr(json_t) applied = self->api->read_applied(&self->nvue, error);

    struct tree *tree = applied ? tree_new(applied, error) : NULL;

    if (tree) {
        tree->tenants = ((struct port *)self->leaf->ports->pdata[0])->target->snapshot->tenants;
    }
    return tree;
}

static struct tree *
read_all(struct transaction *self, const GPtrArray *ports, GError **error)
{
    g_autoptr(tree_t) tree = read_tree(self, error);

    FOR_EACH (struct port, port, ports) {
        g_autoptr(GError) cause = NULL;

        json_decref(port->live);
        port->live =
            tree ? self->api->read_port(&self->nvue, port->want->wire->port, &cause) : NULL;
        if (cause && !error_is(cause, ERROR_NOT_FOUND)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
    return g_steal_pointer(&tree);
}

static json_t *
objects_of_kind(const json_t *root, const char *kind)
{
    return json_at(root, g_str_equal(kind, "vrf") ? "vrf" : VLAN_BRIDGE "/vlan");
}

static void
note_dropped(struct transaction *self, const struct patch *patch, const char *kind)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (objects_of_kind(patch->nulls, kind), name, value) {
        const struct port *first = self->leaf->ports->pdata[0];
        g_autofree char *device = g_strdup_printf("%s %s %s", self->leaf->address, kind, name);
        struct finding *finding = report_add(self->leaf->report, ETHERNET_PLANE,
                                             first->target->snapshot->host, NULL, device);

        finding->found = g_strdup("unused");
        finding->wanted = g_strdup("removed");
        finding->verdict = VERDICT_DRIFT;
        finding->outcome = OUTCOME_PLANNED;
        g_ptr_array_add(self->dropping, finding);
    }
}

static struct patch *
plan(struct transaction *self, const struct tree *tree)
{
    const GPtrArray *tenants = NULL;

    if (self->run->cloud_wiring) {
        strays_report(self->leaf, tree, self->fragment, self->run->cloud_wiring);
    }
    g_ptr_array_set_size(self->changing, 0);
    FOR_EACH (struct port, port, self->leaf->ports) {
        /* A leaf in maintenance keeps even its unused VRFs. */
        tenants = port->want->hold == HOLD_MAINTENANCE ? tenants : port->target->snapshot->tenants;
        port_judge(port, tree, self->fragment, port->finding);
        port->want->settled = finding_is_settled(port->finding);
        g_clear_pointer(&port->segments, g_ptr_array_unref);
        if (port->target->snapshot->host->bare_metal && port->want->wire->role == ROLE_TRUNK) {
            port->segments = vlan_operators_segments(tree, port);
        }
        if (port->finding->outcome == OUTCOME_PLANNED && (port->target->may_write || !self->lock)) {
            g_ptr_array_add(self->changing, port);
        } else if (port->want->intent == INTENT_ATTACH && !port->want->settled) {
            /* Parking it after the refusal makes the next attach a real change. */
            port->want->attempted |= g_strcmp0(port->finding->found, port->finding->wanted) == 0;
        }
    }

    struct patch *patch = patch_new(tree, self->changing, tenants, self->fragment);

    FOR_EACH (struct finding, finding, self->dropping) {
        g_ptr_array_remove(self->leaf->report, finding);
    }
    g_ptr_array_set_size(self->dropping, 0);
    note_dropped(self, patch, "vrf");
    note_dropped(self, patch, "vlan");
    return patch;
}

/* Applying a revision that was cut before someone else's apply may revert theirs. */
static bool
is_still_current(struct transaction *self, const struct tree *base, GError **error)
{
    g_autoptr(GPtrArray) confirmed = g_ptr_array_new();
    g_autoptr(tree_t) now = wait_until_idle(self, error) ? read_tree(self, error) : NULL;

    if (!now) {
        return false;
    }
    if (!json_equal(now->root, base->root)) {
        return fail(error, ERROR_RETRY, "someone else keeps changing its configuration; try again");
    }
    FOR_EACH (struct port, port, self->changing) {
        if (!g_ptr_array_find(confirmed, port->target, NULL) &&
            !self->run->confirm(self->run, port->target, error)) {
            return false;
        }
        g_ptr_array_add(confirmed, (void *)port->target);
    }
    return stream_is_running(self->lock) || fail(error, ERROR_RETRY, "its lock was lost");
}

/* Numbers only: a VM's name is its tenant's text. */
static char *
apply_message(const struct transaction *self)
{
    GString *message = g_string_new(NVUE_MESSAGE_PREFIX ":");

    FOR_EACH (struct port, port, self->changing) {
        if (message->len < 200) {
            g_string_append_printf(message, " %s %s",
                                   port->want->intent == INTENT_PARK ? "park" : "attach",
                                   port->want->wire->port);
        }
        if (message->len < 200 && port->want->vm_id >= 0) {
            g_string_append_printf(message, " (VM %d)", port->want->vm_id);
        }
    }
    return g_string_free(message, FALSE);
}

static bool
write_patch(struct transaction *self, const struct tree *base, const struct patch *patch,
            GError **error)
{
    g_autofree char *message = apply_message(self);
    bool ok = self->api->stage(&self->nvue, patch, error) && is_still_current(self, base, error);

    if (ok) {
        self->queued = true;
        FOR_EACH (struct port, port, self->changing) {
            port->want->attempted |= port->want->intent == INTENT_ATTACH;
        }
        ok = self->api->apply(&self->nvue, message, error);
    }
    if (!ok && !deadline_passed(self->nvue.deadline)) {
        self->api->discard(&self->nvue);
    }
    return ok;
}

static bool
read_back(struct transaction *self, GError **error)
{
    g_autoptr(tree_t) tree = read_all(self, self->changing, error);
    g_autoptr(GPtrArray) scratch = report_new();

    if (!tree) {
        return false;
    }
    FOR_EACH (struct port, port, self->changing) {
        struct finding *now = report_add(scratch, NULL, NULL, NULL, NULL);

        port_judge(port, tree, self->fragment, now);
        port->want->settled = finding_is_settled(now);
        if (port->want->settled) {
            port->finding->outcome = OUTCOME_DONE;
        } else {
            g_autofree char *cause =
                g_strdup_printf("after the apply it reads '%s': %s", now->found,
                                now->detail ? now->detail : "look at the leaf's syslog");

            finding_fail(port->finding, cause);
        }
    }
    FOR_EACH (struct finding, finding, self->dropping) {
        g_auto(GStrv) words = g_strsplit(finding->device, " ", 3);

        if (json_object_get(objects_of_kind(tree->root, words[1]), words[2])) {
            finding_fail(finding, "it is still there after the apply; look at the leaf's syslog");
        } else {
            finding->outcome = OUTCOME_DONE;
        }
    }
    return true;
}

static bool
attempt(struct transaction *self, GError **error)
{
    if (!begin(self, error)) {
        return false;
    }
    /* The connection was cut under an apply, which has ended by now one way or the other. */
    if (self->queued) {
        return read_back(self, error);
    }

    g_autoptr(tree_t) tree = read_all(self, self->leaf->ports, error);
    g_autoptr(patch_t) patch = tree ? plan(self, tree) : NULL;

    return patch && (!self->lock || patch_is_empty(patch) ||
                     (write_patch(self, tree, patch, error) && read_back(self, error)));
}

static void
fail_unfinished(struct transaction *self, const GError *error)
{
    bool open_ended = self->queued && !error_is(error, ERROR_FAILED);
    g_autofree char *cause = g_strdup_printf(
        "leaf %s: %s%s", self->leaf->address, error->message,
        open_ended ? "; its apply may yet finish, so run 'onefabric sync' once it answers" : "");

    FOR_EACH (struct finding, finding, self->leaf->report) {
        if (!finding->found || finding->outcome == OUTCOME_PLANNED) {
            finding_fail(finding, cause);
        }
    }
}

void
leaf_converge(struct leaf *leaf, const struct plane_run *run, const json_t *fragment)
{
    g_autoptr(GPtrArray) changing = g_ptr_array_new();
    g_autoptr(GPtrArray) dropping = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    struct transaction self = {
        .leaf = leaf,
        .run = run,
        .fragment = fragment,
        .api = run->settings->leaf_api == LEAF_API_CLI ? &nvue_cli : &nvue_rest,
        .nvue.accept_warnings = run->settings->leaf_warnings == WARNINGS_ACCEPT,
        .changing = changing,
        .dropping = dropping,
    };

    for (int count = 1; count <= MAX_ATTEMPTS; count++) {
        g_clear_error(&error);
        attempt(&self, &error);
        end(&self);
        if (!error_is(error, ERROR_RETRY) || deadline_passed(run->deadline)) {
            break;
        }
    }
    if (error) {
        fail_unfinished(&self, error);
    }
}
