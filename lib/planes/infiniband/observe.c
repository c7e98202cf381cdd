#include "planes/infiniband/observe.h"

#include "planes/infiniband/networks.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/settings.h"
#include "util/each.h"
#include "util/parallel.h"

struct fabric_reading {
    const struct fabric *fabric;
    GArray *guids;      /* The wired ports, and then all others. */
    GHashTable *listed; /* The same as a set. */
    GHashTable *tables; /* struct ib_table by GUID; the observation's. */
    struct ib_state *state;
    struct ib_ports ports;
    GError *no_inventory;
    GError *error;
};

static void
reading_free(void *pointer)
{
    struct fabric_reading *reading = pointer;

    g_array_unref(reading->guids);
    g_hash_table_unref(reading->listed);
    ib_state_free(reading->state);
    ib_ports_clear(&reading->ports);
    g_clear_error(&reading->no_inventory);
    g_clear_error(&reading->error);
    g_free(reading);
}

/* One thread at a time works on a fabric. */
static GHashTable *
kept_tables(struct observation *observation, const struct fabric *fabric)
{
    g_autofree char *key = g_strconcat("PKey tables of ", fabric->name, NULL);
    GHashTable *tables = g_datalist_get_data(&observation->readings, key);

    if (!tables) {
        tables = guid_table_new(g_free);
        g_datalist_set_data_full(&observation->readings, key, tables,
                                 (GDestroyNotify)g_hash_table_unref);
    }
    return tables;
}

static void
copy_tables(GHashTable *into, const struct ib_ports *ports)
{
    GHashTableIter iterator;
    guid_t *guid = NULL;
    struct ib_table *table = NULL;

    if (!ports->tables) {
        return;
    }
    g_hash_table_iter_init(&iterator, ports->tables);
    while (g_hash_table_iter_next(&iterator, (void **)&guid, (void **)&table)) {
        guid_table_put(into, *guid, g_memdup2(table, sizeof *table));
    }
}

void
ib_keep_tables(struct observation *observation, const struct fabric *fabric,
               const struct ib_ports *ports)
{
    copy_tables(kept_tables(observation, fabric), ports);
}

static void
list_port(struct fabric_reading *reading, guid_t guid)
{
    if (guid && !guid_table_get(reading->listed, guid)) {
        guid_table_put(reading->listed, guid, reading);
        g_array_append_val(reading->guids, guid);
    }
}

static int
compare_guids(const void *left, const void *right)
{
    guid_t a = *(const guid_t *)left;
    guid_t b = *(const guid_t *)right;

    return (a > b) - (a < b);
}

/* 'table' has GUIDs as its keys. */
static void
list_ports(struct fabric_reading *reading, GHashTable *table)
{
    g_autoptr(GList) guids = g_list_sort(g_hash_table_get_keys(table), compare_guids);

    for (const GList *guid = guids; guid; guid = guid->next) {
        list_port(reading, *(guid_t *)guid->data);
    }
}

static void
read_fabric(void *item, void *pointer)
{
    const struct settings *settings = pointer;
    struct fabric_reading *reading = item;
    g_autoptr(GArray) unread = g_array_new(FALSE, FALSE, sizeof(guid_t));
    g_autoptr(ib_link_t) link = ib_open_partly(
        settings, reading->fabric, deadline_in(settings->sync_timeout), &reading->error);

    if (link) {
        reading->state = link->backend->read(link, NULL, &reading->error);
    }
    if (!reading->state) {
        return;
    }

    GHashTable *inventory = ib_known_inventory(link, &reading->no_inventory);

    if (inventory) {
        list_ports(reading, inventory);
    }
    FOR_EACH (struct ib_partition, partition, reading->state->partitions) {
        list_ports(reading, partition->members);
    }
    FOR_EACH_VALUE (guid_t, guid, reading->guids) {
        if (!guid_table_get(reading->tables, *guid)) {
            g_array_append_val(unread, *guid);
        }
    }
    ib_ports_read(link, unread, &reading->ports);
    copy_tables(reading->tables, &reading->ports);
}

