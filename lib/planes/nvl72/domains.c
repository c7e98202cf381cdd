#include "planes/nvl72/domains.h"

#include <glob.h>

#include "util/each.h"
#include "util/file.h"
#include "util/keyfile.h"
#include "util/location.h"
#include "util/text.h"

#define DEFAULT_PORT 9370
#define MAX_ADDRESSES 32
#define HOST_PATTERN "[A-Za-z0-9][A-Za-z0-9._-]*"
#define KEYS_OF struct nvl_domain

static const struct key keys[] = {
    TEXT_KEY(addresses, "", "[^@/]*", "a list of names or addresses, such as sw1, sw2:9370"),
    TEXT_KEY(domain_uuid, "", "|" NVL_UUID_PATTERN,
             "a UUID like 6f1c2a9e-0b3d-4e57-8a21-c94d7e50b386"),
    CHOICE_KEY(security, "mtls", "mtls|tls|plain"),
    TEXT_KEY(server_name, "", "|" HOST_PATTERN, "the name in the controller's certificate"),
    TEXT_KEY(ca_file, "", "|/.*", "an absolute path"),
    PRIVATE_KEY(certificate_file, "", "|/.*", "an absolute path, of a file with the certificate"),
    PRIVATE_KEY(key_file, "", "|/.*", "an absolute path, of a file with the key"),
    NUMBER_KEY(timeout, "30", 600),
    {0},
};

void
nvl_domain_free(void *pointer)
{
    struct nvl_domain *domain = pointer;

    keyfile_clear(keys, domain);
    g_strfreev(domain->endpoints);
    g_free(domain->name);
    g_free(domain->path);
    g_free(domain->problem);
    g_free(domain);
}

/* NULL if the word is no address. */
static char *
to_endpoint(const char *word)
{
    g_auto(GStrv) parts =
        text_capture("^(" HOST_PATTERN "|\\[[[:xdigit:]:.]+\\])(?::(\\d+))?$", word);
    int port = DEFAULT_PORT;

    if (!parts && g_hostname_is_ip_address(word)) {
        return g_strdup_printf("[%s]:%d", word, port);
    }
    if (!parts || (parts[2] && !text_to_int(parts[2], 1, 65535, &port))) {
        return NULL;
    }
    return g_strdup_printf("%s:%d", parts[1], port);
}

static bool
read_endpoints(struct nvl_domain *domain, GError **error)
{
    g_auto(GStrv) words = text_split_list(domain->addresses);
    guint count = g_strv_length(words);

    if (!count || count > MAX_ADDRESSES) {
        return fail(error, ERROR_USAGE, "%s: set addresses to those of 1 to %d switch trays",
                    domain->path, MAX_ADDRESSES);
    }
    for (guint i = 0; i < count; i++) {
        domain->endpoints[i] = to_endpoint(words[i]);
        if (!domain->endpoints[i]) {
            return fail(error, ERROR_USAGE, "%s: addresses has '%.60s'; write HOST or HOST:PORT",
                        domain->path, words[i]);
        }
    }
    return true;
}

static bool
check_security(const struct nvl_domain *domain, GError **error)
{
    if (domain->security == NVL_MTLS && (!*domain->certificate_file || !*domain->key_file)) {
        return fail(error, ERROR_USAGE, "%s: set certificate_file and key_file", domain->path);
    }
    return true;
}

/* Its GPUs can then be told what is wrong with their domain's file. */
static void
salvage_uuid(struct nvl_domain *domain)
{
    g_autofree char *text = file_read_text(domain->path, NULL);
    g_auto(GStrv) line = text_capture("(?mi)^\\s*domain_uuid\\s*=\\W*(" NVL_UUID_PATTERN ")",
                                      text ? g_strdelimit(text, "\r", '\n') : "");

    if (line) {
        g_free(domain->domain_uuid);
        domain->domain_uuid = g_strdup(line[1]);
    }
}

struct nvl_domain *
nvl_domain_load_unpinned(const char *path)
{
    struct nvl_domain *domain = g_new0(struct nvl_domain, 1);
    g_autoptr(GError) error = NULL;

    domain->path = g_strdup(path);
    domain->name = g_path_get_basename(path);
    *strrchr(domain->name, '.') = '\0';
    domain->endpoints = g_new0(char *, MAX_ADDRESSES + 1);
    if (!keyfile_start(keys, domain, &error) || !keyfile_load(keys, domain, path, true, &error) ||
        !read_endpoints(domain, &error) || !check_security(domain, &error)) {
        domain->problem = g_strdup(error->message);
        salvage_uuid(domain);
    }
    for (char *at = domain->domain_uuid; *at; at++) {
        *at = g_ascii_tolower(*at);
    }
    return domain;
}

struct nvl_domain *
nvl_domain_load(const char *path)
{
    struct nvl_domain *domain = nvl_domain_load_unpinned(path);

    if (!domain->problem && !*domain->domain_uuid) {
        domain->problem = g_strdup_printf(
            "%s: set domain_uuid, or have 'onefabric fabric add' write the file", path);
    }
    return domain;
}

/* Each would have a lock of its own. */
static void
refuse_twins(const GPtrArray *domains)
{
    FOR_EACH (struct nvl_domain, domain, domains) {
        FOR_EACH (struct nvl_domain, other, domains) {
            if (other != domain && !domain->problem &&
                g_str_equal(domain->domain_uuid, other->domain_uuid)) {
                domain->problem = g_strdup_printf(
                    "%s and %s have the same domain_uuid; keep one file for each domain",
                    domain->path, other->path);
            }
        }
    }
}

GPtrArray *
nvl_domains_load(void)
{
    g_autofree char *pattern = location_expand(NVL_DOMAINS_DIR "/*.conf");
    GPtrArray *domains = g_ptr_array_new_with_free_func(nvl_domain_free);
    glob_t files = {0};

    if (glob(pattern, 0, NULL, &files) == 0) {
        for (char **path = files.gl_pathv; *path; path++) {
            g_ptr_array_add(domains, nvl_domain_load(*path));
        }
    }
    globfree(&files);
    refuse_twins(domains);
    return domains;
}

const struct nvl_domain *
nvl_domains_find(const GPtrArray *domains, const char *uuid)
{
    FOR_EACH (struct nvl_domain, domain, domains) {
        if (uuid && *uuid && g_ascii_strcasecmp(domain->domain_uuid, uuid) == 0) {
            return domain;
        }
    }
    return NULL;
}

const struct nvl_domain *
nvl_domains_find_named(const GPtrArray *domains, const char *name)
{
    FOR_EACH (struct nvl_domain, domain, domains) {
        if (g_strcmp0(domain->name, name) == 0) {
            return domain;
        }
    }
    return NULL;
}

char *
nvl_domain_state_file(const struct nvl_domain *domain, const char *kind)
{
    g_autofree char *name = g_strdup_printf(FRONTEND_STATE_DIR "/domain-%s.%s", domain->name, kind);

    return location_expand(name);
}

void
nvl_domains_add_public_settings(json_t *files)
{
    g_autoptr(GPtrArray) domains = nvl_domains_load();

    FOR_EACH (struct nvl_domain, domain, domains) {
        g_autofree char *path = g_strconcat(NVL_DOMAINS_DIR "/", domain->name, ".conf", NULL);
        g_autofree char *text = keyfile_public_text((struct key_table[]){{keys, domain}, {0}});

        json_object_set_new(files, path, json_text(text));
    }
}
