/* Locks, the leader, shared rounds, and the failure of each remote call in turn. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "unit/sync/checks.h"

/* ---- Locks */

TEST(a_start_waits_for_the_hosts_lock_until_its_deadline)
{
    cloud_configure("sync_timeout = 30\n");
    cloud.machines[0]->lock_taken_until = deadline_in(20);
    cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    assert_true(deadline_passed(cloud.machines[0]->lock_taken_until));
    assert_false(fake_machine_is_locked(cloud.machines[0]));

    deadline_t limit = deadline_in(32);

    cloud.machines[0]->lock_taken_until = deadline_in(3600);
    assert_contains(refusal(cloud.bob, 0, "nic1"), "another change still holds");
    assert_false(deadline_passed(limit));
    assert_fabric("gpu01: p1 nic0=alice");
}

static enum fake_call_fault
count_locks(const char *method, void *counts)
{
    int locked = 0;

    for (int host = 0; host < CLOUD_HOSTS; host++) {
        locked += fake_machine_is_locked(cloud.machines[host]);
    }
    if (g_str_equal(method, "one.host.info")) {
        g_string_append_printf(counts, "%d ", locked);
    }
    return FAKE_ANSWER;
}

TEST(hosts_are_locked_before_oned_is_read)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GString) counts = g_string_new(NULL);

    fake_oned.before_call = count_locks;
    fake_oned.data = counts;
    g_ptr_array_unref(sync_holders(&cloud.sync, hosts, NULL));
    assert_string_equal(counts->str, "3 3 3 ");
}

static void
cut_host_at_login(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *host)
{
    if (g_str_equal(call, "login")) {
        fake_machine_cut_connections(host);
    }
}

TEST(nothing_is_written_once_the_hosts_lock_is_lost)
{
    int applies = cloud_applies();

    fake_leaf_before_call(cloud.leaves[0], cut_host_at_login, cloud.machines[0]);
    assert_contains(refusal(cloud.alice, 0, "nic0"), "the lock on host gpu01 was lost");
    assert_int_equal(cloud_applies(), applies);
}

static void
place_vm_at_login(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *vm)
{
    if (g_str_equal(call, "login")) {
        fake_vm_put(vm, cloud.hosts[0], "RUNNING");
    }
}

TEST(without_the_hosts_lock_a_port_is_not_parked_under_a_newcomer)
{
    struct fake_vm *gone = cloud_run(cloud.alice, 0, "nic0");

    vanish(gone, "DONE");
    cloud.machines[0]->unreachable = true;
    fake_leaf_before_call(cloud.leaves[0], place_vm_at_login, cloud_vm(cloud.alice, "nic0"));
    assert_int_equal(cloud_state_hook(gone), STATUS_FAILED);
    assert_contains(said(), "a VM came to host gpu01 meanwhile");
    assert_fabric("gpu01: nic0=alice");
}

/* ---- The leader */

static void
make_zone(void)
{
    fake_oned.zone.servers = 3;
    fake_oned.zone.term = 7;
}

TEST(only_a_leader_that_its_zone_confirms_answers)
{
    struct fake_vm *vm = booting(cloud.alice, 0, "nic0");

    make_zone();
    fake_oned.zone.leader = 1;
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_NOT_LEADER);
    assert_int_equal(cloud_repair(), STATUS_UNKNOWN);
    fake_oned.zone.leader = 0;
    fake_oned.zone.cut_off[1] = true;
    fake_oned.zone.cut_off[2] = true;
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_NOT_LEADER);
    assert_fabric("");
    assert_string_equal(audited("action", "{}"), "");
    fake_oned.zone.cut_off[2] = false;
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_fabric("gpu01: nic0=alice");
}

static enum fake_call_fault
elect_while_read(const char *method, void *context G_GNUC_UNUSED)
{
    fake_oned.zone.term += g_str_equal(method, "one.host.info");
    return FAKE_ANSWER;
}

static void
elect_before_grants(struct fake_machine *host G_GNUC_UNUSED, const char *action,
                    void *context G_GNUC_UNUSED)
{
    fake_oned.zone.term += g_str_equal(action, "set-grants");
}

TEST(an_election_before_a_write_sends_the_host_elsewhere)
{
    struct fake_vm *vm = booting(cloud.alice, 0, "gpu1-4 nic0");
    int applies = cloud_applies();

    make_zone();
    for (int is_early = 1; is_early >= 0; is_early--) {
        fake_oned.before_call = is_early ? elect_while_read : NULL;
        fake_hosts_before_call(is_early ? NULL : elect_before_grants, NULL);
        assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_NOT_LEADER);
        assert_contains(said(), "elected anew");
        assert_fabric("");
    }
    assert_int_equal(cloud_applies(), applies);
    assert_string_equal(audited("action", "{'action': 'refusal'}"), "");
}

