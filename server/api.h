/* The routes that show what the daemon has at hand. */
#pragma once

#include "call.h"

handler_fn api_console, api_openapi;
handler_fn api_hosts, api_tenants, api_tenant;
handler_fn api_findings, api_reports, api_report;
