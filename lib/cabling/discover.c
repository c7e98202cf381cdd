#include "cabling/discover.h"

#include "planes/ethernet/visit.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/text.h"

struct end {
    const struct host *host;
    bool has_address;
    pci_address_t address;
};

struct search {
    const struct settings *settings;
    const GPtrArray *hosts;
};

struct job {
    const char *leaf;
    json_t *rows;
};

static bool
same_machine(const char *a, const char *b)
{
    size_t length = a && b ? strcspn(a, ".") : 0;

    return length && (g_hostname_is_ip_address(a)
                          ? g_str_equal(a, b)
                          : length == strcspn(b, ".") && g_ascii_strncasecmp(a, b, length) == 0);
}

/* By oned's list, or else by systemd's naming: enP1p24s0f1np1 is 0001:18:00.1. */
static bool
find_interface(const struct host *host, const char *name, pci_address_t *address)
{
    g_autoptr(GRegex) predictable =
        g_regex_new("^en(?:P(\\d{1,5}))?p(\\d{1,3})s(\\d{1,2})(?:f(\\d))?(?:np\\d)?$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    static const int shifts[] = {16, 8, 3, 0};

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (name && *name && g_str_equal(device->interface, name)) {
            *address = device->address;
            return true;
        }
    }
    if (!g_regex_match(predictable, name ? name : "", 0, &match)) {
        return false;
    }
    *address = 0;
    for (int i = 0; i < (int)G_N_ELEMENTS(shifts); i++) {
        g_autofree char *number = g_match_info_fetch(match, i + 1);

        *address |= g_ascii_strtoull(number ? number : "", NULL, 10) << shifts[i];
    }
    return true;
}

static struct end
find_heard(const GPtrArray *hosts, json_t *neighbours)
{
    const char *name = NULL;
    json_t *neighbour = NULL;

    json_object_foreach (neighbours, name, neighbour) {
        FOR_EACH (struct host, host, hosts) {
            if (same_machine(host->name, name) || same_machine(host->reported.hostname, name)) {
                struct end end = {host, false, 0};

                end.has_address =
                    find_interface(host, json_text_at(neighbour, "port/name"), &end.address) ||
                    find_interface(host, json_text_at(neighbour, "port/description"), &end.address);
                return end;
            }
        }
    }
    return (struct end){0};
}

static struct end
find_wired(const GPtrArray *hosts, const char *leaf, const char *port)
{
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (g_strcmp0(wire->leaf, leaf) == 0 && g_strcmp0(wire->port, port) == 0) {
                return (struct end){host, true, wire->address};
            }
        }
    }
    return (struct end){0};
}

/* The other address of the port's /31, if it has one. */
static char *
peer_address(const struct tree *tree, const char *port)
{
    const char *own = json_object_iter_key(
        json_object_iter(json_at(tree_interface(tree, port), tree->schema->port_address)));
    struct wire *mirror =
        wire_new(0, own && g_str_has_suffix(own, "/31") ? own : NULL, "192.0.2.1", port);
    char *peer = mirror->gateway ? g_strndup(mirror->gateway, strcspn(mirror->gateway, "/")) : NULL;

    wire_free(mirror);
    return peer;
}

static json_t *
make_row(struct end end, const char *nic_ip, const char *leaf, const char *port, const char *status,
         const char *detail)
{
    struct pci_text address = pci_format(end.address);

    return json_pack("{s:o, s:s?, s:o, s:s, s:o, s:s, s:o}", "host",
                     json_text(end.host ? end.host->name : NULL), "pci_address",
                     end.has_address ? address.text : NULL, "nic_ip", json_text(nic_ip), "leaf_ip",
                     leaf, "leaf_port", json_text(port), "status", status, "detail",
                     json_text(detail));
}

static void
judge_port(const struct job *job, const struct search *search, const struct tree *tree,
           const char *port, json_t *neighbours)
{
    struct end heard = find_heard(search->hosts, neighbours);
    struct end wired = find_wired(search->hosts, job->leaf, port);
    struct end end = heard.host && (heard.has_address || heard.host != wired.host) ? heard : wired;
    const struct wire *wire = end.has_address ? wiring_find(end.host->wires, end.address) : NULL;
    g_autofree char *nic_ip = wire ? g_strdup(wire->nic_ip) : peer_address(tree, port);
    g_autofree char *detail = NULL;
    const char *status = "miscabled";

    if (!end.host) {
        return;
    }
    if (!heard.host && json_object_size(neighbours)) {
        detail = g_strdup_printf("the port hears %.60s, which is no host",
                                 json_object_iter_key(json_object_iter(neighbours)));
    } else if (!heard.host) {
        status = "silent";
        detail = g_strdup(
            "nothing is heard: the port is down, or the NIC is passed through or sends no LLDP");
    } else if (wired.host && (wired.host != end.host || wired.address != end.address)) {
        detail = g_strdup_printf("the wiring has %s %s on this port", wired.host->name,
                                 pci_format(wired.address).text);
    } else if (!wired.host && wire) {
        detail =
            g_strdup_printf("the wiring has this NIC on %s %s", wire->spelt.leaf, wire->spelt.port);
    } else {
        status = wired.host ? "ok" : "new";
        detail = g_strdup(heard.has_address
                              ? NULL
                              : "the name of the host's interface does not tell its PCI address");
    }
    json_array_append_new(job->rows, make_row(end, nic_ip, job->leaf, port, status, detail));
}

static int
compare_ports(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void
listen_at(void *item, void *context)
{
    const struct job *job = item;
    const struct search *search = context;
    g_autoptr(GError) error = NULL;
    g_autoptr(visit_t) visit = visit_leaf(search->settings, job->leaf, &error);
    g_autoptr(GPtrArray) ports = g_ptr_array_new();
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (visit ? json_at(visit->tree->root, "interface") : NULL, name, value) {
        if (text_matches("swp\\d+(s\\d)?", name)) {
            g_ptr_array_add(ports, (char *)name);
        }
    }
    g_ptr_array_sort(ports, compare_ports);
    for (guint i = 0; visit && i < ports->len && !error; i++) {
        visit->nvue.deadline = deadline_in(search->settings->leaf_timeout);

        g_autoptr(json_t) live = visit->api->read_port(&visit->nvue, ports->pdata[i], &error);

        if (error_is(error, ERROR_NOT_FOUND)) {
            g_clear_error(&error);
        } else if (live) {
            judge_port(job, search, visit->tree, ports->pdata[i], json_at(live, "lldp/neighbor"));
        }
    }
    if (error) {
        json_array_append_new(
            job->rows, make_row((struct end){0}, NULL, job->leaf, NULL, "unknown", error->message));
    }
}

json_t *
cabling_discover(const struct settings *settings, const GPtrArray *hosts, const GPtrArray *leaves)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);
    json_t *rows = json_array();

    FOR_EACH (char, leaf, leaves) {
        g_ptr_array_add(jobs, g_memdup2(&(struct job){leaf, json_array()}, sizeof(struct job)));
    }
    parallel_each(jobs, PARALLEL_CONNECTIONS, listen_at, &(struct search){settings, hosts});
    FOR_EACH (struct job, job, jobs) {
        json_array_extend(rows, job->rows);
        json_decref(job->rows);
    }
    return rows;
}
