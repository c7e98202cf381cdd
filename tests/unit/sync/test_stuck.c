/* A host, a device or a program that is stuck delays only its own work. */
#include <unistd.h>

#include "one/tenants.h"
#include "planes/ethernet/session.h"
#include "sync/queue_lock.h"
#include "unit/sync/checks.h"
#include "unit/sync/timing.h"
#include "util/file.h"
#include "util/location.h"

#define STUCK_TEST(name) cmocka_unit_test_setup_teardown(name, setup, cloud_teardown)
#define FAULTS(leaf, ...)                                                                          \
    fake_leaf_set_faults(cloud.leaves[leaf], (struct fake_leaf_faults){__VA_ARGS__})

static struct {
    int first_apply; /* Its second on leaf 0, or -1. */
    struct fake_vm *vm;
    int lock;
    int seconds; /* That something else took meanwhile, or -1. */
    int applies;
} seen;

static void
note_apply(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *data G_GNUC_UNUSED)
{
    if (g_str_equal(call, "apply") && seen.first_apply < 0) {
        seen.first_apply = timing_seconds();
    }
}

static int
setup(void **state)
{
    sync_test_setup(state);
    timing_start();
    seen.first_apply = seen.seconds = -1;
    return 0;
}

static void
start_watch(void)
{
    timing_reset();
    fake_leaf_before_call(cloud.leaves[0], note_apply, NULL);
}

static void
leak_on_each_host(void)
{
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        vanish(cloud_run(cloud.alice, host, "nic0"), "DONE");
    }
    start_watch();
}

static void
lock_host(int host, int seconds)
{
    cloud.machines[host]->lock_taken_until = deadline_in(seconds);
}

static void
hang_host(int host, const char *action)
{
    cloud.machines[host]->fault = FAKE_MACHINE_HANGS;
    cloud.machines[host]->fault_action = action;
}

static const char *
said_of_host(int host)
{
    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding->host_id == host && !finding->device && finding->verdict == VERDICT_UNKNOWN) {
            return finding->detail;
        }
    }
    return "nothing";
}

static int
logins(int leaf)
{
    return fake_leaf_counts(cloud.leaves[leaf]).logins;
}

/* ---- Whole hosts */

TEST(a_locked_host_keeps_no_other_from_being_repaired)
{
    leak_on_each_host();
    lock_host(0, 3600);
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_fabric("gpu01: nic0=alice");
    assert_in_range(seen.first_apply, 0, 15);
    assert_contains(said_of_host(0), "another change still holds");
    assert_string_equal(said_of_host(1), "nothing");
    assert_int_equal(found(cloud_port_key(0, 0))->outcome, OUTCOME_FAILED);
}

TEST(a_survey_reports_the_leak_of_a_host_that_it_cannot_lock)
{
    leak_on_each_host();
    lock_host(1, 3600);
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_in_range(timing_seconds(), 0, 12);
    assert_int_equal(found(cloud_port_key(1, 0))->verdict, VERDICT_LEAK);
    assert_contains(said_of_host(1), "another change still holds");
}

TEST(a_host_that_is_locked_for_a_while_is_repaired_after_the_others)
{
    leak_on_each_host();
    lock_host(0, 25);
    lock_host(1, 3600);
    cloud_repair();
    assert_fabric("gpu02: nic0=alice");
    assert_in_range(seen.first_apply, 0, 15);
    assert_string_equal(said_of_host(0), "nothing");
}

TEST(hosts_that_hang_are_waited_for_together_and_once)
{
    leak_on_each_host();
    hang_host(0, "inspect");
    hang_host(1, "inspect");
    assert_int_equal(cloud_repair(), STATUS_UNKNOWN);
    assert_fabric("");
    assert_in_range(timing_seconds(), 0, 15);
    assert_contains(said_of_host(0), "'inspect' did not finish");
    assert_contains(said_of_host(1), "'inspect' did not finish");
    assert_string_equal(said_of_host(2), "nothing");
}

TEST(a_service_vm_that_hangs_costs_its_time_once_and_with_no_host_locked)
{
    leak_on_each_host();
    hang_host(0, "partitions");
    assert_int_equal(cloud_repair(), STATUS_UNKNOWN);
    assert_fabric("");
    assert_in_range(timing_seconds(), 60, 65);
    assert_contains(said(), "'partitions' did not finish");
}

