#include "planes/ethernet/settings.h"

#define KEYS_OF struct ethernet_config

static const struct key keys[] = {
    TEXT_KEY(leaf_user, "onefabric", "[\\w.-]+", "a user name"),
    NUMBER_KEY(leaf_ssh_port, "22", 65535),
    CHOICE_KEY(leaf_api, "rest", "rest|cli"),
    CHOICE_KEY(leaf_warnings, "refuse", "refuse|accept"),
    NUMBER_KEY(leaf_logins_per_minute, "50", 1000000),
    CHOICE_KEY(rail_only, "no", "no|yes"),
    TEXT_KEY(vrf_fragment, "", "|/.*", "an absolute path"),
    TEXT_KEY(isolating_acls, "", "[\\w., -]*", "a list of names of ACLs"),
    POOL_KEY(vni_pool, "100000-199999"),
    POOL_KEY(vlan_pool, ""),
    POOL_KEY(l2vni_pool, "200000-299999"),
    NUMBER_KEY(rail_prefix, "15", 30),
    NUMBER_KEY(plane_prefix, "12", 30),
    TEXT_KEY(guest_mtu, "9000",
             "off|12[89]\\d|1[3-9]\\d\\d|[2-8]\\d{3}|9[01]\\d\\d|920\\d|921[0-6]",
             "a number from 1280 to 9216, or off"),
    TEXT_KEY(guest_traffic_class, "96", "off|[1-9]?\\d|1\\d\\d|2[0-4]\\d|25[0-5]",
             "a number from 0 to 255, or off"),
    {0},
};

const struct settings_section ethernet_settings = {.keys = keys,
                                                   .size = sizeof(struct ethernet_config)};

const struct ethernet_config *
ethernet_config(const struct settings *settings)
{
    return settings_section(settings, &ethernet_settings);
}
