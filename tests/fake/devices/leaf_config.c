/* The configuration tree: its two schemas, patches and validation. */
#include "fake/devices/leaf_private.h"

#define ROUTING_TABLES 255

json_t *
leaf_config_parse(const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);

    if (!json) {
        g_error("%s in %s", error.text, text);
    }
    return json;
}

/* In a shape, the key "*" is any name, true is any subtree, a list is the choices for a value, and
 * "" is any value. */
json_t *
leaf_config_shape(bool new_schema)
{
    g_autoptr(GString) text = g_string_new(
        "{'evpn':{SWITCH, 'vni':true}, 'acl':true, 'qos':true, 'system':true, 'bridge':true, 'service':true, 'mlag':{SWITCH},"
        " 'nve':{'vxlan':{SWITCH, 'source':{'address':''}, 'encapsulation':{DSCP}, 'decapsulation':{DSCP}}},"
        " 'router':{'bgp':{BGP}, 'policy':true, 'adaptive-routing':{SWITCH}},"
        " 'interface':{'*':{LAYER3, 'type':'', 'description':'', 'vlan':'', 'bond':true, 'acl':true, 'bridge':true, 'qos':true,"
        "   'router':{'adaptive-routing':{SWITCH}}, 'link':{'state':{'up':{}, 'down':{}}, 'mtu':'', 'breakout':true}}},"
        " 'vrf':{'*':{'table':['auto'], 'evpn':{SWITCH, 'vlan':'', 'vni':{'*':{}}},"
        "   'router':{'static':true, 'bgp':{BGP, 'neighbor':true, 'peer-group':true, 'path-selection':true,"
        "     'route-import':true, 'route-export':true, 'address-family':{'l2vpn-evpn':{SWITCH},"
        "       'ipv4-unicast':{FAMILY}, 'ipv6-unicast':{FAMILY}}}}}}}");
    const char *family =
        "SWITCH, 'network':true, 'route-import':true, 'aggregate-route':true, 'multipaths':true,"
        " 'redistribute':{'connected':{SWITCH, 'route-map':''}}, 'route-export':{'to-evpn':{SWITCH}}";
    const char *new_layer3 =
        "'vrf':'', 'ipv4':{'address':{'*':{}}}, 'ipv6':{SWITCH, 'forward':['enabled','disabled'], 'address':{'*':{}}}";
    const char *old_layer3 =
        "'ip':{'vrf':'', 'address':{'*':{}}, 'ipv6':{SWITCH, 'forward':['on','off']}}";

    g_string_replace(text, "DSCP", "'dscp':{'action':['copy','derive','preserve','set']}", 0);
    g_string_replace(text, "FAMILY", family, 0);
    g_string_replace(text, "BGP", "SWITCH, 'autonomous-system':'', 'router-id':''", 0);
    g_string_replace(text, "LAYER3", new_schema ? new_layer3 : old_layer3, 0);
    g_string_replace(text, "SWITCH",
                     new_schema ? "'state':['enabled','disabled']" : "'enable':['on','off']", 0);
    return leaf_config_parse(text->str);
}

static bool
is_choice(const json_t *choices, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_equal(json_array_get(choices, i), value)) {
            return true;
        }
    }
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): jansson bounds the depth. */
static char *
find_misfit(json_t *value, const json_t *shape, const char *where)
{
    const char *key = NULL;
    json_t *member = NULL;

    if (json_is_true(shape) || json_is_null(value)) {
        return NULL;
    }
    if (json_is_object(shape) != json_is_object(value) ||
        (json_is_array(shape) && !is_choice(shape, value))) {
        return g_strdup_printf("the value is not valid at %s", where);
    }
    json_object_foreach (value, key, member) {
        const json_t *inner = json_object_get(shape, json_object_get(shape, key) ? key : "*");

        if (!inner) {
            return g_strdup_printf("'%s' was unexpected at %s", key, where);
        }

        char *misfit = find_misfit(member, inner, key);

        if (misfit) {
            return misfit;
        }
    }
    return NULL;
}

