#include "planes/ethernet/pod_check.h"

#include "planes/ethernet/pod_judges.h"
#include "util/each.h"
#include "util/parallel.h"

/* For BGP to spread the routes of a VM that has just started, or of a switch that was changed. */
#define SETTLE_MS 3000
#define SETTLE_SECONDS 12

static void
report_unread(struct pod_report *report, const struct checked_switch *device, const char *what,
              const char *problem)
{
    if (!problem) {
        return;
    }

    struct pod_finding *finding =
        pod_report_add(report, device, "read", NULL, "%s could not be read: %s", what, problem);

    finding->result = "unknown";
    if (strstr(problem, "host key is unknown")) {
        pod_finding_deed(finding, "Run this check once with --record-keys.");
    }
}

static struct pod_report *
judge(struct pod_scene *scene)
{
    struct pod_report *report = pod_report_new();

    pod_scene_prepare(scene);
    FOR_EACH (struct checked_switch, device, scene->switches) {
        const struct switch_reading *reading = &device->reading;

        report_unread(report, device, "it", reading->problem);
        report_unread(report, device, "its ports", reading->ports.problem);
        report_unread(report, device, "its BGP sessions", reading->sessions.problem);
        report_unread(report, device, "its VNIs", reading->vnis.problem);
        report_unread(report, device, "its routes", reading->routes_problem);
        if (!reading->roce.is_lacking) {
            report_unread(report, device, "its RoCE mode", reading->roce.problem);
        }
    }
    pod_judge_settings(scene, report);
    pod_judge_cables(scene, report);
    pod_judge_mtus(scene, report);
    pod_judge_port_sessions(scene, report);
    pod_judge_routes(scene, report);
    pod_judge_other_sessions(scene, report);
    pod_judge_vnis(scene, report);
    return report;
}

static void
read_switch(void *item, void *settings)
{
    struct checked_switch *device = item;
    g_autoptr(GPtrArray) ports = checked_ports(device);

    switch_reading_clear(&device->reading);
    switch_reading_take(&device->reading, device->address, ports, settings);
}

struct pod_report *
pod_judge(struct pod_scene *scene)
{
    struct pod_report *report = judge(scene);
    deadline_t deadline = deadline_in(SETTLE_SECONDS);

    /* No lock is held, so a VM may have started or stopped between the readings of two leaves. */
    do {
        g_autoptr(GPtrArray) in_doubt = g_ptr_array_new();

        FOR_EACH (struct checked_switch, device, scene->switches) {
            if (device->misses_routes) {
                g_ptr_array_add(in_doubt, device);
            }
        }
        if (!in_doubt->len) {
            break;
        }
        deadline_pause(deadline, SETTLE_MS);
        parallel_each(in_doubt, PARALLEL_CONNECTIONS, read_switch,
                      (void *)scene->subject->settings);
        pod_report_free(report);
        report = judge(scene);
    } while (!deadline_passed(deadline));
    return report;
}

static json_t *
list_switches(const struct pod_scene *scene)
{
    json_t *list = json_array();

    FOR_EACH (struct checked_switch, device, scene->switches) {
        bool is_read = device->reading.tree != NULL;
        bool has_role = is_read || device->planned || device->fabrics->len;

        json_array_append_new(list, json_pack("{s:s, s:s, s:s?, s:b}", "name", checked_name(device),
                                              "address", device->address, "role",
                                              has_role ? pod_role_name(checked_role(device)) : NULL,
                                              "read", is_read));
    }
    return list;
}

static json_t *
check(const struct pod_subject *subject)
{
    g_autoptr(pod_scene_t) scene = pod_scene_new(subject);

    parallel_each(scene->switches, PARALLEL_CONNECTIONS, read_switch, (void *)subject->settings);

    g_autoptr(pod_report_t) report = pod_judge(scene);
    json_t *result = pod_report_to_json(report);

    json_object_set_new(result, "switches", list_switches(scene));
    return result;
}

const struct pod_checker ethernet_pod_checker = {check};
