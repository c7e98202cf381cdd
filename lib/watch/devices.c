#include "watch/devices.h"

#include "remote/remote.h"
#include "util/each.h"
#include "util/parallel.h"

/* A look is late once it takes this many times as long as the device's last. */
#define LATE_FACTOR 3

struct running_look {
    struct watch *watch;
    struct watched_device *device;
    struct watched_cloud *cloud;
    struct device_look look;
    GError *error;
    gint64 ended;
};

static void
device_clear(void *pointer)
{
    struct watched_device *device = pointer;

    g_free(device->name);
    json_decref(device->description);
    g_free(device->away);
    g_free(device->digest);
    json_decref(device->health);
}

void
device_release(void *device)
{
    g_rc_box_release_full(device, device_clear);
}

const char *
device_kind(const struct watched_device *device)
{
    return device->watcher ? device->watcher->kind : "host";
}

static char *
key_of(const struct device_watcher *watcher, const char *name)
{
    return g_strdup_printf("%p %s", (const void *)watcher, name);
}

/* 'known' has the devices of the last round. */
static struct watched_device *
add_device(struct watch *watch, GHashTable *known, const struct device_watcher *watcher,
           const char *name)
{
    g_autofree char *key = key_of(watcher, name);
    struct watched_device *device = g_hash_table_lookup(known, key);

    if (device) {
        g_rc_box_acquire(device);
    } else {
        device = g_rc_box_new0(struct watched_device);
        device->watcher = watcher;
        device->name = g_strdup(name);
    }
    device->is_due = !device->is_looked_at;
    g_ptr_array_add(watch->devices, device);
    return device;
}

static void
add_devices_of(struct watch *watch, GHashTable *known, const struct device_watcher *watcher)
{
    g_autoptr(json_t) listed = watcher->list(watch->cloud->settings, watch->cloud->hosts);
    size_t index = 0;
    json_t *description = NULL;

    json_array_foreach (listed, index, description) {
        struct watched_device *device =
            add_device(watch, known, watcher, json_text_at(description, "name"));

        json_decref(device->description);
        device->description = json_incref(description);
    }
}

void
devices_begin_round(struct watch *watch)
{
    g_autoptr(GPtrArray) former = watch->devices;
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct watched_device, device, former) {
        g_hash_table_insert(known, key_of(device->watcher, device->name), device);
    }
    watch->devices = g_ptr_array_new_with_free_func(device_release);
    FOR_EACH_PLANE (plane) {
        if (plane->watcher) {
            add_devices_of(watch, known, plane->watcher);
        }
    }
    FOR_EACH (struct host, host, watch->cloud->hosts) {
        if (!host->bare_metal) {
            add_device(watch, known, NULL, host->name);
        }
    }
}

/* An action that fails at once, as with a dead Fabric Manager, leaves the rest of the host to be
 * surveyed.  One that is slow to fail would hold up that survey too. */
