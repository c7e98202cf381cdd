#include "model/tenant_networks.h"

#include "util/each.h"

unsigned
tenant_networks(const struct tenant *tenant)
{
    unsigned networks = 0;

    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (tenant_number(tenant, network)) {
            networks |= network_bit(network);
        }
    }
    return networks;
}

unsigned
tenant_pending_networks(const struct tenant *tenant)
{
    unsigned networks = 0;

    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (tenant_number(tenant, network) == NUMBER_PENDING) {
            networks |= network_bit(network);
        }
    }
    return networks;
}

bool
tenants_have_same_numbers(const struct tenant *a, const struct tenant *b)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (tenant_number(a, network) != tenant_number(b, network)) {
            return false;
        }
    }
    return true;
}

bool
tenant_read_networks(struct tenant *tenant, const struct attributes *document)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (!network->read(tenant, document)) {
            return false;
        }
    }
    return tenant_networks(tenant) != 0;
}

void
tenant_write_networks(const struct tenant *tenant, GString *document)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        network->write(tenant, document);
    }
}

bool
tenant_networks_fit_first_format(const struct tenant *tenant)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (tenant_number(tenant, network) && !network->in_first_format) {
            return false;
        }
    }
    return true;
}

char **
tenant_number_words(const struct tenant *tenant)
{
    GPtrArray *words = g_ptr_array_new();

    FOR_EACH (struct network_kind, network, catalog_networks()) {
        FOR_EACH_NUMBER (number, network) {
            int value = tenant_get(tenant, number->field);

            if (value > 0) {
                g_ptr_array_add(words, g_strdup_printf("%s=%d", number->space, value));
            }
        }
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

static bool
has_column(const json_t *rows, const char *column)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!json_is_null(json_object_get(json_array_get(rows, i), column))) {
            return true;
        }
    }
    return false;
}

void
tenant_number_columns(GPtrArray *columns, const json_t *rows)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        FOR_EACH_NUMBER (number, network) {
            if (!network->is_listed_only_in_use || has_column(rows, number->column)) {
                g_ptr_array_add(columns, (char *)number->column);
            }
        }
    }
}

char *
tenant_numbers(const struct tenant *tenant)
{
    GString *text = g_string_new(NULL);

    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (tenant_number(tenant, network)) {
            g_autofree char *part = network->describe(tenant);

            text_append_item(text, ", ", part);
        }
    }
    return g_string_free(text, FALSE);
}

static void
add_networks(const struct tenant *tenant, bool of_first_format, json_t *json)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        if (network->in_first_format == of_first_format) {
            network->to_json(tenant, json);
        }
    }
}

/* The keys are in the order in which the formats brought them. */
json_t *
tenant_to_json(const struct tenant *tenant)
{
    int assignments = tenant->assignments ? (int)tenant->assignments->len : 0;
    json_t *json =
        json_pack("{s:i, s:o, s:o, s:o}", "id", tenant->id, "name", json_text(tenant->name), "user",
                  json_id(tenant->uid), "group", json_id(tenant->gid));

    add_networks(tenant, true, json);
    json_object_set_new(json, "vnet", json_id(tenant->vnet_id));
    json_object_set_new(json, "state", json_string(tenant_state_names[tenant->state]));
    json_object_set_new(json, "degraded", json_boolean(tenant->pending));
    add_networks(tenant, false, json);
    json_object_set_new(json, "assignments", json_integer(assignments));
    json_object_set_new(json, "description", json_text(tenant->description));
    json_object_set_new(json, "max_gpus",
                        tenant->limits_gpus ? json_integer(tenant->max_gpus) : json_null());
    return json;
}

static const struct network_option *
find_option(const char *name, const struct network_kind **owner)
{
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        for (int i = 0; i < NETWORK_MAX_OPTIONS; i++) {
            if (g_strcmp0(network->options[i].name, name) == 0) {
                *owner = network;
                return &network->options[i];
            }
        }
    }
    g_error("no network has the option %s", name);
}

bool
tenant_set_option(struct tenant *tenant, const char *name, const char *text, GError **error)
{
    if (!text) {
        return true;
    }

    const struct network_kind *network = NULL;
    const struct network_option *option = find_option(name, &network);
    int value = 0;

    if (!option->parse(text, &value, error)) {
        return false;
    }
    tenant_set(tenant, option->field, value);
    return true;
}

bool
tenant_check_takes_option(const struct tenant *tenant, const char *name, const char *text,
                          GError **error)
{
    const struct network_kind *network = NULL;

    if (!text) {
        return true;
    }
    find_option(name, &network);
    if (!tenant_number(tenant, network)) {
        return fail(error, ERROR_USAGE, "%s", network->options_refusal);
    }
    return true;
}

bool
tenants_agree_on_option(const struct tenant *a, const struct tenant *b, const char *name,
                        const char *text)
{
    if (!text) {
        return true;
    }

    const struct network_kind *network = NULL;
    const struct tenant_field *field = find_option(name, &network)->field;

    return tenant_get(a, field) == tenant_get(b, field);
}
