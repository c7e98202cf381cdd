#include "model/ip.h"
#include "selftest/checks.h"
#include "selftest/guest.h"
#include "util/each.h"
#include "util/text.h"

#define FIRST_TABLE 100 /* Its rule comes before those of the guest script. */
#define PING_NO_REPLY 1

static bool
is_same_tenant(const struct seat_port *a, const struct seat_port *b)
{
    return a->seat->tenant == b->seat->tenant;
}

void
check_routes(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (port->address) {
            probes_add(probes, port, NULL, "ip -o route get %s from %s", port->partner->address,
                       port->address);
        }
    }
    if (!probes->len) {
        step_skip(step, "no VM has a routed port");
        return;
    }
    if (!probes_send(test, probes, step)) {
        return;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        const struct seat_port *port = probe->port;
        g_autofree char *via = g_strdup_printf(" via %s ", port->gateway);

        if (probe->status != 0 || !strstr(probe->output, via)) {
            step_fail(
                step,
                "VM %d has no route from %s to %s by %s (%s); its template needs a CONTEXT, and its image the script net-12-onefabric-rails",
                port->seat->vm_id, port->address, port->partner->address, port->gateway,
                probe->output);
        }
    }
    step_pass(step, "%u NICs have their addresses and the routes of their rails", probes->len);
}

static void
add_ping(GPtrArray *probes, const struct seat_port *port, const char *target)
{
    probes_add(probes, port, target, "ping -n -c 1 -w 3 -I %s %s", port->address, target);
}

static void
add_full_size_ping(GPtrArray *probes, const struct seat_port *port, const char *target)
{
    probes_add(probes, port, target, "ping_full_size %s %s", port->address, target);
}

static bool
check_ping_ran(const struct guest_probe *probe, struct test_step *step)
{
    if (probe->status > PING_NO_REPLY) {
        step_doubt(step, "VM %d could not ping %s: %s", probe->port->seat->vm_id, probe->target,
                   probe->output);
    }
    return probe->status <= PING_NO_REPLY;
}

/* Each port pings its gateway too, so that a later silence is not that of a dead link. */
static void
add_pings_inside(const struct selftest *test,
                 void (*add)(GPtrArray *, const struct seat_port *, const char *),
                 GPtrArray *probes)
{
    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (port->address) {
            add(probes, port, port->gateway);
        }
        if (port->address && is_same_tenant(port, port->partner)) {
            add(probes, port, port->partner->address);
        }
    }
}

void
check_inside(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();

    add_pings_inside(test, add_ping, probes);
    if (!probes_send(test, probes, step)) {
        return;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        if (check_ping_ran(probe, step) && probe->status != 0) {
            step_fail(step, "%s gets no reply from %s, in its own tenant's network",
                      seat_port_name(probe->port), probe->target);
        }
    }
    step_pass(step, "all %u pings inside a tenant are answered", probes->len);
}

/* Returns the size of the packet if it was answered, or else 0. */
static int
judge_full_size(const struct guest_probe *probe, struct test_step *step)
{
    g_auto(GStrv) sent = text_capture("^MTU (\\d+) .* packets transmitted", probe->output);
    int mtu = 0;

    if (!sent || !text_to_int(sent[1], 1, G_MAXINT, &mtu)) {
        step_doubt(step, "VM %d could not send a large ping: %s", probe->port->seat->vm_id,
                   probe->output);
        return 0;
    }
    if (probe->status != 0) {
        step_fail(
            step,
            "only small packets pass from %s to %s, and none of %d bytes; raise the MTU %s, or lower guest_mtu",
            seat_port_name(probe->port), probe->target, mtu,
            g_str_equal(probe->target, probe->port->gateway)
                ? "of that port"
                : "of the ports, the uplinks, the spines and VXLAN between them");
        return 0;
    }
    return mtu;
}

