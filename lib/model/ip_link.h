/* The addresses on a rail's cable.  With IPv4 they are the two of a /31.  With IPv6 the cable has a
 * /64, in which the NIC is ::1 and the leaf ::2.  ip_peer() gives the one from the other. */
#pragma once

#include "model/ip.h"

static inline bool
ip_is_v6(struct ip_address address)
{
    return address.bits == 128;
}

/* In fe80::/10. */
bool ip_is_link_local(struct ip_address address);

/* 31 or 64. */
int ip_link_length(struct ip_address address);

/* Reads a NIC's address, with or without that length.  Returns NULL, or what is wrong, in words
 * that follow the text in a sentence. */
const char *ip_link_read_nic(const char *text, struct ip_address *nic);

/* The NIC's address, from a leaf port's such as "192.0.2.1/31".  False if no rail has such. */
bool ip_link_find_nic(const char *port_address, struct ip_address *nic);

/* "2001:db8::2/64" for any spelling of an address with a length; any other text as it is. */
char *ip_link_canonical(const char *text);
