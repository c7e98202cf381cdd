#include "cabling/lock.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/format.h"
#include "one/documents.h"
#include "one/raft.h"
#include "one/tickets.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"

#define POLL_MS 250
#define NO_TICKET (-1)

struct wiring_lock {
    struct one *one;
    const struct settings *settings;
    int file;

    /* The file's.  Neither the server that answers nor the machine's name alone says whose a ticket
     * is: front-ends may share an endpoint, or a name. */
    char *inode;

    int ticket_id;
};

static struct wiring_lock *
lock_file(const struct sync *sync, deadline_t deadline, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/wiring.lock");
    int file = file_lock(path, deadline, error);
    struct stat info;

    if (file < 0) {
        return NULL;
    }
    if (fstat(file, &info) != 0) {
        error_set(error, ERROR_UNKNOWN, "cannot examine %s: %s", path, g_strerror(errno));
        close(file);
        return NULL;
    }

    struct wiring_lock *lock = g_new(struct wiring_lock, 1);

    *lock = (struct wiring_lock){sync->one, sync->settings, file,
                                 g_strdup_printf("%ju", (uintmax_t)info.st_ino), NO_TICKET};
    return lock;
}

/* Its taker had the file that we have now, and so has ended. */
static bool
is_left_behind(const struct wiring_lock *lock, const struct ticket *ticket)
{
    return ticket->id != lock->ticket_id && g_str_equal(ticket->frontend, g_get_host_name()) &&
           g_str_equal(ticket->local_lock, lock->inode);
}

static bool
delete_left_behind(const struct wiring_lock *lock, const GPtrArray *tickets, GError **error)
{
    FOR_EACH (struct ticket, ticket, tickets) {
        if (is_left_behind(lock, ticket) &&
            !documents_delete_if_there(lock->one, ticket->id, error)) {
            g_prefix_error(error, "cannot delete the old ticket %d for the wiring: ", ticket->id);
            return false;
        }
    }
    return true;
}

/* Whether ours is the first of 'tickets'; or, before we have one, whether there is none. */
static bool
check_turn(const struct wiring_lock *lock, const GPtrArray *tickets, GError **error)
{
    FOR_EACH (struct ticket, ticket, tickets) {
        if (ticket->id == lock->ticket_id) {
            return true;
        }
        if (!is_left_behind(lock, ticket)) {
            return fail(
                error, ERROR_FAILED,
                "front-end %s still holds the wiring's lock, by document %d; try again, or run 'onefabric sync' there if its command was killed, or delete that document if it is gone for good",
                ticket->frontend, ticket->id);
        }
    }
    if (lock->ticket_id == NO_TICKET) {
        return true;
    }
    return fail(
        error, ERROR_UNKNOWN,
        "this oned lags, and does not show the new document %d; use the leader that 'onezone show' names",
        lock->ticket_id);
}

static bool
await_turn(const struct wiring_lock *lock, deadline_t deadline, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) tickets = one_read_tickets(lock->one, error);
        g_autoptr(GError) cause = NULL;

        if (!tickets || !delete_left_behind(lock, tickets, error)) {
            return false;
        }
        if (check_turn(lock, tickets, &cause)) {
            return true;
        }
        if (!deadline_pause(deadline, POLL_MS)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

static bool
take_ticket(struct wiring_lock *lock, GError **error)
{
    lock->ticket_id = one_take_ticket(lock->one, g_get_host_name(), lock->inode, error);
    if (lock->ticket_id != NO_TICKET) {
        return true;
    }
    g_prefix_error(error, "cannot take a ticket for the wiring: ");

    /* Perhaps only the reply was lost. */
    g_autoptr(GPtrArray) tickets = one_read_tickets(lock->one, NULL);

    delete_left_behind(lock, tickets, NULL);
    return false;
}

struct wiring_lock *
wiring_lock_take(const struct sync *sync, GError **error)
{
    deadline_t deadline = deadline_in(sync->settings->sync_timeout);
    g_autoptr(wiring_lock_t) lock = lock_file(sync, deadline, error);
    bool is_alone = false;

    if (!lock || !one_is_alone(sync->one, &is_alone, error)) {
        return NULL;
    }
    if (is_alone) {
        return g_steal_pointer(&lock);
    }

    /* The long wait comes first, so that a command that is interrupted in it leaves no ticket. */
    if (!await_turn(lock, deadline, error) || !take_ticket(lock, error) ||
        !await_turn(lock, deadline, error)) {
        return NULL;
    }
    return g_steal_pointer(&lock);
}

/* It has time of its own, and outlasts an election, since a ticket that stays holds up others. */
static void
delete_ticket(const struct wiring_lock *lock)
{
    deadline_t deadline =
        deadline_in(lock->settings->election_timeout + lock->settings->connect_timeout);
    g_autoptr(GError) error = NULL;

    do {
        struct one one = one_until(lock->one, deadline_in(lock->settings->connect_timeout));

        g_clear_error(&error);
        if (documents_delete_if_there(&one, lock->ticket_id, &error)) {
            return;
        }
    } while (deadline_pause(deadline, POLL_MS));

    g_prefix_error(&error,
                   "cannot delete the ticket for the wiring, document %d: ", lock->ticket_id);
    audit_warn(lock->settings, error,
               "other front-ends cannot change the wiring until you run 'onefabric sync' here");
}

void
wiring_lock_release(struct wiring_lock *lock)
{
    if (!lock) {
        return;
    }
    if (lock->ticket_id != NO_TICKET) {
        delete_ticket(lock);
    }
    close(lock->file);
    g_free(lock->inode);
    g_free(lock);
}

bool
wiring_lock_clean_up(const struct sync *sync, GError **error)
{
    g_autoptr(GPtrArray) tickets = one_read_tickets(sync->one, error);

    if (!tickets || !tickets->len) {
        return tickets != NULL;
    }

    /* A command that has the file does this itself. */
    g_autoptr(wiring_lock_t) lock = lock_file(sync, deadline_in(0), NULL);

    return !lock || delete_left_behind(lock, tickets, error);
}