/* The pings of check_inside() again, as large as each NIC sends them and not to be fragmented. */
void
check_mtu(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();
    int smallest = G_MAXINT;

    add_pings_inside(test, add_full_size_ping, probes);
    if (!probes_send(test, probes, step)) {
        return;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        if (strstr(probe->output, "BusyBox")) {
            step_skip(
                step,
                "BusyBox's ping cannot forbid fragments; install iputils in the guests' image");
            return;
        }

        int mtu = judge_full_size(probe, step);

        smallest = MIN(smallest, mtu);
    }
    step_pass(step, "all %u pings of their NIC's MTU, at least %d bytes, are answered whole",
              probes->len, smallest);
}

/* As a tenant who wants to get out would, whatever the guest's own routes are. */
static bool
send_all_to_leaves(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (port->address) {
            probes_add(probes, port, NULL, "send_all_by %s %s %u", port->address, port->gateway,
                       FIRST_TABLE + probes->len);
        }
    }
    if (!probes_send(test, probes, step)) {
        return false;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        if (probe->status != 0) {
            step_doubt(step, "VM %d could not add a route: %s", probe->port->seat->vm_id,
                       probe->output);
        }
    }
    return !step_has_problem(step);
}

static void
add_pings_to_outside(const struct selftest *test, const struct seat_port *port, GPtrArray *probes)
{
    const json_t *loopbacks = json_at(test->switches, "addresses");
    struct ip_address own;
    struct ip_address loopback;

    FOR_EACH (struct seat_port, other, test->seating->ports) {
        if (other->address && !is_same_tenant(port, other)) {
            add_ping(probes, port, other->address);
            add_ping(probes, port, other->gateway);
        }
    }
    for (size_t i = 0; i < json_array_size(loopbacks); i++) {
        if (ip_parse(json_string_value(json_array_get(loopbacks, i)), &loopback) &&
            ip_is_unicast(loopback) && ip_parse(port->address, &own) && own.bits == loopback.bits) {
            add_ping(probes, port, ip_format(loopback).text);
        }
    }
}

void
check_between(struct selftest *test, struct test_step *step)
{
    g_autoptr(GPtrArray) probes = probes_new();

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (port->address) {
            add_pings_to_outside(test, port, probes);
        }
    }
    if (!send_all_to_leaves(test, step) || !probes_send(test, probes, step)) {
        return;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        if (check_ping_ran(probe, step) && probe->status == 0) {
            step_fail(step, "LEAK: %s reaches %s, which is outside its tenant's network",
                      seat_port_name(probe->port), probe->target);
        }
    }
    if (!test->switches) {
        step_doubt(step, "the leaves' own addresses are not known, and were not tried");
    }
    step_pass(step, "none of %u pings to the other tenant or to a leaf's loopback is answered",
              probes->len);
}

void
check_closed(struct selftest *test, struct test_step *step)
{
    static const char *const services[] = {"22", "8765"}; /* sshd and NVUE */
    g_autoptr(GPtrArray) probes = probes_new();

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        for (size_t i = 0; port->address && i < G_N_ELEMENTS(services); i++) {
            probes_add(probes, port, services[i], "timeout 3 bash -c '>/dev/tcp/%s/%s'",
                       port->gateway, services[i]);
        }
    }
    if (!probes_send(test, probes, step)) {
        return;
    }
    FOR_EACH (struct guest_probe, probe, probes) {
        bool timed_out = probe->status == 124;

        if (probe->status == 0) {
            step_fail(
                step,
                "%s can connect to port %s of its leaf; bind that service to the leaf's VRF mgmt",
                seat_port_name(probe->port), probe->target);
        } else if (!timed_out && !strstr(probe->output, "connect:")) {
            step_doubt(step, "VM %d could not try a connection: %s", probe->port->seat->vm_id,
                       probe->output);
        }
    }
    step_pass(step, "no guest can connect to port 22 or 8765 of its gateway");
}
