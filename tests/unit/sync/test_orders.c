/* The operator's commands, end to end: what verify names, sync mends, and a suspension admits. */
#include <stdio.h>
#include <unistd.h>

#include "../../../cli/print.h"
#include "jobs/tenant_edit.h"
#include "unit/jobs/runner.h"
#include "unit/sync/checks.h"

#define PORT(host, nic) cloud_port_key(host, nic)
#define FIRST_NIC "0000:18:00.0"
#define SECOND_NIC "0000:19:00.0"
#define ACCESS_PORT "swp30"
#define SERVER_GUID ((guid_t)0xa088c20300020000)

#define assert_complaint(text) assert_contains(last.complaints->str, text)

static const char *
finding_says(const char *device, const char *member)
{
    const char *text = json_text_at(last_row("findings", "device", device), member);

    return text ? text : "";
}

static const char *
summary(void)
{
    const char *text = ((const struct tenant_result *)last.call->result)->summary;

    return text ? text : "";
}

/* What the command prints of the last run. */
static const char *
printed(print_fn *print)
{
    g_autofree char *path = g_build_filename(cloud.directory, "stdout", NULL);
    g_autofree char *text = NULL;
    FILE *file = fopen(path, "we");
    int saved = dup(STDOUT_FILENO);

    assert_non_null(file);
    fflush(stdout);
    dup2(fileno(file), STDOUT_FILENO);
    print(last.call, cloud.settings, NULL);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    fclose(file);
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return g_intern_string(text);
}

/* The state of a tenant, whether it is degraded, and its number of assignments. */
static const char *
listed(const char *name)
{
    assert_int_equal(run("tenant list"), STATUS_OK);

    const json_t *row = last_row("tenants", "name", name);
    g_autofree char *text =
        g_strdup_printf("%s%s %d", json_text_at(row, "state"),
                        json_is_true(json_at(row, "degraded")) ? " degraded" : "",
                        (int)json_integer_value(json_at(row, "assignments")));

    return g_intern_string(text);
}

static bool
leaf_is(const json_t *config)
{
    g_autoptr(json_t) applied = fake_leaf_applied(cloud.leaves[0]);

    return json_equal(applied, config);
}

static void
run_one_vm_of_each(void)
{
    cloud_run(cloud.alice, 0, "nic0 alice-net");
    cloud_run(cloud.bob, 0, "nic2 bob-net");
}

static enum fake_call_fault
refuse_method(const char *method, void *refused)
{
    return g_str_equal(method, refused) ? FAKE_REFUSE : FAKE_ANSWER;
}

static void
refuse_all(const char *method)
{
    fake_oned.before_call = refuse_method;
    fake_oned.data = (void *)method;
}

/* ---- verify and sync. */

