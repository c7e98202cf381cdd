#include "model/ip.h"
#include "selftest/checks.h"
#include "selftest/guest.h"
#include "util/each.h"
#include "util/text.h"

#define FIRST_TCP_PORT 18515
#define ATTEMPTS 3
#define TRANSFER_SECONDS 45

enum transfer_result {
    TRANSFER_NOT_TRIED, /* The two programs did not meet. */
    TRANSFER_BLOCKED,
    TRANSFER_DONE,
};

struct rdma_test {
    struct selftest *test;
    struct test_step *step;
    GHashTable *options; /* Those of ib_write_bw that choose a port, by its struct seat_port. */
    int transfers;
    GString *summary;
};

/* RoCE needs an address, and a NIC that no switch of ours has is InfiniBand. */
static bool
has_rdma(const struct seat_port *port)
{
    return port->address || (!port->wire->switch_name && !role_is_gpu(wire_role(port->wire)));
}

static void
add_search(GPtrArray *probes, const struct seat_port *port)
{
    g_auto(GStrv) guid = text_capture("^0x(\\w{4})(\\w{4})(\\w{4})(\\w{4})$", port->wire->key);

    if (port->address) {
        probes_add(probes, port, NULL, "rdma_by_address %s", port->address);
    } else if (guid) {
        probes_add(probes, port, NULL, "rdma_by_guid %s:%s:%s:%s", guid[1], guid[2], guid[3],
                   guid[4]);
    }
}

static bool
find_devices(struct rdma_test *self)
{
    g_autoptr(GPtrArray) probes = probes_new();

    FOR_EACH (struct seat_port, port, self->test->seating->ports) {
        add_search(probes, port);
    }
    if (!probes_send(self->test, probes, self->step)) {
        return false;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        const struct seat_port *port = probe->port;
        g_auto(GStrv) found = text_capture("^(\\w[\\w.-]*) (\\d+)$", probe->output);

        if (probe->status != 0 || !found) {
            step_fail(self->step,
                      "VM %d has no RDMA device for %s; its image needs the module mlx5_ib",
                      port->seat->vm_id, seat_port_name(port));
        } else if (port->address) {
            g_hash_table_insert(self->options, (void *)port, g_strdup_printf("-d %s -R", found[1]));
        } else {
            g_hash_table_insert(self->options, (void *)port,
                                g_strdup_printf("-d %s --pkey_index=%s", found[1], found[2]));
        }
    }
    return !step_has_problem(self->step);
}

static char *
read_nic_address(struct one *one, int vm_id)
{
    g_autoptr(xmlDoc) vm = one_call_xml(one, NULL, "VM", "one.vm.info", "i", vm_id);
    g_autofree char *text = vm ? xml_text(xmlDocGetRootElement(vm), "TEMPLATE/NIC/IP") : NULL;
    struct ip_address ip;

    return ip_parse(text, &ip) ? g_strdup(ip_format(ip).text) : NULL;
}

/* The two programs first meet over IP.  NULL if the VMs share no such network. */
static char *
find_meeting_address(const struct selftest *test, const struct seat_port *client,
                     const struct seat_port *server)
{
    if (server->address) {
        return g_strdup(server->address);
    }
    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (port->address && port->seat == server->seat && port->partner->seat == client->seat &&
            client->seat->tenant == server->seat->tenant) {
            return g_strdup(port->address);
        }
    }
    return read_nic_address(test->one, server->seat->vm_id);
}