/* A packet of a full member gets to all members, and one of a limited member only to the full. */
static struct vertex *
members_vertex(struct observation *observation, const struct fabric *fabric, int pkey,
               bool only_full)
{
    struct vertex *vertex = observation_segment(observation, INFINIBAND_PLANE, "%s/pkey/%d/%d",
                                                fabric->name, pkey, only_full);

    if (!vertex->label) {
        const struct tenant *tenant = tenants_find_pkey(observation->tenants, pkey);

        vertex->label = observation_text(observation, "PKey 0x%04x", pkey);
        vertex->owner = tenant ? g_intern_string(tenant->name) : NULL;
    }
    return vertex;
}

struct fabric_graph {
    struct observation *observation;
    const struct fabric *fabric;
    GArray *shared; /* The operator's PKeys that tenants may be in. */
};

static void
add_member(const struct fabric_graph *self, guid_t guid, int pkey, bool full)
{
    struct observation *observation = self->observation;
    struct guid_text name = guid_format(guid);
    struct vertex *port = observation_find(observation, name.text);
    struct vertex *all = members_vertex(observation, self->fabric, pkey, false);
    struct vertex *only_full = members_vertex(observation, self->fabric, pkey, true);
    bool is_shared = !all->owner && (pkey == PKEY_DEFAULT || ints_have(self->shared, pkey));
    const char *label = observation_text(observation, "%s %s", self->fabric->name, name.text);
    struct edge back = {.to = port, .label = label, .flags = is_shared ? EDGE_SHARED : 0};

    vertex_add_edge(port, (struct edge){.to = full ? all : only_full, .label = label});
    vertex_add_edge(all, back);
    if (full) {
        vertex_add_edge(only_full, back);
    }
}

static void
add_table(const struct fabric_graph *self, guid_t guid, const struct ib_table *table)
{
    for (int i = 0; i < table->count; i++) {
        if (table->keys[i] & PKEY_DEFAULT) {
            add_member(self, guid, table->keys[i] & PKEY_DEFAULT, table->keys[i] & PKEY_FULL);
        }
    }
}

/* For a port that has told no table: what the subnet manager is to give it. */
static void
add_recorded_keys(const struct fabric_graph *self, guid_t guid, const struct ib_state *state)
{
    FOR_EACH (struct ib_partition, partition, state->partitions) {
        enum membership membership = ib_membership(partition, guid);

        if (membership != MEMBER_NOT) {
            add_member(self, guid, partition->pkey, membership == MEMBER_FULL);
        }
    }
}

/* How the ports of one fabric were read. */
struct port_counts {
    int by_table;
    int by_record;
    int silent;
    bool tenants_port_is_silent;
};

static struct port_counts
add_ports(struct observation *observation, const struct fabric_reading *reading)
{
    g_autoptr(GArray) shared = fabric_shared_pkeys(reading->fabric);
    struct fabric_graph graph = {observation, reading->fabric, shared};
    struct port_counts counts = {0};

    FOR_EACH_VALUE (guid_t, guid, reading->guids) {
        const struct ib_table *table = guid_table_get(reading->tables, *guid);
        const struct vertex *port = observation_endpoint(
            observation, guid_format(*guid).text, "a port that is not wired", HOLDER_STRANGER);

        if (table) {
            add_table(&graph, *guid, table);
            counts.by_table++;
            continue;
        }
        add_recorded_keys(&graph, *guid, reading->state);
        counts.by_record++;
        if (ib_port_is_silent(&reading->ports, *guid)) {
            counts.silent++;
            counts.tenants_port_is_silent |= port->holder.kind == HOLDER_TENANT;
        }
    }
    return counts;
}

