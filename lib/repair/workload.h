/* What still runs on a machine that is being drained. */
#pragma once

#include "repair/control.h"

/* In words, or "" for nothing.  NULL if that cannot be told. */
char *workload_find(const struct node_control *control, enum platform platform, GError **error);
