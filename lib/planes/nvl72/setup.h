/* What each NVLink domain and each tray must have. */
#pragma once

#include "planes/setup_steps.h"

extern const struct setup_steps nvl_setup;

/* See 'check_access' in struct plane. */
bool nvl_check_access(const struct settings *settings, const struct host *host, GError **error);
