#include "audit/chain_check.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "audit/link.h"
#include "util/each.h"

#define MAX_PROBLEMS 100

/* Lines of one file that follow each other in the chain.  A clock that jumps can send the chain
 * from file to file in any order, so the stretches are joined only once all are read. */
struct stretch {
    const char *month;
    int line;
    struct seal first;
    struct seal last;
    char prev_month[MONTH_LENGTH + 1];
};

struct month_file {
    char *month;
    off_t size;    /* When the head was read. */
    int unchained; /* The lines before its first sealed one. */
};

struct chain_scan {
    const struct chain_reading *reading;
    char *first_month;
    char *last_month;
    struct chain_head head;
    GArray *files;
    GArray *stretches;
    char expired[MONTH_LENGTH + 1];
    json_int_t records;
    json_t *problems;
};
typedef struct chain_scan chain_scan_t;

static void
scan_clear(struct chain_scan *scan)
{
    FOR_EACH_VALUE (struct month_file, file, scan->files) {
        g_free(file->month);
    }
    g_array_unref(scan->files);
    g_array_unref(scan->stretches);
    g_free(scan->first_month);
    g_free(scan->last_month);
    json_decref(scan->problems);
    head_close(&scan->head);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chain_scan_t, scan_clear)

/* 'line' may be 0. */
G_GNUC_PRINTF(4, 5)
static void
add_problem(struct chain_scan *scan, const char *month, int line, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;

    g_string_printf(text, line ? "%s-%s.jsonl, line %d: " : "%s-%s.jsonl: ", scan->reading->log,
                    month, line);
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    if (json_array_size(scan->problems) < MAX_PROBLEMS) {
        json_array_append_new(scan->problems, json_text(text->str));
    } else if (json_array_size(scan->problems) == MAX_PROBLEMS) {
        json_array_append_new(scan->problems, json_string("there are more problems than these"));
    }
}

static bool
is_later(const struct chain_scan *scan, const char *month)
{
    return strcmp(month, scan->last_month) > 0;
}

static void
add_to_stretches(struct chain_scan *scan, const char *month, int line, const struct seal *seal,
                 const json_t *record)
{
    guint count = scan->stretches->len;
    struct stretch *open =
        count ? &g_array_index(scan->stretches, struct stretch, count - 1) : NULL;

    if (open && open->month == month && open->last.seq + 1 == seal->seq &&
        g_str_equal(open->last.hash, seal->prev)) {
        open->last = *seal;
        return;
    }
    if (open && open->month == month && seal->seq <= open->last.seq) {
        add_problem(scan, month, line, "the record is out of order");
    }

    struct stretch stretch = {month, line, *seal, *seal, ""};
    const char *prev_month = json_text_at(record, "prev_month");

    g_strlcpy(stretch.prev_month, prev_month ? prev_month : month, sizeof stretch.prev_month);
    g_array_append_val(scan->stretches, stretch);
}

static void
take_record(struct chain_scan *scan, const char *month, int line, const json_t *record)
{
    const char *expired = json_string_value(json_object_get(record, "expired"));

    if (expired && strcmp(expired, scan->expired) > 0) {
        g_strlcpy(scan->expired, expired, sizeof scan->expired);
    }
    if (json_object_get(record, "lost")) {
        add_problem(scan, month, line, "%d record(s) before it could not be written",
                    json_int_at(record, "lost", 0));
    }
    if (json_object_get(record, "head_lost")) {
        add_problem(scan, month, line, "the head was lost, so records before it may be missing");
    }
    if (is_later(scan, month)) {
        return;
    }
    scan->records++;
    if (json_integer_value(json_object_get(record, "format")) != LOG_FORMAT) {
        add_problem(scan, month, line, "the record is of a later release of onefabric");
    } else if (scan->reading->visit) {
        scan->reading->visit(record, scan->reading->data);
    }
}

/* Returns whether the line is a link of the chain. */
static bool
scan_line(struct chain_scan *scan, struct month_file *file, int number, const char *line,
          bool follows_link)
{
    g_autoptr(json_t) record = json_from_text(line, NULL);
    const char *time = json_string_value(json_object_get(record, "time"));
    struct seal seal;

    if (!time) {
        add_problem(scan, file->month, number, "the line is cut or damaged");
        return false;
    }
    if (!seal_read(line, &seal)) {
        if (follows_link) {
            add_problem(scan, file->month, number, "the record is not in the chain");
        } else {
            file->unchained++;
        }
        return false;
    }
    add_to_stretches(scan, file->month, number, &seal, record);
    if (!seal_fits(line, &seal)) {
        add_problem(scan, file->month, number, "the record was changed");
    } else if (!g_str_has_prefix(time, file->month)) {
        add_problem(scan, file->month, number, "the record belongs to another month");
    } else {
        take_record(scan, file->month, number, record);
    }
    return true;
}

/* Of a month after those that are wanted, the first link is enough to show that none is cut. */
static bool
scan_file(struct chain_scan *scan, struct month_file *file, const char *path, GError **error)
{
    FILE *stream = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    bool has_link = false;
    off_t offset = 0;

    if (!stream) {
        return fail(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(errno));
    }
    for (int number = 1; offset < file->size && !(has_link && is_later(scan, file->month));
         number++) {
        ssize_t length = getline(&line, &room, stream);

        if (length <= 0) {
            break;
        }
        offset += length;
        if (line[length - 1] == '\n') {
            line[--length] = '\0';
        }
        has_link |=
            scan_line(scan, file, number, (ssize_t)strlen(line) == length ? line : "", has_link);
    }

    int cause = ferror(stream) ? errno : 0;

    free(line);
    fclose(stream);
    if (cause) {
        return fail(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(cause));
    }
    return true;
}

