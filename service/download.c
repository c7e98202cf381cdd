#include "download.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define SILENCE_SECONDS 60L

struct transfer {
    FILE *file;
    GChecksum *digest;
    int write_error;
    int tenths_shown;
};

static size_t
on_data(const char *data, size_t size, size_t count, void *pointer)
{
    struct transfer *transfer = pointer;

    g_checksum_update(transfer->digest, (const guchar *)data, (gssize)(size * count));
    if (fwrite(data, size, count, transfer->file) != count) {
        transfer->write_error = errno;
        return 0;
    }
    return size * count;
}

/* Whole lines, because most often the journal reads them. */
static int
on_progress(void *pointer, curl_off_t total, curl_off_t done, curl_off_t to_send G_GNUC_UNUSED,
            curl_off_t sent G_GNUC_UNUSED)
{
    struct transfer *transfer = pointer;
    int tenths = total > 0 ? (int)(10 * done / total) : (int)(done >> 28);

    if (tenths > transfer->tenths_shown) {
        g_autofree char *amount = g_format_size((guint64)done);
        g_autofree char *whole =
            total > 0 ? g_format_size((guint64)total) : g_strdup("an unknown size");

        transfer->tenths_shown = tenths;
        fprintf(stderr, "Downloaded %s of %s\n", amount, whole);
    }
    return 0;
}

static CURLcode
transfer_url(const char *url, struct transfer *transfer, deadline_t deadline)
{
    CURL *curl = curl_easy_init();

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)deadline_ms_left(deadline));
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, SILENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

    CURLcode result = curl_easy_perform(curl);

    curl_easy_cleanup(curl);
    return result;
}

char *
download(const char *url, const char *path, deadline_t deadline, GError **error)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    struct transfer transfer = {fopen(path, "we"), digest, 0, 0};
    CURLcode result = CURLE_OK;

    if (transfer.file) {
        result = transfer_url(url, &transfer, deadline);
        if (fflush(transfer.file) != 0 || fsync(fileno(transfer.file)) != 0) {
            transfer.write_error = errno;
        }
        fclose(transfer.file);
    } else {
        transfer.write_error = errno;
    }
    if (transfer.write_error) {
        error_set(error, ERROR_FAILED, "cannot write %s (%s); make room there", path,
                  g_strerror(transfer.write_error));
    } else if (result != CURLE_OK) {
        error_set(error, ERROR_FAILED, "%s; check image_url, and try again",
                  curl_easy_strerror(result));
    }
    return transfer.write_error || result != CURLE_OK ? NULL
                                                      : g_strdup(g_checksum_get_string(digest));
}
