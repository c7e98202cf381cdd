/* What a fabric's controller says of a wired GPU, for 'status', 'why' and 'doctor'. */
#pragma once

#include "model/host.h"

enum gpu_condition {
    GPU_WELL,
    GPU_UNKNOWN,
    GPU_NOT_AS_WIRED, /* The faults begin here. */
    GPU_NOT_ISOLATED,
    GPU_LINKS_DOWN,
    GPU_DEGRADED,
    GPU_NO_PARTITION, /* These two depend on who holds it, so no plane gives them. */
    GPU_LEAKS,
    GPU_CONDITION_COUNT,
};

/* Saved evidence has these. */
static inline const char *
gpu_condition_name(enum gpu_condition condition)
{
    static const char *const names[GPU_CONDITION_COUNT] = {
        "well",       "unknown",  "not-as-wired", "not-isolated",
        "links-down", "degraded", "no-partition", "leaks"};

    return names[condition];
}

struct gpu_word {
    int host_id;
    pci_address_t address;
    int vm_id; /* That oned has given it to, or -1. */
    enum gpu_condition condition;
    char *detail; /* For one that is well, where it is, such as "in partition 7". */

    /* The texts are interned.  Without 'fabric', its partition is unknown or isolates nobody. */
    const char *fabric;
    int partition;      /* 0 for none. */
    int members;        /* How many GPUs that has. */
    const char *tenant; /* Whose that is, or NULL. */
    bool is_misplaced;  /* Its holder has no right to that.  No plane sets this. */
};

/* Adds one that is GPU_UNKNOWN, and has no detail yet. */
static inline struct gpu_word *
gpu_word_add(GPtrArray *words, const struct host *host, const struct wire *wire)
{
    const struct host_device *device = host_find_device(host, wire->address);
    struct gpu_word *word = g_new(struct gpu_word, 1);

    *word = (struct gpu_word){.host_id = host->id,
                              .address = wire->address,
                              .vm_id = device ? device->vm_id : -1,
                              .condition = GPU_UNKNOWN};
    g_ptr_array_add(words, word);
    return word;
}

static inline enum exit_status
gpu_word_status(const struct gpu_word *word)
{
    if (word->condition == GPU_WELL) {
        return STATUS_OK;
    }
    return word->condition == GPU_UNKNOWN ? STATUS_UNKNOWN : STATUS_FAILED;
}

static inline char *
gpu_word_describe(const struct gpu_word *word)
{
    return g_strdup_printf("GPU %s: %s", pci_format(word->address).text, word->detail);
}

static inline void
gpu_word_free(void *word)
{
    g_free(((struct gpu_word *)word)->detail);
    g_free(word);
}
