/* ONES's routes for a fabric's servers and ports. */
#pragma once

#include "call.h"

handler_fn ones_inventory_ports, ones_inventory_hosts, ones_inventory_sync, ones_available;