/* Whether that month's records may be absent from what was read. */
static bool
is_before_reading(const struct chain_scan *scan, const char *month)
{
    return strcmp(month, scan->first_month) < 0 || strcmp(month, scan->expired) <= 0;
}

/* 'before' is the stretch with the next lower numbers, or NULL. */
static void
join(struct chain_scan *scan, const struct stretch *before, const struct stretch *next)
{
    gint64 expected = before ? before->last.seq + 1 : 1;

    if (next->first.seq == expected) {
        if (!g_str_equal(next->first.prev, before ? before->last.hash : "")) {
            add_problem(scan, next->month, next->line, "the record before it was replaced");
        }
        return;
    }
    if (next->first.seq < expected) {
        add_problem(scan, next->month, next->line, "another record has its number");
        return;
    }

    /* A later month was read only in part. */
    bool comes_from_later = before && is_later(scan, before->month);
    bool returns_from_later = is_later(scan, next->prev_month) && !is_later(scan, next->month);
    bool changes_month = !g_str_equal(next->prev_month, next->month);

    if (!comes_from_later && !returns_from_later &&
        !(changes_month && is_before_reading(scan, next->prev_month))) {
        add_problem(scan, next->month, next->line,
                    "%" G_GINT64_FORMAT " record(s) before it are missing, the last from %s",
                    next->first.seq - expected, next->prev_month);
    }
}

static void
check_end(struct chain_scan *scan, const struct stretch *last)
{
    const struct chain_head *head = &scan->head;
    gint64 reached = last ? last->last.seq : 0;

    if (!head->is_known) {
        if (last) {
            add_problem(scan, last->month, 0,
                        "%s.head is missing or damaged, so its end may be cut", scan->reading->log);
        }
        return;
    }
    if (head->lost) {
        add_problem(scan, head->month, 0, "%d record(s) after it could not be written", head->lost);
    }
    if (strcmp(head->month, scan->first_month) < 0 || (last && is_later(scan, last->month))) {
        return;
    }
    if (head->last.seq > reached) {
        add_problem(scan, head->month, 0,
                    "the log is cut: it ends with record %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT,
                    reached, head->last.seq);
    } else if (last && head->last.seq == reached &&
               !g_str_equal(head->last.hash, last->last.hash)) {
        add_problem(scan, head->month, 0, "its last record was replaced");
    }
}

static int
compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left;
    const struct stretch *b = right;

    return (a->first.seq > b->first.seq) - (a->first.seq < b->first.seq);
}

/* Lines without a seal are an older release's only in the audit log, and only up to the month in
 * which its chain begins. */
static int
count_unchained(struct chain_scan *scan)
{
    const struct stretch *first =
        scan->stretches->len ? &g_array_index(scan->stretches, struct stretch, 0) : NULL;
    int count = 0;

    FOR_EACH_VALUE (struct month_file, file, scan->files) {
        if (!file->unchained || is_later(scan, file->month)) {
            continue;
        }
        if (!g_str_equal(scan->reading->log, LOG_AUDIT) ||
            (first && (first->first.seq > 1 || strcmp(file->month, first->month) > 0))) {
            add_problem(scan, file->month, 0, "%d record(s) are not in the chain", file->unchained);
        } else {
            count += file->unchained;
        }
    }
    return count;
}

/* Under the lock, so that no line is seen half written. */
static bool
measure_files(const struct settings *settings, struct chain_scan *scan, GError **error)
{
    const char *log = scan->reading->log;
    g_autoptr(GPtrArray) months = head_open(settings, log, false, &scan->head, error)
                                      ? audit_list_months(settings, log, error)
                                      : NULL;

    FOR_EACH (char, month, months) {
        g_autofree char *path = audit_month_path(settings, log, month);
        struct stat status;

        if (strcmp(month, scan->first_month) < 0) {
            continue;
        }
        if (stat(path, &status) != 0) {
            return fail(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(errno));
        }

        struct month_file file = {g_strdup(month), status.st_size, 0};

        g_array_append_val(scan->files, file);
    }
    head_close(&scan->head);
    return months != NULL;
}

json_t *
chain_check(const struct settings *settings, const struct chain_reading *reading, GError **error)
{
    g_auto(chain_scan_t) scan = {
        .reading = reading,
        .first_month = reading->since ? audit_month_of(reading->since) : g_strdup(""),
        .last_month = audit_month_of(reading->until ? reading->until : G_MAXINT64),
        .head = CHAIN_HEAD_INIT,
        .files = g_array_new(FALSE, FALSE, sizeof(struct month_file)),
        .stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
        .problems = json_array(),
    };
    const struct stretch *last = NULL;

    if (!measure_files(settings, &scan, error)) {
        return NULL;
    }
    FOR_EACH_VALUE (struct month_file, file, scan.files) {
        g_autofree char *path = audit_month_path(settings, reading->log, file->month);

        if (!scan_file(&scan, file, path, error)) {
            return NULL;
        }
    }
    g_array_sort(scan.stretches, compare_stretches);
    FOR_EACH_VALUE (struct stretch, stretch, scan.stretches) {
        join(&scan, last, stretch);
        last = stretch;
    }
    check_end(&scan, last);

    int unchained = count_unchained(&scan);

    return json_pack("{s:s, s:I, s:i, s:o, s:O}", "log", reading->log, "records", scan.records,
                     "unchained", unchained, "hash", json_text(last ? last->last.hash : NULL),
                     "problems", scan.problems);
}