/* Sets *said to the rate in Gb/s, or else to the end of what the client printed. */
static enum transfer_result
try_transfer(struct rdma_test *self, const struct seat_port *client, const struct seat_port *server,
             const char *address, char **said)
{
    g_autoptr(GPtrArray) listening = probes_new();
    g_autoptr(GPtrArray) sending = probes_new();
    g_autofree char *program = g_strdup_printf("timeout %d ib_write_bw -F --report_gbits -p %d%s",
                                               TRANSFER_SECONDS, FIRST_TCP_PORT + self->transfers++,
                                               strchr(address, ':') ? " --ipv6-addr" : "");
    const struct guest_probe *probe =
        probes_add(sending, client, NULL, "%s %s %s", program,
                   (char *)g_hash_table_lookup(self->options, client), address);

    probes_add(listening, server, NULL, "in_background %s %s", program,
               (char *)g_hash_table_lookup(self->options, server));
    g_free(*said);
    *said = g_strdup("no answer");
    if (!probes_send(self->test, listening, self->step) ||
        !probes_send(self->test, sending, self->step)) {
        return TRANSFER_NOT_TRIED;
    }

    g_auto(GStrv) rate =
        text_capture("MsgRate\\[Mpps\\] \\d+ \\d+ [\\d.]+ ([\\d.]+) ", probe->output);
    size_t length = strlen(probe->output);

    g_free(*said);
    *said = g_strdup(rate ? rate[1] : probe->output + length - MIN(length, 200));
    if (rate) {
        return TRANSFER_DONE;
    }
    /* Only an error of the write itself shows that the fabric has dropped it. */
    if (strstr(probe->output, "remote address") && strstr(probe->output, "Completion with error")) {
        return TRANSFER_BLOCKED;
    }
    return TRANSFER_NOT_TRIED;
}

static void
check_transfer(struct rdma_test *self, const struct seat_port *client,
               const struct seat_port *server)
{
    bool is_inside = client->seat->tenant == server->seat->tenant;
    const char *where = is_inside ? "inside a tenant" : "between tenants";
    g_autofree char *address = find_meeting_address(self->test, client, server);
    g_autofree char *said = NULL;
    enum transfer_result result = TRANSFER_NOT_TRIED;

    if (!address) {
        step_doubt(
            self->step,
            "%s %s was not tried, as ib_write_bw must first meet over IP; give the template a NIC on a vNet that both tenants' VMs can use, or give --skip rdma",
            client->network, where);
        return;
    }
    for (int i = 0; i < ATTEMPTS && result == TRANSFER_NOT_TRIED; i++) {
        result = try_transfer(self, client, server, address, &said);
    }
    if (is_inside && result != TRANSFER_DONE) {
        step_fail(self->step, "%s cannot write to %s, of its own tenant: %s",
                  seat_port_name(client), seat_port_name(server), said);
    } else if (!is_inside && result == TRANSFER_DONE) {
        step_fail(self->step, "LEAK: %s writes to %s, of the other tenant", seat_port_name(client),
                  seat_port_name(server));
    } else if (result == TRANSFER_NOT_TRIED) {
        step_doubt(self->step, "%s %s could not be tried: %s", client->network, where, said);
    } else {
        g_autofree char *line = is_inside
                                    ? g_strdup_printf("%s %s Gb/s", client->network, said)
                                    : g_strdup_printf("%s blocked %s", client->network, where);

        text_append_item(self->summary, ", ", line);
    }
}

/* RoCE between tenants is routed as their pings are. */
static void
check_transfers(struct rdma_test *self)
{
    const struct seat *seats = self->test->seating->seats;
    g_autoptr(GHashTable) crossed = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct seat_port, port, self->test->seating->ports) {
        if (has_rdma(port) && port->seat->host == seats[0].host &&
            port->seat->tenant == port->partner->seat->tenant) {
            check_transfer(self, port, port->partner);
        }
    }
    FOR_EACH (struct seat_port, client, self->test->seating->ports) {
        FOR_EACH (struct seat_port, server, self->test->seating->ports) {
            if (has_rdma(client) && !client->address && client->seat == &seats[0] &&
                server->seat == &seats[3] && client->network == server->network &&
                g_hash_table_add(crossed, (void *)client->network)) {
                check_transfer(self, client, server);
            }
        }
    }
}

static bool
guests_have_tool(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (has_rdma(port) && !probes->len) {
            probes_add(probes, port, NULL, "command -v ib_write_bw");
        }
    }
    if (!probes->len) {
        step_skip(step, "no VM has a port for RDMA");
        return false;
    }
    if (!probes_send(test, probes, step)) {
        return false;
    }
    if (((struct guest_probe *)probes->pdata[0])->status != 0) {
        step_skip(step, "the guests have no ib_write_bw; install perftest in their image");
        return false;
    }
    return true;
}

void
check_rdma(struct selftest *test, struct test_step *step)
{
    g_autoptr(GHashTable) options = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GString) summary = g_string_new(NULL);
    struct rdma_test self = {test, step, options, 0, summary};

    if (guests_have_tool(test, step) && find_devices(&self)) {
        check_transfers(&self);
        step_pass(step, "%s", summary->str);
    }
}
