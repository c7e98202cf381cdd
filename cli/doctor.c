#include <stdio.h>

#include "doctor/findings.h"
#include "jobs/doctor.h"
#include "print.h"

void
print_doctor(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;
    const struct doctor_request *request = call->request;
    const json_t *hosts = json_at(report->json, "hosts");
    bool all_are_well = json_array_size(hosts) > 0;

    for (size_t i = 0; i < json_array_size(hosts); i++) {
        if (i > 0) {
            putchar('\n');
        }
        diagnosis_print(json_array_get(hosts, i));
        all_are_well &= g_str_equal(json_text_at(json_array_get(hosts, i), "status"), "ok");
    }
    if (all_are_well && !request->local && !request->output) {
        puts("This is no proof of isolation. 'onefabric verify' looks for leaks.");
    }
}
