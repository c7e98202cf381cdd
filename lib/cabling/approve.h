/* The step from wiring in the hosts' templates to approved wiring. */
#pragma once

#include "cabling/lock.h"

/* As wiring_lock_take(), after cabling_approve_existing(). */
struct wiring_lock *cabling_lock(const struct sync *sync, GError **error);

/* Once in a cloud's life, approves what the templates have.  From then on they do not count. */
bool cabling_approve_existing(const struct sync *sync, GError **error);
