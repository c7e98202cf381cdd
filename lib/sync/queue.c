#include "sync/queue.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <glob.h>
#include <sys/file.h>
#include <unistd.h>

#include "one/objects.h"
#include "sync/ahead.h"
#include "sync/begin.h"
#include "sync/hooks.h"
#include "sync/queue_lock.h"
#include "sync/queue_paths.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/parallel.h"

#define POLL_MS 20
#define QUIET_MS                                                                                   \
    2000 /* In a burst of stops, a round begins once nobody has come for this long... */
#define GATHER_SECONDS 5 /* ...or after this. */

/* A request in the queue.  Its owner holds a lock on its note for as long as it waits. */
struct queued_hook {
    struct hook_request request;
    char *note;
    json_t *note_json; /* The request points into it. */
};

/* A hook in its queue. */
struct waiter {
    const struct sync *sync;
    struct hook_request *request;
    deadline_t deadline;
    const char *directory;
    const char *note;
    struct queue_lock *lock;
    bool looks_ahead;
};

static char *
answer_path(const char *note)
{
    return g_strconcat(note, "-answer", NULL);
}

/* Takes 'value'.  Returns the file, locked, or -1.  Nothing here outlives its processes, so nothing
 * is synced to disk. */
static int
publish(const char *path, json_t *value)
{
    g_autoptr(json_t) taken = value;
    g_autofree char *draft = g_strconcat(path, "-draft", NULL);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0) {
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 || json_dumpfd(taken, fd, JSON_COMPACT) != 0 ||
        rename(draft, path) != 0) {
        g_unlink(draft);
        close(fd);
        return -1;
    }
    return fd;
}

static void
withdraw(const char *note)
{
    g_autofree char *answer = answer_path(note);

    g_unlink(note);
    g_unlink(answer);
}

static bool
is_abandoned(const char *note)
{
    int fd = open(note, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        return true;
    }

    bool abandoned = flock(fd, LOCK_SH | LOCK_NB) == 0;

    close(fd);
    return abandoned;
}

/* The notes that want an answer, oldest first. */
static GPtrArray *
list_notes(const char *directory)
{
    g_autofree char *pattern = g_build_filename(directory, "*.note", NULL);
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    glob_t files = {0};

    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        g_autofree char *answer = answer_path(files.gl_pathv[i]);

        if (is_abandoned(files.gl_pathv[i])) {
            withdraw(files.gl_pathv[i]);
        } else if (!g_file_test(answer, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(notes, g_strdup(files.gl_pathv[i]));
        }
    }
    globfree(&files);
    return notes;
}

/* oned stops the next VMs as soon as the last round's have their answers. */
static void
gather(const char *directory, deadline_t deadline)
{
    deadline_t limit = deadline_within(deadline, GATHER_SECONDS);
    guint count = 0;

    for (int quiet = 0; quiet < QUIET_MS && deadline_pause(limit, 5 * POLL_MS);
         quiet += 5 * POLL_MS) {
        g_autoptr(GPtrArray) notes = list_notes(directory);

        if (notes->len > count) {
            quiet = 0;
        }
        count = notes->len;
    }
}

static void
queued_hook_free(void *pointer)
{
    struct queued_hook *other = pointer;

    host_free(other->request.host);
    g_ptr_array_unref(other->request.report);
    json_decref(other->note_json);
    g_free(other->note);
    g_free(other);
}

/* NULL if the note is gone or cannot be read. */
static struct queued_hook *
read_note(const char *note)
{
    g_autoptr(json_t) json = json_load_file(note, 0, NULL);
    int host_id = json_int_at(json, "host_id", -1);

    if (host_id < 0) {
        return NULL;
    }

    struct queued_hook *other = g_new(struct queued_hook, 1);

    other->request = (struct hook_request){
        .host = host_new(host_id, json_text_at(json, "host")),
        .trigger = {json_int_at(json, "event", EVENT_NONE), json_int_at(json, "vm", -1)},
        .actor = json_text_at(json, "actor"),
        .report = report_new(),
        .status = STATUS_UNKNOWN,
        .must_go_alone = true,
    };
    other->note = g_strdup(note);
    other->request.note = other->note;
    other->note_json = g_steal_pointer(&json);
    return other;
}

/* Returns the note, locked, or -1. */
static int
write_note(const char *note, const struct hook_request *request)
{
    return publish(note,
                   json_pack("{s:i, s:o, s:i, s:i, s:o}", "host_id", request->host->id, "host",
                             json_text(request->host->name), "event", request->trigger.event, "vm",
                             request->trigger.vm_id, "actor", json_text(request->actor)));
}

/* A round has one request for each host; a later one waits for the next. */
static GPtrArray *
read_others(const char *directory, const struct hook_request *own)
{
    g_autoptr(GPtrArray) notes = list_notes(directory);
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    GPtrArray *others = g_ptr_array_new_with_free_func(queued_hook_free);

    g_hash_table_add(hosts, GINT_TO_POINTER(own->host->id));
    for (guint i = 0; i < notes->len && others->len + 1 < PARALLEL_CONNECTIONS; i++) {
        struct queued_hook *other = read_note(notes->pdata[i]);

        if (!other) {
            continue;
        }
        if (g_hash_table_add(hosts, GINT_TO_POINTER(other->request.host->id))) {
            g_ptr_array_add(others, other);
        } else {
            queued_hook_free(other);
        }
    }
    return others;
}

