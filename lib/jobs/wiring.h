/* The jobs that change the wiring: import, approve and remove. */
#pragma once

#include "jobs/selection.h"

struct wiring_consent {
    bool dry_run;
    bool yes;
    bool force;
};

struct wiring_import_request {
    char *file; /* Or else: */
    bool templates;
    char *host;
    bool bare_metal;
    char *cluster; /* Where those servers are registered. */
    bool replace;
    struct wiring_consent consent;
};

struct wiring_approve_request {
    struct host_selection selection;
    struct wiring_consent consent;
};

struct wiring_remove_request {
    char **hosts;
    char *device;
    char *leaf;
    char *port;
    struct wiring_consent consent;
};

struct wiring_result {
    struct job_report report; /* The rows that change.  It is previewed. */
    guint hosts;              /* How many they are on. */
    bool only_planned;
};

enum exit_status job_wiring_import(const struct job_context *context,
                                   const struct wiring_import_request *request,
                                   struct wiring_result *result, GError **error);
enum exit_status job_wiring_approve(const struct job_context *context,
                                    const struct wiring_approve_request *request,
                                    struct wiring_result *result, GError **error);
enum exit_status job_wiring_remove(const struct job_context *context,
                                   const struct wiring_remove_request *request,
                                   struct wiring_result *result, GError **error);

/* Complains of each of 'texts', or of the first of many, after 'prefix'. */
void wiring_complain(const struct job_context *context, const char *prefix, const GPtrArray *texts);

extern const struct job_type wiring_import_job, wiring_approve_job, wiring_remove_job;
