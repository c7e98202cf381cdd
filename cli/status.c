/* status.  It asks oned alone, so it is quick and works with hosts that are away. */
#include "command.h"
#include "planes/infiniband/breaker.h"
#include "util/each.h"
#include "util/text.h"

static json_t *
vms_on(const struct host *host, const GArray *addresses)
{
    json_t *ids = json_array();

    FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (device->vm_id == *vm_id && pci_set_has(addresses, device->address)) {
                json_array_append_new(ids, json_integer(*vm_id));
                break;
            }
        }
    }
    return ids;
}

static json_t *
active_partitions(const struct host *host)
{
    json_t *partitions = json_array();

    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        if (partition->active) {
            json_array_append_new(partitions, json_pack("{s:i, s:b, s:o}", "id", partition->id,
                                                        "by_hand", partition->by_hand, "vms",
                                                        vms_on(host, partition->gpus)));
        }
    }
    return partitions;
}

static int
count_held_ports(const struct host *host)
{
    int count = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        const struct host_device *device = host_find_device(host, wire->address);

        count += device && device->vm_id >= 0;
    }
    return count;
}

/* By what the last calls to it have shown. */
static const struct fabric *
check_fabric(const struct settings *settings, const struct host *host, GError **error)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (wire->role == ROLE_INFINIBAND) {
            const struct fabric *fabric =
                fabrics_find(settings->fabrics, host->cluster_id, host->cluster, error);

            if (fabric && !breaker_check(fabric, error)) {
                g_prefix_error(error, "fabric %s: ", fabric->name);
            }
            return fabric;
        }
    }
    return NULL;
}

static json_t *
lower_case(const char *text)
{
    g_autofree char *lower = text ? g_ascii_strdown(text, -1) : NULL;

    return json_text(lower);
}

/* "1 (VM 7), 5 (by hand)" and "2 of 8 held". */
static void
flatten(json_t *row)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *partition = NULL;

    json_array_foreach (json_at(row, "partitions"), index, partition) {
        g_autoptr(GString) users =
            g_string_new(json_is_true(json_at(partition, "by_hand")) ? "by hand" : "");
        const json_t *vms = json_at(partition, "vms");

        for (size_t i = 0; i < json_array_size(vms); i++) {
            g_string_append_printf(users, "%sVM %d", users->len ? ", " : "",
                                   (int)json_integer_value(json_array_get(vms, i)));
        }
        g_string_append_printf(text, "%s%d (%s)", text->len ? ", " : "",
                               json_int_at(partition, "id", -1), users->len ? users->str : "no VM");
    }
    json_object_set_new(row, "partitions", json_text(text->len ? text->str : NULL));
    json_object_set_new(row, "ports",
                        json_sprintf("%d of %d held", json_int_at(row, "ports/held", 0),
                                     json_int_at(row, "ports/wired", 0)));
}

enum exit_status
command_status(const struct context *context, GError **error)
{
    static const char *const columns[] = {"id",         "name",           "mode",
                                          "service_vm", "fabric_manager", "partitions",
                                          "ports",      "detail",         NULL};
    g_autoptr(GPtrArray) hosts = select_hosts(context, error);
    g_autoptr(json_t) rows = json_array();
    enum exit_status status = STATUS_OK;

    if (!hosts) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        const char *detail = NULL;

        g_autoptr(GError) away = NULL;
        const struct fabric *fabric = check_fabric(context->settings, host, &away);
        enum exit_status own = host_judge(host, &detail);

        status = worse_status(status, worse_status(own, away ? STATUS_UNKNOWN : STATUS_OK));
        detail = away && own == STATUS_OK ? away->message : detail;

        json_t *row = json_pack(
            "{s:i, s:o, s:b, s:o, s:b, s:o, s:o, s:o, s:o, s:{s:i, s:i}, s:o}", "id", host->id,
            "name", json_text(host->name), "stale", host->stale, "mode",
            json_text(host->reported.mode), "gate", host->reported.has_gate, "version",
            json_text(host->reported.version), "service_vm", lower_case(host->reported.service_vm),
            "fabric_manager", lower_case(host->reported.nvswitch_state), "partitions",
            active_partitions(host), "ports", "wired", (int)host->wires->len, "held",
            count_held_ports(host), "detail", json_text(detail));

        json_object_set_new(row, "health", lower_case(host->reported.health));
        json_object_set_new(row, "infiniband", json_text(fabric ? fabric->name : NULL));
        if (!context->options.json) {
            flatten(row);
        }
        json_array_append_new(rows, row);
    }
    print_rows(context, "hosts", rows, columns);
    return status;
}
