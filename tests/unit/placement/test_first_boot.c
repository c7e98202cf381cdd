/* The scheduler's driver: VMs that start at their first boot, and those that are told why not. */
#include "unit/support.h"

#include "one/hosts.h"
#include "placement/schedule.h"
#include "unit/placement/scheduler.h"
#include "util/text.h"

#define ON_GPU01 "SCHED_REQUIREMENTS=\"ID = 0\"\n"
#define GPUS_5_TO_8 "0000:85:00.0, 0000:86:00.0,0000:87:00.0,0000:88:00.0"

static void
assert_first_boot(const struct fake_vm *vm, const char *place)
{
    assert_string_equal(locate(vm), place);
    assert_int_equal(vm->history->len, 1);
    assert_string_equal(error_of(vm), "");
}

static void
assert_nothing_hidden(void)
{
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        assert_int_equal(count_unlisted(host), 0);
        assert_string_equal(short_addresses_of(host), "");
    }
}

static void
keep_only_gpu01(void)
{
    cloud.hosts[1]->state = cloud.hosts[2]->state = FAKE_HOST_DISABLED;
}

TEST(vms_of_one_round_fill_a_host_at_their_first_boot)
{
    static const int sizes[] = {2, 1, 4, 1, 2};
    struct fake_vm *vms[5];

    for (int i = 0; i < 5; i++) {
        vms[i] = request(cloud.alice, sizes[i], i ? "" : NIC_ENTRY "CONTEXT=[NETWORK=YES]\n");
    }
    assert_string_equal(schedule(), "");
    assert_string_equal(scheduler_log(), "");
    assert_first_boot(vms[0], "gpu01 RUNNING g1 g3 n0");
    assert_first_boot(vms[1], "gpu01 RUNNING g2");
    assert_first_boot(vms[2], "gpu01 RUNNING g5 g6 g7 g8");
    assert_first_boot(vms[3], "gpu01 RUNNING g4");
    assert_string_equal(describe(vms[4]), "RUNNING g1 g3");
    assert_true(
        fake_has(fake_vector(vms[0]->base.template, "CONTEXT", 0), "SPX_NIC_IP_2", "172.16.0.0"));
    assert_nothing_hidden();
    run_hooks();
    assert_string_equal(pinning_steps(), "");
    assert_null(fake_vector(cloud.hosts[0]->base.template, "ONEFABRIC_NARROWING", 0));
    assert_null(fake_vector(cloud.hosts[0]->base.template, "ONEFABRIC_NARROWING_PCI", 0));
    assert_int_equal(cloud_verify(), STATUS_OK);
}

TEST(a_host_is_not_narrowed_where_oneds_pick_is_ours)
{
    struct fake_vm *whole = request(cloud.alice, 8, NIC_ENTRY);
    struct fake_vm *half = request(cloud.bob, 4, "");
    int updates = fake_oned_count("one.host.update");

    schedule();
    assert_first_boot(whole, "gpu01 RUNNING g1 g2 g3 g4 g5 g6 g7 g8 n0");
    assert_first_boot(half, "gpu02 RUNNING g1 g2 g3 g4");
    assert_int_equal(fake_oned_count("one.host.update"), updates);
}

TEST(a_dedicated_root_gets_a_partition_or_waits_where_the_host_cannot_be_narrowed)
{
    struct fake_vm *vm = request(cloud.alice, 1, "PCI=[CLASS=\"0302\",ROOT=\"dedicated\"]\n");

    cloud.machines[0]->monitor = NULL;
    schedule();
    assert_string_equal(locate(vm), "PENDING");
    assert_contains(message_for(vm), "out of service: its host's monitoring does not answer");
    assert_string_equal(pinning_steps(), "");
    cloud.machines[0]->monitor = cloud_monitor;
    schedule();
    assert_first_boot(vm, "gpu01 RUNNING g1 g3");
}

