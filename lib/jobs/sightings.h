/* Putting on record each leak that a verify finds, whoever has run it. */
#pragma once

#include "model/report.h"
#include "util/settings.h"

struct sighting {
    const GPtrArray *tenants;
    const GPtrArray *report;
    const GPtrArray *paths; /* struct path */
    bool is_whole_cloud;

    /* The "leaks" of an earlier proof whose readings may still be among this one's; or NULL. */
    const json_t *repeated_paths;

    /* For the daemon, whose reports are not all fresh: since when they hold, by the monotonic
     * clock.  Else NULL. */
    const gint64 *holds_from;

    bool has_obstacle; /* The proof has not seen all that it needs. */
};

/* The tenants' reports get an incident.  They have only its times, so the audit log gets each
 * finding and path, once for as long as it lasts.  What is only repeated may have ended, so it
 * is neither seen anew nor taken to have gone. */
void sightings_record(const struct settings *settings, const char *actor,
                      const struct sighting *sighting);

/* [{"tenant", "host_id", "device", "found", "detail", "network"}]: the leaks that a verify on this
 * machine has found, and that none has seen gone since.  A sync may have mended them.  The last is
 * the finding's 'found_network'. */
json_t *sightings_list(void);
