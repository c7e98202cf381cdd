#include "repair/needs.h"

#include "doctor/proof_template.h"
#include "model/host_mode.h"
#include "one/hosts.h"
#include "one/maintenance.h"
#include "one/tenants.h"
#include "one/users.h"
#include "repair/record.h"
#include "util/each.h"
#include "util/text.h"

struct subject {
    const struct node_control *control;
    const struct diagnosis *diagnosis;
    const struct host *host; /* Only for the checks of the gate. */
};

typedef bool need_fn(const struct subject *, GError **);

bool
needs_check_service_program(const struct node *node, GError **error)
{
    g_autofree char *answer =
        node_run(node, PLACE_HOST, -1, "[ -x " SERVICE_PROGRAM " ] || echo absent",
                 node->settings->service_vm_timeout, error);

    if (answer && strstr(answer, "absent")) {
        return fail(error, ERROR_FAILED,
                    "it lacks " SERVICE_PROGRAM "; install the package onefabric-host there");
    }
    return answer != NULL;
}

static bool
can_be_cordoned(const struct subject *at, GError **error)
{
    return record_read_to_repair(at->control, &(struct repair_record){0}, error);
}

static bool
has_root(const struct subject *at, GError **error)
{
    if (!node_run_step(&at->control->node, &(struct remedy_step){PLACE_HOST, "true", true}, NULL)) {
        return fail(error, ERROR_USAGE,
                    "the remedies need root there; run this as root, or allow 'sudo -n sh'");
    }
    return true;
}

static enum remedy
find_remedy(const struct diagnosis *diagnosis)
{
    if (!diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        return REMEDY_NONE;
    }
    return causes[diagnosis_root(diagnosis)].remedy;
}

static bool
can_restart_service_vm(const struct subject *at, GError **error)
{
    return find_remedy(at->diagnosis) == REMEDY_NONE ||
           needs_check_service_program(&at->control->node, error);
}

/* An interface alone may have no address, as the switches' own have none on a B200. */
#define LIST_ROUTES                                                                                \
    "tail -n +2 /proc/net/route; grep -sv -e ' lo$' -e '^f[ef]' /proc/net/ipv6_route; true"

/* The Service VM that we define has no NIC. */
bool
needs_check_network(const struct node *node, GError **error)
{
    g_autofree char *routes = node_run(node, PLACE_SERVICE_VM, -1, LIST_ROUTES,
                                       node->settings->service_vm_timeout, error);

    if (routes && !*g_strstrip(routes)) {
        return fail(
            error, ERROR_FAILED,
            "its Service VM has no network to install packages from; give it a new image, or a NIC in /etc/one/one-fabricmanager.xml, and once no VM has several GPUs run 'sudo systemctl restart opennebula-fabricmanager' on the host");
    }
    return routes != NULL;
}

/* The repair would come to each fault in turn, with the host drained. */
static bool
can_install_packages(const struct subject *at, GError **error)
{
    for (enum cause_id cause = 0; cause < CAUSE_COUNT; cause++) {
        if (at->diagnosis->signs[cause].count && causes[cause].remedy == REMEDY_PACKAGES) {
            return find_remedy(at->diagnosis) == REMEDY_NONE ||
                   needs_check_network(&at->control->node, error);
        }
    }
    return true;
}

static bool
has_proof_template(const struct subject *at, GError **error)
{
    return proof_template_find(at->control->one, at->control->node.settings,
                               at->diagnosis->host_gpus, error) >= 0;
}

static bool
is_not_assigned(const struct subject *at, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(at->control->one, error);

    if (!tenants) {
        return false;
    }
    for (int i = 0; i < MIN(at->diagnosis->host_gpus, MAX_HOST_GPUS); i++) {
        const struct tenant *tenant =
            tenants_find_assignee(tenants, at->host->id, at->diagnosis->gpu_addresses[i]);

        /* The proof VM is oneadmin's. */
        if (tenant && !tenant_has_owner(tenant, ONEADMIN_UID, ONEADMIN_GID)) {
            return fail(
                error, ERROR_FAILED,
                "the proof VM may not use GPUs that are assigned to %s; run 'onefabric tenant release %s --host %s', and assign them again afterwards",
                tenant->name, tenant->name, at->host->name);
        }
    }
    return true;
}

