/* What a new plan would move of a pod that is built. */
#pragma once

#include "pod/pod.h"

/* Describes the first cable, address, name or AS number that differs; NULL if none does.  Hosts may
 * come and go, and with them their leaves. */
char *pod_find_move(const struct pod *before, const struct pod *after);
