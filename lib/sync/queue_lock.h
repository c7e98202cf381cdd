/* The lock of a queue.  Its holder renews it, and those who wait replace the file of a holder that
 * has stopped.  Two holders at once only cost time, since each round takes its own locks.  Private
 * to lib/sync. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct queue_lock queue_lock_t;

/* NULL if its file cannot be made. */
struct queue_lock *queue_lock_open(const char *directory);
void queue_lock_close(struct queue_lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(queue_lock_t, queue_lock_close)

/* Does not wait. */
bool queue_lock_try(struct queue_lock *lock);

bool queue_lock_is_replaced(const struct queue_lock *lock);

/* For its holder: to note that a shared round ends, and to ask whether one has just ended. */
void queue_lock_note_shared_round(const struct queue_lock *lock);
bool queue_lock_follows_shared_round(const struct queue_lock *lock);
