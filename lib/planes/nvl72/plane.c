#include "planes/list.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/roles.h"
#include "util/each.h"

#define NOT_YET "this release cannot partition an NVLink domain"

static void
converge(const struct plane_run *run, GPtrArray *report)
{
    FOR_EACH (struct target, target, run->targets) {
        FOR_EACH (struct want, want, target->wants) {
            if (want->plane == &nvl72_plane && want->in_scope) {
                finding_fail(
                    report_add(report, NVL72_PLANE, target->snapshot->host, want, want->wire->key),
                    NOT_YET);
            }
        }
    }
}

static void
observe(const struct settings *settings G_GNUC_UNUSED, const GPtrArray *hosts,
        struct observation *observation)
{
    FOR_EACH (struct host, host, hosts) {
        if (host_has_port_on(host, &nvl72_plane)) {
            observation_miss(observation, NVL72_PLANE, true, NOT_YET);
            return;
        }
    }
}

static bool
used_numbers(const struct settings *settings G_GNUC_UNUSED, const GPtrArray *hosts G_GNUC_UNUSED,
             bool to_allocate G_GNUC_UNUSED, struct number_sets *used G_GNUC_UNUSED,
             bool *later G_GNUC_UNUSED, GError **error)
{
    return fail(error, ERROR_FAILED, NOT_YET);
}

static char *
batch_key(const struct host *host G_GNUC_UNUSED, const struct wire *wire)
{
    return g_strdup(wire_domain_uuid(wire));
}

const struct plane nvl72_plane = {
    .name = NVL72_PLANE,
    .roles = (const struct port_role *const[]){&nvlink_role, NULL},
    .networks = (const struct network_kind *const[]){&nvlink_network, NULL},
    .batch_key = batch_key,
    .converge = converge,
    .observe = observe,
    .used_numbers = used_numbers,
};
