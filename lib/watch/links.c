#include "watch/links.h"

#include "jobs/job.h"
#include "planes/unfit_links.h"
#include "util/each.h"
#include "util/stamp.h"
#include "util/tasks.h"

/* Half of the connections, since the readings are long and none is urgent. */
#define READINGS_AT_ONCE 32

#define NEVER G_MAXINT64

/* What the readings of one period share.  Counted by g_rc_box. */
struct link_period {
    struct link_watch *watch;
    bool loads_stored;
    struct settings *settings;
    struct link_cloud cloud;
    GPtrArray *devices; /* struct link_device; NULL if oned or the settings cannot be read. */
};

/* Counted by g_rc_box. */
struct link_source {
    struct link_news *news;
    deadline_t due;
    bool is_first_sample; /* Of this period. */
    bool is_being_read;
    deadline_t late; /* From then on, the reading under way takes no place. */
};

struct link_task {
    struct link_period *period;
    struct link_source *source;
    struct link_device *device;
};

struct link_watch {
    const struct settings *settings;
    struct tasks *tasks;
    struct link_period *listing; /* The one under way whose result will count, or NULL. */
    struct link_period *period;  /* Or NULL. */

    /* Only the driving thread changes the sources and their news, with the mutex held. */
    GMutex mutex;
    GPtrArray *sources; /* NULL until oned has been read. */
};

static gint64
monotonic_seconds(void)
{
    return clock_monotonic() / G_USEC_PER_SEC;
}

/* Takes 'device'. */
static struct link_news *
news_new(struct link_device *device)
{
    struct link_news news = {device, monotonic_seconds() - device->age,
                             device->age != STAMP_VERY_OLD};

    return g_atomic_rc_box_dup(sizeof news, &news);
}

static void
news_clear(void *news)
{
    link_device_free(((struct link_news *)news)->device);
}

static void
news_release(void *news)
{
    g_atomic_rc_box_release_full(news, news_clear);
}

int
link_news_age(const struct link_news *news)
{
    return (int)MIN(monotonic_seconds() - news->read_at, STAMP_VERY_OLD);
}

bool
link_news_is_fresh(const struct link_news *news, const struct settings *settings)
{
    return news->was_read && !news->device->error &&
           link_news_age(news) <= link_reading_lifetime(settings);
}

static void
source_clear(void *source)
{
    news_release(((struct link_source *)source)->news);
}

static void
source_release(void *source)
{
    g_rc_box_release_full(source, source_clear);
}

static void
period_clear(void *pointer)
{
    struct link_period *period = pointer;

    g_clear_pointer(&period->devices, g_ptr_array_unref);
    link_cloud_clear(&period->cloud);
    g_clear_pointer(&period->settings, settings_free);
}

static void
period_release(struct link_period *period)
{
    g_rc_box_release_full(period, period_clear);
}

/* Takes 'sources', which may be NULL. */
static void
set_sources(struct link_watch *watch, GPtrArray *sources)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&watch->mutex);

    g_clear_pointer(&watch->sources, g_ptr_array_unref);
    watch->sources = sources;
}

struct link_watch *
link_watch_new(const struct settings *settings)
{
    struct link_watch *watch = g_new0(struct link_watch, 1);

    watch->settings = settings;
    watch->tasks = tasks_new();
    g_mutex_init(&watch->mutex);
    return watch;
}

void
link_watch_forget(struct link_watch *watch)
{
    watch->listing = NULL;
    g_clear_pointer(&watch->period, period_release);
    set_sources(watch, NULL);
}

void
link_watch_free(struct link_watch *watch)
{
    link_watch_forget(watch);
    tasks_free(watch->tasks);
    g_mutex_clear(&watch->mutex);
    g_free(watch);
}

/* Health tells of trouble with oned or the settings.  The readings just grow old. */
static void
list_devices(void *pointer)
{
    struct link_period *period = pointer;

    period->settings = settings_load(NULL);
    if (!period->settings) {
        return;
    }

    g_autoptr(one_t) one = one_open(period->settings->connect_timeout, NULL);

    if (!one) {
        return;
    }

    struct one bounded = one_until(one, job_deadline(period->settings));

    if (!link_cloud_read(&bounded, &period->cloud, NULL)) {
        return;
    }
    if (period->loads_stored) {
        period->devices = link_devices_load(period->settings, period->cloud.hosts);
        FOR_EACH (struct link_device, device, period->devices) {
            unfit_links_recall(device, period->settings);
        }
    } else {
        period->devices = link_devices_list(period->settings, period->cloud.hosts);
    }
}

