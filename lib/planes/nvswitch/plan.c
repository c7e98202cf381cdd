#include "planes/nvswitch/plan.h"

#include "planes/nvswitch/name.h"
#include "util/each.h"
#include "util/text.h"

struct board_planner {
    const struct board *board;
    const struct target *target;
    enum activation activation;
    GPtrArray *report;
    GArray *changes;

    modules_t in_scope;
    modules_t idle;    /* To be parked, and in no live domain. */
    modules_t running; /* In a live domain. */
};

static modules_t
module_of(const struct board_planner *planner, const struct want *want)
{
    return want->kind == DEVICE_GPU ? gpu_map_module(&planner->board->map, want->address) : 0;
}

static modules_t
modules_of_domain(const struct board_planner *planner, const struct domain *domain)
{
    return gpu_map_modules(&planner->board->map, domain->devices);
}

static modules_t
modules_of_vm(const struct board_planner *planner, int vm_id)
{
    modules_t modules = 0;

    FOR_EACH (struct want, want, planner->target->wants) {
        if (want->vm_id == vm_id) {
            modules |= module_of(planner, want);
        }
    }
    return modules;
}

static void
survey(struct board_planner *planner)
{
    const struct snapshot *snapshot = planner->target->snapshot;
    modules_t listed = 0;
    bool all_in_scope = true;

    FOR_EACH (struct domain, domain, snapshot->facts->domains) {
        planner->running |= modules_of_domain(planner, domain);
    }
    FOR_EACH (struct want, want, planner->target->wants) {
        listed |= module_of(planner, want);
        if (want->in_scope) {
            planner->in_scope |= module_of(planner, want);
        }
        if (want->intent == INTENT_PARK) {
            planner->idle |= module_of(planner, want);
        }
        all_in_scope = all_in_scope && want->in_scope;
    }

    /* oned forgets a free GPU that the PCI probe no longer lists. */
    modules_t unlisted = planner->board->map.mapped & ~listed;

    if (all_in_scope) {
        planner->in_scope |= unlisted;
    }
    planner->idle = (planner->idle | unlisted) & ~planner->running;
}

static struct finding *
add_finding(struct board_planner *planner, const struct want *want,
            const struct partition *partition)
{
    g_autofree char *device = g_strdup_printf("partition %d", partition->id);
    struct finding *finding =
        report_add(planner->report, NVSWITCH_PLANE, planner->target->snapshot->host, want, device);
    g_autofree char *modules = modules_text(partition->modules);

    finding->found = g_strdup(partition->active ? "active" : "inactive");
    finding_judge(finding, VERDICT_OK, "GPUs %s%s", modules,
                  partition->by_hand ? ", activated by hand" : "");
    return finding;
}

static void
change(struct board_planner *planner, struct finding *finding, const struct partition *partition,
       enum verdict verdict)
{
    struct partition_change step = {partition->id, !partition->active, partition->modules, finding};

    finding->verdict = verdict;
    finding->wanted = g_strdup(step.activate ? "active" : "inactive");
    finding->outcome = OUTCOME_PLANNED;
    finding->gpus = gpu_map_to_json(&planner->board->map, partition->modules);
    FOR_EACH (struct want, want, planner->target->wants) {
        if (module_of(planner, want) & partition->modules) {
            finding_hold(finding, want->hold);
        }
    }
    if (finding->outcome != OUTCOME_PLANNED) {
        return;
    }
    /* Removals come first. */
    if (step.activate) {
        g_array_append_val(planner->changes, step);
    } else {
        g_array_prepend_val(planner->changes, step);
    }
}

static const struct want *
first_want(const struct board_planner *planner, modules_t modules)
{
    FOR_EACH (struct want, want, planner->target->wants) {
        if (module_of(planner, want) & modules && want->vm_id >= 0) {
            return want;
        }
    }
    return NULL;
}

static bool
is_going(const struct board_planner *planner, const struct partition *partition)
{
    FOR_EACH_VALUE (struct partition_change, step, planner->changes) {
        if (step->id == partition->id && !step->activate) {
            return true;
        }
    }
    return false;
}

static void
deactivate(struct board_planner *planner, const struct partition *partition,
           const struct want *holder)
{
    if (!is_going(planner, partition)) {
        change(planner, add_finding(planner, holder, partition), partition, VERDICT_DRIFT);
    }
}

