/* Giving the PKeys that an operator made to tenants, with every member kept as it is. */
#include "one/tenants.h"
#include "planes/adopted_owner.h"
#include "planes/infiniband/link.h"
#include "planes/infiniband/networks.h"
#include "planes/infiniband/read_once.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/settings.h"
#include "planes/infiniband/steps.h"
#include "util/each.h"

struct wired_port {
    const struct host *host;
    const struct wire *wire;
};

struct pkey_planner {
    const struct adoption *adoption;
    const struct attribution *attribution;
    struct ib_state *state; /* Of all fabrics, without the shared PKeys. */
    GHashTable *places;     /* struct wired_port, by GUID. */
};

/* What the members of one PKey show. */
struct pkey_tally {
    struct owner_tally *owners;
    int index0;
    const char *doubt;
};

/* A tenant has one value for all fabrics, so one in which they differ is not kept. */
static void
merge_settings(struct ib_partition *merged, const struct ib_partition *partition,
               const struct fabric *fabric)
{
    for (int i = 0; i < QOS_SETTINGS; i++) {
        int *value = &merged->qos.values[i];

        if (*value == QOS_NONE) {
            *value = partition->qos.values[i];
        } else if (partition->qos.values[i] != QOS_NONE && partition->qos.values[i] != *value) {
            *value = QOS_OTHER;
        }
    }
    if (!merged->options && fabric->backend == BACKEND_OPENSM) {
        merged->options = g_strdup(partition->options);
    }
}

static bool
merge_fabrics(struct ib_state *all, const struct settings *settings, GError **error)
{
    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        g_autoptr(ib_state_t) state = ib_read_once(settings, fabric, false, error);

        if (!state) {
            return false;
        }
        FOR_EACH (struct ib_partition, partition, state->partitions) {
            g_autoptr(GPtrArray) members = ib_partition_members(partition);

            if (partition->pkey == PKEY_DEFAULT || fabric_shares_pkey(fabric, partition->pkey)) {
                continue;
            }

            struct ib_partition *merged = ib_state_partition(all, partition->pkey, partition->name);

            if (!merged->keyless) {
                merged->keyless = g_strdup(partition->keyless);
            }
            merge_settings(merged, partition, fabric);
            merged->special |= partition->special || partition->everyone;
            FOR_EACH (struct ib_member, member, members) {
                ib_partition_put(merged, *member);
            }
        }
    }
    return true;
}

static const char *
find_member_doubt(const struct pkey_planner *planner, const struct ib_partition *own,
                  const struct ib_member *member)
{
    FOR_EACH (struct ib_partition, other, planner->state->partitions) {
        if (other != own && ib_membership(other, member->guid)) {
            return "one of its ports is also in another PKey; take it out there, or list that in shared_pkeys";
        }
    }
    return member->full
               ? NULL
               : "it has limited members, whose paths would change; list it in shared_pkeys instead";
}

static bool
count_members(const struct pkey_planner *planner, const struct ib_partition *partition,
              struct pkey_tally *tally, GError **error)
{
    g_autoptr(GPtrArray) members = ib_partition_members(partition);

    FOR_EACH (struct ib_member, member, members) {
        const struct wired_port *place = guid_table_get(planner->places, member->guid);

        if (!tally->doubt) {
            tally->doubt = find_member_doubt(planner, partition, member);
        }
        tally->index0 += member->index0;
        if (place &&
            !owner_tally_count(tally->owners, planner->adoption, place->host, place->wire, error)) {
            return false;
        }
    }
    if (partition->keyless) {
        tally->doubt = "an entry without a key is in it; write the key into that entry";
    } else if (partition->special) {
        tally->doubt =
            "it has ALL, SELF or mgid in it; leave only port GUIDs, or list it in shared_pkeys";
    } else if (tally->index0 && tally->index0 != (int)members->len) {
        tally->doubt = "only some of its members have index0; make them alike";
    }
    return true;
}

