/* Which files are old enough to go, by a rule that a wrong clock cannot fool. */
#pragma once

#include <glib.h>

/* 'dates' are the months or the days that have a file, oldest first, and 'present' is the one that
 * the clock says it is.  Returns how many of the first may be deleted. */
guint expiry_count(const GPtrArray *dates, const char *present, int keep_days);