TEST(each_kind_of_drift_on_a_leaf_is_named)
{
    static const struct {
        const char *patch;
        const char *port;
        const char *verdict;
        const char *undo; /* If it is not ours to mend. */
    } drifts[] = {
        {"{'interface': {'swp1s0': {'vrf': 'spx10200'}}}", "swp1s0", "leak", NULL},
        {"{'interface': {'swp1s0': {'link': {'state': {'up': null, 'down': {}}}}}}", "swp1s0",
         "missing", NULL},
        {"{'interface': {'swp1s0': {'ipv4': null}}}", "swp1s0", "missing", NULL},
        {"{'vrf': {'spx10100': {'router': null}}}", "swp1s0", "missing", NULL},
        {"{'interface': {'swp2s0': {'vrf': 'spx10100', 'link': {'state': {'down': null, 'up': {}}}}}}",
         "swp2s0", "leak", NULL},
        {"{'interface': {'swp2s0': {'vrf': null}}}", "swp2s0", "drift", NULL},
        {"{'interface': {'swp20': {'vrf': 'spx10100'}}}", "swp20", "leak",
         "{'interface': {'swp20': {'vrf': null}}}"},
        {"{'vrf': {'red': {'table': 'auto'}}, 'interface': {'swp1s0': {'vrf': 'red'}}}", "swp1s0",
         "leak", "{'interface': {'swp1s0': {'vrf': 'spxpark'}}, 'vrf': {'red': null}}"},
        {"{'vrf': {'spx10100': {'router': {'bgp': {'route-import': {'from-evpn': {'route-target': {'ANY:10200': {}}}}}}}}}",
         "swp1s0", "leak", "{'vrf': {'spx10100': {'router': {'bgp': {'route-import': null}}}}}"},
        {"{'vrf': {'spx10100': {'evpn': {'vni': {'10100': null, '777': {}}}}}}", "swp1s0", "leak",
         "{'vrf': {'spx10100': {'evpn': {'vni': {'10100': {}, '777': null}}}}}"},
    };

    fake_leaf_add_port(cloud.leaves[0], "swp20");
    run_one_vm_of_each();

    g_autoptr(json_t) healthy = fake_leaf_applied(cloud.leaves[0]);

    for (size_t i = 0; i < G_N_ELEMENTS(drifts); i++) {
        fake_leaf_edit(cloud.leaves[0], "%s", drifts[i].patch);

        g_autoptr(json_t) planted = fake_leaf_applied(cloud.leaves[0]);
        g_autofree char *device = g_strconcat("192.0.2.21 ", drifts[i].port, NULL);
        bool is_nobodys = g_str_equal(drifts[i].verdict, "drift");

        assert_int_equal(run("verify %s", is_nobodys ? "" : "--tenant alice"), STATUS_FAILED);
        assert_string_equal(finding_says(device, "verdict"), drifts[i].verdict);
        assert_true(leaf_is(planted));
        assert_int_equal(run("sync --yes"), drifts[i].undo ? STATUS_FAILED : STATUS_OK);
        if (drifts[i].undo) {
            g_autoptr(json_t) after = fake_leaf_applied(cloud.leaves[0]);

            assert_true(json_equal(json_at(after, "interface"), json_at(planted, "interface")));
            fake_leaf_edit(cloud.leaves[0], "%s", drifts[i].undo);
            if (!leaf_is(healthy)) {
                assert_int_equal(run("sync --yes"), STATUS_OK);
            }
        }
        assert_true(leaf_is(healthy));
    }
}

TEST(a_port_that_two_hosts_are_wired_to_is_left)
{
    int id = fake_get_int(cloud.hosts[1]->base.template, "ONEFABRIC_WIRING_ID", -1);
    const struct fake_object *approval = fake_find(FAKE_DOCUMENT, id);

    cloud_run(cloud.alice, 0, "nic0");
    fake_set(fake_vector(approval->template, "ONEFABRIC_WIRE", 0), "SPX_LEAF_PORT", "swp1s0");
    fake_set(fake_vector(cloud.hosts[1]->base.template, "SPX_NIC", 0), "SPX_LEAF_PORT", "swp1s0");
    assert_int_equal(run("sync --yes --host gpu02"), STATUS_UNKNOWN);
    assert_contains(finding_says(FIRST_NIC, "detail"), "another host is wired");
    assert_fabric("gpu01: nic0=alice");
}

static enum fake_call_fault
empty_the_documents(const char *method, void *data G_GNUC_UNUSED)
{
    fake_oned.empty_pools = g_str_equal(method, "one.documentpool.info");
    return FAKE_ANSWER;
}

static void
assert_sync_fails(void)
{
    enum exit_status status = run("sync --yes");

    assert_true(status == STATUS_FAILED || status == STATUS_UNKNOWN);
    assert_fabric("gpu01: p1 nic0=alice");
}

TEST(when_oned_fails_sync_removes_nothing)
{
    static const char *const methods[] = {"one.hostpool.info",     "one.host.info",
                                          "one.vm.info",           "one.vn.info",
                                          "one.documentpool.info", "one.zone.raftstatus"};

    cloud_run(cloud.alice, 0, "gpu1-4 nic0 alice-net");

    int applies = cloud_applies();

    fake_oned.fault = FAKE_DROP;
    assert_sync_fails();
    fake_oned.fault = FAKE_CUT_REPLY;
    assert_sync_fails();
    fake_oned.fault = FAKE_ANSWER;
    fake_oned.empty_pools = true;
    assert_sync_fails();
    fake_oned.empty_pools = false;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        refuse_all(methods[i]);
        assert_sync_fails();
    }
    fake_oned.before_call = empty_the_documents;
    assert_int_equal(run("sync --yes"), STATUS_FAILED);
    fake_oned.before_call = NULL;
    fake_oned.empty_pools = false;
    fake_oned.zone.servers = 3;
    fake_oned.zone.leader = 1;
    assert_sync_fails();
    assert_int_equal(cloud_applies(), applies);
}

