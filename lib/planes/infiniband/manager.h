/* The machine of a subnet manager: its partition file, and its view of the fabric. */
#pragma once

#include "planes/infiniband/state.h"
#include "util/ssh.h"

/* A login that belongs to one caller, and ends with that caller's transaction. */
struct ib_manager {
    const struct ib_manager_class *class;
    const char *name;
};

struct ib_manager_login {
    struct ssh_target target;
    const char *command_prefix;
    int connect_seconds;
    deadline_t deadline; /* Of all that is done there. */
};

struct ib_manager_class {
    struct ib_manager *(*open)(const struct ib_manager_login *, GError **);
    void (*close)(struct ib_manager *);

    /* Sets *content to NULL if there is no such file. */
    bool (*read_file)(struct ib_manager *, const char *path, GBytes **content, GError **);

    /* Replaces the file at once.  With no text, removes it. */
    bool (*write_file)(struct ib_manager *, const char *path, const char *text, GError **);

    /* Runs the site's command that has OpenSM read its file again.  It does not wait for the
     * sweep. */
    bool (*reload)(struct ib_manager *, const char *command, GError **);

    /* An inventory of the hosts' ports that are up, and answer without an M_Key. */
    GHashTable *(*discover)(struct ib_manager *, GError **);

    /* The same from the master's records, which asks no port and names no peer.  A standby is shown
     * only the ports that share a partition with it. */
    GHashTable *(*list_ports)(struct ib_manager *, const char *sa_key, GError **);

    /* Each of the next three adds to 'tables' a struct ib_table for those of 'guids' that it learns
     * of, and gives up early if the first few are silent.  ERROR_NOT_FOUND says that the machine
     * reaches no subnet manager, so that no change would get to a port. */
    bool (*ask_by_guid)(struct ib_manager *, const GArray *guids, GHashTable *tables, GError **);

    /* A port whose LID in 'inventory' has meanwhile gone to another is left out. */
    bool (*ask_by_lid)(struct ib_manager *, const GArray *guids, GHashTable *inventory,
                       GHashTable *tables, GError **);

    /* The master's copies, which it makes from the ports' replies.  'sa_key' may be empty.  It
     * counts up in 'unlisted' each port that the master does not show to this machine. */
    bool (*ask_master)(struct ib_manager *, const GArray *guids, const char *sa_key,
                       GHashTable *tables, GHashTable *unlisted, GError **);

    /* What 'ibnetdiscover -p' prints. */
    char *(*list_cables)(struct ib_manager *, GError **);

    /* What perfquery prints of those of the lines "LID PORT" that answer. */
    char *(*read_counters)(struct ib_manager *, const char *ends, GError **);
};

/* Replaces the shell commands over SSH.  To be called while no other thread logs in. */
void ib_manager_use(const struct ib_manager_class *class);

/* The texts in 'login' must outlive the result. */
struct ib_manager *ib_manager_open(const struct ib_manager_login *login, GError **error);
void ib_manager_close(void *manager);
