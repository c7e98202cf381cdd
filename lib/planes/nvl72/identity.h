/* Whether a GPU is where its row of wiring says. */
#pragma once

#include "model/wiring.h"
#include "planes/nvl72/nmxc.h"

enum nvl_identity {
    NVL_AS_WIRED,
    NVL_ABSENT,   /* The controller lists neither it nor another in its place. */
    NVL_REPLACED, /* It is not listed, and another is in its place. */
    NVL_MOVED,    /* It is listed in another place. */
};

/* "module 2 of tray 4 in chassis 1821025001234" */
char *nvl_place_of_gpu(const struct nmxc_gpu *gpu);
char *nvl_place_of_row(const struct wire *wire);

/* Unless it is as wired, sets *explanation to what was found and what to do. */
enum nvl_identity nvl_identify(const struct nmxc_state *state, const struct wire *wire,
                               char **explanation);