TEST(a_host_that_hangs_over_its_grants_leaves_the_others_their_time)
{
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        booting(cloud.alice, host, "nic0");
    }
    hang_host(0, "set-grants");
    start_watch();
    cloud_repair();
    assert_fabric("gpu02: nic0=alice; gpu03: nic0=alice");
    assert_in_range(seen.first_apply, 0, 15);
}

TEST(a_leaf_that_hangs_costs_its_time_once_however_many_rounds_need_it)
{
    vanish(cloud_run(cloud.alice, 0, "nic1"), "DONE");
    for (int id = CLOUD_HOSTS; id <= 64; id++) {
        g_autofree char *name = g_strdup_printf("metal%d", id);

        cloud_add_server(name);
    }

    int before = logins(0);

    FAULTS(0, .hangs = true);
    timing_reset();
    assert_int_equal(cloud_repair(), STATUS_UNKNOWN);
    assert_string_equal(cloud_port(0, 1), "parked");
    assert_in_range(timing_seconds(), 0, 35);
    assert_int_equal(logins(0), before + 1);
    assert_string_equal(found("192.0.2.21 swp65s0")->detail, "leaf 192.0.2.21: no answer in time");
}

/* Stores alice's state, and has the devices follow it.  Returns the error, or "done". */
static const char *
order(const char *state)
{
    fake_set(cloud_tenant("alice")->template, "ONEFABRIC_FORMAT", "2");
    fake_set(cloud_tenant("alice")->template, "ONEFABRIC_STATE", state);

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GPtrArray) tenants = one_read_tenants(cloud.one, NULL);
    g_autoptr(GPtrArray) outcome = report_new();
    g_autoptr(GError) error = NULL;
    const struct tenant *alice = tenants_find_name(tenants, "alice");
    bool later = false;

    if (g_str_equal(state, "suspended")) {
        sync_take_away(&cloud.sync, hosts, alice, outcome, &error);
    } else {
        sync_tenant(&cloud.sync, hosts, alice, outcome, &later, &error);
    }
    return error ? g_intern_string(error->message) : "done";
}

static void
run_on_each_host(void)
{
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        cloud_run(cloud.alice, host, "nic0");
    }
}

TEST(a_suspension_reaches_the_other_hosts_at_once)
{
    run_on_each_host();
    lock_host(0, 3600);
    start_watch();
    assert_string_equal(order("suspended"), "done");
    assert_in_range(seen.first_apply, 0, 2);
    assert_fabric("");
}

TEST(a_tenants_change_reaches_the_other_hosts_and_names_the_locked_one)
{
    run_on_each_host();
    assert_string_equal(order("suspended"), "done");
    cloud.machines[0]->unreachable = true;
    lock_host(1, 3600);
    start_watch();
    assert_contains(order("active"), "host gpu02: another change still holds");
    assert_in_range(seen.first_apply, 0, 2);
    assert_fabric("gpu03: nic0=alice");
}

TEST(the_holders_of_the_other_hosts_are_known)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    const struct fake_vm *vm = cloud_run(cloud.bob, 2, "nic0");

    lock_host(0, 3600);
    g_ptr_array_unref(cloud.report);
    cloud.report = sync_holders(&cloud.sync, hosts, NULL);
    assert_int_equal(found(cloud_port_key(2, 0))->vm_id, vm->base.id);
    assert_contains(said_of_host(0), "another change still holds");
    assert_int_equal(cloud.report->len, 2);
}

static const GArray *
same_addresses(int host_id G_GNUC_UNUSED, void *addresses)
{
    return addresses;
}

TEST(the_ports_of_the_other_hosts_are_released)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GArray) addresses = pci_set_new();
    g_autoptr(GError) error = NULL;

    pci_set_add(addresses, CLOUD_NIC(0));
    leak_on_each_host();
    lock_host(0, 3600);
    assert_false(sync_release(&cloud.sync, hosts,
                              &(struct release){same_addresses, NULL, addresses}, &error));
    assert_contains(error->message, "host gpu01: another change still holds");
    assert_in_range(seen.first_apply, 0, 2);
    assert_fabric("gpu01: nic0=alice");
}

/* ---- Devices */

static void
boot_with_gpus_only(void)
{
    int began = timing_seconds();

    cloud_run(cloud.bob, 0, "gpu5-8");
    seen.seconds = timing_seconds() - began;
}

