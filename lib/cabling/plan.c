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
                                    !old  ? "add"
                                    : new ? "change"
                                          : "remove",
                                    "host", json_text(host->name), "host_id", host->id, "device",
                                    pci_format((old ? old : new)->address).text, "before",
                                    json_text(before), "after", json_text(after)));
    return true;
}

static int
compare_wires(const void *left, const void *right)
{
    return pci_compare((*(struct wire *const *)left)->address,
                       (*(struct wire *const *)right)->address);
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
        /* A PKey goes with the GUID, wherever the cable ends. */
        if (!new || !new->guid || new->guid != old->guid) {
            pci_set_add(rewiring->released, old->address);
        }
    }
    FOR_EACH (struct wire, new, wires) {
        changed |= !wiring_find(host->wires, new->address) && note_change(plan, host, NULL, new);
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

static enum role
role_of(const struct row *row)
{
    return row->cells[COLUMN_NIC_IP]                             ? ROLE_EAST_WEST
           : row->cells[COLUMN_GUID]                             ? ROLE_INFINIBAND
           : text_matches("(?i)access", row->cells[COLUMN_ROLE]) ? ROLE_ACCESS
           : text_matches("(?i)trunk", row->cells[COLUMN_ROLE])  ? ROLE_TRUNK
                                                                 : ROLE_EAST_WEST;
}

static struct wire *
make_wire(struct importer *importer, const struct row *row, pci_address_t address)
{
    if (role_of(row) == ROLE_INFINIBAND) {
        return wire_new_infiniband(address, row->cells[COLUMN_GUID], row->cells[COLUMN_PEER]);
    }

    const char *leaf = leaf_address(importer, row->cells[COLUMN_LEAF]);

    return role_of(row) == ROLE_EAST_WEST
               ? wire_new(address, row->cells[COLUMN_NIC_IP], leaf, row->cells[COLUMN_PORT])
               : wire_new_north_south(address, row->cells[COLUMN_ROLE], leaf,
                                      row->cells[COLUMN_PORT]);
}

/* Returns what is wrong with the row, or NULL. */
static char *
read_row(struct importer *importer, const struct row *row)
{
    static const char *const nouns[COLUMN_COUNT] = {"host", "PCI address", "NIC address", "leaf",
                                                    "port"};
    pci_address_t address = 0;

    for (int column = 0; column < (role_of(row) == ROLE_INFINIBAND ? COLUMN_NIC_IP : COLUMN_GUID);
         column++) {
        if (!row->cells[column] && (column != COLUMN_NIC_IP || role_of(row) == ROLE_EAST_WEST)) {
            return g_strdup_printf("it has no %s; fill that in", nouns[column]);
        }
    }

    g_autofree char *lower = g_utf8_casefold(row->cells[COLUMN_HOST], -1);
    struct host *host = g_hash_table_lookup(
        importer->hosts, g_hash_table_contains(importer->hosts, row->cells[COLUMN_HOST])
                             ? row->cells[COLUMN_HOST]
                             : lower);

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
    if ((!device && host->devices->len && wire->role != ROLE_TRUNK) || wire_has_odd_address(wire)) {
        g_ptr_array_add(
            importer->plan->warnings,
            g_strdup_printf(
                "%s: %s", row->origin,
                wire_has_odd_address(wire)
                    ? "the NIC has the odd address of its /31; Spectrum-X gives it the even one"
                    : "OpenNebula does not list that device on that host"));
    }
    if (!g_hash_table_contains(importer->given, host)) {
        g_hash_table_insert(importer->given, host, g_ptr_array_new());
    }
    g_ptr_array_add(g_hash_table_lookup(importer->given, host), wire);
    g_hash_table_insert(importer->origins, wire, row->origin);
    return NULL;
}

/* Clusters may be separate fabrics with one address plan. */
static void
claim(struct importer *importer, const struct host *host, const struct wire *wire)
{
    const char *const nouns[] = {"device", wire->guid ? "GUID" : "leaf port", "/31"};
    const char *origin = g_hash_table_lookup(importer->origins, wire);
    const char *even = wire_has_odd_address(wire) ? wire->gateway : wire->nic_ip;
    char *keys[] = {
        g_strdup_printf("%d %s", host->id, pci_format(wire->address).text), wire_key(wire),
        even ? g_strdup_printf("%d %.*s", host->cluster_id, (int)strcspn(even, "/"), even) : NULL};
    bool told = !origin;

    for (size_t i = 0; i < G_N_ELEMENTS(keys) && keys[i]; i++) {
        const char *rival = g_hash_table_lookup(importer->claims, keys[i]);

        if (rival && !told) {
            g_ptr_array_add(
                importer->plan->problems,
                g_strdup_printf("%s: it has the same %s as %s", origin, nouns[i], rival));
            told = true;
        }
        g_hash_table_insert(
            importer->claims, keys[i],
            origin
                ? g_strdup(origin)
                : g_strdup_printf(
                      "the present row of %s %s; remove that row first, or use 'wiring import --replace'",
                      host->name, pci_format(wire->address).text));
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
                if (wire->guid || wire->port) {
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
