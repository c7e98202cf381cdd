/* The NVLink domains: one file NAME.conf each.  docs/nvl72.md explains the keys. */
#pragma once

#include "util/error.h"
#include "util/json.h"

#define NVL_DOMAINS_DIR "$ETC/onefabric/domains"
#define NVL_UUID_PATTERN "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"

enum nvl_security {
    NVL_MTLS,
    NVL_TLS,
    NVL_PLAIN
};

/* Each text but the name may be empty. */
struct nvl_domain {
    char *name;
    char *path;
    char *problem; /* Set if the file cannot be used. */

    char *addresses;   /* As written... */
    char **endpoints;  /* ...and each as HOST:PORT.  Never NULL. */
    char *domain_uuid; /* In lower case.  A broken file keeps it if that line could be read. */
    int security;
    char *server_name;
    char *ca_file;
    char *certificate_file;
    char *key_file;
    int timeout; /* Seconds for one call. */
};

typedef struct nvl_domain nvl_domain_t;

/* Never NULL: one that is broken has a problem. */
struct nvl_domain *nvl_domain_load(const char *path);

/* The same, but it may lack its domain_uuid.  Any controller is then taken for its own. */
struct nvl_domain *nvl_domain_load_unpinned(const char *path);

void nvl_domain_free(void *domain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nvl_domain_t, nvl_domain_free)

/* struct nvl_domain, by name.  One that is broken is there too, with its problem.  So are two that
 * have the same domain_uuid. */
GPtrArray *nvl_domains_load(void);

/* The one with this uuid, in either case, which may have a problem; or NULL. */
const struct nvl_domain *nvl_domains_find(const GPtrArray *domains, const char *uuid);
const struct nvl_domain *nvl_domains_find_named(const GPtrArray *domains, const char *name);

/* A file of ours for this domain on the front-end, such as its "lock". */
char *nvl_domain_state_file(const struct nvl_domain *domain, const char *kind);

/* See 'add_public_settings' in struct plane. */
void nvl_domains_add_public_settings(json_t *files);
