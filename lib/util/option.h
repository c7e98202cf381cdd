/* Command-line options that may be given several times.  GLib would keep the last in silence, so
 * each is parsed as an array, which is NULL if the option is absent. */
#pragma once

#include "util/error.h"

/* For an option that takes one value: fails if 'second' is another than 'first'. */
bool option_check_repeat(const char *name, const char *first, const char *second, GError **error);

/* The same for all of 'values'. */
bool option_check_single(const char *name, char *const *values, GError **error);