TEST(an_offline_host_is_looked_at)
{
    cloud_run(cloud.alice, 1, "nic0");
    cloud_run(cloud.bob, 0, "nic0");
    cloud.hosts[1]->state = FAKE_HOST_OFFLINE;
    move_port(1, 0, "spx10200");
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_string_equal(finding_says(PORT(1, 0), "verdict"), "leak");
    cloud.machines[1]->fault = FAKE_MACHINE_DIES;
    cloud.machines[1]->fault_action = "inspect";
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_string_equal(finding_says(PORT(1, 0), "verdict"), "leak");
    cloud.machines[1]->fault = FAKE_MACHINE_WORKS;
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_fabric("gpu01: nic0=bob; gpu02: nic0=alice");
    assert_int_equal(run("verify --host gpu01"), STATUS_OK);
    assert_contains(printed(print_verify), "Not looked at, or not in full: gpu02.");
}

TEST(a_vm_between_states_can_leak)
{
    run_one_vm_of_each();
    fake_oned.manual_steps = true;
    fake_vm_put(fake_find(FAKE_VM, 0), NULL, "HOTPLUG_NIC");
    assert_int_equal(run("verify"), STATUS_OK);
    assert_string_equal(finding_says(PORT(0, 0), "verdict"), "busy");
    move_port(0, 0, "spx10200");
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_string_equal(finding_says(PORT(0, 0), "verdict"), "leak");
    assert_int_equal(run("verify --tenant bob"), STATUS_FAILED);
    assert_string_equal(finding_says(PORT(0, 0), "verdict"), "leak");
}

TEST(routes_that_another_tenant_imports_concern_their_owner)
{
    run_one_vm_of_each();
    assert_int_equal(run("verify --tenant alice"), STATUS_OK);
    fake_leaf_edit(
        cloud.leaves[0],
        "{'vrf': {'spx10200': {'router': {'bgp': {'route-import': {'from-evpn': {'route-target': {'ANY:10100': {}}}}}}}}}");
    assert_int_equal(run("verify --tenant alice"), STATUS_FAILED);
}

TEST(sync_does_not_deny_what_it_has_changed)
{
    run_one_vm_of_each();
    move_port(0, 0, "spx10200");
    fake_update(cloud_tenant("bob"), "ONEFABRIC_PENDING=\"YES\"");
    assert_int_equal(run("sync"), STATUS_FAILED);
    assert_contains(printed(print_sync), "tenant bob");
    assert_contains(printed(print_sync), "vrf spx10100");
    assert_contains(printed(print_sync), "2 change(s) made");
    assert_contains(printed(print_sync), "1 only planned, 1 fault(s) left");
    assert_complaint("max_removal_percent");
    assert_null(strstr(last.complaints->str, "nothing was changed"));
}

TEST(a_vm_that_is_in_two_tenants_already_is_a_leak_that_sync_ends)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0-1");

    give_vm(vm, cloud.bob);
    facts_set_grant(cloud.machines[0]->facts, CLOUD_NIC(1), vm->base.id, CLOUD_BOB_VNI, "bob");
    assert_int_equal(run("verify --tenant alice"), STATUS_FAILED);
    assert_string_equal(finding_says(PORT(0, 0), "verdict"), "leak");
    run("sync --yes");
    assert_fabric("gpu01: nic1=bob");
}

TEST(logins_to_a_leaf_are_paced_across_commands)
{
    cloud_configure("leaf_logins_per_minute = 4\nsync_timeout = 20\n");
    assert_int_equal(run("verify --host gpu01"), STATUS_OK);
    assert_int_equal(run("verify --host gpu01"), STATUS_OK);
    assert_int_equal(run("verify --host gpu01"), STATUS_UNKNOWN);
    assert_contains(printed(print_verify), "too many logins");
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, 2);
}

/* ---- What a host says. */

