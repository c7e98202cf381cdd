/* Which ports onefabric has changed, by the messages of a leaf's revisions.  Those tell of the
 * applies of every host and front-end.  No I/O. */
#pragma once

#include "util/json.h"

/* {ID: MESSAGE} of our own revisions, from the text that list_revisions() gives. */
json_t *link_changes_parse(const char *revisions);

/* How many of 'changes' may have changed the port. */
int link_changes_count(json_t *changes, const char *port);
