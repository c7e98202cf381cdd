/* An IPv4 or IPv6 address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ip_address {
    int bits;          /* 32 or 128. */
    uint8_t bytes[16]; /* In network order; those that are not used are 0. */
};

struct ip_text {
    char text[46];
};

/* NULL is no address. */
bool ip_parse(const char *text, struct ip_address *address);

/* Its one spelling. */
struct ip_text ip_format(struct ip_address address);

/* Whether an interface can have it: it is not unspecified, loopback or multicast. */
bool ip_is_unicast(struct ip_address address);
bool ip_is_odd(struct ip_address address);

/* The other end of its cable: of its /31, or with IPv6 ::2 for ::1 and the reverse. */
struct ip_address ip_peer(struct ip_address address);

/* With all but the first 'length' bits cleared. */
struct ip_address ip_network(struct ip_address address, int length);
