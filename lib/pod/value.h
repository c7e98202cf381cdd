/* Reads the values of pod.conf.  A wrong one is ERROR_USAGE. */
#pragma once

#include "model/ip.h"
#include "util/error.h"

bool pod_is_given(const char *text);
const char *pod_text_or(const char *text, const char *fallback);

/* These two leave their result alone unless 'text' is given. */
bool pod_read_number(const char *key, const char *text, int min, int max, int *number,
                     GError **error);

/* 'words' are "yes|no"; *index counts from 0. */
bool pod_read_choice(const char *key, const char *text, const char *words, int *index,
                     GError **error);

/* "ADDRESS/LENGTH", with a length of at least 8. */
bool pod_parse_prefix(const char *text, struct ip_address *address, int *length);

/* Refuses a network with addresses that are not routed, such as link-local ones. */
bool pod_check_routable(const char *key, struct ip_address address, int length, GError **error);
