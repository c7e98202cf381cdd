/* The interface between lib/sync and a fabric. */
#pragma once

#include "model/report.h"
#include "util/deadline.h"
#include "util/settings.h"

/* Runs an action on a host; docs/architecture.md lists them.  Any thread may call. */
struct host_link {
    /* Takes 'arguments', which may be NULL.  Returns the action's result. */
    json_t *(*call)(struct host_link *, const char *action, json_t *arguments, deadline_t,
                    GError **);
};

/* One host's part of a run. */
struct target {
    struct snapshot *snapshot;
    GPtrArray *wants;       /* struct want */
    struct host_link *link; /* NULL if the host cannot be reached. */
    struct trigger trigger;
    bool awaits_devices; /* The VM that is starting is to get other devices first. */
    bool may_write;      /* Else changes are only planned.  If set, the host's lock is held. */
};

struct plane_run {
    const struct settings *settings;
    GPtrArray *targets; /* struct target */
    deadline_t deadline;

    /* To be called, from any thread, with the device's lock held and just before writing to it.
     * False means that what the target's wants rest on may have changed: write nothing. */
    bool (*confirm)(const struct plane_run *, const struct target *, GError **);

    /* If set, the wiring of all hosts: the plane also reports what no host accounts for. */
    GHashTable *cloud_wiring;

    /* Whether to ask the devices also for slower proof that they do as they are set. */
    bool wants_evidence;
};

struct plane {
    /* Reads each of its devices whose want is in scope, plans, applies the plan where the
     * target allows it, and reads back.  Removals come before additions.  It adds a finding to
     * 'report' for each device, and sets 'settled' and 'attempted' in its want.  A device that
     * cannot be read is never changed.  Planes run side by side, each with its own report. */
    void (*converge)(const struct plane_run *run, GPtrArray *report);
};
