/* The background sync, health and metrics. */
#include "client.h"
#include "suites.h"

#include "fake/hosts/cleaning.h"
#include "util/file.h"

#define FOREIGN_PKEY 0x70

static const char *
unwell(const json_t *health)
{
    json_t *words = keep_json(json_array());
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (json_at(health, "components"), index, item) {
        if (!g_str_equal(json_text_at(item, "status"), "ok")) {
            json_array_append_new(words, json_pack("{s:s}", "text", members(item, "name status")));
        }
    }
    return column(words, "text");
}

#define assert_metric(line) assert_contains(ask("GET", "/metrics")->text, "\nonefabric_" line "\n")

static json_t *
logged(const char *action)
{
    return keep_json(cloud_audit(json_pack("{s:s, s:o}", "action", action, "actor",
                                           json_sprintf("onefabricd@%s", g_get_host_name()))));
}

/* A free NIC and a free HCA join alice's networks, and another HCA somebody else's PKey. */
static void
plant_drift(void)
{
    cloud_add_fabric(FAKE_UFM);
    cloud_run(cloud.alice, 0, "nic0 hca0");
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(1, 0), "spx10100", NULL, true);
    fake_fabric_add_member(cloud.fabric, CLOUD_ALICE_PKEY, CLOUD_GUID(1, 0));
    fake_fabric_add_member(cloud.fabric, FOREIGN_PKEY, CLOUD_GUID(2, 0));
}

TEST(drift_is_repaired_by_the_next_round)
{
    plant_drift();
    serve("max_removal_percent = 100\nvni_pool = 10000-10199\npkey_pool = 0x0001-0x0101");
    assert_members(get(V1 "/health"), "leader isolation/status isolation/time",
                   "false not proved null");

    json_t *health = next_round();

    assert_members(health, "status leader isolation/status", "ok true isolated");
    assert_string_equal(cloud_port(1, 0), "parked");
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(1, 0)), 0);
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(2, 0)), FOREIGN_PKEY);
    assert_metric("repairs_total{verdict=\"leak\"} 2");
    assert_metric("isolation_proved 1");
    assert_int_equal(json_array_size(logged("change")), 2);
    assert_column(json_at(health, "pools"), "name", "vni_pool pkey_pool");
    assert_column(json_at(health, "pools"), "used", "1 2");
    assert_members(get(V1 "/reports"), "days", "[\"2026-03-01\"]");

    next_round();
    assert_column(logged("foreign"), "device", "ib pkey 0x0070 0xa088c20300010200");
    assert_members(get(V1 "/reports/2026-03-01"), "time", members(health, "isolation/time"));
}

TEST(the_background_sync_never_passes_the_brake)
{
    cloud_run(cloud.alice, 0, "nic0");
    for (int host = 1; host < CLOUD_HOSTS; host++) {
        for (int nic = 0; nic < CLOUD_NICS; nic++) {
            fake_leaf_set_port(cloud.leaves[nic % CLOUD_LEAVES], cloud_port_name(host, nic),
                               "spx10100", NULL, true);
        }
    }
    serve("max_removal_percent = 10");

    json_t *health = next_round();

    assert_members(health, "status isolation/status", "fault not isolated");
    assert_string_equal(unwell(health), "background degraded");
    assert_string_not_equal(cloud_port(1, 0), "parked");
}

TEST(drift_can_be_only_reported_and_what_is_away_is_degraded)
{
    plant_drift();
    serve("background_sync = report\naudit_keep_days = 1");
    for (int day = 1; day <= 4; day++) {
        file_replace(
            keep_printf("%s/onefabric-verify-2001-01-0%d.json", cloud.settings->audit_dir, day),
            "{}", NULL);
    }

    int applies = cloud_applies();

    assert_members(next_round(), "status isolation/status", "fault not isolated");
    assert_metric("findings{verdict=\"leak\"} 2");
    /* The clock may be wrong, so only what was too old before its jump goes. */
    assert_members(get(V1 "/reports"), "days",
                   "[\"2026-03-01\",\"2001-01-04\",\"2001-01-03\",\"2001-01-02\"]");

    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.down = true});
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});

    json_t *health = next_round();

    assert_string_equal(unwell(health), "192.0.2.21 degraded ib degraded");
    assert_members(health, "status isolation/status", "degraded not proved");
    assert_metric("component_up{kind=\"fabric\",name=\"ib\"} 0");
    assert_column(json_at(json_array_get(json_at(get(V1 "/hosts"), "hosts"), 0), "ports"), "link",
                  "null null null null unknown unknown");

    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){0});
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){0});
    assert_members(next_round(), "isolation/findings/leak", "2");
    assert_int_equal(cloud_applies(), applies);
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(1, 0)), CLOUD_ALICE_PKEY);
    assert_int_equal(json_array_size(logged("drift")), 2);
}

