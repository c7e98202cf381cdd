#include "cabling/plan.h"

#include "cabling/cables.h"
#include "model/ip_link.h"
#include "model/plane.h"
#include "util/each.h"

/* Which other rows a host loses if it is given some. */
enum replacement {
    REPLACES_NOTHING,
    REPLACES_KIND, /* Its GPUs and its NICs come from different files, and count apart. */
    REPLACES_ALL,
};

struct importer {
    struct cabling_plan *plan;
    struct cables *cables;
    GPtrArray *unknown;  /* struct cable: those that are skipped, and may be a NIC's. */
    GHashTable *given;   /* A host's array of new wires. */
    GHashTable *origins; /* A new wire's row. */
    GHashTable *claims;  /* Who has a device, a port or a subnet. */
    enum replacement replaces;
};

static void
rewiring_free(void *pointer)
{
    struct rewiring *rewiring = pointer;

    g_ptr_array_unref(rewiring->wires);
    g_array_unref(rewiring->released);
    g_free(rewiring);
}

static struct cabling_plan *
plan_new(void)
{
    struct cabling_plan plan = {.rewirings = g_ptr_array_new_with_free_func(rewiring_free),
                                .changes = json_array(),
                                .problems = g_ptr_array_new_with_free_func(g_free),
                                .warnings = g_ptr_array_new_with_free_func(g_free),
                                .gpu_hosts = g_ptr_array_new(),
                                .new_wires = g_ptr_array_new_with_free_func(wire_free)};

    return g_memdup2(&plan, sizeof plan);
}

void
cabling_plan_free(struct cabling_plan *plan)
{
    if (plan) {
        g_ptr_array_unref(plan->rewirings);
        json_decref(plan->changes);
        json_decref(plan->skipped);
        g_ptr_array_unref(plan->problems);
        g_ptr_array_unref(plan->warnings);
        g_ptr_array_unref(plan->gpu_hosts);
        g_ptr_array_unref(plan->new_wires);
        g_free(plan);
    }
}

static const char *
name_change(const struct wire *old, const struct wire *new)
{
    if (!old) {
        return "add";
    }
    return new ? "change" : "remove";
}

/* Returns whether they differ. */
static bool
note_change(struct cabling_plan *plan, const struct host *host, const struct wire *old,
            const struct wire *new)
{
    g_autofree char *before = wire_describe(old);
    g_autofree char *after = wire_describe(new);

    if (g_strcmp0(before, after) == 0) {
        return false;
    }
    json_array_append_new(plan->changes,
                          json_pack("{s:s, s:o, s:i, s:s, s:o, s:o}", "change",
                                    name_change(old, new), "host", json_text(host->name), "host_id",
                                    host->id, "device", pci_format((old ? old : new)->address).text,
                                    "before", json_text(before), "after", json_text(after)));
    return true;
}

static int
compare_wires(const void *left, const void *right)
{
    return pci_compare((*(struct wire *const *)left)->address,
                       (*(struct wire *const *)right)->address);
}

static bool
keeps_network(const struct wire *old, const struct wire *new)
{
    return new &&new->key &&wire_role(new)->follows_key &&g_strcmp0(new->key, old->key) == 0;
}

/* Takes 'wires'.  With 'is_named', a template that differs is rewritten even if no row changes. */
static void
add_rewiring(struct cabling_plan *plan, const struct host *host, GPtrArray *wires, bool is_named)
{
    struct rewiring *rewiring =
        g_memdup2(&(struct rewiring){host, wires, pci_set_new()}, sizeof *rewiring);
    g_autofree char *edit = is_named ? host_unapproved_edit(host) : NULL;
    bool changed = edit || wires->len != host->wires->len;

    g_ptr_array_sort(wires, compare_wires);
    FOR_EACH (struct wire, old, host->wires) {
        const struct wire *new = wiring_find(wires, old->address);

        if (g_ptr_array_find(wires, old, NULL) || !note_change(plan, host, old, new)) {
            continue;
        }
        changed = true;
        if (!keeps_network(old, new)) {
            pci_set_add(rewiring->released, old->address);
        }
    }
    FOR_EACH (struct wire, new, wires) {
        if (!wiring_find(host->wires, new->address)) {
            changed |= note_change(plan, host, NULL, new);
        }
    }
    if (changed) {
        g_ptr_array_add(plan->rewirings, rewiring);
    } else {
        rewiring_free(rewiring);
    }
}

