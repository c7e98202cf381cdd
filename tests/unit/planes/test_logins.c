/* The budget of logins to a leaf, while the clock jumps and while someone loops. */
#include "planes/ethernet/pace.h"
#include "unit/planes/findings.h"
#include "util/location.h"

#define LEAF (cloud.leaves[0])
#define ADDRESS "192.0.2.21"
#define PACED "leaf_logins_per_minute = 50\n"
#define LOOPS 40 /* More than a burst. */

static gint64 mark;

/* Since the last call. */
static int
waited_ms(void)
{
    gint64 before = mark;

    mark = clock_monotonic();
    return (int)((mark - before) / 1000);
}

static void
log_in(int times)
{
    for (int i = 0; i < times; i++) {
        assert_true(pace_login(cloud.settings, ADDRESS, NULL, deadline_in(300), NULL));
    }
}

TEST(a_clock_that_is_set_back_or_forward_changes_no_turn)
{
    cloud_configure(PACED);

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    fake_clock_step_real(-600);
    waited_ms();
    cloud_halt(vm, "POWEROFF");
    cloud_run(cloud.bob, 1, "nic0");
    assert_fabric("gpu02: nic0=bob");
    assert_in_range(waited_ms(), 0, 1000);

    log_in(25);
    fake_clock_step_real(1200);
    waited_ms();
    log_in(1);
    assert_in_range(waited_ms(), 2400, 2600);
}

TEST(a_budget_of_the_last_release_or_from_before_a_reboot_delays_nothing)
{
    g_autofree char *old = location_expand(FRONTEND_STATE_DIR "/logins/" ADDRESS);
    gint64 due = clock_real() + 600 * (gint64)G_USEC_PER_SEC;

    cloud_configure(PACED);
    fake_clock_advance(86400);
    log_in(LOOPS);
    assert_true(g_file_set_contents(old, (char *)&due, sizeof due, NULL));
    fake_clock_start();
    waited_ms();
    log_in(25);
    assert_int_equal(waited_ms(), 0);
}

static void
add_waits(void *waits)
{
    ((int *)waits)[fake_machine_is_locked(cloud.machines[0])] += waited_ms();
}

/* Bob's boot on that host, its parking and a command each get their login at once. */
static void
assert_others_do_not_wait(int host)
{
    waited_ms();

    struct fake_vm *vm = cloud_run(cloud.bob, host, "nic2");

    assert_string_equal(cloud_port(host, 2), "bob");
    cloud_halt(vm, "DONE");
    assert_string_equal(cloud_port(host, 2), "parked");
    log_in(1);
    assert_in_range(waited_ms(), 0, 1000);
}

TEST(a_host_that_loops_on_a_tenants_vm_slows_only_itself)
{
    cloud_configure(PACED);

    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic0");
    int waits[2] = {0}; /* Without the host's lock, and with it. */

    fake_clock_on_sleep(add_waits, waits);
    waited_ms();
    for (int i = 0; i < LOOPS; i++) {
        assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    }
    fake_clock_on_sleep(NULL, NULL);
    assert_true(waits[false] > 30000);
    assert_in_range(waits[true], 0, 2500);
    assert_others_do_not_wait(1);
}

TEST(a_tenant_who_loops_on_all_hosts_slows_only_itself_and_is_parked)
{
    struct fake_vm *vms[CLOUD_HOSTS];

    cloud_configure(PACED);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        vms[host] = cloud_run(cloud.alice, host, "nic0");
    }
    for (int i = 0; i < LOOPS + 8; i++) {
        assert_int_equal(cloud_state_hook(vms[i % CLOUD_HOSTS]), STATUS_OK);
    }
    assert_others_do_not_wait(0);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        cloud_halt(vms[host], "POWEROFF");
    }
    assert_fabric("");
}

/* The operator's commands take each login as soon as it could be spared. */
static void
use_up_what_is_spare(void *unused G_GNUC_UNUSED)
{
    fake_clock_on_sleep(NULL, NULL);
    while (pace_login(cloud.settings, ADDRESS, NULL, clock_monotonic(), NULL)) {
    }
    fake_clock_on_sleep(use_up_what_is_spare, NULL);
}

TEST(without_a_share_a_boot_is_refused_but_a_port_is_parked)
{
    cloud_configure("leaf_logins_per_minute = 20\nsync_timeout = 30\n");

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    for (int i = 0; i < LOOPS && cloud_hook(vm, EVENT_START) == STATUS_OK; i++) {
        use_up_what_is_spare(NULL);
    }

    const struct finding *finding = cloud.report->pdata[0];

    assert_contains(finding->detail, "has used up its share");
    cloud_halt(vm, "POWEROFF");
    assert_fabric("");
}

TEST(a_burst_of_one_tenant_is_as_fast_as_the_leaf_allows)
{
    struct fake_vm *vms[CLOUD_HOSTS];

    for (int host = 0; host < CLOUD_HOSTS; host++) {
        vms[host] = cloud_run(cloud.alice, host, "nic0");
    }
    cloud_configure(PACED);
    fake_clock_advance(60);
    waited_ms();
    log_in(32);

    int least = waited_ms();

    fake_clock_advance(120);
    waited_ms();
    for (int i = 0; i < 32; i++) {
        assert_int_equal(cloud_hook(vms[i % CLOUD_HOSTS], EVENT_START), STATUS_OK);
    }
    assert_int_equal(waited_ms(), least);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSACTION_TEST(a_clock_that_is_set_back_or_forward_changes_no_turn),
        TRANSACTION_TEST(a_budget_of_the_last_release_or_from_before_a_reboot_delays_nothing),
        TRANSACTION_TEST(a_host_that_loops_on_a_tenants_vm_slows_only_itself),
        TRANSACTION_TEST(a_tenant_who_loops_on_all_hosts_slows_only_itself_and_is_parked),
        TRANSACTION_TEST(without_a_share_a_boot_is_refused_but_a_port_is_parked),
        TRANSACTION_TEST(a_burst_of_one_tenant_is_as_fast_as_the_leaf_allows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
