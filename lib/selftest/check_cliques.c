/* What the guests' drivers say of GPUs that are joined across hosts. */
#include "selftest/checks.h"
#include "selftest/guest.h"
#include "util/each.h"
#include "util/text.h"

#define QUERY "platform.gpu_fabric_guid,fabric.clusterUuid,fabric.cliqueId"

/* The clique of the probe's GPU, interned; NULL if that is the step's problem. */
static const char *
read_clique(const struct guest_probe *probe, struct test_step *step)
{
    const struct seat_port *port = probe->port;
    const struct port_role *role = wire_role(port->wire);
    g_auto(GStrv) words = g_regex_split_simple("[, ]+", probe->output, 0, 0);
    char **row = words;

    if (probe->status != 0) {
        step_doubt(step, "nvidia-smi fails in VM %d: %s", port->seat->vm_id, probe->output);
        return NULL;
    }
    while (*row && !role->is_named(port->wire, *row)) {
        row++;
    }
    if (g_strv_length(row) < 3) {
        step_fail(step, "VM %d does not see the UID of %s; import that tray's GPUs again (%s)",
                  port->seat->vm_id, seat_port_name(port), probe->output);
    } else if (!g_uuid_string_is_valid(row[1]) || !text_matches("[1-9][0-9]*", row[2])) {
        step_fail(step, "%s is in no clique; run 'onefabric doctor --vm %d'", seat_port_name(port),
                  port->seat->vm_id);
    } else if (g_ascii_strcasecmp(row[1], role->island(port->wire)) != 0) {
        step_fail(step, "%s is in the cluster %s, and its wiring says %s", seat_port_name(port),
                  row[1], role->island(port->wire));
    } else {
        return g_intern_string(row[2]);
    }
    return NULL;
}

void
check_cliques(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();
    const char *cliques[2] = {NULL, NULL};

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (role_is_gpu(wire_role(port->wire))) {
            probes_add(probes, port, NULL,
                       "nvidia-smi --query-gpu=" QUERY " --format=csv,noheader");
        }
    }
    if (!probes_send(test, probes, step)) {
        return;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        const char *clique = read_clique(probe, step);
        int tenant = probe->port->seat->tenant;

        if (!clique) {
            continue;
        }
        if (clique == cliques[!tenant]) {
            step_fail(step, "%s is in the clique %s, as is a GPU of the other tenant",
                      seat_port_name(probe->port), clique);
        } else if (cliques[tenant] && clique != cliques[tenant]) {
            step_fail(step, "%s is in the clique %s, and another GPU of its tenant in %s",
                      seat_port_name(probe->port), clique, cliques[tenant]);
        } else {
            cliques[tenant] = clique;
        }
    }
    if (cliques[0] && cliques[1]) {
        step_pass(step, "%u GPUs have their wiring's UIDs; the tenants' cliques are %s and %s",
                  probes->len, cliques[0], cliques[1]);
    }
}