static void
depose_at_write(struct fake_machine *host G_GNUC_UNUSED, const char *action,
                void *context G_GNUC_UNUSED)
{
    if (g_str_equal(action, "set-partition")) {
        fake_oned.zone.leader = 1;
    }
}

TEST(a_start_is_undone_whoever_leads_by_then)
{
    struct fake_vm *vm = booting(cloud.alice, 0, "gpu1-4 nic1");

    make_zone();
    set_leaf_down(1, true);
    fake_hosts_before_call(depose_at_write, NULL);
    assert_int_not_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_string_equal(audited("after", "{'device': 'partition 1', 'result': 'done'}"),
                        "active,inactive");
    assert_fabric("");
}

TEST(a_silent_oned_delays_a_hook_only_by_the_connect_timeout)
{
    struct fake_vm *vm = booting(cloud.alice, 0, "nic0");
    deadline_t limit = deadline_in(cloud.settings->connect_timeout + 1);

    fake_oned.fault = FAKE_HANG;
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_UNKNOWN);
    assert_false(deadline_passed(limit));
    assert_string_equal(audited("result", "{'action': 'refusal'}"), "unknown");

    /* The hook's deadline was its own, not the connection's. */
    fake_oned.fault = FAKE_ANSWER;
    assert_true(one_deadline(cloud.one) > deadline_in(3600));
}

/* ---- Shared rounds.  The test holds the queue's lock.  While the first hook waits for it, the
 * second comes and gets it. */

struct hook_pair {
    struct fake_vm *waiter;
    struct fake_vm *runner;
    enum event event;
    int lock;
    enum exit_status waiter_status;
    enum exit_status runner_status;
};

static void
send_runner(void *context)
{
    struct hook_pair *pair = context;

    fake_clock_on_sleep(NULL, NULL);
    close(pair->lock);
    pair->runner_status = cloud_hook(pair->runner, pair->event);
}

/* Afterwards cloud.report is the waiter's. */
static void
together(struct hook_pair *pair, enum event event)
{
    pair->event = event;
    pair->lock = lock_queue();
    pair->runner_status = STATUS_USAGE;
    fake_clock_on_sleep(send_runner, pair);
    pair->waiter_status = cloud_hook(pair->waiter, event);

    g_autofree char *left = find_in_queues("*.note*");

    assert_null(left);
}

/* Bob's VM on gpu02 waits, and alice's on gpu01 runs the round. */
static struct hook_pair
two_boots(const char *devices)
{
    make_queue(devices);
    return (struct hook_pair){.waiter = booting(cloud.bob, 1, devices),
                              .runner = booting(cloud.alice, 0, devices)};
}

TEST(two_hosts_share_one_apply_to_start_and_one_to_stop)
{
    struct hook_pair pair = two_boots("gpu1-4 nic0-1");
    int applies = cloud_applies();

    together(&pair, EVENT_START);
    assert_int_equal(pair.waiter_status, STATUS_OK);
    assert_int_equal(pair.runner_status, STATUS_OK);
    assert_int_equal(cloud_applies(), applies + CLOUD_LEAVES);
    assert_fabric("gpu01: p1 nic0=alice nic1=alice; gpu02: p1 nic0=bob nic1=bob");
    assert_int_equal(found(cloud_port_key(1, 0))->outcome, OUTCOME_DONE);
    FOR_EACH (struct finding, finding, cloud.report) {
        assert_int_not_equal(finding->host_id, 0);
    }

    fake_vm_put(pair.waiter, NULL, "SHUTDOWN");
    fake_vm_put(pair.runner, NULL, "SHUTDOWN");
    together(&pair, EVENT_STOP);
    assert_int_equal(cloud_applies(), applies + 2 * CLOUD_LEAVES);
    assert_fabric("");
    assert_string_equal(
        audited("actor", "{'device': '%s', 'vm': %d}", cloud_port_key(1, 1), pair.waiter->base.id),
        "hook:start,hook:stop");
}

TEST(two_hosts_share_one_write_to_the_infiniband_fabric)
{
    cloud_add_fabric(FAKE_OPENSM);

    struct hook_pair pair = two_boots("hca0");
    int writes = fake_fabric_counts(cloud.fabric).writes;

    together(&pair, EVENT_START);
    assert_fabric("gpu01: hca0=0x0101; gpu02: hca0=0x0102");
    assert_int_equal(fake_fabric_counts(cloud.fabric).writes, writes + 1);
}