struct cabling_plan *
cabling_plan_removal(const GPtrArray *hosts, bool (*goes)(const struct wire *, const void *),
                     const void *context)
{
    struct cabling_plan *plan = plan_new();

    FOR_EACH (struct host, host, hosts) {
        GPtrArray *kept = g_ptr_array_new();

        FOR_EACH (struct wire, wire, host->wires) {
            if (!goes(wire, context)) {
                g_ptr_array_add(kept, wire);
            }
        }
        add_rewiring(plan, host, kept, false);
    }
    return plan;
}

#define PEER_AS_LEAF(subnet)                                                                       \
    "the leaf's address is the NIC's own peer in its " subnet                                      \
    ", which parking the port removes; give the one at which the leaf takes SSH, or name that column with --column leaf=HEADING"

/* Sheets often call the port's own address "Switch IP". */
static const char *
find_address_of_cable(const struct row *row)
{
    g_auto(GStrv) leaf_parts =
        g_strsplit(row->cells[COLUMN_LEAF] ? row->cells[COLUMN_LEAF] : "", "/", 2);
    g_auto(GStrv) nic_parts =
        g_strsplit(row->cells[COLUMN_NIC_IP] ? row->cells[COLUMN_NIC_IP] : "", "/", 2);
    struct ip_address leaf;
    struct ip_address nic;

    if (!ip_parse(leaf_parts[0], &leaf) || !ip_parse(nic_parts[0], &nic)) {
        return NULL;
    }
    if (g_str_equal(ip_format(leaf).text, ip_format(nic).text)) {
        return "the leaf's address is the NIC's own; give the one at which the leaf takes SSH";
    }
    if (g_str_equal(ip_format(leaf).text, ip_format(ip_peer(nic)).text)) {
        return ip_is_v6(nic) ? PEER_AS_LEAF("/64") : PEER_AS_LEAF("/31");
    }
    return NULL;
}

static void
warn(struct importer *importer, const struct row *row, const char *warning)
{
    if (warning) {
        g_ptr_array_add(importer->plan->warnings, g_strdup_printf("%s: %s", row->origin, warning));
    }
}

static const char *
find_warning(const struct host *host, const struct wire *wire)
{
    g_autofree char *remark = wire_remark(wire);

    if (remark) {
        return wire_role(wire)->short_remark;
    }
    if (host->devices->len && !host_find_device(host, wire->address) &&
        !wire_role(wire)->is_trunk) {
        return "OpenNebula does not list that device on that host";
    }
    return NULL;
}

/* Returns what is wrong with it, or NULL. */
static char *
give_cable(struct importer *importer, const struct cable *cable)
{
    struct host *host = cable->host;
    struct wire *wire = row_to_wire(&cable->row, cable->address);
    const struct host_device *device = host_find_device(host, cable->address);
    const char *address_of_cable = find_address_of_cable(&cable->row);

    g_ptr_array_add(importer->plan->new_wires, wire);
    if (wire->problem) {
        return g_strdup(address_of_cable && !wire->switch_name ? address_of_cable : wire->problem);
    }
    if (host_has_bridge_at(host, cable->address)) {
        return g_strdup_printf("%s of %s is the bridge to its NVSwitches, not a NIC",
                               pci_format(cable->address).text, host->name);
    }
    if (device && role_is_gpu(wire_role(wire)) && !pci_is_gpu(device->id)) {
        return g_strdup_printf("%s of %s is not a GPU; check that the row is this host's",
                               pci_format(cable->address).text, host->name);
    }
    if (device && !role_is_gpu(wire_role(wire)) &&
        (pci_is_gpu(device->id) || pci_is_nvswitch(device->id))) {
        return g_strdup_printf("%s of %s is a GPU or an NVSwitch, not a NIC",
                               pci_format(cable->address).text, host->name);
    }
    warn(importer, &cable->row, address_of_cable);
    warn(importer, &cable->row, cable->row.reason);
    warn(importer, &cable->row, find_warning(host, wire));
    if (!g_hash_table_contains(importer->given, host)) {
        g_hash_table_insert(importer->given, host, g_ptr_array_new());
    }
    g_ptr_array_add(g_hash_table_lookup(importer->given, host), wire);
    g_hash_table_insert(importer->origins, wire, cable->row.origin);
    return NULL;
}

