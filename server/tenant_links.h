/* A tenant's own links, by the daemon's last readings. */
#pragma once

#include "call.h"

handler_fn tenant_links_answer;
