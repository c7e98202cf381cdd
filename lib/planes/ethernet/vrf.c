#include "planes/ethernet/vrf.h"

#include "planes/ethernet/networks.h"
#include "util/each.h"
#include "util/file.h"
#include "util/text.h"

#define PREFIX "spx"
#define IPV4_FAMILY "router/bgp/address-family/ipv4-unicast"
#define IPV6_FAMILY "router/bgp/address-family/ipv6-unicast"

static const char *const bgp_identity[] = {"autonomous-system", "router-id"};

int
vrf_only_vni(const struct tree *tree, const char *name)
{
    json_t *vnis = json_at(tree_vrf(tree, name), "evpn/vni");
    int vni = 0;

    if (json_object_size(vnis) == 1) {
        text_to_int(json_object_iter_key(json_object_iter(vnis)), 1, VNI_MAX, &vni);
    }
    return vni;
}

bool
vrf_is_adopted(const struct tree *tree, const char *name)
{
    return !vrf_vni_in_name(name) &&
           tenant_has_vrf(tenants_find_vni(tree->tenants, vrf_only_vni(tree, name)), name);
}

int
vrf_tenant_vni(const struct tree *tree, const char *name)
{
    if (vrf_is_adopted(tree, name)) {
        return vrf_only_vni(tree, name);
    }
    return vrf_vni_in_name(name);
}

char *
vrf_name(const struct tree *tree, int vni)
{
    const struct tenant *tenant = tenants_find_vni(tree->tenants, vni);
    g_auto(GStrv) adopted = tenant_vrfs(tenant);

    for (char **name = adopted; *name; name++) {
        if (vrf_tenant_vni(tree, *name) == vni) {
            return g_strdup(*name);
        }
    }
    return g_strdup_printf(PREFIX "%d", vni);
}

static json_t *
read_object(const char *path, GError **error)
{
    g_autofree char *text = file_read_text(path, error);

    if (!text) {
        return NULL;
    }

    json_error_t cause;
    g_autoptr(json_t) json = json_loads(text, JSON_REJECT_DUPLICATES, &cause);

    if (!json) {
        error_set(error, ERROR_UNKNOWN, "not JSON: line %d: %s", cause.line, cause.text);
        return NULL;
    }
    if (!json_is_object(json)) {
        error_set(error, ERROR_USAGE, "not a JSON object");
        return NULL;
    }
    return g_steal_pointer(&json);
}

json_t *
vrf_read_fragment(const char *path, GError **error)
{
    if (!*path) {
        return json_object();
    }

    json_t *fragment = read_object(path, error);

    if (!fragment) {
        g_prefix_error(error, "vrf_fragment %s: ", path);
    }
    return fragment;
}

int
vrf_vni_in_name(const char *name)
{
    if (!name || !g_str_has_prefix(name, PREFIX)) {
        return 0;
    }

    const char *digits = name + strlen(PREFIX);
    int vni = 0;

    if (*digits != '0' && strspn(digits, "0123456789") == strlen(digits)) {
        text_to_int(digits, 1, VNI_MAX, &vni);
    }
    return vni;
}

bool
vrf_is_as_named(const struct tree *tree, const char *name)
{
    json_t *vnis = json_at(tree_vrf(tree, name), "evpn/vni");

    return vrf_is_adopted(tree, name) ||
           json_object_size(vnis) == (json_object_get(vnis, name + strlen(PREFIX)) ? 1 : 0);
}

static bool
is_set(const json_t *value)
{
    return value && g_strcmp0(json_string_value(value), "none") != 0 &&
           g_strcmp0(json_string_value(value), "auto") != 0;
}

/* With "auto", which is the default, the leaf takes its loopback's IPv4 address. */
static bool
has_vxlan_source(const struct tree *tree)
{
    const char *address = NULL;
    json_t *value = NULL;

    if (is_set(json_at(tree->root, "nve/vxlan/source/address"))) {
        return true;
    }
    json_object_foreach (json_at(tree_interface(tree, "lo"), tree->schema->port_address), address,
                         value) {
        if (strchr(address, '.') && !g_str_has_prefix(address, "127.")) {
            return true;
        }
    }
    return false;
}

