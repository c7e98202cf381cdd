#include "model/plane.h"
#include "selftest/checks.h"
#include "util/each.h"

static const json_t *
run_on_hosts(struct selftest *test, const char *command)
{
    const struct seat *seats = test->seating->seats;

    return selftest_run(test, command, "--host", number_word(seats[0].host->id), "--host",
                        number_word(seats[2].host->id), NULL);
}

/* It reads keys and tokens, so nothing of it is recorded. */
void
check_setup(struct selftest *test, struct test_step *step)
{
    g_autoptr(json_t) outcome = selftest_run_unrecorded(test, "setup", "--check", NULL);

    step_judge(step, outcome);
    step_pass(step, "'setup --check' finds nothing wrong");
}

static const json_t *
find_finding(const json_t *rows, const struct seat_port *port)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (g_strcmp0(json_text_at(row, "host"), port->seat->host->name) == 0 &&
            g_strcmp0(json_text_at(row, "device"), port->wire->key) == 0) {
            return row;
        }
    }
    return NULL;
}

/* The row of a wrong cable names the host that was heard, and that of a device which could not be
 * read names none. */
static bool
is_about(const json_t *row, const struct seat_port *port)
{
    const struct wire *wire = port->wire;
    const char *host = json_text_at(row, "host");
    const char *leaf = json_text_at(row, "leaf_ip");

    if (!host) {
        return g_strcmp0(leaf, wire->switch_name) == 0;
    }
    if (leaf && g_strcmp0(leaf, wire->switch_name) == 0 &&
        g_strcmp0(json_text_at(row, "leaf_port"), wire->switch_port) == 0) {
        return true;
    }
    return g_str_equal(host, port->seat->host->name) &&
           g_strcmp0(json_text_at(row, "pci_address"), pci_format(wire->address).text) == 0;
}

/* A port that is parked, or whose far end runs no LLDP, is silent. */
static bool
is_cabled_as_wired(const json_t *rows, const struct seat_port *port, struct test_step *step)
{
    bool confirmed = false;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *status = json_text_at(row, "status");
        const char *detail = json_text_at(row, "detail");

        if (!is_about(row, port)) {
            continue;
        }
        confirmed |= g_str_equal(status, "ok");
        if (g_str_equal(status, "miscabled")) {
            step_fail(step, "%s is miscabled; see 'onefabric wiring discover': %s",
                      seat_port_name(port), detail);
        } else if (g_str_equal(status, "unknown")) {
            step_doubt(step, "%s: %s", seat_port_name(port), detail);
        }
    }
    return confirmed;
}

void
check_cabling(struct selftest *test, struct test_step *step)
{
    const json_t *outcome = selftest_run(test, "wiring discover", NULL);
    const json_t *rows = json_at(outcome, "result/ports");
    guint confirmed = 0;

    if (!rows && test->seating->ports->len) {
        step_judge(step, outcome);
        return;
    }
    FOR_EACH (struct seat_port, port, test->seating->ports) {
        confirmed += is_cabled_as_wired(rows, port, step);
    }
    if (confirmed) {
        step_pass(step, "%u of %u ports see the neighbour of their wiring, and none sees another",
                  confirmed, test->seating->ports->len);
    } else {
        step_skip(step, "no port sees a neighbour; leaves need lldpd at the other end");
    }
}

/* The read_switches() of all planes together. */
static json_t *
read_switches(const struct selftest *test, struct test_step *step)
{
    g_autoptr(json_t) all = json_pack("{s:[], s:{}}", "addresses", "ports");

    FOR_EACH_PLANE (plane) {
        g_autoptr(GPtrArray) wires = g_ptr_array_new();
        g_autoptr(GError) error = NULL;

        FOR_EACH (struct seat_port, port, test->seating->ports) {
            if (wire_role(port->wire)->plane == plane) {
                g_ptr_array_add(wires, (void *)port->wire);
            }
        }
        if (!plane->read_switches || !wires->len) {
            continue;
        }

        g_autoptr(json_t) own = plane->read_switches(test->settings, wires, &error);

        if (!own) {
            step_doubt(step, "%s", error->message);
            return NULL;
        }
        json_array_extend(json_at(all, "addresses"), json_at(own, "addresses"));
        json_object_update(json_at(all, "ports"), json_at(own, "ports"));
    }
    return g_steal_pointer(&all);
}

/* A 'verify' that says nothing of a port, or leaves it alone, has not passed it. */
static void
verify_ports(struct selftest *test, bool attached, struct test_step *step)
{
    const json_t *outcome = run_on_hosts(test, "verify");

    if (!step_judge(step, outcome)) {
        return;
    }
    FOR_EACH (struct seat_port, port, test->seating->ports) {
        const json_t *row = find_finding(json_at(outcome, "result/findings"), port);
        const char *verdict = json_text_at(row, "verdict");
        const char *wanted = json_text_at(row, "wanted");
        const char *detail = json_text_at(row, "detail");

        if (!verdict || !wanted || !(g_str_equal(verdict, "ok") || g_str_equal(verdict, "note"))) {
            step_doubt(step, "%s was not judged: %s", seat_port_name(port),
                       detail ? detail : "'verify' says nothing of it");
        } else if (g_str_equal(wanted, "parked") == attached) {
            step_fail(step, "%s is %s", seat_port_name(port),
                      attached ? "still parked" : "not parked");
        } else if (attached &&
                   g_strcmp0(json_text_at(row, "tenant"), test->names[port->seat->tenant]) != 0) {
            step_fail(step, "%s is not in the network of %s", seat_port_name(port),
                      test->names[port->seat->tenant]);
        }
    }
}

