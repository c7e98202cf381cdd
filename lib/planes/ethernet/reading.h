/* Reading a leaf's configuration and kernel for the proof. */
#pragma once

#include "model/watcher.h"
#include "planes/ethernet/kernel.h"
#include "planes/ethernet/session.h"

#define LEAF_READING "leaf %s"

struct leaf_reading {
    GError *error; /* If set, the rest may be missing. */
    struct tree *tree;
    struct kernel *kernel;

    /* Only a look sets these, by which the next one tells that nothing has changed. */
    char *revision;
    char *kernel_digest;
};

/* Logs in and reads the leaf. */
void ethernet_read_leaf(const struct settings *settings, const char *address,
                        struct readings *readings);

/* Logins are rationed, so a transaction reads the leaf for the proof while it has one.  These keep
 * what it has read, or why it could not, in place of what an earlier round has kept. */
void ethernet_keep_leaf(struct observation *observation, const char *address,
                        struct leaf_session *session, const struct tree *tree, deadline_t deadline);
void ethernet_keep_failure(struct observation *observation, const char *address,
                           const GError *error);

/* See 'look' in struct device_watcher.  It reads the kernel each time, since that can change behind
 * NVUE's back, and the configuration only after a new revision. */
bool ethernet_look(const struct settings *settings, struct device_look *look, GError **error);
