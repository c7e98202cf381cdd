/* The links that are dead or sick, for placement and 'status'.  Each reading updates this list on
 * its front-end.  It is short, so reading it costs a healthy cloud nothing, and it remembers a loss
 * that a parked port no longer shows.  docs/placement.md has the rules. */
#pragma once

#include "planes/link_survey.h"

struct unfit_link {
    struct link_health *link; /* As it was last read. */
    int age;                  /* Of that reading, in seconds. */
    bool is_dead;             /* No new VM is to get it.  Else it is offered last. */
    bool is_remembered;       /* It was dead under a VM, and has had no link since. */
    char *reason;             /* For operators. */
};

void unfit_link_free(void *unfit);

/* For how many seconds the daemon's reading of a device counts. */
int link_reading_lifetime(const struct settings *settings);

/* Brings the list up to date with a reading, and then does unfit_links_recall().  What that could
 * not read stays as it was.  'is_shown' is for a reading that someone has asked for.  A failure
 * becomes the device's warning. */
void unfit_links_update(struct link_device *device, const struct settings *settings, bool is_shown);

/* Marks as down those of its links that were lost in use, and can no longer show it. */
void unfit_links_recall(struct link_device *device, const struct settings *settings);

/* Those of 'hosts', and the uplinks of their leaves (struct unfit_link), worst first.  It asks no
 * device.  There are none while link_watch is off. */
GPtrArray *unfit_links_load(const struct settings *settings, const GPtrArray *hosts);

/* The same, whatever link_watch is. */
GPtrArray *unfit_links_load_always(const struct settings *settings, const GPtrArray *hosts);

/* Forgets that it was dead under a VM. */
bool unfit_link_forget(const struct unfit_link *unfit, const struct settings *settings,
                       GError **error);
