#include "planes/ethernet/observe.h"

#include "planes/ethernet/forwarding.h"
#include "planes/ethernet/imports.h"
#include "planes/ethernet/kernel_routes.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/settings.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/text.h"

#define MAX_ATTEMPTS 3
#define MARK "@@"

enum kernel_part {
    LINKS,
    VLANS,
    TUNNELS,
    ROUTES,
    ROUTES_6,
    NEXTHOPS,
    RULES,
    RULES_6,
    SOCKETS,
    PARTS
};

/* None needs root. */
static const char *const commands[PARTS + 1] = {
    [LINKS] = "ip -json -details link show",
    [VLANS] = "bridge -json -compressvlans vlan show",
    [TUNNELS] = "bridge -json -compressvlans vlan tunnelshow",
    [ROUTES] = "ip -oneline -4 route show table all",
    [ROUTES_6] = "ip -oneline -6 route show table all",
    [NEXTHOPS] = "ip -oneline nexthop show",
    [RULES] = "ip -oneline -4 rule show",
    [RULES_6] = "ip -oneline -6 rule show",
    [SOCKETS] = "ss -Hltn",
};

struct leaf_reading {
    const char *address;
    struct tree *tree;
    struct kernel *kernel;
    GError *error;
};

static void
reading_free(void *pointer)
{
    struct leaf_reading *reading = pointer;

    tree_free(reading->tree);
    kernel_free(reading->kernel);
    g_clear_error(&reading->error);
    g_free(reading);
}

static char **
run_commands(struct ssh_connection *connection, deadline_t deadline, GError **error)
{
    g_autofree char *list = g_strjoinv(" && echo " MARK " && ", (char **)commands);
    g_autofree char *command = g_strconcat("PATH=$PATH:/usr/sbin:/sbin && ", list, NULL);
    g_autoptr(stream_t) stream = ssh_start(connection, command, deadline, error);

    if (!stream || !stream_finish(stream, NULL, deadline, error)) {
        return NULL;
    }
    if (stream->status < 0) {
        error_set(error, ERROR_RETRY, "the connection was cut");
        return NULL;
    }

    g_auto(GStrv) parts = g_strsplit(stream->out->str, MARK "\n", PARTS + 1);
    guint count = CLAMP(g_strv_length(parts), 1, PARTS);

    if (stream->status != 0 || g_strv_length(parts) != PARTS) {
        error_set(error, ERROR_UNKNOWN, "'%s' failed there: %.200s", commands[count - 1],
                  stream->err->str);
        return NULL;
    }
    return g_steal_pointer(&parts);
}

static struct kernel *
read_kernel(struct ssh_connection *connection, deadline_t deadline, GError **error)
{
    g_auto(GStrv) parts = run_commands(connection, deadline, error);
    g_autoptr(kernel_t) kernel = kernel_new();

    if (!parts || !kernel_add_links(kernel, parts[LINKS], parts[VLANS], parts[TUNNELS], error) ||
        !kernel_add_routes(kernel, parts + ROUTES, parts[NEXTHOPS], error)) {
        return NULL;
    }
    kernel_add_rules(kernel, parts + RULES);
    kernel_add_listeners(kernel, parts[SOCKETS]);
    return g_steal_pointer(&kernel);
}

static void
read_in_session(struct leaf_reading *reading, struct leaf_session *session, deadline_t deadline)
{
    for (int count = 0; count < MAX_ATTEMPTS; count++) {
        g_clear_error(&reading->error);
        reading->kernel = read_kernel(session->nvue.connection, deadline, &reading->error);
        if (!error_is(reading->error, ERROR_RETRY)) {
            break;
        }
    }
    g_prefix_error(&reading->error, "the kernel of leaf %s: ", reading->address);
}

static void
read_unless_kept(void *item, void *pointer)
{
    const struct settings *settings = pointer;
    struct leaf_reading *reading = item;
    g_autoptr(leaf_session_t) session = NULL;

    if (reading->kernel || reading->error) {
        return;
    }
    reading->tree = leaf_read_tree(settings, reading->address, &session, &reading->error);
    if (reading->tree) {
        read_in_session(reading, session, deadline_in(settings->leaf_timeout));
    }
}

static GQuark
reading_key(const char *address)
{
    g_autofree char *key = g_strconcat("leaf ", address, NULL);

    return g_quark_from_string(key);
}

