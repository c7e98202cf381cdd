/* /etc/onefabricmanager.conf.  docs/service-vm.md explains each key. */
#pragma once

#include "util/error.h"

#define SERVICE_SETTINGS_FILE "/etc/onefabricmanager.conf"
#define SERVICE_DIR "/var/lib/one/fabricmanager"

struct service_settings {
    char *image_url; /* Each text may be empty. */
    char *image_sha256;
    char *nvswitch_ids;
    int download_timeout;
    int start_timeout;
    int stop_timeout;
};

typedef struct service_settings service_settings_t;

struct service_settings *service_settings_load(GError **error);
void service_settings_free(struct service_settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(service_settings_t, service_settings_free)