TEST(a_hosts_own_record_cannot_move_a_port_to_another_tenant)
{
    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic0");

    facts_set_grant(cloud.machines[0]->facts, CLOUD_NIC(0), vm->base.id, CLOUD_ALICE_VNI, "alice");
    assert_int_equal(run("sync --yes"), STATUS_FAILED);
    assert_fabric("gpu01: nic0=bob");
}

TEST(wiring_that_a_host_reports_does_not_count)
{
    fake_template_t *template = cloud.hosts[1]->base.template;
    fake_template_t *original = cloud.hosts[0]->base.template;

    cloud_run(cloud.alice, 0, "nic0");
    fake_set(template, "SPX_NIC", NULL);
    fake_add_vector(template, "SPX_NIC", fake_vector(original, "SPX_NIC", 0));
    fake_set(template, "ONEFABRIC_WIRING_ID", fake_get(original, "ONEFABRIC_WIRING_ID"));
    for (int on_host = 0; on_host <= 1; on_host++) {
        cloud.hooks_run_on_host = on_host;

        struct fake_vm *vm = cloud_run(cloud.bob, 1, "nic0");

        assert_fabric("gpu01: nic0=alice; gpu02: nic0=bob");
        cloud_halt(vm, "DONE");
    }
    assert_int_equal(run("sync --yes"), STATUS_FAILED);
    assert_string_equal(finding_says("wiring", "host"), "gpu02");
    assert_int_not_equal(run("wiring approve --yes"), STATUS_OK);
    assert_complaint("same leaf port");
    assert_fabric("gpu01: nic0=alice");
}

static const char *
exported(void)
{
    assert_int_equal(run("wiring export"), STATUS_OK);
    return last_csv();
}

TEST(one_command_approves_an_edit_by_hand)
{
    const char *before = exported();

    fake_leaf_add_port(cloud.leaves[1], "swp30");
    fake_set(fake_vector(cloud.hosts[0]->base.template, "SPX_NIC", 1), "SPX_LEAF_PORT", "swp30");
    assert_string_equal(exported(), before);
    run("verify");
    assert_contains(finding_says("wiring", "detail"), "wiring approve");
    assert_int_equal(run("wiring approve"), STATUS_FAILED);
    assert_complaint("add --yes");
    assert_string_equal(exported(), before);
    assert_int_equal(run("wiring approve --yes"), STATUS_OK);
    assert_string_equal(last_rows("changes", "device"), SECOND_NIC);
    assert_true(g_str_has_suffix(last_rows("changes", "after"), " swp30"));
    assert_contains(exported(), "swp30");
    run("verify");
    assert_null(strstr(last_rows("findings", "device"), "wiring"));
}

/* ---- Taking access away. */

TEST(suspend_parks_whatever_oned_can_say_of_the_vm)
{
    cloud_run(cloud.alice, 0, "nic0 alice-net")->base.flaw = FAKE_BAD_TEXT;
    cloud_run(cloud.alice, 1, "nic0 alice-net");
    cloud_run(cloud.bob, 0, "nic1");
    cloud.hosts[1]->state = FAKE_HOST_OFFLINE;
    run("maintenance start --leaf 192.0.2.21");
    assert_contains(audited("action", "{}"), "maintenance");
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_contains(summary(), "its ports are parked");
    assert_fabric("gpu01: nic1=bob");
}

TEST(a_dead_leaf_is_named_and_sync_finishes_the_suspension)
{
    cloud_run(cloud.alice, 0, "nic0-1");
    set_leaf_down(1, true);
    assert_int_equal(run("tenant suspend alice"), STATUS_FAILED);
    assert_complaint(PORT(0, 1));
    assert_null(strstr(summary(), "parked"));
    assert_fabric("gpu01: nic1=alice");
    assert_string_equal(listed("alice"), "suspended degraded 0");
    set_leaf_down(1, false);
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(finding_says(PORT(0, 1), "change"), "done");
    assert_fabric("");
    assert_string_equal(listed("alice"), "suspended 0");
}

