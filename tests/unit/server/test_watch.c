/* The daemon's watch: what it skips, what it still sees, and that a device that hangs holds up
 * nothing else. */
#include "client.h"

#include "util/program.h"

#define LEAF_0 "192.0.2.21"
#define LEAF_1 "192.0.2.22"
#define WIDE "vni_pool = 10000-10999\nmax_removal_percent = 100\n"
#define REPORT WIDE "background_sync = report"

/* Only for a test that has failed; nothing here waits for the time to pass. */
#define PATIENCE_SECONDS 300

/* ---- Devices that hang for as long as the test says, while the fake clock stands still. ---- */

static GMutex mutex;
static GCond thawed;
static const void *frozen;
static const char *frozen_call; /* Or NULL for all. */
static int waiters;
static bool new_calls_pass;

static void
wait_if_frozen(const void *device, const char *call)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);

    if (new_calls_pass) {
        return;
    }
    while (frozen == device && (!frozen_call || g_str_equal(call, frozen_call))) {
        waiters++;
        g_cond_wait(&thawed, &mutex);
        waiters--;
    }
}

static void
before_leaf_call(struct fake_leaf *leaf, const char *call, void *data G_GNUC_UNUSED)
{
    wait_if_frozen(leaf, call);
}

static void
before_host_call(struct fake_machine *host, const char *action, void *data G_GNUC_UNUSED)
{
    wait_if_frozen(host, action);
}

/* NULL thaws. */
static void
freeze(const void *device, const char *call)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);

    frozen = device;
    frozen_call = call;
    new_calls_pass = false;
    g_cond_broadcast(&thawed);
}

/* Those that wait go on waiting. */
static void
let_new_calls_pass(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);

    new_calls_pass = true;
}

static int
count_waiters(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);

    return waiters;
}

static int
setup(void **state)
{
    client_setup(state);
    fake_hosts_before_call(before_host_call, NULL);
    for (int i = 0; i < CLOUD_LEAVES; i++) {
        fake_leaf_before_call(cloud.leaves[i], before_leaf_call, NULL);
    }
    cloud_run(cloud.alice, 0, "gpu1-4 nic0 nic1 alice-net");
    cloud_run(cloud.bob, 1, "gpu1-4 nic0 nic1 bob-net");
    return 0;
}

static int
teardown(void **state)
{
    freeze(NULL, NULL);
    return client_teardown(state);
}

#define WATCH_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

#define repeat_until(condition, step)                                                              \
    for (gint64 limit = g_get_monotonic_time() + (gint64)PATIENCE_SECONDS * G_USEC_PER_SEC;        \
         !(condition); step) {                                                                     \
        assert_true(g_get_monotonic_time() < limit);                                               \
    }
#define step_until(condition) repeat_until(condition, background_step(api->background))

/* The second survey confirms the first, and the next look finds nothing new. */
static void
serve_until_quiet(const char *settings)
{
    serve(settings);
    for (int i = 0; i < 3; i++) {
        next_round();
    }
}

static const json_t *
component(const char *name)
{
    return find_by(json_at(get(V1 "/health"), "components"), "name", name);
}

static bool
has_status(const char *name, const char *status)
{
    return g_strcmp0(json_text_at(component(name), "status"), status) == 0;
}

static bool
isolation_is(const char *status)
{
    return g_str_equal(json_text_at(get(V1 "/health"), "isolation/status"), status);
}

static void
plant_leak(void)
{
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(2, 0), "spx10100", NULL, true);
}

/* Begins a period in which the device hangs, and lets so much of it pass. */
static void
hang_for(const void *device, const char *call, int seconds)
{
    freeze(device, call);
    fake_clock_advance(api->settings->sync_interval);
    step_until(count_waiters() > 0);
    fake_clock_advance(seconds);
}

/* ---- What is skipped. ---- */

