/* A conversation with one fabric, through either back end. */
#pragma once

#include "infiniband/state.h"
#include "util/fabrics.h"
#include "util/machine.h"
#include "util/settings.h"

struct ib_change {
    guid_t guid;
    const struct tenant *tenant;
    bool add;
};

struct ib_link {
    const struct fabric *fabric;
    const struct ib_backend *backend;
    deadline_t deadline;
    GPtrArray *managers; /* struct machine.  With UFM there may be none. */
    struct ufm *ufm;
    GPtrArray *files;  /* OpenSM: each manager's file as last read, or NULL... */
    GPtrArray *former; /* ...and as it was before our first write. */
};

typedef struct ib_link ib_link_t;

/* No answer is ERROR_RETRY or ERROR_UNKNOWN, and a refusal ERROR_FAILED. */
struct ib_backend {
    /* 'tenants' says which partitions' MTU matters; it may be NULL. */
    struct ib_state *(*read)(struct ib_link *, const GPtrArray *tenants, GError **);

    /* Makes the struct ib_change to 'state', which was just read and is spent by it.  True is only
     * the back end's word; after ERROR_RETRY some may have been made.  With no changes, it has the
     * ports set again if it can. */
    bool (*write)(struct ib_link *, struct ib_state *state, const GPtrArray *tenants,
                  const GArray *changes, GError **);

    /* Takes back all that was written, if it can.  May be NULL. */
    void (*revert)(struct ib_link *);

    GHashTable *(*inventory)(struct ib_link *, GError **);
};

extern const struct ib_backend ib_ufm;
extern const struct ib_backend ib_opensm;

/* How to log in to one of its subnet managers. */
struct ssh_target ib_manager_target(const struct settings *settings, const struct fabric *fabric,
                                    const char *name);

/* Every subnet manager must answer: one with an old file could take over.  A fabric that is
 * disabled is ERROR_UNKNOWN. */
struct ib_link *ib_open(const struct settings *settings, const struct fabric *fabric,
                        deadline_t deadline, GError **error);
void ib_close(struct ib_link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ib_link_t, ib_close)

/* Opens, reads and closes.  A state with a problem is an error. */
struct ib_state *ib_read_once(const struct settings *settings, const struct fabric *fabric,
                              GError **error);

/* The live ports.  None at all is unknown. */
GHashTable *ib_inventory(struct ib_link *link, GError **error);

/* The same, but up to 15 minutes old: only for showing. */
GHashTable *ib_cached_inventory(const struct settings *settings, const struct fabric *fabric,
                                GError **error);
