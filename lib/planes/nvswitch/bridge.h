/* The bridge of a B200 or B300 board.  Its NVSwitches are not on the PCI bus, and are managed
 * through InfiniBand functions that have the ids of an ordinary adapter.  Their vital product data
 * (VPD) tells them apart, and only root can read that. */
#pragma once

#include "planes/nvswitch/sysfs.h"

#define FIND_BRIDGE_COMMAND "sudo " PKGLIBEXECDIR "/fabricmanager --find-bridge"

enum vpd_mark {
    VPD_UNMARKED,
    VPD_MARKED,
    VPD_UNREADABLE
};

enum vpd_mark bridge_read_mark(const guint8 *vpd, size_t length);

/* Those of the inventory's adapters that are marked, or share their device with one that is.  It
 * fails if there is none.  The others whose VPD cannot be read are added to 'unread'. */
GArray *bridge_find(const char *directory, const struct inventory *inventory, GArray *unread,
                    GError **error);

/* The adapters that are of the bridge's kind. */
GArray *bridge_candidates(const struct inventory *inventory);
