#include "watch/conclusion.h"

#include "jobs/prove.h"
#include "jobs/verify.h"
#include "util/each.h"
#include "watch/devices.h"
#include "watch/groups.h"

/* While news keep coming, the proof takes at most a third of the time. */
#define REST_FACTOR 2

struct running_conclusion {
    struct watch *watch;
    struct watched_cloud *cloud;
    const char *actor;
    struct readings *readings;
    GHashTable *away_hosts;
    GPtrArray *reports;          /* Those of the groups that are in no earlier conclusion. */
    GPtrArray *repeated_reports; /* The others. */
    GPtrArray *unsurveyed;       /* struct host */
    bool is_interim;             /* Some of what it goes by is about to be read again. */
    json_t *repeated_paths;
    guint departures;
    struct watch_round round;
    gint64 began;
    json_t *json;
};

static GPtrArray *
join_reports(const struct running_conclusion *self)
{
    GPtrArray *whole = report_new();

    /* They come first, since the last of two findings on one device counts. */
    FOR_EACH (GPtrArray, report, self->repeated_reports) {
        FOR_EACH (struct finding, finding, report) {
            struct finding repeated = *finding;

            /* Any other may turn into a new leak beside another group's findings. */
            repeated.is_repeated = self->is_interim || finding->verdict == VERDICT_LEAK;
            report_add_copy(whole, &repeated);
        }
    }
    FOR_EACH (GPtrArray, report, self->reports) {
        FOR_EACH (struct finding, finding, report) {
            report_add_copy(whole, finding);
        }
    }
    FOR_EACH (struct host, host, self->unsurveyed) {
        struct finding *finding = report_add(whole, NULL, host, NULL, NULL);

        finding->not_covered = true;
        finding_fail(finding, "its first survey is under way");
    }
    report_drop_repeats_and_sort(whole);
    FOR_EACH (struct finding, finding, self->cloud->findings) {
        report_add_copy(whole, finding);
    }
    return whole;
}

static json_t *
list_unread(const GPtrArray *report)
{
    json_t *hosts = json_object();
    json_t *devices = json_object();

    FOR_EACH (struct finding, finding, report) {
        if (finding->failed_device) {
            json_object_set_new(devices, finding->failed_device, json_text(finding->detail));
        } else if (finding->host && finding->verdict == VERDICT_UNKNOWN) {
            json_object_set_new(hosts, finding->host, json_text(finding->detail));
        }
    }
    return json_pack("{s:o, s:o}", "hosts", hosts, "devices", devices);
}

static json_t *
list_tenants(const GPtrArray *tenants)
{
    json_t *roster = json_array();

    FOR_EACH (struct tenant, tenant, tenants) {
        json_array_append_new(
            roster, json_pack("{s:i, s:o}", "id", tenant->id, "name", json_text(tenant->name)));
    }
    return roster;
}

static void
run_conclusion(void *pointer)
{
    struct running_conclusion *self = pointer;
    const struct watched_cloud *cloud = self->cloud;
    g_auto(watch_access_t) access = {0};
    g_auto(survey_t) survey = {0};
    g_autoptr(GError) error = NULL;
    struct survey_result result = {0};

    if (!watch_access_open(&access, cloud, self->actor, &error)) {
        self->json = json_pack("{s:o}", "detail", json_text(error->message));
        return;
    }

    /* The hosts at a path's ends are read again, and every finding waits for that. */
    struct settings hurried = *cloud->settings;

    hurried.service_vm_timeout = MIN(hurried.service_vm_timeout, hurried.connect_timeout);
    survey.sync = access.sync;
    survey.sync.settings = &hurried;
    survey.sync.cloud_wiring = g_hash_table_ref(cloud->wiring);
    survey.sync.away_hosts = self->away_hosts;
    survey.sync.observation =
        observation_new(cloud->hosts, g_ptr_array_ref(cloud->tenants), self->readings);
    survey.sync.observation->asks_no_device = true;
    survey.repeated_paths = self->repeated_paths;
    survey.holds_from = &self->round.began;
    survey.hosts = g_ptr_array_ref(cloud->hosts);
    survey.report = join_reports(self);
    survey.not_covered = survey_list_not_covered(&survey, NULL);
    verify_conclude(&access.context, &(struct verify_request){.vm = -1}, NULL, &survey, &result);
    self->json = json_incref(result.report.json);
    json_object_set_new(self->json, "roster", list_tenants(cloud->tenants));
    json_object_set_new(self->json, "unread", list_unread(survey.report));
    job_report_clear(&result.report);
}

