#include "bridge.h"

#include <stdio.h>
#include <unistd.h>

#include "../remotes/host/session.h"
#include "planes/nvswitch/bridge.h"
#include "util/account.h"

static void
print_survey(json_t *survey)
{
    const char *address = NULL;
    json_t *kind = NULL;

    json_object_foreach (survey, address, kind) {
        if (g_str_equal(json_string_value(kind), "bridge")) {
            printf("%s is a function of the bridge to the NVSwitches\n", address);
        } else if (g_str_equal(json_string_value(kind), "unreadable")) {
            fprintf(
                stderr,
                "onefabric: the VPD of %s cannot be read, so it may be of the bridge; look at 'sudo lspci -vvs %s'\n",
                address, address);
        }
    }
}

bool
find_and_record_bridge(GError **error)
{
    g_autoptr(inventory_t) inventory = inventory_read(SYSFS_PCI_DEVICES, error);

    if (!inventory || !inventory->has_bridge) {
        return inventory != NULL;
    }
    if (geteuid() != 0) {
        return fail(error, ERROR_USAGE, "only root can read VPD; run '" FIND_BRIDGE_COMMAND "'");
    }

    g_autoptr(json_t) survey = bridge_survey(SYSFS_PCI_DEVICES, inventory, error);

    if (!survey || !account_become_oneadmin(false, error) ||
        !session_write_state(STATE_BRIDGE, survey, error)) {
        return false;
    }
    print_survey(survey);
    session_wake_monitor(false);
    return true;
}
