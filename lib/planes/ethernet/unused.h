/* The findings on the VRFs and VLANs that a patch removes from a leaf.  No I/O. */
#pragma once

#include "model/report.h"
#include "planes/ethernet/patch.h"
#include "planes/ethernet/tree.h"

/* Adds a planned finding to 'report' for each, and returns those findings. */
GPtrArray *unused_report(const char *address, const struct host *host, const struct patch *patch,
                         GPtrArray *report);

/* Gives them their outcome, by the configuration that was read after the apply. */
void unused_check_gone(const GPtrArray *findings, const struct tree *tree);
