/* A host's side of cleaning between tenants: its records, and the runs of clean_command.
 *
 * A device has ADDRESS.json from before its first VM starts until a run succeeds.  ADDRESS.lock is
 * held for as long as any process of a run lives, and by whoever changes the record. */
#pragma once

#include "model/facts.h"
#include "model/uncleaned.h"
#include "util/settings.h"

struct cleaner {
    const struct settings *settings;
    const char *directory;
    const char *host_name;

    /* Facts with the live domains. */
    struct facts *(*list_domains)(void *context, GError **);

    /* Has cleaner_run() called in another process, which outlives this one.  Takes 'lock'. */
    bool (*detach)(void *context, pci_address_t device, int lock, GError **);
    void *context;
};

struct cleaning *cleaner_list(const struct cleaner *cleaner);

/* The lines of the monitoring attribute; empty on a host that has never cleaned. */
char *cleaner_monitor(const struct cleaner *cleaner);

/* The host's actions, which need its lock.  The first takes {ADDRESS: OWNER}, and the others
 * {"device"}.  With "afresh", a start needs no record, and forgets earlier runs.  Without a
 * clean_command, a start holds the device back. */
json_t *cleaner_note_use(const struct cleaner *cleaner, json_t *arguments, GError **error);
json_t *cleaner_start(const struct cleaner *cleaner, json_t *arguments, GError **error);
json_t *cleaner_release(const struct cleaner *cleaner, json_t *arguments, GError **error);

/* Runs the command until it ends or clean_timeout has passed, and records the outcome.  Takes
 * 'lock'.  Fails only if that cannot be recorded. */
bool cleaner_run(const struct cleaner *cleaner, pci_address_t device, int lock, GError **error);
