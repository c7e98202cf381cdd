/* The leaves whose last apply failed.  Such a leaf answers and can be read, so only its record on
 * this machine tells.  It is degraded until an apply works, and off offer for a while after each
 * failure; the next VM's apply is then the trial. */
#pragma once

#include "planes/ethernet/tree.h"

void leaf_failure_record(const char *address);
void leaf_failure_clear(const char *address);

/* To be called with each reading of the leaf.  If its configuration has changed since the failure,
 * an apply from elsewhere has worked. */
void leaf_failure_review(const char *address, const struct tree *tree);

/* Fails if the leaf's last apply did. */
bool leaf_failure_check(const char *address, GError **error);

bool leaf_failure_keeps_off_offer(const char *address);