static void
take_cable(struct importer *importer, struct cable *cable, bool skip_unknown)
{
    const struct row *row = &cable->row;
    bool is_unknown = row->fate == ROW_UNKNOWN;

    if (row->fate == ROW_ASIDE || (is_unknown && skip_unknown)) {
        json_array_append_new(importer->plan->skipped,
                              json_pack("{s:s, s:o, s:b}", "origin", row->origin, "reason",
                                        json_text(row->reason), "unknown", is_unknown));
        if (is_unknown) {
            g_ptr_array_add(importer->unknown, cable);
        }
        return;
    }

    g_autofree char *problem =
        row->fate == ROW_USED ? give_cable(importer, cable) : g_strdup(row->reason);

    if (problem) {
        g_ptr_array_add(importer->plan->problems, g_strdup_printf("%s: %s", row->origin, problem));
        importer->plan->skippable += is_unknown;
    }
}

/* Whether a present row that the file lacks may be one that was skipped, and so stays. */
static bool
spare(struct importer *importer, const struct host *host, const struct wire *wire)
{
    FOR_EACH (struct cable, cable, importer->unknown) {
        if (cables_may_be(importer->cables, cable, host, wire)) {
            g_ptr_array_add(
                importer->plan->warnings,
                g_strdup_printf("the row of %s %s stays, since the skipped %s may be it",
                                host->name, pci_format(wire->address).text, cable->row.origin));
            return true;
        }
    }
    return false;
}

/* Takes 'key'.  With 'tell', a rival is a problem; returns whether that was so. */
static bool
claim_one(struct importer *importer, char *key, const char *noun, const char *claimant, bool tell)
{
    const char *rival = g_hash_table_lookup(importer->claims, key);
    bool told = rival && tell;

    if (told) {
        g_ptr_array_add(importer->plan->problems,
                        g_strdup_printf("%s: it has the same %s as %s", claimant, noun, rival));
    }
    g_hash_table_insert(importer->claims, key, g_strdup(claimant));
    return told;
}

static char *
describe_present_row(const struct host *host, const struct wire *wire)
{
    return g_strdup_printf(
        "the present row of %s %s; remove that row first, or use 'wiring import --replace'",
        host->name, pci_format(wire->address).text);
}

/* A GPU's key is in its hardware, so replacing rows would give one host the GPUs of another. */
static char *
describe_present_gpu(const struct host *host, const struct wire *wire)
{
    return g_strdup_printf(
        "the present row of %s %s, so this GPU is %s's; check that the rows have the right host, and remove %s's only if its GPUs have left it",
        host->name, pci_format(wire->address).text, host->name, host->name);
}

/* Claims the row's device, port and subnet.  Only a new row is blamed, and only once. */
static void
claim(struct importer *importer, const struct host *host, const struct wire *wire)
{
    const struct port_role *role = wire_role(wire);
    const char *origin = g_hash_table_lookup(importer->origins, wire);
    struct pci_text device = pci_format(wire->address);
    g_autofree char *present =
        role_is_gpu(role) ? describe_present_gpu(host, wire) : describe_present_row(host, wire);
    const char *claimant = origin ? origin : present;
    bool told = !origin;

    told |= claim_one(importer, g_strdup_printf("%d %s", host->id, device.text), "device", claimant,
                      !told);
    if (!wire->key) {
        return;
    }
    told |= claim_one(importer, wire_key(wire), role->key_noun, claimant, !told);
    if (!role->subnet) {
        return;
    }

    g_autofree char *subnet = role->subnet(wire);

    if (subnet) {
        /* Clusters may be separate fabrics with one address plan. */
        claim_one(importer, g_strdup_printf("%d %s", host->cluster_id, subnet), strchr(subnet, '/'),
                  claimant, !told);
    }
}

/* Rows that contradict each other could be stored, but not used. */
static void
check_clashes(struct importer *importer, const struct host *host, const struct wire *wire,
              const GPtrArray *others)
{
    FOR_EACH (struct wire, other, others) {
        const struct port_role *role = wire_role(wire);
        const char *clash =
            role->plane == wire_role(other)->plane ? role->clash(wire, other) : NULL;

        if (clash) {
            const char *origin = g_hash_table_lookup(importer->origins, other);
            g_autofree char *present = describe_present_row(host, other);

            g_ptr_array_add(importer->plan->problems,
                            g_strdup_printf("%s: %s: see %s",
                                            (char *)g_hash_table_lookup(importer->origins, wire),
                                            clash, origin ? origin : present));
            return;
        }
    }
}

static bool
has_row_of_kind(const GPtrArray *wires, bool is_gpu)
{
    FOR_EACH (struct wire, wire, wires) {
        if (role_is_gpu(wire_role(wire)) == is_gpu) {
            return true;
        }
    }
    return false;
}