TEST(a_dead_fabric_manager_and_a_full_pool_show)
{
    fake_update(&cloud.hosts[1]->base,
                "ONEFABRIC_NVSWITCH_STATE=\"DOWN\"\nONEFABRIC_HEALTH=\"ERROR\"");
    serve("vni_pool = 10100-10100");
    assert_string_equal(unwell(next_round()), "gpu02 fault vni_pool degraded");
    assert_metric("fabric_manager_up{host=\"gpu01\"} 1");
    assert_metric("fabric_manager_up{host=\"gpu02\"} 0");
    assert_metric("pool_used{pool=\"vni_pool\"} 1");
}

TEST(an_idle_tray_without_wiring_is_not_proved)
{
    cloud_add_rack(1);
    fake_set(cloud_tray(0, 0)->base.template, "ONEFABRIC_NVLINK_GPU", NULL);
    cloud_approve_wiring(cloud_tray(0, 0));

    const json_t *health = next_round();

    assert_members(health, "isolation/status", "not proved");
    assert_contains(unwell(health), "rack1-tray00 degraded");
}

TEST(a_racks_drift_is_repaired_and_its_factory_reset_is_a_fault)
{
    struct fake_nmxc *rack = cloud_add_rack(2);

    cloud_run_on(cloud.alice, cloud_tray(0, 0), "gb1");
    fake_nmxc_create(rack, 1003, "theirs", 0, false);
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 1, 1), CLOUD_ALICE_PARTITION);
    serve("max_removal_percent = 100");
    assert_members(next_round(), "status isolation/status", "ok isolated");
    assert_string_equal(fake_nmxc_partitions(rack), "1001: 0.1; 1003:");
    assert_metric("repairs_total{verdict=\"leak\"} 1");
    assert_metric("pool_used{pool=\"nvlink_partition_pool\"} 3");

    fake_nmxc_factory_reset(rack, false);
    assert_contains(unwell(next_round()), "rack1 fault");
    assert_metric("isolation_proved 0");
    assert_int_equal(fake_nmxc_partition_of(rack, fake_nmxc_uid(rack, 0, 1)), FAKE_NMXC_DEFAULT);
}

TEST(a_host_that_does_not_enforce_shows)
{
    fake_update(&cloud.hosts[0]->base, "ONEFABRIC_MODE=\"enforce\"");
    fake_update(&cloud.hosts[1]->base, "ONEFABRIC_MODE=\"off\"");
    serve("");
    next_round();
    assert_metric("host_enforcing{host=\"gpu01\"} 1");
    assert_metric("host_enforcing{host=\"gpu02\"} 0");
}

TEST(a_host_that_is_offline_is_not_called_well)
{
    cloud_run(cloud.alice, 1, "nic0");
    cloud_run(cloud.bob, 1, "nic2");
    cloud.hosts[1]->state = FAKE_HOST_OFFLINE;
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(1, 0), "spx10200", NULL, true);
    serve("background_sync = report");

    json_t *health = next_round();

    assert_members(health, "status isolation/status", "fault not isolated");
    assert_string_equal(unwell(health), "gpu02 degraded");
    assert_metric("isolation_proved 0");
    assert_metric("component_up{kind=\"host\",name=\"gpu02\"} 0");
    assert_members(get(V1 "/reports/2026-03-01"), "status", "fault");
    assert_members(get("/fabrics/ethernet/available_servers"), "availableGPUs",
                   "[\"gpu01\",\"gpu03\"]");
}

static enum fake_call_fault
refuse_raft(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_equal(method, "one.zone.raftstatus") ? FAKE_REFUSE : FAKE_ANSWER;
}

TEST(a_daemon_that_cannot_ask_who_leads_is_not_well)
{
    assert_members(next_round(), "status leader", "ok true");
    fake_oned.before_call = refuse_raft;
    assert_members(next_round(), "status leader isolation/status", "degraded false not proved");
}

TEST(a_follower_is_well_without_knowing_the_fabrics)
{
    next_round();
    fake_oned.zone.servers = 3;
    fake_oned.zone.leader = 1;

    int logins = fake_leaf_counts(cloud.leaves[0]).logins;

    assert_members(next_round(), "status leader isolation/status", "ok false not proved");
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, logins);
    assert_metric("leader 0");
    assert_null(strstr(ask("GET", "/metrics")->text, "isolation_proved"));
}

TEST(a_missed_cleaning_is_started_and_its_failure_is_counted)
{
    fake_cleaning_configure(cloud.machines[0], cloud.directory, "clean_command = /bin/false");
    cloud_halt(cloud_run(cloud.alice, 0, "nic0"), "DONE");
    next_round();
    assert_metric("devices_held_back 0");
    assert_int_equal(fake_cleaning_finish(cloud.machines[0]), 1);
    next_round();
    assert_metric("devices_held_back 1");
}

TEST(findings_that_are_too_old_are_not_believed)
{
    serve("sync_interval = 60\nsync_timeout = 100");
    next_round();
    fake_clock_advance(270);
    assert_members(get(V1 "/health"), "status isolation/status", "ok isolated");
    fake_clock_advance(11);
    assert_members(get(V1 "/health"), "status isolation/status", "degraded not proved");
    assert_members(get(V1 "/findings"), "status findings", "unknown []");
}

