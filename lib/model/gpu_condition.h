/* What a fabric's controller says of a wired GPU, for 'doctor'. */
#pragma once

#include "model/wiring.h"

enum gpu_condition {
    GPU_WELL,
    GPU_UNKNOWN,
    GPU_NOT_AS_WIRED, /* The faults begin here. */
    GPU_NOT_ISOLATED,
    GPU_LINKS_DOWN,
    GPU_DEGRADED,
    GPU_CONDITION_COUNT,
};

/* Saved evidence has these. */
static inline const char *
gpu_condition_name(enum gpu_condition condition)
{
    static const char *const names[GPU_CONDITION_COUNT] = {
        "well", "unknown", "not-as-wired", "not-isolated", "links-down", "degraded"};

    return names[condition];
}

struct gpu_word {
    const struct wire *wire;
    enum gpu_condition condition;
    char *detail; /* For one that is well, where it is, such as "in partition 7". */
};

static inline void
gpu_word_free(void *word)
{
    g_free(((struct gpu_word *)word)->detail);
    g_free(word);
}
