/* The input of a scheduler's 'place' driver, and the changes that steer the stock one. */
#pragma once

#include "model/host.h"
#include "model/vm.h"
#include "util/xml.h"

/* A VM with PCI devices that is to be placed. */
struct candidate {
    struct vm *vm;
    GArray *host_ids;  /* int: those that oned allows it. */
    bool has_own_rank; /* Its SCHED_RANK says which host it prefers. */
    xmlNode *node;
    xmlNode *requirement;
};

struct scheduling {
    xmlDoc *doc;
    GPtrArray *candidates;
    GPtrArray *hosts; /* struct host; none without a candidate. */
    GHashTable *host_templates;
};
typedef struct scheduling scheduling_t;

struct scheduling *scheduling_decode(const char *base64, GError **error);
char *scheduling_encode(const struct scheduling *scheduling);
void scheduling_free(struct scheduling *scheduling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scheduling_t, scheduling_free)

/* Allows the VM only 'host_ids'.  It prefers the first 'ranked' of them, in their order. */
void scheduling_steer(struct scheduling *scheduling, struct candidate *candidate,
                      const GArray *host_ids, guint ranked);