TEST(the_operators_addresses_are_respected_and_put_back)
{
    struct fake_object *cluster = fake_find(FAKE_CLUSTER, 0);

    /* No monitoring has applied them yet. */
    fake_update(&cloud.hosts[0]->base, "PCI_SHORT_ADDRESS=\"" GPUS_5_TO_8 "\"");
    fake_update(cluster, "PCI_SHORT_ADDRESS=\"0000:82:00.0,0000:83:00.0,0000:84:00.0\"");

    struct fake_vm *own = request(cloud.alice, 2, ON_GPU01);
    struct fake_vm *inherited = request(cloud.alice, 2, "SCHED_REQUIREMENTS=\"ID = 1\"\n");

    schedule();
    run_hooks();
    assert_first_boot(own, "gpu01 RUNNING g5 g7");
    assert_first_boot(inherited, "gpu02 RUNNING g2 g4");
    assert_string_equal(short_addresses_of(0), GPUS_5_TO_8);
    assert_string_equal(short_addresses_of(1), "");
    assert_int_equal(cloud.hosts[0]->pci->len, 4);
    assert_int_equal(cloud.hosts[1]->pci->len, 3);
    must("sync");
}

static void
edit_and_monitor(struct fake_machine *machine)
{
    cloud_monitor(machine);
    fake_update(&cloud.hosts[0]->base, "PCI_SHORT_ADDRESS=\"" GPUS_5_TO_8 "\"");
    machine->monitor = cloud_monitor;
}

TEST(addresses_that_the_operator_sets_meanwhile_stand)
{
    struct fake_vm *vm = request(cloud.alice, 2, "");

    cloud.machines[0]->monitor = edit_and_monitor;
    schedule();
    assert_first_boot(vm, "gpu01 RUNNING g1 g3");
    assert_string_equal(short_addresses_of(0), GPUS_5_TO_8);
    run_hooks();
    must("sync");
    assert_int_equal(operate("capacity --host gpu01 --fit 1x2,1x4"), STATUS_FAILED);
}

static void
monitor_once(struct fake_machine *machine)
{
    cloud_monitor(machine);
    machine->monitor = NULL;
}

static char *
result_of(const char *command)
{
    operate("%s", command);
    return json_dumps(last_result(), JSON_SORT_KEYS);
}

TEST(no_report_is_fooled_by_hidden_devices_and_sync_says_so_until_they_are_back)
{
    static const char *const commands[] = {"capacity", "wiring export", "tenant show bob"};
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(g_free);

    must("tenant assign bob --host gpu01 --device 0000:88:00.0");
    request(cloud.alice, 2, NIC_ENTRY ON_GPU01);
    cloud.machines[0]->monitor = monitor_once;
    schedule();
    run_hooks();
    assert_int_equal(count_unlisted(0), 9);
    assert_int_equal(cloud_verify(), STATUS_OK);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_ptr_array_add(results, result_of(commands[i]));
    }
    assert_int_equal(operate("sync"), STATUS_UNKNOWN);

    struct fake_vm *next = request(cloud.alice, 1, ON_GPU01);

    schedule();
    assert_string_equal(message_for(next),
                        "out of service: its monitoring does not report (1 host)");
    act(next, "terminate");

    cloud.machines[0]->monitor = cloud_monitor;
    must("sync");
    assert_nothing_hidden();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *now = result_of(commands[i]);

        assert_string_equal(now, results->pdata[i]);
    }
}

static void
stay_silent(struct fake_machine *machine G_GNUC_UNUSED)
{
}

TEST(a_host_whose_monitoring_is_silent_falls_back_on_repinning)
{
    struct fake_vm *vm = request(cloud.alice, 2, "");

    cloud.machines[0]->monitor = stay_silent;
    schedule();
    assert_contains(scheduler_log(), "its monitoring did not report within 35 s");
    assert_contains(message_for(vm), "waiting: its host is slow to report");
    fake_clock_advance(300);
    schedule();
    assert_nothing_hidden();
    run_hooks();
    assert_string_equal(locate(vm), "gpu01 RUNNING g1 g3");
}

TEST(an_input_that_is_out_of_date_deploys_nothing_twice_and_no_vm_on_hold)
{
    struct fake_vm *first = request(cloud.alice, 2, "");
    struct fake_vm *second = request(cloud.alice, 2, "");
    struct fake_vm *held = request(cloud.alice, 1, "");

    act(first, "release");

    g_autofree char *early = fake_scheduler_input();

    act(second, "release");
    act(held, "release");

    g_autofree char *late = fake_scheduler_input();

    act(held, "hold");
    schedule_input(early);
    run_hooks();
    assert_string_equal(schedule_input(late), "");
    assert_first_boot(first, "gpu01 RUNNING g1 g3");
    assert_first_boot(second, "gpu01 RUNNING g2 g4");
    assert_string_equal(locate(held), "HOLD");
    assert_null(strstr(scheduler_log(), "ERROR"));
}

