#include "jobs/list.h"

#include "jobs/adopt.h"
#include "jobs/capacity.h"
#include "jobs/cleaning.h"
#include "jobs/doctor.h"
#include "jobs/enforce.h"
#include "jobs/fabric_show.h"
#include "jobs/fabrics.h"
#include "jobs/gpumap.h"
#include "jobs/links.h"
#include "jobs/log.h"
#include "jobs/maintenance.h"
#include "jobs/mode.h"
#include "jobs/partitions.h"
#include "jobs/pod_check.h"
#include "jobs/pod_plan.h"
#include "jobs/reach.h"
#include "jobs/repair.h"
#include "jobs/report.h"
#include "jobs/selftest.h"
#include "jobs/setup.h"
#include "jobs/status.h"
#include "jobs/sync.h"
#include "jobs/tenant.h"
#include "jobs/tenant_devices.h"
#include "jobs/tenant_view.h"
#include "jobs/unfit.h"
#include "jobs/usage.h"
#include "jobs/verify.h"
#include "jobs/why.h"
#include "jobs/wiring_approve.h"
#include "jobs/wiring_discover.h"
#include "jobs/wiring_export.h"
#include "jobs/wiring_import.h"
#include "jobs/wiring_remove.h"

const struct job_type *const all_jobs[] = {
    /* clang-format off */
    &status_job,
    &why_job,
    &capacity_job,
    &list_job,
    &activate_job,
    &deactivate_job,
    &audit_job,
    &exec_job,
    &gpumap_job,
    &sync_job,
    &verify_job,
    &reach_job,
    &links_job,
    &log_job,
    &report_job,
    &usage_job,
    &doctor_job,
    &repair_job,
    &setup_job,
    &selftest_job,
    &pod_plan_job,
    &pod_check_job,
    &wiring_import_job,
    &wiring_approve_job,
    &wiring_export_job,
    &wiring_discover_job,
    &wiring_remove_job,
    &fabric_add_job,
    &fabric_list_job,
    &fabric_enforce_job,
    &fabric_show_job,
    &fabric_remove_job,
    &adopt_job,
    &mode_job,
    &maintenance_start_job,
    &maintenance_end_job,
    &maintenance_list_job,
    &unfit_list_job,
    &unfit_clear_job,
    &cleaning_run_job,
    &cleaning_release_job,
    &tenant_create_job,
    &tenant_list_job,
    &tenant_show_job,
    &tenant_update_job,
    &tenant_assign_job,
    &tenant_release_job,
    &tenant_suspend_job,
    &tenant_resume_job,
    &tenant_delete_job,
    NULL,
    /* clang-format on */
};

const struct job_type *
jobs_find(const char *name)
{
    for (const struct job_type *const *type = all_jobs; *type; type++) {
        if (g_str_equal((*type)->name, name)) {
            return *type;
        }
    }
    return NULL;
}

const struct job_type *
jobs_find_by_words(const char *const *words, int *used)
{
    if (!words[0] || strchr(words[0], ' ')) {
        return NULL;
    }

    const struct job_type *type = jobs_find(words[0]);
    g_autofree char *two = g_strjoin(" ", words[0], words[1], NULL);

    *used = type ? 1 : 2;
    return type ? type : jobs_find(two);
}

struct job_call *
jobs_call_from_command(const json_t *command, const char *input, GError **error)
{
    g_autofree const char **words = g_new0(const char *, json_array_size(command) + 1);
    int used = 0;

    for (size_t i = 0; i < json_array_size(command); i++) {
        words[i] = json_string_value(json_array_get(command, i));
        if (!words[i]) {
            error_set(error, ERROR_USAGE, "word %zu of the command is not a text", i + 1);
            return NULL;
        }
    }

    const struct job_type *type = jobs_find_by_words(words, &used);

    if (!type) {
        error_set(error, ERROR_USAGE, "'%.80s' is not a command", words[0] ? words[0] : "");
        return NULL;
    }

    struct job_call *call = job_call_from_words(type, words + used, error);

    if (call) {
        call->input = g_strdup(input);
    }
    return call;
}