TEST(a_leaf_that_hangs_is_waited_for_without_the_hosts_lock)
{
    FAULTS(1, .hangs = true);
    timing_at(12, boot_with_gpus_only);
    assert_contains(refusal(cloud.alice, 0, "gpu1-4 nic0 nic1"),
                    "leaf 192.0.2.22: no answer in time");
    assert_int_equal(seen.seconds, 0);
    assert_fabric("gpu01: p2");
}

static void
mend_leaf(void)
{
    FAULTS(0, .hangs = false);
}

TEST(a_boot_goes_on_if_its_leaf_was_only_slow)
{
    FAULTS(0, .hangs = true);
    timing_at(5, mend_leaf);
    cloud_run(cloud.alice, 0, "gpu1-4 nic0 nic1");
    assert_fabric("gpu01: p1 nic0=alice nic1=alice");
}

static struct leaf_session *rival;
static struct stream *rivals_lock;

/* Returns whether it gets the lock within a second. */
static bool
lock_leaf(void)
{
    deadline_t deadline = deadline_in(1);

    rival = leaf_session_open(cloud.settings, "192.0.2.21", NULL, deadline, NULL);
    rivals_lock =
        ssh_start(rival->nvue.connection, "flock /run/lock/onefabric cat", deadline, NULL);

    g_autofree char *line = stream_read_line(rivals_lock, deadline, NULL);

    return line != NULL;
}

static void
unlock_leaf(void)
{
    stream_free(rivals_lock);
    leaf_session_close(rival);
}

static void
boot_and_unlock_leaf(void)
{
    boot_with_gpus_only();
    unlock_leaf();
}

TEST(a_suspension_waits_for_a_locked_leaf_without_the_hosts_locks)
{
    run_on_each_host();
    assert_true(lock_leaf());
    timing_reset();
    timing_at(60, boot_and_unlock_leaf);
    assert_string_equal(order("suspended"), "done");
    assert_int_equal(seen.seconds, 0);
    assert_fabric("gpu01: p2");
}

static void
boot_and_unlock_fabric(void)
{
    boot_with_gpus_only();
    close(seen.lock);
}

TEST(a_boot_waits_for_a_locked_fabric_without_the_hosts_lock)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/fabric-ib.lock");

    cloud_add_fabric(FAKE_OPENSM);
    seen.lock = file_lock(path, deadline_in(1), NULL);
    timing_reset();
    timing_at(60, boot_and_unlock_fabric);
    cloud_run(cloud.alice, 0, "hca0");
    assert_int_equal(seen.seconds, 0);
    assert_fabric("gpu01: p2 hca0=0x0101");
}

TEST(a_repair_keeps_its_hosts_no_longer_than_a_boot_for_a_locked_fabric)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/fabric-ib.lock");

    cloud_add_fabric(FAKE_OPENSM);
    fake_fabric_add_member(cloud.fabric, CLOUD_ALICE_PKEY, CLOUD_GUID(0, 0));
    seen.lock = file_lock(path, deadline_in(1), NULL);
    timing_reset();
    assert_int_not_equal(cloud_repair(), STATUS_OK);
    assert_in_range(timing_seconds(), 30, 31);
    close(seen.lock);
}

/* ---- Leases */

/* The frozen hook's VM ends, and the port that it was about to attach goes to another tenant. */
static void
go_on_without_the_holder(void)
{
    cloud_run(cloud.bob, 1, "nic0");
    seen.seconds = timing_seconds();
    fake_vm_put(seen.vm, NULL, "DONE");
    cloud_run(cloud.bob, 0, "nic0");
    seen.applies = cloud_applies();
}

static void
freeze_at(struct fake_leaf *leaf, const char *call, void *chosen)
{
    if (g_str_equal(call, chosen)) {
        fake_leaf_before_call(leaf, NULL, NULL);
        timing_freeze(go_on_without_the_holder);
    }
}

static void
check_freeze_at(const char *call)
{
    seen.vm = booting(cloud.alice, 0, "nic0");
    fake_leaf_before_call(cloud.leaves[0], freeze_at, (void *)call);
    assert_int_equal(cloud_hook(seen.vm, EVENT_START), STATUS_FAILED);
    assert_in_range(seen.seconds, 15, 20);
    assert_int_equal(cloud_applies(), seen.applies);
    assert_fabric("gpu01: nic0=bob; gpu02: nic0=bob");
}

