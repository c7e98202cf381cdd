/* A switch's configuration against the plan, or against what any pod needs. */
#include "planes/ethernet/pod_judges.h"
#include "pod/wanted.h"
#include "util/each.h"

#define NEIGHBOR_PREFIX DEFAULT_BGP "/neighbor/"
#define ADAPTIVE_ROUTING "router/adaptive-routing"
#define WATCHDOG "qos/pfc-watchdog/state"

struct setting_subject {
    const char *check;
    const char *detail;
};

static const struct setting_subject subjects[] = {
    [POD_TOPIC_NAME] = {"name", "it does not have its name"},
    [POD_TOPIC_BREAKOUT] = {"breakout", "the cage is not broken out as planned"},
    [POD_TOPIC_LINK] = {"port", "the port is shut"},
    [POD_TOPIC_MTU] = {"mtu", "the MTU is not as planned"},
    [POD_TOPIC_ROCE] = {"roce", "lossless RoCE is off, so a busy port drops packets"},
    [POD_TOPIC_ROCE_TUNING] = {"roce", "the buffer is not divided as planned"},
    [POD_TOPIC_ADAPTIVE_ROUTING] = {"adaptive-routing", "adaptive routing is off"},
    [POD_TOPIC_BGP] = {"bgp", "BGP is not set up as it must be"},
    [POD_TOPIC_EVPN] = {"evpn", "EVPN is not set up as it must be"},
    [POD_TOPIC_DSCP] = {"dscp", "RoCE loses its priority inside VXLAN"},
    [POD_TOPIC_ACCESS] = {"access", "tenants can reach its SSH server or its API"},
};

static struct setting_subject
subject_of(const struct pod_setting *setting)
{
    if (g_str_has_suffix(setting->path, WATCHDOG)) {
        return (struct setting_subject){
            "pfc-watchdog",
            "the PFC watchdog is off, so a NIC that keeps pausing can stall other ports"};
    }
    if (g_str_has_prefix(setting->path, NEIGHBOR_PREFIX)) {
        return (struct setting_subject){subjects[setting->topic].check,
                                        "the BGP neighbour is not set up as planned"};
    }
    if ((size_t)setting->topic < G_N_ELEMENTS(subjects) && subjects[setting->topic].check) {
        return subjects[setting->topic];
    }
    return (struct setting_subject){"setting", "it is not set as planned"};
}

/* The port or the BGP neighbour that a setting is about, or NULL. */
static char *
place_of(const struct pod_setting *setting)
{
    if (g_str_has_prefix(setting->path, NEIGHBOR_PREFIX)) {
        const char *name = setting->path + strlen(NEIGHBOR_PREFIX);

        return g_strndup(name, strcspn(name, "/"));
    }
    return *setting->port.name ? g_strdup(setting->port.name) : NULL;
}

/* ": mtu is 1500", or an empty text if the switch has nothing there. */
static char *
describe_value(const struct pod_setting *setting, json_t *found)
{
    const char *key = strrchr(setting->path, '/') + 1;
    const char *text = json_is_object(found) ? json_object_iter_key(json_object_iter(found))
                                             : json_string_value(found);

    if (json_is_integer(found)) {
        return g_strdup_printf(": %s is %" JSON_INTEGER_FORMAT, key, json_integer_value(found));
    }
    if (!text || g_str_equal(key, "state") || g_str_equal(key, "enable")) {
        return g_strdup("");
    }
    return g_strdup_printf(": %s is %.60s", key, text);
}

