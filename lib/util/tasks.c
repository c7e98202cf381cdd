#include "util/tasks.h"

#include "util/each.h"

/* The threads stay, since a new one costs as much as a short task.  parallel.c says why this is no
 * GThreadPool. */
struct tasks {
    GPtrArray *threads;
    GAsyncQueue *waiting; /* struct started_task */
    GAsyncQueue *ended;
    int count;
};

struct started_task {
    void (*run)(void *); /* NULL tells a thread to end. */
    void (*finish)(void *);
    void *data;
};

struct tasks *
tasks_new(void)
{
    struct tasks tasks = {g_ptr_array_new(), g_async_queue_new(), g_async_queue_new(), 0};

    return g_memdup2(&tasks, sizeof tasks);
}

static void
finish_task(struct tasks *tasks, struct started_task *task)
{
    tasks->count--;
    task->finish(task->data);
    g_free(task);
}

void
tasks_free(struct tasks *tasks)
{
    struct started_task last = {0};

    while (tasks->count) {
        finish_task(tasks, g_async_queue_pop(tasks->ended));
    }
    for (guint i = 0; i < tasks->threads->len; i++) {
        g_async_queue_push(tasks->waiting, &last);
    }
    FOR_EACH (GThread, thread, tasks->threads) {
        g_thread_join(thread);
    }
    g_ptr_array_unref(tasks->threads);
    g_async_queue_unref(tasks->waiting);
    g_async_queue_unref(tasks->ended);
    g_free(tasks);
}

static void *
run_tasks(void *pointer)
{
    const struct tasks *tasks = pointer;

    for (;;) {
        struct started_task *task = g_async_queue_pop(tasks->waiting);

        if (!task->run) {
            return NULL;
        }
        task->run(task->data);
        g_async_queue_push(tasks->ended, task);
    }
}

void
tasks_start(struct tasks *tasks, void (*run)(void *), void (*finish)(void *), void *data)
{
    struct started_task task = {run, finish, data};

    if (++tasks->count > (int)tasks->threads->len) {
        g_ptr_array_add(tasks->threads, g_thread_new(NULL, run_tasks, tasks));
    }
    g_async_queue_push(tasks->waiting, g_memdup2(&task, sizeof task));
}

void
tasks_collect(struct tasks *tasks, int ms)
{
    struct started_task *task = g_async_queue_timeout_pop(tasks->ended, (guint64)ms * 1000);

    for (; task; task = g_async_queue_try_pop(tasks->ended)) {
        finish_task(tasks, task);
    }
}

int
tasks_count(const struct tasks *tasks)
{
    return tasks->count;
}
