/* One transaction on one leaf: one connection, the leaf's lock, at most one apply, a read-back. */
#pragma once

#include "planes/ethernet/port.h"

struct leaf {
    const char *address;
    GPtrArray *ports;  /* struct port */
    GPtrArray *report; /* Holds their findings. */
    GPtrArray *strays; /* Findings on the rest of the leaf. */
};

void leaf_converge(struct leaf *leaf, const struct plane_run *run, const json_t *fragment);

/* As 'await' of struct plane. */
bool leaf_await(const struct settings *settings, const char *address, deadline_t deadline,
                GError **error);