TEST(a_holder_that_is_frozen_just_before_its_apply_loses_its_locks_and_cannot_apply)
{
    check_freeze_at("apply");
}

TEST(a_holder_that_is_frozen_before_it_has_the_leaf_writes_nothing_later)
{
    check_freeze_at("login");
}

static void
boot_on_released_port(void)
{
    cloud_run(cloud.bob, 0, "nic0");
}

static void
freeze_for_a_boot(void)
{
    timing_freeze(boot_on_released_port);
}

static bool
rewire(struct one *one G_GNUC_UNUSED, int host_id G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
       GError **error)
{
    error_set(error, ERROR_FAILED, "the wiring was changed");
    return false;
}

TEST(a_release_that_was_frozen_does_not_change_the_wiring_under_a_newcomer)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GArray) addresses = pci_set_new();
    g_autoptr(GError) error = NULL;

    /* One leaf is done, and the other is waited for. */
    g_ptr_array_set_size(hosts, 1);
    pci_set_add(addresses, CLOUD_NIC(0));
    pci_set_add(addresses, CLOUD_NIC(1));
    vanish(cloud_run(cloud.alice, 0, "nic1"), "DONE");
    FAULTS(1, .apply_seconds = 8);
    timing_reset();
    timing_at(1, freeze_for_a_boot);
    assert_false(sync_release(&cloud.sync, hosts,
                              &(struct release){same_addresses, rewire, addresses}, &error));
    assert_contains(error->message, "the lock on host gpu01 was lost");
    assert_fabric("gpu01: nic0=bob");
}

TEST(a_frozen_holder_of_the_tokens_lock_holds_up_no_boot)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/fabric-ib.token-lock");

    cloud_add_fabric(FAKE_UFM);
    fake_fabric_write_config(cloud.fabric, "auth = token");
    cloud_configure("");
    cloud_run(cloud.alice, 0, "hca0");
    seen.lock = file_lock(path, deadline_in(1), NULL);
    timing_reset();
    cloud_run(cloud.bob, 1, "hca0");
    assert_in_range(timing_seconds(), 1, 2);
    close(seen.lock);
}

static void
check_that_all_is_held(void)
{
    g_autofree char *path = find_in_queues("lock");
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(queue_lock_t) queue = queue_lock_open(directory);
    deadline_t limit = deadline_in(30);

    assert_true(fake_machine_is_locked(cloud.machines[0]));
    assert_false(lock_leaf());
    unlock_leaf();
    do {
        assert_false(queue_lock_try(queue));
    } while (deadline_pause(limit, 1000));
    seen.seconds = timing_seconds();
}

TEST(a_holder_that_waits_for_a_long_apply_keeps_its_locks)
{
    FAULTS(0, .apply_seconds = 100);
    timing_at(50, check_that_all_is_held);
    cloud_run(cloud.alice, 0, "nic0");
    assert_in_range(seen.seconds, 80, 99);
    assert_int_equal(logins(0), 2);
}

/* ---- Shared rounds */

static void
boot_beside(void)
{
    int began = timing_seconds();

    if (seen.lock >= 0) {
        close(seen.lock);
    }
    cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    seen.seconds = timing_seconds() - began;
}

TEST(a_hook_whose_libvirt_hangs_stays_out_of_the_queue)
{
    seen.lock = -1;
    hang_host(1, "inspect");
    timing_at(1, boot_beside);
    assert_contains(refusal(cloud.bob, 1, "gpu1-4 nic0"), "'inspect' did not finish");
    assert_int_equal(seen.seconds, 0);
    assert_fabric("gpu01: p1 nic0=alice");
}

/* Bob's hook waits in the queue when alice's comes and runs the round.  An apply takes 8 s. */
static const char *
share_a_round_with_trouble(void (*trouble)(void))
{
    make_queue("nic0");
    FAULTS(0, .apply_seconds = 8);
    seen.lock = lock_queue();
    timing_reset();
    timing_at(1, trouble);
    return refusal(cloud.bob, 1, "gpu1-4 nic0");
}

static void
hang_service_vm_and_boot(void)
{
    hang_host(1, "partitions");
    boot_beside();
}