TEST(a_quiet_period_asks_each_device_twice_and_logs_in_to_no_leaf)
{
    serve_until_quiet(WIDE);

    struct fake_leaf_counts before = fake_leaf_counts(cloud.leaves[0]);
    int host_calls = cloud.machines[0]->calls;
    int host_readings = fake_oned_count("one.host.info");
    const char *time = members(get(V1 "/findings"), "time");

    assert_members(next_round(), "status isolation/status", "ok isolated");
    assert_string_not_equal(members(get(V1 "/findings"), "time"), time);
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, before.logins);
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).calls, before.calls + 2);
    assert_int_equal(cloud.machines[0]->calls, host_calls + 2);
    assert_int_equal(fake_oned_count("one.host.info"), host_readings);
}

TEST(a_full_reading_logs_in_anew_and_surveys_all)
{
    serve_until_quiet(WIDE "full_read_interval = 240");

    int logins = fake_leaf_counts(cloud.leaves[0]).logins;
    int host_readings = fake_oned_count("one.host.info");

    next_round();
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, logins);
    next_round();
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, logins + 1);
    assert_int_equal(fake_oned_count("one.host.info"), host_readings + CLOUD_HOSTS);
}

/* ---- What is seen all the same. ---- */

static void
move_port_behind_nvues_back(void)
{
    fake_leaf_edit_kernel(cloud.leaves[0], "{'interface':{'swp2s0':{'vrf':'spx10100'}}}");
}

static void
add_route_between_tenants(void)
{
    fake_leaf_add_output(cloud.leaves[0], FAKE_LEAF_ROUTES,
                         "default via 10.9.9.9 dev swp2s0 table spx10100 proto static\n");
}

static void
pull_cable(void)
{
    fake_leaf_set_cable(cloud.leaves[0], cloud_port_name(0, 0), false);
}

static void
activate_partition(void)
{
    ((struct partition *)(void *)cloud.machines[2]->board->partitions->data)->active = true;
}

static void
join_gpus_in_the_switches(void)
{
    cloud.machines[0]->stray_routes = MODULE_BIT(4) | MODULE_BIT(5);
}

static void
kill_fabric_manager(void)
{
    cloud.machines[0]->fabric_manager_down = "it has stopped";
}

static void
stop_enforcing(void)
{
    cloud.machines[0]->facts->mode = MODE_OBSERVE;
}

static void
end_vm_in_oned(void)
{
    fake_vm_put(fake_find(FAKE_VM, 0), NULL, "DONE");
}

static void
give_vm_to_bob(void)
{
    ((struct fake_object *)fake_find(FAKE_VM, 0))->uid = cloud.bob;
}

static void
suspend_tenant_in_oned(void)
{
    fake_update(cloud_tenant("alice"), "ONEFABRIC_FORMAT=2\nONEFABRIC_STATE=suspended");
}

static void
give_vnet_bobs_vni(void)
{
    fake_update(fake_find_named(FAKE_VNET, "alice-net"), "SPX_VNI=%d", CLOUD_BOB_VNI);
}

static void
edit_wiring_in_template(void)
{
    fake_update(&cloud.hosts[2]->base, "SPX_NIC=[SHORT_ADDRESS=\"18:00.0\",SPX_NIC_IP=\"10.7.0.0\","
                                       "SPX_LEAF_IP=\"" LEAF_0 "\",SPX_LEAF_PORT=\"swp9s0\"]");
}

static void
change_settings(void)
{
    cloud_configure(REPORT "\nisolating_acls = keep-apart");
}

static void
stop_nvued(void)
{
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.nvued_stopped = true});
}

static void
unplug_host(void)
{
    cloud.machines[1]->unreachable = true;
}

static void
add_pkey_member(void)
{
    fake_fabric_add_member(cloud.fabric, CLOUD_ALICE_PKEY, CLOUD_GUID(2, 0));
}

static json_t *
verdicts_of(const json_t *result)
{
    return keep_json(excerpt(
        result, (const char *[]){"status", "findings", "not_covered", "tenants", "proof", NULL}));
}

