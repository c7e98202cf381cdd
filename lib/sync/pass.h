/* Rounds over whole hosts, some at a time.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

struct pass {
    const struct sync *sync;
    enum access access;
    GPtrArray *report;

    /* Called for each round, once it has begun. */
    void (*run)(struct round *, void *context);
    void *context;
};

void pass_run(const struct pass *pass, const GPtrArray *hosts);
