#include "jobs/fabric_options.h"

#include "util/text.h"

#define LIST_PATTERN "[\\w .,:-]*"
#define OPTION(member, option, pattern, what)                                                      \
    {                                                                                              \
#member, offsetof(struct new_fabric, member), option, pattern, what                        \
    }

/* Every plane takes the first two. */
#define COMMON_OPTIONS 2

static const struct {
    const char *member;
    size_t offset;
    const char *option;
    const char *pattern; /* NULL for what goes into no line. */
    const char *what;
} options[] = {
    OPTION(name, "the name", "[A-Za-z0-9][A-Za-z0-9._-]{0,62}",
           "up to 63 letters, digits, dots, dashes and underscores"),
    OPTION(backend, "--backend", NULL, NULL),
    OPTION(url, "--url", "https://[A-Za-z0-9.:\\[\\]_-]+/?", "a URL like https://ufm.example.com"),
    OPTION(user, "--user", "[\\w.@-]+", "a user name"),
    OPTION(auth, "--auth", "password|token", "password or token"),
    OPTION(clusters, "--clusters", LIST_PATTERN, "a list of names or numbers"),
    OPTION(ports, "--ports", LIST_PATTERN, "a list of PCI addresses or port GUIDs"),
    OPTION(pinned_key, "--pinned-key", "[A-Za-z0-9+/=,; ]*", "sha256// and a hash in base64"),
    OPTION(shared_pkeys, "--shared-pkeys", LIST_PATTERN, "a list of PKeys like 0x0010"),
    OPTION(subnet_managers, "--subnet-managers", LIST_PATTERN, "a list of names or addresses"),
    OPTION(addresses, "--addresses", "[\\w .,;:\\[\\]-]+", "a list of HOST or HOST:PORT"),
    OPTION(server_name, "--server-name", "[\\w.-]+", "a host's name"),
    OPTION(security, "--security", "(?i)mtls|tls|plain", "mtls, tls or plain"),
    OPTION(domain_uuid, "--domain-uuid", "[[:xdigit:]-]{36}", "a UUID"),
    OPTION(password, "--password-file", NULL, NULL),
    OPTION(ca, "--ca-file", NULL, NULL),
    OPTION(certificate, "--certificate-file", NULL, NULL),
    OPTION(key, "--key-file", NULL, NULL),
};

#define VALUE(fabric, i) G_STRUCT_MEMBER(const char *, fabric, options[i].offset)

struct new_fabric
fabric_options_from_json(const json_t *values)
{
    struct new_fabric fabric = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        VALUE(&fabric, i) = json_text_at(values, options[i].member);
    }
    return fabric;
}

/* None is quoted in the message, since a URL may have a password in it. */
bool
fabric_options_check(const struct new_fabric *fabric, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (VALUE(fabric, i) && options[i].pattern &&
            !text_matches(options[i].pattern, VALUE(fabric, i))) {
            return fail(error, ERROR_USAGE, "%s must be %s", options[i].option, options[i].what);
        }
    }
    return true;
}

/* How many of the fabric's values it does not take.  Sets *first to the option of the first. */
static int
count_unknown(const struct fabric_registry *registry, const struct new_fabric *fabric,
              const char **first)
{
    int count = 0;

    for (size_t i = G_N_ELEMENTS(options) - 1; i >= COMMON_OPTIONS; i--) {
        if (VALUE(fabric, i) && !g_strv_contains(registry->options, options[i].member)) {
            *first = options[i].option;
            count++;
        }
    }
    return count;
}

const struct plane *
fabric_options_plane(const struct new_fabric *fabric, GError **error)
{
    g_autoptr(GString) backends = g_string_new(NULL);
    const struct plane *nearest = NULL;
    const char *stray = NULL;
    int fewest = G_MAXINT;

    FOR_EACH_PLANE (plane) {
        const struct fabric_registry *registry = plane->registry;
        const char *first = NULL;

        if (!registry) {
            continue;
        }
        for (const char *const *backend = registry->backends; *backend; backend++) {
            text_append_item(backends, " or ", *backend);
        }

        int count = count_unknown(registry, fabric, &first);

        if (count < fewest &&
            (!fabric->backend || g_strv_contains(registry->backends, fabric->backend))) {
            nearest = plane;
            fewest = count;
            stray = first;
        }
    }
    if (!nearest) {
        error_set(error, ERROR_USAGE, "--backend must be %s", backends->str);
        return NULL;
    }
    if (stray) {
        error_set(error, ERROR_USAGE, "%s does not go with --backend %s; leave it out", stray,
                  fabric->backend ? fabric->backend : nearest->registry->backends[0]);
        return NULL;
    }
    return nearest;
}