static void
refuse_shape(struct board_planner *planner, const struct want *want, modules_t modules)
{
    g_autofree char *own = modules_text(modules);
    g_autofree char *device = g_strconcat("GPUs ", own, NULL);
    g_autoptr(GString) sets = g_string_new(NULL);
    modules_t sizes = 0;

    FOR_EACH_VALUE (struct partition, partition, planner->board->partitions) {
        g_autofree char *addresses = modules_addresses(&planner->board->map, partition->modules);

        sizes |= MODULE_BIT(modules_count(partition->modules));
        if (modules_count(partition->modules) == modules_count(modules)) {
            g_string_append_printf(sets, "%s%s (partition %d)", sets->len ? ", or " : "", addresses,
                                   partition->id);
        }
    }

    g_autofree char *size_list = modules_text(sizes & ~MODULE_BIT(0));
    struct finding *finding =
        report_add(planner->report, NVSWITCH_PLANE, planner->target->snapshot->host, want, device);

    finding->gpus = gpu_map_to_json(&planner->board->map, modules);
    finding->cause = sets->len ? CAUSE_PARTITION : CAUSE_SIZE;
    if (sets->len) {
        finding_judge(finding, VERDICT_REFUSED,
                      "they form no NVSwitch partition; ask by SHORT_ADDRESS for %s", sets->str);
    } else {
        finding_judge(finding, VERDICT_REFUSED,
                      "no NVSwitch partition has %d GPUs; ask for one of these numbers: %s",
                      modules_count(modules), size_list);
    }
}

/* GPUs of VMs that are about to start, which a stale partition may be taken from. */
static modules_t
not_yet_running(const struct board_planner *planner)
{
    modules_t modules = 0;

    FOR_EACH (struct want, want, planner->target->wants) {
        if (want->intent == INTENT_ATTACH) {
            modules |= module_of(planner, want);
        }
    }
    return modules & ~planner->running;
}

static bool
belongs_to_a_vm(const struct board_planner *planner, const struct partition *partition)
{
    const struct want *holder = first_want(planner, partition->modules);

    return holder && holder->intent != INTENT_PARK &&
           modules_of_vm(planner, holder->vm_id) == partition->modules;
}

static const struct partition *
find_obstacle(const struct board_planner *planner, const struct partition *wanted)
{
    modules_t free = planner->idle | not_yet_running(planner);

    FOR_EACH_VALUE (struct partition, other, planner->board->partitions) {
        if (other != wanted && other->modules & wanted->modules &&
            (other->by_hand ||
             (other->active && (other->modules & ~free || belongs_to_a_vm(planner, other))))) {
            return other;
        }
    }
    return NULL;
}

static void
plan_vm(struct board_planner *planner, const struct want *want, modules_t modules)
{
    const struct partition *partition = board_partition_of(planner->board, modules);

    if (!partition) {
        refuse_shape(planner, want, modules);
        return;
    }

    struct finding *finding = add_finding(planner, want, partition);
    const struct partition *obstacle = find_obstacle(planner, partition);
    int host_id = planner->target->snapshot->host->id;

    if (partition->active) {
        finding->wanted = g_strdup("active");
        /* Nothing changes, but the audit log must show who has these GPUs now. */
        if (planner->target->trigger.event == EVENT_START && !(modules & planner->running)) {
            finding->new_holder = true;
            finding->gpus = gpu_map_to_json(&planner->board->map, modules);
        }
    } else if (obstacle) {
        finding->cause = CAUSE_TAKEN;
        finding_judge(
            finding, VERDICT_REFUSED,
            "it overlaps partition %d, which %s 'onefabric deactivate %d --host %d'", obstacle->id,
            obstacle->by_hand ? "was activated by hand; run" : "is in use; stop its VM, or run",
            obstacle->id, host_id);
    } else if (planner->activation == ACTIVATION_MANUAL && !partition->by_hand) {
        finding_judge(
            finding, VERDICT_REFUSED,
            "it is not active, and activation is manual; run 'onefabric activate %d --host %d'",
            partition->id, host_id);
    } else {
        FOR_EACH_VALUE (struct partition, other, planner->board->partitions) {
            if (other->active && other->modules & modules) {
                deactivate(planner, other, NULL);
            }
        }
        change(planner, finding, partition, VERDICT_MISSING);
    }
}

