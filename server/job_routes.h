/* The routes that run a job of the library, and those that show the operations which they make. */
#pragma once

#include "call.h"

/* Runs the job that the route's "x-command" names.  With an "x-type" it is an operation, unless it
 * is a dry run.  In the operation's command, the value that "x-argument" names is the argument, the
 * one that "x-input" names is the file "-", and the rest are options. */
handler_fn job_routes_answer;

handler_fn job_routes_operations, job_routes_operation;
