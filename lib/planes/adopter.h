/* How a plane turns the networks that an operator made by hand into tenants.  No device changes. */
#pragma once

#include "model/plane.h"
#include "one/client.h"

/* The operator's word on whose one VRF, PKey or partition is.  Ids are -1 unless given. */
struct attribution {
    const char *vrf;
    int uid;
    int gid;
    int pkey;
    int partition;
};

struct adoption {
    const struct settings *settings;
    struct one *one;

    /* All of them, read under the tenants' lock.  NULL unless the adopter 'needs_lock'. */
    const GPtrArray *hosts;
    const GPtrArray *tenants;

    /* Stores a new tenant, unless its name is another's.  *created is false if it was there. */
    bool (*store)(struct one *, struct tenant *, bool *created, GError **);
};

struct adopter {
    /* A key that its rows have, and no other plane's. */
    const char *key;
    bool needs_lock;

    /* Optional.  Reads the value of the option that is called as its key, which names one network.
     */
    bool (*read_name)(const char *text, struct attribution *, GError **);

    /* Whether the operator has named one of its networks. */
    bool (*is_named)(const struct attribution *);

    /* Optional.  Whether the site has any of its fabrics; else it is taken to. */
    bool (*has_fabrics)(const struct settings *);

    /* The keys of its rows that a table shows.  The list ends with NULL. */
    const char *const *columns;

    /* A row {"action": "adopt" | "keep" | "leave", "tenant", "user", "group", "owner", "ports",
     * "detail"}, with keys of its own, for each network.  A device that cannot be read fails it. */
    json_t *(*plan)(const struct adoption *, const struct attribution *, GError **);

    /* Stores a row whose action is "adopt".  Other rows may have been stored since the plan. */
    bool (*apply)(const struct adoption *, const json_t *row, GError **);

    /* What that row grants to whom, for the audit log. */
    char *(*describe)(const json_t *row);
};
