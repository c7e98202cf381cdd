#include "image.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <glob.h>
#include <stdio.h>

#include "download.h"
#include "util/file.h"
#include "util/text.h"

#define QCOW2_MAGIC "QFI\xfb"
#define PATTERN SERVICE_DIR "/service_FabricManager*.qcow2"
#define PARTIAL_FILE SERVICE_DIR "/download.part"

static char *
find_latest(GError **error)
{
    glob_t files = {0};
    const char *latest = NULL;

    glob(PATTERN, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        if (!latest || strverscmp(files.gl_pathv[i], latest) > 0) {
            latest = files.gl_pathv[i];
        }
    }

    char *path = g_strdup(latest);

    globfree(&files);
    if (!path) {
        error_set(
            error, ERROR_FAILED,
            "there is no image " PATTERN
            "; get service_FabricManager from OpenNebula, or build it with 'make service_FabricManager' in https://github.com/OpenNebula/one-apps, then copy it there or set image_url in " SERVICE_SETTINGS_FILE);
    }
    return path;
}

static char *
path_for(const char *url)
{
    g_autofree char *bare = g_strndup(url, strcspn(url, "?#"));
    g_autofree char *name = g_path_get_basename(bare);

    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-", '_');
    return g_strconcat(SERVICE_DIR "/", name, g_str_has_suffix(name, ".qcow2") ? "" : ".qcow2",
                       NULL);
}

/* The disk changes once it has booted, so only the digest noted at its download can be compared.
 * An image without a note was put there by someone else. */
static bool
is_current(const char *path, const char *note_path, const char *wanted_digest)
{
    g_autofree char *noted = file_read_text(note_path, NULL);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           (!*wanted_digest || !noted || g_ascii_strcasecmp(noted, wanted_digest) == 0);
}

static bool
is_qcow2(const char *path)
{
    FILE *file = fopen(path, "re");
    char start[sizeof QCOW2_MAGIC] = "";
    bool read = file && fread(start, sizeof start - 1, 1, file) == 1;

    if (file) {
        fclose(file);
    }
    return read && g_str_equal(start, QCOW2_MAGIC);
}

static bool
fetch(const struct service_settings *settings, const char *path, const char *note_path,
      GError **error)
{
    g_autofree char *digest =
        download(settings->image_url, PARTIAL_FILE, deadline_in(settings->download_timeout), error);

    if (!digest) {
        return false;
    }
    if (*settings->image_sha256 && g_ascii_strcasecmp(digest, settings->image_sha256) != 0) {
        return fail(error, ERROR_FAILED, "its SHA-256 is %s; check image_url and image_sha256",
                    digest);
    }
    if (!is_qcow2(PARTIAL_FILE)) {
        return fail(error, ERROR_FAILED, "it is not a qcow2 image; check image_url");
    }
    if (g_rename(PARTIAL_FILE, path) != 0) {
        return fail(error, ERROR_FAILED, "cannot rename it to %s: %s", path, g_strerror(errno));
    }
    return file_replace(note_path, digest, error);
}

char *
image_prepare(const struct service_settings *settings, bool anew, GError **error)
{
    g_autofree char *path = NULL;

    if (*settings->image_url) {
        path = path_for(settings->image_url);
    } else {
        path = find_latest(error);
    }
    if (!path) {
        return NULL;
    }

    g_autofree char *note_path = g_strconcat(path, ".sha256", NULL);
    g_autofree char *shown = text_without_password(settings->image_url);
    int lock = file_lock(SERVICE_DIR "/.lock", deadline_in(settings->download_timeout), error);

    if (lock < 0) {
        return NULL;
    }
    if (!*settings->image_url || (!anew && is_current(path, note_path, settings->image_sha256))) {
        printf("Image already exists at %s\n", path);
    } else if (fetch(settings, path, note_path, error)) {
        printf("Image downloaded to %s\n", path);
    } else {
        g_prefix_error(error, "the image was not replaced by %s: ", shown);
        g_clear_pointer(&path, g_free);
    }
    g_unlink(PARTIAL_FILE);
    close(lock);
    return g_steal_pointer(&path);
}
