#include "sync/queue.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <glob.h>
#include <sys/file.h>
#include <unistd.h>

#include "one/objects.h"
#include "sync/errands.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/location.h"
#include "util/parallel.h"

#define FORMAT 1
#define POLL_MS 20
#define QUIET_MS 2000    /* In a burst, a round begins once nobody has come for this long... */
#define GATHER_SECONDS 5 /* ...or after this. */
#define BURST_SECONDS 3  /* How long after a shared round the next hook expects company. */

/* An errand in the queue.  Its owner holds a lock on its note for as long as it waits. */
struct guest {
    struct errand errand;
    char *note;
    json_t *request;
};

/* NULL if the VM has no port on this host. */
static char *
queue_directory(const struct sync *sync, const struct vm *vm, int host_id)
{
    g_autoptr(host_t) host = one_read_host(sync->one, host_id, NULL);
    g_autoptr(json_t) places = json_object();

    FOR_EACH_VALUE (struct vm_device, device, host ? vm->devices : NULL) {
        const struct wire *wire = wiring_find(host->wires, device->address);

        if (wire && !wire->problem) {
            json_object_set_new(places, wire->leaf ? wire->leaf : "infiniband",
                                json_integer(wire->leaf ? 0 : host->cluster_id));
        }
    }

    g_autofree char *text = json_dumps(places, JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *state = location_expand(FRONTEND_STATE_DIR);

    return json_object_size(places) ? g_strdup_printf("%s/queue%d/%.16s", state, FORMAT, digest)
                                    : NULL;
}

static char *
answer_path(const char *note)
{
    return g_strconcat(note, "-answer", NULL);
}

/* Takes 'value'.  Nothing here outlives its processes, so nothing is synced to disk. */
static int
publish(const char *path, json_t *value)
{
    g_autoptr(json_t) taken = value;
    g_autofree char *draft = g_strconcat(path, "-draft", NULL);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd >= 0 && (flock(fd, LOCK_EX | LOCK_NB) != 0 ||
                    json_dumpfd(taken, fd, JSON_COMPACT) != 0 || rename(draft, path) != 0)) {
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
    bool abandoned = fd < 0 || flock(fd, LOCK_SH | LOCK_NB) == 0;

    if (fd >= 0) {
        close(fd);
    }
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

        quiet = notes->len > count ? 0 : quiet;
        count = notes->len;
    }
}

static void
guest_free(void *pointer)
{
    struct guest *guest = pointer;

    host_free(guest->errand.host);
    g_ptr_array_unref(guest->errand.report);
    json_decref(guest->request);
    g_free(guest->note);
    g_free(guest);
}

/* A round has one errand for each host; a later one waits for the next. */
static GPtrArray *
read_guests(const char *directory, const struct errand *own)
{
    g_autoptr(GPtrArray) notes = list_notes(directory);
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    GPtrArray *guests = g_ptr_array_new_with_free_func(guest_free);

    g_hash_table_add(hosts, GINT_TO_POINTER(own->host->id));
    FOR_EACH (char, note, notes) {
        g_autoptr(json_t) request = json_load_file(note, 0, NULL);
        int host_id = json_int_at(request, "host_id", -1);
        struct trigger trigger = {json_int_at(request, "event", EVENT_NONE),
                                  json_int_at(request, "vm", -1)};

        if (host_id >= 0 && guests->len + 1 < PARALLEL_CONNECTIONS &&
            g_hash_table_add(hosts, GINT_TO_POINTER(host_id))) {
            struct errand errand = {host_new(host_id, json_text_at(request, "host")),
                                    trigger,
                                    json_text_at(request, "actor"),
                                    report_new(),
                                    STATUS_UNKNOWN,
                                    true};

            g_ptr_array_add(guests,
                            g_memdup2(&(struct guest){errand, g_strdup(note), json_incref(request)},
                                      sizeof(struct guest)));
        }
    }
    return guests;
}

