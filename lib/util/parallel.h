#pragma once

#include <glib.h>

/* Calls work(item, context) for each item, on up to 'threads' threads, and waits for all. */
void parallel_each(GPtrArray *items, int threads, GFunc work, void *context);