TEST(a_refused_vm_is_undone_and_the_other_starts)
{
    struct hook_pair pair = two_boots("gpu1-4 nic0-1");

    fake_leaf_set_port(cloud.leaves[1], "swp2s0", "red", NULL, false);
    together(&pair, EVENT_START);
    assert_int_equal(pair.waiter_status, STATUS_FAILED);
    assert_int_equal(pair.runner_status, STATUS_OK);
    assert_contains(said(), "VRF red");
    assert_fabric("gpu01: p1 nic0=alice nic1=alice; gpu02: nic1=red down");
    assert_string_equal(audited("vm", "{'action': 'refusal'}"), "1");
}

TEST(a_change_that_the_leaf_rejects_fails_only_its_own_vm)
{
    struct hook_pair pair = two_boots("nic0-1");

    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.refuses_vrf = "spx10200"});
    together(&pair, EVENT_START);
    assert_int_equal(pair.waiter_status, STATUS_FAILED);
    assert_int_equal(pair.runner_status, STATUS_OK);
    assert_contains(said(), "invalid");
    assert_fabric("gpu01: nic0=alice nic1=alice");
    assert_string_equal(audited("vm", "{'action': 'refusal'}"), "1");
}

static void
note_first_apply(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *context)
{
    deadline_t *time = context;

    if (g_str_equal(call, "apply") && !*time) {
        *time = clock_monotonic();
    }
}

TEST(a_locked_host_does_not_hold_up_the_other)
{
    struct hook_pair pair = two_boots("nic0");
    deadline_t soon = deadline_in(10);
    deadline_t first_apply = 0;

    cloud.machines[1]->lock_taken_until = deadline_in(60);
    fake_leaf_before_call(cloud.leaves[0], note_first_apply, &first_apply);
    together(&pair, EVENT_START);
    assert_true(first_apply && first_apply < soon);
    assert_int_equal(pair.waiter_status, STATUS_OK);
    assert_int_equal(pair.runner_status, STATUS_OK);
    assert_fabric("gpu01: nic0=alice; gpu02: nic0=bob");
}

TEST(a_second_hook_of_one_host_gets_a_round_of_its_own)
{
    make_queue("nic0");

    struct hook_pair pair = {.waiter = booting(cloud.bob, 0, "nic2"),
                             .runner = booting(cloud.alice, 0, "nic0")};

    together(&pair, EVENT_START);
    assert_int_equal(pair.waiter_status, STATUS_OK);
    assert_int_equal(pair.runner_status, STATUS_OK);
    assert_fabric("gpu01: nic0=alice nic2=bob");
}

TEST(a_hook_goes_alone_after_half_its_time_in_the_queue)
{
    cloud_configure("sync_timeout = 10\n");
    make_queue("nic0");

    int lock = lock_queue();
    deadline_t half = deadline_in(5);
    deadline_t whole = deadline_in(10);

    cloud_run(cloud.bob, 0, "nic0");
    assert_true(deadline_passed(half) && !deadline_passed(whole));
    close(lock);
}

TEST(the_note_of_a_hook_that_was_killed_is_dropped_unserved)
{
    make_queue("nic0");

    g_autofree char *lock = find_in_queues("lock");
    g_autofree char *queue = g_path_get_dirname(lock);
    g_autofree char *note = g_build_filename(queue, "1-1.note", NULL);
    g_autofree char *text = g_strdup_printf(
        "{\"host_id\": 1, \"host\": \"gpu02\", \"event\": %d, \"vm\": %d, \"actor\": \"killed\"}",
        EVENT_START, booting(cloud.bob, 1, "nic0")->base.id);

    assert_true(g_file_set_contents_full(note, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    cloud_run(cloud.alice, 0, "nic0");
    assert_fabric("gpu01: nic0=alice");
    assert_false(g_file_test(note, G_FILE_TEST_EXISTS));
}

/* ---- Each remote call fails in turn. */

#define ATTACHED "gpu01: p1 nic0=alice"

/* A start that says yes has attached all.  Whatever it says, the stop that follows parks all. */
static void
start_and_stop(struct fake_vm *vm, void (*mend)(void))
{
    fake_vm_put(vm, NULL, "BOOT");
    if (cloud_hook(vm, EVENT_START) == STATUS_OK) {
        assert_fabric(ATTACHED);
    }
    mend();
    assert_int_equal(cloud_hook(vm, EVENT_STOP), STATUS_OK);
    assert_fabric("");
}

static void
mend_host(void)
{
    cloud.machines[0]->fault = FAKE_MACHINE_WORKS;
}

TEST(each_call_to_the_host_may_fail_in_a_start)
{
    static const enum fake_machine_fault faults[] = {FAKE_MACHINE_REFUSES, FAKE_MACHINE_DIES_AFTER,
                                                     FAKE_MACHINE_HANGS};
    struct fake_machine *host = cloud.machines[0];
    struct fake_vm *vm = booting(cloud.alice, 0, "gpu1-4 nic0");

    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);

    int calls = host->calls;

    assert_int_equal(cloud_hook(vm, EVENT_STOP), STATUS_OK);
    assert_true(calls >= 5);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        for (int nth = 1; nth <= calls; nth++) {
            host->fault = faults[i];
            host->fault_at = host->calls + nth;
            start_and_stop(vm, mend_host);
        }
    }
}