static int
compare_hosts(const void *a, const void *b)
{
    return (*(struct errand *const *)a)->host->id - (*(struct errand *const *)b)->host->id;
}

/* With the directory's lock, whose time is that of the last round with company. */
static void
serve(const struct sync *sync, const char *directory, int lock, bool has_waited, struct errand *own,
      deadline_t deadline)
{
    struct stat info;

    if (has_waited || (fstat(lock, &info) == 0 && info.st_size &&
                       labs(clock_seconds() - info.st_mtime) <= BURST_SECONDS)) {
        gather(directory, deadline);
    }

    g_autoptr(GPtrArray) guests = read_guests(directory, own);
    g_autoptr(GPtrArray) errands = g_ptr_array_new();

    g_ptr_array_add(errands, own);
    FOR_EACH (struct guest, guest, guests) {
        g_ptr_array_add(errands, &guest->errand);
    }
    g_ptr_array_sort(errands, compare_hosts);
    errands_run(sync, errands, true, deadline);
    FOR_EACH (struct guest, guest, guests) {
        g_autofree char *path = answer_path(guest->note);
        int fd = publish(path, json_pack("{s:i, s:b, s:o}", "status", guest->errand.status, "alone",
                                         guest->errand.must_go_alone, "findings",
                                         report_to_json(guest->errand.report)));

        if (fd >= 0) {
            close(fd);
        }
        if (is_abandoned(guest->note)) {
            withdraw(guest->note);
        }
    }

    G_GNUC_UNUSED ssize_t written = guests->len ? pwrite(lock, "\n", 1, 0) : 0;
}

static bool
take_answer(const char *note, struct errand *errand)
{
    g_autofree char *path = answer_path(note);
    g_autoptr(json_t) answer = json_load_file(path, 0, NULL);

    if (answer) {
        errand->status = json_int_at(answer, "status", STATUS_UNKNOWN);
        errand->must_go_alone = !json_is_false(json_at(answer, "alone"));
        report_add_from_json(errand->report, json_at(answer, "findings"));
    }
    return answer != NULL;
}

static void
wait_in_line(const struct sync *sync, const char *directory, const char *note, int lock,
             struct errand *errand, deadline_t deadline)
{
    /* Half of the time is kept for going alone. */
    deadline_t patience = deadline_in(deadline_seconds_left(deadline) / 2);
    /* A shorter wait was only for a look at the leaves, which is no sign of a burst. */
    deadline_t long_wait = deadline_in(1);

    do {
        bool leads = flock(lock, LOCK_EX | LOCK_NB) == 0;

        if (take_answer(note, errand)) {
            return;
        }
        if (leads) {
            serve(sync, directory, lock, deadline_passed(long_wait), errand, deadline);
            return;
        }
    } while (deadline_pause(patience, POLL_MS));
}

void
queue_run(const struct sync *sync, const struct vm *vm, struct errand *errand, deadline_t deadline)
{
    g_autofree char *directory = queue_directory(sync, vm, errand->host->id);

    if (!directory || g_mkdir_with_parents(directory, 0700) != 0) {
        return;
    }

    g_autofree char *lock_path = g_build_filename(directory, "lock", NULL);
    g_autofree char *note =
        g_strdup_printf("%s/%020" G_GINT64_FORMAT "-%d.note", directory, clock_real(), getpid());
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int held =
        lock < 0 ? -1
                 : publish(note, json_pack("{s:i, s:o, s:i, s:i, s:o}", "host_id", errand->host->id,
                                           "host", json_text(errand->host->name), "event",
                                           errand->trigger.event, "vm", errand->trigger.vm_id,
                                           "actor", json_text(errand->actor)));

    if (held >= 0) {
        wait_in_line(sync, directory, note, lock, errand, deadline);
        withdraw(note);
        close(held);
    }
    if (lock >= 0) {
        close(lock);
    }
}
