/* One login to a leaf.  It takes no lock. */
#pragma once

#include "planes/ethernet/nvue.h"
#include "planes/ethernet/tree.h"
#include "util/settings.h"

struct leaf_session {
    const struct nvue_api *api;
    struct nvue nvue;
    char *release; /* Once the leaf has been asked for it, and has told. */
};
typedef struct leaf_session leaf_session_t;

/* How the settings say to log in to a leaf. */
struct ssh_target leaf_ssh_target(const struct settings *settings, const char *address);

/* Waits for its turn, and logs in, with 'key' in place of the leaf key unless it is NULL. */
struct leaf_session *leaf_session_open(const struct settings *settings, const char *address,
                                       const char *key, deadline_t deadline, GError **error);

/* The same for the sake of 'ports' (struct port).  The hooks behind those pay for the login. */
struct leaf_session *leaf_session_open_for(const struct settings *settings, const char *address,
                                           const GPtrArray *ports, deadline_t deadline,
                                           GError **error);
void leaf_session_close(struct leaf_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(leaf_session_t, leaf_session_close)

/* For after a failed request.  If nvued was absent and there is time left, pauses, clears the error
 * and returns true: make the request again. */
bool leaf_session_await_nvued(struct leaf_session *session, deadline_t deadline, GError **error);

/* The applied configuration.  Waits for an nvued that is late, and asks for the release if the
 * configuration does not show it. */
struct tree *leaf_session_read_tree(struct leaf_session *session, deadline_t deadline,
                                    GError **error);

/* A text that differs after each apply by anyone, and may differ without one.  It takes one
 * request. Read it before the configuration that it is to stand for. */
char *leaf_session_read_revision(struct leaf_session *session, deadline_t deadline, GError **error);

/* The operational data of the named ports, by name, without those that do not exist.  Many ports
 * are taken from the list of all interfaces; one whose entry fails 'is_enough', which may be NULL,
 * is then read by itself. */
json_t *leaf_session_read_ports(struct leaf_session *session, const GPtrArray *names,
                                bool (*is_enough)(const json_t *listed), deadline_t deadline,
                                GError **error);

/* The operational data at a path such as "platform/transceiver", in a view such as "detail" or
 * NULL.  What the switch lacks is ERROR_NOT_FOUND.  The answer is at most STREAM_MAX_BYTES long.
 * Waits for an nvued that is late. */
json_t *leaf_session_read_state(struct leaf_session *session, const char *path, const char *view,
                                deadline_t deadline, GError **error);

/* Runs commands of iproute2's, none of which needs root.  Returns the output of each. */
char **leaf_session_run(struct leaf_session *session, const char *const *commands,
                        deadline_t deadline, GError **error);

/* Logs in and reads the applied configuration, within the timeouts of the settings.  An error names
 * the leaf.  Unless 'kept' is NULL, the session stays open in *kept. */
struct tree *leaf_read_tree(const struct settings *settings, const char *address,
                            struct leaf_session **kept, GError **error);

/* The struct tree of each of 'addresses', in order.  A leaf that cannot be read fails it all. */
GPtrArray *leaves_read_trees(const struct settings *settings, const GPtrArray *addresses,
                             GError **error);
