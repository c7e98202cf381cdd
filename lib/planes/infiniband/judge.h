/* Judging one InfiniBand port against what is wanted of it.  No I/O. */
#pragma once

#include "model/plane.h"
#include "planes/infiniband/ports.h"

struct ib_job {
    struct want *want;
    const struct target *target;
    struct finding *finding;
    bool was_silent; /* Before any change. */
};

/* What was read of a fabric. */
struct ib_view {
    const struct fabric *fabric;
    const GPtrArray *tenants;
    struct ib_state *state;
    struct ib_ports ports;
    GHashTable *inventory;      /* UFM's, if it was needed... */
    const GError *no_inventory; /* ...or why it could not be had. */
};

/* Why nothing on the fabric is isolated, or may not be; else NULL.  Sets *certain. */
const char *ib_openness(const struct ib_view *view, bool *certain);

/* Sets the members of 'finding' that describe the port. */
void ib_judge(const struct ib_job *job, const struct ib_view *view, struct finding *finding);

/* Whether the judgement depends on UFM's list of ports. */
bool ib_needs_inventory(const struct ib_job *job, const struct ib_view *view);

/* Appends the port's removals, or with 'add' its addition, as struct ib_change.  Nothing stands in
 * the way of a removal. */
void ib_plan(const struct ib_job *job, const struct ib_view *view, bool add, GArray *changes);

/* Findings for the operator's PKeys, and for members of a tenant's that no host is wired to. */
void ib_report_strays(const struct ib_view *view, GHashTable *cloud_wiring, GPtrArray *report);
