#include "planes/nvl72/networks.h"

#include "planes/nvl72/settings.h"
#include "util/each.h"

#define MARK_LENGTH 16

static const struct tenant_field partition_field = {"NVLink partition"};
static const struct tenant_field adopted_field = {"adopted NVLink partitions"};

/* It holds its value plus one, so that 0 is none. */
static const struct tenant_field multicast_field = {"multicast groups"};

int
tenant_partition(const struct tenant *tenant)
{
    return tenant_get(tenant, &partition_field);
}

void
tenant_set_partition(struct tenant *tenant, int id)
{
    tenant_set(tenant, &partition_field, id);
}

int
tenant_multicast_groups(const struct tenant *tenant)
{
    return MAX(tenant_get(tenant, &multicast_field) - 1, 0);
}

void
tenant_set_multicast_groups(struct tenant *tenant, int groups)
{
    tenant_set(tenant, &multicast_field, groups + 1);
}

char *
nvl_partition_name(int id)
{
    return g_strdup_printf("onefabric-%d", id);
}

bool
nvl_has_our_name(const struct nmxc_partition *partition)
{
    g_autofree char *name = nvl_partition_name(partition->id);

    return g_str_equal(partition->name, name);
}

/* A digest, since the name is anybody's text. */
char *
nvl_partition_mark(const struct nvl_domain *domain, const struct nmxc_partition *partition)
{
    g_autofree char *text =
        g_strdup_printf("%s %d %s", domain->domain_uuid, partition->id, partition->name);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    return g_strndup(digest, MARK_LENGTH);
}

static bool
has_adopted(const struct tenant *tenant, const struct nvl_domain *domain,
            const struct nmxc_partition *partition)
{
    const char *marks = tenant_get_text(tenant, &adopted_field);
    g_autofree char *mark = nvl_partition_mark(domain, partition);

    return marks && strstr(marks, mark);
}

void
tenant_adopt_partition(struct tenant *tenant, const char *mark)
{
    g_autoptr(GString) marks = g_string_new(tenant_get_text(tenant, &adopted_field));

    text_append_item(marks, ",", mark);
    tenant_set_text(tenant, &adopted_field, marks->str);
}

const struct tenant *
tenants_find_partition(const GPtrArray *tenants, const struct nvl_domain *domain,
                       const struct nmxc_partition *partition)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (tenant_partition(tenant) == partition->id &&
            (nvl_has_our_name(partition) || has_adopted(tenant, domain, partition))) {
            return tenant;
        }
    }
    return NULL;
}

static bool
parse_multicast(const char *text, int *field, GError **error)
{
    int groups = 0;

    if (!text_to_int(text, 0, NMXC_MULTICAST_GROUPS, &groups) || groups % NMXC_MULTICAST_STEP) {
        return fail(
            error, ERROR_USAGE,
            "'%s' is not a number of multicast groups; give 0 or a multiple of %d, up to %d", text,
            NMXC_MULTICAST_STEP, NMXC_MULTICAST_GROUPS);
    }
    *field = groups + 1;
    return true;
}

static void
set_defaults(struct tenant *tenant, const struct settings *settings)
{
    int field = 0;

    if (!tenant_get(tenant, &multicast_field) &&
        parse_multicast(nvl72_config(settings)->nvlink_multicast_groups, &field, NULL)) {
        tenant_set(tenant, &multicast_field, field);
    }
}

static const char *
partition_pool(const struct settings *settings)
{
    return nvl72_config(settings)->nvlink_partition_pool;
}

static bool
has_domain(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED)
{
    return nvl72_config(settings)->domains->len > 0;
}

static bool
check_available(const struct settings *settings, GError **error)
{
    int field = 0;

    if (!has_domain(settings, NULL)) {
        return fail(error, ERROR_FAILED,
                    "there is no NVLink domain; register one with 'onefabric fabric add'");
    }
    if (!parse_multicast(nvl72_config(settings)->nvlink_multicast_groups, &field, error)) {
        g_prefix_error(error, "nvlink_multicast_groups in onefabric.conf: ");
        return false;
    }
    return true;
}

static bool
read_partition(struct tenant *tenant, const struct attributes *document)
{
    g_autofree char *text = attribute_text(document, "ONEFABRIC_NVLINK_PARTITION");
    g_autofree char *groups = attribute_text(document, "ONEFABRIC_NVLINK_MULTICAST");
    g_autofree char *marks = attribute_text(document, "ONEFABRIC_NVLINK_ADOPTED");
    int id = 0;
    int field = 0;

    if (!text) {
        return true;
    }
    if (!text_to_int(text, 1, NMXC_MAX_PARTITION, &id)) {
        return false;
    }
    if (groups && !parse_multicast(groups, &field, NULL)) {
        return false;
    }
    tenant_set_partition(tenant, id);
    tenant_set(tenant, &multicast_field, field);
    tenant_set_text(tenant, &adopted_field, marks);
    return !marks || text_matches("[0-9a-f,]+", marks);
}

static void
write_partition(const struct tenant *tenant, GString *document)
{
    if (!tenant_partition(tenant)) {
        return;
    }

    const char *marks = tenant_get_text(tenant, &adopted_field);

    g_string_append_printf(document,
                           "ONEFABRIC_NVLINK_PARTITION=\"%d\"\nONEFABRIC_NVLINK_MULTICAST=\"%d\"\n",
                           tenant_partition(tenant), tenant_multicast_groups(tenant));
    if (marks) {
        g_string_append_printf(document, "ONEFABRIC_NVLINK_ADOPTED=\"%s\"\n", marks);
    }
}

static void
partition_to_json(const struct tenant *tenant, json_t *json)
{
    int id = tenant_partition(tenant);

    json_object_set_new(json, "nvlink_partition", number_or_null(id));
    json_object_set_new(json, "multicast_groups",
                        id ? json_integer(tenant_multicast_groups(tenant)) : json_null());
}

static char *
describe_partition(const struct tenant *tenant)
{
    return g_strdup_printf("NVLink partition %d", tenant_partition(tenant));
}

static const char *
find_leftover(const struct tenant *tenant, struct number_sets *used)
{
    void *id = GINT_TO_POINTER(tenant_partition(tenant));
    bool remains = g_hash_table_lookup(number_set(used, PARTITION_SPACE), id);

    if (tenant_get_text(tenant, &adopted_field)) {
        remains = g_hash_table_contains(number_set(used, PARTITION_SPACE), id);
    }
    return remains ? "NVLink partition is still there" : NULL;
}

const struct network_kind nvlink_network = {
    .name = "nvlink",
    .short_name = "nvl",
    .title = "NVLink",
    .order = 40,
    .numbers = {{&partition_field, "nvlink_partition", "NVLink partition", PARTITION_SPACE,
                 "nvlink_partition_pool", "NVLink partitions", NMXC_MAX_PARTITION, partition_pool}},
    .options = {{"multicast-groups", &multicast_field, parse_multicast}},
    .options_refusal = "--multicast-groups is for a tenant on NVLink",
    .is_listed_only_in_use = true,
    .is_offered = has_domain,
    .check_available = check_available,
    .set_defaults = set_defaults,
    .read = read_partition,
    .write = write_partition,
    .to_json = partition_to_json,
    .describe = describe_partition,
    .find_leftover = find_leftover,
};
