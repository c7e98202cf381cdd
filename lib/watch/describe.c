#include "watch/describe.h"

#include "util/each.h"
#include "watch/devices.h"

/* NULL if it has not been looked at yet. */
static json_t *
describe_device(const struct watch *watch, const struct watched_device *device)
{
    const json_t *unread =
        json_at(watch->conclusion, device->watcher ? "unread/devices" : "unread/hosts");
    const char *trouble = json_string_value(json_object_get(unread, device->name));

    if (!device->away && !device->heard) {
        return NULL;
    }

    json_t *known = device->away ? device->description : device->health;
    json_t *health = known ? json_copy(known) : json_pack("{s:s, s:n}", "status", "ok", "detail");

    if (device->away || (trouble && g_str_equal(json_text_at(health, "status"), "ok"))) {
        json_object_set_new(health, "status", json_string("degraded"));
        json_object_set_new(health, "detail", json_text(device->away ? device->away : trouble));
    }
    json_object_set_new(health, "heard", device->heard ? json_integer(device->heard) : json_null());
    return health;
}

static void
add_devices(const struct watch *watch, json_t *description)
{
    json_t *kinds = json_pack("{s:{}, s:{}, s:{}}", "leaf", "fabric", "host");
    json_t *fabrics = json_array();

    FOR_EACH (struct watched_device, device, watch->devices) {
        json_t *health = describe_device(watch, device);

        if (!health) {
            continue;
        }
        if (g_str_equal(device_kind(device), "fabric")) {
            json_array_append(fabrics, health);
        }
        json_object_set_new(json_object_get(kinds, device_kind(device)), device->name, health);
    }
    json_object_set_new(description, "devices", kinds);
    json_object_set_new(description, "fabrics", fabrics);
}

static json_t *
describe_sync_error(const struct watch *watch)
{
    const struct watched_cloud *cloud = watch->cloud;
    int failed = watch->failed_chores;

    if (!cloud || cloud->settings->background_sync != BACKGROUND_REPAIR) {
        return json_null();
    }
    if (cloud->problem) {
        return json_text(cloud->problem->message);
    }
    if (watch->brake) {
        return json_text(watch->brake);
    }
    FOR_EACH (struct host_group, group, watch->groups) {
        failed += group->failed_changes;
    }
    if (failed) {
        return json_sprintf("%d change(s) failed; run 'onefabric sync' to see why", failed);
    }
    return json_null();
}

/* A device shows as gone at once, and the findings follow only after a survey. */
static bool
is_too_good(const struct watch *watch)
{
    guint departures = 0;

    FOR_EACH (struct host_group, group, watch->groups) {
        departures += group->departures;
    }
    return departures > watch->concluded_departures &&
           g_strcmp0(json_text_at(watch->conclusion, "status"), "ok") == 0;
}

json_t *
watch_describe(const struct watch *watch)
{
    json_t *description = watch->conclusion ? json_copy(watch->conclusion) : json_object();

    if (watch->cloud && watch->cloud->problem) {
        json_object_set_new(description, "detail", json_text(watch->cloud->problem->message));
    }
    if (is_too_good(watch)) {
        json_object_update_new(
            description,
            json_pack("{s:s, s:s}", "status", "unknown", "detail",
                      "a host, leaf or fabric has just stopped answering; health names it"));
    }
    add_devices(watch, description);
    json_object_set_new(description, "repairs", json_deep_copy(watch->repairs));
    json_object_set_new(description, "sync_error", describe_sync_error(watch));
    return description;
}