static void
write_answer(const struct queued_hook *other)
{
    const struct hook_request *request = &other->request;
    g_autofree char *path = answer_path(other->note);
    int fd = publish(path, json_pack("{s:i, s:b, s:o}", "status", request->status, "alone",
                                     request->must_go_alone, "findings",
                                     report_to_json_with_causes(request->report)));

    if (fd >= 0) {
        close(fd);
    }
    if (is_abandoned(other->note)) {
        withdraw(other->note);
    }
}

static bool
take_answer(const char *note, struct hook_request *request)
{
    g_autofree char *path = answer_path(note);
    g_autoptr(json_t) answer = json_load_file(path, 0, NULL);

    if (!answer) {
        return false;
    }
    request->status = json_int_at(answer, "status", STATUS_UNKNOWN);
    request->must_go_alone = !json_is_false(json_at(answer, "alone"));
    report_add_from_json(request->report, json_at(answer, "findings"));
    return true;
}

/* Runs one round for all that wait.  The caller holds the lock. */
static void
serve(const struct waiter *self)
{
    g_autoptr(GPtrArray) others = read_others(self->directory, self->request);
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    g_autoptr(GPtrArray) ahead = NULL;

    g_ptr_array_add(requests, self->request);
    FOR_EACH (struct queued_hook, other, others) {
        g_ptr_array_add(requests, &other->request);
    }
    if (self->looks_ahead) {
        ahead = ahead_pick(self->sync, self->directory, requests, self->deadline);
        g_ptr_array_extend(requests, ahead, NULL, NULL);
    }
    hooks_serve(self->sync, requests, true, self->deadline);

    /* We were frozen, and another hook serves them now. */
    if (queue_lock_is_replaced(self->lock)) {
        return;
    }
    FOR_EACH (struct queued_hook, other, others) {
        write_answer(other);
    }
    if (others->len) {
        queue_lock_note_shared_round(self->lock);
    }
}

static void
wait_in_line(const struct waiter *self)
{
    struct hook_request *request = self->request;
    /* Half of the time is kept for going alone. */
    deadline_t limit = deadline_in(deadline_seconds_left(self->deadline) / 2);
    /* A shorter wait was only for a look at the devices, which is no sign of a burst. */
    deadline_t long_wait = deadline_in(1);

    do {
        bool leads = queue_lock_try(self->lock);

        if (take_answer(self->note, request)) {
            return;
        }
        if (!leads) {
            continue;
        }
        /* Starts that are yet to come are served ahead instead. */
        if (request->trigger.event != EVENT_START &&
            (deadline_passed(long_wait) || queue_lock_follows_shared_round(self->lock))) {
            gather(self->directory, self->deadline);
        }
        serve(self);
        return;
    } while (deadline_pause(limit, POLL_MS));
}

/* A frozen daemon keeps the note of a hook that has come here by itself, and another hook might
 * serve that long after.  An owner that still runs needs no note to get its turn. */
static void
remove_same_requests(const char *directory, const struct hook_request *own)
{
    g_autoptr(GPtrArray) notes = list_notes(directory);

    FOR_EACH (char, note, notes) {
        struct queued_hook *other = read_note(note);

        if (!other) {
            continue;
        }
        if (other->request.host->id == own->host->id &&
            other->request.trigger.event == own->trigger.event &&
            other->request.trigger.vm_id == own->trigger.vm_id) {
            g_unlink(note);
        }
        queued_hook_free(other);
    }
}

static void
join_queue(struct waiter self)
{
    g_autoptr(queue_lock_t) lock = queue_lock_open(self.directory);
    g_autofree char *note = g_strdup_printf("%s/%020" G_GINT64_FORMAT "-%d.note", self.directory,
                                            clock_real(), gettid());
    int held = lock ? write_note(note, self.request) : -1;

    if (held >= 0) {
        self.note = note;
        self.lock = lock;
        wait_in_line(&self);
        withdraw(note);
        close(held);
    }
}

void
queue_run(const struct sync *sync, const struct vm *vm, struct hook_request *request,
          deadline_t deadline)
{
    struct one one = one_until(sync->one, deadline);
    g_autoptr(host_t) host = one_read_host(&one, request->host->id, NULL);
    g_autofree char *directory = host ? queue_directory(host, vm) : NULL;
    struct waiter self = {
        .sync = sync, .request = request, .deadline = deadline, .directory = directory};

    if (request->trigger.event == EVENT_CHANGE) {
        ahead_forget_start(vm->id);
    }
    if (!directory || g_mkdir_with_parents(directory, 0700) != 0) {
        return;
    }
    /* One that was served ahead needs no apply, and is not to wait for that of others. */
    if (request->trigger.event == EVENT_START) {
        self.looks_ahead = ahead_note_start(vm->id);
    }
    /* A host that hangs keeps its hook out of the queue. */
    if (begin_try_host(sync, request, deadline)) {
        remove_same_requests(directory, request);
        join_queue(self);
        g_clear_pointer(&request->remote, remote_close);
    }
}