/* null deletes a key.  Sets grow, so a second link state joins the first. */
static json_t *
merged(json_t *tree, json_t *patch)
{
    json_t *result = json_is_object(tree) ? json_copy(tree) : json_object();
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (patch, key, value) {
        if (json_is_null(value)) {
            json_object_del(result, key);
        } else if (!json_is_object(value)) {
            json_object_set(result, key, value);
        } else {
            json_object_set_new(result, key, merged(json_object_get(result, key), value));
            if (json_object_size(value) && !json_object_size(json_object_get(result, key))) {
                json_object_del(result, key);
            }
        }
    }
    return result;
}
/* NOLINTEND(misc-no-recursion) */

json_t *
leaf_config_patched(const struct fake_leaf *leaf, json_t *config, json_t *patch, char **problem)
{
    *problem = find_misfit(patch, leaf->shape, "the root");
    return *problem ? NULL : merged(config, patch);
}

const char *
leaf_config_vrf(const struct fake_leaf *leaf, const json_t *interface)
{
    const char *vrf = json_text_at(interface, leaf->new_schema ? "vrf" : "ip/vrf");

    return vrf ? vrf : "default";
}

static bool
has_key_with(json_t *object, char character)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (object, key, value) {
        if (strchr(key, character)) {
            return true;
        }
    }
    return false;
}

static char *
find_interface_problem(const struct fake_leaf *leaf, const json_t *config)
{
    const json_t *vrfs = json_object_get(config, "vrf");
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_object_get(config, "interface"), name, interface) {
        const char *vrf = leaf_config_vrf(leaf, interface);

        if (!g_str_equal(vrf, "default") && !g_str_equal(vrf, "mgmt") &&
            !json_object_get(vrfs, vrf)) {
            return g_strdup_printf("interface.%s: its VRF does not exist", name);
        }
        if (has_key_with(json_at(interface, "ipv4/address"), ':') ||
            has_key_with(json_at(interface, "ipv6/address"), '.')) {
            return g_strdup_printf("interface.%s: an address is of the other family", name);
        }
        if (json_object_size(json_object_get(json_object_get(interface, "link"), "state")) > 1) {
            return g_strdup_printf("interface.%s.link.state: has too many properties", name);
        }
    }
    return NULL;
}

static char *
find_vrf_problem(const json_t *config)
{
    g_autoptr(json_t) vnis = json_object();
    bool has_router_id = json_at(config, "router/bgp/router-id") != NULL;
    const char *name = NULL;
    json_t *vrf = NULL;
    int tables = 1; /* That of 'mgmt'. */

    json_object_foreach (json_object_get(config, "vrf"), name, vrf) {
        json_t *own = json_at(vrf, "evpn/vni");
        size_t expected = json_object_size(vnis) + json_object_size(own);

        json_object_update(vnis, own);
        if (json_object_size(vnis) != expected) {
            return g_strdup("vrf: a VNI is used twice");
        }
        tables += !g_str_equal(name, "default") && !g_str_equal(name, "mgmt");
        if (tables > ROUTING_TABLES) {
            return g_strdup("vrf: no table is left");
        }
        if (strlen(name) > 15) {
            return g_strdup_printf("vrf: '%s' is too long", name);
        }
        if (!has_router_id && json_at(vrf, "router/bgp") && !json_at(vrf, "router/bgp/router-id")) {
            return g_strdup(
                "router.bgp.enable: BGP requires router-id to be set globally or in the VRF.\n");
        }
    }
    return NULL;
}

static char *
find_reserved_vlan(const json_t *config)
{
    const char *moved = json_text_at(config, "system/global/reserved/vlan/internal/range");
    const char *range = moved ? moved : "3725-3999";
    gint64 first = g_ascii_strtoll(range, NULL, 10);
    gint64 last = g_ascii_strtoll(strchr(range, '-') + 1, NULL, 10);
    const char *id = NULL;
    json_t *vlan = NULL;

    json_object_foreach (json_at(config, "bridge/domain/br_default/vlan"), id, vlan) {
        gint64 number = g_ascii_strtoll(id, NULL, 10);

        if (first <= number && number <= last) {
            return g_strdup_printf("bridge: VLAN %s is reserved", id);
        }
    }
    return NULL;
}

char *
leaf_config_problem(const struct fake_leaf *leaf, const json_t *config)
{
    char *problem = find_interface_problem(leaf, config);

    if (!problem) {
        problem = find_reserved_vlan(config);
    }
    if (!problem) {
        problem = find_vrf_problem(config);
    }
    return problem;
}

void
leaf_config_replace(json_t **slot, json_t *config)
{
    json_incref(config);
    json_decref(*slot);
    *slot = config;
}
