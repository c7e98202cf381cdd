#include "model/ip.h"

#include <arpa/inet.h>
#include <string.h>

static int
family_of(struct ip_address address)
{
    return address.bits == 32 ? AF_INET : AF_INET6;
}

bool
ip_parse(const char *text, struct ip_address *address)
{
    if (!text) {
        return false;
    }
    *address = (struct ip_address){.bits = strchr(text, ':') ? 128 : 32};
    return inet_pton(family_of(*address), text, address->bytes) == 1;
}

struct ip_text
ip_format(struct ip_address address)
{
    struct ip_text result = {""};

    inet_ntop(family_of(address), address.bytes, result.text, sizeof result.text);
    return result;
}

bool
ip_is_unicast(struct ip_address address)
{
    uint8_t first = address.bytes[0];

    if (address.bits == 32) {
        return first != 0 && first != 127 && first < 224;
    }
    return first != 0 && first != 0xff;
}

bool
ip_is_odd(struct ip_address address)
{
    return address.bytes[address.bits / 8 - 1] & 1;
}

struct ip_address
ip_peer(struct ip_address address)
{
    address.bytes[address.bits / 8 - 1] ^= address.bits == 32 ? 1 : 3;
    return address;
}

struct ip_address
ip_network(struct ip_address address, int length)
{
    for (int bit = length; bit < address.bits; bit++) {
        address.bytes[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
    }
    return address;
}
