#include "pod/wanted.h"

#include "util/each.h"

#define BGP "vrf/default/router/bgp"
#define UNDERLAY BGP "/peer-group/underlay"
#define OVERLAY BGP "/peer-group/overlay"
#define LOOPBACK_RULE "router/policy/route-map/lo/rule/10"
#define MAX_PATHS 128

/* What 5.15 has renamed. */
struct pod_words {
    const char *switch_key;
    const char *on;
    const char *off;
    const char *port_vrf;
    const char *port_address;
};

static const struct pod_words before_5_15 = {"enable", "on", "off", "ip/vrf", "ip/address"};
static const struct pod_words since_5_15 = {"state", "enabled", "disabled", "vrf", "ipv4/address"};

/* A list that is being made.  The last two members go to each setting that is added. */
struct pod_list {
    GPtrArray *settings;
    const struct pod_words *words;
    enum pod_topic topic;
    bool disturbs;
};

static void
free_setting(void *data)
{
    struct pod_setting *setting = data;

    g_free(setting->path);
    g_free(setting->value);
    g_free(setting);
}

static struct pod_list
list_new(int release)
{
    return (struct pod_list){.settings = g_ptr_array_new_with_free_func(free_setting),
                             .words = release < RELEASE(5, 15) ? &before_5_15 : &since_5_15};
}

static void
begin(struct pod_list *list, enum pod_topic topic, bool disturbs)
{
    list->topic = topic;
    list->disturbs = disturbs;
}

static struct pod_setting *
add(struct pod_list *list, const char *path, const char *value)
{
    struct pod_setting *setting = g_new0(struct pod_setting, 1);

    setting->topic = list->topic;
    setting->disturbs = list->disturbs;
    setting->path = g_strdup(path);
    setting->value = g_strdup(value);
    g_ptr_array_add(list->settings, setting);
    return setting;
}

static struct pod_setting *
add_below(struct pod_list *list, const char *parent, const char *key, const char *value)
{
    g_autofree char *path = g_strconcat(parent, "/", key, NULL);

    return add(list, path, value);
}

static void
add_number(struct pod_list *list, const char *path, uint32_t number)
{
    g_autofree char *value = g_strdup_printf("%u", number);

    add(list, path, value);
}

static struct pod_setting *
turn_on(struct pod_list *list, const char *feature)
{
    return add_below(list, feature, list->words->switch_key, list->words->on);
}

static struct pod_setting *
add_to_port(struct pod_list *list, struct pod_port port, const char *key, const char *value)
{
    g_autofree char *interface = g_strconcat("interface/", port.name, NULL);
    struct pod_setting *setting = add_below(list, interface, key, value);

    setting->port = port;
    return setting;
}

static void
add_to_splits(struct pod_list *list, const struct pod *pod, const GArray *splits, const char *key,
              const char *value, bool is_default)
{
    FOR_EACH_VALUE (int, split, splits) {
        add_to_port(list, pod_port_of(*split, pod->breakout), key, value)->is_default = is_default;
    }
}

static void
add_breakouts(struct pod_list *list, const struct pod *pod, const GArray *splits)
{
    g_autofree char *ways = g_strdup_printf("%dx", pod->breakout);
    int last = -1;

    FOR_EACH_VALUE (int, split, splits) {
        int cage = *split / pod->breakout;

        if (cage != last) {
            add_to_port(list, pod_port_of(cage, 1), "link/breakout", ways);
        }
        last = cage;
    }
}

/* A host's port starts as a sync parks it.  Left alone it would be up, and in the underlay. */
static void
add_parking(struct pod_list *list, const struct pod *pod, const struct pod_switch *leaf)
{
    begin(list, POD_TOPIC_PARKING, true);
    add(list, "vrf/" PARKING_VRF "/table", "auto");
    add_to_splits(list, pod, leaf->host_splits, list->words->port_vrf, PARKING_VRF, false);
    add_to_splits(list, pod, leaf->host_splits, "link/state", "down", false);
}

