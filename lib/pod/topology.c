#include "pod/topology.h"

#include "util/each.h"

/* Nothing needs escaping, since the plan has only plain names. */

#define IMAGE "cumulus-vx-"

char *
pod_topology_dot(const struct pod *pod)
{
    GString *dot = g_string_new("graph G {\n");

    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_string_append_printf(
            dot, "    \"%s\" [function=\"%s\" os=\"" IMAGE "%s\" mgmt_ip=\"%s\"]\n", device->name,
            device->role == POD_SUPER_SPINE ? "superspine" : pod_role_name(device->role),
            device->release, ip_format(device->management).text);
    }
    FOR_EACH (struct pod_rail, rail, pod->rails) {
        g_string_append_printf(
            dot, "    \"%s\":\"%s\" -- \"%s\":\"%s\" [pci_address=\"%s\" nic_ip=\"%s\"]\n",
            rail->leaf->name, rail->port.name, rail->host, rail->interface,
            pci_format(rail->address).text, ip_format(rail->nic_ip).text);
    }
    FOR_EACH (struct pod_cable, cable, pod->cables) {
        g_string_append_printf(dot, "    \"%s\":\"%s\" -- \"%s\":\"%s\"\n", cable->lower->name,
                               cable->lower_port.name, cable->upper->name, cable->upper_port.name);
    }
    return g_string_free(g_string_append(dot, "}\n"), FALSE);
}

#define END "{\"node\": \"%s\", \"interface\": \"%s\"}"

/* Air rolls back a configuration that names a port which its topology lacks, and a breakout names
 * all ports of its cage. */
static void
append_spare_ports(GString *json, const struct pod *pod, const struct pod_switch *device)
{
    const GArray *const lists[] = {device->host_splits, device->fabric_splits};
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct pod_rail, rail, device->rails) {
        g_hash_table_add(listed, g_strdup(rail->port.name));
    }
    FOR_EACH (struct pod_cable, cable, device->cables) {
        g_hash_table_add(listed, g_strdup(cable->lower == device ? cable->lower_port.name
                                                                 : cable->upper_port.name));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        FOR_EACH_VALUE (int, split, lists[i]) {
            for (int lane = 0; *split % pod->breakout == 0 && lane < pod->breakout; lane++) {
                struct pod_port port = pod_port_of(*split + lane, pod->breakout);

                if (!g_hash_table_contains(listed, port.name)) {
                    g_string_append_printf(json, "   [" END ", \"unconnected\"],\n", device->name,
                                           port.name);
                }
            }
        }
    }
}

static void
end_list(GString *json, const char *ending)
{
    g_string_append(g_string_truncate(json, json->len - strlen(",\n")), ending);
}

char *
pod_air_json(const struct pod *pod)
{
    GString *json = g_string_new("{\"format\": \"JSON\", \"title\": \"pod\", \"ztp\": null,\n"
                                 " \"content\": {\n  \"oob\": true,\n  \"nodes\": {\n");

    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_string_append_printf(
            json, "   \"%s\": {\"os\": \"" IMAGE "%s\", \"cpu\": 4, \"memory\": 4096},\n",
            device->name, device->release);
    }
    FOR_EACH (char, host, pod->hosts) {
        g_string_append_printf(
            json, "   \"%s\": {\"os\": \"generic/ubuntu2404\", \"cpu\": 1, \"memory\": 1024},\n",
            host);
    }
    end_list(json, "},\n  \"links\": [\n");

    /* A simulated host has eth0 for its management. */
    FOR_EACH (struct pod_rail, rail, pod->rails) {
        g_autofree char *interface =
            g_strdup_printf("eth%d", 1 + rail->rail * pod->rail_planes + rail->rail_plane);

        g_string_append_printf(json, "   [" END ", " END "],\n", rail->leaf->name, rail->port.name,
                               rail->host, interface);
    }
    FOR_EACH (struct pod_cable, cable, pod->cables) {
        g_string_append_printf(json, "   [" END ", " END "],\n", cable->lower->name,
                               cable->lower_port.name, cable->upper->name, cable->upper_port.name);
    }
    FOR_EACH (struct pod_switch, device, pod->switches) {
        append_spare_ports(json, pod, device);
    }
    end_list(json, "]}}\n");
    return g_string_free(json, FALSE);
}
