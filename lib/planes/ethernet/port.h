/* Judging one leaf port against what is wanted of it.  No I/O. */
#pragma once

#include "model/plane.h"
#include "planes/ethernet/tree.h"

struct port {
    struct want *want;
    const struct target *target;
    struct finding *finding;
    json_t *live;        /* Its operational data; NULL if the leaf has no such port. */
    GPtrArray *segments; /* Of a server's trunk: vlan_operators_segments(); else NULL. */
};

/* Sets the members of 'finding' that describe the port.  The outcome is OUTCOME_PLANNED if a
 * change of ours would mend it. */
void port_judge(const struct port *port, const struct tree *tree, const json_t *fragment,
                struct finding *finding);

#define NOT_RUNNING "the leaf does not run its applied configuration"
#define NO_SUCH_PORT "the leaf has no such port; correct SPX_LEAF_PORT in the host's wiring"

/* What, other than a bridge, shows that the port is not ours to change; or NULL. */
char *port_routed_use(const struct tree *tree, const struct wire *wire);

/* For a port that is set as it should be: whether it runs so, and has a link if 'attached'. */
void port_judge_live(const struct port *port, const struct tree *tree, bool attached,
                     struct finding *finding);

/* Whether a live domain or a suspended tenant is behind the port, so that whatever it is open to
 * is a leak. */
bool port_has_user(const struct port *port);
