/* The health of links as metrics, by the daemon's last readings. */
#pragma once

#include "server.h"

/* These name no tenant and no VM, since they may be public. */
void link_metrics_add(GString *text, const struct server *server);

/* Who has each link. */
void link_metrics_add_holders(GString *text, const struct server *server);
