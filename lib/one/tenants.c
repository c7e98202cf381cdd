#include "one/tenants.h"

#include "model/tenant_networks.h"
#include "one/documents.h"
#include "one/parse.h"
#include "util/each.h"
#include "util/text.h"

#define MERGE 1

static const char *const origin_names[] = {"found", "marked", "made", NULL};

static const char *const no_yes[] = {"NO", "YES", NULL};

/* The first word if there is none; clears *known for one that is not listed. */
static int
read_choice(const xmlNode *template, const char *name, const char *const *words, bool *known)
{
    g_autofree char *text = xml_text(template, name);

    for (int i = 0; text && words[i]; i++) {
        if (g_str_equal(text, words[i])) {
            return i;
        }
    }
    *known &= !text;
    return 0;
}

static bool
read_assignments(struct tenant *tenant, const xmlNode *template)
{
    XML_FOR_EACH (node, template, "ONEFABRIC_ASSIGNED") {
        g_autofree char *address = xml_text(node, "SHORT_ADDRESS");
        struct assignment assignment = {xml_int(node, "HOST_ID", -1), !address, 0};

        if (assignment.host_id < 0 || (address && !pci_parse(address, &assignment.address))) {
            return false;
        }
        tenant_assign(tenant, assignment);
    }
    return true;
}

static void *
parse_tenant(const xmlNode *node)
{
    const xmlNode *template = xml_find(node, "TEMPLATE");
    struct tenant *tenant = g_new(struct tenant, 1);
    struct attributes attributes = one_attributes(template);
    bool known = true;

    *tenant = (struct tenant){
        .id = xml_int(node, "ID", -1),
        .name = xml_text(node, "NAME"),
        .uid = xml_int(template, "ONEFABRIC_USER_ID", -1),
        .gid = xml_int(template, "ONEFABRIC_GROUP_ID", -1),
        .vnet_id = xml_int(template, "ONEFABRIC_VNET_ID", -1),
        .description = documents_text_at(template, "ONEFABRIC_DESCRIPTION"),
        .limits_gpus = xml_int(template, "ONEFABRIC_MAX_GPUS", -1) >= 0,
        .max_gpus = xml_int(template, "ONEFABRIC_MAX_GPUS", 0),
    };
    tenant->vnet_origin = read_choice(template, "ONEFABRIC_VNET_ORIGIN", origin_names, &known);
    tenant->state = read_choice(template, "ONEFABRIC_STATE", tenant_state_names, &known);
    tenant->pending = read_choice(template, "ONEFABRIC_PENDING", no_yes, &known);
    if (!known || !tenant->name || (tenant->uid < 0) == (tenant->gid < 0) ||
        !tenant_read_networks(tenant, &attributes) || !read_assignments(tenant, template)) {
        g_clear_pointer(&tenant, tenant_free);
    }
    return tenant;
}

/* Returns false, and claims nothing, if an older one has any of them. */
static bool
claim_all(GHashTable *claimed, const struct tenant *tenant)
{
    g_auto(GStrv) numbers = tenant_number_words(tenant);
    g_autofree char *joined = g_strjoinv(" ", numbers);
    g_autofree char *text = g_strconcat(tenant->name, *joined ? " " : "", joined, NULL);
    g_auto(GStrv) keys = g_strsplit(text, " ", -1);

    for (char **key = keys; *key; key++) {
        if (g_hash_table_contains(claimed, *key)) {
            return false;
        }
    }
    for (char **key = keys; *key; key++) {
        g_hash_table_add(claimed, g_strdup(*key));
    }
    return true;
}

GPtrArray *
one_read_tenants(struct one *one, GError **error)
{
    GPtrArray *tenants = documents_read(one, DOCUMENT_TENANT, parse_tenant, tenant_free, error);
    g_autoptr(GHashTable) claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; tenants && i < tenants->len;) {
        if (claim_all(claimed, tenants->pdata[i])) {
            i++;
        } else {
            g_ptr_array_remove_index(tenants, i);
        }
    }
    return tenants;
}

GPtrArray *
one_read_deleted_tenants(struct one *one, GError **error)
{
    return documents_read(one, DOCUMENT_FREED, parse_tenant, tenant_free, error);
}

/* A reader of format 1 must refuse what it would misread, and may go on reading the rest. */
static int
format_of(const struct tenant *tenant)
{
    bool has_assignments = tenant->assignments && tenant->assignments->len;

    if (has_assignments || tenant->limits_gpus || tenant->state != TENANT_ACTIVE ||
        !tenant_networks_fit_first_format(tenant)) {
        return 2;
    }
    return 1;
}

static char *
describe(const struct tenant *tenant, bool with_name)
{
    bool user = tenant->uid >= 0;

    GString *text = g_string_new(NULL);

    if (with_name) {
        g_string_append_printf(text, "NAME=\"%s\"\n", tenant->name);
    }
    g_string_append_printf(text, "ONEFABRIC_%s_ID=\"%d\"\nONEFABRIC_VNET_ID=\"%d\"\n",
                           user ? "USER" : "GROUP", user ? tenant->uid : tenant->gid,
                           tenant->vnet_id);
    g_string_append_printf(
        text, "ONEFABRIC_VNET_ORIGIN=\"%s\"\nONEFABRIC_STATE=\"%s\"\nONEFABRIC_PENDING=\"%s\"\n",
        origin_names[tenant->vnet_origin], tenant_state_names[tenant->state],
        no_yes[tenant->pending]);
    tenant_write_networks(tenant, text);
    if (tenant->description) {
        g_autofree char *escaped = documents_escape(tenant->description);

        g_string_append_printf(text, "ONEFABRIC_DESCRIPTION=\"%s\"\n", escaped);
    }
    if (tenant->limits_gpus) {
        g_string_append_printf(text, "ONEFABRIC_MAX_GPUS=\"%d\"\n", tenant->max_gpus);
    }
    FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
        g_string_append_printf(text, "ONEFABRIC_ASSIGNED=[HOST_ID=\"%d\"", assignment->host_id);
        if (!assignment->whole) {
            g_string_append_printf(text, ",SHORT_ADDRESS=\"%s\"",
                                   pci_format(assignment->address).text);
        }
        g_string_append(text, "]\n");
    }
    return g_string_free(text, FALSE);
}

int
one_store_tenant(struct one *one, const struct tenant *tenant, GError **error)
{
    if (!text_matches(TENANT_NAME_PATTERN, tenant->name)) {
        error_set(
            error, ERROR_USAGE,
            "'%s' cannot name a tenant; use up to 63 letters, digits, dots, dashes and underscores",
            tenant->name);
        return -1;
    }

    g_autofree char *attributes = describe(tenant, true);

    return documents_create(one, DOCUMENT_TENANT, format_of(tenant), attributes, error);
}

bool
one_update_tenant(struct one *one, const struct tenant *tenant, GError **error)
{
    g_autofree char *attributes = describe(tenant, false);

    return documents_replace(one, tenant->id, format_of(tenant), attributes, error);
}

bool
one_delete_tenant(struct one *one, const struct tenant *tenant, GError **error)
{
    struct tenant record = *tenant;

    record.assignments = NULL;

    g_autofree char *attributes = describe(&record, true);

    if (documents_create(one, DOCUMENT_FREED, format_of(&record), attributes, error) < 0) {
        return false;
    }
    return documents_delete(one, tenant->id, error);
}
