/* Sync for a rail plane whose maintenance has begun. */
#include "sync/converge.h"
#include "sync/pass.h"
#include "util/each.h"

struct confirmation {
    const struct maintenance *maintenance;
    GPtrArray *unconfirmed;
};

static void
select_ports(const struct maintenance *maintenance, const struct target *target)
{
    const struct snapshot *snapshot = target->snapshot;

    FOR_EACH (struct want, want, target->wants) {
        bool is_free = want->intent == INTENT_PARK && !snapshot->facts->domains_unknown &&
                       !facts_domain_with(snapshot->facts, want->address);

        want->in_scope = maintenance_is_of_plane(maintenance, snapshot->host->wires, want->wire);
        if (is_free && !maintenance_find(snapshot->maintenance, snapshot->host->id, want->wire)) {
            want->hold = HOLD_NONE;
        }
    }
}

/* As 'confirmed' of a maintenance has it; -1 if it is neither parked nor its holder's. */
static int
selector_found(const struct want *want, const struct finding *finding)
{
    if (want->intent == INTENT_PARK) {
        return want->settled ? 0 : -1;
    }

    bool is_sound = finding_is_settled(finding) || finding->verdict == VERDICT_MAINTENANCE;

    if (want->intent == INTENT_ATTACH && is_sound && finding->found_network == want->selector) {
        return want->selector;
    }
    return -1;
}

/* Without the host's lock, a round that began before the maintenance may yet attach the port. */
static void
note_port(struct confirmation *self, const struct target *target, const struct want *want,
          struct finding *finding)
{
    GHashTable *confirmed = self->maintenance->confirmed;
    int selector = selector_found(want, finding);

    if (selector >= 0 && target->may_write && target->link) {
        g_hash_table_insert(confirmed, wire_key(want->wire), GINT_TO_POINTER(selector));
        return;
    }
    if (finding->found && selector < 0) {
        g_hash_table_remove(confirmed, want->wire->key);
    }
    if (!g_hash_table_contains(confirmed, want->wire->key)) {
        if (!finding->detail) {
            finding_fail(finding,
                         target->link ? "its VM is between states" : "its host does not answer");
        }
        report_add_copy(self->unconfirmed, finding);
    }
}

static void
confirm_some(struct round *round, void *context)
{
    struct confirmation *self = context;

    FOR_EACH (struct target, target, round->run.targets) {
        select_ports(self->maintenance, target);
    }
    round->run.cloud_wiring = NULL;
    converge_round(round);
    FOR_EACH (struct target, target, round->run.targets) {
        const struct host *host = target->snapshot->host;

        /* No gate there would ask. */
        if (host->bare_metal || !target_is_enforcing(target)) {
            continue;
        }
        FOR_EACH (struct want, want, target->wants) {
            struct finding *finding =
                want->in_scope ? report_find_port(round->report, host->id, want->wire) : NULL;

            if (finding) {
                note_port(self, target, want, finding);
            }
        }
    }
    FOR_EACH (struct finding, finding, round->report) {
        if (round_has_dropped(finding)) {
            report_add_copy(self->unconfirmed, finding);
        }
    }
    g_ptr_array_set_size(round->report, 0);
}

GPtrArray *
sync_confirm_plane(const struct sync *sync, const GPtrArray *hosts,
                   const struct maintenance *maintenance)
{
    g_autoptr(GPtrArray) report = report_new();
    struct confirmation self = {maintenance, report_new()};

    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_WRITE,
                            .report = report,
                            .run = confirm_some,
                            .context = &self},
             hosts);
    return self.unconfirmed;
}