static void
finish_conclusion(void *pointer)
{
    struct running_conclusion *self = pointer;
    struct watch *watch = self->watch;
    gint64 now = clock_monotonic();

    if (watch->concluding == self) {
        watch->concluding = NULL;
        watch->conclusion_rested = now + REST_FACTOR * (now - self->began);
        json_decref(watch->conclusion);
        watch->conclusion = json_incref(self->json);
        watch->concluded_round = self->round;
        watch->concluded_departures = self->departures;
        watch->has_news = true;
    }
    json_decref(self->json);
    watched_cloud_release(self->cloud);
    readings_release(self->readings);
    g_hash_table_unref(self->away_hosts);
    g_ptr_array_unref(self->reports);
    g_ptr_array_unref(self->repeated_reports);
    json_decref(self->repeated_paths);
    g_ptr_array_unref(self->unsurveyed);
    g_free(self);
}

static void
start_conclusion(struct watch *watch)
{
    struct running_conclusion *self = g_new(struct running_conclusion, 1);

    *self = (struct running_conclusion){
        .watch = watch,
        .cloud = g_atomic_rc_box_acquire(watch->cloud),
        .actor = watch->actor,
        .readings = readings_copy(watch->readings),
        .away_hosts = devices_list_away(watch->devices, true),
        .reports = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .repeated_reports = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .is_interim = groups_have_work(watch),
        .unsurveyed = g_ptr_array_new(),
        .round = groups_common_round(watch),
        .began = clock_monotonic(),
    };
    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->report) {
            g_ptr_array_add(group->is_concluded ? self->repeated_reports : self->reports,
                            g_ptr_array_ref(group->report));
        } else {
            g_ptr_array_extend(self->unsurveyed, group->hosts, NULL, NULL);
        }
        self->is_interim |= group->is_outdated;
        self->departures += group->reported_departures;
        group->is_concluded = true;
    }
    if (self->is_interim) {
        self->repeated_paths = json_deep_copy(json_at(watch->conclusion, "proof/leaks"));
    }
    watch->concluding = self;
    watch->conclusion_is_old = watch->conclusion_is_urgent = false;
    watch->concluded_readings = readings_version(self->readings);
    tasks_start(watch->tasks, run_conclusion, finish_conclusion, self);
}

static bool
is_old(const struct watch *watch)
{
    return watch->conclusion_is_old ||
           watch->concluded_readings != readings_version(watch->readings);
}

static bool
has_new_report(const struct watch *watch)
{
    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->report && !group->is_concluded) {
            return true;
        }
    }
    return false;
}

/* What a look or oned has changed is best judged together with the survey that it causes. */
static bool
expects_survey(const struct watch *watch)
{
    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->survey || group->need == SURVEY_URGENT) {
            return true;
        }
    }
    return clock_monotonic() - watch->round.began < watch_short_wait(watch);
}

static bool
can_wait(const struct watch *watch)
{
    if (watch->conclusion_is_urgent || !groups_have_work(watch)) {
        return false;
    }
    if (!has_new_report(watch) && expects_survey(watch)) {
        return true;
    }
    return !watch->conclusion || !deadline_passed(watch->conclusion_rested);
}

void
conclusion_step(struct watch *watch)
{
    if (watch->concluding) {
        return;
    }
    if (!is_old(watch)) {
        watch->concluded_round = groups_common_round(watch);
    } else if (!can_wait(watch)) {
        start_conclusion(watch);
    }
}

void
conclusion_drop(struct watch *watch)
{
    g_clear_pointer(&watch->conclusion, json_decref);
    watch->concluding = NULL;
    watch->conclusion_is_old = true;
}
