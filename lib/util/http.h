#pragma once

#include <curl/curl.h>

#include "util/deadline.h"

#define MAX_REPLY_BYTES (256 << 20)

/* Performs the request that is set up in 'curl', past any proxy, and collects up to 256 MiB. */
CURLcode http_perform(CURL *curl, const char *url, deadline_t deadline, GString *body);

/* The same with another limit, past which it gives CURLE_WRITE_ERROR. */
CURLcode http_perform_up_to(CURL *curl, const char *url, deadline_t deadline, size_t max_bytes,
                            GString *body);

const char *http_strerror(CURLcode result);
