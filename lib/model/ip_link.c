#include "model/ip_link.h"

#include "util/text.h"

#define NO_LENGTH (-1)
#define NIC_NUMBER 1
#define LEAF_NUMBER 2

bool
ip_is_link_local(struct ip_address address)
{
    return ip_is_v6(address) && address.bytes[0] == 0xfe && (address.bytes[1] & 0xc0) == 0x80;
}

int
ip_link_length(struct ip_address address)
{
    return ip_is_v6(address) ? 64 : 31;
}

static bool
parse_with_length(const char *text, struct ip_address *address, int *length)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);

    *length = NO_LENGTH;
    return ip_parse(parts[0], address) &&
           (!parts[1] || text_to_int(parts[1], 0, address->bits, length));
}

static bool
has_number(struct ip_address address, uint8_t number)
{
    struct ip_address wanted = ip_network(address, ip_link_length(address));

    wanted.bytes[sizeof wanted.bytes - 1] = number;
    return memcmp(wanted.bytes, address.bytes, sizeof address.bytes) == 0;
}

static const char *
find_problem(struct ip_address nic)
{
    if (!ip_is_unicast(nic)) {
        return "is not a unicast address";
    }
    if (!ip_is_v6(nic)) {
        return NULL;
    }
    if (ip_is_link_local(nic)) {
        return "is link-local, so no leaf routes it";
    }
    if (has_number(nic, LEAF_NUMBER)) {
        return "is the leaf's end of its /64; the NIC has ::1";
    }
    return has_number(nic, NIC_NUMBER) ? NULL : "is not ::1 of a /64, which an IPv6 NIC must have";
}

const char *
ip_link_read_nic(const char *text, struct ip_address *nic)
{
    int length = 0;

    if (parse_with_length(text, nic, &length) &&
        (length == NO_LENGTH || length == ip_link_length(*nic))) {
        return find_problem(*nic);
    }
    return strchr(text, ':') ? "is not an IPv6 address of a /64"
                             : "is not an IPv4 address of a /31";
}

bool
ip_link_find_nic(const char *port_address, struct ip_address *nic)
{
    struct ip_address own;
    int length = 0;

    if (!parse_with_length(port_address, &own, &length) || length != ip_link_length(own)) {
        return false;
    }
    *nic = ip_peer(own);
    return !find_problem(*nic);
}

char *
ip_link_canonical(const char *text)
{
    struct ip_address address;
    int length = 0;

    if (!parse_with_length(text, &address, &length) || length == NO_LENGTH) {
        return g_strdup(text);
    }
    return g_strdup_printf("%s/%d", ip_format(address).text, length);
}
