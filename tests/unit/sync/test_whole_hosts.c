/* Sync for whole hosts: survey and repair, a tenant's changes, taking access away, and release. */
#include "one/maintenance.h"
#include "one/tenants.h"
#include "unit/sync/checks.h"

#define PORT(host, nic) cloud_port_key(host, nic)

static void
set_state(const char *tenant, const char *state)
{
    fake_update(cloud_tenant(tenant), "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_STATE=\"%s\"", state);
}

/* With 'lost', the tenant has lost access.  Returns "done", or the kind of failure and its text. */
static const char *
carry_out(const char *name, bool lost)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    g_autoptr(GPtrArray) tenants = one_read_tenants(cloud.one, NULL);
    const struct tenant *tenant = tenants_find_name(tenants, name);
    g_autoptr(GError) error = NULL;
    struct sync sync = cloud.sync;
    bool later = false;

    g_ptr_array_set_size(cloud.report, 0);
    if (lost) {
        sync.cloud_wiring = wiring;
        sync_take_away(&sync, hosts, tenant, cloud.report, &error);
    } else {
        sync_tenant(&sync, hosts, tenant, cloud.report, &later, &error);
    }
    if (!error) {
        return "done";
    }

    g_autofree char *text =
        g_strconcat(error_is(error, ERROR_FAILED) ? "failed: " : "unknown: ", error->message, NULL);

    return g_intern_string(text);
}

static const char *
suspend(const char *name)
{
    set_state(name, "suspended");
    return carry_out(name, true);
}

static void
start_maintenance(const char *leaf, const char *port)
{
    struct maintenance place = {.host_id = -1,
                                .leaf = (char *)leaf,
                                .port = (char *)port,
                                .since = "now",
                                .actor = "tester",
                                .reason = "cables"};

    assert_true(one_store_maintenance(cloud.one, &place, NULL));
}

static void
shut_port(int host, int nic)
{
    fake_leaf_edit(cloud.leaves[nic % CLOUD_LEAVES],
                   "{'interface': {'%s': {'link': {'state': {'up': null, 'down': {}}}}}}",
                   cloud_port_name(host, nic));
}

/* The approved rows of a host's wiring. */
static fake_template_t *
approval_of(int host)
{
    int id = fake_get_int(cloud.hosts[host]->base.template, "ONEFABRIC_WIRING_ID", -1);

    return ((struct fake_object *)fake_find(FAKE_DOCUMENT, id))->template;
}

static void
count_locks(struct fake_machine *host G_GNUC_UNUSED, const char *action, void *locks)
{
    if (g_str_equal(action, "lock")) {
        g_atomic_int_inc((int *)locks);
    }
}

TEST(only_a_host_that_seems_wrong_is_locked)
{
    int locks = 0;

    cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    fake_hosts_before_call(count_locks, &locks);
    assert_int_equal(cloud_verify(), STATUS_OK);
    assert_int_equal(locks, 0);
    shut_port(0, 0);
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(locks, 1);
}

TEST(drift_that_is_ours_is_named_and_mended)
{
    static const struct {
        const char *patch;
        int host;
        enum verdict verdict;
    } drifts[] = {
        {"{'interface': {'swp1s0': {'vrf': 'spx10200'}}}", 0, VERDICT_LEAK},
        {"{'interface': {'swp1s0': {'vrf': 'default'}}}", 0, VERDICT_LEAK},
        {"{'interface': {'swp1s0': {'link': {'state': {'up': null, 'down': {}}}}}}", 0,
         VERDICT_MISSING},
        {"{'interface': {'swp2s0': {'vrf': 'spx10100', 'link': {'state': {'down': null, 'up': {}}}}}}",
         1, VERDICT_LEAK},
        {"{'interface': {'swp1s0': {'ipv4': null}}}", 0, VERDICT_MISSING},
        {"{'vrf': {'spx10100': {'router': null}}}", 0, VERDICT_MISSING},
        {"{'interface': {'swp2s0': {'vrf': null}}}", 1, VERDICT_DRIFT},
    };

    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.bob, 0, "nic2");

    g_autoptr(json_t) healthy = fake_leaf_applied(cloud.leaves[0]);

    for (size_t i = 0; i < G_N_ELEMENTS(drifts); i++) {
        fake_leaf_edit(cloud.leaves[0], "%s", drifts[i].patch);
        assert_int_equal(cloud_repair(), STATUS_OK);
        assert_int_equal(found(PORT(drifts[i].host, 0))->verdict, drifts[i].verdict);
        assert_int_equal(found(PORT(drifts[i].host, 0))->outcome, OUTCOME_DONE);
        assert_fabric("gpu01: nic0=alice nic2=bob");

        g_autoptr(json_t) mended = fake_leaf_applied(cloud.leaves[0]);

        assert_true(json_equal(mended, healthy));
    }
}

