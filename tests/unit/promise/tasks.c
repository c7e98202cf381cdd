/* Each task has a thread, but only one thread runs at a time, so the seed decides all.  Time passes
 * only while every task sleeps. */
#include "unit/promise/model.h"
#include "util/parallel.h"

struct model_task {
    bool is_alive;
    gint64 wakes_at;
};

static struct model_task tasks[2];
static int running;
static int turn;
static int yields_to_switch;
static GMutex mutex;
static GCond switched;

static gint64 now;
static gint64 real_offset;

static void
hand_over(void)
{
    g_mutex_lock(&mutex);
    running = !running;
    turn++;
    /* Never the same time for both, or the queue would order them by their threads' ids. */
    now = MAX(now + 1, tasks[running].wakes_at);
    yields_to_switch = 1 + random_below(random_percent(50) ? 8 : 60);
    g_cond_signal(&switched);
    g_mutex_unlock(&mutex);
}

static void
wait_for_turn(int task)
{
    g_mutex_lock(&mutex);
    while (running != task) {
        g_cond_wait(&switched, &mutex);
    }
    g_mutex_unlock(&mutex);
}

static void
let_other_run(void)
{
    int self = running;

    hand_over();
    wait_for_turn(self);
}

static void
sleep_for(gint64 duration)
{
    const struct model_task *other = &tasks[!running];
    gint64 end = now + duration;

    tasks[running].wakes_at = end;
    if (other->is_alive && other->wakes_at <= end) {
        let_other_run();
    }
    now = MAX(now, end);
}

void
tasks_yield(void)
{
    const struct model_task *other = &tasks[!running];

    if (other->is_alive && other->wakes_at <= now && --yields_to_switch <= 0) {
        let_other_run();
    }
}

static void *
run_second(void *function)
{
    wait_for_turn(1);
    (*(void (**)(void))function)();
    tasks[1].is_alive = false;
    hand_over();
    return NULL;
}

void
tasks_overlap(void (*first)(void), void (*second)(void))
{
    int first_turn = turn;

    tasks[1] = (struct model_task){true, now};
    yields_to_switch = 1 + random_below(30);

    GThread *thread = g_thread_new("second", run_second, (void *)&second);

    first();
    if (turn != first_turn) {
        sight(SEEN_OVERLAP);
    }
    tasks[0].is_alive = false;
    if (tasks[1].is_alive) {
        let_other_run();
    }
    tasks[0].is_alive = true;
    g_thread_join(thread);
}

int
tasks_turn(void)
{
    return turn;
}

bool
tasks_is_alone(void)
{
    return !tasks[!running].is_alive;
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
    static const struct clock_class class = {read_monotonic, read_real, sleep_for};

    now = clock_monotonic();
    real_offset = clock_real() - now;
    tasks[0] = (struct model_task){true, now};
    clock_use(&class);
    fake_hosts_poll_locks(true);
}

/* The linker takes this in place of the library's, whose threads would run in any order. */
void
parallel_each(GPtrArray *items, int threads G_GNUC_UNUSED, GFunc work, void *context)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();

    g_ptr_array_extend(left, items, NULL, NULL);
    while (left->len) {
        work(g_ptr_array_steal_index_fast(left, (guint)random_below((int)left->len)), context);
    }
}
