/* The Ethernet plane's keys in onefabric.conf.  docs/configuration.md explains them. */
#pragma once

#include "util/settings.h"

enum leaf_api {
    LEAF_API_REST,
    LEAF_API_CLI
};
enum leaf_warnings {
    WARNINGS_REFUSE,
    WARNINGS_ACCEPT
};

struct ethernet_config {
    char *leaf_user;
    int leaf_ssh_port;
    int leaf_api;
    int leaf_warnings;
    int leaf_logins_per_minute;
    int rail_only;
    char *vrf_fragment; /* A path, or empty. */
    char *isolating_acls;

    char *vni_pool;
    char *vlan_pool;
    char *l2vni_pool;

    int rail_prefix;
    int plane_prefix;
    char *guest_mtu; /* These two are a number, or "off". */
    char *guest_traffic_class;
};

const struct ethernet_config *ethernet_config(const struct settings *settings);
