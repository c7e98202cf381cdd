/* ONES's routes that change something. */
#pragma once

#include "call.h"

handler_fn ones_add_fabric, ones_validate;

/* Each change of a tenant, as an operation. */
handler_fn ones_change;
