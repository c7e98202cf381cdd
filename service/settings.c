#include "settings.h"

#include "util/keyfile.h"

#define KEYS_OF struct service_settings

static const struct key keys[] = {
    TEXT_KEY(image_url, "", "|(?i)(https?|file)://\\S*[^\\s/]",
             "the http://, https:// or file:// URL of a qcow2 file"),
    TEXT_KEY(image_sha256, "", "([[:xdigit:]]{64})?", "64 hexadecimal digits"),
    TEXT_KEY(nvswitch_ids, "", "([ \t,;]*((?i)10de:)?[[:xdigit:]]{4}\\b)*[ \t,;]*",
             "a list of NVIDIA device ids like 22a3"),
    NUMBER_KEY(download_timeout, "3600", 86400),
    NUMBER_KEY(start_timeout, "300", 3600),
    NUMBER_KEY(stop_timeout, "60", 600),
    {0},
};

struct service_settings *
service_settings_load(GError **error)
{
    g_autoptr(service_settings_t) settings = g_new0(struct service_settings, 1);

    return keyfile_start(keys, settings, error) &&
                   keyfile_load(keys, settings, SERVICE_SETTINGS_FILE, false, error)
               ? g_steal_pointer(&settings)
               : NULL;
}

void
service_settings_free(struct service_settings *settings)
{
    keyfile_clear(keys, settings);
    g_free(settings);
}
