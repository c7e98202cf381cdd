#include "planes/ethernet/leaf.h"

#include "planes/ethernet/edits.h"
#include "planes/ethernet/failures.h"
#include "planes/ethernet/judge.h"
#include "planes/ethernet/live_read.h"
#include "planes/ethernet/reach.h"
#include "planes/ethernet/reading.h"
#include "planes/ethernet/session.h"
#include "planes/ethernet/strays.h"
#include "planes/ethernet/unused.h"
#include "planes/ethernet/vlan.h"
#include "util/each.h"
#include "util/lease.h"

#define MAX_ATTEMPTS 3
#define BUSY_POLL_MS 250

/* Held while the channel is open and lines keep coming.  If they stop, the holder's sshd process is
 * ended before the lock is, so that a holder that wakes up can no longer reach NVUE. */
#define LOCK_COMMAND                                                                               \
    "flock -w %d /run/lock/onefabric bash -c 'echo locked; s=0; while [ $s = 0 ]; do read -t %d; s=$?; done; [ $s -le 128 ] || { kill -9 $0; sleep 1; }' $PPID"

struct leaf_transaction {
    struct leaf *leaf;
    const struct plane_run *run;
    const json_t *fragment;

    /* These four last for one attempt. */
    struct leaf_session *session;
    struct stream *lock; /* NULL if changes are only planned. */
    deadline_t deadline; /* Counted from when the lock was had. */
    deadline_t limit;    /* Of the present step.  It is 'deadline' once the leaf has answered. */