/* Making any of this would restart FRR under every tenant, so it is the operator's to make. */
static const char *
missing_base(const struct tree *tree)
{
    if (!tree_is_on(tree, json_at(tree->root, "evpn"))) {
        return "evpn";
    }
    if (!tree_is_on(tree, json_at(tree->root, "nve/vxlan"))) {
        return "nve vxlan";
    }
    if (!has_vxlan_source(tree)) {
        return "nve vxlan source address";
    }
    if (!tree_is_on(tree, json_at(tree->root, "router/bgp"))) {
        return "router bgp";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bgp_identity); i++) {
        if (!is_set(json_at(json_at(tree->root, "router/bgp"), bgp_identity[i])) &&
            !is_set(json_at(json_at(tree->root, "vrf/default/router/bgp"), bgp_identity[i]))) {
            return bgp_identity[i];
        }
    }
    return NULL;
}

static const char *
vlan_with_vni(const struct tree *tree, const char *vni)
{
    const char *domain_name = NULL;
    json_t *domain = NULL;

    json_object_foreach (json_at(tree->root, "bridge/domain"), domain_name, domain) {
        const char *vlan_name = NULL;
        json_t *vlan = NULL;

        json_object_foreach (json_at(domain, "vlan"), vlan_name, vlan) {
            if (json_object_get(json_at(vlan, "vni"), vni)) {
                return vlan_name;
            }
        }
    }
    return NULL;
}

bool
vrf_check_underlay(const struct tree *tree, GError **error)
{
    const char *missing = missing_base(tree);

    if (missing) {
        return fail(error, ERROR_FAILED,
                    "the leaf's base configuration lacks '%s'; set up its BGP EVPN underlay first",
                    missing);
    }
    return true;
}

bool
vrf_check(const struct tree *tree, int vni, GError **error)
{
    g_autofree char *own_name = vrf_name(tree, vni);
    g_autofree char *vni_key = g_strdup_printf("%d", vni);
    const char *vlan = vlan_with_vni(tree, vni_key);
    const char *name = NULL;
    json_t *vrf = NULL;

    if (!vrf_check_underlay(tree, error)) {
        return false;
    }
    if (vlan) {
        return fail(error, ERROR_FAILED,
                    "VNI %d is used by the operator's VLAN %s; give the tenant another SPX_VNI",
                    vni, vlan);
    }
    json_object_foreach (json_at(tree->root, "vrf"), name, vrf) {
        if (!g_str_equal(name, own_name) && json_object_get(json_at(vrf, "evpn/vni"), vni_key)) {
            return fail(
                error, ERROR_FAILED,
                "VNI %d is used by the operator's VRF %s; run 'onefabric adopt', or give the tenant another SPX_VNI",
                vni, name);
        }
    }
    if (!vrf_is_as_named(tree, own_name)) {
        return fail(error, ERROR_FAILED,
                    "VRF %s has a VNI other than %d; correct or remove that VRF", own_name, vni);
    }
    return true;
}

bool
vrf_check_ipv6(const struct tree *tree, const char *name, GError **error)
{
    const json_t *family = json_at(tree_vrf(tree, name), IPV6_FAMILY);

    if (vrf_is_adopted(tree, name) &&
        !(tree_is_on(tree, family) && tree_is_on(tree, json_at(family, "route-export/to-evpn")))) {
        return fail(
            error, ERROR_FAILED,
            "the adopted VRF %s carries no IPv6 to other leaves; below 'vrf %s router bgp', turn on 'address-family ipv6-unicast' with its 'redistribute connected' and 'route-export to-evpn'",
            name, name);
    }
    return true;
}

static void
turn_on(const struct tree *tree, json_t *vrf, const char *feature, const char *part)
{
    g_autofree char *path = g_strconcat(feature, part, "/", tree->schema->switch_key, NULL);

    json_put(vrf, path, json_string(tree->schema->switch_on));
}

static void
turn_on_family(const struct tree *tree, json_t *vrf, const char *family)
{
    turn_on(tree, vrf, family, "");
    turn_on(tree, vrf, family, "/redistribute/connected");
    turn_on(tree, vrf, family, "/route-export/to-evpn");
}