TEST(a_leak_that_is_not_ours_to_mend_is_named_and_left)
{
    static const struct {
        const char *patch;
        const char *undo;
        const char *device;
    } leaks[] = {
        {"{'interface': {'swp20': {'vrf': 'spx10100'}}}", "{'interface': {'swp20': {'vrf': null}}}",
         "192.0.2.21 swp20"},
        {"{'vrf': {'red': {'table': 'auto'}}, 'interface': {'swp1s0': {'vrf': 'red'}}}",
         "{'interface': {'swp1s0': {'vrf': 'spx10100'}}}", "192.0.2.21 swp1s0"},
        {"{'vrf': {'spx10100': {'router': {'bgp': {'route-import': {'from-evpn': {'route-target': {'ANY:10200': {}}}}}}}}}",
         "{'vrf': {'spx10100': {'router': {'bgp': {'route-import': null}}}}}", "192.0.2.21 swp1s0"},
        {"{'vrf': {'spx10100': {'evpn': {'vni': {'10100': null, '777': {}}}}}}",
         "{'vrf': {'spx10100': {'evpn': {'vni': {'10100': {}, '777': null}}}}}",
         "192.0.2.21 swp1s0"},
    };

    fake_leaf_add_port(cloud.leaves[0], "swp20");
    cloud_run(cloud.alice, 0, "nic0 nic2");
    for (size_t i = 0; i < G_N_ELEMENTS(leaks); i++) {
        fake_leaf_edit(cloud.leaves[0], "%s", leaks[i].patch);

        g_autoptr(json_t) planted = fake_leaf_applied(cloud.leaves[0]);

        assert_int_equal(cloud_repair(), STATUS_FAILED);
        assert_int_equal(found(leaks[i].device)->verdict, VERDICT_LEAK);

        g_autoptr(json_t) after = fake_leaf_applied(cloud.leaves[0]);

        assert_true(json_equal(json_at(after, "interface"), json_at(planted, "interface")));
        fake_leaf_edit(cloud.leaves[0], "%s", leaks[i].undo);
    }
    assert_int_equal(cloud_verify(), STATUS_OK);
}

TEST(the_parking_vrf_must_have_no_vni)
{
    fake_leaf_edit(cloud.leaves[0], "{'vrf': {'spxpark': {'evpn': {'vni': {'777': {}}}}}}");
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(found("192.0.2.21 vrf spxpark")->verdict, VERDICT_DRIFT);
}

TEST(a_survey_changes_nothing_and_a_blank_leaf_is_refilled)
{
    cloud_run(cloud.alice, 0, "nic0-1");
    fake_leaf_reboot(cloud.leaves[1], true);

    int applies = cloud_applies();

    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(cloud_applies(), applies);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_int_equal(cloud_applies(), applies + 1);
    assert_fabric("gpu01: nic0=alice nic1=alice");
}

TEST(drift_of_partitions_routes_and_links_is_named)
{
    struct fake_machine *host = cloud.machines[0];

    cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    board_partition(host->board, 1)->active = false;
    board_partition(host->board, 2)->active = true;
    fake_leaf_set_cable(cloud.leaves[0], "swp1s0", false);
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_int_equal(found("partition 1")->verdict, VERDICT_MISSING);
    assert_int_equal(found("partition 2")->verdict, VERDICT_DRIFT);
    assert_int_equal(found(PORT(0, 0))->verdict, VERDICT_DOWN);
    assert_fabric("gpu01: p1 nic0=alice");

    host->stray_routes = MODULE_BIT(1) | MODULE_BIT(5);
    cloud.sync.wants_evidence = true;
    cloud_verify();
    assert_contains(said(), "the switches route across partitions");

    board_partition(host->board, 1)->active = false;
    board_partition(host->board, 0)->active = true;
    cloud_verify();
    assert_int_equal(found("partition 0")->verdict, VERDICT_LEAK);
}

