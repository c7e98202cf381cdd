#include "sync/queue.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <glob.h>
#include <sys/file.h>
#include <unistd.h>

#include "model/catalog.h"
#include "one/objects.h"
#include "sync/hooks.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/location.h"
#include "util/parallel.h"

#define FORMAT 1
#define POLL_MS 20
#define QUIET_MS 2000    /* In a burst, a round begins once nobody has come for this long... */
#define GATHER_SECONDS 5 /* ...or after this. */
#define BURST_SECONDS 3  /* How long after a shared round the next hook expects company. */

/* A request in the queue.  Its owner holds a lock on its note for as long as it waits. */
struct queued_hook {
    struct hook_request request;
    char *note;
    json_t *note_json; /* The request points into it. */
};

/* NULL if the VM has no port on this host. */
static char *
queue_directory(const struct sync *sync, const struct vm *vm, int host_id, deadline_t deadline)
{
    struct one one = one_until(sync->one, deadline);
    g_autoptr(host_t) host = one_read_host(&one, host_id, NULL);
    g_autoptr(json_t) batches = json_object();

    if (!host) {
        return NULL;
    }
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        const struct wire *wire = wiring_find(host->wires, device->address);

        if (wire && !wire->problem) {
            g_autofree char *key = wire_batch_key(host, wire);

            json_object_set_new(batches, key, json_null());
        }
    }
    if (!json_object_size(batches)) {
        return NULL;
    }

    g_autofree char *text = json_dumps(batches, JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *state = location_expand(FRONTEND_STATE_DIR);

    return g_strdup_printf("%s/queue%d/%.16s", state, FORMAT, digest);
}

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

/* oned starts the next VMs as soon as the last round's have their answers. */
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

static int
compare_hosts(const void *a, const void *b)
{
    return (*(struct hook_request *const *)a)->host->id -
           (*(struct hook_request *const *)b)->host->id;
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

/* Only a shared round writes to the queue's lock file, so its time is that of the last one. */
static void
note_shared_round(int lock)
{
    G_GNUC_UNUSED ssize_t written = pwrite(lock, "\n", 1, 0);
}

static bool
follows_shared_round(int lock)
{
    struct stat info;

    if (fstat(lock, &info) != 0 || !info.st_size) {
        return false;
    }
    return labs(clock_seconds() - info.st_mtime) <= BURST_SECONDS;
}

/* Runs one round for all that wait.  The caller holds 'lock'. */
static void
serve(const struct sync *sync, const char *directory, int lock, struct hook_request *own,
      deadline_t deadline)
{
    g_autoptr(GPtrArray) others = read_others(directory, own);
    g_autoptr(GPtrArray) requests = g_ptr_array_new();

    g_ptr_array_add(requests, own);
    FOR_EACH (struct queued_hook, other, others) {
        g_ptr_array_add(requests, &other->request);
    }
    g_ptr_array_sort(requests, compare_hosts);
    hooks_serve(sync, requests, true, deadline);
    FOR_EACH (struct queued_hook, other, others) {
        write_answer(other);
    }
    if (others->len) {
        note_shared_round(lock);
    }
}

static void
wait_in_line(const struct sync *sync, const char *directory, const char *note, int lock,
             struct hook_request *request, deadline_t deadline)
{
    /* Half of the time is kept for going alone. */
    deadline_t limit = deadline_in(deadline_seconds_left(deadline) / 2);
    /* A shorter wait was only for a look at the devices, which is no sign of a burst. */
    deadline_t long_wait = deadline_in(1);

    do {
        bool leads = flock(lock, LOCK_EX | LOCK_NB) == 0;

        if (take_answer(note, request)) {
            return;
        }
        if (leads) {
            if (deadline_passed(long_wait) || follows_shared_round(lock)) {
                gather(directory, deadline);
            }
            serve(sync, directory, lock, request, deadline);
            return;
        }
    } while (deadline_pause(limit, POLL_MS));
}

void
queue_run(const struct sync *sync, const struct vm *vm, struct hook_request *request,
          deadline_t deadline)
{
    g_autofree char *directory = queue_directory(sync, vm, request->host->id, deadline);

    if (!directory || g_mkdir_with_parents(directory, 0700) != 0) {
        return;
    }

    g_autofree char *lock_path = g_build_filename(directory, "lock", NULL);
    g_autofree char *note =
        g_strdup_printf("%s/%020" G_GINT64_FORMAT "-%d.note", directory, clock_real(), gettid());
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (lock < 0) {
        return;
    }

    int held = write_note(note, request);

    if (held >= 0) {
        wait_in_line(sync, directory, note, lock, request, deadline);
        withdraw(note);
        close(held);
    }
    close(lock);
}
