/* The prefixes that a guest routes through a SuperNIC.  They are those of 'rail_prefix' and
 * 'plane_prefix' where the cloud's addresses fit these, and else come from the wiring.  Those to
 * another rail plane are less specific than that plane's own.  No I/O. */
#pragma once

#include "model/host.h"

/* "172.18.0.0/15 172.16.0.0/12", for a valid east-west row of 'host'.  'hosts' are all. */
char *guest_routes(const struct settings *settings, const GPtrArray *hosts, const struct host *host,
                   const struct wire *wire);

/* Why the settings do not fit, and what guests get instead; NULL if they fit. */
char *guest_routes_remark(const struct settings *settings, const GPtrArray *hosts);
