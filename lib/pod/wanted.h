/* What a switch is to be set to, as data, in the words of a release. */
#pragma once

#include "pod/pod.h"
#include "pod/release.h"
#include "util/json.h"

#define PARKING_VRF "spxpark"

enum pod_topic {
    POD_TOPIC_NAME,
    POD_TOPIC_BREAKOUT,
    POD_TOPIC_LINK, /* A port between switches is up. */
    POD_TOPIC_MTU,
    POD_TOPIC_PARKING, /* How a host's port starts.  A sync changes that, so never compare it. */
    POD_TOPIC_ROCE,
    POD_TOPIC_ROCE_TUNING, /* The pools and the PFC watchdog. */
    POD_TOPIC_ADAPTIVE_ROUTING,
    POD_TOPIC_BGP,
    POD_TOPIC_EVPN,
    POD_TOPIC_DSCP,
    POD_TOPIC_ACCESS, /* SSH and the API are closed to tenants. */
};

/* One 'nv set' line. */
struct pod_setting {
    enum pod_topic topic;
    char *path;           /* As json_at() takes it: "interface/swp1s0/link/mtu". */
    char *value;          /* The last word: a value, or a member of the set at 'path'. */
    struct pod_port port; /* The interface that it is about; empty if none. */
    bool is_default;      /* It holds where the configuration has nothing at 'path'. */
    bool disturbs;        /* To change it on a switch in use loses packets. */
};

/* Each returns an array of struct pod_setting.  'release' is a RELEASE(). */

/* All of a planned switch, but for the account.  Its release is release_number(device->release). */
GPtrArray *pod_wanted(const struct pod *pod, const struct pod_switch *device, int release);

/* What a switch of any pod needs, whatever its plan: RoCE and BGP turned on, and on a leaf EVPN and
 * VXLAN with its DSCP. */
GPtrArray *pod_wanted_of_any(enum pod_role role, int release);

/* "nv set interface swp1s0 link mtu 9216", without a line end. */
char *pod_setting_line(const struct pod_setting *setting);

/* 'applied' is the configuration, with one key for each interface. */
bool pod_setting_holds(const struct pod_setting *setting, const json_t *applied);
