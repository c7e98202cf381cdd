#include "pod/script.h"

#include "pod/account.h"
#include "pod/wanted.h"

/* One 'nv set' takes a second or two, and a terminal cuts a pasted line at 4,096 characters. */
#define PORTS_PER_LINE 32

/* A shell reads a whole subshell before it runs any of it, so a paste stops where a file would, and
 * the operator stays logged in.  Each network of a tenant has a VNI, made or adopted. */
static const char guards[] =
    "stop_if_in_use() {\n"
    "    applied=$(nv config show -o commands)\n"
    "    if printf '%s\\n' \"$applied\" | grep -Eq '^nv set (vrf spx[0-9]|(vrf|bridge) .* vni [0-9])'; then\n"
    "        echo \"This switch has tenants, so nothing was applied. Use 'onefabric pod check' to find what it lacks.\" >&2\n"
    "        exit 1\n"
    "    fi\n"
    "}\n"
    "stop_if_in_use\n"
    "if ! ip -4 -o address show | grep -Fq \" inet $planned_address/\" &&\n"
    "    ! printf '%s\\n' \"$applied\" | grep -Fqx \"nv set system hostname $planned_name\" &&\n"
    "    [ \"${ONEFABRIC_SWITCH-}\" != \"$planned_name\" ]; then\n"
    "    echo \"This switch has neither the address $planned_address nor the name $planned_name, so nothing was applied.\" >&2\n"
    "    echo \"If it is to become $planned_name, type 'export ONEFABRIC_SWITCH=$planned_name' and run this again.\" >&2\n"
    "    exit 1\n"
    "fi\n"
    "trap 'nv config detach' EXIT\n";

static const char *const headings[] = {
    [POD_TOPIC_NAME] = "The name that LLDP tells",
    [POD_TOPIC_BREAKOUT] = "Breakouts",
    [POD_TOPIC_LINK] = "The ports between switches",
    [POD_TOPIC_MTU] = "MTU",
    [POD_TOPIC_PARKING] = "The hosts' ports start parked; onefabric gives each to its tenant",
    [POD_TOPIC_ROCE] = "Lossless RoCE",
    [POD_TOPIC_ROCE_TUNING] = "Buffers, and the PFC watchdog",
    [POD_TOPIC_ADAPTIVE_ROUTING] = "Adaptive routing",
    [POD_TOPIC_BGP] = "The underlay",
    [POD_TOPIC_EVPN] = "EVPN",
    [POD_TOPIC_DSCP] = "RoCE keeps its priority inside VXLAN",
    [POD_TOPIC_ACCESS] = "Tenants must not reach SSH or the API",
};

/* What follows the port in the path of a port's setting. */
static const char *
below_port(const struct pod_setting *setting)
{
    return setting->path + strlen("interface/") + strlen(setting->port.name);
}

static bool
differs_only_in_port(const struct pod_setting *a, const struct pod_setting *b)
{
    return *a->port.name && *b->port.name && g_str_equal(below_port(a), below_port(b)) &&
           g_str_equal(a->value, b->value);
}

/* Returns how many settings from 'first' on the line stands for. */
static guint
append_line(GString *script, const GPtrArray *settings, guint first)
{
    struct pod_setting joined = *(struct pod_setting *)settings->pdata[first];
    g_autoptr(GString) path = g_string_new(joined.path);
    gssize end = *joined.port.name ? below_port(&joined) - joined.path : 0;
    guint count = 1;

    for (; first + count < settings->len && count < PORTS_PER_LINE; count++) {
        const struct pod_setting *next = settings->pdata[first + count];

        if (!differs_only_in_port(&joined, next)) {
            break;
        }
        g_string_insert_c(path, end++, ',');
        g_string_insert(path, end, next->port.name);
        end += (gssize)strlen(next->port.name);
    }
    joined.path = path->str;

    g_autofree char *line = pod_setting_line(&joined);

    g_string_append_c(g_string_append(script, line), '\n');
    return count;
}

static void
append_settings(GString *script, const struct pod *pod, const struct pod_switch *device)
{
    g_autoptr(GPtrArray) settings = pod_wanted(pod, device, release_number(device->release));
    const char *heading = NULL;

    for (guint i = 0; i < settings->len; i += append_line(script, settings, i)) {
        const struct pod_setting *setting = settings->pdata[i];

        if (heading != headings[setting->topic]) {
            heading = headings[setting->topic];
            g_string_append_printf(script, "\n# %s\n", heading);
        }
    }
    if (!pod->adaptive_routing) {
        g_string_append(
            script,
            "\n# Adaptive routing is left out.  It needs Spectrum-4, and ports of 200G or 400G.\n");
    }
}

char *
pod_script(const struct pod *pod, const struct pod_switch *device)
{
    GString *script = g_string_new("#!/bin/sh\n");

    g_string_append_printf(script,
                           "# For the %s %s at %s, with Cumulus Linux %s.\n"
                           "# Run or paste it there.  It leaves eth0 as it is.\n"
                           "(\nset -e\nplanned_name=%s\nplanned_address=%s\n%s",
                           pod_role_name(device->role), device->name,
                           ip_format(device->management).text, device->release, device->name,
                           ip_format(device->management).text, guards);
    append_settings(script, pod, device);
    if (pod->public_key) {
        g_autofree char *account = pod_account_commands(pod->user, pod->public_key);

        g_string_append_printf(script, "\n# The account of onefabric\n%s", account);
    } else {
        g_string_append(
            script,
            "\n# The account of onefabric is left out, since the plan has no public_key.\n");
    }
    g_string_append(
        script,
        "\n# A tenant may have come meanwhile\nstop_if_in_use\nnv config apply\ntrap - EXIT\n");
    if (pod->public_key) {
        g_string_append(script, "nv config apply || true  # some releases need it twice\n");
    }
    return g_string_free(g_string_append(script, ")\n"), FALSE);
}
