#pragma once

#include "model/plane.h"

/* See 'examine_gpus' in struct plane. */
void nvl_examine_gpus(const struct settings *settings, const GPtrArray *hosts,
                      const GPtrArray *tenants, GPtrArray *words);
