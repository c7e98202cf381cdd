/* Reading OpenNebula's objects. */
#pragma once

#include "model/snapshot.h"
#include "one/hosts.h"
#include "one/pool.h"

/* Turns an id or a name into the id of an object that exists.  Else ERROR_USAGE, or
 * ERROR_UNKNOWN if an object whose name cannot be read might be the one. */
bool one_find(struct one *one, enum one_kind kind, const char *id_or_name, int *id, GError **error);

/* Maps each id, as a pointer, to its name, which is NULL if it cannot be read. */
GHashTable *one_read_names(struct one *one, enum one_kind kind, GError **error);

/* Every vNet, without its leases.  One that is marked unreadable has only its id, name, owner
 * and VLAN; either number is -1 if it could not be read. */
GPtrArray *one_read_vnets(struct one *one, GError **error);

struct vm *one_read_vm(struct one *one, int id, GError **error);
struct vnet *one_read_vnet(struct one *one, int id, GError **error);

/* Adds the vNet to 'vnets' unless it is there.  One that oned cannot describe is marked so. */
bool one_add_vnet(struct one *one, GPtrArray *vnets, int id, GError **error);
