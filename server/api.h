/* The routes under /api/v1 that have no file of their own. */
#pragma once

#include "server.h"

/* Runs the route's "x-command", with the value that "x-argument" names as its argument, the one
 * that "x-input" names on its standard input, and the rest as options.  With an "x-type" it is an
 * operation, unless it is a dry run. */
handler_fn api_command;

handler_fn api_console, api_openapi;
handler_fn api_hosts, api_tenants, api_tenant;
handler_fn api_findings, api_reports, api_report;
handler_fn api_operations, api_operation;
