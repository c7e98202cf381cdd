/* The input of a scheduler's 'place' driver. */
#pragma once

#include "model/host.h"
#include "model/vm.h"
#include "one/client.h"

/* A VM that is to be placed, and that has PCI devices or a job. */
struct candidate {
    struct vm *vm;
    GArray *host_ids;  /* int: those that oned allows it. */
    bool has_own_rank; /* Its SCHED_RANK says which host it prefers. */
};

struct scheduling {
    xmlDoc *doc;
    GPtrArray *candidates;
    GArray *other_vm_ids;      /* int: the rest of those that are to be placed. */
    GArray *narrowed_host_ids; /* int: those with a note of a narrowing. */
};
typedef struct scheduling scheduling_t;

struct scheduling *scheduling_decode(const char *base64, GError **error);
void scheduling_free(struct scheduling *scheduling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scheduling_t, scheduling_free)

/* oned writes a round's input while the round before it may still be deploying.  This brings what
 * the hosts hold up to date, as far as oned answers.  Returns those hosts (struct host) and the
 * ones that are out of service, which still lack their approved wiring. */
GPtrArray *scheduling_read_hosts(struct one *one, struct scheduling *scheduling);