TEST(suspend_goes_by_what_the_leaf_shows)
{
    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.alice, 1, "nic0");
    move_port(0, 2, "spx10100");
    fake_leaf_add_port(cloud.leaves[0], "swp20");
    fake_leaf_edit(cloud.leaves[0], "{'interface': {'swp20': {'vrf': 'spx10100'}}}");
    cloud_set_mode(1, MODE_OBSERVE);
    assert_int_equal(run("tenant suspend alice"), STATUS_FAILED);
    assert_complaint("swp20 is not parked");
    assert_complaint("192.0.2.21 swp2s0 of gpu02 is not parked (its host does not enforce;");
    assert_fabric("gpu02: nic0=alice");
    cloud_set_mode(1, MODE_ENFORCE);
    fake_leaf_edit(cloud.leaves[0], "{'interface': {'swp20': {'vrf': null}}}");
    assert_int_equal(run("sync"), STATUS_OK);
    assert_fabric("");
}

static void
lose_applies(void)
{
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.loses_apply = true});
}

TEST(suspend_goes_by_what_a_port_runs_and_not_by_how_it_is_set)
{
    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic0");

    move_port(0, 0, "spx10100");
    lose_applies();
    assert_int_equal(run("sync --yes"), STATUS_FAILED);
    fake_oned.manual_steps = true;
    fake_vm_put(vm, NULL, "CLEANUP_DELETE");
    assert_int_equal(run("tenant suspend alice"), STATUS_FAILED);
    assert_complaint("swp1s0 of gpu01 is not parked");
}

TEST(damaged_grants_keep_nothing_attached_and_cut_nobody)
{
    struct fake_machine *host = cloud.machines[0];
    struct fake_vm *gone = cloud_run(cloud.alice, 0, "gpu1-4 nic0 alice-net");

    give_vm(cloud_run(cloud.alice, 0, "nic1"), cloud.bob);
    cloud_run(cloud.bob, 0, "nic2 bob-net");
    host->grants_damaged = true;
    cloud_halt(gone, "DONE");
    cloud_state_hook(gone);
    assert_fabric("gpu01: nic1=alice nic2=bob");
    host->grants_damaged = true;
    run("verify");
    assert_string_equal(finding_says("grants", "verdict"), "drift");
    run("sync --yes");
    assert_string_equal(finding_says("grants", "change"), "done");
    assert_false(host->grants_damaged);
    assert_string_equal(facts_grant(host->facts, CLOUD_NIC(2))->tenant, "bob");
    assert_fabric("gpu01: nic1=alice nic2=bob");
    host->grants_damaged = true;
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_fabric("gpu01: nic2=bob");
}

TEST(tenant_show_and_delete_do_not_take_unknown_for_empty)
{
    cloud_run(cloud.alice, 0, "nic0");
    refuse_all("one.host.info");
    assert_int_equal(run("tenant show alice"), STATUS_UNKNOWN);
    assert_true(g_str_has_prefix(last_rows("unknown", "host"), "gpu01"));
    assert_int_equal(run("tenant delete alice"), STATUS_UNKNOWN);
    assert_string_equal(listed("alice"), "active 0");
}

static void
assert_port_without_wiring_is_named(const char *selection)
{
    cloud_run(cloud.alice, 0, "nic1 alice-net");
    assert_int_equal(run("wiring remove %s --yes --force", selection), STATUS_OK);
    run("verify --tenant alice");
    assert_string_equal(finding_says(SECOND_NIC, "verdict"), "refused");
    assert_int_equal(run("tenant suspend alice"), STATUS_FAILED);
    assert_complaint("VM 0 keeps " SECOND_NIC " of gpu01");
}

TEST(a_port_whose_leaf_left_the_wiring_is_not_called_parked)
{
    assert_port_without_wiring_is_named("--leaf 192.0.2.22");
}

TEST(a_port_whose_host_left_the_wiring_is_not_called_parked)
{
    assert_port_without_wiring_is_named("--host gpu01");
}

