/* ONES's routes for signing in, and for reading fabrics and tenants. */
#pragma once

#include "call.h"

handler_fn ones_login, ones_refresh, ones_logout, ones_fabrics, ones_tenants, ones_tenant;
