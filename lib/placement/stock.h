/* Asking OpenNebula's own scheduler driver, which has the last word on CPU, memory, datastores,
 * networks and VM groups.  It gives a host only so many VMs at a time, so a round may run it
 * several times.  Each run sees what those before it have placed. */
#pragma once

#include "one/scheduling.h"
#include "placement/serving.h"
#include "util/deadline.h"

struct stock_driver {
    /* Returns the plan for 'input', which is in base64, and appends the driver's log. */
    char *(*run)(const void *data, const char *input, deadline_t deadline, GString *log,
                 GError **error);
    const void *data;
};

typedef struct stock stock_t;

/* Its context is a struct stock. */
extern const struct serving_class stock_serving;

/* Starts no run after 'last_start'. */
struct stock *stock_new(const struct stock_driver *driver, const struct scheduling *scheduling,
                        const GPtrArray *offers, deadline_t last_start);
void stock_free(struct stock *stock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stock_t, stock_free)

/* Plans the VMs that are no candidates. */
void stock_place_others(struct stock *stock);

/* The failure of a run, after which there is no further one; or NULL. */
const GError *stock_error(const struct stock *stock);

/* The ACTION that was planned for the VM, or NULL. */
const xmlNode *stock_action(const struct stock *stock, int vm_id);

/* Takes the VM's action out of the plan. */
void stock_withdraw(struct stock *stock, int vm_id);
char *stock_plan(const struct stock *stock);

/* Appends the driver's log, without what it said of a VM that a later run has placed. */
void stock_append_log(const struct stock *stock, GString *log);
