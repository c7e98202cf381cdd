/* Connecting onefabric to an OpenNebula, checking that, and undoing it. */
#pragma once

#include "setup/request.h"

/* Returns [{"machine", "item", "result", "detail", "lines"}].  The result is ok, changed, planned,
 * todo (the operator's next step), note, failed or unknown; the lines are a diff or commands.
 * Sets *installed unless it was an undo, or stopped before the front-end had the programs. */
json_t *setup_run(const struct setup_request *request, bool *installed);

struct machine;

/* "TYPE BASE64" of the private key at 'path'; NULL if that cannot be read. */
char *setup_public_half(struct machine *machine, const char *path);
