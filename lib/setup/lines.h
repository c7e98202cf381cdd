/* Our lines in other people's files.  Each ends in a mark, so that they can be found again
 * wherever they have been moved.  No I/O. */
#pragma once

#include <glib.h>

#define LINE_MARK " # onefabric"

/* The text, which may be NULL, with exactly 'wanted' as our lines.  Those that it has stay where
 * they are.  With none wanted, it is as it was before we added any. */
char *lines_set(const char *text, const char *wanted);

/* Our lines, without the mark. */
char *lines_ours(const char *text);

/* Turns the lines that match into comments of ours; with no pattern, turns those back. */
char *lines_mute(const char *text, const char *pattern);

/* The lines that only one of the two has, after - and +.  Either may be NULL. */
char *lines_diff(const char *old, const char *new);
