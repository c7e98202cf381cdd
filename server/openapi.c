#include "openapi.h"

#include "model/catalog.h"
#include "model/plane.h"
#include "planes/registry.h"
#include "util/each.h"
#include "util/file.h"

/* What a network adds to a tenant's JSON, with null for each value. */
static json_t *
members_of(const struct network_kind *network)
{
    json_t *members = json_object();

    network->to_json(&(struct tenant){0}, members);
    return members;
}

static json_t *
describe_plane(const struct network_kind *network)
{
    g_autoptr(json_t) others = members_of(network);
    json_t *roles = json_array();
    json_t *numbers = json_array();
    json_t *settings = json_array();
    const char *key = NULL;
    json_t *value = NULL;

    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (role->network == network) {
            json_array_append_new(roles, json_pack("{s:s, s:b, s:o*}", "name", role->name, "rail",
                                                   role->is_rail, "gpu",
                                                   role_is_gpu(role) ? json_true() : NULL));
        }
    }
    FOR_EACH_NUMBER (number, network) {
        json_array_append_new(numbers, json_pack("{s:s, s:s, s:s, s:s}", "member", number->column,
                                                 "label", number->label, "pool", number->pool_key,
                                                 "pool_title", number->pool_title));
        json_object_del(others, number->column);
    }
    json_object_foreach (others, key, value) {
        json_array_append_new(settings, json_string(key));
    }
    return json_pack("{s:s, s:s, s:o, s:o, s:o}", "name", network->name, "title", network->title,
                     "roles", roles, "numbers", numbers, "settings", settings);
}

/* Members that the document describes already keep their narrower types. */
static void
add_tenant_members(json_t *schema, const struct network_kind *network)
{
    g_autoptr(json_t) members = members_of(network);
    json_t *properties = json_at(schema, "properties");
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (members, key, value) {
        if (!json_object_get(properties, key)) {
            json_object_set_new(
                properties, key,
                json_pack("{s:[s, s, s, s]}", "type", "integer", "string", "boolean", "null"));
            json_array_append_new(json_at(schema, "required"), json_string(key));
        }
    }
}

static void
add_wiring_columns(json_t *schema, const struct port_role *role)
{
    for (int i = 0; i < WIRE_MAX_VALUES; i++) {
        if (role->attributes[i].column) {
            json_object_set_new(json_at(schema, "properties"), role->attributes[i].column,
                                json_pack("{s:[s, s]}", "type", "string", "null"));
        }
    }
}

static json_t *
list_of(const char *const *words)
{
    json_t *list = json_array();

    for (; *words; words++) {
        json_array_append_new(list, json_string(*words));
    }
    return list;
}

static void
add_registries(json_t *document)
{
    json_t *registries = json_array();
    json_t *backends = json_array();

    FOR_EACH_PLANE (plane) {
        const struct fabric_registry *registry = plane->registry;

        if (registry) {
            json_t *own = list_of(registry->backends);

            json_array_extend(backends, own);
            json_array_append_new(registries,
                                  json_pack("{s:s, s:s, s:o, s:o}", "title", registry->title,
                                            "noun", registry->noun, "backends", own, "options",
                                            list_of(registry->options)));
        }
    }
    json_put(document, "components/schemas/Fabric/properties/backend/enum", json_incref(backends));
    json_put(document, "components/schemas/NewFabric/properties/backend/enum", backends);
    json_object_set_new(document, "x-fabric-kinds", registries);
}

static void
add_planes(json_t *document)
{
    json_t *schemas = json_at(document, "components/schemas");
    json_t *planes = json_array();
    json_t *plane_names = json_array();
    json_t *roles = json_array();

    FOR_EACH (struct network_kind, network, catalog_networks()) {
        json_array_append_new(planes, describe_plane(network));
        json_array_append_new(plane_names, json_string(network->name));
        add_tenant_members(json_at(schemas, "Tenant"), network);
        add_tenant_members(json_at(schemas, "TenantDetail"), network);
    }
    FOR_EACH (struct port_role, role, catalog_roles()) {
        json_array_append_new(roles, json_string(role->name));
        add_wiring_columns(json_at(schemas, "Wire"), role);
    }
    json_put(schemas, "Planes/maxItems", json_integer(catalog_networks()->len));
    json_put(schemas, "Plane/enum", plane_names);
    json_put(schemas, "Role/enum", roles);
    json_object_set_new(document, "x-planes", planes);
}

json_t *
openapi_load(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "openapi.json", NULL);
    g_autofree char *text = file_read_text(path, error);

    if (!text) {
        return NULL;
    }

    json_t *document = json_from_text(text, error);

    if (document) {
        add_planes(document);
        add_registries(document);
    }
    return document;
}
