#include "placement/guest_planes.h"

#include "model/rails.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "util/each.h"

/* NULL unless the row is one of several planes. */
static const char *
address_on_plane(const struct host *host, const struct wire *wire)
{
    if (!wire || wire->problem || wire_count_rail_planes(host->wires, wire) < 2) {
        return NULL;
    }
    return wire_role(wire)->guest_address(wire);
}

static bool
has_planes(const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (address_on_plane(host, wire)) {
            return true;
        }
    }
    return false;
}

/* The name under which a context has that value, or NULL. */
static const char *
name_of(GHashTable *context, const char *wanted)
{
    GHashTableIter entries;
    void *name = NULL;
    void *value = NULL;

    g_hash_table_iter_init(&entries, context);
    while (g_hash_table_iter_next(&entries, &name, &value)) {
        if (g_strcmp0(value, wanted) == 0) {
            return name;
        }
    }
    return NULL;
}

static void
withhold(const struct vm *vm, const char *address, GHashTable *values)
{
    const char *name = name_of(values, address);

    if (!name && vm->lcm_state != LCM_RUNNING) {
        name = name_of(vm->context, address);
    }
    if (name) {
        g_hash_table_insert(values, g_strdup(name), g_strdup(""));
    }
}

bool
guest_planes_withhold(const struct placer *placer, const struct host *host,
                      const struct vm_needs *needs, GHashTable *values, GError **error)
{
    if (!has_planes(host)) {
        return true;
    }

    g_autoptr(GPtrArray) maintenance = one_read_maintenance(placer->one, error);

    FOR_EACH (struct request, request, needs->requests) {
        const struct wire *wire = wiring_find(host->wires, request->address);

        if (address_on_plane(host, wire) &&
            maintenance_find_rail_plane(maintenance, host->wires, wire)) {
            withhold(needs->vm, address_on_plane(host, wire), values);
        }
    }
    return maintenance != NULL;
}

static bool
is_untold(const struct host *host, const struct vm *vm, const GPtrArray *maintenance)
{
    FOR_EACH (struct request, request, vm->requests) {
        const struct wire *wire = wiring_find(host->wires, request->address);
        const char *address = address_on_plane(host, wire);

        if (address && !name_of(vm->context, address) &&
            !maintenance_find_rail_plane(maintenance, host->wires, wire)) {
            return true;
        }
    }
    return false;
}

static void
add_untold(const struct placer *placer, const struct host *host, const GPtrArray *maintenance,
           GArray *ids)
{
    FOR_EACH_VALUE (int, id, host->vm_ids) {
        g_autoptr(vm_t) vm = one_read_vm(placer->one, *id, NULL);

        if (vm && vm->context && vm->lcm_state == LCM_RUNNING && is_untold(host, vm, maintenance)) {
            g_array_append_val(ids, *id);
        }
    }
}

GArray *
guest_planes_list_untold(const struct placer *placer, const GPtrArray *hosts, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) maintenance = NULL;

    FOR_EACH (struct host, host, hosts) {
        if (!has_planes(host)) {
            continue;
        }
        if (!maintenance) {
            maintenance = one_read_maintenance(placer->one, error);
        }
        if (!maintenance) {
            return NULL;
        }
        add_untold(placer, host, maintenance, ids);
    }
    return g_steal_pointer(&ids);
}
