/* Where a front-end's own oned listens. */
#pragma once

/* The URL, by PORT and LISTEN_ADDRESS in the text of oned.conf or by their defaults. */
char *endpoint_of_oned(const char *oned_conf);

/* An address as it stands in a URL. */
char *endpoint_host(const char *address);
