#include <stdio.h>

#include "doctor/findings.h"
#include "print.h"

void
print_doctor(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;
    const json_t *hosts = json_at(report->json, "hosts");

    for (size_t i = 0; i < json_array_size(hosts); i++) {
        if (i > 0) {
            putchar('\n');
        }
        diagnosis_print(json_array_get(hosts, i));
    }
}
