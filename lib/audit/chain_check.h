/* Reading a log while checking its hash chain. */
#pragma once

#include "audit/format.h"

struct chain_reading {
    const char *log;
    gint64 since; /* Only the months from this time on; or 0. */
    gint64 until; /* Likewise. */

    /* Gets each record that fits its seal, file by file.  May be NULL. */
    void (*visit)(const json_t *record, void *data);
    void *data;
};

/* Returns {"log", "records", "unchained", "hash", "problems"}: how many records are in the chain,
 * how many are older than it, the last hash, and a text for each break.  It fails only if the log
 * cannot be read. */
json_t *chain_check(const struct settings *settings, const struct chain_reading *reading,
                    GError **error);
