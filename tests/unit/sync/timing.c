#include "unit/sync/timing.h"

#include "fake/hosts/hosts.h"
#include "util/each.h"
#include "util/lease.h"
#include "util/parallel.h"

struct renewal {
    void (*renew)(void *);
    void *context;
    int process;
};

static gint64 now;
static gint64 real_offset;
static gint64 began;
static int action_second;
static void (*next_action)(void);
static int process; /* Those with lower numbers are frozen. */
static GSList *renewals;

static gint64
read_monotonic(void)
{
    return now;
}

static gint64
read_real(void)
{
    return now + real_offset;
}

static void
pass_time(gint64 duration)
{
    now += duration;
    for (const GSList *link = renewals; link; link = link->next) {
        const struct renewal *renewal = link->data;

        if (renewal->process == process) {
            renewal->renew(renewal->context);
        }
    }
    if (next_action && timing_seconds() >= action_second) {
        void (*action)(void) = next_action;

        next_action = NULL;
        action();
    }
}

static void *
identify(void)
{
    return GINT_TO_POINTER(process);
}

void
timing_start(void)
{
    static const struct clock_class class = {read_monotonic, read_real, pass_time};

    began = now = clock_monotonic();
    real_offset = clock_real() - now;
    next_action = NULL;
    clock_use(&class);
    fake_hosts_identify(identify);
}

void
timing_reset(void)
{
    began = now;
}

int
timing_seconds(void)
{
    return (int)((now - began) / G_USEC_PER_SEC);
}

void
timing_at(int second, void (*action)(void))
{
    action_second = second;
    next_action = action;
}

void
timing_freeze(void (*meanwhile)(void))
{
    fake_hosts_freeze(identify(), true);
    process++;
    meanwhile();
    process--;
    fake_hosts_freeze(identify(), false);
}

/* The linker takes these three in place of the library's, which have threads. */

void
parallel_each(GPtrArray *items, int threads, GFunc work, void *context)
{
    gint64 start = now;
    gint64 end = now;

    FOR_EACH (void, item, items) {
        now = threads > 1 ? start : now;
        work(item, context);
        end = MAX(end, now);
    }
    now = end;
}

struct renewal *
renewal_start(void (*renew)(void *), void *context)
{
    struct renewal renewal = {renew, context, process};

    renewals = g_slist_prepend(renewals, g_memdup2(&renewal, sizeof renewal));
    return renewals->data;
}

void
renewal_stop(struct renewal *renewal)
{
    renewals = g_slist_remove(renewals, renewal);
    g_free(renewal);
}
