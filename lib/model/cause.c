#include "model/cause.h"

#include <glib.h>

static const struct cause_words causes[N_CAUSES] = {
    [CAUSE_HOST] = {"host", "broken", "its host could not be checked", MOVE_ONEFABRIC},
    [CAUSE_NVLINK] = {"nvlink", "broken", "NVLink is out of service on its host", MOVE_ONEFABRIC},
    [CAUSE_FABRIC] = {"fabric", "broken", "the network of a NIC is out of service", MOVE_ONEFABRIC},
    [CAUSE_MAINTENANCE] = {"maintenance", "broken", "its host or a port is in maintenance",
                           MOVE_ONEFABRIC},
    [CAUSE_STATE] = {"state", "broken", "OpenNebula and the host disagree about it", MOVE_OPERATOR},
    [CAUSE_SETUP] = {"setup", "broken", "a device is not set up for tenants", MOVE_OPERATOR},
    [CAUSE_TAKEN] = {"taken", "full", "one of its devices is still in use", MOVE_OPERATOR},
    [CAUSE_DEVICES] = {"devices", "broken", "it did not get the devices chosen for it",
                       MOVE_OPERATOR},
    [CAUSE_PARTITION] = {"partition", "bad request", "its GPUs form no NVSwitch partition",
                         MOVE_OWNER},
    [CAUSE_SIZE] = {"size", "bad request", "no NVSwitch partition has that many GPUs", MOVE_OWNER},
    [CAUSE_NETWORK] = {"network", "forbidden", "its tenant has no network for one of its NICs",
                       MOVE_OPERATOR},
    [CAUSE_TENANT] = {"tenant", "forbidden", "its owner and vNets select no single tenant",
                      MOVE_OPERATOR},
    [CAUSE_ASSIGNED] = {"assigned", "forbidden", "a device is assigned to another tenant",
                        MOVE_OWNER},
    [CAUSE_RESERVED] = {"reserved", "forbidden", "no tenant may have one of its devices",
                        MOVE_OWNER},
    [CAUSE_SUSPENDED] = {"suspended", "forbidden", "its tenant is suspended, or not yet active",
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
        [MOVE_ONEFABRIC] = "a boot is retried after that",
        [MOVE_OWNER] = "ask for other devices",
        [MOVE_OPERATOR] = "ask an operator",
    };
    const struct cause_words *words = cause_words(cause);

    return g_strdup_printf("%s: %s; %s.", words->kind, words->text, advice[words->move]);
}
