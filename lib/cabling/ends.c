#include "cabling/ends.h"

#include "model/ip_link.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/text.h"

#define UPLINK "it is a link between two switches"
#define SAME_NETWORK 24

struct ends {
    const struct directory *directory;
    GHashTable *switches;  /* The names of those that are no hosts and have a switch's port. */
    GHashTable *addresses; /* Of a switch, by its name. */
    GHashTable *seen;      /* What each row so far has said. */
};

static bool
is_switch_port(const char *text)
{
    g_autofree char *port = text ? planes_spell_port(text) : NULL;

    return port != NULL;
}

static bool
is_host(const struct ends *ends, const char *name)
{
    bool is_ambiguous = false;

    return directory_find(ends->directory, name, NUMBER_IS_NAME_OR_ID, &is_ambiguous) ||
           is_ambiguous;
}

static void
note_switch(struct ends *ends, char *const *end)
{
    if (end[END_DEVICE] && is_switch_port(end[END_PORT]) && !is_host(ends, end[END_DEVICE])) {
        g_hash_table_add(ends->switches, end[END_DEVICE]);
    }
}

struct ends *
ends_new(const struct directory *directory, const GPtrArray *rows)
{
    struct ends *ends = g_new(struct ends, 1);

    *ends = (struct ends){directory, g_hash_table_new(g_str_hash, g_str_equal),
                          g_hash_table_new(g_str_hash, g_str_equal),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    FOR_EACH (struct row, row, rows) {
        note_switch(ends, row->cells + COLUMN_A);
        note_switch(ends, row->cells + COLUMN_Z);
    }
    return ends;
}

void
ends_free(struct ends *ends)
{
    g_hash_table_unref(ends->switches);
    g_hash_table_unref(ends->addresses);
    g_hash_table_unref(ends->seen);
    g_free(ends);
}

static bool
is_switch(const struct ends *ends, char *const *end)
{
    return end[END_DEVICE] && g_hash_table_contains(ends->switches, end[END_DEVICE]);
}

static char *
without_length(const char *address, GStringChunk *texts)
{
    return g_string_chunk_insert_len(texts, address, (gssize)strcspn(address, "/"));
}

/* A side's address is that of the cable's /31 or /64, or else the one at which the switch is
 * reached. */
static char *
find_leaf(struct row *row, char *const *far, GStringChunk *texts)
{
    const char *nic_ip = row->cells[COLUMN_NIC_IP];
    char *leaf = far[END_MANAGEMENT] ? without_length(far[END_MANAGEMENT], texts) : far[END_DEVICE];
    struct ip_address own;
    struct ip_address nic;

    if (!far[END_IP] || !ip_parse(without_length(far[END_IP], texts), &own)) {
        return leaf;
    }

    /* Unlike a /31, a /64 may as well be a management network. */
    bool is_of_cable = g_str_has_suffix(far[END_IP], "/31");
    struct ip_text peer = ip_format(ip_peer(own));
    int near = ip_is_v6(own) ? ip_link_length(own) : SAME_NETWORK;

    if (!nic_ip && (is_of_cable || ip_link_find_nic(far[END_IP], &nic))) {
        row->cells[COLUMN_NIC_IP] = g_string_chunk_insert(texts, peer.text);
        is_of_cable = true;
    } else if (nic_ip && ip_parse(without_length(nic_ip, texts), &nic)) {
        is_of_cable |= g_str_equal(ip_format(ip_network(nic, near)).text,
                                   ip_format(ip_network(own, near)).text);
        if (is_of_cable && !g_str_equal(ip_format(nic).text, peer.text)) {
            row_mark(row, ROW_WRONG,
                     ip_is_v6(own)
                         ? "its two addresses are not ::1 and ::2 of one /64; correct them"
                         : "its two addresses are not the two ends of one /31; correct them");
        }
    }
    return is_of_cable || far[END_MANAGEMENT] ? leaf : without_length(far[END_IP], texts);
}

static void
check_one_address(struct ends *ends, struct row *row, char *name)
{
    char *leaf = row->cells[COLUMN_LEAF];

    if (!name || !leaf || leaf == name) {
        return;
    }

    const char *former = g_hash_table_lookup(ends->addresses, name);

    if (!former) {
        g_hash_table_insert(ends->addresses, name, leaf);
    } else if (!g_str_equal(former, leaf)) {
        row_mark(
            row, ROW_WRONG,
            "its switch has another address in an earlier row; give the one at which it takes SSH, or the port's own with /31 or /64");
    }
}

static void
take_ends(struct ends *ends, struct row *row, char *const *near, char *const *far,
          GStringChunk *texts)
{
    char **cells = row->cells;

    cells[COLUMN_HOST] = near[END_DEVICE];
    cells[COLUMN_INTERFACE] = near[END_PORT];
    cells[COLUMN_PORT] = far[END_PORT];
    if (near[END_PCI]) {
        cells[COLUMN_DEVICE] = near[END_PCI];
    }
    if (!cells[COLUMN_NIC_IP]) {
        cells[COLUMN_NIC_IP] = near[END_IP];
    }

    char *leaf = find_leaf(row, far, texts);

    if (!cells[COLUMN_LEAF]) {
        cells[COLUMN_LEAF] = leaf;
        check_one_address(ends, row, far[END_DEVICE]);
    }
}

/* A list that is made from each device in turn has every cable twice. */
static bool
is_repeat(struct ends *ends, const struct row *row)
{
    GString *said = g_string_new(NULL);

    for (int column = 0; column < COLUMN_A; column++) {
        g_string_append_printf(said, "%s\n", row->cells[column] ? row->cells[column] : "");
    }
    return !g_hash_table_add(ends->seen, g_string_free(said, FALSE));
}

static bool
has_own_key(const struct row *row)
{
    for (int column = COLUMN_OWN; column_own(column); column++) {
        if (column_own(column)->is_key && row->cells[column]) {
            return true;
        }
    }
    return false;
}

static void
sort_out_two(struct ends *ends, struct row *row, GStringChunk *texts)
{
    char *const *a = row->cells + COLUMN_A;
    char *const *z = row->cells + COLUMN_Z;
    bool a_is_host = is_host(ends, a[END_DEVICE]);
    bool z_is_host = is_host(ends, z[END_DEVICE]);
    bool is_reversed = !a_is_host && (z_is_host || is_switch(ends, a));

    if (is_switch(ends, a) && is_switch(ends, z)) {
        row_mark(row, ROW_ASIDE, UPLINK);
        return;
    }
    take_ends(ends, row, is_reversed ? z : a, is_reversed ? a : z, texts);
    if (a_is_host && z_is_host) {
        row_mark(row, ROW_UNKNOWN, "both its ends are hosts");
    } else if (is_repeat(ends, row)) {
        row_mark(row, ROW_ASIDE, "it repeats an earlier row");
    } else if (!has_own_key(row) && (a_is_host || z_is_host) &&
               !is_switch(ends, is_reversed ? a : z)) {
        row_mark(row, ROW_UNKNOWN, "its far end is not a leaf's port like swp1 or swp1s0");
    }
}

void
ends_sort_out(struct ends *ends, struct row *row, GStringChunk *texts)
{
    char *const *cells = row->cells;

    if (row->fate == ROW_ASIDE) {
        return;
    }
    if (row->has_ends) {
        sort_out_two(ends, row, texts);
    } else if (cells[COLUMN_HOST] && !is_host(ends, cells[COLUMN_HOST]) &&
               is_switch_port(cells[cells[COLUMN_DEVICE] ? COLUMN_DEVICE : COLUMN_INTERFACE])) {
        row_mark(row, ROW_ASIDE, UPLINK);
    }
}
