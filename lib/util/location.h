/* Where OpenNebula keeps its files: system-wide, or below ONE_LOCATION. */
#pragma once

/* Locks, tokens and caches.  Nothing there needs a backup. */
#define FRONTEND_STATE_DIR "$VAR/onefabric"

/* Replaces a leading $ETC, $LOG or $VAR with that directory. */
char *location_expand(const char *path);

/* ONE_LOCATION as an absolute path, or NULL. */
char *location_root(void);