TEST(a_foreign_object_is_no_fault_and_an_unreachable_leaf_is_no_proof)
{
    cloud_run(cloud.alice, 0, "nic0");
    fake_leaf_edit(cloud.leaves[0], "{'vrf': {'storage': {'table': 'auto'}}}");
    assert_int_equal(cloud_verify(), STATUS_OK);
    assert_int_equal(found("192.0.2.21 vrf storage")->verdict, VERDICT_FOREIGN);
    set_leaf_down(1, true);
    assert_int_equal(cloud_verify(), STATUS_UNKNOWN);
    assert_int_equal(found(PORT(0, 1))->verdict, VERDICT_UNKNOWN);
    move_port(0, 0, "default");
    assert_int_equal(cloud_verify(), STATUS_FAILED);
}

TEST(a_repair_keeps_to_the_surveys_plan)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    vanish(cloud_run(cloud.bob, 0, "nic2"), "DONE");

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GPtrArray) survey = sync_survey(&cloud.sync, hosts);

    vanish(vm, "DONE");
    sync_repair(&cloud.sync, hosts, survey);
    assert_fabric("gpu01: nic0=alice");
}

TEST(an_offline_host_is_looked_at)
{
    cloud_run(cloud.alice, 1, "nic0");
    cloud_run(cloud.bob, 0, "nic0");
    cloud.hosts[1]->state = FAKE_HOST_OFFLINE;
    move_port(1, 0, "spx10200");
    cloud.machines[1]->unreachable = true;
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(found(PORT(1, 0))->verdict, VERDICT_LEAK);
    cloud.machines[1]->unreachable = false;
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_fabric("gpu01: nic0=bob; gpu02: nic0=alice");
}

TEST(an_unreachable_host_is_unknown_unless_it_is_offline_and_empty)
{
    cloud.machines[2]->unreachable = true;
    assert_int_equal(cloud_verify(), STATUS_UNKNOWN);
    cloud.hosts[2]->state = FAKE_HOST_OFFLINE;
    assert_int_equal(cloud_verify(), STATUS_OK);
    assert_contains(said(), "its ports were read, but not its GPUs");
}

TEST(a_vm_between_states_can_leak)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    cloud_run(cloud.bob, 0, "nic2");
    fake_oned.manual_steps = true;
    fake_vm_put(vm, NULL, "HOTPLUG_NIC");
    assert_int_equal(cloud_verify(), STATUS_OK);
    assert_int_equal(found(PORT(0, 0))->verdict, VERDICT_BUSY);
    move_port(0, 0, "spx10200");
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(found(PORT(0, 0))->verdict, VERDICT_LEAK);
}

TEST(a_vm_that_oned_cannot_describe_keeps_its_port_and_hides_no_other)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu5-8 nic0");

    vm->base.flaw = FAKE_BAD_TEXT;
    cloud_run(cloud.bob, 0, "gpu1-4 nic1");
    assert_int_equal(cloud_repair(), STATUS_OK);
    vm->base.flaw = FAKE_DAMAGED;
    assert_int_equal(cloud_repair(), STATUS_UNKNOWN);
    assert_fabric("gpu01: p1 p2 nic0=alice nic1=bob");
    vm->base.flaw = FAKE_BAD_TEXT;
    cloud_halt(vm, "POWEROFF");
    assert_fabric("gpu01: p1 nic1=bob");
}

static enum fake_call_fault
refuse_method(const char *method, void *refused)
{
    return g_str_equal(method, refused) ? FAKE_REFUSE : FAKE_ANSWER;
}

static void
assert_repair_cannot_tell(const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) survey = sync_survey(&cloud.sync, hosts);

    sync_repair(&cloud.sync, hosts, survey);
    assert_int_not_equal(report_status(survey), STATUS_OK);
    assert_fabric("gpu01: p1 nic0=alice");
}

TEST(when_oned_fails_nothing_is_removed)
{
    static const char *const methods[] = {"one.host.info", "one.vm.info", "one.vn.info",
                                          "one.documentpool.info", "one.zone.raftstatus"};
    static const enum fake_call_fault faults[] = {FAKE_DROP, FAKE_CUT_REPLY, FAKE_REFUSE};

    cloud_run(cloud.alice, 0, "gpu1-4 nic0 alice-net");

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();

    g_ptr_array_set_size(hosts, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        fake_oned.fault = faults[i];
        assert_repair_cannot_tell(hosts);
    }
    fake_oned.fault = FAKE_ANSWER;
    fake_oned.before_call = refuse_method;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        fake_oned.data = (void *)methods[i];
        assert_repair_cannot_tell(hosts);
    }
    fake_oned.before_call = NULL;
    fake_oned.empty_pools = true;
    assert_repair_cannot_tell(hosts);
}

