#include "planes/link_survey.h"

#include <unistd.h>

#include "planes/link_reader.h"
#include "planes/link_settings.h"
#include "planes/planes.h"
#include "planes/spines.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/parallel.h"
#include "util/stamp.h"

#define FORMAT 1

/* A leaf renews its counters every 2 s. */
#define SECOND_SAMPLE_SECONDS 3

/* One reading of one device. */
struct link_reading {
    struct link_device *device;
    const struct settings *settings;
    const struct link_cloud *cloud;
    GArray *ports;      /* struct link_port; the device's first links are theirs. */
    GPtrArray *samples; /* NULL if it could not be read. */
    json_t *memo;
};

struct link_device *
link_device_new(const struct plane *plane, const char *name)
{
    struct link_device *device = g_new(struct link_device, 1);

    *device = (struct link_device){.plane = plane,
                                   .name = g_strdup(name),
                                   .links = g_ptr_array_new_with_free_func(link_health_free),
                                   .age = STAMP_VERY_OLD};
    return device;
}

static void
forget(struct link_device *device)
{
    g_ptr_array_set_size(device->links, 0);
    g_clear_pointer(&device->error, g_free);
    g_clear_pointer(&device->warning, g_free);
    g_clear_pointer(&device->hostname, g_free);
    device->lacks_rates = false;
}

void
link_device_free(void *pointer)
{
    struct link_device *device = pointer;

    forget(device);
    g_ptr_array_unref(device->links);
    g_free(device->name);
    g_free(device);
}

const char *
link_device_name(const struct settings *settings, const struct host *host, const struct wire *wire)
{
    if (wire->problem || !wire_role(wire)->plane->link_reader) {
        return NULL;
    }

    const char *name = wire_far_end(settings, host, wire);

    return name ? name : "";
}

const char *
link_device_kind(const struct link_device *device)
{
    return device->is_spine ? "spine" : device->plane->link_reader->kind;
}

static void
add_spine(GPtrArray *devices, const struct plane *plane, const char *name)
{
    FOR_EACH (struct link_device, device, devices) {
        if (device->plane == plane && g_str_equal(device->name, name)) {
            return;
        }
    }

    struct link_device *spine = link_device_new(plane, name);

    spine->is_spine = true;
    g_ptr_array_add(devices, spine);
}

void
link_devices_add_spines(GPtrArray *devices, const struct settings *settings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) names = spines_list(settings, &error);

    if (error) {
        g_ptr_array_add(names, g_strdup(SPINES_KEY));
    }
    FOR_EACH_PLANE (plane) {
        if (!plane->link_reader || !plane->link_reader->reads_spines) {
            continue;
        }
        FOR_EACH (char, name, names) {
            add_spine(devices, plane, name);
        }
    }
}

GPtrArray *
link_devices_list(const struct settings *settings, const GPtrArray *hosts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *devices = g_ptr_array_new_with_free_func(link_device_free);

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            const struct plane *plane = wire_role(wire)->plane;
            const char *name = link_device_name(settings, host, wire);

            if (name && g_hash_table_add(seen, g_strjoin(" ", plane->name, name, NULL))) {
                g_ptr_array_add(devices, link_device_new(plane, name));
            }
        }
    }
    link_devices_add_spines(devices, settings);
    return devices;
}

static char *
path_of(const struct link_device *device, const char *kind)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR "/links");

    return g_strdup_printf("%s/%s-%s.%s", directory, device->plane->name, device->name, kind);
}

/* One that is missing or damaged is empty.  That of a later release is an error. */
static json_t *
read_record(const struct link_device *device, GError **error)
{
    g_autofree char *path = path_of(device, "json");
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);
    int format = json_int_at(record, "format", 0);

    if (format > FORMAT) {
        error_set(error, ERROR_UNKNOWN, "%s is from a later release; upgrade, or remove it", path);
        return NULL;
    }
    return format == FORMAT ? g_steal_pointer(&record) : json_object();
}

static void
take_record(struct link_device *device, const json_t *record)
{
    json_t *row = NULL;
    size_t i = 0;

    forget(device);
    json_array_foreach (json_object_get(record, "links"), i, row) {
        struct link_health *link = link_health_from_json(row);

        if (link) {
            g_ptr_array_add(device->links, link);
        }
    }
    device->error = g_strdup(json_text_at(record, "error"));
    device->hostname = g_strdup(json_text_at(record, "memo/hostname"));
    device->lacks_rates = json_is_true(json_object_get(record, "lacks_rates"));
    device->age = stamp_age(record, "time");
}