/* Whether a present row stays though its host is 'given' new ones. */
static bool
stays(struct importer *importer, const struct host *host, const struct wire *wire,
      const GPtrArray *given)
{
    if (wiring_find(given, wire->address) || importer->replaces == REPLACES_ALL) {
        return false;
    }
    return importer->replaces == REPLACES_NOTHING ||
           !has_row_of_kind(given, role_is_gpu(wire_role(wire))) || spare(importer, host, wire);
}

static void
merge(struct importer *importer, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) merged = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        const GPtrArray *given = g_hash_table_lookup(importer->given, host);
        GPtrArray *wires = g_ptr_array_new();

        FOR_EACH (struct wire, wire, host->wires) {
            if (!given || stays(importer, host, wire, given)) {
                g_ptr_array_add(wires, wire);
                if (wire->key) {
                    claim(importer, host, wire);
                }
            }
        }
        g_ptr_array_add(merged, wires);
    }
    for (guint i = 0; i < hosts->len; i++) {
        const GPtrArray *given = g_hash_table_lookup(importer->given, hosts->pdata[i]);

        FOR_EACH (struct wire, wire, given) {
            GPtrArray *wires = merged->pdata[i];
            guint problems = importer->plan->problems->len;

            claim(importer, hosts->pdata[i], wire);
            if (importer->plan->problems->len == problems && wires->len <= WIRING_MAX_ROWS) {
                check_clashes(importer, hosts->pdata[i], wire, wires);
            }
            g_ptr_array_add(wires, wire);
        }
        if (has_row_of_kind(given, true)) {
            g_ptr_array_add(importer->plan->gpu_hosts, hosts->pdata[i]);
        }
        if (((GPtrArray *)merged->pdata[i])->len > WIRING_MAX_ROWS) {
            g_ptr_array_add(importer->plan->problems,
                            g_strdup_printf("host %s would have more than the limit of %d rows",
                                            ((struct host *)hosts->pdata[i])->name,
                                            WIRING_MAX_ROWS));
            g_ptr_array_set_size(merged->pdata[i], 0);
        }
        add_rewiring(importer->plan, hosts->pdata[i], merged->pdata[i], given != NULL);
    }
}

struct cabling_plan *
cabling_plan_import(const struct settings *settings, const GPtrArray *hosts, const GPtrArray *rows,
                    struct import_options options)
{
    g_autoptr(cables_t) cables = cables_new(settings, hosts, rows);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    g_autoptr(GHashTable) given =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct importer importer = {plan_new(),
                                cables,
                                unknown,
                                given,
                                origins,
                                claims,
                                options.replace ? REPLACES_KIND : REPLACES_NOTHING};

    importer.plan->skipped = json_array();
    if (cables->borrowed_addresses) {
        g_ptr_array_add(
            importer.plan->warnings,
            g_strdup_printf(
                "the file gives no NIC address in %u row(s); each NIC keeps its present one, or gets the peer of its leaf port's",
                cables->borrowed_addresses));
    }
    FOR_EACH_VALUE (struct cable, cable, cables->list) {
        take_cable(&importer, cable, options.skip_unknown);
    }
    merge(&importer, hosts);
    return importer.plan;
}

static void
give_written_rows(struct importer *importer, struct host *host)
{
    g_hash_table_insert(importer->given, host, g_ptr_array_ref(host->written));
    FOR_EACH (char, problem, host->bad_rows) {
        g_ptr_array_add(importer->plan->problems, g_strdup_printf("%s: %s", host->name, problem));
    }
    FOR_EACH (struct wire, wire, host->written) {
        char *origin = g_strjoin(" ", host->name, pci_format(wire->address).text, NULL);

        g_hash_table_insert(importer->origins, wire, origin);
        if (wire->problem) {
            g_ptr_array_add(importer->plan->problems,
                            g_strdup_printf("%s: %s", origin, wire->problem));
        }
    }
}

struct cabling_plan *
cabling_plan_approval(const GPtrArray *hosts, const GPtrArray *chosen)
{
    g_autoptr(GHashTable) given =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) origins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct importer importer = {.plan = plan_new(),
                                .given = given,
                                .origins = origins,
                                .claims = claims,
                                .replaces = REPLACES_ALL};

    FOR_EACH (struct host, host, chosen) {
        g_autofree char *edit = host_unapproved_edit(host);

        if (edit && !host->unreadable) {
            give_written_rows(&importer, host);
        }
    }
    if (!importer.plan->problems->len) {
        merge(&importer, hosts);
    }
    return importer.plan;
}
