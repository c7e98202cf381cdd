/* The last check before a domain starts. */
#pragma once

#include <stdio.h>

#include "shim/surroundings.h"

/* Takes the command line of remotes/gate.c.  Returns 0 if the domain may start, and else 1. */
int gate_decide(const struct surroundings *host, int argc, char **argv, FILE *err);