TEST(the_new_owner_of_a_running_vm_hears_of_it_and_so_does_who_resumes_the_old)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 alice-net");

    give_vm(vm, cloud.bob);
    run("verify --tenant bob");
    assert_string_equal(finding_says(FIRST_NIC, "verdict"), "refused");
    assert_int_equal(run("tenant suspend bob"), STATUS_FAILED);
    assert_complaint("VM 0 keeps " FIRST_NIC " of gpu01");
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_fabric("");
    assert_int_equal(run("tenant resume bob"), STATUS_OK);
    give_vm(vm, cloud.alice);
    fake_update(fake_find_named(FAKE_VNET, "alice-net"), "SPX_VNI=\"%d\"", CLOUD_BOB_VNI);
    assert_int_equal(run("tenant resume alice"), STATUS_OK);
    assert_contains(summary(), "not every VM has its ports back");
    assert_complaint(FIRST_NIC " of VM 0");
    assert_fabric("");
}

TEST(without_its_host_a_vm_is_cut_off_with_its_new_owner)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    cloud_run(cloud.alice, 0, "nic1");
    give_vm(vm, cloud.bob);
    cloud.machines[0]->unreachable = true;
    run("tenant suspend bob");
    assert_string_equal(cloud_port(0, 0), "parked");
    assert_string_equal(cloud_port(0, 1), "alice");
}

/* Registers metal01 with an access port, an HCA or both, and assigns it to a new tenant, erin. */
static void
assign_server(bool has_access_port, bool has_hca, const char *planes)
{
    g_autoptr(GString) sheet =
        g_string_new("Server,PCI address,Port GUID,Leaf IP,Leaf port,Role\n");

    if (has_access_port) {
        fake_leaf_add_port(cloud.leaves[0], ACCESS_PORT);
        g_string_append(sheet, "metal01,0000:01:00.0,,192.0.2.21," ACCESS_PORT ",access\n");
    }
    if (has_hca) {
        cloud.fabric = fake_fabric_new("ib", FAKE_OPENSM);
        fake_fabric_write_config(cloud.fabric, NULL);
        fake_fabric_add_port(cloud.fabric, SERVER_GUID);
        g_string_append(sheet, "metal01,0000:40:00.0,0xa088c20300020000,,,\n");
    }
    cloud_configure("vlan_pool = 100-109\n");
    last.input = sheet->str;
    assert_int_equal(run("wiring import - --bare-metal --yes"), STATUS_OK);
    assert_int_equal(run("mode enforce --host metal01"), STATUS_OK);
    fake_user_add("erin", "secret", FAKE_USERS_GID);
    assert_int_equal(run("tenant create erin --user erin --planes %s", planes), STATUS_OK);
    assert_int_equal(run("tenant assign erin --host metal01"), STATUS_OK);
}

TEST(a_release_is_not_rolled_back)
{
    assign_server(true, true, "ew,ns,ib");
    assert_true(fake_fabric_pkey_of(cloud.fabric, SERVER_GUID) > 0);
    set_leaf_down(0, true);
    assert_int_equal(run("tenant release erin --host metal01"), STATUS_UNKNOWN);
    assert_complaint("could not be checked");
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, SERVER_GUID), 0);
    assert_string_equal(listed("erin"), "active degraded 0");
    assert_int_equal(run("tenant release erin --host metal01"), STATUS_UNKNOWN);
    assert_complaint("the order stands");
    assert_true(fake_leaf_port(cloud.leaves[0], ACCESS_PORT).bridged);
    set_leaf_down(0, false);
    assert_int_equal(run("sync"), STATUS_OK);
    assert_false(fake_leaf_port(cloud.leaves[0], ACCESS_PORT).bridged);
    assert_int_equal(run("verify"), STATUS_OK);
    assert_int_equal(run("tenant release erin --host metal01"), STATUS_OK);
    assert_contains(summary(), "was not assigned that");
}

TEST(a_released_server_that_still_runs_in_the_vlan_is_not_called_parked)
{
    assign_server(true, false, "ns");
    lose_applies();
    assert_int_equal(run("tenant release erin --host metal01"), STATUS_FAILED);
    assert_int_equal(run("tenant suspend erin"), STATUS_FAILED);
    assert_complaint(ACCESS_PORT " of metal01 is not parked");
}

