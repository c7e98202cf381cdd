/* Giving the partitions that an operator made to tenants, with every GPU kept where it is.  A
 * tenant has one id for all domains, so the partitions with one id are adopted together. */
#include "planes/adopted_owner.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "planes/nvl72/steps.h"
#include "util/each.h"

struct partition_planner {
    const struct adoption *adoption;
    const struct attribution *attribution;
    const GPtrArray *domains;
    const GPtrArray *readings; /* One for each domain. */
};

/* What the partitions with one id show. */
struct id_tally {
    struct owner_tally owners;
    int gpus;
    int multicast_groups;
    json_t *marks; /* Of those that are no tenant's yet. */
};

static bool
count_gpus(const struct partition_planner *planner, const struct nmxc_state *state,
           const struct nmxc_partition *partition, struct id_tally *tally, GError **error)
{
    tally->gpus += (int)partition->uids->len;
    FOR_EACH (struct host, host, planner->adoption->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_is_rack_gpu(wire) &&
                nmxc_partition_of(state, wire_gpu_uid(wire)) == partition &&
                !owner_tally_count(&tally->owners, planner->adoption, host, wire, error)) {
                return false;
            }
        }
    }
    return true;
}

/* With 'adopted' it counts those that are a tenant's, and else the others. */
static bool
count_partitions(const struct partition_planner *planner, int id, bool adopted,
                 struct id_tally *tally, GError **error)
{
    for (guint i = 0; i < planner->domains->len; i++) {
        const struct nvl_domain *domain = planner->domains->pdata[i];
        const struct nvl_reading *reading = planner->readings->pdata[i];
        const struct nmxc_partition *partition = nmxc_find_partition(reading->state, id);

        if (!partition || adopted != (tenants_find_partition(planner->adoption->tenants, domain,
                                                             partition) != NULL)) {
            continue;
        }
        if (!adopted) {
            g_autofree char *mark = nvl_partition_mark(domain, partition);

            json_array_append_new(tally->marks, json_string(mark));
        }
        tally->multicast_groups = MAX(tally->multicast_groups, partition->multicast_limit);
        if (!count_gpus(planner, reading->state, partition, tally, error)) {
            return false;
        }
    }
    return true;
}

static const struct tenant *
find_by_id(const GPtrArray *tenants, int id)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (tenant_partition(tenant) == id) {
            return tenant;
        }
    }
    return NULL;
}

/* 'tenant' is the owner's, or NULL. */
static const char *
find_tenant_doubt(const GPtrArray *tenants, const struct tenant *tenant, int id)
{
    if (find_by_id(tenants, id) && find_by_id(tenants, id) != tenant) {
        return "its id is another tenant's; make the partition anew with another id";
    }
    if (tenant && tenant->state != TENANT_ACTIVE) {
        return "its owner's tenant is not active";
    }
    if (tenant && tenant_partition(tenant) && tenant_partition(tenant) != id) {
        return "its owner's tenant has another NVLink partition; delete this one when its jobs have ended, and run 'onefabric sync'";
    }
    return NULL;
}

static json_t *
make_detail(const struct id_tally *tally, const char *doubt)
{
    int unwired = tally->gpus - tally->owners.wired;

    if (doubt || (!unwired && !tally->owners.idle)) {
        return json_text(doubt);
    }
    return json_sprintf(
        "sync takes %d idle GPU(s) out; %d that no host is wired to stay, and verify calls them leaks",
        tally->owners.idle, unwired);
}

static json_t *
describe_choice(const struct partition_planner *planner, int id, const struct id_tally *tally)
{
    const struct adoption *adoption = planner->adoption;
    const struct tenant *tenant = owner_tally_tenant(&tally->owners, adoption);
    const char *doubt = owner_tally_doubt(&tally->owners, adoption, "--partition",
                                          planner->attribution->partition != 0);

    if (!doubt) {
        doubt = find_tenant_doubt(adoption->tenants, tenant, id);
    }

    json_t *row = json_pack("{s:s, s:n, s:o}", "action", doubt ? "leave" : "adopt", "tenant",
                            "detail", make_detail(tally, doubt));

    if (tenant) {
        json_object_set_new(row, "tenant", json_text(tenant->name));
    } else if (!doubt) {
        json_object_set_new(row, "tenant", json_sprintf("nvlink-%d", id));
    }
    return row;
}

