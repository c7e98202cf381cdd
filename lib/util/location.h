/* Where OpenNebula keeps its files: system-wide, or below ONE_LOCATION. */
#pragma once

/* Replaces a leading $ETC, $LOG or $VAR with that directory. */
char *location_expand(const char *path);

/* ONE_LOCATION as an absolute path, or NULL. */
char *location_root(void);
