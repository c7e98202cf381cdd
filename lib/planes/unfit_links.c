/* A device's file is {"format", "links": {KEY: {"link", "time", "clock", "loss"}}}.  A loss is
 * {"vm", "lasted", "shown", "time", "clock"}, with the time of its first reading, and once it has
 * lasted with that of its latest. */
#include "planes/unfit_links.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "planes/link_settings.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/stamp.h"

#define FORMAT 1
#define DIRECTORY FRONTEND_STATE_DIR "/links"
#define SUFFIX ".unfit"
#define STALE_PERIODS 3
#define FORGOTTEN_SECONDS 86400

/* A guest that shuts down takes its links down a little before oned knows. */
#define LASTING_SECONDS 60

int
link_reading_lifetime(const struct settings *settings)
{
    return STALE_PERIODS * settings->link_interval + settings_device_timeout(settings);
}

static char *
path_of(const char *plane, const char *device)
{
    g_autofree char *directory = location_expand(DIRECTORY);

    return g_strdup_printf("%s/%s-%s" SUFFIX, directory, plane, device);
}

/* A file that is missing, damaged or of a later release has none. */
static json_t *
read_entries(const char *path)
{
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);
    json_t *entries = json_object_get(record, "links");

    if (json_int_at(record, "format", 0) != FORMAT || !json_is_object(entries)) {
        return json_object();
    }
    return json_incref(entries);
}

static bool
write_entries(const char *path, json_t *entries, GError **error)
{
    if (!json_object_size(entries)) {
        g_unlink(path);
        return true;
    }

    g_autoptr(json_t) record = json_pack("{s:i, s:O}", "format", FORMAT, "links", entries);
    g_autofree char *text = json_to_line(record);

    return file_replace(path, text, error);
}

static int
lock_entries(const char *path, const struct settings *settings, GError **error)
{
    g_autofree char *lock = g_strconcat(path, "-lock", NULL);

    return file_lock(lock, deadline_in(settings->connect_timeout), error);
}

static bool
has_lasted(const json_t *loss)
{
    return json_is_true(json_at(loss, "lasted"));
}

/* One reading may have met a guest that was shutting down.  But what an operator was told does not
 * vanish when they ask again. */
static bool
is_remembered(const json_t *loss, const struct settings *settings)
{
    return has_lasted(loss) || (json_is_true(json_at(loss, "shown")) &&
                                stamp_age(loss, "time") < link_limits_of(settings).window);
}

static bool
is_lost_in_use(const struct link_health *link)
{
    return link->state == LINK_STATE_DOWN && link->is_in_use && !link->is_shut &&
           !link->in_maintenance;
}

/* Returns NULL if there is none to remember. */
static json_t *
next_loss(const struct link_health *link, json_t *former, const struct settings *settings,
          bool is_shown)
{
    if (link->has_link) {
        return NULL;
    }
    if (!is_lost_in_use(link)) {
        return is_remembered(former, settings) ? json_incref(former) : NULL;
    }

    bool goes_on = former && json_int_at(former, "vm", -1) == link->vm_id;

    if (goes_on && !has_lasted(former) && stamp_age(former, "time") < LASTING_SECONDS) {
        json_t *same = json_copy(former);

        if (is_shown) {
            json_object_set_new(same, "shown", json_true());
        }
        return same;
    }

    json_t *loss =
        json_pack("{s:i, s:b, s:b}", "vm", link->vm_id, "lasted", goes_on || has_lasted(former),
                  "shown", is_shown || is_remembered(former, settings));

    stamp_set(loss, "time");
    return loss;
}

static bool
has_fault(const struct link_health *link)
{
    return link_state_is_dead(link->state) || link_state_is_sick(link->state);
}

/* Returns NULL for a link that is fit. */
static json_t *
next_entry(const struct link_health *link, json_t *former, const struct settings *settings,
           bool is_shown)
{
    if (link->state == LINK_STATE_UNKNOWN && !link->has_link) {
        return json_incref(former);
    }

    json_t *loss = next_loss(link, json_object_get(former, "loss"), settings, is_shown);

    if (!loss && !has_fault(link)) {
        return NULL;
    }

    json_t *entry = json_pack("{s:o, s:o*}", "link", link_health_to_json(link), "loss", loss);

    stamp_set(entry, "time");
    return entry;
}

static bool
store_reading(const struct link_device *device, const struct settings *settings, bool is_shown,
              GError **error)
{
    g_autofree char *path = path_of(device->plane->name, device->name);
    int lock = lock_entries(path, settings, error);

    if (lock < 0) {
        return false;
    }

    g_autoptr(json_t) former = read_entries(path);
    g_autoptr(json_t) entries = json_object();

    FOR_EACH (struct link_health, link, device->links) {
        json_t *entry = next_entry(link, json_object_get(former, link->key), settings, is_shown);

        if (entry) {
            json_object_set_new(entries, link->key, entry);
        }
    }

    bool written = json_equal(former, entries) || write_entries(path, entries, error);

    close(lock);
    return written;
}

void
unfit_links_update(struct link_device *device, const struct settings *settings, bool is_shown)
{
    g_autoptr(GError) error = NULL;

    if (!store_reading(device, settings, is_shown, &error) && !device->warning) {
        device->warning = g_strconcat("placement is not told: ", error->message, NULL);
    }
    unfit_links_recall(device, settings);
}

bool
unfit_link_forget(const struct unfit_link *unfit, const struct settings *settings, GError **error)
{
    g_autofree char *path = path_of(unfit->link->plane, unfit->link->device);
    int lock = lock_entries(path, settings, error);

    if (lock < 0) {
        return false;
    }

    g_autoptr(json_t) entries = read_entries(path);

    json_object_del(json_object_get(entries, unfit->link->key), "loss");

    bool written = write_entries(path, entries, error);

    close(lock);
    return written;
}

