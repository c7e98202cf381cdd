/* A task stands for a process, and has one thread or more.  Only one thread of all runs at a time,
 * so the seed decides all.  Time passes only while every thread sleeps, so waits that are side by
 * side do not add up. */
#include <semaphore.h>

#include "unit/promise/model.h"
#include "util/lease.h"
#include "util/parallel.h"

#define NEVER G_MAXINT64
#define MUTEX_POLL_MS 50

/* A call of parallel_each(). */
struct model_batch {
    GPtrArray *left;
    GFunc work;
    void *context;
    int helpers;
    int most_helpers;
    struct model_batch *outer;
};

struct model_thread {
    int task;
    gint64 wakes_at;
    bool awaits_news;          /* It wakes early when a thread ends or a task freezes. */
    struct model_batch *batch; /* The innermost that it works for. */
    void (*run)(void *);
    void *context;
    sem_t has_turn;
    GThread *thread;
};

struct renewal {
    int task;
    void (*renew)(void *);
    void *context;
    gint64 due;
};

static struct {
    int threads;
    gint64 thaws_at;
} tasks[MOST_TASKS];

static GPtrArray *threads; /* Those that have waited longest come first. */
static GPtrArray *ended;
static GPtrArray *renewals;
static struct model_thread *running;
static int turn;
static int yields_to_switch;

static gint64 now;
static gint64 real_offset;

static gint64
due_time(const struct model_thread *thread)
{
    return MAX(thread->wakes_at, tasks[thread->task].thaws_at);
}

/* The linker takes these two in place of the library's, whose thread goes by the real clock. */
struct renewal *
renewal_start(void (*renew)(void *), void *context)
{
    struct renewal *renewal = g_new(struct renewal, 1);

    *renewal = (struct renewal){running->task, renew, context, deadline_in(LEASE_RENEW_SECONDS)};
    g_ptr_array_add(renewals, renewal);
    return renewal;
}

void
renewal_stop(struct renewal *renewal)
{
    g_ptr_array_remove(renewals, renewal);
}

static void
pass_time(gint64 until)
{
    now = MAX(now, until);
    FOR_EACH (struct renewal, renewal, renewals) {
        if (MAX(renewal->due, tasks[renewal->task].thaws_at) <= now) {
            renewal->renew(renewal->context);
            renewal->due = deadline_in(LEASE_RENEW_SECONDS);
        }
    }
}

static struct model_thread *
first_due(const struct model_thread *except)
{
    struct model_thread *first = NULL;

    FOR_EACH (struct model_thread, thread, threads) {
        if (thread != except &&
            (!first || MAX(due_time(thread), now) < MAX(due_time(first), now))) {
            first = thread;
        }
    }
    return first;
}

static void
hand_over(struct model_thread *next)
{
    if (due_time(next) == NEVER) {
        violation("every thread waits for another");
    }
    turn += next->task != running->task;
    /* Never the same time for two, or the queue would order them by their threads' ids. */
    pass_time(MAX(now + 1, due_time(next)));
    yields_to_switch = 1 + random_below(random_percent(50) ? 8 : 60);
    running = next;
    sem_post(&next->has_turn);
}

static void
wait_for_turn(struct model_thread *self)
{
    while (sem_wait(&self->has_turn) != 0) {
    }
}

static void
let_run(struct model_thread *next)
{
    struct model_thread *self = running;

    g_ptr_array_remove(threads, self);
    g_ptr_array_add(threads, self);
    hand_over(next);
    wait_for_turn(self);
}

static void
wait_until_due(void)
{
    struct model_thread *other = first_due(running);

    if (other && due_time(other) <= due_time(running)) {
        let_run(other);
    } else {
        pass_time(due_time(running));
    }
}

/* To the threads of one task, or with -1 to all. */
static void
tell_news(int task)
{
    FOR_EACH (struct model_thread, thread, threads) {
        if (thread->awaits_news && (task < 0 || thread->task == task)) {
            thread->wakes_at = now;
        }
    }
}

static void
await_news(gint64 limit)
{
    running->awaits_news = true;
    running->wakes_at = limit;
    wait_until_due();
    running->awaits_news = false;
}

static void *
run_thread(void *pointer)
{
    struct model_thread *self = pointer;

    wait_for_turn(self);
    self->run(self->context);
    tell_news(--tasks[self->task].threads ? self->task : -1);
    g_ptr_array_remove(threads, self);
    g_ptr_array_add(ended, self);
    hand_over(first_due(NULL));
    return NULL;
}

static void
thread_free(void *pointer)
{
    struct model_thread *thread = pointer;

    if (thread->thread) {
        g_thread_join(thread->thread);
    }
    sem_destroy(&thread->has_turn);
    g_free(thread);
}

