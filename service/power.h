/* Starting and stopping the Service VM. */
#pragma once

#include "../remotes/host/session.h"
#include "settings.h"

/* Returns once Fabric Manager lists its partitions.  One that runs already is used as it is. */
bool power_start(struct session *session, const struct service_settings *settings, GError **error);

/* Refuses while a domain has several GPUs, unless forced or the host is shutting down. */
bool power_stop(struct session *session, const struct service_settings *settings, bool force,
                GError **error);
