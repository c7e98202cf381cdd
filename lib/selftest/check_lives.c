#include "model/refusal.h"
#include "one/objects.h"
#include "one/refusals.h"
#include "one/vms.h"
#include "remote/cleanings.h"
#include "selftest/belongings.h"
#include "selftest/checks.h"
#include "selftest/guest.h"

#define POLL_MS 500
#define REFUSAL_SECONDS 30

static bool
is_bare_metal(const struct selftest *test)
{
    return test->seating->seats[0].host->bare_metal;
}

void
check_tenants(struct selftest *test, struct test_step *step)
{
    g_autofree char *networks = seating_networks(test->seating);
    g_autoptr(GError) error = NULL;

    if (!belongings_make_owners(test, &error)) {
        step_add_error(step, error);
        return;
    }
    for (int tenant = 0; tenant < 2 && *networks && !step_has_problem(step); tenant++) {
        step_judge(step,
                   selftest_run(test, "tenant create", test->names[tenant], "--planes", networks,
                                "--description", "made by onefabric selftest", NULL));
    }
    step_pass(step, "%s and %s", test->names[0], test->names[1]);
}

static void
change_assignments(struct selftest *test, const char *command, struct test_step *step)
{
    FOR_EACH_SEAT (seat, test->seating) {
        g_auto(GStrv) devices = seat_devices(test->seating, seat);
        g_autofree char *list = g_strjoinv(",", devices);

        step_judge(step, selftest_run(test, command, test->names[seat->tenant], "--host",
                                      number_word(seat->host->id), "--device", list, NULL));
    }
}

/* A hook records a refusal after the boot has failed. */
static void
await_refusal(const struct selftest *test, const struct seat *seat)
{
    deadline_t deadline = deadline_in(MIN(test->wait, REFUSAL_SECONDS));

    do {
        g_autoptr(GPtrArray) refusals = one_read_refusals(test->one, NULL);

        if (refusals_find(refusals, seat->vm_id)) {
            return;
        }
    } while (deadline_pause(deadline, POLL_MS));
}

static void
explain_failed_boot(struct selftest *test, const struct seat *seat, struct test_step *step)
{
    await_refusal(test, seat);

    const json_t *outcome = selftest_run(test, "why", number_word(seat->vm_id), NULL);
    const char *reason = json_text_at(outcome, "result/reason");
    const char *detail = json_text_at(outcome, "result/detail");

    if (detail) {
        step_fail(step, "VM %d was refused on %s: %s", seat->vm_id, seat->host->name, detail);
    } else {
        step_fail(step, "VM %d did not start on %s: %s; see its log, /var/log/one/%d.log",
                  seat->vm_id, seat->host->name, reason ? reason : "the cause is not known",
                  seat->vm_id);
    }
}

static void
await_running(struct selftest *test, const struct seat *seat, deadline_t deadline,
              struct test_step *step)
{
    do {
        g_autoptr(GError) error = NULL;
        g_autoptr(vm_t) vm = one_read_vm(test->one, seat->vm_id, &error);

        if (!vm) {
            step_add_error(step, error);
            return;
        }
        if (vm_phase(vm) == PHASE_RUNNING) {
            return;
        }
        if (refusal_is_failure_state(vm) || vm->state == STATE_POWEROFF ||
            vm->state == STATE_DONE) {
            explain_failed_boot(test, seat, step);
            return;
        }
    } while (deadline_pause(deadline, POLL_MS));
    step_doubt(step, "VM %d does not run after %d s; see /var/log/one/%d.log, or raise --wait",
               seat->vm_id, test->wait, seat->vm_id);
}

static bool
await_clean_devices(const struct selftest *test, const struct seat *seat, GError **error)
{
    g_auto(GStrv) names = seat_devices(test->seating, seat);
    g_autoptr(GArray) devices = pci_set_new();
    pci_address_t address = 0;

    for (char **name = names; *name && pci_parse(*name, &address); name++) {
        pci_set_add(devices, address);
    }
    return cleanings_await(test->settings, seat->host->name, devices, error);
}

void
check_attach(struct selftest *test, struct test_step *step)
{
    struct seat *seats = test->seating->seats;

    if (is_bare_metal(test)) {
        change_assignments(test, "tenant assign", step);
        step_pass(step, "%u ports are assigned", test->seating->ports->len);
        return;
    }
    FOR_EACH_SEAT (seat, test->seating) {
        g_autoptr(GError) error = NULL;

        if (!await_clean_devices(test, seat, &error) || !belongings_start_vm(test, seat, &error)) {
            g_prefix_error(&error, "a VM for %s: ", seat->host->name);
            step_add_error(step, error);
            return;
        }
    }

    deadline_t deadline = deadline_in(test->wait);

    FOR_EACH_SEAT (seat, test->seating) {
        await_running(test, seat, deadline, step);
    }
    step_pass(step, "VMs %d, %d, %d and %d run", seats[0].vm_id, seats[1].vm_id, seats[2].vm_id,
              seats[3].vm_id);
}

void
check_guests(struct selftest *test, struct test_step *step)
{
    deadline_t deadline = deadline_in(test->wait);

    if (is_bare_metal(test)) {
        step_skip(step, "bare metal has no guest to send packets from");
        return;
    }
    FOR_EACH_SEAT (seat, test->seating) {
        g_autoptr(GError) error = NULL;

        while (!guest_answers(test, seat, &error) && deadline_pause(deadline, POLL_MS)) {
            g_clear_error(&error);
        }
        if (error) {
            step_doubt(
                step,
                "the guest of VM %d does not answer (%s); its image needs qemu-guest-agent, and its template FEATURES = [GUEST_AGENT = \"yes\"]",
                seat->vm_id, error->message);
        }
    }
    step_pass(step, "each guest's agent answers");
}

static bool
await_poweroff(const struct selftest *test, const struct seat *seat, deadline_t deadline,
               GError **error)
{
    do {
        g_autoptr(vm_t) vm = one_read_vm(test->one, seat->vm_id, error);

        if (!vm || vm->state == STATE_POWEROFF) {
            return vm != NULL;
        }
        /* It is refused between two states, and tried again. */
        if (vm->lcm_state == LCM_RUNNING) {
            one_vm_action(test->one, seat->vm_id, "poweroff-hard", NULL);
        }
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_UNKNOWN, "VM %d is not off after %d s; see /var/log/one/%d.log",
                seat->vm_id, test->wait, seat->vm_id);
}

void
check_stop(struct selftest *test, struct test_step *step)
{
    deadline_t deadline = deadline_in(test->wait);

    if (is_bare_metal(test)) {
        change_assignments(test, "tenant release", step);
        step_pass(step, "the ports are released");
        return;
    }
    /* Together, so that they share the leaves' applies. */
    FOR_EACH_SEAT (seat, test->seating) {
        one_vm_action(test->one, seat->vm_id, "poweroff-hard", NULL);
    }
    FOR_EACH_SEAT (seat, test->seating) {
        g_autoptr(GError) error = NULL;

        if (!await_poweroff(test, seat, deadline, &error)) {
            step_add_error(step, error);
        }
    }
    step_pass(step, "the VMs are powered off");
}

void
check_cleanup(struct selftest *test, struct test_step *step)
{
    if (belongings_remove(test, step)) {
        step_pass(step, "its VMs, tenants and users are removed");
    } else {
        step_pass(step, "nothing is left of a selftest");
    }
}
