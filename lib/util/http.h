#pragma once

#include <curl/curl.h>

#include "util/deadline.h"

#define MAX_REPLY_BYTES (256 << 20)

/* Performs the request that is set up in 'curl', past any proxy, and collects up to 256 MiB. */
CURLcode http_perform(CURL *curl, const char *url, deadline_t deadline, GString *body);

const char *http_strerror(CURLcode result);
