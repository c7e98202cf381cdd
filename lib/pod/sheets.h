/* A pod's plan as tables. */
#pragma once

#include "pod/pod.h"
#include "util/json.h"

/* As 'wiring import' reads it. */
char *pod_cabling_csv(const struct pod *pod);

/* Each cable, for those who pull them. */
char *pod_cables_csv(const struct pod *pod);

/* A flat object for each switch. */
json_t *pod_switch_rows(const struct pod *pod);
extern const char *const pod_switch_columns[];
