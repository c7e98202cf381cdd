/* What a host has last learnt from its Service VM.  It is for the probe alone: nothing that decides
 * or proves anything may go by it.  Nobody waits here, and a failure only costs the knowledge. */
#pragma once

#include "util/deadline.h"

/* The age at which a reading is no longer fresh.  It spans a period of the daemon. */
#define KNOWN_SECONDS 90

/* How long Fabric Manager may go on with a request after the deadline of the one who made it. */
#define KNOWN_AFTERMATH_SECONDS 60

struct known {
    const char *directory;
    char boot[40];   /* Names this boot of the host, since times are on the monotonic clock. */
    char source[80]; /* A reading is fresh only while this stays the same. */
};

/* Keeps the result of a reading that began at the monotonic time 'began', unless one that began
 * later is there. */
void known_store(const struct known *known, const char *name, gint64 began, const char *text);

/* The reading, if it began less than 'seconds' ago and after the end of every change; else NULL.
 * 'seconds' is at most KNOWN_SECONDS. */
char *known_fresh(const struct known *known, const char *name, int seconds);

/* The reading, fresh or not, or NULL. */
char *known_last(const struct known *known, const char *name);

/* To be called before anything that may change the Service VM.  No reading is fresh until
 * known_end_change() is given the returned name, or else until the deadline's aftermath is over. */
char *known_begin_change(const struct known *known, deadline_t deadline);

/* Only for a change that has certainly ended. */
void known_end_change(const struct known *known, const char *change);

/* Drops all readings, and those that are under way will not be fresh. */
void known_forget(const struct known *known);
