/* The roles and networks of all planes, and the questions to all planes that need no I/O.
 *
 * A program that uses this is linked with every plane and its libraries.  Those that run on a host
 * must do without it. */
#pragma once

#include "model/plane.h"

/* struct port_role, in the order of the planes; struct network_kind, by their 'order'. */
const GPtrArray *catalog_roles(void);
const GPtrArray *catalog_networks(void);

/* Its place in catalog_roles(). */
int role_index(const struct port_role *role);

/* A set of networks is a mask of these. */
unsigned network_bit(const struct network_kind *network);

/* NULL if there is none. */
const struct plane *catalog_find_plane(const char *name);

/* The name of the plane that joins a host's GPUs, which doctor and repair look after; or NULL. */
const char *catalog_gpu_plane(void);

/* Whether a finding's plane, which may be NULL, is one whose fabric ends at the host. */
bool plane_is_within_host(const char *name);

/* The strongest claim of any plane to a device. */
struct device_claim catalog_claim(const struct settings *settings, const struct host *host,
                                  const struct facts *facts, pci_address_t address,
                                  struct pci_id id);

/* One role for each vector that a host's template can have; its 'parse' reads such a row. */
const GPtrArray *catalog_vectors(void);

/* Reads an approved row, which has the name of its role in ROLE. */
struct wire *wire_parse_approved(pci_address_t address, const struct attributes *row);

/* Sets "role" in 'row', and every role's columns: to null where this one has no value.  Those
 * of a GPU's role are only in its own rows. */
void wire_export(const struct wire *wire, json_t *row);

/* Ports with one key are changed in one transaction.  The row must have no problem. */
char *wire_batch_key(const struct host *host, const struct wire *wire);
