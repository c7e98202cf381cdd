/* Calls to oned. */
#pragma once

#include "util/deadline.h"
#include "util/error.h"
#include "util/xml.h"

/* What each call is given: a connection, which threads share, and the caller's own deadline. */
struct one {
    struct one_connection *connection;
    deadline_t deadline; /* On top of each call's own timeout, or 0. */
};
typedef struct one one_t;

/* Finds the credentials as OpenNebula's own commands do.  The endpoint is ONE_XMLRPC; else, on a
 * front-end, its own oned; else that of ~/.one/one_endpoint.  Connects to nothing. */
struct one *one_open(int connect_timeout, GError **error);
void one_close(struct one *one);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(one_t, one_close)

/* For calls on the same connection that must end by 'deadline'.  The result needs no closing, and
 * is good for as long as 'one' is. */
struct one one_until(const struct one *one, deadline_t deadline);

deadline_t one_deadline(const struct one *one);
void one_set_endpoint(struct one *one, const char *endpoint);
void one_set_credentials(struct one *one, const char *user, const char *secret);
char *one_user_name(const struct one *one);
const char *one_endpoint(const struct one *one);

/* That of ~/.one/one_endpoint if it was passed over for the front-end's own oned, or NULL. */
const char *one_chosen_endpoint(const struct one *one);

/* Where the hosts reach this zone, with 'own_address' in place of a loopback one.  That is the
 * chosen endpoint, such as a floating address or a proxy, if it leads to this zone. */
char *one_endpoint_for_others(struct one *one, const char *own_address);

/* 'format' has one letter for each argument after the credentials: i, s, b, or a for an array of
 * one number.  Returns the result as text.  A missing object is ERROR_NOT_FOUND, another refusal
 * ERROR_FAILED, a reply that is too large or cannot be decoded ERROR_UNKNOWN, and no reply
 * ERROR_RETRY.  Any thread may call. */
char *one_call(struct one *one, GError **error, const char *method, const char *format, ...);

/* The same, for a result that is XML with the given root. */
xmlDoc *one_call_xml(struct one *one, GError **error, const char *root, const char *method,
                     const char *format, ...);
