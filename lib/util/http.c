#include "util/http.h"

static size_t
on_body(const char *data, size_t size, size_t count, void *body)
{
    if (((GString *)body)->len + size * count > MAX_REPLY_BYTES) {
        return 0;
    }
    g_string_append_len(body, data, (gssize)(size * count));
    return size * count;
}

CURLcode
http_perform(CURL *curl, const char *url, deadline_t deadline, GString *body)
{
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)deadline_ms_left(deadline));
    return curl_easy_perform(curl);
}

const char *
http_strerror(CURLcode result)
{
    return result == CURLE_WRITE_ERROR ? "the reply is larger than the limit of 256 MiB"
                                       : curl_easy_strerror(result);
}
