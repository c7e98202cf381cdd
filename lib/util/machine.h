/* A front-end, a host or a subnet manager, reached through its shell. */
#pragma once

#include "util/ssh.h"

/* In the error for a path that root does not write. */
#define MACHINE_NOT_ROOTS "which another user can change"

struct machine {
    char *name;
    struct ssh_connection *connection; /* NULL for this one. */
    const char *prefix;                /* Put before each command, or NULL. */
    int seconds;                       /* For each command; 0 for a minute. */

    /* On top of each command's own, or 0.  Only for a machine that was opened for one transaction.
     */
    deadline_t deadline;
};

typedef struct machine machine_t;

struct machine *machine_here(void);
struct machine *machine_open(const char *name, int connect_timeout, GError **error);
struct machine *machine_connect(const struct ssh_target *target, deadline_t deadline,
                                GError **error);
void machine_close(void *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(machine_t, machine_close)

/* Runs a script, with the arguments that follow it up to NULL as $1 and so on.  Returns what it
 * printed.  Secrets go in 'input', which may be NULL. */
char *machine_run(struct machine *machine, GError **error, const char *input, const char *script,
                  ...) G_GNUC_NULL_TERMINATED;

/* The same for a script whose output is of no interest. */
bool machine_change(struct machine *machine, GError **error, const char *input, const char *script,
                    ...) G_GNUC_NULL_TERMINATED;

/* The same as root: here if account_become_oneadmin() has kept that, elsewhere by sudo.  The script
 * must reach what it changes with 'enter DIRECTORY', which follows only root's own links, and then
 * use relative names.  'need_roots' fails if another user can change the present directory. */
bool machine_change_as_root(struct machine *machine, GError **error, const char *input,
                            const char *script, ...) G_GNUC_NULL_TERMINATED;

/* Sets *text to NULL if there is no such file. */
bool machine_read(struct machine *machine, const char *path, char **text, GError **error);

/* Replaces a file at once, keeping its mode and if it can its owner; a new one is ours and gets
 * 'mode'.  With no text, removes it. */
bool machine_write(struct machine *machine, const char *path, const char *text, const char *mode,
                   GError **error);

/* The same as root, and only in a directory that root alone can change. */
bool machine_write_as_root(struct machine *machine, const char *path, const char *text,
                           const char *mode, GError **error);
