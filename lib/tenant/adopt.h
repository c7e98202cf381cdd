/* Turning the VRFs that an operator made into tenants. */
#pragma once

#include "one/client.h"
#include "util/json.h"
#include "util/settings.h"

/* The operator's word on whose one VRF or PKey is.  Ids are -1 unless given. */
struct attribution {
    const char *vrf;
    int uid;
    int gid;
    int pkey;
};

/* Reads every wired leaf, and returns a row for each VNI that a VRF has there:
 * {"action": "adopt" | "keep" | "leave", "tenant", "vni", "vrfs", "user", "group", "owner", "vnet",
 * "ports", "detail"}.  A leaf that cannot be read fails it all. */
json_t *adopt_plan(const struct settings *settings, struct one *one,
                   const struct attribution *attribution, GError **error);

/* Stores a row whose action is "adopt". */
bool adopt_apply(struct one *one, const json_t *row, GError **error);
