#include "jobs/repair.h"

#include <stdio.h>

#include "print.h"

static void
print_host(const json_t *host)
{
    const char *outcome = json_text_at(host, "outcome");
    const char *escalation = json_text_at(host, "escalation");
    const char *instead = json_text_at(host, "instead");
    const json_t *plan = json_at(host, "plan");

    printf("%s: %s: %s\n", json_text_at(host, "name"), outcome, json_text_at(host, "detail"));
    if (g_str_equal(outcome, "planned")) {
        for (size_t i = 0; i < json_array_size(plan); i++) {
            printf("  %2zu. %s\n", i + 1, json_string_value(json_array_get(plan, i)));
        }
    }
    if (instead) {
        printf("  To leave its VMs running instead: %s\n", instead);
    }
    if (escalation) {
        printf("  Escalate: %s\n", escalation);
    }
    if (g_str_equal(outcome, "cordoned")) {
        puts("  Repeat the repair to go on, or give it up with --abort.");
    }
}

static void
print_hosts(const json_t *hosts)
{
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        print_host(json_array_get(hosts, i));
    }
}

void
preview_repair(const struct job_call *call G_GNUC_UNUSED, const struct job_report *plan)
{
    print_hosts(json_at(plan->json, "hosts"));

    /* Before the progress on stderr, also in a pipe. */
    fflush(stdout);
}

/* The preview has shown the other hosts. */
void
print_repair(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct repair_result *result = (const void *)call->result;

    print_hosts(result->carried_out);
}