/* Without 'run', it is the thread that calls. */
static struct model_thread *
add_thread(int task, void (*run)(void *), void *context)
{
    struct model_thread *thread = g_new(struct model_thread, 1);

    *thread = (struct model_thread){.task = task, .wakes_at = now, .run = run, .context = context};
    sem_init(&thread->has_turn, 0, 0);
    tasks[task].threads++;
    g_ptr_array_set_size(ended, 0);
    g_ptr_array_add(threads, thread);
    if (run) {
        thread->thread = g_thread_new("model", run_thread, thread);
    }
    return thread;
}

static void
drain(struct model_batch *batch)
{
    running->batch = batch;
    while (batch->left->len) {
        guint index = (guint)random_below((int)batch->left->len);

        batch->work(g_ptr_array_steal_index_fast(batch->left, index), batch->context);
    }
    running->batch = batch->outer;
}

static void
help(void *pointer)
{
    struct model_batch *batch = pointer;

    drain(batch);
    batch->helpers--;
}

/* The linker takes this in place of the library's, whose threads would run in any order.  Most
 * work takes no time, so a batch gets a further thread only when one of its threads sleeps. */
void
parallel_each(GPtrArray *items, int most_threads, GFunc work, void *context)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    struct model_batch batch = {left, work, context, 0, most_threads - 1, running->batch};

    g_ptr_array_extend(left, items, NULL, NULL);
    drain(&batch);
    while (batch.helpers) {
        await_news(NEVER);
    }
}

static void
sleep_for(gint64 duration)
{
    for (struct model_batch *batch = running->batch; batch && duration; batch = batch->outer) {
        if (batch->left->len && batch->helpers < batch->most_helpers) {
            batch->helpers++;
            add_thread(running->task, help, batch);
        }
    }
    running->wakes_at = now + duration;
    wait_until_due();
}

/* The linker has g_mutex_lock() call this, since the holder may be waiting for its turn. */
void tasks_lock_mutex(GMutex *mutex) __asm__("__wrap_g_mutex_lock") __attribute__((used));

void
tasks_lock_mutex(GMutex *mutex)
{
    while (!g_mutex_trylock(mutex)) {
        sleep_for((gint64)MUTEX_POLL_MS * 1000);
    }
}

void
tasks_yield(void)
{
    struct model_thread *other = first_due(running);

    if (other && due_time(other) <= now && --yields_to_switch <= 0) {
        let_run(other);
    }
}

int
tasks_add(void (*run)(void *), void *context)
{
    int task = 0;

    while (tasks[task].threads) {
        task++;
        g_assert(task < MOST_TASKS);
    }
    yields_to_switch = 1 + random_below(30);
    add_thread(task, run, context);
    return task;
}

bool
tasks_wait(int task, deadline_t deadline)
{
    while (tasks[task].threads && now < deadline) {
        await_news(deadline);
    }
    return !tasks[task].threads;
}

void
tasks_wait_for_all(void)
{
    while (!tasks_is_alone()) {
        await_news(NEVER);
    }
}

static void *
identify_process(void)
{
    return &tasks[running->task];
}

void
tasks_freeze(int seconds)
{
    fake_hosts_freeze(identify_process(), true);
    tasks[running->task].thaws_at = deadline_in(seconds);
    tell_news(-1);
    wait_until_due();
    fake_hosts_freeze(identify_process(), false);
}

static bool
is_any_frozen(void)
{
    for (int task = 0; task < MOST_TASKS; task++) {
        if (tasks[task].thaws_at > now) {
            return true;
        }
    }
    return false;
}

void
tasks_wait_for_freeze(int task)
{
    while (tasks[task].threads && !is_any_frozen()) {
        await_news(NEVER);
    }
}

void
tasks_thaw(void)
{
    for (int task = 0; task < MOST_TASKS; task++) {
        tasks[task].thaws_at = 0;
    }
}

int
tasks_current(void)
{
    return running->task;
}

int
tasks_turn(void)
{
    return turn;
}

bool
tasks_is_alone(void)
{
    return (int)threads->len == tasks[running->task].threads;
}

void
tasks_step_wall_clock(int seconds)
{
    real_offset += (gint64)seconds * G_USEC_PER_SEC;
}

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

void
tasks_start(void)
{
    threads = g_ptr_array_new();
    ended = g_ptr_array_new_with_free_func(thread_free);
    renewals = g_ptr_array_new_with_free_func(g_free);
    running = add_thread(0, NULL, NULL);
}

void
tasks_take_clock(void)
{
    static const struct clock_class class = {read_monotonic, read_real, sleep_for};

    now = clock_monotonic();
    real_offset = clock_real() - now;
    clock_use(&class);
    fake_hosts_poll_locks(true);
    fake_hosts_identify(identify_process);
}

void
tasks_stop(void)
{
    g_ptr_array_unref(renewals);
    g_ptr_array_unref(ended);
    g_ptr_array_unref(threads);
    thread_free(running);
}