TEST(a_vm_that_is_in_two_tenants_already_is_a_leak_that_a_repair_ends)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0-1");

    give_vm(vm, cloud.bob);
    facts_set_grant(cloud.machines[0]->facts, CLOUD_NIC(1), vm->base.id, CLOUD_BOB_VNI, "bob");
    cloud_repair();
    assert_int_equal(found(PORT(0, 0))->verdict, VERDICT_LEAK);
    assert_fabric("gpu01: nic1=bob");
}

TEST(wiring_that_a_host_reports_does_not_count)
{
    fake_template_t *template = cloud.hosts[1]->base.template;

    cloud_run(cloud.alice, 0, "nic0");
    fake_set(fake_vector(template, "SPX_NIC", 0), "SPX_LEAF_PORT", "swp1s0");
    fake_set(template, "ONEFABRIC_WIRING_ID",
             fake_get(cloud.hosts[0]->base.template, "ONEFABRIC_WIRING_ID"));
    cloud_run(cloud.bob, 1, "nic0");
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_string_equal(found("wiring")->host, "gpu02");
    assert_fabric("gpu01: nic0=alice; gpu02: nic0=bob");
}

TEST(a_host_cannot_call_its_port_a_trunk)
{
    int applies = cloud_applies();

    fake_update(cloud_tenant("bob"),
                "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_VLAN=\"100\"\nONEFABRIC_L2VNI=\"200100\"");
    fake_leaf_add_port(cloud.leaves[0], "swp30");
    fake_host_add_north_south(cloud.hosts[0], AT(0x01), "trunk", "192.0.2.21", "swp30");
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_string_equal(found("wiring")->host, "gpu01");
    assert_int_equal(cloud_applies(), applies);
}

TEST(a_port_that_two_hosts_are_wired_to_is_left)
{
    cloud_run(cloud.alice, 0, "nic0");
    fake_set(fake_vector(approval_of(1), "ONEFABRIC_WIRE", 0), "SPX_LEAF_PORT", "swp1s0");
    assert_int_not_equal(cloud_repair(), STATUS_OK);
    assert_contains(found("0000:18:00.0")->detail, "another host is wired");
    assert_fabric("gpu01: nic0=alice");
}

TEST(a_host_without_its_gate_is_a_fault)
{
    cloud.machines[1]->facts->lacks_gate = true;
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_string_equal(found("gate")->host, "gpu02");
}

TEST(a_port_that_an_engineer_shut_stays_shut)
{
    cloud_run(cloud.alice, 0, "nic0-1");
    cloud_run(cloud.bob, 0, "nic2");
    start_maintenance("192.0.2.21", "swp1s0");

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GPtrArray) places = one_read_maintenance(cloud.one, NULL);
    g_autoptr(GPtrArray) everywhere = sync_holders(&cloud.sync, hosts, NULL);
    g_autoptr(GPtrArray) there = sync_holders(&cloud.sync, hosts, places->pdata[0]);
    const struct finding *holder = there->pdata[0];

    assert_int_equal(everywhere->len, 3);
    assert_int_equal(there->len, 1);
    assert_string_equal(holder->device, PORT(0, 0));
    assert_string_equal(holder->tenant, "alice");
    shut_port(0, 0);
    shut_port(0, 2);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_int_equal(found(PORT(0, 0))->verdict, VERDICT_MAINTENANCE);
    assert_fabric("gpu01: nic0=spx10100 down nic1=alice nic2=bob");
}

TEST(holders_that_cannot_be_read_are_unknown)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();

    fake_oned_fail_call("one.host.info", 1, FAKE_REFUSE);

    g_autoptr(GPtrArray) holders = sync_holders(&cloud.sync, hosts, NULL);

    assert_int_equal(report_status(holders), STATUS_UNKNOWN);
    assert_string_equal(((struct finding *)holders->pdata[0])->host, "gpu01");
}