json_t *
vrf_definition(const struct tree *tree, int vni, bool ipv6, const json_t *fragment)
{
    g_autofree char *name = vrf_name(tree, vni);

    if (vrf_is_adopted(tree, name)) {
        return json_object();
    }

    json_t *vrf = fragment ? json_deep_copy(fragment) : json_object();
    g_autofree char *vni_key = g_strdup_printf("%d", vni);

    turn_on(tree, vrf, "evpn", "");
    turn_on(tree, vrf, "router/bgp", "");
    turn_on_family(tree, vrf, IPV4_FAMILY);
    if (ipv6) {
        turn_on_family(tree, vrf, IPV6_FAMILY);
    }
    turn_on(tree, vrf, "router/bgp", "/address-family/l2vpn-evpn");
    json_put(vrf, "evpn/vni", json_pack("{s:{}}", vni_key));
    for (size_t i = 0; i < G_N_ELEMENTS(bgp_identity); i++) {
        if (!is_set(json_at(json_at(tree->root, "router/bgp"), bgp_identity[i]))) {
            json_object_set(
                json_at(vrf, "router/bgp"), bgp_identity[i],
                json_at(json_at(tree->root, "vrf/default/router/bgp"), bgp_identity[i]));
        }
    }
    return vrf;
}

bool
vrf_imports_routes(const struct tree *tree, const char *name, const json_t *fragment)
{
    static const char *const imports[] = {
        "router/bgp/route-import/from-evpn/route-target",
        "router/bgp/address-family/ipv4-unicast/route-import/from-vrf/list",
        "router/bgp/address-family/ipv6-unicast/route-import/from-vrf/list",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(imports); i++) {
        const char *source = NULL;
        json_t *value = NULL;

        json_object_foreach (json_at(tree_vrf(tree, name), imports[i]), source, value) {
            if (!g_str_equal(source, "auto") &&
                !json_object_get(json_at(fragment, imports[i]), source)) {
                return true;
            }
        }
    }
    return false;
}

const struct tenant *
vrf_target_tenant(const struct tree *tree, const json_t *targets, const json_t *allowed,
                  int own_vni)
{
    const char *target = NULL;
    json_t *value = NULL;

    json_object_foreach ((json_t *)targets, target, value) {
        const char *colon = strrchr(target, ':');
        int vni = 0;

        if (!colon || !text_to_int(colon + 1, 1, VNI_MAX, &vni) || vni == own_vni ||
            json_object_get(allowed, target)) {
            continue;
        }
        FOR_EACH (struct tenant, tenant, tree->tenants) {
            if (tenant_vni(tenant) == vni || tenant_l2vni(tenant) == vni) {
                return tenant;
            }
        }
    }
    return NULL;
}

static void
add_keys(GPtrArray *names, const json_t *object)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach ((json_t *)object, name, value) {
        g_ptr_array_add(names, (char *)name);
    }
}

/* The VRFs that it imports from, or sends a static route into. */
static GPtrArray *
list_named_vrfs(const json_t *vrf)
{
    GPtrArray *names = g_ptr_array_new();
    const char *key = NULL;
    const char *hop_name = NULL;
    json_t *value = NULL;
    json_t *hop = NULL;

    json_object_foreach (json_at(vrf, "router/bgp/address-family"), key, value) {
        add_keys(names, json_at(value, "route-import/from-vrf/list"));
    }
    json_object_foreach (json_at(vrf, "router/static"), key, value) {
        json_object_foreach (json_at(value, "via"), hop_name, hop) {
            if (json_text_at(hop, "vrf")) {
                g_ptr_array_add(names, (char *)json_text_at(hop, "vrf"));
            }
        }
    }
    return names;
}

const struct tenant *
vrf_routes_to_tenant(const struct tree *tree, const char *name, const json_t *fragment)
{
    static const char *const targets[] = {"router/bgp/route-import/from-evpn/route-target",
                                          "router/bgp/route-export/to-evpn/route-target"};
    const json_t *vrf = tree_vrf(tree, name);
    int own_vni = vrf_tenant_vni(tree, name);
    g_autoptr(GPtrArray) named = list_named_vrfs(vrf);
    g_autoptr(GPtrArray) allowed = list_named_vrfs(fragment);
    const struct tenant *tenant = NULL;

    FOR_EACH (char, other, named) {
        int vni = vrf_tenant_vni(tree, other);

        if (!tenant && vni != own_vni &&
            !g_ptr_array_find_with_equal_func(allowed, other, g_str_equal, NULL)) {
            tenant = tenants_find_vni(tree->tenants, vni);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(targets) && !tenant; i++) {
        tenant = vrf_target_tenant(tree, json_at(vrf, targets[i]), json_at(fragment, targets[i]),
                                   own_vni);
    }
    return tenant;
}
