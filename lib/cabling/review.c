#include "cabling/review.h"

#include "model/catalog.h"
#include "util/each.h"

/* Takes 'text'.  All GPUs of a host tend to have the same. */
static void
add_once(GPtrArray *warnings, const char *host, char *text)
{
    g_autofree char *warning = text ? g_strdup_printf("host %s: %s", host, text) : NULL;

    if (warning && !g_ptr_array_find_with_equal_func(warnings, warning, g_str_equal, NULL)) {
        g_ptr_array_add(warnings, g_steal_pointer(&warning));
    }
    g_free(text);
}

static void
explain_changes(const struct rewiring *rewiring, GPtrArray *warnings)
{
    FOR_EACH (struct wire, new, rewiring->wires) {
        const struct wire *old = wiring_find(rewiring->host->wires, new->address);
        const struct role_sheet *sheet = wire_role(new)->sheet;

        if (sheet && sheet->explain_change && old && wire_role(old) == wire_role(new) &&
            !old->problem && !new->problem) {
            add_once(warnings, rewiring->host->name, sheet->explain_change(old, new));
        }
    }
}

/* Copies of 'hosts' with the rows that they will have.  All else is shared. */
static GPtrArray *
foresee(const struct cabling_plan *plan, const GPtrArray *hosts)
{
    g_autoptr(GHashTable) wires = g_hash_table_new(NULL, NULL);
    GPtrArray *future = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        g_hash_table_insert(wires, (void *)rewiring->host, rewiring->wires);
    }
    FOR_EACH (struct host, host, hosts) {
        struct host *copy = g_memdup2(host, sizeof *host);

        if (g_hash_table_contains(wires, host)) {
            copy->wires = g_hash_table_lookup(wires, host);
        }
        g_ptr_array_add(future, copy);
    }
    return future;
}

static void
ask_fabric(const struct plane *plane, const struct settings *settings, const GPtrArray *hosts,
           GPtrArray *warnings)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_autoptr(json_t) ports =
        plane->discover(&(struct discovery){settings, hosts, none, false}, columns);

    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);

        if (json_text_at(port, "host")) {
            add_once(warnings, json_text_at(port, "host"), g_strdup(json_text_at(port, "detail")));
        }
    }
}

static void
check_gpus(const struct cabling_plan *plan, const struct settings *settings, GPtrArray *warnings)
{
    g_autoptr(GPtrArray) hosts = foresee(plan, plan->gpu_hosts);

    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (role_is_gpu(role) && role->plane->discover && hosts->len) {
            ask_fabric(role->plane, settings, hosts, warnings);
        }
    }
}

void
cabling_review(struct cabling_plan *plan, const struct settings *settings, const GPtrArray *hosts)
{
    if (plan->problems->len) {
        return;
    }

    g_autoptr(GPtrArray) future = foresee(plan, hosts);
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_PLANE (plane) {
        char *remark = plane->remark_wiring ? plane->remark_wiring(settings, future) : NULL;

        if (remark) {
            g_ptr_array_add(warnings, remark);
        }
    }
    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        explain_changes(rewiring, warnings);
    }
    check_gpus(plan, settings, warnings);

    /* Only the first of many warnings are shown. */
    g_ptr_array_extend_and_steal(warnings, plan->warnings);
    plan->warnings = warnings;
}