void
link_device_load(struct link_device *device)
{
    g_autoptr(json_t) record = read_record(device, NULL);

    take_record(device, record);
}

GPtrArray *
link_devices_load(const struct settings *settings, const GPtrArray *hosts)
{
    GPtrArray *devices = link_devices_list(settings, hosts);

    FOR_EACH (struct link_device, device, devices) {
        link_device_load(device);
    }
    return devices;
}

static void
list_ports(const struct link_reading *self)
{
    struct link_device *device = self->device;
    bool is_switch = device->plane->link_reader->reads_spines && *device->name;
    const GPtrArray *hosts = is_switch
                                 ? g_hash_table_lookup(self->cloud->hosts_by_leaf, device->name)
                                 : self->cloud->hosts;

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_role(wire)->plane != device->plane ||
                g_strcmp0(link_device_name(self->settings, host, wire), device->name) != 0) {
                continue;
            }

            struct link_health *link =
                link_health_new(device->plane->name, device->name, wire->key);

            link_cloud_place(self->cloud, host, wire, link);
            g_ptr_array_add(device->links, link);
            g_array_append_vals(self->ports, &(struct link_port){host, wire, link->is_in_use}, 1);
        }
    }
}

static void
take_samples(struct link_reading *self)
{
    struct link_device *device = self->device;
    const struct link_reader *reader = device->plane->link_reader;
    struct link_request request = {self->settings, device->name, self->ports, self->memo,
                                   SECOND_SAMPLE_SECONDS};
    g_autoptr(GError) error = NULL;

    if (!*device->name) {
        device->error = g_strdup_printf(
            "no registered %s serves this port; see 'onefabric fabric list'", reader->kind);
        return;
    }
    if (device->is_spine && g_str_equal(device->name, SPINES_KEY)) {
        g_ptr_array_unref(spines_list(self->settings, &error));
        device->error = g_strconcat("some spines: ", error ? error->message : "ask again", NULL);
        return;
    }
    self->samples = reader->read(&request, &error);
    device->hostname = g_strdup(json_text_at(self->memo, "hostname"));
    device->pause = request.pause;
    if (!self->samples) {
        device->error =
            g_strdup_printf("%s %s: %s", link_device_kind(device), device->name, error->message);
    }
}

static void
add_uplink(const struct link_reading *self, const char *key, const char *port)
{
    const struct link_device *device = self->device;
    struct link_health *link = link_health_new(device->plane->name, device->name, key);

    link->is_uplink = true;
    link->switch_port = g_strdup(port);
    link_cloud_place_uplink(self->cloud, link);
    g_ptr_array_add(device->links, link);
}

/* A device that cannot be read is taken to have the uplinks that it had. */
static void
add_uplinks(const struct link_reading *self, const json_t *record)
{
    json_t *row = NULL;
    size_t i = 0;

    FOR_EACH (struct link_sample, sample, self->samples) {
        if (sample->is_uplink) {
            add_uplink(self, sample->key, sample->switch_port);
        }
    }
    json_array_foreach (self->samples ? NULL : json_object_get(record, "links"), i, row) {
        if (json_is_true(json_object_get(row, "uplink")) && json_text_at(row, "key")) {
            add_uplink(self, json_text_at(row, "key"), json_text_at(row, "port"));
        }
    }
}

/* Returns the histories of the links that it has now. */
static json_t *
judge_links(const struct link_reading *self, const json_t *former, gint64 now)
{
    g_autoptr(GHashTable) samples = g_hash_table_new(g_str_hash, g_str_equal);
    struct link_device *device = self->device;
    struct link_limits limits = link_limits_of(self->settings);
    struct link_sample *unread = link_sample_new(NULL);
    json_t *histories = json_object();

    unread->cause = g_strdup(device->error ? device->error : "nothing is known of this port");
    FOR_EACH (struct link_sample, sample, self->samples) {
        g_hash_table_insert(samples, sample->key, sample);
    }
    FOR_EACH (struct link_health, link, device->links) {
        const struct link_sample *sample = g_hash_table_lookup(samples, link->key);
        json_t *history = json_object_get(former, link->key);

        history = json_is_object(history) ? json_incref(history) : json_object();
        device->lacks_rates |= link_judge(link, sample ? sample : unread, history, now, &limits);
        json_object_set_new(histories, link->key, history);
    }
    link_sample_free(unread);
    return histories;
}

