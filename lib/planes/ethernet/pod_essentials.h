/* The part of a pod's check that 'setup' makes on each leaf. */
#pragma once

#include "planes/ethernet/session.h"
#include "planes/setup_steps.h"

/* Takes 'tree', which is the leaf's configuration. */
void pod_check_essentials(const struct device_setup *setup, struct leaf_session *session,
                          struct tree *tree, const char *address);
