/* The plane's part in 'adopt' and in 'fabric enforce'. */
#pragma once

#include "planes/adopter.h"
#include "planes/enforcer.h"

extern const struct adopter nvl_adopter;
extern const struct fabric_enforcer nvl_enforcer;
