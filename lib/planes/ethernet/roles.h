/* The wiring rows of leaf ports.  East-west ports are routed; access and trunk ports are
 * north-south, and bridged. */
#pragma once

#include "model/wiring.h"

extern const struct port_role east_west_role;
extern const struct port_role access_role;
extern const struct port_role trunk_role;

/* The leaf's end of an east-west port, with "/31" or "/64"; else NULL.  The text lasts for ever. */
const char *wire_gateway(const struct wire *wire);

bool wire_is_ipv6(const struct wire *wire);

/* These check the values of one device, any of which may be NULL. */
struct wire *wire_new(pci_address_t address, const char *nic_ip, const char *leaf,
                      const char *port);
struct wire *wire_new_north_south(pci_address_t address, const char *mode, const char *leaf,
                                  const char *port);

/* The one spelling; NULL if the text is not one port. */
char *wiring_canonical_port(const char *text);

/* Spectrum-X gives the NIC the even address of a /31. */
bool wire_has_odd_address(const struct wire *wire);
