#pragma once

#include "util/stream.h"

/* Starts a program of this machine, looked up in PATH.  The caller must ignore SIGPIPE. */
struct stream *process_start(const char *const *argv, GError **error);
