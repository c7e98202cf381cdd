/* Why a start is refused, in a few classes.  Their words are fixed, so a VM's owner may read them.
 */
#pragma once

#include <stdbool.h>

/* Of several, the later in this list is named: one that passes must not hide one that lasts. */
enum refusal_cause {
    CAUSE_NONE,
    CAUSE_HOST,
    CAUSE_NVLINK,
    CAUSE_FABRIC,
    CAUSE_MAINTENANCE,
    CAUSE_CLEANING,
    CAUSE_STATE,
    CAUSE_SETUP,
    CAUSE_TAKEN,
    CAUSE_DEVICES,   /* It is to be re-pinned. */
    CAUSE_PARTITION, /* Other GPUs would form one. */
    CAUSE_SIZE,
    CAUSE_NETWORK,
    CAUSE_TENANT,
    CAUSE_ASSIGNED,
    CAUSE_RESERVED,
    CAUSE_SUSPENDED,
    N_CAUSES
};

/* Who has to act. */
enum whose_move {
    MOVE_NOBODY,
    MOVE_ONEFABRIC,
    MOVE_OWNER,
    MOVE_OPERATOR,
};

struct cause_words {
    const char *name; /* In stored refusals, in JSON and in metrics. */
    const char *kind; /* As the scheduler's messages begin. */
    const char *text;
    enum whose_move move; /* MOVE_ONEFABRIC if the cause passes, and the boot is then retried. */
};

/* 'cause' is not CAUSE_NONE. */
const struct cause_words *cause_words(enum refusal_cause cause);

/* CAUSE_NONE if there is none of that name. */
enum refusal_cause cause_named(const char *name);

bool cause_passes(enum refusal_cause cause);

/* The first line of a refusal, which fits into what oned keeps of an error. */
char *cause_headline(enum refusal_cause cause);
