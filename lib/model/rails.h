/* How a host's wired PCI functions make up NICs, rails and rail planes.
 *
 * A NIC is the functions with one PCI domain, bus and device.  Where a role has rail planes, its
 * NICs are the host's rails, and a NIC's wired functions are its planes.  Each port of another role
 * is a rail of its own, with only plane 0.  All count from 0, in the order of the PCI addresses.
 *
 * 'wires' are all rows of one host, in any order, and 'wire' is one of them. */
#pragma once

#include "model/wiring.h"

int wire_rail(const GPtrArray *wires, const struct wire *wire);
int wire_rail_plane(const GPtrArray *wires, const struct wire *wire);

/* How many planes its rail has on that host; at least 1. */
int wire_count_rail_planes(const GPtrArray *wires, const struct wire *wire);

/* "rail 3", or "rail 3 plane 1" if that rail has several. */
char *wire_rail_name(const GPtrArray *wires, const struct wire *wire);

/* Whether the function, wired or not, belongs to a NIC of which some function is wired. */
bool wiring_has_nic_at(const GPtrArray *wires, pci_address_t address);

/* The addresses that the other functions of its NIC would have, wired or not and present or not.
 * The set is empty unless wiring_has_nic_at(). */
GArray *wiring_siblings(const GPtrArray *wires, pci_address_t address);
