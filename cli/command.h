/* The 'onefabric' command. */
#pragma once

#include "util/error.h"

/* 'words' are those after the program's name, and end with NULL.  Returns the exit status. */
enum exit_status command_main(const char *const *words);
