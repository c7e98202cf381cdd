/* The MTU with which each port runs. */
#include "planes/ethernet/pod_judges.h"
#include "planes/ethernet/settings.h"
#include "util/each.h"
#include "util/text.h"

#define SWITCH_MTU 9216 /* A port's default. */
#define ETHERNET_MTU 1500
#define WHAT "MTUs of ports"

static int
configured_mtu(const struct cable_plug *plug)
{
    return json_int_at(tree_interface(plug->device->reading.tree, plug->port), "link/mtu",
                       SWITCH_MTU);
}

static struct pod_finding *
report_mtu(struct pod_report *report, const struct cable_plug *plug, const char *problem,
           int wanted)
{
    struct pod_finding *finding =
        pod_report_add(report, plug->device, "mtu", plug->port, "the MTU is %d, %s",
                       configured_mtu(plug), problem);

    finding->disturbs = true;
    pod_finding_command(finding, plug->port, "nv set interface " EACH_PORT " link mtu %d", wanted);
    return finding;
}

/* Returns whether it has room for a guest's largest packet. */
static bool
judge_room(const struct settings *settings, struct pod_report *report,
           const struct cable_plug *plug)
{
    int guest_mtu = ETHERNET_MTU;

    if (checked_carries_roce(plug->device)) {
        text_to_int(ethernet_config(settings)->guest_mtu, 1, G_MAXUINT16, &guest_mtu);
    }
    if (configured_mtu(plug) >= guest_mtu + (plug_faces_host(plug) ? 0 : POD_VXLAN_BYTES)) {
        return true;
    }

    g_autofree char *problem =
        g_strdup_printf("too small for a guest's packets of %d bytes%s", guest_mtu,
                        plug_faces_host(plug) ? "" : " inside VXLAN");

    struct pod_finding *finding = report_mtu(report, plug, problem, SWITCH_MTU);

    if (plug->device->planned) {
        pod_finding_deed(finding, "Set 'mtu = %d' in the plan too, or else lower guest_mtu.",
                         SWITCH_MTU);
    }
    return false;
}

/* Of a switch that was not read, LLDP may tell it.  0 if it is not known. */
static int
far_mtu(const struct cable_plug *plug)
{
    json_t *heard =
        json_at(switch_reading_port(&plug->device->reading, plug->port), "lldp/neighbor");

    if (plug->heard && plug->heard->device && plug->heard->device->reading.tree) {
        return configured_mtu(plug->heard);
    }
    return json_int_at(json_object_iter_value(json_object_iter(heard)), "port/mtu", 0);
}

/* Returns whether the cable's other end can send nothing that is too large. */
static bool
judge_ends(struct pod_report *report, const struct cable_plug *plug)
{
    if (plug_faces_host(plug) || configured_mtu(plug) >= MIN(far_mtu(plug), SWITCH_MTU)) {
        return true;
    }
    report_mtu(report, plug, "less than at the cable's other end", MIN(far_mtu(plug), SWITCH_MTU));
    return false;
}

static void
judge_plug(const struct pod_subject *subject, struct pod_report *report,
           const struct cable_plug *plug)
{
    int running =
        json_int_at(switch_reading_port(&plug->device->reading, plug->port), "link/mtu", 0);
    bool is_set_well = false;

    if (subject->plan) {
        /* A difference is among the findings on settings. */
        is_set_well = configured_mtu(plug) == subject->plan->mtu &&
                      judge_room(subject->settings, report, plug);
    } else {
        is_set_well = judge_room(subject->settings, report, plug) && judge_ends(report, plug);
    }
    if (is_set_well && !running) {
        pod_report_skip(report, WHAT, "only the configuration was read");
        return;
    }
    pod_report_cover(report, WHAT);
    if (is_set_well && running != configured_mtu(plug)) {
        struct pod_finding *finding = pod_report_add(
            report, plug->device, "mtu", plug->port,
            "the MTU is set to %d, but the port runs with %d", configured_mtu(plug), running);

        finding->disturbs = true;
        pod_finding_deed(finding, "Run 'sudo ifreload -a' there, and look at its syslog.");
    }
}

void
pod_judge_mtus(struct pod_scene *scene, struct pod_report *report)
{
    FOR_EACH (struct checked_switch, device, scene->switches) {
        if (!device->reading.tree) {
            continue;
        }
        FOR_EACH (struct cable_plug, plug, device->plugs) {
            judge_plug(scene->subject, report, plug);
        }
    }
}