TEST(a_server_in_a_vlan_of_the_operators_is_not_called_parked)
{
    assign_server(true, false, "ns");
    fake_leaf_edit(
        cloud.leaves[0],
        "{'bridge': {'domain': {'br_default': {'vlan': {'30': {}}}}}, 'interface': {'%s': "
        "{'bridge': {'domain': {'br_default': {'access': 30}}}}}}",
        ACCESS_PORT);
    assert_int_equal(run("tenant suspend erin"), STATUS_FAILED);
    assert_complaint(ACCESS_PORT " of metal01 is not parked");
    run("verify --tenant erin");
    assert_string_equal(finding_says("192.0.2.21 " ACCESS_PORT, "verdict"), "leak");
}

TEST(the_ports_of_deleted_hosts_are_unknown_until_they_are_released)
{
    assign_server(false, true, "ib");
    fake_fabric_add_port(cloud.fabric, SERVER_GUID + 1);
    last.input = "Server,PCI address,Port GUID\nmetal02,0000:40:00.0,0xa088c20300020001\n";
    assert_int_equal(run("wiring import - --bare-metal --yes"), STATUS_OK);
    assert_int_equal(run("mode enforce --host metal02"), STATUS_OK);
    assert_int_equal(run("tenant assign erin --host metal02"), STATUS_OK);
    assert_int_not_equal(fake_oned_do("one.host.delete", "i", 3), -1);
    assert_int_not_equal(fake_oned_do("one.host.delete", "i", 4), -1);
    assert_int_equal(run("verify --tenant erin"), STATUS_UNKNOWN);
    assert_string_equal(finding_says("host 4 of erin", "verdict"), "unknown");
    assert_int_equal(run("tenant suspend erin"), STATUS_FAILED);
    assert_complaint("host 3 was deleted");
    assert_int_equal(run("tenant release erin --host=3 --host=4"), STATUS_OK);
    assert_contains(summary(), "not checked");
    assert_true(g_str_has_suffix(listed("erin"), " 0"));
}

/* Two hosts are enough here, and each command is that much quicker. */
static int
set_up(void **state)
{
    sync_test_setup(state);
    return fake_oned_do("one.host.delete", "i", 2) == -1;
}

#define ORDER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, runner_teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        ORDER_TEST(each_kind_of_drift_on_a_leaf_is_named),
        ORDER_TEST(a_port_that_two_hosts_are_wired_to_is_left),
        ORDER_TEST(when_oned_fails_sync_removes_nothing),
        ORDER_TEST(an_offline_host_is_looked_at),
        ORDER_TEST(a_vm_between_states_can_leak),
        ORDER_TEST(routes_that_another_tenant_imports_concern_their_owner),
        ORDER_TEST(sync_does_not_deny_what_it_has_changed),
        ORDER_TEST(a_vm_that_is_in_two_tenants_already_is_a_leak_that_sync_ends),
        ORDER_TEST(logins_to_a_leaf_are_paced_across_commands),
        ORDER_TEST(a_hosts_own_record_cannot_move_a_port_to_another_tenant),
        ORDER_TEST(wiring_that_a_host_reports_does_not_count),
        ORDER_TEST(one_command_approves_an_edit_by_hand),
        ORDER_TEST(suspend_parks_whatever_oned_can_say_of_the_vm),
        ORDER_TEST(a_dead_leaf_is_named_and_sync_finishes_the_suspension),
        ORDER_TEST(suspend_goes_by_what_the_leaf_shows),
        ORDER_TEST(suspend_goes_by_what_a_port_runs_and_not_by_how_it_is_set),
        ORDER_TEST(damaged_grants_keep_nothing_attached_and_cut_nobody),
        ORDER_TEST(tenant_show_and_delete_do_not_take_unknown_for_empty),
        ORDER_TEST(a_port_whose_leaf_left_the_wiring_is_not_called_parked),
        ORDER_TEST(a_port_whose_host_left_the_wiring_is_not_called_parked),
        ORDER_TEST(the_new_owner_of_a_running_vm_hears_of_it_and_so_does_who_resumes_the_old),
        ORDER_TEST(without_its_host_a_vm_is_cut_off_with_its_new_owner),
        ORDER_TEST(a_release_is_not_rolled_back),
        ORDER_TEST(a_released_server_that_still_runs_in_the_vlan_is_not_called_parked),
        ORDER_TEST(a_server_in_a_vlan_of_the_operators_is_not_called_parked),
        ORDER_TEST(the_ports_of_deleted_hosts_are_unknown_until_they_are_released),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
