#include "planes/nvl72/judge.h"

#include "planes/nvl72/identity.h"
#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"

/* All that is known of one GPU. */
struct gpu_case {
    const struct nvl_view *view;
    const struct want *want;
    struct finding *finding;
    const struct nmxc_gpu *gpu;      /* NULL if it is not listed. */
    const struct nmxc_partition *in; /* NULL if it is in none. */
    bool is_used;
    enum nvl_identity identity;
    const char *mismatch; /* Unless it is as wired. */
};

int
nvl_wanted_partition(const struct want *want)
{
    if (want->intent != INTENT_ATTACH || !want->network) {
        return 0;
    }
    return tenant_partition(want->network);
}

bool
nvl_is_ours(const struct nvl_view *view, const struct nmxc_partition *partition)
{
    return nvl_has_our_name(partition) ||
           tenants_find_partition(view->tenants, view->domain, partition);
}

static char *
name_partition(int id)
{
    if (id == NMXC_DEFAULT_PARTITION) {
        return g_strdup("default partition");
    }
    return id ? g_strdup_printf("partition %d", id) : g_strdup("parked");
}

/* Whether some tenant's software may be running on it. */
static bool
is_used(const struct snapshot *snapshot, const struct want *want)
{
    const struct vm *vm = snapshot_vm(snapshot, want->vm_id);

    if (want->intent == INTENT_PARK && !want->tenant) {
        return false;
    }
    if (snapshot->host->bare_metal || facts_domain_with(snapshot->facts, want->address)) {
        return true;
    }
    return snapshot->facts->domains_unknown && vm && vm_phase(vm) == PHASE_RUNNING;
}

static int
health_of(const struct gpu_case *self)
{
    return self->gpu ? self->gpu->health : NMXC_GPU_UNKNOWN;
}

static bool
is_healthy(const struct gpu_case *self)
{
    return health_of(self) == NMXC_GPU_HEALTHY;
}

static void
blame_health(const struct gpu_case *self, enum verdict verdict)
{
    finding_judge(self->finding, verdict,
                  "the controller gives its health as '%s'; look at the tray's NVLinks",
                  nmxc_gpu_health_text(health_of(self)));
    self->finding->cause = CAUSE_NVLINK;
}

static void
blame_default(const struct gpu_case *self, enum verdict verdict)
{
    const char *name = self->view->domain->name;

    finding_judge(self->finding, verdict, NVL_DEFAULT_IS_THERE, name, name);
}

/* onefabric takes no GPU out of a partition that is not its own. */
static void
judge_in_others_partition(const struct gpu_case *self)
{
    bool is_default = self->in->id == NMXC_DEFAULT_PARTITION;
    enum verdict verdict = is_default ? VERDICT_NOTE : VERDICT_FOREIGN;

    if (self->is_used) {
        verdict = VERDICT_LEAK;
    } else if (self->want->intent == INTENT_ATTACH) {
        verdict = VERDICT_REFUSED;
    }
    if (is_default) {
        blame_default(self, verdict);
        return;
    }
    finding_judge(
        self->finding, verdict,
        "it is in the operator's partition %d of NVLink domain %s; take it out there, or run 'onefabric adopt --partition %d'",
        self->in->id, self->view->domain->name, self->in->id);
}

static void
judge_identity(const struct gpu_case *self)
{
    enum verdict verdict = VERDICT_DRIFT;

    if (self->is_used && self->identity != NVL_MOVED) {
        /* Nothing says which partition the GPU that is really in use is in. */
        verdict = VERDICT_UNKNOWN;
    } else if (self->want->intent == INTENT_ATTACH) {
        verdict = VERDICT_REFUSED;
    } else if (self->identity == NVL_ABSENT) {
        verdict = VERDICT_NOTE;
    } else if (self->want->hold == HOLD_MAINTENANCE) {
        verdict = VERDICT_MAINTENANCE;
    }
    finding_judge(self->finding, verdict, "%s", self->mismatch);
    self->finding->cause = CAUSE_SETUP;
}

static struct nvl_step
plan(const struct gpu_case *self, enum verdict verdict, enum nvl_action action, int partition_id)
{
    self->finding->verdict = verdict;
    self->finding->outcome = OUTCOME_PLANNED;
    return (struct nvl_step){action, partition_id};
}