static void
add_ports(struct pod_list *list, const struct pod *pod, const struct pod_switch *device)
{
    g_autofree char *mtu = g_strdup_printf("%d", pod->mtu);

    if (pod->breakout > 1) {
        begin(list, POD_TOPIC_BREAKOUT, true);
        add_breakouts(list, pod, device->host_splits);
        add_breakouts(list, pod, device->fabric_splits);
    }
    if (device->role == POD_LEAF) {
        add_parking(list, pod, device);
    }
    begin(list, POD_TOPIC_LINK, false);
    add_to_splits(list, pod, device->fabric_splits, "link/state", "up", true);
    begin(list, POD_TOPIC_MTU, true);
    add_to_splits(list, pod, device->host_splits, "link/mtu", mtu, pod->mtu == POD_USUAL_MTU);
    add_to_splits(list, pod, device->fabric_splits, "link/mtu", mtu, pod->mtu == POD_USUAL_MTU);
}

static void
add_roce(struct pod_list *list)
{
    begin(list, POD_TOPIC_ROCE, true);
    turn_on(list, "qos/roce");
    add(list, "qos/roce/mode", "lossless")->is_default = true;
}

static void
add_roce_tuning(struct pod_list *list, const struct pod *pod, const struct pod_switch *device)
{
    begin(list, POD_TOPIC_ROCE_TUNING, true);
    add(list, "qos/traffic-pool/default-lossy/memory-percent", "10");
    add(list, "qos/traffic-pool/roce-lossless/memory-percent", "90");

    /* No release has renamed this value. */
    add_to_splits(list, pod, device->host_splits, "qos/pfc-watchdog/state", "enable", false);
    add_to_splits(list, pod, device->fabric_splits, "qos/pfc-watchdog/state", "enable", false);
}

static void
add_adaptive_routing(struct pod_list *list, const struct pod *pod, const struct pod_switch *device)
{
    g_autofree char *key = g_strconcat("router/adaptive-routing/", list->words->switch_key, NULL);

    begin(list, POD_TOPIC_ADAPTIVE_ROUTING, true);
    add(list, key, list->words->on);
    add_to_splits(list, pod, device->fabric_splits, key, list->words->on, false);
}

static void
turn_on_bgp(struct pod_list *list)
{
    begin(list, POD_TOPIC_BGP, true);
    turn_on(list, "router/bgp");
    turn_on(list, BGP);
}

static void
add_neighbor(struct pod_list *list, const char *name, const char *type, const char *group)
{
    g_autofree char *neighbor = g_strconcat(BGP "/neighbor/", name, NULL);

    add_below(list, neighbor, "type", type);
    add_below(list, neighbor, "peer-group", group);
}

static void
add_underlay(struct pod_list *list, const struct pod_switch *device)
{
    struct ip_text loopback = ip_format(device->loopback);
    g_autofree char *address = g_strconcat(loopback.text, "/32", NULL);

    turn_on_bgp(list);
    add_below(list, "interface/lo", list->words->port_address, address);
    add_number(list, "router/bgp/autonomous-system", device->asn);
    add(list, "router/bgp/router-id", loopback.text);

    begin(list, POD_TOPIC_BGP, false);
    add(list, LOOPBACK_RULE "/action", "permit");
    add(list, LOOPBACK_RULE "/match/type", "ipv4");
    add(list, LOOPBACK_RULE "/match/interface", "lo");
    turn_on(list, BGP "/address-family/ipv4-unicast")->is_default = true;
    turn_on(list, BGP "/address-family/ipv4-unicast/redistribute/connected");
    add(list, BGP "/address-family/ipv4-unicast/redistribute/connected/route-map", "lo");
    add_number(list, BGP "/address-family/ipv4-unicast/multipaths/ebgp", MAX_PATHS);
    add(list, BGP "/path-selection/multipath/aspath-ignore", list->words->on);
    add(list, UNDERLAY "/remote-as", "external");
    FOR_EACH (struct pod_cable, cable, device->cables) {
        const struct pod_port *port =
            cable->lower == device ? &cable->lower_port : &cable->upper_port;

        add_neighbor(list, port->name, "unnumbered", "underlay");
    }
}

