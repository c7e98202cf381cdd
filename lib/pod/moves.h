/* What a new plan would move of a pod that is built. */
#pragma once

#include "pod/pod.h"

/* Describes the first cable, address, name or AS number that differs; NULL if none does.  Hosts may
 * come and go, and with them their leaves. */
char *pod_find_move(const struct pod *before, const struct pod *after);

/* Describes the hosts and switches that 'after' lacks; NULL if it has them all. */
char *pod_find_loss(const struct pod *before, const struct pod *after);

/* Whether a switch goes, or a host whose slot is neither marked as empty nor given to another. */
bool pod_is_cut_short(const struct pod *before, const struct pod *after);
