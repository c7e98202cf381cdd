/* What a mistyped command may have meant. */
#pragma once

/* The commands that are nearest to the first of 'words', which end with NULL: "'verify'", or
 * "'tenant list' or 'list'".  NULL if none is near. */
char *suggest_commands(const char *const *words);
