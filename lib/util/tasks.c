#include "util/tasks.h"

struct tasks {
    GAsyncQueue *ended; /* struct started_task */
    int count;
};

struct started_task {
    GAsyncQueue *ended;
    GThread *thread;
    void (*run)(void *);
    void (*finish)(void *);
    void *data;
};

struct tasks *
tasks_new(void)
{
    return g_memdup2(&(struct tasks){g_async_queue_new(), 0}, sizeof(struct tasks));
}

static void
finish_task(struct tasks *tasks, struct started_task *task)
{
    g_thread_join(task->thread);
    tasks->count--;
    task->finish(task->data);
    g_free(task);
}

void
tasks_free(struct tasks *tasks)
{
    while (tasks->count) {
        finish_task(tasks, g_async_queue_pop(tasks->ended));
    }
    g_async_queue_unref(tasks->ended);
    g_free(tasks);
}

static void *
run_task(void *pointer)
{
    struct started_task *task = pointer;

    task->run(task->data);
    g_async_queue_push(task->ended, task);
    return NULL;
}

void
tasks_start(struct tasks *tasks, void (*run)(void *), void (*finish)(void *), void *data)
{
    struct started_task *task = g_new(struct started_task, 1);

    *task = (struct started_task){tasks->ended, NULL, run, finish, data};
    tasks->count++;
    task->thread = g_thread_new(NULL, run_task, task);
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
