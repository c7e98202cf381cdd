/* Bringing the GPUs of one round into their partitions, one domain at a time. */
#pragma once

#include "model/plane.h"
#include "planes/nvl72/domains.h"

/* Keeps every other change of the domain out until the descriptor is closed.  -1 on failure. */
int nvl_lock(const struct nvl_domain *domain, deadline_t deadline, GError **error);

/* See struct plane. */
void nvl_converge(const struct plane_run *run, GPtrArray *report);
bool nvl_await(const struct settings *settings, const char *name, deadline_t deadline,
               GError **error);
