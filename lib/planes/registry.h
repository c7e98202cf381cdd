/* The fabrics that an operator registers with a plane by name.  Each is a file of settings on the
 * front-end, and is read anew for each call.  Names are unique among all planes.  Any thread may
 * call.
 *
 * A fabric is described as {"name", "backend", "url", "clusters", "status", "detail"}.  One that
 * was asked and answers also has "links", which tells for each port's key whether it has link. */
#pragma once

#include "one/client.h"
#include "util/json.h"
#include "util/settings.h"

/* Any member may be NULL.  None but the last four has a quote or a line end. */
struct new_fabric {
    char *name;
    char *backend;
    char *url;
    char *user;
    char *auth;
    char *clusters;
    char *ports;
    char *pinned_key;
    char *shared_pkeys;
    char *subnet_managers;
    char *addresses;
    char *server_name;
    char *security;
    char *domain_uuid;
    char *password;
    char *ca; /* These three are in PEM. */
    char *certificate;
    char *key;
};

struct fabric_registry {
    const char *title; /* Of a list of its fabrics. */
    const char *noun;  /* For one of them. */

    /* Each ends with NULL.  The options are the members of a new fabric that it takes, besides the
     * first two. */
    const char *const *backends;
    const char *const *options;

    bool is_known_to_ones; /* The routes of ONES serve its fabrics. */

    /* Each completes "Next, ...".  The first follows a run of setup, and the second the removal on
     * the other front-ends. */
    const char *after_add;
    const char *after_remove;

    /* An array by name, of fabrics that were not asked: each is "unknown", with that detail. */
    json_t *(*list)(const char *detail);

    /* Never NULL: one that does not answer, or is not registered, is "degraded". */
    json_t *(*ask)(const struct settings *, const char *name);

    /* Optional.  The same, and with an answer also "partitions", an array of flat objects, and
     * "devices", which has such an object for each key of "links". */
    json_t *(*show)(const struct settings *, const char *name, const GPtrArray *tenants);

    /* For the rest, the caller holds a lock that keeps other changes of the registry out. */

    /* Asks a fabric that is not registered, and keeps nothing.  ERROR_USAGE if it does not answer.
     * If it has a name, ERROR_FAILED if it cannot serve beside the other fabrics and the tenants.
     */
    json_t *(*try_out)(const struct settings *, struct one *, const struct new_fabric *, GError **);

    /* Stores all of it or nothing.  'answer' is that of 'try_out'. */
    bool (*add)(const struct new_fabric *, const json_t *answer, GError **);

    /* Forgets it and its secrets, and changes nothing on it. */
    bool (*remove)(const char *name, GError **);
};

/* No name of a fabric begins so, and so its file is not among those that are loaded. */
#define REGISTRY_CANDIDATE ".candidate"

/* DIRECTORY/NAME.KIND, for a directory as location_expand() takes it. */
char *registry_path(const char *directory, const char *name, const char *kind);

/* These append a line to a fabric's settings, unless the value or the content is NULL.  The second
 * writes a private file, and names that. */
void registry_add_key(GString *settings, const char *key, const char *value);
bool registry_add_file(GString *settings, const char *key, const char *path, const char *content,
                       GError **error);

bool registry_remove_file(const char *path, GError **error);

/* Removes a fabric's settings, and then each of its files of those 'kinds' that the settings of no
 * other fabric name.  'kinds' ends with NULL. */
void registry_remove_unshared(const char *directory, const char *name, const char *const *kinds,
                              bool (*is_named)(const char *path));
