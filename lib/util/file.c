#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *
read_text(const char *path, size_t max_bytes, GError **error)
{
    FILE *stream = g_str_equal(path, "-") ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");

    if (!stream) {
        error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_UNKNOWN, "cannot read %s: %s",
                  path, g_strerror(errno));
        return NULL;
    }

    g_autoptr(GString) text = g_string_new(NULL);
    char piece[BUFSIZ];

    while (text->len <= max_bytes && !feof(stream) && !ferror(stream)) {
        g_string_append_len(text, piece, (gssize)fread(piece, 1, sizeof piece, stream));
    }

    int cause = ferror(stream) ? errno : 0;

    fclose(stream);
    if (cause) {
        error_set(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(cause));
        return NULL;
    }
    if (text->len > max_bytes) {
        error_set(error, ERROR_USAGE, "%s is larger than the limit of %zu MiB", path,
                  max_bytes >> 20);
        return NULL;
    }
    if (!g_utf8_validate_len(text->str, text->len, NULL)) {
        error_set(error, ERROR_USAGE, "%s is not UTF-8 text; save it as UTF-8", path);
        return NULL;
    }
    return g_strdup(text->str + (g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? 3 : 0));
}

char *
file_read_text(const char *path, GError **error)
{
    return read_text(path, FILE_MAX_BYTES, error);
}

char *
file_read_argument(const char *path, size_t max_bytes, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *text = read_text(path, max_bytes, &cause);

    if (cause) {
        error_set(error, ERROR_USAGE, "%s", cause->message);
    }
    return text;
}

static bool
make_parent(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);

    if (g_mkdir_with_parents(parent, 0755) != 0) {
        return fail(error, ERROR_UNKNOWN, "cannot make %s: %s", parent, g_strerror(errno));
    }
    return true;
}

bool
file_replace(const char *path, const char *text, GError **error)
{
    return file_replace_with_mode(path, text, 0640, error);
}

bool
file_replace_with_mode(const char *path, const char *text, int mode, GError **error)
{
    return make_parent(path, error) &&
           g_file_set_contents_full(path, text, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    mode, error);
}

int
file_lock(const char *path, deadline_t deadline, GError **error)
{
    if (!make_parent(path, error)) {
        return -1;
    }

    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0640);

    if (fd < 0) {
        error_set(error, ERROR_UNKNOWN, "cannot open %s: %s", path, g_strerror(errno));
        return -1;
    }
    while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (!deadline_pause(deadline, 20)) {
            error_set(error, ERROR_FAILED, "another change still holds %s; try again", path);
            close(fd);
            return -1;
        }
    }
    return fd;
}