static void
check_agrees_with_verify(void **state, void (*mischief)(void))
{
    teardown(state);
    setup(state);
    if (mischief == add_pkey_member) {
        cloud_add_fabric(FAKE_OPENSM);
    }
    serve_until_quiet(REPORT);

    json_t *before = verdicts_of(get(V1 "/findings"));

    mischief();
    next_round();

    json_t *after = verdicts_of(get(V1 "/findings"));

    assert_same_json(after, verdicts_of(json_at(typed("verify --json"), "result")));
    assert_false(json_equal(before, after));
}

TEST(after_any_change_the_next_period_says_what_verify_says)
{
    static void (*const mischiefs[])(void) = {
        plant_leak,
        move_port_behind_nvues_back,
        add_route_between_tenants,
        pull_cable,
        activate_partition,
        join_gpus_in_the_switches,
        kill_fabric_manager,
        stop_enforcing,
        end_vm_in_oned,
        give_vm_to_bob,
        suspend_tenant_in_oned,
        give_vnet_bobs_vni,
        edit_wiring_in_template,
        change_settings,
        stop_nvued,
        unplug_host,
        add_pkey_member,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(mischiefs); i++) {
        print_message("Change %zu\n", i);
        check_agrees_with_verify(state, mischiefs[i]);
    }
}

TEST(a_fault_that_comes_back_just_as_it_was_is_repaired_again)
{
    serve_until_quiet(WIDE);
    for (int i = 0; i < 3; i++) {
        activate_partition();
        assert_members(next_round(), "isolation/status", "isolated");

        g_autofree char *active = fake_machine_active_partitions(cloud.machines[2]);

        assert_string_equal(active, "");
    }
}

TEST(the_brake_sees_the_plans_of_all_groups_together)
{
    /* Hosts 0 and 1 share no leaf with host 2. */
    cloud_run(cloud.alice, 2, "nic1 nic3");
    assert_members(typed("wiring remove --host 2 --device 0000:18:00.0 --yes --json"), "exit", "0");
    assert_members(typed("wiring remove --host 2 --device 0000:1a:00.0 --yes --json"), "exit", "0");
    serve_until_quiet("max_removal_percent = 50");
    for (int id = 1; id <= 2; id++) {
        fake_machine_stop_domain(cloud.machines[id], id);
        fake_vm_put(fake_find(FAKE_VM, id), NULL, "DONE");
    }

    const char *before = cloud_fabric();

    next_round();
    assert_contains(members(component("background"), "detail"), "would take 4 of 6");
    assert_string_equal(cloud_fabric(), before);
}

/* ---- Health. ---- */

TEST(a_leaf_with_a_dead_nvued_is_not_ok_beside_its_findings)
{
    serve_until_quiet(WIDE);
    stop_nvued();
    assert_members(next_round(), "status isolation/status", "degraded not proved");
    assert_members(component(LEAF_1), "status age", "degraded 60");
    assert_members(component(LEAF_0), "status age", "ok 0");
    assert_members(typed("status --json"), "exit", "3");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){0});
    assert_members(next_round(), "status isolation/status", "ok isolated");
    assert_members(typed("status --json"), "exit", "0");
}

static enum fake_call_fault
list_no_vms(const char *method, void *data G_GNUC_UNUSED)
{
    fake_oned.empty_pools = g_str_has_prefix(method, "one.vmpool.");
    return FAKE_ANSWER;
}

TEST(nothing_is_proved_while_oned_leaves_vms_out_of_its_list)
{
    serve_until_quiet(REPORT);
    fake_oned.before_call = list_no_vms;
    assert_members(next_round(), "isolation/status", "not proved");
    assert_members(typed("verify --json"), "exit", "3");
}

TEST(a_leaf_that_answers_the_look_but_not_the_survey_is_not_ok)
{
    serve(WIDE);
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.error_at = 4});
    assert_members(next_round(), "status isolation/status", "degraded not proved");
    assert_members(component(LEAF_1), "status age", "degraded 0");
}