static json_int_t
number_in(const json_t *record, const char *name)
{
    return json_integer_value(json_object_get(record, name));
}

/* The histories go by a clock of the record's own, which runs on over a reboot. */
static json_t *
next_record(const struct link_reading *self, const json_t *former)
{
    const struct link_device *device = self->device;
    json_int_t now = (number_in(former, "elapsed") & G_MAXINT64 / 2) + stamp_age(former, "time");
    json_t *rows = json_array();

    add_uplinks(self, former);

    json_t *histories = judge_links(self, json_object_get(former, "histories"), now);

    FOR_EACH (struct link_health, link, device->links) {
        json_array_append_new(rows, link_health_to_json(link));
    }

    json_t *record =
        json_pack("{s:i, s:I, s:I, s:o, s:b, s:O, s:o, s:o}", "format", FORMAT, "elapsed", now,
                  "samples", (number_in(former, "samples") & G_MAXINT) + (self->samples ? 1 : 0),
                  "error", json_text(device->error), "lacks_rates", device->lacks_rates, "memo",
                  self->memo, "links", rows, "histories", histories);

    stamp_set(record, "time");
    return record;
}

/* With the lock held, unless that could not be had. */
static void
conclude(const struct link_reading *self, const json_t *before, GError **error)
{
    g_autoptr(json_t) stored = *error ? NULL : read_record(self->device, error);

    /* Another program has stored a sample meanwhile.  Ours may be the older one, and its counters
     * would then look as if they had been cleared. */
    if (stored && number_in(stored, "samples") > number_in(before, "samples")) {
        take_record(self->device, stored);
        return;
    }

    g_autoptr(json_t) record = next_record(self, stored ? stored : before);
    g_autofree char *path = path_of(self->device, "json");
    g_autofree char *text = json_to_line(record);

    self->device->age = 0;
    if (stored) {
        file_replace(path, text, error);
    }
}

void
link_device_read(struct link_device *device, const struct settings *settings,
                 const struct link_cloud *cloud)
{
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(struct link_port));
    g_autoptr(json_t) before = read_record(device, NULL);
    const json_t *stored_memo = json_object_get(before, "memo");
    g_autoptr(json_t) memo =
        json_is_object(stored_memo) ? json_deep_copy(stored_memo) : json_object();
    struct link_reading self = {device, settings, cloud, ports, NULL, memo};
    g_autofree char *lock_path = path_of(device, "lock");
    g_autoptr(GError) error = NULL;

    forget(device);
    list_ports(&self);
    take_samples(&self);

    int lock = file_lock(lock_path, deadline_in(settings->connect_timeout), &error);

    conclude(&self, before, &error);
    if (lock >= 0) {
        close(lock);
    }
    if (error) {
        device->warning = g_strconcat("the samples are not kept: ", error->message, NULL);
    }
    g_clear_pointer(&self.samples, g_ptr_array_unref);
}

struct link_round {
    const struct settings *settings;
    const struct link_cloud *cloud;
};

static void
read_one(void *device, void *context)
{
    const struct link_round *round = context;

    link_device_read(device, round->settings, round->cloud);
}

void
link_devices_read(GPtrArray *devices, const struct settings *settings,
                  const struct link_cloud *cloud)
{
    g_autoptr(GPtrArray) again = g_ptr_array_new();
    struct link_round round = {settings, cloud};
    int pause = 0;

    parallel_each(devices, PARALLEL_CONNECTIONS, read_one, &round);
    FOR_EACH (struct link_device, device, devices) {
        if (device->lacks_rates && !device->warning) {
            g_ptr_array_add(again, device);
            pause = MAX(pause, device->pause);
        }
    }
    if (again->len) {
        clock_sleep((gint64)pause * G_USEC_PER_SEC);
        parallel_each(again, PARALLEL_CONNECTIONS, read_one, &round);
    }
}
