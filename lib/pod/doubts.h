/* What is odd about a plan, though an operator may mean it. */
#pragma once

#include "pod/pod.h"

/* A sentence for each doubt. */
GPtrArray *pod_doubts(const struct pod *pod);
