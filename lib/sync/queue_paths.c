#include "sync/queue_paths.h"

#include "model/catalog.h"
#include "util/each.h"
#include "util/location.h"

/* The number is the format of the notes. */
#define QUEUES FRONTEND_STATE_DIR "/queue1"

char *
queue_directory(const struct host *host, const struct vm *vm)
{
    g_autoptr(json_t) batches = json_object();

    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        const struct wire *wire = wiring_find(host->wires, device->address);

        if (wire && !wire->problem) {
            g_autofree char *key = wire_batch_key(host, wire);

            json_object_set_new(batches, key, json_null());
        }
    }
    if (!json_object_size(batches)) {
        return NULL;
    }

    g_autofree char *text = json_dumps(batches, JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *queues = location_expand(QUEUES);

    return g_strdup_printf("%s/%.16s", queues, digest);
}

char *
queue_starts_directory(void)
{
    return location_expand(QUEUES "/starts");
}
