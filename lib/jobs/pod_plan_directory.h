/* The directory that 'pod plan' writes.  A record in it tells the last plan, which pod.conf cannot
 * once the operator has edited it, and which files are ours. */
#pragma once

#include "util/json.h"

struct plan_directory {
    char *path;
    char *conf;      /* Its pod.conf as it is now, or NULL. */
    char *last_conf; /* As it was last written; without a record, the same as 'conf'. */
    json_t *digests; /* Of the files that may be replaced, by name. */
};
typedef struct plan_directory plan_directory_t;

/* The directory need not exist. */
struct plan_directory *plan_directory_open(const char *path, GError **error);
void plan_directory_free(struct plan_directory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan_directory_t, plan_directory_free)

/* Lets a file be replaced while it has this text. */
void plan_directory_allow(struct plan_directory *directory, const char *name, const char *text);

/* Writes the array of struct pod_file, and removes the last plan's other files.  It changes nothing
 * if one cannot be written, or if a file that is not as we wrote it would be lost. */
bool plan_directory_write(const struct plan_directory *directory, const GPtrArray *files,
                          GError **error);
