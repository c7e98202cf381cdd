/* Two ways to speak to NVUE over one SSH connection. */
#pragma once

#include "planes/ethernet/patch.h"
#include "util/ssh.h"

#define NVUE_MESSAGE_PREFIX "onefabric"
#define NVUE_MESSAGE_LIMIT 200 /* Once it is so long, it names no more ports. */

struct nvue {
    struct ssh_connection *connection;
    bool accept_warnings;
    bool is_absent; /* A request has found nobody listening, as just after the leaf has booted. */
    bool no_forwarding; /* REST: sshd will not open the socket for us. */
    char *revision;     /* REST: the id of the staged revision. */
};

/* A cut connection is ERROR_RETRY throughout, and so is an nvued that is absent. */
struct nvue_api {
    /* Sets *busy to the id of a revision that is being applied or waits for an answer, or NULL. */
    bool (*find_busy)(struct nvue *, char **busy, deadline_t, GError **);

    /* The list of revisions, with the state and the last apply of each, as text of any form. */
    char *(*list_revisions)(struct nvue *, deadline_t, GError **);

    json_t *(*read_applied)(struct nvue *, deadline_t, GError **);

    /* The operational data of the system as a whole. */
    json_t *(*read_system)(struct nvue *, deadline_t, GError **);

    /* Operational data.  A port that does not exist is ERROR_NOT_FOUND. */
    json_t *(*read_port)(struct nvue *, const char *port, deadline_t, GError **);

    /* Operational data of every interface by name, which may be less than read_port() gives. */
    json_t *(*list_ports)(struct nvue *, deadline_t, GError **);

    /* The operational data at a path such as "vrf/default/evpn", whose words hold no '/'.  'view'
     * may be NULL.  An item, a path or a view that the switch lacks is ERROR_NOT_FOUND. */
    json_t *(*read_state)(struct nvue *, const char *path, const char *view, deadline_t, GError **);

    /* Cuts a revision from the applied configuration and edits it. */
    bool (*stage)(struct nvue *, const struct patch *, deadline_t, GError **);

    /* Applies and saves the staged revision.  True is only the leaf's word: read back.
     * ERROR_FAILED is its refusal; after any other error the apply may still go on. */
    bool (*apply)(struct nvue *, const char *message, deadline_t, GError **);

    /* Drops what was staged and not applied, as far as it can. */
    void (*discard)(struct nvue *, deadline_t);
};

/* HTTP to nvued's Unix socket: quick, but undocumented. */
extern const struct nvue_api nvue_rest;

/* The 'nv' command. */
extern const struct nvue_api nvue_cli;