TEST(damaged_grants_keep_nothing_attached_and_cut_nobody)
{
    struct fake_machine *host = cloud.machines[0];
    struct fake_vm *gone = cloud_run(cloud.alice, 0, "nic0");

    give_vm(cloud_run(cloud.alice, 0, "nic1"), cloud.bob);
    cloud_run(cloud.bob, 0, "nic2");
    host->grants_damaged = true;
    cloud_halt(gone, "DONE");
    assert_fabric("gpu01: nic1=alice nic2=bob");
    host->grants_damaged = true;
    cloud_repair();
    assert_int_equal(found("grants")->verdict, VERDICT_DRIFT);
    assert_int_equal(found("grants")->outcome, OUTCOME_DONE);
    assert_string_equal(facts_grant(host->facts, CLOUD_NIC(2))->tenant, "bob");
    assert_fabric("gpu01: nic1=alice nic2=bob");
    host->grants_damaged = true;
    assert_string_equal(suspend("alice"), "done");
    assert_fabric("gpu01: nic2=bob");
}

TEST(a_suspension_parks_on_every_plane_and_a_resumption_attaches_again)
{
    cloud_add_fabric(FAKE_OPENSM);
    cloud_run(cloud.alice, 0, "gpu1-4 nic0 hca0");
    cloud_run(cloud.bob, 0, "nic2 hca1");
    assert_string_equal(suspend("alice"), "done");
    assert_int_equal(found(PORT(0, 0))->outcome, OUTCOME_DONE);
    assert_fabric("gpu01: p1 nic2=bob hca1=0x0102");
    assert_contains(refusal(cloud.alice, 1, "gpu1-4"), "tenant alice is suspended");
    set_state("alice", "active");
    assert_string_equal(carry_out("alice", false), "done");
    assert_fabric("gpu01: p1 nic0=alice nic2=bob hca0=0x0101 hca1=0x0102");
}

TEST(a_suspension_parks_whatever_can_be_read_of_vm_and_host)
{
    struct fake_vm *unreadable = cloud_run(cloud.alice, 0, "nic0");

    cloud_run(cloud.alice, 1, "nic0");
    cloud_run(cloud.alice, 2, "nic0");
    cloud_run(cloud.bob, 0, "nic1");
    unreadable->base.flaw = FAKE_DAMAGED;
    cloud.hosts[1]->state = FAKE_HOST_OFFLINE;
    cloud.machines[1]->unreachable = true;
    cloud.machines[2]->lock_taken_until = deadline_in(3600);
    start_maintenance("192.0.2.21", NULL);
    assert_string_equal(suspend("alice"), "done");
    assert_fabric("gpu01: nic1=bob");
}

TEST(an_owner_of_two_suspended_tenants_boots_no_gpus)
{
    g_autofree char *text = g_strdup_printf(
        "ONEFABRIC_FORMAT=\"1\"\nONEFABRIC_USER_ID=\"%d\"\nSPX_VNI=\"10300\"", cloud.alice);

    fake_document_add(7100, "second", text);
    fake_vnet_add(cloud.alice, "second-net",
                  "VN_MAD=\"dummy\"\nBRIDGE=\"north\"\nSPX_VNI=\"10300\"");
    set_state("alice", "suspended");
    cloud_run(cloud.alice, 0, "gpu1-4 second-net");
    assert_contains(refusal(cloud.alice, 0, "gpu5-8 alice-net"), "tenant alice is suspended");
    set_state("second", "suspended");
    assert_contains(refusal(cloud.alice, 1, "gpu1-4"), "is suspended");
}

TEST(a_host_whose_program_is_broken_still_loses_its_ports)
{
    cloud_run(cloud.alice, 0, "nic0");
    cloud.machines[0]->fault = FAKE_MACHINE_DIES;
    cloud.machines[0]->fault_action = "lock";
    assert_string_equal(suspend("alice"), "done");
    assert_fabric("");
}

TEST(a_dead_leaf_is_named_and_a_repair_finishes_the_suspension)
{
    cloud_run(cloud.alice, 0, "nic0-1");
    set_leaf_down(1, true);
    assert_contains(suspend("alice"), "failed: 192.0.2.22 swp1s0 of gpu01 could not be checked");
    assert_fabric("gpu01: nic1=alice");
    set_leaf_down(1, false);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_fabric("");
}

TEST(a_suspension_goes_by_what_the_leaf_shows)
{
    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.alice, 1, "nic0");
    move_port(0, 2, "spx10100");
    fake_leaf_add_port(cloud.leaves[0], "swp20");
    fake_leaf_edit(cloud.leaves[0], "{'interface': {'swp20': {'vrf': 'spx10100'}}}");
    cloud_set_mode(1, MODE_OBSERVE);

    const char *result = suspend("alice");

    assert_contains(result, "failed: ");
    assert_contains(result, "swp20 is not parked");
    assert_contains(result, "192.0.2.21 swp2s0 of gpu02 is not parked (its host does not enforce;");
    assert_fabric("gpu02: nic0=alice");
}

