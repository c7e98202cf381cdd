#include "planes/ethernet/pace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "model/membership.h"
#include "planes/ethernet/port.h"
#include "planes/ethernet/settings.h"
#include "util/backoff.h"
#include "util/each.h"
#include "util/location.h"

#define MINUTE (60 * (gint64)G_USEC_PER_SEC)
#define FORMAT 1

/* So many logins at once, and then one in each interval. */
struct rate {
    int burst;
    gint64 interval;
};

enum share {
    SHARE_OF_TENANT,
    SHARE_OF_HOST,
    SHARE_OF_USER_ON_HOST,
    SHARES
};

/* By how much a share's burst is smaller than the leaf's, and its interval longer.  The last is
 * the smallest, so that a host cannot use up a tenant's share, nor a tenant a host's. */
static const struct {
    int smaller;
    int longer;
} share_sizes[SHARES] = {{2, 4}, {2, 4}, {4, 12}};

/* Who is behind a hook's request. */
struct payer {
    int host_id;
    int uid;
    char *shares[SHARES]; /* Their names. */
};

/* A leaf's file, locked.  Its times are on the monotonic clock. */
struct budget {
    int fd;
    int per_minute;
    gint64 now;
    gint64 due;       /* As pace_reserve() keeps it. */
    gint64 last_turn; /* The latest time that anyone was told to come back at. */
    json_t *shares;   /* The like of 'due' for each share that is not full, by name. */
};

static struct rate
leaf_rate(int per_minute)
{
    int burst = per_minute / 2;

    return (struct rate){burst, MINUTE / MAX(1, per_minute - burst - 1) + 1};
}

static struct rate
share_rate(const struct budget *budget, enum share share)
{
    struct rate whole = leaf_rate(budget->per_minute);

    return (struct rate){whole.burst / share_sizes[share].smaller,
                         whole.interval * share_sizes[share].longer};
}

static gint64
earliest(gint64 due, struct rate rate)
{
    return due - MAX(0, rate.burst - 1) * rate.interval;
}

gint64
pace_reserve(gint64 *state, gint64 now, int per_minute)
{
    struct rate rate = leaf_rate(per_minute);
    gint64 due = MAX(*state, now);

    *state = due + rate.interval;
    return MAX(now, earliest(due, rate));
}

static bool
budget_open(struct budget *budget, const char *leaf, deadline_t deadline)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR "/logins");
    g_autofree char *path = g_strdup_printf("%s/%s.json", directory, leaf);
    deadline_t lock_deadline = deadline_within(deadline, 1);

    g_mkdir_with_parents(directory, 0755);
    budget->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (budget->fd < 0) {
        return false;
    }
    while (flock(budget->fd, LOCK_EX | LOCK_NB) != 0 && deadline_pause(lock_deadline, 1)) {
    }

    g_autoptr(json_t) kept = json_load_file(path, 0, NULL);
    const char *name = NULL;
    json_t *due = NULL;

    budget->now = clock_monotonic();
    /* The monotonic clock begins anew when the machine restarts. */
    if (json_int_at(kept, "format", 0) != FORMAT ||
        json_integer_value(json_at(kept, "time")) > budget->now) {
        g_clear_pointer(&kept, json_decref);
    }
    budget->due = json_integer_value(json_at(kept, "due"));
    budget->last_turn = json_integer_value(json_at(kept, "last_turn"));
    budget->shares = json_object();
    json_object_foreach (json_at(kept, "shares"), name, due) {
        if (json_integer_value(due) > budget->now) {
            json_object_set(budget->shares, name, due);
        }
    }
    return true;
}

static void
budget_store(const struct budget *budget)
{
    g_autoptr(json_t) kept =
        json_pack("{s:i, s:I, s:I, s:I, s:O}", "format", FORMAT, "time", (json_int_t)budget->now,
                  "due", (json_int_t)budget->due, "last_turn", (json_int_t)budget->last_turn,
                  "shares", budget->shares);
    g_autofree char *line = json_to_line(kept);
    ssize_t length = pwrite(budget->fd, line, strlen(line), 0);
    G_GNUC_UNUSED int result = ftruncate(budget->fd, MAX(length, 0));
}

static void
budget_close(struct budget *budget)
{
    json_decref(budget->shares);
    close(budget->fd);
}

/* When the budget next has a login to spare.  The last fifth of a burst is not spare. */
static gint64
spare_time(const struct budget *budget)
{
    struct rate rate = leaf_rate(budget->per_minute);

    rate.burst -= rate.burst / 5;
    return earliest(budget->due, rate);
}

static gint64
share_due(const struct budget *budget, const char *name)
{
    return MAX(budget->now, json_integer_value(json_object_get(budget->shares, name)));
}

/* When each of the payer's shares next has a login. */
static gint64
share_time(const struct budget *budget, const struct payer *payer)
{
    gint64 time = budget->now;

    for (enum share i = 0; i < SHARES; i++) {
        time = MAX(time, earliest(share_due(budget, payer->shares[i]), share_rate(budget, i)));
    }
    return time;
}

static void
charge(struct budget *budget, const struct payer *payer)
{
    for (enum share i = 0; i < SHARES; i++) {
        gint64 due = share_due(budget, payer->shares[i]) + share_rate(budget, i).interval;

        json_object_set_new(budget->shares, payer->shares[i], json_integer(due));
    }
}