static struct {
    int at;
    int calls;
} kill_point;

/* A killed program makes no further call, neither to oned nor to a host. */
static bool
is_killed(void)
{
    return g_atomic_int_add(&kill_point.calls, 1) + 1 >= kill_point.at;
}

static enum fake_call_fault
kill_at_call(const char *method G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return is_killed() ? FAKE_DROP : FAKE_ANSWER;
}

static void
monitor_unless_killed(struct fake_machine *machine)
{
    if (!is_killed()) {
        cloud_monitor(machine);
    }
}

/* Returns whether it came to an end before its call 'at'. */
static bool
schedule_until_killed(int at)
{
    kill_point.at = at;
    kill_point.calls = 0;
    fake_oned.manual_steps = true;
    fake_oned.before_call = kill_at_call;
    cloud.machines[0]->monitor = cloud.machines[1]->monitor = monitor_unless_killed;
    schedule();
    cloud.machines[0]->monitor = cloud.machines[1]->monitor = cloud_monitor;
    fake_oned.before_call = NULL;
    fake_oned.manual_steps = false;
    fake_oned_settle();
    lose_hooks();
    return kill_point.calls < at;
}

/* Each kill is followed by one of the three things that must mend it. */
static void
mend(int way)
{
    const struct placer placer = test_placer();

    if (way == 0) {
        must("sync");
    } else if (way == 1) {
        schedule();
    } else {
        g_autofree char *input = fake_scheduler_input();
        g_autoptr(scheduling_t) scheduling = scheduling_decode(input, NULL);
        g_autoptr(GString) log = g_string_new(NULL);

        g_free(schedule_recover(&placer, scheduling, log));
    }
}

TEST(a_scheduler_that_is_killed_at_any_call_hides_no_device_and_books_none_twice)
{
    int ways = cuts_every_call() ? 3 : 1;
    bool has_ended = false;
    int at = 0;

    cloud.hosts[2]->state = FAKE_HOST_DISABLED;
    for (int turn = 0; !has_ended; turn++) {
        struct fake_vm *vms[] = {
            request(cloud.alice, 2, "ONEFABRIC_JOB=j\nONEFABRIC_JOB_SIZE=2\n" ON_GPU01),
            request(cloud.alice, 2,
                    "ONEFABRIC_JOB=j\nONEFABRIC_JOB_SIZE=2\nSCHED_REQUIREMENTS=\"ID = 1\"\n"),
            request(cloud.bob, 2, ON_GPU01)};

        at = turn / ways + 1;
        has_ended = schedule_until_killed(at);
        mend(turn % 3);
        assert_nothing_hidden();
        schedule();
        run_hooks();
        assert_nothing_hidden();
        assert_string_equal(cloud_fabric(), "gpu01: p3 p4; gpu02: p3");
        for (size_t i = 0; i < G_N_ELEMENTS(vms); i++) {
            assert_true(fake_vm_is(vms[i], "RUNNING"));
            assert_int_equal(vms[i]->history->len, 1);
            act(vms[i], "terminate-hard");
        }
        lose_hooks();
        assert_string_equal(pinning_steps(), "");
    }
    print_message("%d calls\n", at - 1);
    assert_true(at > 30);
}

TEST(after_a_crash_the_stock_driver_gets_no_job_and_no_vm_that_has_started)
{
    const struct placer placer = test_placer();
    struct fake_vm *started = request(cloud.alice, 1, "");
    struct fake_vm *vms[] = {started,
                             request(cloud.alice, 1, "ONEFABRIC_JOB=j\nONEFABRIC_JOB_SIZE=2\n"),
                             request(cloud.alice, 1, ""), request(cloud.alice, 0, "")};

    for (size_t i = 0; i < G_N_ELEMENTS(vms); i++) {
        act(vms[i], "release");
    }

    g_autofree char *input = fake_scheduler_input();
    g_autoptr(scheduling_t) scheduling = scheduling_decode(input, NULL);
    g_autoptr(GString) log = g_string_new(NULL);

    deploy(started, 0);

    g_autofree char *rest = schedule_recover(&placer, scheduling, log);
    g_autofree char *plan = fake_rank(NULL, rest, 0, log, NULL);

    assert_true(text_matches("(?s)[^A]*<PLAN><ID>-1</ID><ACTION><VM_ID>2<.*<VM_ID>3<.*", plan));
    assert_string_equal(log->str, "");
}

