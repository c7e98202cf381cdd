#include "planes/ethernet/networks.h"

#include "planes/ethernet/settings.h"
#include "util/each.h"

static const struct tenant_field l2vni_field = {"VLAN's VNI"};
static const struct tenant_field vrfs_field = {"adopted VRFs"};

int
tenant_vni(const struct tenant *tenant)
{
    return tenant_selector(tenant);
}

int
tenant_vlan(const struct tenant *tenant)
{
    return tenant_vlan_tag(tenant);
}

int
tenant_l2vni(const struct tenant *tenant)
{
    return tenant_get(tenant, &l2vni_field);
}

void
tenant_set_vlan(struct tenant *tenant, int vlan, int l2vni)
{
    tenant_set(tenant, &tenant_vlan_tag_field, vlan);
    tenant_set(tenant, &l2vni_field, l2vni);
}

char **
tenant_vrfs(const struct tenant *tenant)
{
    const char *names = tenant ? tenant_get_text(tenant, &vrfs_field) : NULL;

    return g_strsplit(names ? names : "", " ", -1);
}

void
tenant_set_vrfs(struct tenant *tenant, const char *names)
{
    tenant_set_text(tenant, &vrfs_field, names);
}

bool
tenant_has_vrf(const struct tenant *tenant, const char *name)
{
    g_auto(GStrv) names = tenant_vrfs(tenant);

    return g_strv_contains((const char *const *)names, name);
}

static bool
is_used(struct number_sets *used, const char *space, int number)
{
    return g_hash_table_contains(number_set(used, space), GINT_TO_POINTER(number));
}

static const char *
vni_pool(const struct settings *settings)
{
    return ethernet_config(settings)->vni_pool;
}

static bool
has_east_west_port(const struct settings *settings G_GNUC_UNUSED, const GPtrArray *hosts)
{
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_role(wire)->network == &east_west_network) {
                return true;
            }
        }
    }
    return false;
}

static bool
read_vrf(struct tenant *tenant, const struct attributes *document)
{
    g_autofree char *vrfs = attribute_text(document, "ONEFABRIC_VRFS");
    int vni = attribute_int(document, SELECTOR_ATTRIBUTE);

    tenant_set_vrfs(tenant, vrfs);
    tenant_set_selector(tenant, vni);
    return vni >= 0 && vni <= VNI_MAX;
}

static void
write_vrf(const struct tenant *tenant, GString *document)
{
    const char *vrfs = tenant_get_text(tenant, &vrfs_field);

    g_string_append_printf(document, "SPX_VNI=\"%d\"\nONEFABRIC_VRFS=\"%s\"\n", tenant_vni(tenant),
                           vrfs ? vrfs : "");
}

static void
vrf_to_json(const struct tenant *tenant, json_t *json)
{
    json_object_set_new(json, "vni", number_or_null(tenant_vni(tenant)));
}

static char *
describe_vrf(const struct tenant *tenant)
{
    return g_strdup_printf("VNI %d", tenant_vni(tenant));
}

static void
add_vnet_vnis(const struct vnet *vnet, struct number_sets *used)
{
    int vni = 0;

    if (vnet_vni(vnet, &vni, NULL)) {
        g_hash_table_add(number_set(used, VNI_SPACE), GINT_TO_POINTER(vni));
    }
    /* For the vxlan driver, VLAN_ID is a VNI. */
    g_hash_table_add(number_set(used, VNI_SPACE), GINT_TO_POINTER(vnet->vlan));
}

static const char *
find_leftover_vrf(const struct tenant *tenant, struct number_sets *used)
{
    /* An adopted VRF is the operator's to remove, and keeps its VNI out of the pool until then. */
    if (tenant_get_text(tenant, &vrfs_field)) {
        return NULL;
    }
    return is_used(used, VNI_SPACE, tenant_vni(tenant)) ? "VRF is still on a leaf" : NULL;
}

const struct network_kind east_west_network = {
    .name = "east-west",
    .short_name = "ew",
    .title = "Ethernet",
    .order = 10,
    .numbers = {{&tenant_selector_field, "vni", "VNI", VNI_SPACE, "vni_pool", "VNIs of VRFs",
                 VNI_MAX, vni_pool}},
    .in_first_format = true,
    .is_offered = has_east_west_port,
    .read = read_vrf,
    .write = write_vrf,
    .to_json = vrf_to_json,
    .describe = describe_vrf,
    .add_vnet_numbers = add_vnet_vnis,
    .find_leftover = find_leftover_vrf,
};

static const char *
vlan_pool(const struct settings *settings)
{
    return ethernet_config(settings)->vlan_pool;
}

static const char *
l2vni_pool(const struct settings *settings)
{
    return ethernet_config(settings)->l2vni_pool;
}

static bool
has_vlan_pool(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED)
{
    return *ethernet_config(settings)->vlan_pool != '\0';
}

static bool
read_vlan(struct tenant *tenant, const struct attributes *document)
{
    int vlan = attribute_int(document, "ONEFABRIC_VLAN");
    int l2vni = attribute_int(document, "ONEFABRIC_L2VNI");

    tenant_set_vlan(tenant, vlan, l2vni);
    return vlan >= 0 && vlan <= VLAN_MAX && (vlan > 0) == (l2vni > 0);
}

static void
write_vlan(const struct tenant *tenant, GString *document)
{
    if (tenant_vlan(tenant)) {
        g_string_append_printf(document, "ONEFABRIC_VLAN=\"%d\"\nONEFABRIC_L2VNI=\"%d\"\n",
                               tenant_vlan(tenant), tenant_l2vni(tenant));
    }
}

static void
vlan_to_json(const struct tenant *tenant, json_t *json)
{
    json_object_set_new(json, "vlan", number_or_null(tenant_vlan(tenant)));
    json_object_set_new(json, "l2vni", number_or_null(tenant_l2vni(tenant)));
}

static char *
describe_vlan(const struct tenant *tenant)
{
    return g_strdup_printf("VLAN %d with VNI %d", tenant_vlan(tenant), tenant_l2vni(tenant));
}

static void
add_vnet_vlan(const struct vnet *vnet, struct number_sets *used)
{
    g_hash_table_add(number_set(used, VLAN_SPACE), GINT_TO_POINTER(vnet->vlan));
}

static const char *
find_leftover_vlan(const struct tenant *tenant, struct number_sets *used)
{
    return is_used(used, VNI_SPACE, tenant_l2vni(tenant)) ? "VLAN is still on a leaf" : NULL;
}

const struct network_kind north_south_network = {
    .name = "north-south",
    .short_name = "ns",
    .title = "North-south",
    .order = 30,
    .numbers = {{&tenant_vlan_tag_field, "vlan", "VLAN", VLAN_SPACE, "vlan_pool", "VLANs", VLAN_MAX,
                 vlan_pool},
                {&l2vni_field, "l2vni", "VNI", VNI_SPACE, "l2vni_pool", "VNIs of VLANs", VNI_MAX,
                 l2vni_pool}},
    .is_offered = has_vlan_pool,
    .read = read_vlan,
    .write = write_vlan,
    .to_json = vlan_to_json,
    .describe = describe_vlan,
    .add_vnet_numbers = add_vnet_vlan,
    .find_leftover = find_leftover_vlan,
};