    GPtrArray *changing; /* struct port */
    GPtrArray *unused;   /* struct finding, for each VRF and VLAN that goes. */
    GPtrArray *left_out; /* struct target, for each that could not be confirmed. */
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
take_lock(struct leaf_transaction *self, GError **error)
{
    deadline_t deadline = self->limit;
    g_autofree char *command =
        g_strdup_printf(LOCK_COMMAND, deadline_seconds_left(deadline), LEASE_SECONDS);

    self->lock = ssh_start(self->session->nvue.connection, command,
                           deadline_within(deadline, self->run->settings->connect_timeout), error);
    if (!self->lock) {
        return false;
    }
    for (;;) {
        g_autofree char *line = stream_read_line(self->lock, deadline, error);

        if (!line) {
            g_prefix_error(error, "cannot lock /run/lock/onefabric: ");
            return false;
        }
        if (g_str_equal(line, "locked")) {
            self->lock->renew_at = deadline_in(LEASE_RENEW_SECONDS);
            self->session->nvue.connection->lease = self->lock;
            return true;
        }
    }
}

static bool
is_out_of_time(const struct leaf_transaction *self)
{
    return deadline_ms_left(self->limit) < 4 * BUSY_POLL_MS;
}

/* An apply goes on after its caller has died, and an administrator takes no lock. */
static bool
wait_until_idle(struct leaf_transaction *self, GError **error)
{
    for (;;) {
        g_autofree char *busy = NULL;

        if (!self->session->api->find_busy(&self->session->nvue, &busy, self->limit, error)) {
            if (leaf_session_await_nvued(self->session, self->limit, error)) {
                continue;
            }
            return false;
        }
        if (!busy) {
            return true;
        }
        if (is_out_of_time(self)) {
            return fail(
                error, ERROR_UNKNOWN,
                "revision %.60s is still being applied or waits for an answer; see 'nv config revision' there",
                busy);
        }
        deadline_pause(self->limit, BUSY_POLL_MS);
    }
}

static bool
begin(struct leaf_transaction *self, GError **error)
{
    const struct settings *settings = self->run->settings;
    /* After an apply, the read-back is worth any wait. */
    bool is_patient = self->queued || !self->run->patience;

    self->limit = deadline_in(0);
    if (!check_not_away(self->run->away, self->leaf->address, error)) {
        return false;
    }
    self->limit = deadline_within(self->run->deadline, settings->connect_timeout + 1);
    self->session =
        leaf_session_open_for(settings, self->leaf->address,
                              self->queued ? NULL : self->leaf->ports, self->run->deadline, error);
    if (!self->session) {
        return false;
    }
    self->limit = is_patient ? self->run->deadline : plane_lock_deadline(self->run);
    if (may_write(self->leaf) && !take_lock(self, error)) {
        return false;
    }
    self->deadline = deadline_within(self->run->deadline, settings->leaf_timeout);
    self->limit =
        is_patient ? self->deadline : deadline_within(self->deadline, self->run->patience);
    if (!self->lock) {
        return true;
    }
    if (!wait_until_idle(self, error)) {
        return false;
    }
    self->limit = self->deadline;
    return true;
}

static void
end(struct leaf_transaction *self)
{
    if (self->lock) {
        self->session->nvue.connection->lease = NULL;
    }
    g_clear_pointer(&self->lock, stream_free);
    g_clear_pointer(&self->session, leaf_session_close);
}

static const struct snapshot *
first_snapshot(const struct leaf *leaf)
{
    const struct port *first = leaf->ports->pdata[0];

    return first->target->snapshot;
}

static struct tree *
read_all(struct leaf_transaction *self, const GPtrArray *ports, GError **error)
{
    g_autoptr(tree_t) tree = leaf_session_read_tree(self->session, self->limit, error);

    if (!tree) {
        return NULL;
    }
    self->limit = self->deadline;
    tree->tenants = first_snapshot(self->leaf)->tenants;

    g_autoptr(GPtrArray) names = g_ptr_array_new();

    FOR_EACH (struct port, port, ports) {
        g_ptr_array_add(names, (char *)port->want->wire->switch_port);
    }

    g_autoptr(json_t) live = live_read_ports(self->session, names, self->deadline, error);

    if (!live) {
        return NULL;
    }
    FOR_EACH (struct port, port, ports) {
        json_decref(port->live);
        port->live = json_incref(json_object_get(live, port->want->wire->switch_port));
    }
    return g_steal_pointer(&tree);
}

static struct patch *
plan(struct leaf_transaction *self, const struct tree *tree)
{
    g_autoptr(GHashTable) new_vnis = g_hash_table_new(NULL, NULL);
    const GPtrArray *tenants = NULL;

    if (self->run->cloud_wiring) {
        strays_report(self->leaf->address, tree, self->fragment, self->run->cloud_wiring,
                      self->leaf->strays);
    }
    g_ptr_array_set_size(self->changing, 0);
    FOR_EACH (struct port, port, self->leaf->ports) {
        if (g_ptr_array_find(self->left_out, port->target, NULL)) {
            continue;
        }
        /* A leaf in maintenance keeps even its unused VRFs. */
        if (port->want->hold != HOLD_MAINTENANCE) {
            tenants = port->target->snapshot->tenants;
        }
        port_judge_among(port, tree, self->fragment, new_vnis, port->finding);
        port->want->settled = finding_is_settled(port->finding);
        g_clear_pointer(&port->segments, g_ptr_array_unref);
        if (port->target->snapshot->host->bare_metal && wire_role(port->want->wire)->is_trunk) {
            port->segments = vlan_operators_segments(tree, port);
        }
        if (port->finding->outcome == OUTCOME_PLANNED && (port->target->may_write || !self->lock)) {
            g_ptr_array_add(self->changing, port);
        } else if (port->want->intent == INTENT_ATTACH && !port->want->settled) {
            /* Parking it after the refusal makes the next attach a real change. */
            port->want->attempted |= g_strcmp0(port->finding->found, port->finding->wanted) == 0;
        }
    }

    struct patch *patch = edits_for_ports(tree, self->changing, tenants, self->fragment);

    FOR_EACH (struct finding, finding, self->unused) {
        g_ptr_array_remove(self->leaf->report, finding);
    }
    g_clear_pointer(&self->unused, g_ptr_array_unref);
    self->unused = unused_report(self->leaf->address, first_snapshot(self->leaf)->host, patch,
                                 self->leaf->report);
    return patch;
}

static void
leave_out(struct leaf_transaction *self, const struct target *target, const GError *error)
{
    g_autofree char *cause = g_strdup_printf("leaf %s: %s", self->leaf->address, error->message);

    g_ptr_array_add(self->left_out, (void *)target);
    FOR_EACH (struct port, port, self->changing) {
        if (port->target == target) {
            finding_fail(port->finding, cause);
        }
    }
}

/* A host whose wants may no longer hold fails alone: the next attempt is for the others. */
static bool
confirm_hosts(struct leaf_transaction *self, GError **error)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) objection = NULL;
    bool any_holds = false;

    FOR_EACH (struct port, port, self->changing) {
        GError *cause = NULL;

        if (!g_hash_table_add(asked, (void *)port->target)) {
            continue;
        }
        stream_renew(self->lock);
        if (self->run->confirm(self->run, port->target, &cause)) {
            any_holds = true;
        } else {
            leave_out(self, port->target, cause);
            g_clear_error(&objection);
            objection = cause;
        }
    }
    if (objection && any_holds) {
        return fail(error, ERROR_RETRY, "its change was given up for other hosts' sake; try again");
    }
    if (objection) {
        return fail(error, ERROR_UNKNOWN, "%s", objection->message);
    }
    return true;
}