/* Takes 'device'. */
static struct link_source *
source_of(const struct link_watch *watch, struct link_device *device)
{
    FOR_EACH (struct link_source, known, watch->sources) {
        const struct link_device *other = known->news->device;

        if (other->plane == device->plane && g_str_equal(other->name, device->name)) {
            link_device_free(device);
            return g_rc_box_acquire(known);
        }
    }

    struct link_source *source = g_rc_box_new0(struct link_source);

    source->news = news_new(device);
    return source;
}

static void
begin_period(struct link_watch *watch, struct link_period *period)
{
    GPtrArray *sources = g_ptr_array_new_with_free_func(source_release);

    while (period->devices->len) {
        struct link_source *source = source_of(watch, g_ptr_array_steal_index(period->devices, 0));

        source->due = source->is_being_read ? NEVER : deadline_in(0);
        source->is_first_sample = true;
        g_ptr_array_add(sources, source);
    }
    set_sources(watch, sources);
    watch->period = g_rc_box_acquire(period);
}

static void
finish_listing(void *pointer)
{
    struct link_period *period = pointer;
    struct link_watch *watch = period->watch;

    if (watch->listing == period) {
        watch->listing = NULL;
        g_clear_pointer(&watch->period, period_release);
        if (period->devices) {
            begin_period(watch, period);
        }
    }
    period_release(period);
}

void
link_watch_begin(struct link_watch *watch)
{
    if (watch->listing) {
        return;
    }
    watch->listing = g_rc_box_new0(struct link_period);
    watch->listing->watch = watch;
    watch->listing->loads_stored = !watch->sources;
    tasks_start(watch->tasks, list_devices, finish_listing, watch->listing);
}

static void
read_device(void *pointer)
{
    struct link_task *task = pointer;
    struct link_device *device = task->device;

    link_device_read(device, task->period->settings, &task->period->cloud);
    unfit_links_update(device, task->period->settings, false);
}

static void
finish_reading(void *pointer)
{
    struct link_task *task = pointer;
    struct link_source *source = task->source;
    struct link_watch *watch = task->period->watch;

    source->is_being_read = false;
    if (task->device->lacks_rates && source->is_first_sample) {
        source->due = deadline_in(task->device->pause);
    }
    source->is_first_sample = false;
    g_mutex_lock(&watch->mutex);
    news_release(source->news);
    source->news = news_new(task->device);
    g_mutex_unlock(&watch->mutex);
    source_release(source);
    period_release(task->period);
    g_free(task);
}

static void
start_reading(struct link_watch *watch, struct link_source *source)
{
    const struct link_device *former = source->news->device;
    struct link_task task = {g_rc_box_acquire(watch->period), g_rc_box_acquire(source),
                             link_device_new(former->plane, former->name)};

    task.device->is_spine = former->is_spine;
    source->due = NEVER;
    source->is_being_read = true;
    source->late = deadline_in(former->error ? 0 : watch->settings->connect_timeout);
    tasks_start(watch->tasks, read_device, finish_reading, g_memdup2(&task, sizeof task));
}

/* Enough devices that hang would else stop the readings of all others. */
static bool
takes_place(const struct link_source *source)
{
    return source->is_being_read && !deadline_passed(source->late);
}

static void
start_readings(struct link_watch *watch)
{
    int places = READINGS_AT_ONCE;
    bool has_more = false;

    FOR_EACH (struct link_source, source, watch->sources) {
        places -= takes_place(source);
    }
    FOR_EACH (struct link_source, source, watch->sources) {
        if (places > 0 && deadline_passed(source->due)) {
            start_reading(watch, source);
            places -= takes_place(source);
        }
        has_more |= source->is_being_read || source->due != NEVER;
    }
    /* A large cloud's VMs take much memory. */
    if (!has_more) {
        g_clear_pointer(&watch->period, period_release);
    }
}

bool
link_watch_step(struct link_watch *watch, int ms)
{
    if (watch->period) {
        start_readings(watch);
    }
    if (!tasks_count(watch->tasks)) {
        return false;
    }
    tasks_collect(watch->tasks, ms);
    return true;
}

GPtrArray *
link_watch_news(struct link_watch *watch)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&watch->mutex);

    if (!watch->sources) {
        return NULL;
    }

    GPtrArray *news = g_ptr_array_new_with_free_func(news_release);

    FOR_EACH (struct link_source, source, watch->sources) {
        g_ptr_array_add(news, g_atomic_rc_box_acquire(source->news));
    }
    return news;
}