static bool
is_not_in_maintenance(const struct subject *at, GError **error)
{
    g_autoptr(GPtrArray) places = one_read_maintenance(at->control->one, error);

    FOR_EACH (struct maintenance, place, places) {
        if (maintenance_covers(place, at->host->id, NULL)) {
            return fail(
                error, ERROR_FAILED,
                "the proof VM cannot start on a host in maintenance; run 'onefabric maintenance end --host %s'",
                at->host->name);
        }
    }
    return places != NULL;
}

/* A Fabric Manager that is down lists none, and none could be changed then. */
static bool
can_have_whole_board(const struct subject *at, GError **error)
{
    bool is_manual = at->control->node.settings->activation != ACTIVATION_AUTO;

    FOR_EACH (struct reported_partition, partition, at->host->reported.partitions) {
        bool is_whole = (int)partition->gpus->len >= at->diagnosis->host_gpus;

        if (!is_whole && partition->by_hand) {
            return fail(
                error, ERROR_FAILED,
                "the proof VM needs all GPUs, and partition %d was activated by hand; run 'onefabric deactivate %d --host %s'",
                partition->id, partition->id, at->host->name);
        }
        if (is_whole && is_manual && !partition->active) {
            return fail(
                error, ERROR_FAILED,
                "activation is manual, and the proof VM needs all GPUs; once the host's VMs have gone, run 'onefabric activate %d --host %s'",
                partition->id, at->host->name);
        }
    }
    return true;
}

static void
check(GPtrArray *needs, const struct subject *at, need_fn *is_met)
{
    g_autoptr(GError) error = NULL;

    if (!is_met(at, &error)) {
        g_ptr_array_add(needs, text_one_line(error->message));
    }
}

/* The proof VM must pass the gate like any other. */
static void
check_gate(GPtrArray *needs, const struct node_control *control, const struct diagnosis *diagnosis)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(host_t) host = one_read_host(control->one, control->host_id, &error);
    const struct subject at = {control, diagnosis, host};

    if (!host) {
        g_ptr_array_add(needs, text_one_line(error->message));
    } else if (host_enforces(host)) {
        check(needs, &at, is_not_assigned);
        check(needs, &at, is_not_in_maintenance);
        check(needs, &at, can_have_whole_board);
    }
}

GPtrArray *
needs_list(const struct node_control *control, const struct diagnosis *diagnosis)
{
    GPtrArray *needs = g_ptr_array_new_with_free_func(g_free);
    const struct subject at = {control, diagnosis, NULL};

    if (diagnosis->platform == PLATFORM_PASSTHROUGH) {
        g_ptr_array_add(
            needs,
            g_strdup(
                "one VM has its GPUs and switches; run 'onefabric repair --local' in that VM"));
    } else if (diagnosis->platform == PLATFORM_SHARED_TRAY) {
        g_ptr_array_add(
            needs,
            g_strdup(
                "repair has no remedy and no proof for a tray whose GPUs go to VMs; follow the advice of 'onefabric doctor', and end any cordon with 'onefabric repair --abort'"));
    } else if (diagnosis->platform != PLATFORM_SHARED) {
        check(needs, &at, can_be_cordoned);
        check(needs, &at, has_root);
    } else if (!control->one) {
        g_ptr_array_add(
            needs,
            g_strdup_printf(
                "its GPUs can only be proved in a VM; run 'onefabric repair --host %s' on the front-end",
                control->node.name));
    } else {
        check(needs, &at, can_be_cordoned);
        check(needs, &at, can_restart_service_vm);
        check(needs, &at, can_install_packages);
        check(needs, &at, has_proof_template);
        check_gate(needs, control, diagnosis);
    }
    return needs;
}