/* The GPU is as wired, and is in its tenant's partition or in none. */
static struct nvl_step
judge_attachment(const struct gpu_case *self)
{
    const struct nmxc_state *state = self->view->state;
    int id = nvl_wanted_partition(self->want);
    const struct nmxc_partition *own = nmxc_find_partition(state, id);

    if (!id) {
        finding_judge(self->finding, VERDICT_REFUSED,
                      "its tenant has no NVLink partition; run 'onefabric tenant update --planes'");
    } else if (nmxc_find_partition(state, NMXC_DEFAULT_PARTITION) && !(self->in && self->is_used)) {
        blame_default(self, VERDICT_REFUSED);
    } else if (own && !nvl_is_ours(self->view, own)) {
        finding_judge(
            self->finding, VERDICT_REFUSED,
            "its tenant's id %d is taken by the operator's partition '%.60s' in NVLink domain %s; delete that there, or run 'onefabric adopt --partition %d'",
            id, own->name, self->view->domain->name, id);
    } else if (!is_healthy(self) && !self->is_used) {
        blame_health(self, VERDICT_REFUSED);
    } else if (!self->in) {
        return plan(self, VERDICT_MISSING, own ? NVL_JOIN : NVL_CREATE, id);
    } else if (!is_healthy(self)) {
        blame_health(self, VERDICT_DOWN);
    }
    return (struct nvl_step){NVL_NOTHING, 0};
}

static struct nvl_step
judge_wanted(const struct gpu_case *self)
{
    if (self->in && !nvl_is_ours(self->view, self->in)) {
        judge_in_others_partition(self);
    } else if (self->in && self->in->id != nvl_wanted_partition(self->want)) {
        return plan(self, VERDICT_LEAK, NVL_LEAVE, self->in->id);
    } else if (self->identity != NVL_AS_WIRED) {
        judge_identity(self);
    } else if (self->want->intent == INTENT_ATTACH) {
        return judge_attachment(self);
    } else if (!is_healthy(self)) {
        blame_health(self, VERDICT_NOTE);
    }
    return (struct nvl_step){NVL_NOTHING, 0};
}

static bool
is_settled(const struct gpu_case *self)
{
    if (self->want->intent == INTENT_ATTACH) {
        return finding_is_settled(self->finding);
    }
    return !self->in && self->finding->verdict != VERDICT_UNKNOWN;
}

struct nvl_judgement
nvl_judge(const struct nvl_view *view, const struct target *target, const struct want *want,
          struct finding *finding)
{
    guint64 uid = wire_gpu_uid(want->wire);
    g_autofree char *mismatch = NULL;
    struct nvl_judgement judgement = {0};
    struct gpu_case self = {.view = view,
                            .want = want,
                            .finding = finding,
                            .gpu = nmxc_find_gpu(view->state, uid),
                            .in = nmxc_partition_of(view->state, uid),
                            .is_used = is_used(target->snapshot, want),
                            .identity = nvl_identify(view->state, want->wire, &mismatch)};

    self.mismatch = mismatch;
    finding->found = name_partition(self.in ? self.in->id : 0);
    if (self.in) {
        finding_found_in(finding, tenants_find_partition(view->tenants, view->domain, self.in));
    }
    if (self.gpu && nvl_lists_disagree(view->state, self.gpu)) {
        finding_judge(
            finding, VERDICT_UNKNOWN,
            "the controller of NVLink domain %s lists it in partition %d, but not among that one's GPUs; look at 'nv show sdn partition'",
            view->domain->name, self.gpu->partition_id);
        finding->cause = CAUSE_NVLINK;
        return judgement;
    }
    if (want->intent == INTENT_LEAVE) {
        finding->verdict = VERDICT_BUSY;
        return judgement;
    }
    finding->wanted = name_partition(nvl_wanted_partition(want));
    judgement.step = judge_wanted(&self);
    judgement.settled = is_settled(&self);
    finding->new_holder = want->new_holder && want->intent == INTENT_ATTACH &&
                          want->hold == HOLD_NONE && judgement.settled;
    finding_hold(finding, want->hold);
    if (finding->outcome != OUTCOME_PLANNED) {
        judgement.step = (struct nvl_step){NVL_NOTHING, 0};
    }
    return judgement;
}