TEST(a_host_that_does_not_answer_is_not_ok_whatever_its_probe_last_said)
{
    serve_until_quiet(WIDE);
    unplug_host();
    next_round();
    assert_members(component("gpu02"), "status age", "degraded 60");
    assert_column(json_at(get(V1 "/hosts"), "hosts"), "status", "ok unknown ok");
    assert_column(json_at(get(V1 "/hosts"), "hosts"), "age", "0 60 0");
}

TEST(a_clock_that_is_set_back_keeps_no_old_findings_fresh)
{
    serve_until_quiet(WIDE);
    fake_clock_step_real(-3600);
    fake_clock_advance(600);
    assert_members(get(V1 "/health"), "status isolation/status", "degraded not proved");
    assert_members(next_round(), "status isolation/status", "ok isolated");
}

/* ---- Devices that hang. ---- */

TEST(a_leaf_that_hangs_shows_within_the_connect_timeout_and_is_ok_once_it_answers)
{
    serve_until_quiet(WIDE);
    hang_for(cloud.leaves[1], NULL, api->settings->connect_timeout + 1);
    step_until(has_status(LEAF_1, "degraded"));
    assert_true(isolation_is("not proved"));
    assert_contains(members(component(LEAF_1), "detail"), "no answer within 10 s");
    assert_members(component(LEAF_1), "age", "71");
    freeze(NULL, NULL);
    step_until(isolation_is("isolated") && has_status(LEAF_1, "ok"));
}

TEST(a_leak_shows_a_tenth_of_a_period_after_its_look_while_another_leaf_hangs)
{
    serve_until_quiet(REPORT);
    plant_leak();
    hang_for(cloud.leaves[1], NULL, api->settings->sync_interval / 10 + 1);
    step_until(isolation_is("not isolated"));
    assert_members(component(LEAF_1), "status", "degraded");
}

static void
check_repairs_beside(const void *device, const char *call)
{
    serve_until_quiet(WIDE);
    hang_for(device, call, api->settings->connect_timeout + 1);
    step_until(isolation_is("not proved"));
    for (int period = 0; period < 2; period++) {
        plant_leak();
        fake_clock_advance(api->settings->sync_interval);
        step_until(g_str_equal(cloud_port(2, 0), "parked"));
    }
    assert_true(count_waiters() > 0);
}

TEST(leaks_are_closed_while_another_leaf_hangs)
{
    check_repairs_beside(cloud.leaves[1], NULL);
}

TEST(leaks_are_closed_while_a_hosts_libvirt_hangs)
{
    check_repairs_beside(cloud.machines[0], "inspect");
}

TEST(leaks_are_closed_while_a_service_vm_hangs)
{
    check_repairs_beside(cloud.machines[0], "audit");
}

static int
count_logged_leaks(const char *tenant)
{
    g_autoptr(json_t) records =
        cloud_audit(json_pack("{s:s, s:s}", "action", "leak", "tenant", tenant));

    return (int)json_array_size(records);
}

static const char *
last_seen(const char *tenant)
{
    const json_t *report =
        json_at(typed(keep_printf("report --tenant %s --json", tenant)), "result");
    const json_t *incidents = json_at(report, "incidents");

    assert_int_equal(json_array_size(incidents), 1);
    return g_intern_string(json_text_at(json_array_get(incidents, 0), "ended_after"));
}

/* The lasting leak on the leaf makes the daemon conclude before it has read the rack again. */
TEST(a_leak_that_has_ended_is_not_seen_again_in_the_last_periods_findings)
{
    struct fake_nmxc *rack = cloud_add_rack(2);
    guint64 unwired = fake_nmxc_uid(rack, 1, 1);
    fake_template_t *rows = cloud_tray(0, 1)->base.template;

    fake_remove_vector(rows, fake_vector(rows, "ONEFABRIC_NVLINK_GPU", 0));
    cloud_approve_wiring(cloud_tray(0, 1));
    cloud_run_on(cloud.bob, cloud_tray(0, 0), "gb1");
    serve_until_quiet(REPORT);
    plant_leak();
    fake_nmxc_move(rack, unwired, CLOUD_BOB_PARTITION);
    next_round();
    fake_nmxc_move(rack, unwired, 0);
    typed("verify --json");
    fake_clock_advance(1);

    int logged = count_logged_leaks("bob");
    const char *seen = last_seen("bob");
    const char *lasting = last_seen("alice");

    assert_true(logged > 0);
    freeze(fake_hosts_find("rack1-tray00"), NULL);
    fake_clock_advance(api->settings->sync_interval);
    step_until(count_waiters() > 0 && !g_str_equal(last_seen("alice"), lasting));
    freeze(NULL, NULL);
    next_round();
    assert_int_equal(count_logged_leaks("bob"), logged);
    assert_string_equal(last_seen("bob"), seen);
}

