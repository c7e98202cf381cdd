#include "cabling/guids.h"

#include "model/host.h"
#include "planes/infiniband/link.h"
#include "util/each.h"
#include "util/parallel.h"

/* A port's GUID is the lower half of its first GID.  One that is bound to vfio-pci has none here.
 */
#define LIST_PORTS                                                                                 \
    "for p in /sys/bus/pci/devices/*/infiniband/*/ports/1; do d=${p%/infiniband/*}; if [ ! -e \"$d/physfn\" ] && grep -qs InfiniBand \"$p/link_layer\"; then echo \"${d##*/} $(cut -d: -f5- \"$p/gids/0\")\"; fi; done"

struct job {
    const struct host *host;
    GHashTable *inventory;
    json_t *rows;
};

static void
add_row(json_t *rows, const struct host *host, const struct wire *wire, const char *peer,
        const char *status, const char *detail)
{
    json_array_append_new(rows, json_pack("{s:o, s:o, s:o, s:o, s:s, s:o}", "host",
                                          json_text(host ? host->name : NULL), "pci_address",
                                          json_text(wire ? pci_format(wire->address).text : NULL),
                                          "guid", json_text(wire ? wire->spelt.guid : NULL), "peer",
                                          json_text(peer), "status", status, "detail",
                                          json_text(detail)));
}

static void
judge(const struct job *job, const struct wire *seen)
{
    const struct wire *wired = wiring_find(job->host->wires, seen->address);
    const struct ib_port *port = guid_table_get(job->inventory, seen->guid);
    const char *peer = port ? port->peer : NULL;
    bool moved = wired && (wired->guid != seen->guid ||
                           (peer && wired->peer && !g_str_equal(peer, wired->peer)));
    g_autofree char *key = wired ? wire_key(wired) : NULL;
    g_autofree char *detail =
        moved ? g_strdup_printf("the wiring has %s on %s", key ? key : "a bad row",
                                wired->peer ? wired->peer : "an unknown port")
              : NULL;

    add_row(job->rows, job->host, seen, peer,
            moved   ? "miscabled"
            : !port ? "silent"
            : wired ? "ok"
                    : "new",
            moved || port ? detail : "the fabric has no live port of that GUID");
}

static void
look_at(void *item, void *settings)
{
    const struct job *job = item;
    g_autoptr(GError) error = NULL;
    g_autoptr(machine_t) machine =
        job->host->bare_metal
            ? NULL
            : machine_open(job->host->name, ((struct settings *)settings)->connect_timeout, &error);
    g_autofree char *text = machine ? machine_run(machine, &error, NULL, LIST_PORTS, NULL) : NULL;
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \n", -1);
    g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func(wire_free);
    pci_address_t address = 0;

    if (error) {
        add_row(job->rows, job->host, NULL, NULL, "unknown", error->message);
    }
    for (char **word = words; word[0] && word[1] && pci_parse(word[0], &address); word += 2) {
        g_ptr_array_add(seen, wire_new_infiniband(address, word[1], NULL));
        judge(job, seen->pdata[seen->len - 1]);
    }
    FOR_EACH (struct wire, wire, job->host->wires) {
        if (wire->role == ROLE_INFINIBAND && !wiring_find(seen, wire->address)) {
            judge(job, wire);
        }
    }
}

json_t *
cabling_discover_guids(const struct settings *settings, const GPtrArray *hosts)
{
    json_t *rows = json_array();

    FOR_EACH (struct fabric, fabric, settings->fabrics) {
        g_autoptr(GError) error = NULL;
        g_autoptr(ib_link_t) link =
            fabric->enabled || fabric->problem
                ? ib_open(settings, fabric, deadline_in(settings->sync_timeout), &error)
                : NULL;
        g_autoptr(GHashTable) inventory = link ? ib_inventory(link, &error) : NULL;
        g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);

        if (error) {
            g_prefix_error(&error, "fabric %s: ", fabric->name);
            add_row(rows, NULL, NULL, NULL, "unknown", error->message);
        }
        FOR_EACH (struct host, host, inventory ? hosts : NULL) {
            if ((!host->offline || host->bare_metal) &&
                fabrics_find(settings->fabrics, host->cluster_id, host->cluster, NULL) == fabric) {
                g_ptr_array_add(jobs, g_memdup2(&(struct job){host, inventory, json_array()},
                                                sizeof(struct job)));
            }
        }
        parallel_each(jobs, PARALLEL_CONNECTIONS, look_at, (void *)settings);
        FOR_EACH (struct job, job, jobs) {
            json_array_extend(rows, job->rows);
            json_decref(job->rows);
        }
    }
    return rows;
}
