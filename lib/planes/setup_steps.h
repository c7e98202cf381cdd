/* A plane's part of 'onefabric setup'.  Setup itself keeps the SSH key that all devices take, and
 * their host keys. */
#pragma once

#include "model/plane.h"
#include "util/ssh.h"

/* What the steps can use of a run.  Any thread may call. */
struct device_setup {
    const struct settings *settings;
    const GPtrArray *hosts; /* Those that are being set up. */
    bool syncs_on_frontend;

    GData **kept; /* What examine() leaves for compare(), by a device's address. */

    /* The result of an item that only the operator can put right. */
    const char *needs_operator;

    /* Reports an item.  setup/setup.h lists the results; 'lines' are commands, or NULL. */
    void (*add)(const struct device_setup *, const char *machine, const char *item,
                const char *result, const char *lines, const char *format, ...) G_GNUC_PRINTF(6, 7);

    /* Gives the other front-ends this one's copy of a file, if there is one.  'path' may be NULL.
     */
    void (*share_file)(const struct device_setup *, const char *path, const char *mode);
};

/* The public halves of our key, and of one that is to replace it; the latter may be NULL. */
struct login_keys {
    const char *present;
    const char *next;
    const char *next_path;
};

/* Each member is optional, but the first two go together. */
struct setup_steps {
    /* Appends a struct ssh_target for each device that we log in to.  'switches' has the addresses
     * of those that are wired or named.  The texts must last as long as those and the settings. */
    void (*list_logins)(const struct settings *, const GPtrArray *switches, GArray *targets);

    /* Logs in to one of those, whose host key is trusted, and reports on it.  Returns whether it
     * takes the next key.  It is called for several side by side. */
    bool (*examine)(const struct device_setup *, const struct ssh_target *,
                    const struct login_keys *);

    /* Reports on what only those devices together show, once all have been examined. */
    void (*compare)(const struct device_setup *);

    /* What an operator types on a switch to let a public key in, and to take it out. */
    char *(*commands_to_add_key)(const struct settings *, const char *public_key);
    char *(*commands_to_remove_key)(const struct settings *, const char *public_key);

    /* Reports on whatever else the plane needs, after all logins. */
    void (*check)(const struct device_setup *);
};
