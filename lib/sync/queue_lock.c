#include "sync/queue_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/deadline.h"
#include "util/lease.h"

#define BURST_SECONDS 3 /* How long after a shared round the next hook expects company. */

/* By then the holder has lost its hosts and leaves too. */
#define REPLACE_SECONDS (LEASE_SECONDS + LEASE_RENEW_SECONDS)

/* The numbers in the file. */
enum queue_number {
    NUMBER_RENEWALS,
    NUMBER_BURST_END, /* By the monotonic clock. */
};

struct queue_lock {
    char *path;
    int fd;
    struct renewal *renewal; /* Set while we hold it. */
    gint64 renewals;         /* As we last saw them, or -1. */
    deadline_t replace_at;
};

static gint64
read_number(const struct queue_lock *lock, enum queue_number which)
{
    gint64 number = 0;
    ssize_t length = pread(lock->fd, &number, sizeof number, (off_t)(which * sizeof number));

    return length == sizeof number ? number : 0;
}

static void
write_number(const struct queue_lock *lock, enum queue_number which, gint64 number)
{
    G_GNUC_UNUSED ssize_t written =
        pwrite(lock->fd, &number, sizeof number, (off_t)(which * sizeof number));
}

static void
renew(void *lock)
{
    write_number(lock, NUMBER_RENEWALS, (read_number(lock, NUMBER_RENEWALS) & G_MAXINT) + 1);
}

static void
open_file(struct queue_lock *lock)
{
    if (lock->fd >= 0) {
        close(lock->fd);
    }
    lock->fd = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    lock->renewals = -1;
}

struct queue_lock *
queue_lock_open(const char *directory)
{
    g_autoptr(queue_lock_t) lock = g_new(struct queue_lock, 1);

    *lock = (struct queue_lock){.path = g_build_filename(directory, "lock", NULL), .fd = -1};
    open_file(lock);
    if (lock->fd < 0) {
        return NULL;
    }
    return g_steal_pointer(&lock);
}

void
queue_lock_close(struct queue_lock *lock)
{
    g_clear_pointer(&lock->renewal, renewal_stop);
    if (lock->fd >= 0) {
        close(lock->fd);
    }
    g_free(lock->path);
    g_free(lock);
}

bool
queue_lock_is_replaced(const struct queue_lock *lock)
{
    struct stat info;

    return fstat(lock->fd, &info) != 0 || !info.st_nlink;
}

bool
queue_lock_try(struct queue_lock *lock)
{
    if (queue_lock_is_replaced(lock)) {
        open_file(lock);
    }
    if (flock(lock->fd, LOCK_EX | LOCK_NB) == 0) {
        renew(lock);
        lock->renewal = renewal_start(renew, lock);
        return true;
    }

    gint64 renewals = read_number(lock, NUMBER_RENEWALS);

    if (renewals != lock->renewals) {
        lock->renewals = renewals;
        lock->replace_at = deadline_in(REPLACE_SECONDS);
    } else if (deadline_passed(lock->replace_at)) {
        unlink(lock->path);
    }
    return false;
}

void
queue_lock_note_shared_round(const struct queue_lock *lock)
{
    write_number(lock, NUMBER_BURST_END, deadline_in(BURST_SECONDS));
}

bool
queue_lock_follows_shared_round(const struct queue_lock *lock)
{
    deadline_t end = read_number(lock, NUMBER_BURST_END);

    /* A later time is from before this machine was started. */
    return !deadline_passed(end) && end <= deadline_in(BURST_SECONDS);
}
