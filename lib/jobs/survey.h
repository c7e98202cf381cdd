/* What 'verify' and 'sync' share: reading the selected hosts' devices, and reporting on them. */
#pragma once

#include "jobs/selection.h"

struct survey {
    struct sync sync;
    GPtrArray *hosts;
    GPtrArray *report;
    json_t *not_covered; /* The names of the hosts that were not looked at, or not in full. */

    /* As in struct sighting. */
    const json_t *repeated_paths;
    const gint64 *holds_from;
};
typedef struct survey survey_t;

/* 'survey' is zeroed, and needs survey_clear() even after a failure.  With 'with_evidence' its sync
 * gets an observation in which the hosts have been witnessed. */
bool survey_take(const struct job_context *context, const struct host_selection *selection,
                 bool with_evidence, struct survey *survey, GError **error);
void survey_clear(struct survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey_t, survey_clear)

/* For its 'not_covered'.  The keys of 'all_names' are the hosts that have devices; it may be NULL
 * if the survey has them all. */
json_t *survey_list_not_covered(const struct survey *survey, json_t *all_names);

/* Adds to 'report' what is wrong with the tenants' vNets, for the same hosts. */
void survey_vnets(const struct survey *survey, const struct host_selection *selection, bool repair,
                  GPtrArray *report);

struct finding_counts {
    int done;
    int planned;
    int leaks;
    int faults; /* Other than leaks. */
    int unknown;
};

struct survey_result {
    struct job_report report;
    enum exit_status status; /* Of the findings. */
    struct finding_counts counts;
    const json_t *not_covered; /* As in struct survey; it is a part of the report. */
};

/* Fills in 'result' with 'findings', and returns their status. */
enum exit_status survey_conclude(const struct survey *survey, const GPtrArray *findings,
                                 const char *const *columns, struct survey_result *result);