TEST(an_operation_is_followed_by_a_verify_and_no_sync)
{
    cloud_run(cloud.alice, 0, "nic0");
    next_round();
    let_cache_expire();
    assert_false(background_step(api->background));
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(1, 0), "spx10100", NULL, true);
    assert_status(change("POST", V1 "/maintenance/start", "{'leaf': '192.0.2.22'}"), 200);
    run_round();
    assert_members(get(V1 "/health"), "isolation/status", "not isolated");
}

TEST(a_refused_vm_shows_is_counted_and_runs_once_its_leaf_is_back)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0");

    serve("vni_pool = 10000-10999");
    assert_members(next_round(), "status", "ok");
    assert_metric("refusals_total{cause=\"fabric\"} 0");
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});
    assert_false(cloud_boot(vm, 0));
    assert_string_equal(unwell(next_round()), "192.0.2.21 degraded 0 degraded");
    assert_metric("refused_vms 1");

    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){0});
    assert_members(next_round(), "status isolation/status", "ok isolated");
    assert_true(fake_vm_is(vm, "RUNNING"));
    assert_metric("refusals_total{cause=\"fabric\"} 1");
    assert_metric("refused_vms 0");
    assert_column(logged("retry"), "vm", "0");
}

TEST(a_leaf_whose_last_apply_failed_is_degraded)
{
    serve("vni_pool = 10000-10999");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.refuses_apply = true});

    struct fake_vm *vm = cloud_vm(cloud.alice, "nic1");

    assert_false(cloud_boot(vm, 0));
    cloud_halt(vm, "DONE");
    assert_string_equal(unwell(next_round()), "192.0.2.22 degraded");
    assert_metric("component_up{kind=\"leaf\",name=\"192.0.2.22\"} 0");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){0});
    cloud_run(cloud.bob, 1, "nic1");
    assert_members(next_round(), "status", "ok");
}

TEST(a_tenant_is_told_of_her_own_vm_and_of_nothing_else)
{
    cloud_run(cloud.bob, 0, "nic2");
    cloud_run(cloud.alice, 0, "gpu5-8 nic1");
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});
    assert_false(cloud_boot(cloud_vm(cloud.alice, "gpu1-4 nic0"), 0));
    assert_contains(members(get(V1 "/vms/1/why"), "state status"), "running ok");

    const char *alice = log_in("alice", "secret");

    assert_members(ask("GET", V1 "/vms/1/why", .as = alice)->json, "state status",
                   "running unknown");
    next_round();

    int logins = fake_leaf_counts(cloud.leaves[1]).logins;
    struct answer *refused = ask("GET", V1 "/vms/2/why", .as = alice);

    assert_members(refused->json, "state kind cause move detail command",
                   "refused out of service fabric onefabric null null");
    assert_null(strstr(refused->text, "192.0.2"));
    assert_contains(members(get(V1 "/vms/2/why"), "detail"), "leaf 192.0.2.21");
    assert_members(ask("GET", V1 "/vms/1/why", .as = alice)->json, "state status", "running ok");
    assert_int_equal(fake_leaf_counts(cloud.leaves[1]).logins, logins);

    assert_refused(ask("GET", V1 "/vms/0/why", .as = alice), 404, "you have no VM 0");
    assert_refused(ask("GET", V1 "/vms/9/why", .as = alice), 404, "you have no VM 9");
    assert_refused(ask("GET", V1 "/vms/9/why"), 404, "there is no VM 9");
    assert_status(ask("GET", V1 "/vms/9999999999/why", .as = alice), 400);

    let_cache_expire();
    fake_document_add(7107, "damaged", "ONEFABRIC_FORMAT=1");
    assert_refused(ask("GET", V1 "/vms/2/why", .as = alice), 503, "cannot be explained now");
    assert_contains(unwell(get(V1 "/health")), "refused degraded");
}

int
run_background_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(drift_is_repaired_by_the_next_round),
        API_TEST(the_background_sync_never_passes_the_brake),
        API_TEST(drift_can_be_only_reported_and_what_is_away_is_degraded),
        API_TEST(a_dead_fabric_manager_and_a_full_pool_show),
        API_TEST(a_refused_vm_shows_is_counted_and_runs_once_its_leaf_is_back),
        API_TEST(a_leaf_whose_last_apply_failed_is_degraded),
        API_TEST(a_tenant_is_told_of_her_own_vm_and_of_nothing_else),
        API_TEST(an_idle_tray_without_wiring_is_not_proved),
        API_TEST(a_racks_drift_is_repaired_and_its_factory_reset_is_a_fault),
        API_TEST(a_host_that_does_not_enforce_shows),
        API_TEST(a_host_that_is_offline_is_not_called_well),
        API_TEST(a_daemon_that_cannot_ask_who_leads_is_not_well),
        API_TEST(a_follower_is_well_without_knowing_the_fabrics),
        API_TEST(a_missed_cleaning_is_started_and_its_failure_is_counted),
        API_TEST(findings_that_are_too_old_are_not_believed),
        API_TEST(an_operation_is_followed_by_a_verify_and_no_sync),
    };

    return cmocka_run_group_tests_name("background", tests, NULL, NULL);
}
