/* The keys in onefabric.conf by which links are judged.  docs/links.md explains them. */
#pragma once

#include "model/link_judge.h"
#include "util/settings.h"

struct link_limits link_limits_of(const struct settings *settings);

/* For how many seconds a link that was dead under a VM is not offered. */
int link_hold_of(const struct settings *settings);