void
check_idle(struct selftest *test, struct test_step *step)
{
    verify_ports(test, false, step);
    test->switches = read_switches(test, step);
    step_pass(step, "'verify' passes both hosts, and the free ports are parked");
}

/* A link comes up some seconds after its port.  What else 'verify' finds is left to the proof. */
void
check_links(struct selftest *test, struct test_step *step)
{
    g_autoptr(json_t) outcome = selftest_run_unrecorded(
        test, "verify", "--host", number_word(test->seating->seats[0].host->id), "--host",
        number_word(test->seating->seats[2].host->id), NULL);

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        const json_t *row = find_finding(json_at(outcome, "result/findings"), port);
        const char *verdict = json_text_at(row, "verdict");
        const char *detail = json_text_at(row, "detail");

        if (!verdict || g_str_equal(verdict, "unknown")) {
            step_doubt(step, "%s could not be read", seat_port_name(port));
        } else if (g_str_equal(verdict, "down")) {
            step_fail(step, "%s is down: %s", seat_port_name(port),
                      detail ? detail : "it has no link");
        }
    }
    step_pass(step, "no port is without link");
}

/* A proof that sees no path where there is one would see no leak either. */
static guint
check_paths_are_seen(struct selftest *test, struct test_step *step)
{
    g_autoptr(GHashTable) networks = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct seat_port, port, test->seating->ports) {
        if (port->seat->tenant != port->partner->seat->tenant ||
            !g_hash_table_add(networks, (void *)port->network)) {
            continue;
        }

        const json_t *outcome =
            selftest_run(test, "reach", port->wire->key, port->partner->wire->key, NULL);
        const char *answer = json_text_at(outcome, "result/answer");
        const char *unseen =
            json_text_at(json_array_get(json_at(outcome, "result/unseen"), 0), "detail");

        if (!answer) {
            step_judge(step, outcome);
        } else if (json_is_false(json_at(outcome, "result/reaches"))) {
            step_fail(step, "two ports of one tenant: %s", answer);
        } else if (!json_is_true(json_at(outcome, "result/reaches"))) {
            step_doubt(step, "%s Not seen: %s", answer, unseen ? unseen : "a part of the path");
        }
    }
    return g_hash_table_size(networks);
}

void
check_proof(struct selftest *test, struct test_step *step)
{
    verify_ports(test, true, step);
    if (step_has_problem(step)) {
        return;
    }

    guint networks = check_paths_are_seen(test, step);

    step_pass(step,
              "'verify' finds no leak, and 'reach' finds a tenant's own path in %u network(s)",
              networks);
}

void
check_nvlink(struct selftest *test, struct test_step *step)
{
    guint gpus = 0;
    guint audits = 0;

    FOR_EACH_SEAT (seat, test->seating) {
        guint own = seat->gpus->len + seat_wired_gpus(test->seating, seat);

        if (!own) {
            continue;
        }
        gpus += own;
        step_judge(step, selftest_run(test, "doctor", "--vm", number_word(seat->vm_id), NULL));
        /* NVSwitches behind a bridge show no routes. */
        if (seat->tenant == 1 && seat->gpus->len && !seat->host->reported.bridge->len) {
            audits++;
            step_judge(step,
                       selftest_run(test, "audit", "--host", number_word(seat->host->id), NULL));
        }
    }
    if (gpus) {
        step_pass(step, "'doctor' passes %u GPUs in their guests, and %s", gpus,
                  audits == 2 ? "'audit' their routes" : "not all of their routes can be read");
    } else {
        step_skip(step, "no VM has GPUs on an NVSwitch");
    }
}

void
check_parked(struct selftest *test, struct test_step *step)
{
    verify_ports(test, false, step);
    if (step_has_problem(step)) {
        return;
    }

    g_autoptr(json_t) now = read_switches(test, step);

    if (!now || !test->switches) {
        step_doubt(step, "the ports' settings could not be compared with those before");
        return;
    }
    FOR_EACH (struct seat_port, port, test->seating->ports) {
        const json_t *before = json_object_get(json_at(test->switches, "ports"), port->wire->key);
        const json_t *after = json_object_get(json_at(now, "ports"), port->wire->key);

        if (before && !json_equal(before, after)) {
            g_autofree char *was = json_to_line(before);
            g_autofree char *is = json_to_line(after);

            step_fail(step, "%s had the settings %s, and now has %s", seat_port_name(port), was,
                      is);
        }
    }
    step_pass(step, "each device is parked, and each leaf port has the settings that it had");
}
