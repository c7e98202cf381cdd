#pragma once

#include "util/error.h"

/* What each dynamically linked program does first. */
void program_start(void);

/* Returns 'status', or STATUS_FAILED if standard output could not be written. */
int program_end(int status);