/* Applying a revision that was cut before someone else's apply may revert theirs. */
static bool
is_still_current(struct leaf_transaction *self, const struct tree *base, GError **error)
{
    if (!wait_until_idle(self, error)) {
        return false;
    }

    g_autoptr(tree_t) now = leaf_session_read_tree(self->session, self->deadline, error);

    if (!now) {
        return false;
    }
    if (!json_equal(now->root, base->root)) {
        return fail(error, ERROR_RETRY, "someone else keeps changing its configuration; try again");
    }
    if (!confirm_hosts(self, error)) {
        return false;
    }
    if (!stream_is_running(self->lock)) {
        return fail(error, ERROR_RETRY, "its lock was lost");
    }
    return true;
}

/* Numbers only: a VM's name is its tenant's text. */
static char *
apply_message(const struct leaf_transaction *self)
{
    GString *message = g_string_new(NVUE_MESSAGE_PREFIX ":");

    FOR_EACH (struct port, port, self->changing) {
        if (message->len < NVUE_MESSAGE_LIMIT) {
            g_string_append_printf(message, " %s %s",
                                   port->want->intent == INTENT_PARK ? "park" : "attach",
                                   port->want->wire->switch_port);
        }
        if (message->len < NVUE_MESSAGE_LIMIT && port->want->vm_id >= 0) {
            g_string_append_printf(message, " (VM %d)", port->want->vm_id);
        }
    }
    return g_string_free(message, FALSE);
}

static bool
stage_and_apply(struct leaf_transaction *self, const struct tree *base, const struct patch *patch,
                GError **error)
{
    struct leaf_session *session = self->session;
    g_autofree char *message = apply_message(self);

    if (!session->api->stage(&session->nvue, patch, self->deadline, error)) {
        return false;
    }
    if (!is_still_current(self, base, error)) {
        return false;
    }
    self->queued = true;
    FOR_EACH (struct port, port, self->changing) {
        port->want->attempted |= port->want->intent == INTENT_ATTACH;
    }
    return session->api->apply(&session->nvue, message, self->deadline, error);
}

static bool
read_back(struct leaf_transaction *self, GError **error)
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
    unused_check_gone(self->unused, tree);
    return true;
}

static bool
attempt(struct leaf_transaction *self, GError **error)
{
    if (!begin(self, error)) {
        return false;
    }
    /* The connection was cut under an apply, which has ended by now one way or the other. */
    if (self->queued) {
        return read_back(self, error);
    }

    g_autoptr(tree_t) tree = read_all(self, self->leaf->ports, error);

    if (!tree) {
        return false;
    }

    g_autoptr(patch_t) patch = plan(self, tree);

    leaves_note_answer(self->leaf->address, true);
    leaf_failure_review(self->leaf->address, tree);
    if (self->run->observation) {
        ethernet_keep_leaf(self->run->observation, self->leaf->address, self->session, tree,
                           self->deadline);
    }
    if (!self->lock || patch_is_empty(patch)) {
        return true;
    }
    if (!stage_and_apply(self, tree, patch, error)) {
        if (!deadline_passed(self->deadline)) {
            self->session->api->discard(&self->session->nvue, self->deadline);
        }
        return false;
    }
    return read_back(self, error);
}

