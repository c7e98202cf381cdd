#include "planes/planes.h"

#include "util/each.h"

void
planes_conclude(GPtrArray *report)
{
    FOR_EACH_PLANE (plane) {
        if (plane->conclude) {
            plane->conclude(report);
        }
    }
}

bool
planes_check_access(const struct settings *settings, const struct host *host, GError **error)
{
    FOR_EACH_PLANE (plane) {
        if (plane->check_access && !plane->check_access(settings, host, error)) {
            return false;
        }
    }
    return true;
}

static const char *
fabric_on(const struct plane *plane, const struct settings *settings, const struct host *host,
          const struct wire *wire)
{
    if (!plane->fabric_of) {
        return NULL;
    }
    return plane->fabric_of(settings, host, wire);
}

bool
planes_health(const struct settings *settings, const struct host *host, json_t *fabrics,
              GError **error)
{
    bool healthy = true;

    FOR_EACH_PLANE (plane) {
        if (!plane->health) {
            continue;
        }

        bool has_port = host_has_port_on(host, plane);

        if (plane->fabric_of) {
            json_object_set_new(
                fabrics, plane->name,
                json_text(has_port ? plane->fabric_of(settings, host, NULL) : NULL));
        }
        if (has_port && healthy) {
            healthy = plane->health(settings, host, error);
        }
    }
    return healthy;
}

bool
planes_wire_gpu(const struct settings *settings, const struct host *host,
                const struct host_device *device)
{
    return pci_is_gpu(device->id) &&
           catalog_claim(settings, host, NULL, device->address, device->id).kind ==
               CLAIM_NEEDS_WIRING;
}

bool
planes_check_gpus_known(const struct settings *settings, const struct host *host, GError **error)
{
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (planes_wire_gpu(settings, host, device) && !wiring_find(host->wires, device->address)) {
            return fail(
                error, ERROR_UNKNOWN,
                "GPU %s has no wiring, so it may share a partition with any other; add its tray with 'onefabric wiring import'",
                pci_format(device->address).text);
        }
    }
    FOR_EACH (struct wire, wire, host->wires) {
        if (role_is_gpu(wire_role(wire)) && (wire->problem || !wire_fabric(settings, host, wire))) {
            return fail(
                error, ERROR_UNKNOWN, "GPU %s: %s", pci_format(wire->address).text,
                wire->problem
                    ? wire->problem
                    : "its NVLink domain is not registered, so it may share a partition with any other; run 'onefabric fabric add'");
        }
    }
    return true;
}

const char *
planes_fabric_of(const struct settings *settings, const struct host *host)
{
    FOR_EACH_PLANE (plane) {
        const char *name = fabric_on(plane, settings, host, NULL);

        if (name) {
            return name;
        }
    }
    return NULL;
}

void
planes_find_away(const struct settings *settings, const GPtrArray *hosts, GHashTable *away)
{
    FOR_EACH_PLANE (plane) {
        if (plane->find_away) {
            plane->find_away(settings, hosts, away);
        }
    }
}

const char *
wire_fabric(const struct settings *settings, const struct host *host, const struct wire *wire)
{
    return fabric_on(wire_role(wire)->plane, settings, host, wire);
}

const char *
wire_far_end(const struct settings *settings, const struct host *host, const struct wire *wire)
{
    if (wire->switch_name) {
        return wire->switch_name;
    }
    return wire_fabric(settings, host, wire);
}

void
wire_note_failed_change(const struct wire *wire)
{
    const struct plane *plane = wire_role(wire)->plane;

    if (!wire->problem && plane->note_failed_change) {
        plane->note_failed_change(wire);
    }
}

bool
planes_bar_device(const struct settings *settings, const struct host *host,
                  const struct host_device *device)
{
    struct device_claim claim = catalog_claim(settings, host, NULL, device->address, device->id);

    if (claim.kind == CLAIM_NEEDS_WIRING) {
        /* Where a NIC's fabric is in doubt, the gate decides, and can tell the VM's owner why. */
        return pci_is_gpu(device->id) || !claim.plane->fabric_of ||
               claim.plane->fabric_of(settings, host, NULL);
    }
    return claim.kind == CLAIM_RESERVED;
}

bool
wire_shows_link(const struct wire *wire)
{
    return wire->key && wire_role(wire)->plane->read_links;
}

static void
links_free(void *links)
{
    if (links) {
        g_hash_table_unref(links);
    }
}

/* By "PLANE FABRIC": what 'read_links' returned. */
GHashTable *
link_cache_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, links_free);
}

const char *
wire_link(GHashTable *cache, const struct settings *settings, const struct host *host,
          const struct wire *wire)
{
    if (!wire_shows_link(wire)) {
        return NULL;
    }

    const struct plane *plane = wire_role(wire)->plane;
    const char *fabric = wire_fabric(settings, host, wire);

    if (!fabric) {
        return "unknown";
    }

    g_autofree char *key = g_strconcat(plane->name, " ", fabric, NULL);

    if (!g_hash_table_contains(cache, key)) {
        g_hash_table_insert(cache, g_strdup(key), plane->read_links(settings, host, wire));
    }

    GHashTable *links = g_hash_table_lookup(cache, key);

    if (!links) {
        return "unknown";
    }
    return g_hash_table_contains(links, wire->key) ? "up" : "down";
}

bool
planes_can_discover(const struct settings *settings, const GPtrArray *switches, bool only_switches)
{
    struct discovery discovery = {settings, NULL, switches, only_switches};

    FOR_EACH_PLANE (plane) {
        if (plane->discover && plane->can_discover(&discovery)) {
            return true;
        }
    }
    return false;
}

json_t *
planes_discover(const struct settings *settings, const GPtrArray *hosts, const GPtrArray *switches,
                bool only_switches, GPtrArray *columns)
{
    struct discovery discovery = {settings, hosts, switches, only_switches};
    json_t *rows = json_array();

    FOR_EACH_PLANE (plane) {
        if (plane->discover) {
            g_autoptr(json_t) own = plane->discover(&discovery, columns);

            json_array_extend(rows, own);
        }
    }
    return rows;
}

void
planes_extend_pci_filter(const struct settings *settings, GString *filter)
{
    FOR_EACH_PLANE (plane) {
        if (plane->pci_filter && plane->pci_filter(settings)) {
            g_string_append_printf(filter, ",%s", plane->pci_filter(settings));
        }
    }
}

char *
planes_spell_port(const char *text)
{
    char *port = NULL;

    FOR_EACH_PLANE (plane) {
        if (!port && plane->spell_port) {
            port = plane->spell_port(text);
        }
    }
    return port;
}
