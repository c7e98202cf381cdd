/* Registers, lists and removes the fabrics that are managed as a whole, such as a UFM's.  A row is
 * {"name", "backend", "url", "clusters", "status", "detail", "ports"}. */
#pragma once

#include "jobs/job.h"
#include "planes/registry.h"

struct fabric_add_request {
    struct new_fabric fabric; /* A dry run without a name only tries the credentials. */
    char *password_file;      /* These stand for the fabric's last four members. */
    char *ca_file;
    char *certificate_file;
    char *key_file;
    bool dry_run;
};

struct fabric_remove_request {
    char *name;
    bool yes;
};

/* Stores it only if it answers.  The JSON is its row, with "next" once it is stored. */
enum exit_status job_fabric_add(const struct job_context *context,
                                const struct fabric_add_request *request, struct job_report *result,
                                GError **error);

/* Asks each how it is. */
enum exit_status job_fabric_list(const struct job_context *context, const void *no_request,
                                 struct job_report *result, GError **error);

/* Refused while a host that it serves has a port wired to it. */
enum exit_status job_fabric_remove(const struct job_context *context,
                                   const struct fabric_remove_request *request,
                                   struct job_report *result, GError **error);

extern const struct job_type fabric_add_job, fabric_list_job, fabric_remove_job;

/* The plane with which it is registered. */
const struct plane *fabric_find_plane(const char *name, GError **error);

/* These take a fabric's answer. */
json_t *fabric_row(const json_t *answer);
enum exit_status fabric_exit_status(const json_t *answer);

/* The row of each registered fabric, by what 'answers' has of it.  It asks none.  Those that
 * 'answers' lacks are "unknown", with the detail 'unasked'. */
json_t *fabric_rows(const json_t *answers, const char *unasked);

/* One fabric's whole answer, as struct fabric_registry has it. */
json_t *fabric_ask(const struct settings *settings, const char *name, GError **error);