static void
fail_unfinished(struct leaf_transaction *self, const GError *error)
{
    bool open_ended = self->queued && !error_is(error, ERROR_FAILED);
    g_autofree char *cause = g_strdup_printf(
        "leaf %s: %s%s", self->leaf->address, error->message,
        open_ended ? "; its apply may yet finish, so run 'onefabric sync' once it answers" : "");

    FOR_EACH (struct finding, finding, self->leaf->report) {
        if (!finding->found || finding->outcome == OUTCOME_PLANNED) {
            finding_fail(finding, cause);
            if (!self->queued && is_out_of_time(self) && !error_is(error, ERROR_FAILED)) {
                finding_note_silence(finding, self->leaf->address, error->message);
            }
            finding->failed_device = g_intern_string(self->leaf->address);
        }
    }
}

static void
record_apply(const struct leaf_transaction *self, bool has_failed)
{
    FOR_EACH (struct port, port, self->changing) {
        port->finding->apply_failed = port->finding->outcome == OUTCOME_FAILED;
        has_failed |= port->finding->apply_failed;
    }
    if (has_failed) {
        leaf_failure_record(self->leaf->address);
    } else {
        leaf_failure_clear(self->leaf->address);
    }
}

void
leaf_converge(struct leaf *leaf, const struct plane_run *run, const json_t *fragment)
{
    g_autoptr(GPtrArray) changing = g_ptr_array_new();
    g_autoptr(GPtrArray) left_out = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    struct leaf_transaction self = {
        .leaf = leaf,
        .run = run,
        .fragment = fragment,
        .changing = changing,
        .left_out = left_out,
    };

    for (int count = 1; count <= MAX_ATTEMPTS; count++) {
        g_clear_error(&error);
        attempt(&self, &error);
        end(&self);
        if (!error_is(error, ERROR_RETRY) || deadline_passed(run->deadline) ||
            (!self.queued && is_out_of_time(&self))) {
            break;
        }
    }
    if (error) {
        fail_unfinished(&self, error);
    }
    if (self.queued) {
        record_apply(&self, error != NULL);
    }
    /* A change may fail at a leaf that is only busy. */
    if (error && !may_write(leaf)) {
        leaves_note_answer(leaf->address, false);
    }
    if (error && run->observation) {
        ethernet_keep_failure(run->observation, leaf->address, error);
    }
    g_clear_pointer(&self.unused, g_ptr_array_unref);
}

static bool
wait_for_turn(struct leaf_transaction *self, GError **error)
{
    const struct plane_run *run = self->run;
    int seconds = run->settings->leaf_timeout;
    deadline_t answer_by = deadline_within(run->deadline, seconds);
    g_autofree char *revision = NULL;

    /* Others would wait for the lock of a leaf that hangs, and not see that it does. */
    do {
        revision = leaf_session_read_revision(self->session, answer_by, error);
    } while (!revision && leaf_session_await_nvued(self->session, answer_by, error));
    self->limit = run->deadline;
    if (!revision || !take_lock(self, error)) {
        return false;
    }
    self->limit = deadline_within(run->deadline, seconds);
    return wait_until_idle(self, error);
}

bool
leaf_await(const struct settings *settings, const char *address, deadline_t deadline,
           GError **error)
{
    struct leaf_transaction self = {
        .run = &(struct plane_run){.settings = settings, .deadline = deadline},
        .session = leaf_session_open(settings, address, NULL, deadline, error),
    };
    bool is_ready = self.session && wait_for_turn(&self, error);

    end(&self);
    return is_ready;
}
