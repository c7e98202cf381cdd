/* A program that stops while it holds locks, as under SIGSTOP or in a paused machine, and that goes
 * on later as if nothing had happened.  Its connections stay open. */
#include "unit/promise/model.h"

#define MOST_CALLS 40
#define AT_WRITE_PERCENT 35

/* The worst moment: all is checked, and the change is about to leave. */
static const char *const writes[] = {"apply", "write", "set-partition", NULL};

static struct model_freeze {
    bool is_planned;
    int task;
    bool is_counting;
    int calls_left;
    bool awaits_write;
    int seconds;
    bool has_thawed;
} freeze;

void
freezes_plan(int task, int seconds)
{
    freeze = (struct model_freeze){.is_planned = true, .task = task, .seconds = seconds};
    freeze.awaits_write = random_percent(AT_WRITE_PERCENT);
    freeze.calls_left = random_below(freeze.awaits_write ? 2 : MOST_CALLS);
}

bool
freezes_is_planned(int task)
{
    return freeze.is_planned && freeze.task == task;
}

void
freezes_pass_on(int task)
{
    freeze.task = task;
}

bool
freezes_cancel(void)
{
    bool was_planned = freeze.is_planned;

    freeze.is_planned = false;
    return was_planned;
}

void
freezes_before_call(const char *call)
{
    if (freeze.task != tasks_current()) {
        return;
    }
    /* It might undo the harm before it ends. */
    if (freeze.has_thawed) {
        judge_step();
    }
    freeze.is_counting |= g_str_equal(call, "lock");
    if (freeze.awaits_write && !g_strv_contains(writes, call)) {
        return;
    }
    if (!freeze.is_planned || !freeze.is_counting || freeze.calls_left-- > 0) {
        return;
    }
    trace("    the program freezes before '%s'", call);
    freeze.is_planned = false;
    tasks_freeze(freeze.seconds);
    trace("    the frozen program goes on");
    freeze.has_thawed = true;
    sight(SEEN_THAW);
}

void
freezes_end_program(void)
{
    if (freeze.task == tasks_current()) {
        freeze.is_counting = false;
        freeze.has_thawed = false;
    }
}