static bool
status_has_planted_leak(void)
{
    return strstr(column(json_at(typed("status --json"), "result/leaks"), "found"), "spx10100");
}

/* A leak in the rack makes the daemon conclude before it has read the leaf again. */
TEST(a_leak_that_verify_has_found_outlasts_the_daemons_older_report)
{
    struct fake_nmxc *rack = cloud_add_rack(2);

    cloud_run_on(cloud.bob, cloud_tray(0, 0), "gb1");
    serve_until_quiet(REPORT);
    fake_clock_advance(1);
    plant_leak();
    typed("verify --json");
    assert_true(status_has_planted_leak());

    fake_nmxc_move(rack, fake_nmxc_uid(rack, 1, 1), CLOUD_BOB_PARTITION);
    hang_for(cloud.leaves[0], NULL, 0);
    step_until(isolation_is("not isolated"));
    assert_true(status_has_planted_leak());

    freeze(NULL, NULL);
    next_round();
    assert_members(typed("sync --yes --json"), "exit", "0");
    assert_false(status_has_planted_leak());
}

TEST(the_daemon_takes_a_leak_off_the_record_that_has_gone_since_verify_found_it)
{
    serve_until_quiet(WIDE);
    plant_leak();
    typed("verify --json");
    assert_true(status_has_planted_leak());
    assert_members(next_round(), "isolation/status", "isolated");
    assert_false(status_has_planted_leak());
}

TEST(a_leak_that_was_not_read_stays_on_record_beside_another_fault)
{
    plant_leak();
    typed("verify --json");
    assert_true(status_has_planted_leak());
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});
    fake_leaf_set_port(cloud.leaves[1], cloud_port_name(2, 1), "default", NULL, true);
    assert_members(typed("verify --json"), "exit", "1");
    assert_true(status_has_planted_leak());

    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){0});
    assert_members(typed("sync --yes --json"), "exit", "0");
    assert_false(status_has_planted_leak());
}

TEST(a_survey_that_hangs_on_a_leaf_is_left_behind)
{
    serve_until_quiet(REPORT);
    plant_leak();
    hang_for(cloud.leaves[1], "GET /interface", 0);
    freeze(cloud.leaves[1], NULL);
    fake_clock_advance(api->settings->sync_interval);
    step_until(count_waiters() == 2);
    fake_clock_advance(api->settings->connect_timeout + 1);
    step_until(isolation_is("not isolated"));
}

/* ---- Links. ---- */

#define LEAF_0_IS_JUST_READ "age_seconds{kind=\"leaf\",name=\"" LEAF_0 "\"} 0\n"

#define step_links_until(condition) repeat_until(condition, link_reading_step(&api->links))

static bool
metrics_have(const char *line)
{
    return strstr(ask("GET", "/metrics")->text, line);
}

TEST(a_reading_of_the_links_logs_in_to_no_leaf_and_takes_no_lock)
{
    serve_until_quiet(WIDE);

    struct fake_leaf_counts before = fake_leaf_counts(cloud.leaves[0]);

    freeze(cloud.leaves[0], "lock");
    read_links();
    read_links();
    assert_true(metrics_have("link_reading_ok{kind=\"leaf\",name=\"" LEAF_0 "\"} 1"));
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, before.logins);

    /* Nothing more is asked within the interval. */
    before = fake_leaf_counts(cloud.leaves[0]);
    next_round();
    assert_false(link_reading_step(&api->links));
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).calls, before.calls + 2);
}

