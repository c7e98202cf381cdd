/* How a plane reads its cables, for link_survey.h.  It changes nothing, takes no device's lock, and
 * never clears a counter. */
#pragma once

#include "model/link_sample.h"
#include "model/plane.h"

/* A host's port that is wired to the device. */
struct link_port {
    const struct host *host;
    const struct wire *wire;
    bool is_in_use; /* As in struct link_health. */
};

struct link_request {
    const struct settings *settings;
    const char *device;  /* The wire_far_end() of each of the ports. */
    const GArray *ports; /* struct link_port */

    /* An object that is stored with the samples.  It has what the reader left there last time.
     * Its "hostname" is the name by which the device's neighbours hear it. */
    json_t *memo;

    int pause; /* The reader raises it if the device takes more seconds to renew its counters. */
};

struct link_reader {
    const char *kind; /* Of its devices: "leaf" or "fabric". */

    /* It reads one switch, and so one end of an uplink.  It can read a spine too. */
    bool reads_spines;

    /* Returns a struct link_sample for each of the ports that it learns of, under the key of its
     * wire, and for each uplink.  It ends within the timeouts of the settings. */
    GPtrArray *(*read)(struct link_request *, GError **);
};
