/* Audit records of what an operator has a host's Service VM do. */
#pragma once

#include "model/host.h"
#include "util/json.h"
#include "util/settings.h"

/* For the actions set-by-hand and exec; others leave none.  With neither 'result' nor 'error' the
 * action is about to begin. */
void by_hand_record(const struct settings *settings, const char *actor, const struct host *host,
                    const char *action, const json_t *arguments, const json_t *result,
                    const GError *error);