TEST(a_reading_of_the_links_waits_for_a_check_but_not_for_ever)
{
    serve_until_quiet(WIDE);
    hang_for(cloud.machines[0], "inspect", 0);
    assert_false(link_reading_step(&api->links));
    fake_clock_advance(api->settings->link_interval / 2);
    assert_true(link_reading_step(&api->links));
}

TEST(a_reading_that_hangs_holds_up_no_other_leafs_links_and_no_repair)
{
    serve_until_quiet(WIDE);
    read_links();
    read_links();
    fake_clock_advance(api->settings->link_interval);
    freeze(cloud.leaves[1], NULL);
    step_links_until(count_waiters() && metrics_have(LEAF_0_IS_JUST_READ));
    let_new_calls_pass();
    plant_leak();
    for (int period = 0; period < 6; period++) {
        fake_clock_advance(api->settings->link_interval);
        run_round();
        step_links_until(metrics_have(LEAF_0_IS_JUST_READ));
    }
    assert_string_equal(cloud_port(2, 0), "parked");
    assert_int_equal(count_waiters(), 1);
    assert_true(metrics_have("link_reading_ok{kind=\"leaf\",name=\"" LEAF_0 "\"} 1"));
    assert_true(metrics_have("link_reading_ok{kind=\"leaf\",name=\"" LEAF_1 "\"} 0"));
    assert_true(metrics_have("onefabric_links{state=\"ok\"} 3\n"));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        WATCH_TEST(a_quiet_period_asks_each_device_twice_and_logs_in_to_no_leaf),
        WATCH_TEST(a_full_reading_logs_in_anew_and_surveys_all),
        WATCH_TEST(after_any_change_the_next_period_says_what_verify_says),
        WATCH_TEST(a_fault_that_comes_back_just_as_it_was_is_repaired_again),
        WATCH_TEST(the_brake_sees_the_plans_of_all_groups_together),
        WATCH_TEST(a_leaf_with_a_dead_nvued_is_not_ok_beside_its_findings),
        WATCH_TEST(nothing_is_proved_while_oned_leaves_vms_out_of_its_list),
        WATCH_TEST(a_leaf_that_answers_the_look_but_not_the_survey_is_not_ok),
        WATCH_TEST(a_host_that_does_not_answer_is_not_ok_whatever_its_probe_last_said),
        WATCH_TEST(a_clock_that_is_set_back_keeps_no_old_findings_fresh),
        WATCH_TEST(a_leaf_that_hangs_shows_within_the_connect_timeout_and_is_ok_once_it_answers),
        WATCH_TEST(a_leak_shows_a_tenth_of_a_period_after_its_look_while_another_leaf_hangs),
        WATCH_TEST(leaks_are_closed_while_another_leaf_hangs),
        WATCH_TEST(leaks_are_closed_while_a_hosts_libvirt_hangs),
        WATCH_TEST(leaks_are_closed_while_a_service_vm_hangs),
        WATCH_TEST(a_survey_that_hangs_on_a_leaf_is_left_behind),
        WATCH_TEST(a_leak_that_verify_has_found_outlasts_the_daemons_older_report),
        WATCH_TEST(a_leak_that_was_not_read_stays_on_record_beside_another_fault),
        WATCH_TEST(the_daemon_takes_a_leak_off_the_record_that_has_gone_since_verify_found_it),
        WATCH_TEST(a_leak_that_has_ended_is_not_seen_again_in_the_last_periods_findings),
        WATCH_TEST(a_reading_of_the_links_logs_in_to_no_leaf_and_takes_no_lock),
        WATCH_TEST(a_reading_of_the_links_waits_for_a_check_but_not_for_ever),
        WATCH_TEST(a_reading_that_hangs_holds_up_no_other_leafs_links_and_no_repair),
    };

    program_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
