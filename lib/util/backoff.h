/* A user who has asked for more than their share on some host is told when to ask again.  The next
 * request waits for that before it takes any lock.  It is advice, so failures are ignored. */
#pragma once

#include "util/deadline.h"

/* 'uid' is -1 for the requests of the host that concern none of its VMs. */
void backoff_set(int host_id, int uid, deadline_t until);

/* Returns by 'limit' at the latest. */
void backoff_wait(int host_id, int uid, deadline_t limit);
