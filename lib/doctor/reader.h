/* A reader knows one tool's output by its content, a line at a time.  Private to lib/doctor. */
#pragma once

#include "doctor/diagnosis.h"

struct output_line {
    struct diagnosis *diagnosis;
    void *state;      /* The reader's own, zeroed for each document. */
    const char *line; /* Without its indentation, and without a prefix unless it is a log's. */
    int indent;
    const char *tagged;     /* As in struct line_prefix. */
    int section;            /* The check that it was collected for, or -1. */
    bool is_among_machines; /* The document has had the lines of several. */
    bool *understood;       /* A rule with a needle sets it by matching. */
};

struct rule {
    const char *needle;  /* Spares most lines the pattern. */
    const char *pattern; /* Or NULL. */
    void (*take)(const struct output_line *, char **groups);
};

struct output_reader {
    const struct rule *rules; /* Up to an empty one.  A line is given to each that it matches. */
    size_t state_size;
    void (*end)(const struct output_line *); /* Of a document.  May be NULL. */
    bool reads_logs;
};

extern const struct output_reader inventory_reader, service_reader, versions_reader, log_reader,
    kernel_reader, registration_reader, links_reader, topology_reader, imex_reader, dcgm_reader,
    nccl_reader, nvlsm_reader, leftovers_reader;

/* What follows from the versions that all documents gave. */
void versions_conclude(struct diagnosis *diagnosis);

/* For a group that has only digits. */
static inline int
number_of(const char *digits)
{
    return (int)MIN(g_ascii_strtoull(digits, NULL, 10), 1000000);
}

/* A tool's own word for the GPU counts where the PCI bus has not told. */
static inline void
reading_names_gpu(const struct output_line *reading, const char *product)
{
    if (!reading->diagnosis->model) {
        reading->diagnosis->model = model_of_name(product);
        reading->diagnosis->shows_cards = !reading->diagnosis->model && model_is_card(product);
    }
}
