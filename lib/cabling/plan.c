#include "cabling/plan.h"

#include <netdb.h>

#include "util/each.h"
#include "util/text.h"

struct importer {
    struct cabling_plan *plan;
    GHashTable *hosts;   /* By id, and by name as it is and in lower case. */
    GHashTable *leaves;  /* A name's address, or NULL. */
    GHashTable *given;   /* A host's array of new wires. */
    GHashTable *origins; /* A new wire's row. */
    GHashTable *claims;  /* Who has a device, a port or a /31. */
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
    return g_memdup2(&(struct cabling_plan){g_ptr_array_new_with_free_func(rewiring_free),
                                            json_array(), g_ptr_array_new_with_free_func(g_free),
                                            g_ptr_array_new_with_free_func(g_free),
                                            g_ptr_array_new_with_free_func(wire_free)},
                     sizeof(struct cabling_plan));
}

void
cabling_plan_free(struct cabling_plan *plan)
{
    if (plan) {
        g_ptr_array_unref(plan->rewirings);
        json_decref(plan->changes);
        g_ptr_array_unref(plan->problems);
        g_ptr_array_unref(plan->warnings);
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

static GHashTable *
index_hosts(const GPtrArray *hosts)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct host, host, hosts) {
        char *lower = g_utf8_casefold(host->name, -1);

        g_hash_table_insert(index, lower, g_hash_table_contains(index, lower) ? NULL : host);
    }
    FOR_EACH (struct host, host, hosts) {
        g_hash_table_insert(index, g_strdup(host->name), host);
    }
    FOR_EACH (struct host, host, hosts) {
        g_hash_table_insert(index, g_strdup_printf("%d", host->id), host);
    }
    return index;
}

static const char *
leaf_address(struct importer *importer, const char *leaf)
{
    struct addrinfo *found = NULL;
    char text[NI_MAXHOST];

    if (!g_ascii_isalpha(*leaf) || strchr(leaf, ':')) {
        return leaf;
    }
    if (!g_hash_table_contains(importer->leaves, leaf)) {
        /* After one name that is unknown the sheet is refused anyway, and each may take seconds. */
        bool known = !importer->plan->problems->len && getaddrinfo(leaf, NULL, NULL, &found) == 0 &&
                     getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0,
                                 NI_NUMERICHOST) == 0;

        g_hash_table_insert(importer->leaves, (char *)leaf, known ? g_strdup(text) : NULL);
        g_clear_pointer(&found, freeaddrinfo);
    }

    const char *address = g_hash_table_lookup(importer->leaves, leaf);

    return address ? address : leaf;
}

/* The name of the first cell that the row needs and lacks, or NULL. */
static const char *
find_empty_cell(const struct row *row)
{
    static const char *const nouns[] = {"host", "PCI address", "NIC address", "leaf", "port"};

    for (int column = 0; column < COLUMN_GUID; column++) {
        const char *attribute = column_attribute(column);

        if (!row->cells[column] && (!attribute || role_has_attribute(row_role(row), attribute))) {
            return nouns[column];
        }
    }
    return NULL;
}

static struct host *
find_host(const struct importer *importer, const char *name)
{
    g_autofree char *lower = g_utf8_casefold(name, -1);

    return g_hash_table_lookup(importer->hosts,
                               g_hash_table_contains(importer->hosts, name) ? name : lower);
}

static struct wire *
make_wire(struct importer *importer, const struct row *row, pci_address_t address)
{
    const char *leaf = NULL;

    if (role_has_attribute(row_role(row), column_attribute(COLUMN_LEAF))) {
        leaf = leaf_address(importer, row->cells[COLUMN_LEAF]);
    }
    return row_to_wire(row, address, leaf);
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

/* Returns what is wrong with the row, or NULL. */
static char *
read_row(struct importer *importer, const struct row *row)
{
    const char *empty = find_empty_cell(row);

    if (empty) {
        return g_strdup_printf("it has no %s; fill that in", empty);
    }

    struct host *host = find_host(importer, row->cells[COLUMN_HOST]);
    pci_address_t address = 0;

    if (!host) {
        return g_strdup_printf("there is no host '%.60s'; see 'onehost list'",
                               row->cells[COLUMN_HOST]);
    }
    if (!pci_parse(row->cells[COLUMN_DEVICE], &address)) {
        return g_strdup_printf("'%.60s' is not a PCI address like 0000:18:00.0",
                               row->cells[COLUMN_DEVICE]);
    }

    struct wire *wire = make_wire(importer, row, address);
    const struct host_device *device = host_find_device(host, address);

    g_ptr_array_add(importer->plan->new_wires, wire);
    if (wire->problem) {
        return g_strdup(wire->problem);
    }
    if (device && (pci_is_gpu(device->id) || pci_is_nvswitch(device->id))) {
        return g_strdup_printf("%s of %s is a GPU or an NVSwitch, not a NIC",
                               pci_format(address).text, host->name);
    }

    const char *warning = find_warning(host, wire);

    if (warning) {
        g_ptr_array_add(importer->plan->warnings, g_strdup_printf("%s: %s", row->origin, warning));
    }
    if (!g_hash_table_contains(importer->given, host)) {
        g_hash_table_insert(importer->given, host, g_ptr_array_new());
    }
    g_ptr_array_add(g_hash_table_lookup(importer->given, host), wire);
    g_hash_table_insert(importer->origins, wire, row->origin);
    return NULL;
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

/* Claims the row's device, port and subnet.  Only a new row is blamed, and only once. */
static void
claim(struct importer *importer, const struct host *host, const struct wire *wire)
{
    const struct port_role *role = wire_role(wire);
    const char *origin = g_hash_table_lookup(importer->origins, wire);
    struct pci_text device = pci_format(wire->address);
    g_autofree char *present = g_strdup_printf(
        "the present row of %s %s; remove that row first, or use 'wiring import --replace'",
        host->name, device.text);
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

static void
merge(struct importer *importer, const GPtrArray *hosts, bool replace)
{
    g_autoptr(GPtrArray) merged = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        const GPtrArray *given = g_hash_table_lookup(importer->given, host);
        GPtrArray *wires = g_ptr_array_new();

        FOR_EACH (struct wire, wire, host->wires) {
            if (!given || (!replace && !wiring_find(given, wire->address))) {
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
            claim(importer, hosts->pdata[i], wire);
            g_ptr_array_add(merged->pdata[i], wire);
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
cabling_plan_import(const GPtrArray *hosts, const GPtrArray *rows, bool replace)
{
    g_autoptr(GHashTable) index = index_hosts(hosts);
    g_autoptr(GHashTable) leaves = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) given =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct importer importer = {plan_new(), index, leaves, given, origins, claims};

    FOR_EACH (struct row, row, rows) {
        g_autofree char *problem = read_row(&importer, row);

        if (problem) {
            g_ptr_array_add(importer.plan->problems,
                            g_strdup_printf("%s: %s", row->origin, problem));
        }
    }
    merge(&importer, hosts, replace);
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
    struct importer importer = {
        .plan = plan_new(), .given = given, .origins = origins, .claims = claims};

    FOR_EACH (struct host, host, chosen) {
        g_autofree char *edit = host_unapproved_edit(host);

        if (edit && !host->unreadable) {
            give_written_rows(&importer, host);
        }
    }
    if (!importer.plan->problems->len) {
        merge(&importer, hosts, true);
    }
    return importer.plan;
}
