#include "planes/nvl72/registry.h"

#include <glib/gstdio.h>

#include "planes/nvl72/registry_answer.h"
#include "util/each.h"
#include "util/file.h"

/* The files that 'fabric add' copies, and the options that name their originals. */
static const struct {
    const char *kind, *key, *option;
    size_t offset;
} copies[] = {
    {"ca", "ca_file", "--ca-file", offsetof(struct new_fabric, ca)},
    {"crt", "certificate_file", "--certificate-file", offsetof(struct new_fabric, certificate)},
    {"key", "key_file", "--key-file", offsetof(struct new_fabric, key)},
};

static json_t *
list_domains(const char *detail)
{
    g_autoptr(GPtrArray) domains = nvl_domains_load();
    json_t *rows = json_array();

    FOR_EACH (struct nvl_domain, domain, domains) {
        json_array_append_new(rows, nvl_describe(domain, "unknown", detail));
    }
    return rows;
}

static json_t *
show_domain(const struct settings *settings, const char *name, const GPtrArray *tenants)
{
    g_autoptr(GPtrArray) domains = nvl_domains_load();
    g_autofree char *path = registry_path(NVL_DOMAINS_DIR, name, "conf");

    /* Only the list of all knows of two files for one domain. */
    if (!nvl_domains_find_named(domains, name)) {
        g_ptr_array_add(domains, nvl_domain_load(path));
    }
    return nvl_ask(settings, nvl_domains_find_named(domains, name), tenants);
}

static json_t *
ask_domain(const struct settings *settings, const char *name)
{
    return show_domain(settings, name, NULL);
}

static bool
is_named_by_any(const char *path)
{
    g_autoptr(GPtrArray) domains = nvl_domains_load();

    FOR_EACH (struct nvl_domain, domain, domains) {
        if (g_str_equal(domain->ca_file, path) || g_str_equal(domain->certificate_file, path) ||
            g_str_equal(domain->key_file, path)) {
            return true;
        }
    }
    return false;
}

static void
remove_files(const char *name)
{
    static const char *const files[] = {"ca", "crt", "key", NULL};
    const struct nvl_domain domain = {.name = (char *)name};
    g_autofree char *address = nvl_domain_state_file(&domain, "address");
    g_autofree char *seen = nvl_domain_state_file(&domain, "seen");

    registry_remove_unshared(NVL_DOMAINS_DIR, name, files, is_named_by_any);
    g_unlink(address);
    g_unlink(seen);
}

static bool
write_files(const struct new_fabric *fabric, const char *name, const char *uuid, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *own = registry_path(NVL_DOMAINS_DIR, name, "conf");

    registry_add_key(text, "addresses", fabric->addresses);
    registry_add_key(text, "domain_uuid", uuid);
    registry_add_key(text, "security", fabric->security);
    registry_add_key(text, "server_name", fabric->server_name);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        g_autofree char *path = registry_path(NVL_DOMAINS_DIR, name, copies[i].kind);
        const char *content = G_STRUCT_MEMBER(char *, fabric, copies[i].offset);

        if (content && is_named_by_any(path)) {
            return fail(error, ERROR_FAILED, "another domain uses %s; choose another name", path);
        }
        if (!registry_add_file(text, copies[i].key, path, content, error)) {
            return false;
        }
    }
    return file_replace(own, text->str, error);
}

/* The operator has never seen the candidate's files. */
static void
speak_of_options(json_t *answer, const char *name)
{
    const char *said = json_text_at(answer, "detail");
    g_autoptr(GString) detail = g_string_new(said);
    g_autofree char *own = registry_path(NVL_DOMAINS_DIR, REGISTRY_CANDIDATE, "conf");
    g_autofree char *prefix = g_strconcat(own, ": ", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        g_autofree char *path = registry_path(NVL_DOMAINS_DIR, REGISTRY_CANDIDATE, copies[i].kind);

        g_string_replace(detail, path, copies[i].option, 0);
        g_string_replace(detail, copies[i].key, copies[i].option, 0);
    }
    g_string_replace(detail, "NVLink domain " REGISTRY_CANDIDATE ": ", "", 0);
    g_string_replace(detail, prefix, "", 0);
    g_string_replace(detail, own, "the options", 0);
    g_string_replace(detail, REGISTRY_CANDIDATE, name ? name : "NAME", 0);
    json_object_set_new(answer, "detail", json_text(said ? detail->str : NULL));
}

static json_t *
ask_candidate(const struct settings *settings, const char *name, GError **error)
{
    g_autofree char *path = registry_path(NVL_DOMAINS_DIR, REGISTRY_CANDIDATE, "conf");
    g_autoptr(nvl_domain_t) candidate = nvl_domain_load_unpinned(path);
    g_autoptr(json_t) answer = nvl_ask(settings, candidate, NULL);
    g_autoptr(GPtrArray) domains = nvl_domains_load();
    const struct nvl_domain *twin = nvl_domains_find(domains, json_text_at(answer, "domain_uuid"));

    speak_of_options(answer, name);
    if (!json_at(answer, "links")) {
        error_set(error, ERROR_USAGE, "%s", json_text_at(answer, "detail"));
        return NULL;
    }
    if (name && twin) {
        error_set(error, ERROR_FAILED, "this domain is registered already, as %s; edit %s",
                  twin->name, twin->path);
        return NULL;
    }
    return g_steal_pointer(&answer);
}

static json_t *
try_out(const struct settings *settings, struct one *one G_GNUC_UNUSED,
        const struct new_fabric *fabric, GError **error)
{
    json_t *answer = NULL;

    if (write_files(fabric, REGISTRY_CANDIDATE, fabric->domain_uuid, error)) {
        answer = ask_candidate(settings, fabric->name, error);
    }
    remove_files(REGISTRY_CANDIDATE);
    return answer;
}

static bool
add_domain(const struct new_fabric *fabric, const json_t *answer, GError **error)
{
    bool written = write_files(fabric, fabric->name, json_text_at(answer, "domain_uuid"), error);

    if (!written) {
        remove_files(fabric->name);
    }
    return written;
}

static bool
remove_domain(const char *name, GError **error)
{
    g_autofree char *path = registry_path(NVL_DOMAINS_DIR, name, "conf");
    bool removed = registry_remove_file(path, error);

    if (removed) {
        remove_files(name);
    }
    return removed;
}

const struct fabric_registry nvl_registry = {
    .title = "NVLink domains",
    .noun = "domain",
    .backends = (const char *const[]){NVL_BACKEND, NULL},
    .options = (const char *const[]){"addresses", "server_name", "security", "ca", "certificate",
                                     "key", "domain_uuid", NULL},
    .after_add =
        "then record its trays' GPUs with 'onefabric wiring import', and remove its default partition with 'onefabric fabric enforce'",
    .after_remove = "its partitions stay in the domain",
    .list = list_domains,
    .ask = ask_domain,
    .show = show_domain,
    .try_out = try_out,
    .add = add_domain,
    .remove = remove_domain,
};
