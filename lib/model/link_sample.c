#include "model/link_sample.h"

#include <math.h>

static void
clear_counter(void *counter)
{
    g_free(((struct link_counter *)counter)->name);
}

struct link_sample *
link_sample_new(const char *key)
{
    struct link_sample *sample = g_new(struct link_sample, 1);

    *sample = (struct link_sample){
        .key = g_strdup(key),
        .counters = g_array_new(FALSE, FALSE, sizeof(struct link_counter)),
        .optical_margin = NAN,
    };
    g_array_set_clear_func(sample->counters, clear_counter);
    return sample;
}

void
link_sample_free(void *pointer)
{
    struct link_sample *sample = pointer;

    g_free(sample->key);
    g_free(sample->switch_name);
    g_free(sample->switch_port);
    g_free(sample->peer);
    g_free(sample->cause);
    g_array_unref(sample->counters);
    g_free(sample->stuck_remedy);
    g_free(sample->gap);
    g_free(sample->optics_fault);
    g_free(sample);
}

void
link_sample_count(struct link_sample *sample, enum link_measure measure, const char *name,
                  gint64 value, gint64 maximum)
{
    if (value < 0) {
        return;
    }

    struct link_counter counter = {g_strdup(name), measure, value, maximum && value == maximum};

    g_array_append_val(sample->counters, counter);
}
