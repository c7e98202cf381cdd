#include "infiniband/judge.h"

#include "util/each.h"
#include "util/text.h"

static const struct tenant *
wanted_tenant(const struct ib_job *job)
{
    return job->want->intent == INTENT_ATTACH ? job->want->network : NULL;
}

static bool
is_harmless(const struct ib_view *view, int pkey)
{
    return pkey == PKEY_DEFAULT ||
           (fabric_shares_pkey(view->fabric, pkey) && !tenants_find_pkey(view->tenants, pkey));
}

static bool
table_has(const struct ib_table *table, int key)
{
    for (int i = 0; i < table->count; i++) {
        if (table->keys[i] == key) {
            return true;
        }
    }
    return false;
}

const char *
ib_openness(const struct ib_view *view, bool *certain)
{
    g_autoptr(GList) tables = view->tables ? g_hash_table_get_values(view->tables) : NULL;
    enum membership membership = ib_default_membership(view->state);
    bool all_full = tables != NULL;

    /* One port alone may be full on purpose, and is judged by itself. */
    for (const GList *table = tables; table; table = table->next) {
        all_full = all_full && table_has(table->data, PKEY_FULL | PKEY_DEFAULT);
    }
    *certain = membership == MEMBER_FULL || all_full;
    if (*certain) {
        return view->fabric->backend == BACKEND_UFM
                   ? "not isolated: every port is a full member of the default partition; set default_membership = limited in gv.cfg, and restart UFM"
                   : "not isolated: every port is a full member of the default partition; put '" LIMITED_DEFAULT
                     "' in the partition file, and look at OpenSM's log";
    }
    if (view->state->problem) {
        return view->state->problem;
    }
    return membership == MEMBER_UNKNOWN && !view->tables
               ? "this UFM does not tell whether its default partition is open; set subnet_managers, or assume_limited_default, in the fabric's file"
               : NULL;
}

static bool
is_in_place(const struct ib_view *view, const struct tenant *tenant, guid_t guid)
{
    const struct ib_partition *partition = ib_state_find(view->state, tenant->pkey);
    const struct ib_member *member = partition ? guid_table_get(partition->members, guid) : NULL;

    return member && member->full != tenant->limited && member->index0 != tenant->not_index0 &&
           (!tenant->mtu || partition->mtu == tenant->mtu);
}

void
ib_plan(const struct ib_job *job, const struct ib_view *view, bool add, GArray *changes)
{
    const struct tenant *wanted = wanted_tenant(job);
    guid_t guid = job->want->wire->guid;

    FOR_EACH (struct tenant, tenant, view->tenants) {
        struct ib_change change = {guid, tenant, add};

        if (tenant->pkey > 0 &&
            (add ? tenant == wanted && !is_in_place(view, tenant, guid)
                 : tenant != wanted &&
                       ib_membership(ib_state_find(view->state, tenant->pkey), guid))) {
            g_array_append_val(changes, change);
        }
    }
}

static char *
describe(int pkey, bool full)
{
    return g_strdup_printf("pkey 0x%04x %s", pkey, full ? "full" : "limited");
}

/* Sets 'found', and returns a PKey of the operator's that the port must not be in, or -1. */
static int
read_memberships(const struct ib_view *view, guid_t guid, struct finding *finding)
{
    GString *found = g_string_new(NULL);
    int foreign = -1;

    FOR_EACH (struct ib_partition, partition, view->state->partitions) {
        enum membership membership = ib_membership(partition, guid);
        const struct tenant *tenant =
            membership ? tenants_find_pkey(view->tenants, partition->pkey) : NULL;

        if (membership && (!is_harmless(view, partition->pkey) ||
                           (partition->pkey == PKEY_DEFAULT && membership == MEMBER_FULL))) {
            g_autofree char *text = describe(partition->pkey, membership == MEMBER_FULL);

            text_append_item(found, ", ", text);
            foreign = tenant ? foreign : partition->pkey;
            finding_found_in(finding, tenant);
        }
    }
    g_free(finding->found);
    finding->found = g_string_free(found->len ? found : g_string_append(found, "parked"), FALSE);
    return foreign;
}

/* A key in the port's own table that it must not have, or 0. */
static int
find_extra_key(const struct ib_view *view, const struct ib_table *table, int own_key)
{
    for (int i = 0; i < table->count; i++) {
        int key = table->keys[i];

        if (key & PKEY_DEFAULT && key != own_key &&
            (key == (PKEY_FULL | PKEY_DEFAULT) || !is_harmless(view, key & PKEY_DEFAULT))) {
            return key;
        }
    }
    return 0;
}

