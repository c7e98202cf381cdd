#include <stdio.h>

#include "print.h"
#include "util/text.h"

void
print_pod_plan(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
               const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;
    const json_t *plan = report->json;
    g_autofree char *directory = text_one_line(json_text_at(plan, "directory"));

    print_report_table(report);
    printf("\n%s has the plan: %d host(s), %zu switches and %d cables.\n", directory,
           json_int_at(plan, "hosts", 0), json_array_size(report->rows),
           json_int_at(plan, "cables", 0));
    printf("It has slots for %d hosts. If more will come, give --final-hosts before you cable.\n",
           json_int_at(plan, "final_hosts", 0));
    printf("A full leaf has %d ports for hosts and %d uplinks.\n",
           json_int_at(plan, "leaf_host_ports", 0), json_int_at(plan, "leaf_uplinks", 0));
    if (!json_is_true(json_at(plan, "ipv6"))) {
        printf("Its addresses fit rail_prefix = %d and plane_prefix = %d in onefabric.conf.\n",
               json_int_at(plan, "rail_prefix", 0), json_int_at(plan, "plane_prefix", 0));
    }
    printf(
        "Next, pull the cables of cables.csv, run each script of switches/ on its switch, and run 'onefabric wiring import %s/cabling.csv'.\n",
        directory);
}
