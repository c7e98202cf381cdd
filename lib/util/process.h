#pragma once

#include "util/stream.h"

/* Starts a program of this machine, looked up in PATH.  The caller must ignore SIGPIPE. */
struct stream *process_start(const char *const *argv, GError **error);

/* The same with an environment of its own.  It is killed if the calling thread ends. */
struct stream *process_start_bound(const char *const *argv, char **environment, GError **error);

/* The same as root, if account_become_oneadmin() has kept that. */
struct stream *process_start_privileged(const char *const *argv, GError **error);
