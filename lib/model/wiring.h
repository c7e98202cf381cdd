/* The cable from a NIC to a leaf port or to an InfiniBand switch. */
#pragma once

#include "model/guid.h"
#include "model/pci.h"

#define WIRING_MAX_ROWS 256 /* For one host. */

/* Access and trunk ports are north-south. */
enum role {
    ROLE_EAST_WEST,
    ROLE_ACCESS,
    ROLE_TRUNK,
    ROLE_INFINIBAND
};

extern const char *const role_names[];

/* The members that its role has no use for are empty. */
struct wire {
    pci_address_t address;
    enum role role;
    guid_t guid;
    char *peer; /* The InfiniBand switch's port, if it is known. */
    char *leaf; /* An IP address in canonical form. */
    char *port; /* swpN or swpNsM. */
    char *nic_ip;
    char *gateway; /* The leaf's end of the /31, with "/31". */
    char *problem; /* Set if the row cannot be used; the members above may then be NULL. */

    /* The values for writing them out: canonical if they can be, else as given. */
    struct {
        char *nic_ip, *leaf, *port, *guid, *mode;
    } spelt;
};

/* Checks the SPX_* values of one device, any of which may be NULL. */
struct wire *wire_new(pci_address_t address, const char *nic_ip, const char *leaf,
                      const char *port);
struct wire *wire_new_north_south(pci_address_t address, const char *mode, const char *leaf,
                                  const char *port);
struct wire *wire_new_infiniband(pci_address_t address, const char *guid, const char *peer);
void wire_free(void *wire);

/* How reports name its port: as wiring_port_key(), or by its GUID.  NULL if it has neither. */
char *wire_key(const struct wire *wire);

/* All its values on one line; NULL for NULL. */
char *wire_describe(const struct wire *wire);

/* Appends 'wire', which it takes.  An exact repeat is dropped; rows that contradict each other
 * both get a problem. */
void wiring_add(GPtrArray *wires, struct wire *wire);
struct wire *wiring_find(const GPtrArray *wires, pci_address_t address);

/* The one spelling of each; NULL if the text is not one. */
char *wiring_canonical_leaf(const char *text);
char *wiring_canonical_port(const char *text);

/* "192.0.2.1 swp1": how reports name a port. */
char *wiring_port_key(const char *leaf, const char *port);

/* Makes the row unusable, unless it is already. */
void wire_blame(struct wire *wire, const char *problem);

/* Spectrum-X gives the NIC the even address. */
bool wire_has_odd_address(const struct wire *wire);
