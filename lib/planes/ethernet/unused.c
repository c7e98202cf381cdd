#include "planes/ethernet/unused.h"

#include "planes/ethernet/bridge.h"
#include "planes/ethernet/networks.h"
#include "util/each.h"

static json_t *
objects_of_kind(const json_t *root, const char *kind)
{
    return json_at(root, g_str_equal(kind, "vrf") ? "vrf" : VLAN_BRIDGE "/vlan");
}

GPtrArray *
unused_report(const char *address, const struct host *host, const struct patch *patch,
              GPtrArray *report)
{
    static const char *const kinds[] = {"vrf", "vlan"};
    GPtrArray *findings = g_ptr_array_new();
    const char *name = NULL;
    json_t *value = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        json_object_foreach (objects_of_kind(patch->nulls, kinds[i]), name, value) {
            g_autofree char *device = g_strdup_printf("%s %s %s", address, kinds[i], name);
            struct finding *finding = report_add(report, ETHERNET_PLANE, host, NULL, device);

            finding->found = g_strdup("unused");
            finding->wanted = g_strdup("removed");
            finding->verdict = VERDICT_DRIFT;
            finding->outcome = OUTCOME_PLANNED;
            g_ptr_array_add(findings, finding);
        }
    }
    return findings;
}

void
unused_check_gone(const GPtrArray *findings, const struct tree *tree)
{
    FOR_EACH (struct finding, finding, findings) {
        g_auto(GStrv) words = g_strsplit(finding->device, " ", 3);

        if (json_object_get(objects_of_kind(tree->root, words[1]), words[2])) {
            finding_fail(finding, "it is still there after the apply; look at the leaf's syslog");
        } else {
            finding->outcome = OUTCOME_DONE;
        }
    }
}
