/* What a domain has that no wired GPU's finding tells of. */
#pragma once

#include "planes/nvl72/judge.h"

void nvl_report_strays(const struct nvl_view *view, GHashTable *cloud_wiring, GPtrArray *report);

/* Adds a finding about a whole partition. */
struct finding *nvl_report_partition(const struct nvl_view *view,
                                     const struct nmxc_partition *partition, GPtrArray *report);