TEST(a_port_in_a_vrf_of_the_operators_is_not_called_parked)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    move_port(0, 0, "ops");
    assert_contains(suspend("alice"), "failed: 192.0.2.21 swp1s0 of gpu01 is not parked");
    fake_oned.manual_steps = true;
    fake_vm_put(vm, NULL, "HOTPLUG_NIC");
    assert_contains(suspend("alice"), "failed: 192.0.2.21 swp1s0 of gpu01 is not parked");
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(found(PORT(0, 0))->verdict, VERDICT_LEAK);
}

TEST(a_port_whose_wiring_was_removed_is_not_called_parked)
{
    cloud_run(cloud.alice, 0, "nic1");
    fake_remove_vector(approval_of(0), fake_vector(approval_of(0), "ONEFABRIC_WIRE", 1));
    assert_contains(suspend("alice"), "VM 0 keeps 0000:19:00.0 of gpu01");
}

TEST(a_start_on_a_host_that_cannot_be_locked_leaves_a_suspension_unproved)
{
    fake_oned.manual_steps = true;
    fake_vm_put(cloud_vm(cloud.alice, "nic0"), cloud.hosts[0], "BOOT");
    cloud.machines[0]->lock_taken_until = deadline_in(3600);
    assert_string_equal(suspend("alice"),
                        "unknown: VM 0 is starting on gpu01, which cannot be locked");
}

TEST(a_host_that_oned_cannot_describe_leaves_a_tenants_change_unproved)
{
    fake_oned.before_call = refuse_method;
    fake_oned.data = "one.host.info";
    assert_contains(carry_out("alice", false), "unknown: host gpu01: ");
    assert_contains(suspend("alice"), "unknown: the ports of gpu01 could not be checked");
}

TEST(the_new_owner_of_a_running_vm_hears_of_it_and_so_does_who_resumes_the_old)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 alice-net");

    give_vm(vm, cloud.bob);
    assert_contains(suspend("bob"), "failed: VM 0 keeps 0000:18:00.0 of gpu01");
    assert_string_equal(suspend("alice"), "done");
    assert_fabric("");
    give_vm(vm, cloud.alice);
    set_state("alice", "active");
    fake_update(fake_find_named(FAKE_VNET, "alice-net"), "SPX_VNI=\"%d\"", CLOUD_BOB_VNI);
    assert_string_equal(carry_out("alice", false), "done");
    assert_int_equal(found("0000:18:00.0")->verdict, VERDICT_REFUSED);
    assert_fabric("");
}

TEST(a_server_follows_its_assignment_and_a_release_is_not_rolled_back)
{
    int server = cloud_add_server("metal01")->base.id;
    struct fake_object *alice = cloud_tenant("alice");

    fake_update(alice, "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_ASSIGNED=[HOST_ID=\"%d\"]", server);
    set_leaf_down(0, true);
    assert_contains(carry_out("alice", false), "failed: port 192.0.2.21 swp4s0 of metal01");
    set_leaf_down(0, false);
    assert_string_equal(carry_out("alice", false), "done");
    assert_string_equal(cloud_port(server, 0), "alice");

    fake_set(alice->template, "ONEFABRIC_ASSIGNED", NULL);
    set_leaf_down(0, true);
    assert_contains(carry_out("alice", true),
                    "unknown: 192.0.2.21 swp4s0 of metal01 could not be checked");
    set_leaf_down(0, false);
    assert_string_equal(carry_out("alice", true), "done");
    assert_string_equal(cloud_port(server, 0), "parked");
}

struct released_nic {
    GArray *addresses;
    int finished;
};

static const GArray *
released_addresses(int host_id G_GNUC_UNUSED, void *context)
{
    return ((struct released_nic *)context)->addresses;
}

static bool
count_finished(struct one *one, int host_id, void *context, GError **error G_GNUC_UNUSED)
{
    assert_true(fake_machine_is_locked(cloud.machines[host_id]));
    assert_true(one_deadline(one) <= deadline_in(cloud.settings->sync_timeout));
    assert_string_equal(cloud_port(host_id, 0), "parked");
    ((struct released_nic *)context)->finished++;
    return true;
}

