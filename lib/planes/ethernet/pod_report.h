/* The findings of a pod's check, and what it has covered. */
#pragma once

#include "planes/ethernet/pod_scene.h"

/* In a command, this stands for all the ports or neighbours that it is added for. */
#define EACH_PORT "{}"

struct pod_finding {
    const char *result; /* "fault", "unknown" or "note". */
    const char *check;
    const struct checked_switch *device;
    char *detail;
    json_t *ports;    /* A set. */
    json_t *commands; /* For each, the set of its ports. */
    json_t *deeds;    /* A set. */
    bool disturbs;    /* To mend it interrupts traffic that flows now. */
};

struct pod_report {
    GPtrArray *findings;
    GHashTable *by_key;
    json_t *covered;
    json_t *not_covered;
};
typedef struct pod_report pod_report_t;

struct pod_report *pod_report_new(void);
void pod_report_free(struct pod_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pod_report_t, pod_report_free)

/* Adds a fault.  Those of one switch that have the same check and detail are one finding, with all
 * their ports.  'check' lasts for ever, and 'port' may be NULL. */
struct pod_finding *pod_report_add(struct pod_report *report, const struct checked_switch *device,
                                   const char *check, const char *port, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

/* 'port' may be NULL, or a BGP neighbour's address. */
void pod_finding_command(struct pod_finding *finding, const char *port, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Its commands, with a line end between them. */
char *pod_finding_commands(const struct pod_finding *finding);

/* What a person must do, as a sentence. */
void pod_finding_deed(struct pod_finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each counts one more of 'what', which is a plural such as "BGP sessions". */
void pod_report_cover(struct pod_report *report, const char *what);
void pod_report_skip(struct pod_report *report, const char *what, const char *reason);

#define RAIL_ONLY_ADVICE                                                                           \
    "If the site has no spines on purpose, and each rail is on one leaf, set 'rail_only = yes' in onefabric.conf"
#define BEHIND_A_FAULT "another finding must be mended first"

/* "findings", "covered" and "not_covered", as pod_checker.h has them. */
json_t *pod_report_to_json(const struct pod_report *report);
