/* Lets only so many threads do something at once. */
#pragma once

#include "util/error.h"

struct thread_limit *limit_new(int places);
void limit_free(struct thread_limit *limit);

/* ERROR_RETRY if no place comes free in that time. */
bool limit_acquire(struct thread_limit *limit, int seconds, GError **error);
void limit_release(struct thread_limit *limit);