TEST(a_member_whose_service_vm_hangs_costs_the_others_about_an_apply)
{
    assert_contains(share_a_round_with_trouble(hang_service_vm_and_boot),
                    "'partitions' did not finish");
    assert_in_range(seen.seconds, 8, 10);
    assert_string_equal(cloud_port(0, 0), "alice");
    cloud_repair();
    assert_string_equal(cloud_port(1, 0), "parked");
}

static void
hang_libvirt_and_boot(void)
{
    hang_host(1, "inspect");
    boot_beside();
}

TEST(a_member_whose_libvirt_begins_to_hang_is_left_behind)
{
    assert_contains(share_a_round_with_trouble(hang_libvirt_and_boot), "'inspect' did not finish");
    assert_in_range(seen.seconds, 8, 18);
    assert_fabric("gpu01: p1 nic0=alice");
}

static void
stick_partition_and_boot(void)
{
    cloud.machines[1]->stuck_partition = 1;
    boot_beside();
}

TEST(the_others_do_not_wait_while_a_refused_member_is_undone)
{
    assert_contains(share_a_round_with_trouble(stick_partition_and_boot), "Fabric Manager refused");
    assert_int_equal(seen.seconds, 8);
    assert_fabric("gpu01: p1 nic0=alice");
}

static void
cut_host_at_login(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *host)
{
    if (g_str_equal(call, "login")) {
        fake_machine_cut_connections(host);
    }
}

TEST(a_host_whose_lock_is_lost_is_left_out_of_the_apply)
{
    leak_on_each_host();
    fake_leaf_before_call(cloud.leaves[0], cut_host_at_login, cloud.machines[1]);
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_fabric("gpu02: nic0=alice");
    assert_contains(found(cloud_port_key(1, 0))->detail, "the lock on host gpu02 was lost");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STUCK_TEST(a_locked_host_keeps_no_other_from_being_repaired),
        STUCK_TEST(a_survey_reports_the_leak_of_a_host_that_it_cannot_lock),
        STUCK_TEST(a_host_that_is_locked_for_a_while_is_repaired_after_the_others),
        STUCK_TEST(hosts_that_hang_are_waited_for_together_and_once),
        STUCK_TEST(a_service_vm_that_hangs_costs_its_time_once_and_with_no_host_locked),
        STUCK_TEST(a_host_that_hangs_over_its_grants_leaves_the_others_their_time),
        STUCK_TEST(a_leaf_that_hangs_costs_its_time_once_however_many_rounds_need_it),
        STUCK_TEST(a_suspension_reaches_the_other_hosts_at_once),
        STUCK_TEST(a_tenants_change_reaches_the_other_hosts_and_names_the_locked_one),
        STUCK_TEST(the_holders_of_the_other_hosts_are_known),
        STUCK_TEST(the_ports_of_the_other_hosts_are_released),
        STUCK_TEST(a_leaf_that_hangs_is_waited_for_without_the_hosts_lock),
        STUCK_TEST(a_boot_goes_on_if_its_leaf_was_only_slow),
        STUCK_TEST(a_suspension_waits_for_a_locked_leaf_without_the_hosts_locks),
        STUCK_TEST(a_boot_waits_for_a_locked_fabric_without_the_hosts_lock),
        STUCK_TEST(a_repair_keeps_its_hosts_no_longer_than_a_boot_for_a_locked_fabric),
        STUCK_TEST(a_holder_that_is_frozen_just_before_its_apply_loses_its_locks_and_cannot_apply),
        STUCK_TEST(a_holder_that_is_frozen_before_it_has_the_leaf_writes_nothing_later),
        STUCK_TEST(a_release_that_was_frozen_does_not_change_the_wiring_under_a_newcomer),
        STUCK_TEST(a_frozen_holder_of_the_tokens_lock_holds_up_no_boot),
        STUCK_TEST(a_holder_that_waits_for_a_long_apply_keeps_its_locks),
        STUCK_TEST(a_hook_whose_libvirt_hangs_stays_out_of_the_queue),
        STUCK_TEST(a_member_whose_service_vm_hangs_costs_the_others_about_an_apply),
        STUCK_TEST(a_member_whose_libvirt_begins_to_hang_is_left_behind),
        STUCK_TEST(the_others_do_not_wait_while_a_refused_member_is_undone),
        STUCK_TEST(a_host_whose_lock_is_lost_is_left_out_of_the_apply),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