static void
plan_vms(struct board_planner *planner)
{
    modules_t done = 0;

    FOR_EACH (struct want, want, planner->target->wants) {
        if (want->in_scope && want->intent == INTENT_ATTACH && module_of(planner, want) & ~done) {
            modules_t modules = modules_of_vm(planner, want->vm_id);

            done |= modules;
            plan_vm(planner, want, modules);
        }
    }
}

/* A partition leaks if a live domain has some of its GPUs but not all. */
static const struct domain *
find_sharer(const struct board_planner *planner, const struct partition *partition)
{
    FOR_EACH (struct domain, domain, planner->target->snapshot->facts->domains) {
        modules_t shared = modules_of_domain(planner, domain) & partition->modules;

        if (shared && shared != partition->modules) {
            return domain;
        }
    }
    return NULL;
}

static bool
has_finding(const struct board_planner *planner, const struct partition *partition)
{
    const struct want *holder = first_want(planner, partition->modules);

    return is_going(planner, partition) ||
           (belongs_to_a_vm(planner, partition) && holder->intent == INTENT_ATTACH);
}

static void
plan_active_leftover(struct board_planner *planner, const struct partition *partition)
{
    const struct want *holder = first_want(planner, partition->modules);
    const struct domain *sharer = find_sharer(planner, partition);
    bool ours = planner->activation == ACTIVATION_AUTO && !partition->by_hand;

    if (ours && !(partition->modules & ~planner->idle)) {
        deactivate(planner, partition, holder);
        return;
    }

    struct finding *finding = add_finding(planner, holder, partition);

    if (sharer) {
        finding_judge(
            finding, VERDICT_LEAK,
            "it joins GPUs of domain %s with others; power that VM off, then deactivate it",
            sharer->name);
    } else if (partition->modules & planner->running &&
               (!holder || holder->intent == INTENT_PARK)) {
        finding_judge(
            finding, VERDICT_DRIFT,
            "a domain that OpenNebula does not run still has its GPUs; destroy it with virsh");
    } else if (partition->modules & ~planner->idle) {
        finding->verdict = VERDICT_BUSY;
    }
}

static void
plan_leftovers(struct board_planner *planner)
{
    modules_t active = 0;

    FOR_EACH_VALUE (struct partition, partition, planner->board->partitions) {
        if (partition->active && partition->modules & planner->in_scope &&
            !has_finding(planner, partition)) {
            plan_active_leftover(planner, partition);
        }
        if (partition->active && !is_going(planner, partition)) {
            active |= partition->modules;
        }
    }
    FOR_EACH_VALUE (struct partition_change, step, planner->changes) {
        if (step->activate) {
            active |= step->modules;
        }
    }
    /* Fabric Manager forgets them when it restarts. */
    FOR_EACH_VALUE (struct partition, partition, planner->board->partitions) {
        if (partition->by_hand && partition->modules & planner->in_scope &&
            !(partition->modules & (active | planner->running))) {
            change(planner, add_finding(planner, NULL, partition), partition, VERDICT_DRIFT);
        }
    }
}

static void
mark_settled(const struct board_planner *planner)
{
    FOR_EACH (struct want, want, planner->target->wants) {
        modules_t module = module_of(planner, want);

        if (want->kind == DEVICE_GPU && want->intent == INTENT_ATTACH) {
            const struct partition *partition =
                board_partition_of(planner->board, modules_of_vm(planner, want->vm_id));

            /* A GPU outside a valid map is a PCIe card beside the board. */
            want->settled = !module || (partition && partition->active);
        }
    }
}

GArray *
partition_plan(const struct board *board, const struct target *target, enum activation activation,
               GPtrArray *report)
{
    struct board_planner planner = {
        .board = board,
        .target = target,
        .activation = activation,
        .report = report,
        .changes = g_array_new(FALSE, FALSE, sizeof(struct partition_change)),
    };

    survey(&planner);
    plan_vms(&planner);
    plan_leftovers(&planner);
    mark_settled(&planner);
    return planner.changes;
}
