/* Serving the queue in its order, and keeping devices free for those that have waited.  No I/O but
 * the caller's. */
#pragma once

#include "placement/queued.h"

/* Who has the last word on a place. */
struct serving_class {
    /* Gives each of 'vms' (struct queued_vm), which have no job, a place or a message. */
    void (*place_vms)(void *context, const GPtrArray *vms);

    /* Each of the job's VMs has a place.  Returns whether they may have it.  If not, it has given
     * them a message, and has set *again if it has ruled that choice out. */
    bool (*confirm_job)(void *context, struct queue_entry *job, bool *again);
};

/* With a NULL 'class' nothing is placed: a VM that would fit is only left without a message.
 * Devices are kept free either way, unless 'cloud_vms' (struct vm), which tells whose each VM is,
 * is NULL.  'now' is in seconds since 1970. */
void serve_queue(const GPtrArray *entries, const GPtrArray *cloud_vms, const GPtrArray *offers,
                 const struct settings *settings, gint64 now, const struct serving_class *class,
                 void *context);