static void
mark_effects(struct checked_switch *device, const struct pod_setting *setting, const char *place)
{
    if (setting->topic == POD_TOPIC_BREAKOUT) {
        g_autofree char *lanes = g_strconcat(place, "s", NULL);

        FOR_EACH (struct cable_plug, plug, device->plugs) {
            plug->is_at_fault |= g_str_has_prefix(plug->port, lanes);
        }
    } else if (setting->topic == POD_TOPIC_LINK && checked_plug(device, place)) {
        checked_plug(device, place)->is_at_fault = true;
    } else if (g_str_has_prefix(setting->path, NEIGHBOR_PREFIX)) {
        json_object_set_new(device->faulty_neighbors, place, json_true());
    } else if (setting->topic == POD_TOPIC_BGP || setting->topic == POD_TOPIC_EVPN) {
        /* The number of paths ends no session. */
        device->has_routing_fault |= !strstr(setting->path, "multipath");
    }
}

static void
judge_setting(struct pod_report *report, struct checked_switch *device,
              const struct pod_setting *setting)
{
    const json_t *applied = device->reading.tree->root;

    if (setting->topic == POD_TOPIC_PARKING || pod_setting_holds(setting, applied)) {
        return;
    }

    struct setting_subject subject = subject_of(setting);
    json_t *found = json_at(applied, setting->path);
    g_autofree char *place = place_of(setting);
    g_autofree char *value = describe_value(setting, found);
    g_autofree char *line = pod_setting_line(setting);
    g_autoptr(GString) command = g_string_new(line);
    struct pod_finding *finding =
        pod_report_add(report, device, subject.check, place, "%s%s", subject.detail, value);

    if (setting->topic == POD_TOPIC_BREAKOUT && json_object_size(found)) {
        pod_finding_command(finding, place, "nv unset interface " EACH_PORT " link breakout");
    }
    if (place) {
        g_string_replace(command, place, EACH_PORT, 1);
    }
    if (setting->topic == POD_TOPIC_NAME) {
        pod_finding_deed(finding, "First make sure that %s is the address of this switch.",
                         device->address);
    }
    pod_finding_command(finding, place, "%s", command->str);
    finding->disturbs |= setting->disturbs;
    mark_effects(device, setting, place);
}

static void
judge_port_setting(struct pod_report *report, const struct cable_plug *plug, enum pod_topic topic,
                   const char *key, const char *value)
{
    g_autofree char *path = g_strdup_printf("interface/%s/%s", plug->port, key);
    struct pod_setting setting = {.topic = topic,
                                  .path = path,
                                  .value = (char *)value,
                                  .is_default = topic == POD_TOPIC_LINK,
                                  .disturbs = topic != POD_TOPIC_LINK};

    g_strlcpy(setting.port.name, plug->port, sizeof setting.port.name);
    judge_setting(report, plug->device, &setting);
}

/* Only newer switches can route adaptively, so without a plan it is no fault to go without. */
static void
judge_unplanned_ports(struct pod_report *report, struct checked_switch *device, bool has_roce)
{
    const struct tree *tree = device->reading.tree;
    bool is_adaptive = tree_is_on(tree, json_at(tree->root, ADAPTIVE_ROUTING));
    g_autofree char *adaptive = g_strconcat(ADAPTIVE_ROUTING "/", tree->schema->switch_key, NULL);

    FOR_EACH (struct cable_plug, plug, device->plugs) {
        if (plug_faces_host(plug)) {
            judge_port_setting(report, plug, POD_TOPIC_ROCE_TUNING, WATCHDOG, "enable");
            continue;
        }
        judge_port_setting(report, plug, POD_TOPIC_LINK, "link/state", "up");
        if (!has_roce) {
            continue;
        }
        if (is_adaptive) {
            judge_port_setting(report, plug, POD_TOPIC_ADAPTIVE_ROUTING, adaptive,
                               tree->schema->switch_on);
            continue;
        }

        struct pod_finding *note = pod_report_add(
            report, device, "adaptive-routing", NULL,
            "adaptive routing is off; it needs Spectrum-4, and ports of 200G or 400G");

        note->result = "note";
        note->disturbs = true;
        pod_finding_command(note, NULL, "nv set router adaptive-routing %s %s",
                            tree->schema->switch_key, tree->schema->switch_on);
        pod_finding_command(note, plug->port,
                            "nv set interface " EACH_PORT " router adaptive-routing %s %s",
                            tree->schema->switch_key, tree->schema->switch_on);
    }
}