TEST(small_vms_are_packed_and_a_pin_is_left_alone)
{
    struct fake_vm *pinned = cloud_run(cloud.alice, 1, "gpu3");
    struct fake_vm *single = request(cloud.bob, 1, "");
    struct fake_vm *pair = request(cloud.bob, 2, "");

    schedule();
    assert_string_equal(locate(pinned), "gpu02 RUNNING g3");
    assert_first_boot(single, "gpu02 RUNNING g1");
    assert_first_boot(pair, "gpu02 RUNNING g2 g4");
    must("capacity --fit 2x8+4,2x2");
    assert_int_equal(operate("capacity --fit 3x8"), STATUS_FAILED);
}

TEST(a_vm_is_told_whether_the_cloud_is_full_broken_or_forbidden)
{
    keep_only_gpu01();
    must("tenant suspend bob");
    must("maintenance start --leaf 192.0.2.21");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    cloud_run(cloud.alice, 0, "gpu8");

    struct fake_vm *three = request(cloud.alice, 3, "");
    struct fake_vm *with_nic = request(cloud.alice, 1, NIC_ENTRY);
    struct fake_vm *eight = request(cloud.alice, 8, "");
    struct fake_vm *suspended = request(cloud.bob, 1, "");
    struct fake_vm *large = request(cloud.alice, 1, "");

    fake_set(large->base.template, "MEMORY", "99999");

    struct fake_vm *fitting = request(cloud.alice, 1, "");

    fake_set(fitting->base.template, "MEMORY", "16384");
    fake_set(((struct fake_vm *)fake_find(FAKE_VM, 0))->base.template, "MEMORY", "64");
    request(cloud.alice, 0, "");
    assert_string_equal(schedule(), "7:0");
    assert_string_equal(
        message_for(three),
        "cannot be met: no NVSwitch partition has 3 GPUs; ask for one of these numbers: 1 2 4 8 (1 host)");
    assert_string_equal(message_for(with_nic),
                        "out of service: a leaf or a fabric is down or in maintenance (1 host)");
    assert_string_equal(message_for(eight),
                        "full: no NVSwitch partition of 8 GPU(s) is free (1 host)");
    assert_string_equal(message_for(suspended),
                        "not allowed: its tenant is suspended; ask an operator (1 host)");
    assert_string_equal(message_for(fitting), "full: too little CPU or memory is free (1 host)");
    assert_contains(message_for(large), "cannot be met: it asks for more CPU or memory than");
    must("capacity --tenant bob");
    assert_string_equal(
        json_text_at(json_array_get(json_at(last_result(), "capacity"), 0), "detail"),
        "the tenant is suspended");

    act(eight, "terminate");
    act(fitting, "terminate");
    fake_set(with_nic->user_template, "SCHED_MESSAGE", "out of service");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){0});
    fake_clock_advance(600);
    schedule();
    assert_first_boot(with_nic, "gpu01 RUNNING g6 n1");
    assert_true(fake_has(with_nic->user_template, "SCHED_MESSAGE", ""));
}

TEST(hosts_that_are_assigned_unhealthy_or_without_the_gate_get_no_gpu_vm)
{
    static const char *const troubles[][3] = {
        {"ONEFABRIC_NVSWITCH_STATE=DOWN", "ONEFABRIC_NVSWITCH_STATE=READY",
         "out of service: its NVSwitch fabric is not ready (1 host). not allowed: "},
        {"ONEFABRIC_HEALTH=DEAD", "ONEFABRIC_HEALTH=OK",
         "its NVSwitch fabric is not ready (1 host)"},
        {"ONEFABRIC_GATE=NO", "ONEFABRIC_GATE=YES", "isolation is not set up on it (1 host)"},
        {"ONEFABRIC_REPAIR=RUNNING", "ONEFABRIC_REPAIR=\"\"",
         "the host is being repaired (1 host)"},
    };

    cloud.hosts[2]->state = FAKE_HOST_DISABLED;
    must("tenant assign bob --host gpu01");

    struct fake_vm *vm = request(cloud.alice, 4, "");

    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++) {
        fake_update(&cloud.hosts[1]->base, "%s", troubles[i][0]);
        schedule();
        assert_string_equal(locate(vm), "PENDING");
        assert_contains(message_for(vm), troubles[i][2]);
        fake_update(&cloud.hosts[1]->base, "%s", troubles[i][1]);
    }
    schedule();
    assert_first_boot(vm, "gpu02 RUNNING g1 g2 g3 g4");
}