/* Releases NIC 0 of every host.  Returns "done" or the failure. */
static const char *
release_first_nic(int finished)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GArray) addresses = pci_set_new();
    g_autoptr(GError) error = NULL;
    struct released_nic nic = {addresses, 0};

    pci_set_add(addresses, CLOUD_NIC(0));
    sync_release(&cloud.sync, hosts, &(struct release){released_addresses, count_finished, &nic},
                 &error);
    assert_int_equal(nic.finished, finished);
    return g_intern_string(error ? error->message : "done");
}

TEST(a_port_is_released_only_once_it_is_unused_and_parked)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 1, "nic0-1");

    assert_string_equal(release_first_nic(0),
                        "VM 0 uses 0000:18:00.0 of host gpu02; power it off first");
    vanish(vm, "DONE");
    set_leaf_down(0, true);
    assert_contains(release_first_nic(0), "cannot be parked");
    set_leaf_down(0, false);
    assert_string_equal(release_first_nic(CLOUD_HOSTS), "done");
    assert_fabric("gpu02: nic1=alice");
    cloud.machines[2]->lock_taken_until = deadline_in(3600);
    cloud_configure("sync_timeout = 5\n");
    assert_contains(release_first_nic(CLOUD_HOSTS - 1), "host gpu03: another change still holds");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SYNC_TEST(only_a_host_that_seems_wrong_is_locked),
        SYNC_TEST(drift_that_is_ours_is_named_and_mended),
        SYNC_TEST(a_leak_that_is_not_ours_to_mend_is_named_and_left),
        SYNC_TEST(the_parking_vrf_must_have_no_vni),
        SYNC_TEST(a_survey_changes_nothing_and_a_blank_leaf_is_refilled),
        SYNC_TEST(drift_of_partitions_routes_and_links_is_named),
        SYNC_TEST(a_foreign_object_is_no_fault_and_an_unreachable_leaf_is_no_proof),
        SYNC_TEST(a_repair_keeps_to_the_surveys_plan),
        SYNC_TEST(an_offline_host_is_looked_at),
        SYNC_TEST(an_unreachable_host_is_unknown_unless_it_is_offline_and_empty),
        SYNC_TEST(a_vm_between_states_can_leak),
        SYNC_TEST(a_vm_that_oned_cannot_describe_keeps_its_port_and_hides_no_other),
        SYNC_TEST(when_oned_fails_nothing_is_removed),
        SYNC_TEST(a_vm_that_is_in_two_tenants_already_is_a_leak_that_a_repair_ends),
        SYNC_TEST(wiring_that_a_host_reports_does_not_count),
        SYNC_TEST(a_host_cannot_call_its_port_a_trunk),
        SYNC_TEST(a_port_that_two_hosts_are_wired_to_is_left),
        SYNC_TEST(a_host_without_its_gate_is_a_fault),
        SYNC_TEST(a_port_that_an_engineer_shut_stays_shut),
        SYNC_TEST(holders_that_cannot_be_read_are_unknown),
        SYNC_TEST(damaged_grants_keep_nothing_attached_and_cut_nobody),
        SYNC_TEST(a_suspension_parks_on_every_plane_and_a_resumption_attaches_again),
        SYNC_TEST(a_suspension_parks_whatever_can_be_read_of_vm_and_host),
        SYNC_TEST(an_owner_of_two_suspended_tenants_boots_no_gpus),
        SYNC_TEST(a_host_whose_program_is_broken_still_loses_its_ports),
        SYNC_TEST(a_dead_leaf_is_named_and_a_repair_finishes_the_suspension),
        SYNC_TEST(a_suspension_goes_by_what_the_leaf_shows),
        SYNC_TEST(a_port_in_a_vrf_of_the_operators_is_not_called_parked),
        SYNC_TEST(a_port_whose_wiring_was_removed_is_not_called_parked),
        SYNC_TEST(a_start_on_a_host_that_cannot_be_locked_leaves_a_suspension_unproved),
        SYNC_TEST(a_host_that_oned_cannot_describe_leaves_a_tenants_change_unproved),
        SYNC_TEST(the_new_owner_of_a_running_vm_hears_of_it_and_so_does_who_resumes_the_old),
        SYNC_TEST(a_server_follows_its_assignment_and_a_release_is_not_rolled_back),
        SYNC_TEST(a_port_is_released_only_once_it_is_unused_and_parked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
