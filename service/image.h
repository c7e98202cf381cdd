/* The Service VM's disk. */
#pragma once

#include "settings.h"

/* Returns its path, having fetched it if it is absent, if image_sha256 names another than the one
 * that was fetched, or with 'anew'.  A failure leaves any old image as it is. */
char *image_prepare(const struct service_settings *settings, bool anew, GError **error);