/* Returns when a login for 'payers' may join the line.  If that is now, it has been paid for.  One
 * payer is enough, so that nobody loses by sharing a round with someone who loops. */
static gint64
pay(struct budget *budget, const GArray *payers)
{
    gint64 time = spare_time(budget);

    if (time <= budget->now) {
        return budget->now;
    }
    FOR_EACH_VALUE (struct payer, payer, payers) {
        time = MIN(time, share_time(budget, payer));
        if (time == budget->now) {
            charge(budget, payer);
            break;
        }
    }
    return time;
}

/* Here they would wait with their hosts locked, so those who could not pay again come back later.
 */
static void
send_back(struct budget *budget, const GArray *payers)
{
    gint64 spare = spare_time(budget);
    gint64 turn = MAX(spare, budget->last_turn + leaf_rate(budget->per_minute).interval);

    FOR_EACH_VALUE (struct payer, payer, payers) {
        if (spare > budget->now && share_time(budget, payer) > budget->now) {
            backoff_set(payer->host_id, payer->uid, MIN(turn, share_time(budget, payer)));
            budget->last_turn = turn;
        }
    }
}

static void
payer_clear(void *pointer)
{
    struct payer *payer = pointer;

    for (enum share i = 0; i < SHARES; i++) {
        g_free(payer->shares[i]);
    }
}

/* By oned's word alone, since a host could name any tenant in its grants. */
static struct payer
find_payer(const struct target *target)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct vm *vm = snapshot_vm(snapshot, target->trigger.vm_id);
    struct payer payer = {.host_id = snapshot->host->id};
    const struct tenant *tenant = NULL;

    payer.uid = vm_owner_on_host(vm, payer.host_id);
    if (payer.uid >= 0) {
        tenant = tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, NULL);
    }
    if (tenant) {
        payer.shares[SHARE_OF_TENANT] = g_strdup_printf("tenant %d", tenant->id);
    } else if (payer.uid >= 0) {
        payer.shares[SHARE_OF_TENANT] = g_strdup_printf("user %d", payer.uid);
    } else {
        payer.shares[SHARE_OF_TENANT] = g_strdup_printf("nobody on %d", payer.host_id);
    }
    payer.shares[SHARE_OF_HOST] = g_strdup_printf("host %d", payer.host_id);
    payer.shares[SHARE_OF_USER_ON_HOST] =
        g_strdup_printf("user %d on %d", payer.uid, payer.host_id);
    return payer;
}

/* Empty for the work of a command or of the daemon. */
static GArray *
list_payers(const GPtrArray *ports)
{
    GArray *payers = g_array_new(FALSE, FALSE, sizeof(struct payer));
    const struct target *last = NULL;

    g_array_set_clear_func(payers, payer_clear);
    FOR_EACH (struct port, port, ports) {
        if (port->target != last && port->target->trigger.event != EVENT_NONE) {
            struct payer payer = find_payer(port->target);

            g_array_append_val(payers, payer);
        }
        last = port->target;
    }
    return payers;
}

/* Until when the login needs a share.  One that is to park a port must not wait in vain. */
static deadline_t
needs_share_until(const GPtrArray *ports, const GArray *payers, deadline_t deadline)
{
    if (!payers->len) {
        return 0;
    }
    FOR_EACH (struct port, port, ports) {
        if (port->want->intent == INTENT_PARK) {
            return deadline_in(deadline_seconds_left(deadline) / 4);
        }
    }
    return deadline;
}

/* Closes the budget, and waits for the login's place in the line. */
static bool
join_line(struct budget *budget, const GArray *payers, deadline_t deadline, GError **error)
{
    gint64 time = pace_reserve(&budget->due, budget->now, budget->per_minute);

    if (time > budget->now && time >= deadline) {
        budget_close(budget);
        return fail(
            error, ERROR_UNKNOWN,
            "too many logins are waiting for it; try again, or raise its firewall's limit and leaf_logins_per_minute");
    }
    send_back(budget, payers);
    budget_store(budget);
    budget_close(budget);
    clock_sleep(time - budget->now);
    return true;
}

/* Without its file, the leaf's own limit is all that there is. */
bool
pace_login(const struct settings *settings, const char *leaf, const GPtrArray *ports,
           deadline_t deadline, GError **error)
{
    g_autoptr(GArray) payers = list_payers(ports);
    deadline_t exempt_from = needs_share_until(ports, payers, deadline);
    struct budget budget = {.per_minute = ethernet_config(settings)->leaf_logins_per_minute};

    while (budget_open(&budget, leaf, deadline)) {
        gint64 time = exempt_from;

        if (time > budget.now) {
            gint64 paid = pay(&budget, payers);

            time = MIN(time, paid);
        }
        if (time <= budget.now) {
            return join_line(&budget, payers, deadline, error);
        }
        budget_close(&budget);
        if (time >= deadline) {
            return fail(
                error, ERROR_FAILED,
                "this host or tenant has used up its share of the leaf's logins; look for VMs that start or change in a loop, and try again");
        }
        clock_sleep(time - budget.now);
    }
    return true;
}
