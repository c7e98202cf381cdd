/* The cable from a SuperNIC to a leaf port. */
#pragma once

#include "model/pci.h"

#define WIRING_MAX_ROWS 256 /* For one host. */

struct wire {
    pci_address_t address;
    char *leaf; /* An IP address in canonical form. */
    char *port; /* swpN or swpNsM. */
    char *nic_ip;
    char *gateway; /* The leaf's end of the /31, with "/31". */
    char *problem; /* Set if the row cannot be used; the members above may then be NULL. */

    /* The three values for writing them out: canonical if they can be, else as given. */
    struct {
        char *nic_ip, *leaf, *port;
    } spelt;
};

/* Checks the SPX_* values of one device, any of which may be NULL. */
struct wire *wire_new(pci_address_t address, const char *nic_ip, const char *leaf,
                      const char *port);
void wire_free(void *wire);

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
