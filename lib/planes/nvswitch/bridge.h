/* The bridge of a B200 or B300 board.  Its NVSwitches are not on the PCI bus, and are managed
 * through InfiniBand functions that have the ids of an ordinary adapter.  Their vital product data
 * (VPD) tells them apart, and only root can read that. */
#pragma once

#include "model/facts.h"
#include "planes/nvswitch/sysfs.h"
#include "util/json.h"

#define FIND_BRIDGE_COMMAND "sudo " PKGLIBEXECDIR "/fabricmanager --find-bridge"

enum vpd_mark {
    VPD_UNMARKED,
    VPD_MARKED,
    VPD_UNREADABLE
};

enum vpd_mark bridge_read_mark(const guint8 *vpd, size_t length);

/* Returns {ADDRESS: "bridge" | "adapter" | "unreadable"} for the inventory's adapters.  A function
 * is the bridge's if it, or another of its device, is marked.  It fails if none is. */
json_t *bridge_survey(const char *directory, const struct inventory *inventory, GError **error);

/* Adds the bridge of a survey, which may be empty, to the inventory's switches. */
void bridge_add_to_inventory(struct inventory *inventory, const json_t *survey);

/* Adds to 'facts', which have their switches, the adapters that the survey leaves in doubt.  With
 * no survey at all, a Service VM of the site's own has settled that by what it holds. */
void bridge_add_doubts(struct facts *facts, const struct inventory *inventory,
                       const json_t *survey);
