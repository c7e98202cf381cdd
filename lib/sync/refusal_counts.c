#include "sync/refusal_counts.h"

#include <unistd.h>

#include "util/file.h"
#include "util/location.h"

#define FORMAT 1
#define COUNTS_FILE FRONTEND_STATE_DIR "/refusal-counts.json"
#define COUNTS_LOCK FRONTEND_STATE_DIR "/refusal-counts.lock"
#define LOCK_SECONDS 10

json_t *
refusal_counts_read(void)
{
    g_autofree char *path = location_expand(COUNTS_FILE);
    g_autoptr(json_t) kept = json_load_file(path, 0, NULL);
    json_t *counts = json_at(kept, "counts");

    if (json_int_at(kept, "format", 0) != FORMAT || !json_is_object(counts)) {
        return json_object();
    }
    return json_incref(counts);
}

bool
refusal_counts_add(enum refusal_cause cause, GError **error)
{
    g_autofree char *lock_path = location_expand(COUNTS_LOCK);
    int lock = file_lock(lock_path, deadline_in(LOCK_SECONDS), error);

    if (lock < 0) {
        return false;
    }

    const char *name = cause_words(cause)->name;
    json_t *counts = refusal_counts_read();

    json_object_set_new(counts, name, json_integer(json_integer_value(json_at(counts, name)) + 1));

    g_autoptr(json_t) kept = json_pack("{s:i, s:o}", "format", FORMAT, "counts", counts);
    g_autofree char *line = json_to_line(kept);
    g_autofree char *path = location_expand(COUNTS_FILE);
    bool written = file_replace(path, line, error);

    close(lock);
    return written;
}