static bool
ask_host(struct remote *remote, const char *action, const struct settings *settings,
         json_t *answers, GError **error)
{
    deadline_t slow = deadline_in(settings->connect_timeout);
    g_autoptr(GError) cause = NULL;
    json_t *answer =
        remote_call(remote, action, NULL, deadline_in(settings->service_vm_timeout), &cause);

    if (!answer && deadline_passed(slow)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    json_array_append_new(answers, answer ? answer : json_text(cause->message));
    return true;
}

static bool
look_at_host(const struct settings *settings, struct device_look *look, GError **error)
{
    g_autoptr(remote_t) remote =
        remote_open(look->name, settings, deadline_in(settings->connect_timeout), error);

    if (!remote) {
        return false;
    }

    g_autoptr(json_t) inspected =
        remote_call(remote, "inspect", NULL, deadline_in(settings->service_vm_timeout), error);
    g_autoptr(facts_t) facts = inspected ? facts_from_json(inspected, error) : NULL;

    if (!facts) {
        return false;
    }

    g_autoptr(json_t) answers = json_pack("[O]", inspected);

    FOR_EACH_PLANE (plane) {
        const char *action = plane->watched_action ? plane->watched_action(facts) : NULL;

        if (action && !ask_host(remote, action, settings, answers, error)) {
            return false;
        }
    }

    g_autofree char *text = json_dumps(answers, JSON_COMPACT);

    look->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return true;
}

static void
run_look(void *pointer)
{
    struct running_look *running = pointer;
    const struct device_watcher *watcher = running->device->watcher;

    if (watcher) {
        watcher->look(running->cloud->settings, &running->look, &running->error);
    } else {
        look_at_host(running->cloud->settings, &running->look, &running->error);
    }
    running->ended = clock_monotonic();
}

static void
count_as_away(struct watch *watch, struct watched_device *device, const char *cause)
{
    if (!device->away) {
        device->changes++;
        device->departures++;
    }
    watch->has_news |= g_strcmp0(device->away, cause) != 0;
    g_free(device->away);
    device->away = g_strdup(cause);
}

static void
count_as_heard(struct running_look *running)
{
    struct watched_device *device = running->device;

    if (device->away || g_strcmp0(device->digest, running->look.digest) != 0) {
        device->changes++;
    }
    if (device->away || (device->watcher && !json_equal(device->health, running->look.health))) {
        running->watch->has_news = true;
    }
    g_clear_pointer(&device->away, g_free);
    g_free(device->digest);
    device->digest = g_steal_pointer(&running->look.digest);
    json_decref(device->health);
    device->health = g_steal_pointer(&running->look.health);
    device->heard = running->ended;
    device->usual = running->ended - device->began;
}

static void
finish_look(void *pointer)
{
    struct running_look *running = pointer;
    struct watched_device *device = running->device;
    gint64 patience = (gint64)running->cloud->settings->connect_timeout * G_USEC_PER_SEC;

    device->is_looked_at = device->is_awaited = false;
    device->was_slow = running->error && running->ended - device->began >= patience;
    if (running->error) {
        count_as_away(running->watch, device, running->error->message);
    } else {
        count_as_heard(running);
    }
    g_free(running->look.digest);
    json_decref(running->look.health);
    g_clear_error(&running->error);
    watched_cloud_release(running->cloud);
    device_release(device);
    g_free(running);
}

static void
start_look(struct watch *watch, struct watched_device *device)
{
    struct running_look *running = g_new(struct running_look, 1);

    *running = (struct running_look){
        .watch = watch,
        .device = g_rc_box_acquire(device),
        .cloud = g_atomic_rc_box_acquire(watch->cloud),
        .look = {device->name, watch->cloud->hosts, watch->readings,
                 json_deep_copy(device->description), NULL},
    };
    json_object_update_new(running->look.health, json_pack("{s:s, s:n}", "status", "ok", "detail"));
    device->is_due = device->is_wanted = false;
    device->is_looked_at = true;
    device->is_awaited = !device->was_slow;
    device->began = clock_monotonic();
    tasks_start(watch->tasks, run_look, finish_look, running);
}

/* The look goes on, and the device is back as soon as it ends well. */
static void
give_up_after(struct watch *watch, struct watched_device *device, gint64 least)
{
    gint64 patience = MAX(least, MIN(LATE_FACTOR * device->usual, watch_period(watch)));

    if (!device->is_awaited || clock_monotonic() - device->began <= patience) {
        return;
    }

    g_autofree char *cause =
        g_strdup_printf("no answer within %d s; check that it is up, and look at its load",
                        (int)(patience / G_USEC_PER_SEC));

    device->is_awaited = false;
    count_as_away(watch, device, cause);
}

void
device_hurry(struct watch *watch, struct watched_device *device)
{
    device->is_wanted = device->is_due;
    /* How long its first look may take is not known. */
    if (device->heard || device->away) {
        give_up_after(watch, device, watch_short_wait(watch));
    }
}

/* A look that hangs takes no place, or enough dead hosts would stop all others' looks. */
void
devices_step(struct watch *watch)
{
    gint64 patience = (gint64)watch->cloud->settings->connect_timeout * G_USEC_PER_SEC;
    int places = PARALLEL_CONNECTIONS;

    FOR_EACH (struct watched_device, device, watch->devices) {
        give_up_after(watch, device, patience);
        places -= device->is_awaited;
    }
    FOR_EACH (struct watched_device, device, watch->devices) {
        if (device->is_due && (device->was_slow || (device->is_wanted && places > 0))) {
            start_look(watch, device);
            places -= device->is_awaited;
        }
    }
    FOR_EACH (struct watched_device, device, watch->devices) {
        if (device->is_due && places > 0) {
            start_look(watch, device);
            places--;
        }
    }
}

bool
device_is_pending(const struct watched_device *device)
{
    return device->is_awaited || (device->is_due && !device->was_slow);
}

GHashTable *
devices_list_away(const GPtrArray *devices, bool hosts)
{
    GHashTable *away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    FOR_EACH (struct watched_device, device, devices) {
        if (device->away && hosts == !device->watcher) {
            g_hash_table_insert(away, g_strdup(device->name), g_strdup(device->away));
        }
    }
    return away;
}