TEST(other_vms_are_scheduled_when_our_records_cannot_be_read_or_stored)
{
    struct fake_vm *vm = request(cloud.alice, 1, "");

    fake_host_add_pci(cloud.hosts[1], 0xe000, "144d:a80a:0108");
    request(cloud.alice, 0, "");
    request(cloud.alice, 0, "PCI=[VENDOR=\"144d\"]\nSCHED_REQUIREMENTS=\"ID = 1\"\n");
    refuse("one.documentpool.info");
    assert_string_equal(schedule(), "1:0 2:1");
    assert_contains(message_for(vm), "out of service: onefabric cannot read its records");
    refuse("one.document.allocate");
    assert_string_equal(schedule(), "");
    assert_contains(message_for(vm), "out of service: onefabric cannot store its records");
    assert_string_equal(locate(vm), "PENDING");
}

TEST(a_host_that_observes_is_left_to_opennebula)
{
    cloud_set_mode(0, MODE_OBSERVE);

    struct fake_vm *vm = request(cloud.alice, 2, NIC_ENTRY ON_GPU01 "CONTEXT=[NETWORK=YES]\n");

    assert_string_equal(schedule(), "0:0");
    assert_string_equal(pinning_steps(), "");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g2 n0");
    assert_null(fake_get(fake_vector(vm->base.template, "CONTEXT", 0), "SPX_VNI"));
}

TEST(a_clock_that_is_set_back_keeps_no_vm_waiting_for_a_silent_host)
{
    struct fake_vm *vm = request(cloud.alice, 2, "");

    cloud.machines[0]->monitor = stay_silent;
    fake_clock_step_real(-24 * 3600);
    schedule();
    run_hooks();
    assert_string_equal(locate(vm), "gpu01 RUNNING g1 g3");
}

TEST(nor_a_host_off_offer_whose_hidden_devices_are_gone)
{
    request(cloud.alice, 2, ON_GPU01);
    cloud.machines[0]->monitor = monitor_once;
    schedule();
    run_hooks();
    cloud.machines[0]->monitor = stay_silent;
    fake_clock_step_real(-24 * 3600);
    assert_int_equal(operate("sync"), STATUS_UNKNOWN);
    fake_clock_advance(900);
    operate("sync");
    assert_null(fake_vector(cloud.hosts[0]->base.template, "ONEFABRIC_NARROWING", 0));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SCHEDULER_TEST(vms_of_one_round_fill_a_host_at_their_first_boot),
        SCHEDULER_TEST(a_host_is_not_narrowed_where_oneds_pick_is_ours),
        SCHEDULER_TEST(
            a_dedicated_root_gets_a_partition_or_waits_where_the_host_cannot_be_narrowed),
        SCHEDULER_TEST(the_operators_addresses_are_respected_and_put_back),
        SCHEDULER_TEST(addresses_that_the_operator_sets_meanwhile_stand),
        SCHEDULER_TEST(no_report_is_fooled_by_hidden_devices_and_sync_says_so_until_they_are_back),
        SCHEDULER_TEST(a_host_whose_monitoring_is_silent_falls_back_on_repinning),
        SCHEDULER_TEST(an_input_that_is_out_of_date_deploys_nothing_twice_and_no_vm_on_hold),
        SCHEDULER_TEST(a_scheduler_that_is_killed_at_any_call_hides_no_device_and_books_none_twice),
        SCHEDULER_TEST(after_a_crash_the_stock_driver_gets_no_job_and_no_vm_that_has_started),
        SCHEDULER_TEST(small_vms_are_packed_and_a_pin_is_left_alone),
        SCHEDULER_TEST(a_vm_is_told_whether_the_cloud_is_full_broken_or_forbidden),
        SCHEDULER_TEST(hosts_that_are_assigned_unhealthy_or_without_the_gate_get_no_gpu_vm),
        SCHEDULER_TEST(other_vms_are_scheduled_when_our_records_cannot_be_read_or_stored),
        SCHEDULER_TEST(a_host_that_observes_is_left_to_opennebula),
        SCHEDULER_TEST(a_clock_that_is_set_back_keeps_no_vm_waiting_for_a_silent_host),
        SCHEDULER_TEST(nor_a_host_off_offer_whose_hidden_devices_are_gone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
