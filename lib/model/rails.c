#include "model/rails.h"

#include "util/each.h"

static bool
is_on_same_rail(const struct wire *a, const struct wire *b)
{
    if (wire_role(a) != wire_role(b)) {
        return false;
    }
    if (!wire_role(a)->has_rail_planes) {
        return a->address == b->address;
    }
    return pci_same_slot(a->address, b->address);
}

int
wire_rail_plane(const GPtrArray *wires, const struct wire *wire)
{
    int plane = 0;

    FOR_EACH (struct wire, other, wires) {
        plane += other->address < wire->address && is_on_same_rail(other, wire);
    }
    return plane;
}

int
wire_rail(const GPtrArray *wires, const struct wire *wire)
{
    int rail = 0;

    FOR_EACH (struct wire, other, wires) {
        rail += wire_role(other) == wire_role(wire) && other->address < wire->address &&
                !is_on_same_rail(other, wire) && wire_rail_plane(wires, other) == 0;
    }
    return rail;
}

int
wire_count_rail_planes(const GPtrArray *wires, const struct wire *wire)
{
    int count = 1;

    FOR_EACH (struct wire, other, wires) {
        count += other->address != wire->address && is_on_same_rail(other, wire);
    }
    return count;
}

char *
wire_rail_name(const GPtrArray *wires, const struct wire *wire)
{
    if (wire_count_rail_planes(wires, wire) == 1) {
        return g_strdup_printf("rail %d", wire_rail(wires, wire));
    }
    return g_strdup_printf("rail %d plane %d", wire_rail(wires, wire),
                           wire_rail_plane(wires, wire));
}

bool
wiring_has_nic_at(const GPtrArray *wires, pci_address_t address)
{
    FOR_EACH (struct wire, wire, wires) {
        if (!role_is_gpu(wire_role(wire)) && pci_same_slot(wire->address, address)) {
            return true;
        }
    }
    return false;
}

GArray *
wiring_siblings(const GPtrArray *wires, pci_address_t address)
{
    g_autoptr(GArray) functions = pci_set_new();
    GArray *siblings = pci_set_new();

    if (wiring_has_nic_at(wires, address)) {
        pci_set_add_slot(functions, address);
    }
    FOR_EACH_VALUE (pci_address_t, function, functions) {
        if (*function != address) {
            pci_set_add(siblings, *function);
        }
    }
    return siblings;
}
