#include "planes/ethernet/pod_reading.h"

#include "planes/ethernet/live.h"
#include "planes/ethernet/release.h"
#include "planes/ethernet/vrf.h"
#include "util/each.h"
#include "util/text.h"

#define NEIGHBORS DEFAULT_BGP "/neighbor"
#define SHARED_VTEP "nve/vxlan/mlag/shared-address"

struct state_reader {
    struct leaf_session *session;
    int timeout;
    char *lost; /* Why the switch has stopped answering; it is then not asked again. */
};

static void
note_problem(struct state_reader *reader, struct switch_state *state, const GError *error,
             deadline_t deadline)
{
    state->is_lacking = error_is(error, ERROR_NOT_FOUND);
    state->problem =
        g_strdup(state->is_lacking ? "its release does not show that" : error->message);
    if (error_is(error, ERROR_RETRY) || deadline_passed(deadline)) {
        reader->lost = g_strdup(error->message);
    }
}

static void
state_clear(struct switch_state *state)
{
    json_decref(state->data);
    g_free(state->problem);
    *state = (struct switch_state){0};
}

static struct switch_state
read_state(struct state_reader *reader, const char *path, const char *view)
{
    struct switch_state state = {.problem = g_strdup(reader->lost)};
    deadline_t deadline = deadline_in(reader->timeout);
    g_autoptr(GError) error = NULL;

    if (reader->lost) {
        return state;
    }
    state.data = leaf_session_read_state(reader->session, path, view, deadline, &error);
    if (!state.data) {
        note_problem(reader, &state, error, deadline);
    }
    return state;
}

/* A release may leave LLDP out of its list of all interfaces. */
static bool
has_lldp_if_up(const json_t *listed)
{
    return json_at(listed, "lldp") || g_strcmp0(live_link(listed), "up") != 0;
}

static void
read_ports(struct state_reader *reader, struct switch_reading *reading, const GPtrArray *wanted)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    deadline_t deadline = deadline_in(reader->timeout);
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (json_at(reading->tree->root, "interface"), name, value) {
        if (switch_reading_has_port(reading, name)) {
            g_ptr_array_add(names, (char *)name);
        }
    }
    json_object_foreach (switch_reading_neighbors(reading), name, value) {
        if (!tree_interface(reading->tree, name) && switch_reading_has_port(reading, name)) {
            g_ptr_array_add(names, (char *)name);
        }
    }
    FOR_EACH (char, port, wanted) {
        if (!g_ptr_array_find_with_equal_func(names, port, g_str_equal, NULL)) {
            g_ptr_array_add(names, port);
        }
    }
    reading->ports.data =
        leaf_session_read_ports(reader->session, names, has_lldp_if_up, deadline, &error);
    if (!reading->ports.data) {
        note_problem(reader, &reading->ports, error, deadline);
    }
}

static struct switch_state
read_sessions(struct state_reader *reader, const struct switch_reading *reading)
{
    struct switch_state state = read_state(reader, NEIGHBORS, "detail");

    if (state.is_lacking) {
        state_clear(&state);
        state = read_state(reader, NEIGHBORS, NULL);
    }

    /* "Not found" is also the answer where FRR has no neighbour.  5.16 is known to have the path.
     */
    if (state.is_lacking && (reading->tree->release >= RELEASE(5, 16) ||
                             !json_object_size(switch_reading_neighbors(reading)))) {
        state_clear(&state);
        state.data = json_object();
    }
    return state;
}

/* Adds to 'vnis' what the switch tells of one VRF.  Returns the problem if it fails to answer. */
static char *
read_vni(struct state_reader *reader, const char *vrf, json_t *vnis)
{
    g_autofree char *path = g_strdup_printf("vrf/%s/evpn", vrf);
    g_autofree char *vteps_path = g_strconcat(path, "/nexthop-vtep", NULL);
    struct switch_state evpn = read_state(reader, path, NULL);
    struct switch_state vteps = {0};
    char *problem = evpn.is_lacking ? NULL : g_strdup(evpn.problem);

    if (json_int_at(evpn.data, "nexthop-count", -1) == 0) {
        vteps.data = json_object();
    } else if (evpn.data) {
        vteps = read_state(reader, vteps_path, NULL);
        problem = vteps.is_lacking ? NULL : g_strdup(vteps.problem);
    }
    json_object_set_new(
        vnis, vrf,
        json_pack("{s:O*, s:O*}", "state", json_at(evpn.data, "state"), "vteps", vteps.data));
    state_clear(&evpn);
    state_clear(&vteps);
    return problem;
}

static struct switch_state
read_vnis(struct state_reader *reader, const struct tree *tree)
{
    struct switch_state state = {.data = json_object()};
    const char *name = NULL;
    json_t *vrf = NULL;

    json_object_foreach (json_at(tree->root, "vrf"), name, vrf) {
        if (vrf_only_vni(tree, name) && !state.problem) {
            state.problem = read_vni(reader, name, state.data);
        }
    }
    if (state.problem) {
        g_clear_pointer(&state.data, json_decref);
    }
    return state;
}

static char *
read_hostname(struct state_reader *reader, const struct tree *tree)
{
    if (json_text_at(tree->root, "system/hostname")) {
        return text_one_line(json_text_at(tree->root, "system/hostname"));
    }

    /* It has its name from DHCP, or from the factory. */
    struct switch_state system = read_state(reader, "system", NULL);
    const char *told = json_text_at(system.data, "hostname");
    char *name = told ? text_one_line(told) : NULL;

    state_clear(&system);
    return name;
}