void
unfit_link_free(void *pointer)
{
    struct unfit_link *unfit = pointer;

    link_health_free(unfit->link);
    g_free(unfit->reason);
    g_free(unfit);
}

/* That a free port has no link may be only for want of a driver. */
static bool
is_dead_now(const struct link_health *link)
{
    return link->state == LINK_STATE_PROTODOWN || link->lacks_optic ||
           (link->state == LINK_STATE_DOWN && (link->is_in_use || link->is_uplink));
}

static char *
describe_loss(const json_t *loss, int seconds_left)
{
    int vm_id = json_int_at(loss, "vm", -1);
    g_autofree char *holder = vm_id < 0 ? g_strdup("its tenant") : g_strdup_printf("VM %d", vm_id);

    if (seconds_left <= 0) {
        return g_strdup_printf("it had no link under %s, and has had none since", holder);
    }
    return g_strdup_printf("it had no link under %s, and is not offered for another %d min", holder,
                           (seconds_left + 59) / 60);
}

static void
mark_down(struct link_health *link, const json_t *loss)
{
    g_autofree char *lost = describe_loss(loss, 0);
    g_autofree char *former = link->detail;

    link->state = LINK_STATE_DOWN;
    link->detail = g_strdup_printf(
        "%s; check the cable, and then run 'onefabric unfit clear --host %d --device %s'%s%s", lost,
        link->host_id, pci_format(link->address).text, former ? "; " : "", former ? former : "");
}

void
unfit_links_recall(struct link_device *device, const struct settings *settings)
{
    g_autofree char *path = path_of(device->plane->name, device->name);
    g_autoptr(json_t) entries = read_entries(path);

    FOR_EACH (struct link_health, link, device->links) {
        const json_t *loss = json_object_get(json_object_get(entries, link->key), "loss");

        if (is_remembered(loss, settings) && !link->has_link && !link_state_is_dead(link->state) &&
            link->state != LINK_STATE_UNKNOWN) {
            mark_down(link, loss);
        }
    }
}

/* Takes 'link'.  An old reading keeps no link out of service, or a daemon that has stopped would
 * do so for good. */
static struct unfit_link *
judge_entry(struct link_health *link, const json_t *entry, const struct settings *settings)
{
    struct unfit_link *unfit = g_new0(struct unfit_link, 1);
    const json_t *loss = json_object_get(entry, "loss");
    int seconds_left = has_lasted(loss) ? link_hold_of(settings) - stamp_age(loss, "time") : 0;

    unfit->link = link;
    unfit->age = stamp_age(entry, "time");
    unfit->is_remembered = is_remembered(loss, settings);

    bool is_held = unfit->is_remembered && seconds_left > 0;

    unfit->is_dead =
        is_held || (is_dead_now(link) && unfit->age <= link_reading_lifetime(settings));
    if (unfit->is_remembered && !is_dead_now(link)) {
        unfit->reason = describe_loss(loss, seconds_left);
    } else {
        unfit->reason = g_strdup(link->detail ? link->detail : link_state_name(link->state));
    }
    return unfit;
}

/* The wiring may have changed since. */
static bool
is_among(const struct link_health *link, const GPtrArray *hosts)
{
    FOR_EACH (struct host, host, hosts) {
        if (!link->is_uplink && host->id != link->host_id) {
            continue;
        }
        FOR_EACH (struct wire, wire, host->wires) {
            if (link->is_uplink ? g_strcmp0(wire->switch_name, link->device) == 0
                                : g_strcmp0(wire->key, link->key) == 0) {
                return true;
            }
        }
    }
    return false;
}

static void
load_file(const char *path, const struct settings *settings, const GPtrArray *hosts,
          GPtrArray *unfit)
{
    g_autoptr(json_t) entries = read_entries(path);
    const char *key = NULL;
    json_t *entry = NULL;

    json_object_foreach (entries, key, entry) {
        g_autoptr(link_health_t) link = link_health_from_json(json_object_get(entry, "link"));

        if (!link || stamp_age(entry, "time") > FORGOTTEN_SECONDS) {
            continue;
        }
        if ((has_fault(link) || is_remembered(json_object_get(entry, "loss"), settings)) &&
            is_among(link, hosts)) {
            g_ptr_array_add(unfit, judge_entry(g_steal_pointer(&link), entry, settings));
        }
    }
}

static int
compare_unfit(const void *left, const void *right)
{
    const struct unfit_link *a = *(struct unfit_link *const *)left;
    const struct unfit_link *b = *(struct unfit_link *const *)right;

    if (a->is_dead != b->is_dead) {
        return b->is_dead - a->is_dead;
    }
    return link_health_compare((const void *)&a->link, (const void *)&b->link);
}

GPtrArray *
unfit_links_load_always(const struct settings *settings, const GPtrArray *hosts)
{
    GPtrArray *unfit = g_ptr_array_new_with_free_func(unfit_link_free);
    g_autofree char *directory = location_expand(DIRECTORY);
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    const char *name = NULL;

    while (files && (name = g_dir_read_name(files))) {
        g_autofree char *path = g_build_filename(directory, name, NULL);

        if (g_str_has_suffix(name, SUFFIX)) {
            load_file(path, settings, hosts, unfit);
        }
    }
    g_ptr_array_sort(unfit, compare_unfit);
    return unfit;
}

GPtrArray *
unfit_links_load(const struct settings *settings, const GPtrArray *hosts)
{
    return settings->link_watch ? unfit_links_load_always(settings, hosts) : g_ptr_array_new();
}
