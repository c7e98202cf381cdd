/* The transport to a real oned.  xmlrpc-c encodes and decodes; libcurl carries, because xmlrpc-c's
 * own transport times out only on three-second boundaries and hands the password to any
 * http_proxy. */
#pragma once

#include "one/transport.h"

extern const struct one_transport_class one_xmlrpc_transport;

/* Decodes the body of a reply, as one_call() does. */
char *one_decode_reply(const char *body, GError **error);
