/* The appliance starts Fabric Manager alone.  Behind a bridge it needs nvlsm first, so its unit is
 * given share/fabricmanager-nvlsm.  On any other board these do nothing. */
#pragma once

#include "../remotes/host/session.h"

/* Fails if the image lacks something, and names it.  ERROR_RETRY while the guest boots. */
bool nvlsm_install_start(struct session *session, GError **error);

/* The same, unless it has succeeded in this boot of the guest. */
bool nvlsm_keep_start(struct session *session, GError **error);

/* Why that script has last given up, or NULL. */
char *nvlsm_read_failure(struct session *session);