static void
read_routes(struct state_reader *reader, struct switch_reading *reading)
{
    static const char *const commands[] = {KERNEL_LINKS_COMMAND, KERNEL_ROUTES_COMMAND,
                                           KERNEL_ROUTES_6_COMMAND, KERNEL_NEXTHOPS_COMMAND, NULL};

    if (reader->lost) {
        reading->routes_problem = g_strdup(reader->lost);
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(kernel_t) kernel = kernel_new();
    g_auto(GStrv) parts =
        leaf_session_run(reader->session, commands, deadline_in(reader->timeout), &error);

    if (parts && kernel_add_links(kernel, parts[0], "[]", "[]", &error)) {
        reading->routes = route_table_new(kernel, parts + 1, parts[3], &error);
    }
    if (!reading->routes) {
        reading->routes_problem = g_strdup(error->message);
    }
}

void
switch_reading_fill(struct switch_reading *reading, struct leaf_session *session, struct tree *tree,
                    const GPtrArray *ports, const struct settings *settings)
{
    struct state_reader reader = {.session = session, .timeout = settings->leaf_timeout};
    json_t *neighbors = tree_expand_keys(json_at(tree->root, NEIGHBORS));

    if (!neighbors) {
        reading->problem = g_strdup("its configuration names too many BGP neighbours");
        tree_free(tree);
        return;
    }
    json_put(tree->root, NEIGHBORS, neighbors);
    reading->tree = tree;
    read_ports(&reader, reading, ports);
    reading->sessions = read_sessions(&reader, reading);
    reading->vnis = read_vnis(&reader, tree);
    reading->roce = read_state(&reader, "qos/roce", NULL);
    reading->hostname = read_hostname(&reader, tree);
    read_routes(&reader, reading);
    g_free(reader.lost);
}

void
switch_reading_take(struct switch_reading *reading, const char *address, const GPtrArray *ports,
                    const struct settings *settings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(leaf_session_t) session =
        leaf_session_open(settings, address, NULL, deadline_in(settings->sync_timeout), &error);
    struct tree *tree = NULL;

    if (session) {
        tree = leaf_session_read_tree(session, deadline_in(settings->leaf_timeout), &error);
    }
    if (tree) {
        switch_reading_fill(reading, session, tree, ports, settings);
    } else {
        reading->problem = g_strdup(error->message);
    }
}

void
switch_reading_clear(struct switch_reading *reading)
{
    state_clear(&reading->ports);
    state_clear(&reading->sessions);
    state_clear(&reading->roce);
    state_clear(&reading->vnis);
    route_table_free(reading->routes);
    g_free(reading->routes_problem);
    tree_free(reading->tree);
    g_free(reading->hostname);
    g_free(reading->problem);
    *reading = (struct switch_reading){0};
}

json_t *
switch_reading_neighbors(const struct switch_reading *reading)
{
    return reading->tree ? json_at(reading->tree->root, NEIGHBORS) : NULL;
}

json_t *
switch_reading_neighbor_value(const struct switch_reading *reading, const char *name,
                              const char *path)
{
    const json_t *neighbor = name ? json_object_get(switch_reading_neighbors(reading), name) : NULL;
    const char *group = json_text_at(neighbor, "peer-group");
    json_t *own = json_at(neighbor, path);

    if (own || !group) {
        return own;
    }
    return json_at(json_object_get(json_at(reading->tree->root, DEFAULT_BGP "/peer-group"), group),
                   path);
}

json_int_t
switch_reading_asn(const struct switch_reading *reading)
{
    const json_t *root = reading->tree ? reading->tree->root : NULL;
    json_int_t own = json_integer_value(json_at(root, DEFAULT_BGP "/autonomous-system"));

    return own ? own : json_integer_value(json_at(root, "router/bgp/autonomous-system"));
}

bool
switch_reading_vtep(const struct switch_reading *reading, struct ip_address *vtep)
{
    const struct tree *tree = reading->tree;
    const char *prefix = NULL;
    json_t *value = NULL;

    if (ip_parse(json_text_at(tree->root, SHARED_VTEP), vtep) ||
        ip_parse(json_text_at(tree->root, "nve/vxlan/source/address"), vtep)) {
        return true;
    }
    json_object_foreach (json_at(tree_interface(tree, "lo"), tree->schema->port_address), prefix,
                         value) {
        g_autofree char *address = g_strndup(prefix, strcspn(prefix, "/"));

        if (ip_parse(address, vtep) && vtep->bits == 32 && ip_is_unicast(*vtep)) {
            return true;
        }
    }
    return false;
}

bool
switch_reading_shares_vtep(const struct switch_reading *reading)
{
    return ip_parse(json_text_at(reading->tree->root, SHARED_VTEP), &(struct ip_address){0});
}

json_t *
switch_reading_port(const struct switch_reading *reading, const char *port)
{
    return json_object_get(reading->ports.data, port);
}

bool
switch_reading_has_port(const struct switch_reading *reading, const char *name)
{
    const json_t *breakout = json_at(tree_interface(reading->tree, name), "link/breakout");

    return text_search("^swp\\d+(s\\d)?$", name) &&
           (!json_object_size(breakout) || json_at(breakout, "1x"));
}