static struct leaf_reading *
reading_new(const char *address)
{
    struct leaf_reading *reading = g_new0(struct leaf_reading, 1);

    reading->address = g_intern_string(address);
    return reading;
}

void
ethernet_keep_leaf(struct observation *observation, const char *address,
                   struct leaf_session *session, const struct tree *tree, deadline_t deadline)
{
    struct leaf_reading *reading = reading_new(address);

    reading->tree = g_memdup2(tree, sizeof *tree);
    json_incref(tree->root);
    read_in_session(reading, session, deadline);
    g_datalist_id_set_data_full(&observation->readings, reading_key(address), reading,
                                reading_free);
}

void
ethernet_keep_failure(struct observation *observation, const char *address, const GError *error)
{
    struct leaf_reading *reading = reading_new(address);

    error_set(&reading->error, ERROR_UNKNOWN, "leaf %s: %s", address, error->message);
    g_datalist_id_set_data_full(&observation->readings, reading_key(address), reading,
                                reading_free);
}

static void
add_tenants_vnis(struct observation *observation)
{
    FOR_EACH (struct tenant, tenant, observation->tenants) {
        int vnis[] = {tenant_vni(tenant), tenant_l2vni(tenant)};

        for (size_t i = 0; i < G_N_ELEMENTS(vnis); i++) {
            if (vnis[i] > 0) {
                forwarding_vni(observation, vnis[i])->owner = g_intern_string(tenant->name);
            }
        }
    }
}

/* Such a port carries nothing, unless the leaf hides it from our account. */
static void
note_absent_ports(struct observation *observation, const GPtrArray *hosts, GHashTable *kernels)
{
    const char *example = NULL;
    int count = 0;

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            const struct kernel *kernel = NULL;

            if (wire->key && wire->switch_name) {
                kernel = g_hash_table_lookup(kernels, wire->switch_name);
            }
            if (kernel && !g_hash_table_contains(kernel->by_name, wire->switch_port)) {
                example = example ? example : wire->key;
                count++;
            }
        }
    }
    if (example) {
        observation_miss(observation, ETHERNET_PLANE, false,
                         "%d wired port(s) that their leaves' kernels do not list, such as %s",
                         count, example);
    }
}

static void
note_limits(struct observation *observation, const struct settings *settings)
{
    const char *acls = ethernet_config(settings)->isolating_acls;

    observation_miss(observation, ETHERNET_PLANE, false,
                     "spines, routers and firewalls beyond the wired leaves; mirror sessions");
    if (*acls) {
        observation_miss(observation, ETHERNET_PLANE, false,
                         "what the ACLs %s let through; isolating_acls is your word for them",
                         acls);
    }
}

void
ethernet_observe(const struct settings *settings, const GPtrArray *hosts,
                 struct observation *observation)
{
    g_autoptr(GPtrArray) addresses = hosts_leaves(hosts);
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(reading_free);
    g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) acls = text_split_list(ethernet_config(settings)->isolating_acls);
    int ports = 0;

    if (!addresses->len) {
        return;
    }
    FOR_EACH (char, address, addresses) {
        struct leaf_reading *kept =
            g_datalist_id_remove_no_notify(&observation->readings, reading_key(address));

        g_ptr_array_add(readings, kept ? kept : reading_new(address));
    }
    parallel_each(readings, PARALLEL_CONNECTIONS, read_unless_kept, (void *)settings);
    add_tenants_vnis(observation);
    FOR_EACH (struct leaf_reading, reading, readings) {
        if (reading->error) {
            observation_miss(observation, ETHERNET_PLANE, true, "%s", reading->error->message);
            continue;
        }
        reading->tree->tenants = observation->tenants;
        ports +=
            forwarding_add(observation, reading->address, reading->kernel, reading->tree, acls);
        imports_add(observation, reading->address, reading->tree);
        g_hash_table_insert(kernels, (void *)reading->address, reading->kernel);
    }
    observation_cover(
        observation, ETHERNET_PLANE,
        "%d port(s) of %u leaves, by their kernels' VRFs, VLANs, VNIs and routes, and the imports that they are set to make",
        ports, g_hash_table_size(kernels));
    note_absent_ports(observation, hosts, kernels);
    note_limits(observation, settings);
}
