/* How the daemon keeps an eye on a plane's switches or fabrics.  Once a period it looks at each, on
 * a thread of its own.  Their hosts are surveyed only if a look shows a change. */
#pragma once

#include "model/readings.h"
#include "util/json.h"
#include "util/settings.h"

struct device_look {
    const char *name;
    const GPtrArray *hosts; /* All of the cloud's. */
    struct readings *readings;

    /* A copy of what 'list' gave for it, with "status": "ok".  The look may make that "degraded" or
     * "fault", with a "detail".  For a fabric it may add "links", which maps ports' keys to whether
     * they have link, and the used numbers that numbers_pools() reads. */
    json_t *health;

    /* The look sets this to a text that changes with all that 'converge' reads or judges by.  If it
     * stays NULL, the device's hosts are surveyed in each period. */
    char *digest;
};

struct device_watcher {
    const char *kind; /* "leaf" or "fabric", as health calls it. */

    /* An object with at least "name" for each device.  It asks none. */
    json_t *(*list)(const struct settings *, const GPtrArray *hosts);

    /* Puts into the readings what 'observe' needs of the device, unless they have that already.  It
     * fails if the device cannot be read, and the surveys then do not wait for it.  It ends within
     * the timeouts of the settings. */
    bool (*look)(const struct settings *, struct device_look *, GError **);
};

static inline void
device_look_degrade(struct device_look *look, const GError *cause)
{
    json_object_set_new(look->health, "status", json_string("degraded"));
    json_object_set_new(look->health, "detail", json_text(cause->message));
}
