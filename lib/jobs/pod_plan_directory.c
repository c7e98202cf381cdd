#include "jobs/pod_plan_directory.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "pod/conf.h"
#include "pod/files.h"
#include "util/each.h"
#include "util/file.h"
#include "util/text.h"

#define RECORD ".last-plan.json"
#define RECORD_FORMAT 1
#define RECORD_MAX_BYTES (8 << 20)
#define FILE_LIMIT_BYTES (256 << 20)

static char *
path_of(const struct plan_directory *directory, const char *name)
{
    return g_build_filename(directory->path, name, NULL);
}

static char *
digest_of(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* Leaves *text NULL if there is no such file. */
static bool
read_if_there(const struct plan_directory *directory, const char *name, size_t max_bytes,
              char **text, GError **error)
{
    g_autofree char *path = path_of(directory, name);

    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    *text = file_read_argument(path, max_bytes, error);
    return *text != NULL;
}

static bool
take_record(struct plan_directory *directory, const char *text, GError **error)
{
    g_autoptr(json_t) record = json_from_text(text, NULL);
    const char *name = NULL;
    json_t *digest = NULL;

    if (json_int_at(record, "format", 0) > RECORD_FORMAT) {
        return fail(error, ERROR_FAILED,
                    "%s was planned by a later release of onefabric; use that one",
                    directory->path);
    }
    directory->last_conf = g_strdup(json_text_at(record, "conf"));
    if (!directory->last_conf) {
        return fail(error, ERROR_FAILED,
                    "%s/" RECORD " is damaged; remove it, and " POD_CONF_NAME
                    " counts as the last plan",
                    directory->path);
    }
    json_object_foreach (json_at(record, "files"), name, digest) {
        if (text_search("^(" POD_SCRIPTS "/)?\\w[\\w.-]*\\z", name)) {
            json_object_set(directory->digests, name, digest);
        }
    }
    return true;
}

struct plan_directory *
plan_directory_open(const char *path, GError **error)
{
    g_autoptr(plan_directory_t) directory = g_new0(struct plan_directory, 1);
    g_autofree char *record = NULL;

    directory->path = g_strdup(path);
    directory->digests = json_object();
    if (!read_if_there(directory, POD_CONF_NAME, POD_CONF_MAX_BYTES, &directory->conf, error) ||
        !read_if_there(directory, RECORD, RECORD_MAX_BYTES, &record, error)) {
        return NULL;
    }
    if (!record) {
        directory->last_conf = g_strdup(directory->conf);
    } else if (!take_record(directory, record, error)) {
        return NULL;
    }
    return g_steal_pointer(&directory);
}

void
plan_directory_free(struct plan_directory *directory)
{
    if (directory) {
        g_free(directory->path);
        g_free(directory->conf);
        g_free(directory->last_conf);
        json_decref(directory->digests);
        g_free(directory);
    }
}

static void
put_digest(json_t *digests, const char *name, const char *text)
{
    g_autofree char *digest = digest_of(text);

    json_object_set_new(digests, name, json_string(digest));
}

void
plan_directory_allow(struct plan_directory *directory, const char *name, const char *text)
{
    put_digest(directory->digests, name, text);
}

/* A file that has its new text already is left by a run that was cut short. */
static bool
check_replaceable(const struct plan_directory *directory, const char *name,
                  const json_t *new_digest, GError **error)
{
    g_autofree char *path = path_of(directory, name);
    GStatBuf status;

    if (g_lstat(path, &status) != 0) {
        return true;
    }

    g_autofree char *text =
        S_ISREG(status.st_mode) ? file_read_argument(path, FILE_LIMIT_BYTES, NULL) : NULL;
    g_autofree char *digest = text ? digest_of(text) : NULL;
    const char *old_digest = json_string_value(json_object_get(directory->digests, name));

    if (!digest || (g_strcmp0(digest, old_digest) != 0 &&
                    g_strcmp0(digest, json_string_value(new_digest)) != 0)) {
        return fail(
            error, ERROR_FAILED,
            "%s is not as 'pod plan' wrote it, so nothing was written; move it away, or choose another --out",
            path);
    }
    return true;
}

static bool
check_nothing_is_lost(const struct plan_directory *directory, const json_t *new_digests,
                      GError **error)
{
    g_autoptr(json_t) names = json_copy(directory->digests);
    const char *name = NULL;
    json_t *digest = NULL;

    json_object_update(names, (json_t *)new_digests);
    json_object_foreach (names, name, digest) {
        if (!check_replaceable(directory, name, json_object_get(new_digests, name), error)) {
            return false;
        }
    }
    return true;
}

/* Writes the text beside 'path', and notes both paths for the renaming. */
static bool
stage(const char *path, const char *text, GPtrArray *staged, GPtrArray *paths, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *beside = g_strdup_printf("%s.new-%d", path, getpid());

    g_ptr_array_add(staged, g_strdup(beside));
    g_ptr_array_add(paths, g_strdup(path));
    if (!g_file_set_contents_full(beside, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, &cause)) {
        return fail(error, ERROR_FAILED, "cannot write %s, so nothing was written: %s", path,
                    cause->message);
    }
    return true;
}

static bool
replace_all(const struct plan_directory *directory, const GPtrArray *files, const char *record,
            GPtrArray *staged, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *record_path = path_of(directory, RECORD);

    FOR_EACH (struct pod_file, file, files) {
        g_autofree char *path = path_of(directory, file->name);

        if (!stage(path, file->text, staged, paths, error)) {
            return false;
        }
    }
    if (!stage(record_path, record, staged, paths, error)) {
        return false;
    }
    for (guint i = 0; i < paths->len; i++) {
        if (g_rename(staged->pdata[i], paths->pdata[i]) != 0) {
            return fail(error, ERROR_FAILED, "cannot replace %s: %s; run the same command again",
                        (char *)paths->pdata[i], g_strerror(errno));
        }
    }
    return true;
}

static bool
remove_former_files(const struct plan_directory *directory, const json_t *new_digests,
                    GError **error)
{
    const char *name = NULL;
    json_t *digest = NULL;

    json_object_foreach (directory->digests, name, digest) {
        g_autofree char *path = path_of(directory, name);

        if (!json_object_get(new_digests, name) && g_unlink(path) != 0 && errno != ENOENT) {
            return fail(error, ERROR_FAILED, "cannot remove %s, which is no longer planned: %s",
                        path, g_strerror(errno));
        }
    }
    return true;
}

bool
plan_directory_write(const struct plan_directory *directory, const GPtrArray *files, GError **error)
{
    const struct pod_file *conf = files->pdata[0];
    g_autofree char *scripts = path_of(directory, POD_SCRIPTS);
    g_autoptr(GPtrArray) staged = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) digests = json_object();

    FOR_EACH (struct pod_file, file, files) {
        put_digest(digests, file->name, file->text);
    }
    if (!check_nothing_is_lost(directory, digests, error)) {
        return false;
    }
    if (g_mkdir_with_parents(scripts, 0777) != 0) {
        return fail(error, ERROR_FAILED, "cannot make %s: %s; choose another --out", scripts,
                    g_strerror(errno));
    }

    g_autoptr(json_t) record =
        json_pack("{s:i, s:s, s:O}", "format", RECORD_FORMAT, "conf", conf->text, "files", digests);
    g_autofree char *record_text = json_to_line(record);

    if (!replace_all(directory, files, record_text, staged, error)) {
        FOR_EACH (char, path, staged) {
            g_unlink(path);
        }
        return false;
    }
    return remove_former_files(directory, digests, error);
}
