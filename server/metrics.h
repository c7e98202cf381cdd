/* Health, for Prometheus. */
#pragma once

#include "call.h"

handler_fn metrics_report;