/* 'tenant' is the owner's, or NULL. */
static const char *
find_doubt(const struct pkey_planner *planner, const struct pkey_tally *tally,
           const struct tenant *tenant)
{
    const char *of_owner = owner_tally_doubt(tally->owners, planner->adoption, "--pkey",
                                             planner->attribution->pkey != 0);

    if (tally->doubt || of_owner) {
        return tally->doubt ? tally->doubt : of_owner;
    }
    if (tenant && (tenant_pkey(tenant) || tenant->state != TENANT_ACTIVE)) {
        return "its owner's tenant has another PKey, or is not active";
    }
    return NULL;
}

static json_t *
make_name(const struct ib_partition *partition, const struct tenant *tenant, const char *doubt)
{
    if (tenant) {
        return json_text(tenant->name);
    }
    return doubt ? json_null() : json_sprintf("pkey-%04x", partition->pkey);
}

static json_t *
make_detail(const struct ib_partition *partition, const struct owner_tally *tally,
            const char *doubt)
{
    int unwired = (int)g_hash_table_size(partition->members) - tally->wired;

    if (doubt || (!unwired && !tally->idle)) {
        return json_text(doubt);
    }
    return json_sprintf(
        "sync takes %d idle port(s) of hypervisors out; %d that no host is wired to stay, and verify calls them leaks",
        tally->idle, unwired);
}

/* As an operator would write them. */
static json_t *
make_settings(const struct ib_partition *partition)
{
    json_t *settings = json_pack("{s:o}", "flags", json_text(partition->options));

    for (int i = 0; i < QOS_SETTINGS; i++) {
        if (partition->qos.values[i] >= 0) {
            g_autofree char *text = qos_format(i, partition->qos.values[i]);

            json_object_set_new(settings, qos_key(i), json_string(text));
        }
    }
    return settings;
}

/* What the tenant has chosen stays. */
static void
keep_settings(struct tenant *tenant, const json_t *settings)
{
    struct ib_qos found = qos_none;

    for (int i = 0; i < QOS_SETTINGS; i++) {
        if (json_text_at(settings, qos_key(i))) {
            qos_parse(i, json_text_at(settings, qos_key(i)), &found.values[i], NULL);
        }
    }
    tenant_set_qos(tenant, qos_overlay(found, tenant_qos(tenant)));
    if (!tenant_flags(tenant)) {
        tenant_set_flags(tenant, json_text_at(settings, "flags"));
    }
}

static json_t *
plan_one(const struct pkey_planner *planner, const struct ib_partition *partition, GError **error)
{
    const struct attribution *attribution = planner->attribution;
    const struct tenant *tenant = tenants_find_pkey(planner->adoption->tenants, partition->pkey);
    g_auto(owner_tally_t) owners = owner_tally_new(tenant, attribution);
    struct pkey_tally tally = {.owners = &owners};
    const char *action = "keep";
    const char *doubt = NULL;

    if (!count_members(planner, partition, &tally, error)) {
        return NULL;
    }
    if (!tenant) {
        tenant = owner_tally_tenant(&owners, planner->adoption);
        doubt = find_doubt(planner, &tally, tenant);
        action = doubt ? "leave" : "adopt";
    }

    json_t *row = json_pack("{s:s, s:o, s:o}", "action", action, "tenant",
                            make_name(partition, tenant, doubt), "pkey",
                            json_sprintf("0x%04x", partition->pkey));

    owner_tally_put(&owners, row);
    json_object_set_new(row, "index0",
                        json_boolean(tally.index0 > 0 || !g_hash_table_size(partition->members)));
    json_object_set_new(row, "detail", make_detail(partition, &owners, doubt));
    json_object_set_new(row, "settings", make_settings(partition));
    if (g_str_equal(action, "keep") && qos_would_be_lost(partition->qos, tenant_qos(tenant))) {
        json_object_update_new(
            row,
            json_pack(
                "{s:s, s:b, s:s}", "action", "adopt", "only_settings", true, "detail",
                "it is the tenant's already; only its MTU, rate, service level and IPoIB setting are recorded"));
    }
    return row;
}