static void
turn_on_evpn(struct pod_list *list, enum pod_role role)
{
    begin(list, POD_TOPIC_EVPN, true);
    turn_on(list, BGP "/address-family/l2vpn-evpn");
    if (role == POD_LEAF) {
        turn_on(list, "evpn");
        turn_on(list, "nve/vxlan");
    }
}

static void
add_overlay(struct pod_list *list, const struct pod *pod, const struct pod_switch *device)
{
    turn_on_evpn(list, device->role);
    if (device->role == POD_LEAF) {
        add(list, "nve/vxlan/source/address", ip_format(device->loopback).text);
    } else {
        turn_on(list, "evpn");
    }
    add(list, OVERLAY "/remote-as", "external");
    add(list, OVERLAY "/update-source", "lo");
    add_number(list, OVERLAY "/multihop-ttl", pod->tiers);
    turn_on(list, OVERLAY "/address-family/l2vpn-evpn");
    add_below(list, OVERLAY "/address-family/ipv4-unicast", list->words->switch_key,
              list->words->off);

    begin(list, POD_TOPIC_EVPN, false);
    FOR_EACH (struct pod_switch, peer, device->evpn_peers) {
        add_neighbor(list, ip_format(peer->loopback).text, "numbered", "overlay");
    }
}

/* Without these, RoCE loses its priority inside VXLAN. */
static void
add_dscp(struct pod_list *list)
{
    begin(list, POD_TOPIC_DSCP, true);
    add(list, "nve/vxlan/encapsulation/dscp/action", "copy");
    add(list, "nve/vxlan/decapsulation/dscp/action", "preserve");
}

GPtrArray *
pod_wanted(const struct pod *pod, const struct pod_switch *device, int release)
{
    struct pod_list list = list_new(release);

    begin(&list, POD_TOPIC_NAME, false);
    add(&list, "system/hostname", device->name);
    add_ports(&list, pod, device);
    add_roce(&list);
    add_roce_tuning(&list, pod, device);
    if (pod->adaptive_routing) {
        add_adaptive_routing(&list, pod, device);
    }
    add_underlay(&list, device);
    if (device->evpn_peers->len) {
        add_overlay(&list, pod, device);
    }
    if (device->role == POD_LEAF) {
        add_dscp(&list);
        begin(&list, POD_TOPIC_ACCESS, false);
        add(&list, "system/ssh-server/vrf", "mgmt");
        add(&list, "system/api/listening-address", "localhost");
    }
    return list.settings;
}

GPtrArray *
pod_wanted_of_any(enum pod_role role, int release)
{
    struct pod_list list = list_new(release);

    add_roce(&list);
    turn_on_bgp(&list);
    if (role == POD_LEAF) {
        turn_on_evpn(&list, role);
        add_dscp(&list);
    }
    return list.settings;
}

char *
pod_setting_line(const struct pod_setting *setting)
{
    g_autofree char *words = g_strdelimit(g_strdup(setting->path), "/", ' ');

    return g_strconcat("nv set ", words, " ", setting->value, NULL);
}

bool
pod_setting_holds(const struct pod_setting *setting, const json_t *applied)
{
    const json_t *found = json_at(applied, setting->path);

    if (!found) {
        return setting->is_default;
    }
    if (json_is_object(found)) {
        return json_object_get(found, setting->value) ||
               (setting->is_default && !json_object_size(found));
    }
    if (json_is_integer(found)) {
        g_autofree char *number =
            g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(found));

        return g_str_equal(number, setting->value);
    }

    /* What has passed through YAML 1.1 has true for "on". */
    if (json_is_boolean(found)) {
        return g_str_equal(setting->value, json_is_true(found) ? "on" : "off");
    }
    return g_strcmp0(json_string_value(found), setting->value) == 0;
}
