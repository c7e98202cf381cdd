#include "audit/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/deadline.h"

#define SEQ_KEY ",\"seq\":"
#define PREV_KEY ",\"prev\":\""
#define HASH_KEY ",\"hash\":\""
#define HEAD_BYTES 256
#define LOCK_SECONDS 2

char *
seal_record(const json_t *record, struct seal *seal)
{
    g_autofree char *text = json_to_line(record);
    GString *line = g_string_new_len(text, (gssize)strlen(text) - 1);

    seal->seq++;
    g_strlcpy(seal->prev, seal->hash, sizeof seal->prev);
    g_string_append_printf(line, SEQ_KEY "%" G_GINT64_FORMAT PREV_KEY "%s\"", seal->seq,
                           seal->prev);

    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, line->str, -1);

    g_strlcpy(seal->hash, hash, sizeof seal->hash);
    g_string_append_printf(line, HASH_KEY "%s\"}", hash);
    return g_string_free(line, FALSE);
}

/* Returns what follows the hash's closing quote, or NULL. */
static const char *
read_hash(const char *text, const char *key, char hash[HASH_LENGTH + 1])
{
    if (!text || !g_str_has_prefix(text, key)) {
        return NULL;
    }
    text += strlen(key);

    size_t length = strcspn(text, "\"");

    if (length > HASH_LENGTH || !text[length]) {
        return NULL;
    }
    g_strlcpy(hash, text, length + 1);
    return text + length + 1;
}

bool
seal_read(const char *text, struct seal *seal)
{
    const char *start = g_strrstr(text, SEQ_KEY);
    char *after_number = NULL;

    if (!start) {
        return false;
    }
    seal->seq = g_ascii_strtoll(start + strlen(SEQ_KEY), &after_number, 10);

    const char *rest =
        read_hash(read_hash(after_number, PREV_KEY, seal->prev), HASH_KEY, seal->hash);

    return rest && g_str_equal(rest, "}") && seal->seq > 0 && seal->seq < G_MAXINT64;
}

bool
seal_fits(const char *line, const struct seal *seal)
{
    g_autofree char *hash =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, line, g_strrstr(line, HASH_KEY) - line);

    return g_str_equal(hash, seal->hash);
}

int
link_open_file(const struct settings *settings, const char *path, int flags)
{
    int fd = open(path, flags | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    struct stat directory;

    if (fd < 0) {
        return errno == EEXIST ? open(path, flags | O_CLOEXEC) : -1;
    }
    if (geteuid() == 0 && stat(settings->audit_dir, &directory) == 0 &&
        fchown(fd, directory.st_uid, directory.st_gid) != 0) {
        g_debug("%s stays root's: %s", path, g_strerror(errno));
    }
    return fd;
}

static void
copy_member(char *to, size_t size, const json_t *object, const char *key)
{
    const char *text = json_text_at(object, key);

    g_strlcpy(to, text ? text : "", size);
}

static bool
read_head(struct chain_head *head, const char *path, GError **error)
{
    char text[HEAD_BYTES + 1] = "";
    g_autoptr(json_t) json =
        pread(head->fd, text, HEAD_BYTES, 0) > 0 ? json_from_text(text, NULL) : NULL;

    if (json_int_at(json, "format", 0) > LOG_FORMAT) {
        return fail(error, ERROR_UNKNOWN, "%s is of a later release of onefabric", path);
    }
    head->is_known = json_is_integer(json_at(json, "seq"));
    head->last.seq = CLAMP(json_integer_value(json_at(json, "seq")), 0, G_MAXINT64 - 1);
    head->lost = json_int_at(json, "lost", 0);
    copy_member(head->last.hash, sizeof head->last.hash, json, "hash");
    copy_member(head->month, sizeof head->month, json, "month");
    copy_member(head->expired, sizeof head->expired, json, "expired");
    return true;
}

bool
head_open(const struct settings *settings, const char *log, bool to_write, struct chain_head *head,
          GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.head", settings->audit_dir, log);
    deadline_t deadline = deadline_in(LOCK_SECONDS);

    head->fd = to_write ? link_open_file(settings, path, O_RDWR | O_NOFOLLOW)
                        : open(path, O_RDONLY | O_CLOEXEC);
    if (head->fd < 0) {
        if (!to_write && errno == ENOENT) {
            return true;
        }
        return fail(error, ERROR_UNKNOWN, "cannot %s %s (%s)", to_write ? "write" : "read", path,
                    g_strerror(errno));
    }
    /* It is held for microseconds, so file_lock() would pause too long. */
    while (flock(head->fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || !deadline_pause(deadline, 1)) {
            return fail(error, ERROR_UNKNOWN, "cannot lock %s; see with lslocks who holds it",
                        path);
        }
    }
    return read_head(head, path, error);
}

/* In place and always as long, so that a full disk has room for it. */
bool
head_write(const struct chain_head *head)
{
    g_autoptr(json_t) json =
        json_pack("{s:i, s:I, s:s, s:s, s:s, s:i}", "format", LOG_FORMAT, "seq",
                  (json_int_t)head->last.seq, "hash", head->last.hash, "month", head->month,
                  "expired", head->expired, "lost", head->lost);
    g_autofree char *line = json ? json_to_line(json) : NULL;
    g_autofree char *text = g_strdup_printf("%-*s\n", HEAD_BYTES - 1, line ? line : "");

    return pwrite(head->fd, text, HEAD_BYTES, 0) == HEAD_BYTES;
}

void
head_close(struct chain_head *head)
{
    if (head->fd >= 0) {
        close(head->fd);
        head->fd = -1;
    }
}
