/* The part of a pod's check that 'setup' makes on the wired leaves. */
#pragma once

#include "planes/ethernet/session.h"
#include "planes/setup_steps.h"

/* Reads a leaf, and keeps that in the setup.  Takes 'tree', which is the leaf's configuration. */
void pod_essentials_read(const struct device_setup *setup, struct leaf_session *session,
                         struct tree *tree, const char *address);

/* Reports on the leaves that were read. */
void pod_essentials_judge(const struct device_setup *setup);