static json_t *
plan_one(const struct partition_planner *planner, int id, GError **error)
{
    g_autoptr(json_t) marks = json_array();
    struct id_tally tally = {.owners = owner_tally_new(NULL, planner->attribution), .marks = marks};
    bool was_counted = count_partitions(planner, id, false, &tally, error);
    json_t *row = NULL;

    if (was_counted && json_array_size(marks)) {
        row = describe_choice(planner, id, &tally);
    } else if (was_counted) {
        const struct tenant *tenant = find_by_id(planner->adoption->tenants, id);

        owner_tally_clear(&tally.owners);
        tally.owners = owner_tally_new(tenant, planner->attribution);
        if (count_partitions(planner, id, true, &tally, error)) {
            row = json_pack("{s:s, s:o, s:n}", "action", "keep", "tenant", json_text(tenant->name),
                            "detail");
        }
    }
    if (row) {
        owner_tally_put(&tally.owners, row);
        json_object_update_new(row,
                               json_pack("{s:i, s:i, s:O}", "partition", id, "multicast_groups",
                                         tally.multicast_groups, "marks", marks));
    }
    owner_tally_clear(&tally.owners);
    return row;
}

static GArray *
list_ids(const GPtrArray *readings, int only, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));

    for (guint i = 0; i < readings->len; i++) {
        const struct nvl_reading *reading = readings->pdata[i];

        if (!nvl_check_read(reading, error)) {
            return NULL;
        }
        FOR_EACH (struct nmxc_partition, partition, reading->state->partitions) {
            if (partition->id >= 1 && partition->id <= NMXC_MAX_PARTITION &&
                (!only || partition->id == only) && !ints_have(ids, partition->id)) {
                g_array_append_val(ids, partition->id);
            }
        }
    }
    if (only && !ids->len) {
        error_set(error, ERROR_USAGE,
                  "no NVLink domain has partition %d; see 'onefabric adopt --dry-run'", only);
        return NULL;
    }
    return g_steal_pointer(&ids);
}

static json_t *
plan(const struct adoption *adoption, const struct attribution *attribution, GError **error)
{
    const GPtrArray *domains = nvl72_config(adoption->settings)->domains;
    g_autoptr(GPtrArray) readings =
        nvl_read_domains(domains, nvl_reading_seconds(adoption->settings));
    g_autoptr(GArray) ids = list_ids(readings, attribution->partition, error);
    g_autoptr(json_t) rows = json_array();
    struct partition_planner planner = {adoption, attribution, domains, readings};

    if (!ids) {
        return NULL;
    }
    FOR_EACH_VALUE (int, id, ids) {
        json_t *row = plan_one(&planner, *id, error);

        if (!row) {
            return NULL;
        }
        json_array_append_new(rows, row);
    }
    return g_steal_pointer(&rows);
}

static bool
apply(const struct adoption *adoption, const json_t *row, GError **error)
{
    g_autoptr(tenant_t) tenant = adopted_tenant_new(adoption, row);
    int id = json_int_at(row, "partition", 0);
    const struct tenant *holder = find_by_id(adoption->tenants, id);
    int groups = json_int_at(row, "multicast_groups", 0);
    size_t index = 0;
    json_t *mark = NULL;

    if (!tenant || (holder ? holder->id != tenant->id : tenant_partition(tenant) != 0)) {
        return fail(
            error, ERROR_FAILED,
            "NVLink partition %d was left: its id, or its owner's tenant, is taken by now; see 'onefabric adopt --dry-run'",
            id);
    }
    if (!holder) {
        tenant_set_partition(tenant, id);
        tenant_set_multicast_groups(tenant, CLAMP(groups, 0, NMXC_MULTICAST_GROUPS) /
                                                NMXC_MULTICAST_STEP * NMXC_MULTICAST_STEP);
    }
    json_array_foreach (json_at(row, "marks"), index, mark) {
        tenant_adopt_partition(tenant, json_string_value(mark));
    }
    return adopted_tenant_store(adoption, tenant, error);
}

static bool
read_name(const char *text, struct attribution *attribution, GError **error)
{
    if (!text_to_int(text, 1, NMXC_MAX_PARTITION, &attribution->partition)) {
        return fail(error, ERROR_USAGE, "'%s' is not the id of a partition, from 1 to %d", text,
                    NMXC_MAX_PARTITION);
    }
    return true;
}

static bool
is_named(const struct attribution *attribution)
{
    return attribution->partition != 0;
}

static bool
has_fabrics(const struct settings *settings)
{
    return nvl72_config(settings)->domains->len > 0;
}

static char *
describe(const json_t *row)
{
    return g_strdup_printf("NVLink partition %d for %s", json_int_at(row, "partition", 0),
                           json_text_at(row, "owner"));
}

const struct adopter nvl_adopter = {
    .key = "partition",
    .needs_lock = true,
    .read_name = read_name,
    .is_named = is_named,
    .has_fabrics = has_fabrics,
    .columns = (const char *const[]){"partition", NULL},
    .plan = plan,
    .apply = apply,
    .describe = describe,
};
