/* A plane's part of 'onefabric pod check'.  It changes nothing on a switch. */
#pragma once

#include "pod/pod.h"
#include "util/json.h"
#include "util/settings.h"

/* What is to be checked: either a plan, or the other three. */
struct pod_subject {
    const struct settings *settings;
    const struct pod *plan;

    const GPtrArray *switches; /* The addresses of those that are wired or named. */
    const GPtrArray *hosts;
    const GPtrArray *tenants; /* May be NULL. */
};

struct pod_checker {
    /* Reads the switches side by side, and returns an object with these lists:
     *
     *     switches     name, address, role, read
     *     findings     result, check, switch, address, ports, detail, commands, deed, disturbs
     *     covered      what, count
     *     not_covered  what, count, reason
     *
     * A result is "fault", "unknown" or "note".  'commands' and 'deed' are lines, or null. */
    json_t *(*check)(const struct pod_subject *);
};
