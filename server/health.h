/* Health, for people and for Prometheus. */
#pragma once

#include "server.h"

handler_fn health_live, health_ready, health_report, health_metrics;
