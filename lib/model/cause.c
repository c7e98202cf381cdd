#include "model/cause.h"

#include <glib.h>

static const struct cause_words causes[N_CAUSES] = {
    [CAUSE_HOST] = {"host", "out of service", "its host could not be checked", MOVE_ONEFABRIC},
    [CAUSE_NVLINK] = {"nvlink", "out of service", "NVLink is down on its host", MOVE_ONEFABRIC},
    [CAUSE_FABRIC] = {"fabric", "out of service", "the network of a NIC is down", MOVE_ONEFABRIC},
    [CAUSE_MAINTENANCE] = {"maintenance", "out of service", "its host or a port is in maintenance",
                           MOVE_ONEFABRIC},
    [CAUSE_CLEANING] = {"cleaning", "out of service", "a device is not yet cleaned",
                        MOVE_ONEFABRIC},
    [CAUSE_STATE] = {"state", "out of service", "OpenNebula and the host disagree about it",
                     MOVE_OPERATOR},
    [CAUSE_SETUP] = {"setup", "out of service", "a device is not set up for tenants",
                     MOVE_OPERATOR},
    [CAUSE_TAKEN] = {"taken", "full", "one of its devices is still in use", MOVE_OPERATOR},
    [CAUSE_DEVICES] = {"devices", "out of service", "it did not get the devices chosen for it",
                       MOVE_OPERATOR},
    [CAUSE_PARTITION] = {"partition", "cannot be met", "its GPUs form no NVSwitch partition",
                         MOVE_OWNER},
    [CAUSE_SIZE] = {"size", "cannot be met", "no NVSwitch partition has that many GPUs",
                    MOVE_OWNER},
    [CAUSE_NETWORK] = {"network", "not allowed", "its tenant has no network for one of its devices",
                       MOVE_OPERATOR},
    [CAUSE_TENANT] = {"tenant", "not allowed", "its owner and vNets select no single tenant",
                      MOVE_OPERATOR},
    [CAUSE_ASSIGNED] = {"assigned", "not allowed", "a device is assigned to another tenant",
                        MOVE_OWNER},
    [CAUSE_RESERVED] = {"reserved", "not allowed", "no tenant may have one of its devices",
                        MOVE_OWNER},
    [CAUSE_SUSPENDED] = {"suspended", "not allowed", "its tenant is suspended, or not yet active",
                         MOVE_OPERATOR},
};

const struct cause_words *
cause_words(enum refusal_cause cause)
{
    g_assert(cause > CAUSE_NONE && cause < N_CAUSES);
    return &causes[cause];
}

enum refusal_cause
cause_named(const char *name)
{
    for (enum refusal_cause cause = CAUSE_NONE + 1; cause < N_CAUSES; cause++) {
        if (g_strcmp0(causes[cause].name, name) == 0) {
            return cause;
        }
    }
    return CAUSE_NONE;
}

bool
cause_passes(enum refusal_cause cause)
{
    return causes[cause].move == MOVE_ONEFABRIC;
}

char *
cause_headline(enum refusal_cause cause)
{
    static const char *const advice[] = {
        [MOVE_ONEFABRIC] = "a boot is retried later",
        [MOVE_OWNER] = "ask for other devices",
        [MOVE_OPERATOR] = "ask an operator",
    };
    const struct cause_words *words = cause_words(cause);

    return g_strdup_printf("%s: %s; %s.", words->kind, words->text, advice[words->move]);
}
