/* Whose a network is, by who holds the wired ports in it.  For adopters. */
#pragma once

#include "planes/adopter.h"

struct owner_tally {
    struct tenant owner; /* Only its uid and gid, which are -1 until known. */
    int wired;
    int idle; /* On a hypervisor, but in no running VM. */
    bool has_several_owners;
    bool has_assigned_port;
    json_t *assign; /* The ports of bare-metal servers, for adopted_tenant_new(). */
};

/* Begins with the owner of 'tenant', or for NULL with the operator's word. */
struct owner_tally owner_tally_new(const struct tenant *tenant, const struct attribution *);
void owner_tally_clear(struct owner_tally *tally);

typedef struct owner_tally owner_tally_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owner_tally_t, owner_tally_clear)

bool owner_tally_count(struct owner_tally *tally, const struct adoption *, const struct host *host,
                       const struct wire *wire, GError **error);

/* Why the network is not to be adopted for that owner, or NULL.  'option' is the one that names
 * such a network, and 'is_named' whether the operator has.  The text is interned. */
const char *owner_tally_doubt(const struct owner_tally *tally, const struct adoption *,
                              const char *option, bool is_named);

/* A tenant of the owner's, or NULL. */
const struct tenant *owner_tally_tenant(const struct owner_tally *tally, const struct adoption *);

/* Sets "user", "group", "owner", "ports" and "assign". */
void owner_tally_put(const struct owner_tally *tally, json_t *row);

/* A copy of the tenant of a row's owner, or else a new one, with the row's ports assigned to it.
 * NULL if the owner has several by now. */
struct tenant *adopted_tenant_new(const struct adoption *, const json_t *row);
bool adopted_tenant_store(const struct adoption *, struct tenant *tenant, GError **error);