TEST(each_call_to_the_host_may_fail_in_a_stop)
{
    struct fake_machine *host = cloud.machines[0];
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0");
    bool has_failed = true;

    for (int nth = 1; has_failed; nth++) {
        assert_true(cloud_boot(vm, 0));
        assert_fabric(ATTACHED);
        host->fault = FAKE_MACHINE_DIES;
        host->fault_at = host->calls + nth;
        cloud_halt(vm, "POWEROFF");
        has_failed = host->calls >= host->fault_at;
        mend_host();
        assert_int_equal(cloud_state_hook(vm), STATUS_OK);
        assert_fabric("");
    }
}

static enum fake_call_fault
drop_nth_call(const char *method G_GNUC_UNUSED, void *countdown)
{
    return g_atomic_int_dec_and_test((int *)countdown) ? FAKE_DROP : FAKE_ANSWER;
}

static void
mend_oned(void)
{
    fake_oned.before_call = NULL;
}

TEST(each_call_to_oned_may_fail_in_a_start)
{
    struct fake_vm *vm = booting(cloud.alice, 0, "gpu1-4 nic0 alice-net");
    int countdown = 0;
    int nth = 0;

    while (countdown <= 0) {
        countdown = ++nth;
        fake_oned.before_call = drop_nth_call;
        fake_oned.data = &countdown;
        start_and_stop(vm, mend_oned);
    }
    assert_true(nth > 5);
}

static void
mend_leaf(void)
{
    set_leaf_down(0, false);
}

TEST(each_call_to_the_leaf_may_fail_in_a_start)
{
    struct fake_vm *vm = booting(cloud.alice, 0, "gpu1-4 nic0");

    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);

    int calls = fake_leaf_counts(cloud.leaves[0]).calls;

    assert_int_equal(cloud_hook(vm, EVENT_STOP), STATUS_OK);
    assert_true(calls >= 5);
    for (int nth = 1; nth <= calls; nth++) {
        fake_leaf_set_faults(cloud.leaves[0],
                             (struct fake_leaf_faults){.cut_at = nth, .cut_after = true});
        start_and_stop(vm, mend_leaf);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SYNC_TEST(a_start_waits_for_the_hosts_lock_until_its_deadline),
        SYNC_TEST(hosts_are_locked_before_oned_is_read),
        SYNC_TEST(nothing_is_written_once_the_hosts_lock_is_lost),
        SYNC_TEST(without_the_hosts_lock_a_port_is_not_parked_under_a_newcomer),
        SYNC_TEST(only_a_leader_that_its_zone_confirms_answers),
        SYNC_TEST(an_election_before_a_write_sends_the_host_elsewhere),
        SYNC_TEST(a_start_is_undone_whoever_leads_by_then),
        SYNC_TEST(a_silent_oned_delays_a_hook_only_by_the_connect_timeout),
        SYNC_TEST(two_hosts_share_one_apply_to_start_and_one_to_stop),
        SYNC_TEST(two_hosts_share_one_write_to_the_infiniband_fabric),
        SYNC_TEST(a_refused_vm_is_undone_and_the_other_starts),
        SYNC_TEST(a_change_that_the_leaf_rejects_fails_only_its_own_vm),
        SYNC_TEST(a_locked_host_does_not_hold_up_the_other),
        SYNC_TEST(a_second_hook_of_one_host_gets_a_round_of_its_own),
        SYNC_TEST(a_hook_goes_alone_after_half_its_time_in_the_queue),
        SYNC_TEST(the_note_of_a_hook_that_was_killed_is_dropped_unserved),
        SYNC_TEST(each_call_to_the_host_may_fail_in_a_start),
        SYNC_TEST(each_call_to_the_host_may_fail_in_a_stop),
        SYNC_TEST(each_call_to_oned_may_fail_in_a_start),
        SYNC_TEST(each_call_to_the_leaf_may_fail_in_a_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
