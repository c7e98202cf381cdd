#include "audit/chain.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

#include "audit/expiry.h"
#include "audit/link.h"

/* A writer may have died between its line and the head.  Goes on from that line. */
static void
catch_up(const struct settings *settings, const char *log, const char *month,
         struct chain_head *head)
{
    g_autofree char *path = audit_month_path(settings, log, month);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char tail[SEAL_MAX_BYTES + 1] = "";
    struct seal seal;

    if (fd < 0) {
        return;
    }

    off_t size = lseek(fd, 0, SEEK_END);
    bool has_seal = pread(fd, tail, SEAL_MAX_BYTES, MAX(size - SEAL_MAX_BYTES, 0)) > 0 &&
                    seal_read(g_strchomp(tail), &seal);

    close(fd);
    if (has_seal && seal.seq > head->last.seq) {
        head->last = seal;
        memmove(head->month, month, sizeof head->month);
    }
}

static void
find_end(const struct settings *settings, const char *log, const char *month,
         struct chain_head *head)
{
    if (head->is_known && g_str_equal(head->month, month)) {
        catch_up(settings, log, month, head);
        return;
    }

    g_autoptr(GPtrArray) months = audit_list_months(settings, log, NULL);

    for (guint i = 0; months && i < months->len; i++) {
        catch_up(settings, log, months->pdata[i], head);
    }
}

static void
remove_expired(const struct settings *settings, const char *log, const char *month,
               struct chain_head *head)
{
    g_autoptr(GPtrArray) months = audit_list_months(settings, log, NULL);
    guint count = months ? expiry_count(months, month, settings->audit_keep_days) : 0;

    for (guint i = 0; i < count; i++) {
        g_autofree char *path = audit_month_path(settings, log, months->pdata[i]);

        if (g_unlink(path) == 0 && strcmp(months->pdata[i], head->expired) > 0) {
            g_strlcpy(head->expired, months->pdata[i], sizeof head->expired);
        }
    }
}

/* What a reader needs to tell a hole in the chain from a month that has expired. */
static void
add_remarks(json_t *record, const char *month, const struct chain_head *head)
{
    if (head->last.seq && !g_str_equal(head->month, month)) {
        json_object_set_new(record, "prev_month", json_text(head->month));
        json_object_set_new(record, "expired", json_text(*head->expired ? head->expired : NULL));
    }
    if (head->last.seq && !head->is_known) {
        json_object_set_new(record, "head_lost", json_true());
    }
    if (head->lost) {
        json_object_set_new(record, "lost", json_integer(head->lost));
    }
}

/* A part of a line is taken back only under the lock, since another's line could follow it. */
static bool
write_line(const struct settings *settings, const char *path, const char *line, bool is_locked,
           GError **error)
{
    int fd = link_open_file(settings, path, O_RDWR | O_APPEND);

    if (fd < 0) {
        return fail(error, ERROR_UNKNOWN, "cannot write %s (%s)", path, g_strerror(errno));
    }

    off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';
    bool is_cut = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    g_autofree char *text = g_strconcat(is_cut ? "\n" : "", line, "\n", NULL);
    ssize_t written = write(fd, text, strlen(text));
    int cause = written < 0 ? errno : ENOSPC;
    bool is_whole = written == (ssize_t)strlen(text);

    if (!is_whole && written > 0 && is_locked && ftruncate(fd, size) != 0) {
        cause = errno;
    }
    close(fd);
    if (!is_whole) {
        return fail(error, ERROR_UNKNOWN, "cannot write %s (%s)", path, g_strerror(cause));
    }
    return true;
}

static bool
append(const struct settings *settings, const char *log, json_t *record, char **line,
       GError **error)
{
    g_autofree char *month = g_strndup(json_text_at(record, "time"), MONTH_LENGTH);
    g_autofree char *path = audit_month_path(settings, log, month);
    g_auto(chain_head_t) head = CHAIN_HEAD_INIT;
    g_autoptr(GError) no_head = NULL;

    /* A line outside the chain is better than none, and the check reports it. */
    if (!head_open(settings, log, true, &head, &no_head)) {
        *line = json_to_line(record);
        if (!write_line(settings, path, *line, false, error)) {
            return false;
        }
        audit_warn(settings, no_head, "the record is kept, but outside the hash chain");
        return true;
    }
    find_end(settings, log, month, &head);
    if (!g_str_equal(head.month, month)) {
        remove_expired(settings, log, month, &head);
    }
    add_remarks(record, month, &head);

    struct seal seal = head.last;

    *line = seal_record(record, &seal);

    bool written = write_line(settings, path, *line, true, error);

    if (written) {
        head.last = seal;
        head.lost = 0;
        g_strlcpy(head.month, month, sizeof head.month);
    } else {
        head.lost++;
    }
    /* If this fails, the next writer catches up. */
    head_write(&head);
    return written;
}

bool
chain_append(const struct settings *settings, const char *log, json_t *record, char **line,
             GError **error)
{
    /* Threads wait for this without polling. */
    static GMutex mutex;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    g_autofree char *unwanted = NULL;

    return append(settings, log, record, line ? line : &unwanted, error);
}
