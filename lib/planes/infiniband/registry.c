#include "planes/infiniband/registry.h"

#include <glib/gstdio.h>

#include "one/objects.h"
#include "one/tenants.h"
#include "planes/infiniband/ask.h"
#include "planes/infiniband/link.h"
#include "planes/infiniband/networks.h"
#include "planes/infiniband/serving.h"
#include "util/each.h"
#include "util/file.h"

static char *
file_of(const char *name, const char *kind)
{
    return registry_path(FABRICS_DIR, name, kind);
}

static json_t *
registry_list(const char *detail)
{
    g_autoptr(GPtrArray) fabrics = fabrics_load();
    json_t *rows = json_array();

    FOR_EACH (struct fabric, fabric, fabrics) {
        json_array_append_new(rows, ib_describe(fabric, "unknown", detail));
    }
    return rows;
}

static json_t *
registry_ask(const struct settings *settings, const char *name)
{
    g_autofree char *path = file_of(name, "conf");
    g_autoptr(fabric_t) fabric = fabric_load(path);

    return ib_ask(settings, fabric);
}

static bool
is_used_by_a_fabric(const char *path)
{
    g_autoptr(GPtrArray) fabrics = fabrics_load();

    FOR_EACH (struct fabric, fabric, fabrics) {
        if (g_strcmp0(fabric->password_file, path) == 0 || g_strcmp0(fabric->ca_file, path) == 0) {
            return true;
        }
    }
    return false;
}

static void
remove_files(const char *name)
{
    static const char *const files[] = {"password", "ca", NULL};
    static const char *const states[] = {"breaker", "inventory", "token"};

    registry_remove_unshared(FABRICS_DIR, name, files, is_used_by_a_fabric);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autofree char *path =
            fabric_state_file(&(struct fabric){.name = (char *)name}, states[i]);

        g_unlink(path);
    }
}

static bool
add_file(GString *text, const char *key, const char *path, const char *content, GError **error)
{
    if (content && is_used_by_a_fabric(path)) {
        return fail(error, ERROR_FAILED, "another fabric uses %s; choose another name", path);
    }
    return registry_add_file(text, key, path, content, error);
}

/* No key that names a command or a file can be set this way. */
static bool
write_files(const struct new_fabric *fabric, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *path = file_of(fabric->name, "conf");
    g_autofree char *password = file_of(fabric->name, "password");
    g_autofree char *ca = file_of(fabric->name, "ca");

    registry_add_key(text, "backend", fabric->backend);
    registry_add_key(text, "url", fabric->url);
    registry_add_key(text, "user", fabric->user);
    registry_add_key(text, "clusters", fabric->clusters);
    registry_add_key(text, "ports", fabric->ports);
    registry_add_key(text, "pinned_key", fabric->pinned_key);
    registry_add_key(text, "shared_pkeys", fabric->shared_pkeys);
    registry_add_key(text, "subnet_managers", fabric->subnet_managers);
    registry_add_key(text, "auth", fabric->auth);
    if (!add_file(text, "password_file", password, fabric->password, error) ||
        !add_file(text, "ca_file", ca, fabric->ca, error)) {
        return false;
    }
    return file_replace(path, text->str, error);
}

/* Two fabrics for one port would stop every boot with it. */
static bool
check_clusters(struct one *one, const struct fabric *candidate, GError **error)
{
    g_autoptr(GHashTable) clusters = one_read_names(one, ONE_CLUSTER, error);

    if (!clusters) {
        return false;
    }

    g_autoptr(GPtrArray) fabrics = fabrics_load();
    g_autoptr(GList) ids = g_hash_table_get_keys(clusters);

    for (const GList *id = ids; id; id = id->next) {
        const char *cluster = g_hash_table_lookup(clusters, id->data);

        FOR_EACH (struct fabric, other, fabrics) {
            if (!other->problem && fabrics_overlap(candidate, other) &&
                fabric_serves(candidate, GPOINTER_TO_INT(id->data), cluster) &&
                fabric_serves(other, GPOINTER_TO_INT(id->data), cluster)) {
                return fail(
                    error, ERROR_FAILED,
                    "the fabric %s serves cluster %s already; give each its own clusters, or its own ports",
                    other->name, cluster);
            }
        }
    }
    return true;
}

/* Its ports in that PKey would join the tenant. */
static bool
check_pkeys(struct one *one, const json_t *pkeys, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);

    if (!tenants) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(pkeys); i++) {
        int pkey = (int)json_integer_value(json_array_get(pkeys, i));
        const struct tenant *tenant = tenants_find_pkey(tenants, pkey);

        if (tenant) {
            return fail(error, ERROR_FAILED,
                        "the fabric has PKey 0x%04x, which is tenant %s's; renumber it there first",
                        pkey, tenant->name);
        }
    }
    return true;
}

static json_t *
ask_candidate(const struct settings *settings, struct one *one, bool is_to_stay, GError **error)
{
    g_autofree char *path = file_of(REGISTRY_CANDIDATE, "conf");
    g_autoptr(fabric_t) fabric = fabric_load(path);
    g_autoptr(json_t) answer = ib_ask(settings, fabric);

    if (!json_at(answer, "links")) {
        const char *detail = json_text_at(answer, "detail");

        /* The operator has never seen that file. */
        if (g_str_has_prefix(detail, path)) {
            detail += strlen(path) + strlen(": ");
        }
        error_set(error, ERROR_USAGE, "%s", detail);
        return NULL;
    }
    if (is_to_stay && (!check_clusters(one, fabric, error) ||
                       !check_pkeys(one, json_at(answer, "pkeys"), error))) {
        return NULL;
    }
    return g_steal_pointer(&answer);
}

static json_t *
registry_try_out(const struct settings *settings, struct one *one, const struct new_fabric *fabric,
                 GError **error)
{
    struct new_fabric candidate = *fabric;
    json_t *answer = NULL;

    candidate.name = REGISTRY_CANDIDATE;
    /* It is tried by password, so that a refusal leaves no token behind. */
    candidate.auth = NULL;
    if (write_files(&candidate, error)) {
        answer = ask_candidate(settings, one, fabric->name != NULL, error);
    }
    remove_files(REGISTRY_CANDIDATE);
    return answer;
}

static bool
registry_add(const struct new_fabric *fabric, const json_t *answer G_GNUC_UNUSED, GError **error)
{
    if (!write_files(fabric, error)) {
        remove_files(fabric->name);
        return false;
    }
    return true;
}

static bool
registry_remove(const char *name, GError **error)
{
    g_autofree char *path = file_of(name, "conf");

    if (!registry_remove_file(path, error)) {
        return false;
    }
    remove_files(name);
    return true;
}

const struct fabric_registry ib_registry = {
    .title = "InfiniBand",
    .noun = "fabric",
    .backends = (const char *const[]){"ufm", "opensm", NULL},
    .options = (const char *const[]){"url", "user", "password", "auth", "ca", "pinned_key",
                                     "clusters", "ports", "shared_pkeys", "subnet_managers", NULL},
    .is_known_to_ones = true,
    .after_add =
        "then see that the hosts' PCI filter has 15b3:*:0207, so that they list their InfiniBand ports",
    .after_remove = "its PKeys, and any token of ours, stay on the fabric",
    .list = registry_list,
    .ask = registry_ask,
    .try_out = registry_try_out,
    .add = registry_add,
    .remove = registry_remove,
};
