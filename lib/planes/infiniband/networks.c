#include "planes/infiniband/networks.h"

#include "planes/infiniband/guid.h"
#include "planes/infiniband/settings.h"
#include "util/each.h"

static const struct tenant_field pkey_field = {"pkey"};
static const struct tenant_field limited_field = {"limited"};
static const struct tenant_field not_index0_field = {"not index0"};
static const struct tenant_field mtu_field = {"mtu"};

int
tenant_pkey(const struct tenant *tenant)
{
    return tenant_get(tenant, &pkey_field);
}

void
tenant_set_pkey(struct tenant *tenant, int pkey)
{
    tenant_set(tenant, &pkey_field, pkey);
}

bool
tenant_is_limited(const struct tenant *tenant)
{
    return tenant_get(tenant, &limited_field);
}

bool
tenant_has_index0(const struct tenant *tenant)
{
    return !tenant_get(tenant, &not_index0_field);
}

void
tenant_set_index0(struct tenant *tenant, bool index0)
{
    tenant_set(tenant, &not_index0_field, !index0);
}

int
tenant_mtu(const struct tenant *tenant)
{
    return tenant_get(tenant, &mtu_field);
}

void
tenant_set_mtu(struct tenant *tenant, int mtu)
{
    tenant_set(tenant, &mtu_field, mtu);
}

const struct tenant *
tenants_find_pkey(const GPtrArray *tenants, int pkey)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (pkey > 0 && tenant_pkey(tenant) == pkey) {
            return tenant;
        }
    }
    return NULL;
}

static bool
parse_membership(const char *text, int *limited, GError **error)
{
    if (!text_matches("(?i)full|limited", text)) {
        return fail(error, ERROR_USAGE, "'%s' is not a membership; give full or limited", text);
    }
    *limited = text_matches("(?i)limited", text);
    return true;
}

static bool
parse_mtu(const char *text, int *kilobytes, GError **error)
{
    if (!text_matches("(?i)2k?|4k?|2048|4096", text)) {
        return fail(error, ERROR_USAGE, "'%s' is not an InfiniBand MTU; give 2048 or 4096", text);
    }
    /* That is the first digit of each way to write it. */
    *kilobytes = *text - '0';
    return true;
}

static const char *
pkey_pool(const struct settings *settings)
{
    return infiniband_config(settings)->pkey_pool;
}

static bool
has_fabric_in_use(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED)
{
    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        if (fabric->enabled || fabric->problem) {
            return true;
        }
    }
    return false;
}

static bool
check_any_fabric(const struct settings *settings, GError **error)
{
    if (!infiniband_config(settings)->fabrics->len) {
        return fail(error, ERROR_FAILED,
                    "there is no InfiniBand fabric; describe one in /etc/one/onefabric/fabrics");
    }
    return true;
}

/* An attribute that is 'usual' if absent.  Returns false if it is neither word. */
static bool
read_either(const struct attributes *document, const char *name, const char *usual,
            const char *other, bool *is_other)
{
    g_autofree char *text = attribute_text(document, name);

    *is_other = g_strcmp0(text, other) == 0;
    return !text || *is_other || g_str_equal(text, usual);
}

static bool
read_pkey(struct tenant *tenant, const struct attributes *document)
{
    g_autofree char *text = attribute_text(document, "ONEFABRIC_PKEY");
    bool limited = false;
    bool not_index0 = false;
    int pkey = 0;

    if (!read_either(document, "ONEFABRIC_MEMBERSHIP", "full", "limited", &limited) ||
        !read_either(document, "ONEFABRIC_INDEX0", "YES", "NO", &not_index0)) {
        return false;
    }
    if (g_strcmp0(text, "pending") == 0) {
        pkey = NUMBER_PENDING;
    } else if (text && (!pkey_parse(text, &pkey) || pkey == PKEY_DEFAULT)) {
        return false;
    }
    tenant_set_pkey(tenant, pkey);
    tenant_set(tenant, &limited_field, limited);
    tenant_set_index0(tenant, !not_index0);
    tenant_set_mtu(tenant, attribute_int(document, "ONEFABRIC_MTU"));
    return true;
}

static char *
pkey_text(const struct tenant *tenant)
{
    return tenant_pkey(tenant) > 0 ? g_strdup_printf("0x%04x", tenant_pkey(tenant))
                                   : g_strdup("pending");
}

static const char *
membership_name(const struct tenant *tenant)
{
    return tenant_is_limited(tenant) ? "limited" : "full";
}

static void
write_pkey(const struct tenant *tenant, GString *document)
{
    if (!tenant_pkey(tenant)) {
        return;
    }

    g_autofree char *pkey = pkey_text(tenant);

    g_string_append_printf(
        document,
        "ONEFABRIC_PKEY=\"%s\"\nONEFABRIC_MEMBERSHIP=\"%s\"\nONEFABRIC_INDEX0=\"%s\"\nONEFABRIC_MTU=\"%d\"\n",
        pkey, membership_name(tenant), tenant_has_index0(tenant) ? "YES" : "NO",
        tenant_mtu(tenant));
}

static void
pkey_to_json(const struct tenant *tenant, json_t *json)
{
    g_autofree char *pkey = pkey_text(tenant);

    json_object_set_new(json, "pkey", json_text(tenant_pkey(tenant) ? pkey : NULL));
    json_object_set_new(json, "membership",
                        json_text(tenant_pkey(tenant) ? membership_name(tenant) : NULL));
    json_object_set_new(json, "mtu", number_or_null(1024 * tenant_mtu(tenant)));
}

static char *
describe_pkey(const struct tenant *tenant)
{
    g_autofree char *pkey = pkey_text(tenant);

    return g_strconcat("PKey ", pkey, NULL);
}

static const char *
find_leftover(const struct tenant *tenant, struct number_sets *used)
{
    bool has_members = g_hash_table_lookup(number_set(used, PKEY_SPACE),
                                           GINT_TO_POINTER(tenant_pkey(tenant))) != NULL;

    return has_members ? "PKey still has members" : NULL;
}

const struct network_kind infiniband_network = {
    .name = "infiniband",
    .short_name = "ib",
    .title = "InfiniBand",
    .order = 20,
    .numbers = {{&pkey_field, "pkey", "PKey", PKEY_SPACE, "pkey_pool", "PKeys", PKEY_DEFAULT - 1,
                 pkey_pool}},
    .options = {{"membership", &limited_field, parse_membership}, {"mtu", &mtu_field, parse_mtu}},
    .options_refusal = "--membership and --mtu are for a tenant on InfiniBand",
    .is_offered = has_fabric_in_use,
    .check_available = check_any_fabric,
    .read = read_pkey,
    .write = write_pkey,
    .to_json = pkey_to_json,
    .describe = describe_pkey,
    .find_leftover = find_leftover,
};
