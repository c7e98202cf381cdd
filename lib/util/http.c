#include "util/http.h"

struct bounded_body {
    GString *text;
    size_t max_bytes;
};

static size_t
on_body(const char *data, size_t size, size_t count, void *pointer)
{
    const struct bounded_body *body = pointer;

    if (body->text->len + size * count > body->max_bytes) {
        return 0;
    }
    g_string_append_len(body->text, data, (gssize)(size * count));
    return size * count;
}

CURLcode
http_perform_up_to(CURL *curl, const char *url, deadline_t deadline, size_t max_bytes,
                   GString *body)
{
    struct bounded_body bounded = {body, max_bytes};

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &bounded);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)deadline_ms_left(deadline));
    return curl_easy_perform(curl);
}

CURLcode
http_perform(CURL *curl, const char *url, deadline_t deadline, GString *body)
{
    return http_perform_up_to(curl, url, deadline, MAX_REPLY_BYTES, body);
}

const char *
http_strerror(CURLcode result)
{
    return result == CURLE_WRITE_ERROR ? "the reply is larger than the limit of 256 MiB"
                                       : curl_easy_strerror(result);
}
