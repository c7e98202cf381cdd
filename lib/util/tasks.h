/* Work that runs beside the thread that has started it.  Only that thread may call. */
#pragma once

#include <glib.h>

struct tasks *tasks_new(void);

/* Waits for all that run, and finishes them. */
void tasks_free(struct tasks *tasks);

/* Calls 'run' on a thread of its own.  A later tasks_collect() calls 'finish'. */
void tasks_start(struct tasks *tasks, void (*run)(void *), void (*finish)(void *), void *data);

/* Finishes each that has ended.  If none has, it waits up to 'ms' for one. */
void tasks_collect(struct tasks *tasks, int ms);

/* How many are not finished yet. */
int tasks_count(const struct tasks *tasks);