/* The default VRF's BGP cannot use such a port. */
static void
judge_uplink_vrfs(struct pod_report *report, const struct checked_switch *device)
{
    const struct tree *tree = device->reading.tree;
    g_autofree char *words = g_strdelimit(g_strdup(tree->schema->port_vrf), "/", ' ');

    FOR_EACH (struct cable_plug, plug, device->plugs) {
        const char *vrf = tree_vrf_of(tree, tree_interface(tree, plug->port));

        if (!plug_faces_host(plug) && !g_str_equal(vrf, "default")) {
            pod_finding_command(
                pod_report_add(report, device, "route", plug->port,
                               "a port between switches is in VRF %s, so it carries no routes",
                               vrf),
                plug->port, "nv unset interface " EACH_PORT " %s", words);
            plug->is_at_fault = true;
        }
    }
}

static void
judge_running_roce(struct pod_report *report, const struct checked_switch *device)
{
    const char *what = "running RoCE modes";
    const struct tree *tree = device->reading.tree;
    const struct switch_state *roce = &device->reading.roce;
    const char *wanted = json_text_at(tree->root, "qos/roce/mode");
    const char *mode = json_text_at(roce->data, "mode");

    if (!tree_is_on(tree, json_at(tree->root, "qos/roce")) ||
        (wanted && !g_str_equal(wanted, "lossless"))) {
        pod_report_skip(report, what, BEHIND_A_FAULT);
        return;
    }
    if (!mode) {
        pod_report_skip(report, what, "the switch does not tell");
        return;
    }
    pod_report_cover(report, what);
    if (!g_str_equal(mode, "lossless")) {
        struct pod_finding *finding = pod_report_add(
            report, device, "roce", NULL, "RoCE is set to lossless, but runs as %.20s", mode);

        finding->disturbs = true;
        pod_finding_deed(finding,
                         "Run 'sudo systemctl reload switchd' there, and look at its syslog.");
    } else if (g_strcmp0(json_text_at(roce->data, "pfc/rx-enabled"), "disabled") == 0 ||
               g_strcmp0(json_text_at(roce->data, "pfc/tx-enabled"), "disabled") == 0) {
        struct pod_finding *finding =
            pod_report_add(report, device, "roce", NULL, "RoCE is set to lossless, but PFC is off");

        finding->disturbs = true;
        pod_finding_deed(finding,
                         "Remove the setting that turns it off; 'nv show qos pfc' there shows it.");
    }
}

static void
judge_switch(const struct pod_scene *scene, struct pod_report *report,
             struct checked_switch *device)
{
    int release = checked_release(device);
    bool has_roce = checked_carries_roce(device);
    g_autoptr(GPtrArray) wanted = NULL;

    if (device->planned) {
        wanted = pod_wanted(scene->subject->plan, device->planned, release);
    } else {
        wanted = pod_wanted_of_any(checked_role(device), release);
    }
    FOR_EACH (struct pod_setting, setting, wanted) {
        if (has_roce || (setting->topic != POD_TOPIC_ROCE && setting->topic != POD_TOPIC_DSCP)) {
            judge_setting(report, device, setting);
        }
    }
    pod_report_cover(report, "switch configurations");
    judge_uplink_vrfs(report, device);
    if (!device->planned) {
        judge_unplanned_ports(report, device, has_roce);
    }
    if (has_roce) {
        judge_running_roce(report, device);
    }
}

void
pod_judge_settings(struct pod_scene *scene, struct pod_report *report)
{
    FOR_EACH (struct checked_switch, device, scene->switches) {
        if (device->reading.tree) {
            judge_switch(scene, report, device);
        } else {
            pod_report_skip(report, "switches", "the switch could not be read");
        }
    }
}
