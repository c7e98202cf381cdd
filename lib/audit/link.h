/* The links of a log's hash chain: the seal that ends each line, and the head, a small file that
 * repeats the last seal so that a cut tail shows. */
#pragma once

#include "audit/format.h"

#define HASH_LENGTH 64
#define SEAL_MAX_BYTES 200

struct seal {
    gint64 seq; /* Counts from 1. */
    char prev[HASH_LENGTH + 1];
    char hash[HASH_LENGTH + 1];
};

/* The record's line, without a newline.  'seal' is the last one, and becomes the new one. */
char *seal_record(const json_t *record, struct seal *seal);

/* Reads the seal at the end of 'text', which may be only the end of a line. */
bool seal_read(const char *text, struct seal *seal);

/* Whether a whole line is what its seal was made of. */
bool seal_fits(const char *line, const struct seal *seal);

struct chain_head {
    int fd;
    bool is_known; /* Else the file was new or damaged, and the rest is empty. */
    struct seal last;
    char month[MONTH_LENGTH + 1];   /* Of the file that has the last record. */
    char expired[MONTH_LENGTH + 1]; /* The latest month that was deleted for its age, or empty. */
    int lost;                       /* How many records could not be written since the last. */
};
typedef struct chain_head chain_head_t;

#define CHAIN_HEAD_INIT                                                                            \
    {                                                                                              \
        .fd = -1                                                                                   \
    }

/* Takes the log's lock, which lasts until head_close(), and reads the head.  To a reader, one that
 * does not exist is just not known. */
bool head_open(const struct settings *settings, const char *log, bool to_write,
               struct chain_head *head, GError **error);
bool head_write(const struct chain_head *head);
void head_close(struct chain_head *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chain_head_t, head_close)

/* Opens a file of a log to write.  One that root makes goes to the owner of audit_dir. */
int link_open_file(const struct settings *settings, const char *path, int flags);
