/* The states of an NVUE revision. */
#pragma once

#include "util/json.h"

enum revision_phase {
    REVISION_AT_REST, /* Pending, detached, or a state that we do not know. */
    REVISION_WORKING,
    REVISION_ASKING, /* Blocks every other apply until it is answered. */
    REVISION_APPLIED,
    REVISION_FAILED,
};

enum revision_phase revision_phase(const char *state);

/* The revision in a reply, which some releases wrap in its id. */
const json_t *revision_unwrap(const json_t *reply, const char *id);

/* Its issues' messages, or else its progress text. */
char *revision_complaint(const json_t *revision);
bool revision_has_error(const json_t *revision);
