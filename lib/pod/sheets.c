#include "pod/sheets.h"

#include "util/each.h"

/* No cell needs quotes or can be a formula, since the plan has only plain names. */

const char *const pod_switch_columns[] = {"name", "role",    "management", "loopback",
                                          "asn",  "release", "place",      NULL};

char *
pod_cabling_csv(const struct pod *pod)
{
    GString *csv = g_string_new("Host,PCI address,NIC IP,Leaf IP,Leaf port\n");

    FOR_EACH (struct pod_rail, rail, pod->rails) {
        g_string_append_printf(csv, "%s,%s,%s,%s,%s\n", rail->host, pci_format(rail->address).text,
                               ip_format(rail->nic_ip).text, ip_format(rail->leaf->management).text,
                               rail->port.name);
    }
    return g_string_free(csv, FALSE);
}

char *
pod_cables_csv(const struct pod *pod)
{
    GString *csv = g_string_new("Kind,From,From port,To,To port,Plane,Rail,PCI address\n");

    FOR_EACH (struct pod_rail, rail, pod->rails) {
        g_string_append_printf(csv, "host-leaf,%s,%s,%s,%s,%d,%d,%s\n", rail->host, rail->interface,
                               rail->leaf->name, rail->port.name, rail->rail_plane, rail->rail,
                               pci_format(rail->address).text);
    }
    FOR_EACH (struct pod_cable, cable, pod->cables) {
        g_string_append_printf(csv, "%s-%s,%s,%s,%s,%s,%d,,\n", pod_role_name(cable->lower->role),
                               pod_role_name(cable->upper->role), cable->lower->name,
                               cable->lower_port.name, cable->upper->name, cable->upper_port.name,
                               cable->lower->rail_plane);
    }
    return g_string_free(csv, FALSE);
}

json_t *
pod_switch_rows(const struct pod *pod)
{
    json_t *rows = json_array();

    FOR_EACH (struct pod_switch, device, pod->switches) {
        json_array_append_new(rows, json_pack("{s:s, s:s, s:s, s:s, s:I, s:s, s:s}", "name",
                                              device->name, "role", pod_role_name(device->role),
                                              "management", ip_format(device->management).text,
                                              "loopback", ip_format(device->loopback).text, "asn",
                                              (json_int_t)device->asn, "release", device->release,
                                              "place", device->place));
    }
    return rows;
}
