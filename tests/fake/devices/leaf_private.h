/* What the parts of the fake leaf share.  The functions want the leaf's mutex held. */
#pragma once

#include "fake/devices/leaf.h"

struct fake_revision {
    int id;
    json_t *config;
    const char *state;
    char *message;
    const char *progress;
    char *issue; /* Or NULL. */
    const char *severity;
    gint64 due;              /* When its reload ends, or its question is given up. */
    const char *auto_answer; /* "yes" or "no" to each question, or NULL. */
};

/* Appends the IPv4 routes that FRR has in a VRF.  'gateway' is the interface of its VNI, or NULL.
 */
typedef void leaf_route_source(const char *vrf, const char *gateway, GString *routes, void *data);

/* A configuration is never changed once it is made, so that trees can share their parts. */
struct fake_leaf {
    GMutex mutex;
    char *address;
    char *release;
    bool new_schema;
    json_t *shape;
    json_t *base;
    json_t *applied;
    json_t *saved;
    json_t *on_disk; /* What was saved before, until 'saved' has had time to get there. */
    gint64 saved_at;
    json_t *running;
    char *applied_text;              /* Made when it is first asked for. */
    json_t *ports;                   /* By name: "unplugged", "neighbor" and "protodown". */
    json_t *kernel_lines;            /* By command, what it prints besides. */
    json_t *states;                  /* By path, operational data that a test has given. */
    GPtrArray *sources;              /* Further parts of nvued, in leaf_state.c. */
    leaf_route_source *route_source; /* Or NULL. */
    void *route_data;

    GPtrArray *revisions; /* struct fake_revision, oldest first. */
    GQueue queue;         /* Those that are to be applied.  The first has the turn. */
    int last_id;
    int last_apply;   /* Counts everyone's, and those at a reboot. */
    int cli_revision; /* The account's pending one, whatever login made it; or 0. */

    int shared_holders;
    struct leaf_login *exclusive_holder;

    struct fake_leaf_faults faults;
    gint64 faults_set_at;
    int calls_since_faults;
    struct fake_leaf_counts counts;
    fake_leaf_callback *callback;
    void *callback_data;
};

/* leaf_config.c */
json_t *leaf_config_parse(const char *quoted);
json_t *leaf_config_shape(bool new_schema);
json_t *leaf_config_patched(const struct fake_leaf *leaf, json_t *config, json_t *patch,
                            char **problem);
char *leaf_config_problem(const struct fake_leaf *leaf, const json_t *config);
const char *leaf_config_vrf(const struct fake_leaf *leaf, const json_t *interface);
void leaf_config_replace(json_t **slot, json_t *config);

/* leaf_links.c.  The first is to be called after whatever may have ended a link. */
void leaf_links_follow(struct fake_leaf *leaf);
void leaf_links_add_carrier(const struct fake_leaf *leaf, const char *name, json_t *data);
void leaf_links_add_statistics(const struct fake_leaf *leaf, json_t *links);
json_t *leaf_links_counters(const struct fake_leaf *leaf, const char *path);

/* leaf_ports.c */
bool leaf_ports_has_link(const struct fake_leaf *leaf, const char *port);

/* A new object with the addresses that the interface runs with as its keys. */
json_t *leaf_ports_addresses(const struct fake_leaf *leaf, const json_t *interface);
bool leaf_ports_have_ipv6(const struct fake_leaf *leaf, const json_t *interface);

/* By which the VRF's routes of that family reach other leaves, or 0. */
int leaf_ports_advertised_vni(const struct fake_leaf *leaf, const char *name, bool ipv6);

json_t *leaf_ports_operational(const struct fake_leaf *leaf, const char *port);
json_t *leaf_ports_list(const struct fake_leaf *leaf);

/* Appends the port's entries of 'bridge -json vlan show'. */
void leaf_ports_list_vlans(const struct fake_leaf *leaf, const char *port, json_t *entries);

/* leaf_state.c */

/* A further part of nvued, called for each read of operational data.  *state is the answer so far,
 * or NULL for "not found": it may add to it or replace it.  'view' may be NULL. */
typedef void leaf_state_source(const struct fake_leaf *leaf, const char *path, const char *view,
                               json_t **state, void *data);

/* Without the mutex.  The caller keeps 'data' for as long as the leaf is read. */
void leaf_state_add_source(struct fake_leaf *leaf, leaf_state_source *source, void *data);

/* The operational data at a path such as "interface/swp1", or NULL. */
json_t *leaf_state_read(const struct fake_leaf *leaf, const char *path, const char *view);

/* leaf_typing.c: the patch that one line of 'nv set' or 'nv unset' stands for. */
json_t *leaf_typing_patch(const char *line);

/* leaf_kernel.c: runs commands that are joined by "&&", and returns the exit status. */
int leaf_kernel_run(const struct fake_leaf *leaf, const char *commands, GString *out, GString *err);

/* leaf_nvued.c */
void leaf_nvued_free_revision(void *revision);
struct fake_revision *leaf_nvued_revision(const struct fake_leaf *leaf, int id);
struct fake_revision *leaf_nvued_create(struct fake_leaf *leaf);
void leaf_nvued_queue(struct fake_leaf *leaf, struct fake_revision *revision, const char *message);
void leaf_nvued_set_applied(struct fake_leaf *leaf, json_t *config);

void leaf_nvued_save(struct fake_leaf *leaf, json_t *config);
json_t *leaf_nvued_on_disk(const struct fake_leaf *leaf);
bool leaf_nvued_is_up(const struct fake_leaf *leaf);

/* New references.  The header is NULL if the leaf shows none. */
json_t *leaf_nvued_header(const struct fake_leaf *leaf);
json_t *leaf_nvued_system(const struct fake_leaf *leaf);

/* Brings the applies up to the present time. */
void leaf_nvued_advance(struct fake_leaf *leaf);

/* Returns the status, and sets *reply to the body. */
int leaf_nvued_request(struct fake_leaf *leaf, const char *method, const char *target,
                       const char *body, char **reply);

/* leaf_nv.c: runs 'nv' with the words after its name, and returns the exit status.  It lets go of
 * the mutex while it waits for an apply.  'file' is the content of a patch. */
int leaf_nv_run(struct fake_leaf *leaf, char **words, const char *file, GString *out, GString *err);

/* leaf_sshd.c; without the mutex. */
void leaf_sshd_listen(struct fake_leaf *leaf);
void leaf_sshd_stop(struct fake_leaf *leaf);