static json_t *
plan(const struct adoption *adoption, const struct attribution *attribution, GError **error)
{
    g_autoptr(ib_state_t) state = ib_state_new();
    g_autoptr(GHashTable) places = guid_table_new(g_free);
    g_autoptr(json_t) rows = json_array();
    struct pkey_planner planner = {adoption, attribution, state, places};

    if (!merge_fabrics(state, adoption->settings, error)) {
        return NULL;
    }
    FOR_EACH (struct host, host, adoption->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            struct wired_port place = {host, wire};

            if (wire_guid(wire)) {
                guid_table_put(places, wire_guid(wire), g_memdup2(&place, sizeof place));
            }
        }
    }
    FOR_EACH (struct ib_partition, partition, state->partitions) {
        if (attribution->pkey && attribution->pkey != partition->pkey) {
            continue;
        }

        json_t *row = plan_one(&planner, partition, error);

        if (!row) {
            return NULL;
        }
        json_array_append_new(rows, row);
    }
    if (attribution->pkey && !json_array_size(rows)) {
        error_set(error, ERROR_USAGE,
                  "no fabric has PKey 0x%04x, or it is shared; see 'onefabric adopt --dry-run'",
                  attribution->pkey);
        return NULL;
    }
    return g_steal_pointer(&rows);
}

static bool
adopt_pkey(const struct adoption *adoption, const json_t *row, GError **error)
{
    g_autoptr(tenant_t) tenant = adopted_tenant_new(adoption, row);
    int pkey = 0;

    if (!tenant || tenant_pkey(tenant) || !pkey_parse(json_text_at(row, "pkey"), &pkey) ||
        tenants_find_pkey(adoption->tenants, pkey)) {
        return fail(
            error, ERROR_FAILED,
            "PKey %s was left: it, or its owner's tenant, is taken by now; see 'onefabric adopt --dry-run'",
            json_text_at(row, "pkey"));
    }
    tenant_set_pkey(tenant, pkey);
    tenant_set_index0(tenant, json_is_true(json_at(row, "index0")));
    keep_settings(tenant, json_at(row, "settings"));
    return adopted_tenant_store(adoption, tenant, error);
}

static bool
adopt_settings(const struct adoption *adoption, const json_t *row, GError **error)
{
    int pkey = 0;

    if (!pkey_parse(json_text_at(row, "pkey"), &pkey) ||
        !tenants_find_pkey(adoption->tenants, pkey)) {
        return fail(error, ERROR_FAILED,
                    "PKey %s was left: its tenant is gone by now; see 'onefabric adopt --dry-run'",
                    json_text_at(row, "pkey"));
    }

    g_autoptr(tenant_t) tenant = tenant_copy(tenants_find_pkey(adoption->tenants, pkey));

    keep_settings(tenant, json_at(row, "settings"));
    return one_update_tenant(adoption->one, tenant, error);
}

static bool
apply(const struct adoption *adoption, const json_t *row, GError **error)
{
    if (json_is_true(json_at(row, "only_settings"))) {
        return adopt_settings(adoption, row, error);
    }
    return adopt_pkey(adoption, row, error);
}

static bool
read_name(const char *text, struct attribution *attribution, GError **error)
{
    if (!pkey_parse(text, &attribution->pkey) || !attribution->pkey) {
        return fail(error, ERROR_USAGE, "'%s' is not a PKey like 0x0010", text);
    }
    return true;
}

static bool
is_named(const struct attribution *attribution)
{
    return attribution->pkey != 0;
}

static bool
has_fabrics(const struct settings *settings)
{
    return infiniband_config(settings)->fabrics->len > 0;
}

static char *
describe(const json_t *row)
{
    return g_strdup_printf("PKey %s for %s", json_text_at(row, "pkey"), json_text_at(row, "owner"));
}

const struct adopter infiniband_adopter = {
    .key = "pkey",
    .needs_lock = true,
    .read_name = read_name,
    .is_named = is_named,
    .has_fabrics = has_fabrics,
    .columns = (const char *const[]){"pkey", NULL},
    .plan = plan,
    .apply = apply,
    .describe = describe,
};