/* What is recorded is right; what counts is the port. */
static void
judge_table(const struct ib_job *job, const struct ib_view *view, struct finding *finding)
{
    const struct tenant *tenant = wanted_tenant(job);
    const struct ib_table *table = guid_table_get(view->tables, job->want->wire->guid);
    int own_key = tenant ? tenant->pkey | (tenant->limited ? 0 : PKEY_FULL) : 0;
    int extra = table ? find_extra_key(view, table, own_key) : 0;

    if (extra) {
        finding_judge(finding, VERDICT_LEAK,
                      "the port's own table has 0x%04x; look at the subnet manager's log", extra);
    } else if (table && tenant &&
               (tenant->not_index0 ? !table_has(table, own_key) : table->keys[0] != own_key)) {
        finding_judge(
            finding, VERDICT_MISSING,
            "the port's own table lacks 0x%04x in its place; look at the subnet manager's log",
            own_key);
    } else if (view->state->diverged) {
        finding_judge(finding, VERDICT_DRIFT, "the subnet managers' files differ");
    } else {
        finding_judge(finding, view->tables && !table && tenant ? VERDICT_DOWN : VERDICT_OK, "%s",
                      table          ? "verified on the port"
                      : view->tables ? "accepted; the port does not answer"
                                     : "accepted by UFM; not verified on the port");
        return;
    }
    finding->outcome = OUTCOME_PLANNED;
}

void
ib_judge(const struct ib_job *job, const struct ib_view *view, struct finding *finding)
{
    const struct want *want = job->want;
    const struct tenant *tenant = wanted_tenant(job);
    g_autoptr(GArray) removals = g_array_new(FALSE, FALSE, sizeof(struct ib_change));
    int foreign = read_memberships(view, want->wire->guid, finding);
    bool certain = false;
    const char *open = ib_openness(view, &certain);
    bool in_use = want->vm_id < 0 || facts_domain_with(job->target->snapshot->facts, want->address);

    g_clear_pointer(&finding->detail, g_free);
    finding->verdict = want->intent == INTENT_LEAVE ? VERDICT_BUSY : VERDICT_OK;
    finding->outcome = OUTCOME_NONE;
    if (want->intent == INTENT_LEAVE) {
        return;
    }
    g_free(finding->wanted);
    finding->wanted = tenant ? describe(tenant->pkey, !tenant->limited) : g_strdup("parked");
    ib_plan(job, view, false, removals);
    if (open && (tenant || !removals->len || view->state->problem)) {
        finding_judge(finding,
                      !tenant && certain ? VERDICT_NOTE
                      : certain          ? VERDICT_LEAK
                                         : VERDICT_UNKNOWN,
                      "%s", open);
    } else if (foreign >= 0 && (tenant || !removals->len)) {
        finding_judge(
            finding,
            !tenant  ? VERDICT_FOREIGN
            : in_use ? VERDICT_LEAK
                     : VERDICT_REFUSED,
            "the port is in the operator's PKey 0x%04x; take it out, adopt that PKey, or list it in shared_pkeys",
            foreign);
    } else if (removals->len || (tenant && !is_in_place(view, tenant, want->wire->guid))) {
        finding->verdict = removals->len ? VERDICT_LEAK : VERDICT_MISSING;
        finding->outcome = OUTCOME_PLANNED;
    } else {
        judge_table(job, view, finding);
    }
    finding->new_holder =
        want->new_holder && tenant && want->hold == HOLD_NONE && finding_is_settled(finding);
    finding_hold(finding, want->hold);
}

void
ib_report_strays(const struct ib_view *view, GHashTable *cloud_wiring, GPtrArray *report)
{
    FOR_EACH (struct ib_partition, partition, view->state->partitions) {
        const struct tenant *tenant = tenants_find_pkey(view->tenants, partition->pkey);
        g_autoptr(GPtrArray) members = tenant ? ib_partition_members(partition) : NULL;
        g_autofree char *name =
            g_strdup_printf("%s pkey 0x%04x", view->fabric->name, partition->pkey);

        if (partition->pkey != PKEY_DEFAULT && (!tenant || partition->everyone)) {
            struct finding *finding = report_add(report, INFINIBAND_PLANE, NULL, NULL, name);

            finding->found = g_strdup_printf("%u port(s)", g_hash_table_size(partition->members));
            finding_found_in(finding, tenant);
            finding_judge(finding, tenant ? VERDICT_LEAK : VERDICT_FOREIGN,
                          tenant ? "%s, a tenant's, has ALL in it; take that out"
                          : is_harmless(view, partition->pkey) ? "%s, shared"
                                                               : "%s, the operator's",
                          partition->name);
        }
        FOR_EACH (struct ib_member, member, members) {
            struct guid_text guid = guid_format(member->guid);

            if (!g_hash_table_contains(cloud_wiring, guid.text)) {
                g_autofree char *device = g_strjoin(" ", view->fabric->name, guid.text, NULL);
                struct finding *finding = report_add(report, INFINIBAND_PLANE, NULL, NULL, device);

                finding->found = describe(partition->pkey, member->full);
                finding->tenant = g_strdup(tenant->name);
                finding_found_in(finding, tenant);
                finding_judge(
                    finding, VERDICT_LEAK,
                    "it is in a tenant's PKey, but no host is wired to it; wire and assign it, or take it out");
            }
        }
    }
}