static void
note_gaps(struct observation *observation, const struct fabric_reading *reading,
          const struct port_counts *counts)
{
    const char *name = reading->fabric->name;

    if (counts->silent) {
        observation_miss(observation, INFINIBAND_PLANE, counts->tenants_port_is_silent,
                         "the tables of %d port(s) of fabric %s: %s", counts->silent, name,
                         reading->ports.silence);
    }
    if (!reading->ports.tables) {
        observation_miss(observation, INFINIBAND_PLANE, false,
                         "the ports' own tables on fabric %s, which has no subnet_managers", name);
    }
    if (!reading->ports.tables && ib_default_membership(reading->state) == MEMBER_UNKNOWN) {
        observation_miss(observation, INFINIBAND_PLANE, true,
                         "whether the default partition of fabric %s is open; set subnet_managers",
                         name);
    }
    if (reading->no_inventory) {
        observation_miss(observation, INFINIBAND_PLANE, false,
                         "the ports of fabric %s that are neither wired nor named in a PKey: %s",
                         name, reading->no_inventory->message);
    }
}

/* A fabric that the operator has disabled matters only while a tenant has a port there. */
static void
note_failure(struct observation *observation, const struct fabric_reading *reading)
{
    bool blocks = reading->fabric->enabled || reading->fabric->problem;

    FOR_EACH_VALUE (guid_t, guid, reading->guids) {
        const struct vertex *port = observation_find(observation, guid_format(*guid).text);

        blocks |= port && port->holder.kind == HOLDER_TENANT;
    }
    observation_miss(observation, INFINIBAND_PLANE, blocks, "fabric %s: %s", reading->fabric->name,
                     reading->error->message);
}

static struct fabric_reading *
find_or_add_reading(GPtrArray *readings, const struct fabric *fabric,
                    struct observation *observation)
{
    FOR_EACH (struct fabric_reading, reading, readings) {
        if (reading->fabric == fabric) {
            return reading;
        }
    }

    struct fabric_reading reading = {.fabric = fabric,
                                     .guids = g_array_new(FALSE, FALSE, sizeof(guid_t)),
                                     .listed = guid_table_new(NULL),
                                     .tables = kept_tables(observation, fabric)};

    g_ptr_array_add(readings, g_memdup2(&reading, sizeof reading));
    return readings->pdata[readings->len - 1];
}

static void
add_host(GPtrArray *readings, const struct settings *settings, const struct host *host,
         struct observation *observation)
{
    g_autoptr(GError) error = NULL;
    const struct fabric *fabric =
        fabrics_find(infiniband_config(settings)->fabrics, host->cluster_id, host->cluster, &error);

    FOR_EACH (struct wire, wire, host->wires) {
        if (!wire_guid(wire)) {
            continue;
        }
        if (!fabric) {
            observation_miss(observation, INFINIBAND_PLANE, true, "the ports of %s: %s", host->name,
                             error->message);
            return;
        }
        list_port(find_or_add_reading(readings, fabric, observation), wire_guid(wire));
    }
}

void
infiniband_observe(const struct settings *settings, const GPtrArray *hosts,
                   struct observation *observation)
{
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(reading_free);
    int by_table = 0;
    int by_record = 0;

    FOR_EACH (struct host, host, hosts) {
        add_host(readings, settings, host, observation);
    }
    parallel_each(readings, PARALLEL_CONNECTIONS, read_fabric, (void *)settings);
    FOR_EACH (struct fabric_reading, reading, readings) {
        if (reading->error) {
            note_failure(observation, reading);
            continue;
        }

        struct port_counts counts = add_ports(observation, reading);

        note_gaps(observation, reading, &counts);
        by_table += counts.by_table;
        by_record += counts.by_record;
    }
    if (readings->len) {
        observation_cover(
            observation, INFINIBAND_PLANE,
            "%d port(s) by their own tables of PKeys, and %d by the subnet manager's record",
            by_table, by_record);
    }
}
