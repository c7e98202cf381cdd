/* adopt. */
#include "tenant/adopt.h"

#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "one/objects.h"

static bool
read_attribution(const struct context *context, struct attribution *attribution, GError **error)
{
    const struct options *options = &context->options;

    *attribution = (struct attribution){options->vrf, -1, -1};
    if ((options->user || options->group) && (!options->vrf || (options->user && options->group))) {
        return fail(error, ERROR_USAGE, "give --vrf with one of --user and --group");
    }
    return (!options->user ||
            one_find(context->one, ONE_USER, options->user, &attribution->uid, error)) &&
           (!options->group ||
            one_find(context->one, ONE_GROUP, *options->group ? options->group : options->vrf,
                     &attribution->gid, error));
}

static bool
is_adopted(const json_t *row)
{
    return g_str_equal(json_text_at(row, "action"), "adopt");
}

enum exit_status
command_adopt(const struct context *context, GError **error)
{
    static const char *const columns[] = {"action", "tenant", "vni",    "vrfs", "owner",
                                          "vnet",   "ports",  "detail", NULL};
    struct attribution attribution;
    g_autoptr(json_t) rows = read_attribution(context, &attribution, error)
                                 ? adopt_plan(context->settings, context->one, &attribution, error)
                                 : NULL;
    size_t index = 0;
    json_t *row = NULL;
    int count = 0;

    if (!rows) {
        return STATUS_FAILED;
    }
    print_rows(context, "vrfs", rows, columns);
    json_array_foreach (rows, index, row) {
        count += is_adopted(row);
    }
    if (!count || context->options.dry_run) {
        return STATUS_OK;
    }
    if (!operator_agrees(context, "makes these tenants and changes no switch")) {
        error_set(error, ERROR_FAILED, "nothing was adopted; check the list, then add --yes");
        return STATUS_FAILED;
    }
    json_array_foreach (rows, index, row) {
        g_autofree char *grant =
            g_strdup_printf("VNI %d and VRF %s for %s", json_int_at(row, "vni", 0),
                            json_text_at(row, "vrfs"), json_text_at(row, "owner"));

        if (!is_adopted(row)) {
            continue;
        }
        if (!adopt_apply(context->one, row, error)) {
            return STATUS_FAILED;
        }
        audit_record(context->settings, context->actor, "tenant", "done",
                     &(struct finding){.host_id = -1,
                                       .vm_id = -1,
                                       .tenant = (char *)json_text_at(row, "tenant"),
                                       .wanted = grant,
                                       .detail = "adopted"});
    }
    print_summary(context,
                  "%d adopted. 'onefabric sync --dry-run' shows what enforcing would change.",
                  count);
    return STATUS_OK;
}
