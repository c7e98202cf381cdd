/* The route by which a tenant fetches her own report. */
#pragma once

#include "call.h"

handler_fn tenant_report_answer;
