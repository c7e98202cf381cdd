/* adopt. */
#include "tenant/adopt.h"

#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "one/objects.h"
#include "tenant/pkeys.h"

static bool
read_attribution(const struct context *context, struct attribution *attribution, GError **error)
{
    const struct options *options = &context->options;

    *attribution = (struct attribution){options->vrf, -1, -1, 0};
    if ((options->vrf && options->pkey) ||
        ((options->user || options->group) &&
         (!(options->vrf || options->pkey) || (options->user && options->group)))) {
        return fail(error, ERROR_USAGE, "give --vrf or --pkey with one of --user and --group");
    }
    if (options->pkey && (!pkey_parse(options->pkey, &attribution->pkey) || !attribution->pkey)) {
        return fail(error, ERROR_USAGE, "'%s' is not a PKey like 0x0010", options->pkey);
    }
    return (!options->user ||
            one_find(context->one, ONE_USER, options->user, &attribution->uid, error)) &&
           (!options->group ||
            one_find(context->one, ONE_GROUP,
                     *options->group || !options->vrf ? options->group : options->vrf,
                     &attribution->gid, error));
}

static bool
is_adopted(const json_t *row)
{
    return g_str_equal(json_text_at(row, "action"), "adopt");
}

/* The VRFs come first, so that a PKey joins the tenant that its owner's VRF makes. */
static json_t *
make_plan(const struct context *context, const struct sync *sync,
          const struct attribution *attribution, GError **error)
{
    g_autoptr(json_t) rows = attribution->pkey
                                 ? json_array()
                                 : adopt_plan(context->settings, context->one, attribution, error);
    bool with_pkeys = attribution->pkey || (!attribution->vrf && context->settings->fabrics->len);
    g_autoptr(json_t) pkeys =
        rows && with_pkeys ? pkeys_plan(sync, attribution, error) : json_array();

    return json_array_extend(rows, pkeys) == 0 ? g_steal_pointer(&rows) : NULL;
}

enum exit_status
command_adopt(const struct context *context, GError **error)
{
    const char *const columns[] = {
        "action", "tenant", "vni",
        "vrfs",   "owner",  "vnet",
        "ports",  "detail", context->settings->fabrics->len ? "pkey" : NULL,
        NULL};
    struct sync sync = command_sync_of(context);
    struct attribution attribution;
    g_autoptr(json_t) rows = read_attribution(context, &attribution, error)
                                 ? make_plan(context, &sync, &attribution, error)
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
        const char *pkey = json_text_at(row, "pkey");
        g_autofree char *grant =
            pkey ? g_strdup_printf("PKey %s for %s", pkey, json_text_at(row, "owner"))
                 : g_strdup_printf("VNI %d and VRF %s for %s", json_int_at(row, "vni", 0),
                                   json_text_at(row, "vrfs"), json_text_at(row, "owner"));

        if (!is_adopted(row)) {
            continue;
        }
        if (pkey ? !pkeys_apply(&sync, row, error) : !adopt_apply(context->one, row, error)) {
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
