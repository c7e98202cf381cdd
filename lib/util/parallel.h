#pragma once

#include <glib.h>

/* How many hosts or switches are spoken to at once. */
#define PARALLEL_CONNECTIONS 64

/* Calls work(item, context) for each item, on up to 'threads' threads, and waits for all. */
void parallel_each(GPtrArray *items, int threads, GFunc work, void *context);
