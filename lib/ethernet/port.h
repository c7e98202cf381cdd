/* Judging one leaf port against what is wanted of it.  No I/O. */
#pragma once

#include "ethernet/tree.h"
#include "model/plane.h"

struct port {
    struct want *want;
    const struct target *target;
    struct finding *finding;
    json_t *live; /* Its operational data; NULL if the leaf has no such port. */
};

/* Sets the members of 'finding' that describe the port.  The outcome is OUTCOME_PLANNED if a
 * change of ours would mend it. */
void port_judge(const struct port *port, const struct tree *tree, const json_t *fragment,
                struct finding *finding);

/* Whether that finding shows the port as it is meant to be. */
bool port_is_settled(const struct finding *finding);
