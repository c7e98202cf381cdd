/* What the commands that work on a host's partitions by hand need of the plane that has them.
 * 'action' and 'arguments' are those of a call to the host.  None of this asks a device. */
#pragma once

#include "model/host.h"
#include "util/json.h"
#include "util/settings.h"

struct partition_tools {
    /* The command line that does the same on the host itself. */
    char *(*describe)(const char *action, const json_t *arguments);

    /* Appends the text of the host's 'result' to 'output', and our own lines about it to 'remarks',
     * after 'prefix'.  Returns the exit status that the result stands for. */
    int (*transcribe)(const char *action, const json_t *arguments, const json_t *result,
                      const char *prefix, GString *output, GString *remarks);

    /* Writes the action to the audit log, if it is one that changes something.  With neither
     * 'result' nor 'error' it is about to begin. */
    void (*record)(const struct settings *, const char *actor, const struct host *,
                   const char *action, const json_t *arguments, const json_t *result,
                   const GError *error);

    /* Reads a map of GPUs from a tool's output.  Returns {"text", "addresses", "gpus"}: the map as
     * a host stores it, its addresses in one line, and a row {"module", "address"} for each GPU. */
    json_t *(*read_gpu_map)(const char *text, GError **);
};
