/* The certificates and the key with which the front-end reaches a domain. */
#pragma once

#include "planes/nvl72/domains.h"

/* Whether each file can be read, and the key is private.  It is quick. */
bool nvl_credentials_check_files(const struct nvl_domain *domain, GError **error);

/* That, and whether the certificates are valid now and the key is ours.  Sets *warning, if that is
 * not NULL, for a certificate that ends soon. */
bool nvl_credentials_check(const struct nvl_domain *domain, char **warning, GError **error);
