/* The jobs that say what the site has and whose it is: wiring, adopt, tenants and capacity. */
#include "unit/jobs/runner.h"

#include "jobs/adopt.h"
#include "jobs/tenant.h"
#include "jobs/wiring.h"

#define HEADER "Host,PCI address,NIC IP,Leaf IP,Leaf port\n"

static enum exit_status
load(const char *sheet, const char *options)
{
    last.input = sheet;
    return run("wiring import - %s", options);
}

static const char *export(void)
{
    assert_int_equal(run("wiring export"), STATUS_OK);
    return last_csv();
}

static const char *
summary(void)
{
    return ((struct tenant_result *)last.call->result)->summary;
}

TEST(export_round_trips_and_remove_parks)
{
    const char *before = export();

    assert_contains(
        before,
        "HOST,PCI_ADDRESS,NIC_IP,LEAF_IP,LEAF_PORT\ngpu01,0000:18:00.0,172.16.0.0,192.0.2.21,swp1s0\n");
    assert_int_equal(load(before, ""), STATUS_OK);
    assert_string_equal(last_rows("changes", "change"), "");

    fake_leaf_set_port(cloud.leaves[0], "swp2s0", "default", NULL, true);
    assert_int_equal(run("wiring remove --host gpu02"), STATUS_FAILED);
    assert_int_equal(last.previewed_rows, CLOUD_NICS);
    last.answer = 'n';
    assert_int_equal(run("wiring remove --host gpu02"), STATUS_FAILED);
    assert_contains(last.questions->str, "parks the old ports");
    assert_int_equal(run("wiring remove --host gpu02 --dry-run --yes"), STATUS_OK);
    assert_string_equal(export(), before);

    assert_int_equal(run("wiring remove --host gpu02 --yes"), STATUS_OK);
    assert_string_equal(cloud_fabric(), "");
    assert_null(strstr(export(), "gpu02"));
    assert_int_equal(run("verify"), STATUS_OK);
    assert_int_equal(load(before, ""), STATUS_OK);
    assert_int_equal(((struct wiring_result *)last.call->result)->hosts, 1);
    assert_string_equal(export(), before);
}

TEST(remove_takes_only_the_rows_that_match)
{
    assert_int_equal(run("wiring remove --leaf 192.0.2.21 --port swp2s1 --dry-run"), STATUS_OK);
    assert_string_equal(last_rows("changes", "host device"), "gpu02 0000:1a:00.0");
    assert_int_equal(run("wiring remove --host gpu03 --device 19:00.0 --dry-run"), STATUS_OK);
    assert_string_equal(last_rows("changes", "host device"), "gpu03 0000:19:00.0");
    assert_int_equal(run("wiring remove --host gpu03 --device nonsense --yes"), STATUS_FAILED);
    assert_int_equal(run("wiring remove --yes"), STATUS_USAGE);
    assert_int_equal(run("wiring remove --host gpu01 --leaf leaf01 --yes"), STATUS_USAGE);
    assert_int_equal(run("wiring remove --host gpu01 --port swp1-4 --yes"), STATUS_USAGE);
}

TEST(a_sheet_with_faults_is_refused_by_line)
{
    static const char *const phrases[] = {
        "line 5: it has the same device as line 4",
        "line 6: it has the same /31 as line 4",
        "line 7: it has the same leaf port as the present row of gpu01",
        "line 8: there is no host",
        "line 9: 0000:81:00.0 of gpu01 is a GPU",
        "line 10: SPX_LEAF_PORT",
        "line 11: it has no host"};
    int writes = fake_oned.writes;

    assert_int_equal(load("Hall 2\n\n" HEADER "gpu01,0000:18:00.0,172.16.9.0,192.0.2.21,swp9\n"
                          "gpu01,18:00.0,172.16.9.2,192.0.2.21,swp10\n"
                          "gpu02,0000:18:00.0,172.16.9.1,192.0.2.21,swp11\n"
                          "gpu02,0000:19:00.0,172.16.9.4,192.0.2.21,swp1s1\n"
                          "gpu09,0000:18:00.0,172.16.9.6,192.0.2.21,swp12\n"
                          "gpu01,0000:81:00.0,172.16.9.8,192.0.2.21,swp13\n"
                          "gpu01,0000:19:00.0,172.16.9.10,192.0.2.21,swp1-4\n"
                          ",0000:19:00.0,172.16.9.12,192.0.2.21,swp14\n",
                          "--yes"),
                     STATUS_FAILED);
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        assert_contains(last.complaints->str, phrases[i]);
    }
    assert_int_equal(fake_oned.writes, writes);
}

TEST(a_changed_row_has_its_old_port_parked_first_and_never_under_a_vm)
{
    const char *moved = HEADER "gpu01,0000:18:00.0,172.16.0.0,192.0.2.21,swp9\n";
    const char *before = export();
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    assert_int_equal(load(moved, "--yes"), STATUS_FAILED);
    assert_contains(last.complaints->str, "VM 0 uses");

    fake_machine_stop_domain(cloud.machines[0], vm->base.id);
    fake_vm_put(vm, NULL, "POWEROFF");
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.refuses_apply = true});
    assert_int_equal(load(moved, "--yes"), STATUS_FAILED);
    assert_contains(last.complaints->str, "port 192.0.2.21 swp1s0 cannot be parked");
    assert_string_equal(export(), before);
    assert_string_equal(cloud_port(0, 0), "alice");

    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){0});
    assert_int_equal(load(moved, "--yes"), STATUS_OK);
    assert_string_equal(cloud_port(0, 0), "parked");
    assert_contains(export(), "\ngpu01,0000:18:00.0,172.16.0.0,192.0.2.21,swp9\n");
}

#define TEMPLATE_OF(bus, ip, leaf)                                                                 \
    "SCHED_REQUIREMENTS=\"NAME = \\\"gpu02\\\"\"\nPCI=[SHORT_ADDRESS=\"0000:81:00.0\"]\n"          \
    "PCI = [SHORT_ADDRESS=\"0000:" bus ":00.0\",\n  SPX_NIC_IP=\"" ip "\",\n  SPX_LEAF_IP=\"" leaf \
    "\",\n  SPX_LEAF_PORT=\"swp2s0\"]\n"

TEST(enterprise_templates_are_lifted_but_not_a_tenants)
{
    assert_int_equal(run("wiring remove --host gpu02 --yes"), STATUS_OK);
    fake_add(FAKE_VM_TEMPLATE, "a", TEMPLATE_OF("18", "172.16.0.2", "192.0.2.21"));
    fake_add(FAKE_VM_TEMPLATE, "b", TEMPLATE_OF("18", "172.16.0.2", "192.0.2.21"));
    fake_add(FAKE_VM_TEMPLATE, "c", TEMPLATE_OF("19", "172.18.0.2", "192.0.2.22"))->uid = cloud.bob;
    assert_int_equal(run("wiring import --templates"), STATUS_OK);
    run("wiring export --host gpu02");
    assert_string_equal(last_rows("wiring", "pci_address nic_ip"), "0000:18:00.0 172.16.0.2");
    assert_int_equal(load(TEMPLATE_OF("19", "172.18.0.2", "192.0.2.22"), ""), STATUS_OK);
    run("wiring export --host gpu02");
    assert_string_equal(last_rows("wiring", "nic_ip"), "172.16.0.2; 172.18.0.2");
}

TEST(import_refuses_options_that_it_would_ignore)
{
    assert_int_equal(run("wiring import"), STATUS_USAGE);
    assert_int_equal(load(HEADER, "--templates"), STATUS_USAGE);
    assert_int_equal(load(HEADER, "--cluster default"), STATUS_USAGE);
    assert_int_equal(load(export(), "--host gpu01"), STATUS_USAGE);
    assert_contains(last.complaints->str, "names host gpu02");

    /* The daemon's jobs may read no file. */
    assert_int_equal(run("wiring import sheet.csv"), STATUS_USAGE);
    assert_contains(last.complaints->str, "only the command reads files");
}

TEST(servers_are_registered_only_from_a_good_sheet)
{
    const char *good = HEADER "metal01,0000:18:00.0,172.16.9.0,192.0.2.21,swp9\n";
    g_autofree char *bad =
        g_strconcat(good, "metal02,0000:18:00.0,172.16.9.2,192.0.2.21,swp9\n", NULL);

    assert_int_equal(load(bad, "--bare-metal"), STATUS_FAILED);
    assert_int_equal(load(good, "--bare-metal --dry-run"), STATUS_OK);
    assert_null(fake_find_named(FAKE_HOST, "metal01"));
    assert_int_equal(load(good, "--bare-metal"), STATUS_OK);
    assert_contains(export(), "\nmetal01,");
}

TEST(a_row_that_a_host_wrote_counts_once_it_is_approved)
{
    const char *before = export();

    fake_set(fake_vector(cloud.hosts[0]->base.template, "SPX_NIC", 0), "SPX_LEAF_PORT", "swp9");
    assert_int_equal(run("wiring approve"), STATUS_FAILED);
    assert_string_equal(export(), before);
    last.answer = 'y';
    assert_int_equal(run("wiring approve --host gpu01"), STATUS_OK);
    assert_contains(last.questions->str, "which a host can have written itself");
    assert_contains(export(), ",swp9\n");
}

TEST(discover_names_crossed_cables_and_a_leaf_that_is_away)
{
    fake_leaf_set_port(cloud.leaves[0], "swp1s0", "default", "172.16.0.1/31", true);
    fake_leaf_set_neighbor(cloud.leaves[0], "swp1s0", "gpu01", "enp24s0");
    assert_int_equal(run("wiring discover --leaf 192.0.2.21"), STATUS_OK);
    assert_string_equal(json_text_at(last_row("ports", "leaf_port", "swp1s0"), "status"), "ok");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    assert_int_equal(run("wiring discover"), STATUS_UNKNOWN);
    fake_leaf_set_neighbor(cloud.leaves[0], "swp1s0", "gpu02", "enp24s0");
    assert_int_equal(run("wiring discover"), STATUS_FAILED);
    assert_string_equal(json_text_at(last_row("ports", "leaf_port", "swp1s0"), "status"),
                        "miscabled");
    assert_int_equal(run("wiring discover --leaf leaf01"), STATUS_USAGE);
}

static const char *
action_for(const char *vrf)
{
    return json_text_at(last_row("vrfs", "vrfs", vrf), "action");
}

static void
add_vrf(const char *name, int vni)
{
    fake_leaf_edit(cloud.leaves[0], "{'vrf': {'%s': {'evpn': {'vni': {'%d': {}}}}}}", name, vni);
}

static void
add_vnet(int uid, const char *name, int vni)
{
    g_autofree char *text =
        g_strdup_printf("VN_MAD=\"dummy\"\nBRIDGE=\"north\"\nSPX_VNI=\"%d\"", vni);

    fake_vnet_add(uid, name, text);
}

TEST(adopt_leaves_what_a_tenant_could_have_typed)
{
    add_vrf("storage", 5000);
    add_vrf("shared", 6000);
    add_vrf("open", 7000);
    add_vrf("old", CLOUD_ALICE_VNI);
    fake_leaf_edit(
        cloud.leaves[0],
        "{'vrf': {'open': {'router': {'bgp': {'route-import': {'from-evpn': {'route-target': {'ANY:5000': {}}}}}}}}}");
    add_vnet(cloud.bob, "grab", 5000);
    add_vnet(cloud.alice, "one", 6000);
    add_vnet(cloud.bob, "two", 6000);

    int applies = cloud_applies();
    int writes = fake_oned.writes;

    assert_int_equal(run("adopt --dry-run"), STATUS_OK);
    assert_string_equal(action_for("storage"), "leave");
    assert_string_equal(action_for("shared"), "leave");
    assert_string_equal(action_for("open"), "leave");
    assert_string_equal(action_for("old"), "adopt");
    assert_int_equal(run("adopt --vrf shared --user bob"), STATUS_FAILED);
    assert_contains(last.complaints->str, "nothing was adopted");
    assert_int_equal(last.previewed_rows, 1);
    assert_int_equal(fake_oned.writes, writes);

    assert_int_equal(run("adopt --vrf shared --user bob --yes"), STATUS_OK);
    assert_string_equal(last_rows("vrfs", "vrfs action owner"), "shared adopt bob");
    assert_int_equal(((struct adopt_result *)last.call->result)->adopted, 1);
    run("adopt --dry-run");
    assert_string_equal(action_for("shared"), "keep");
    assert_string_equal(json_text_at(last_row("vrfs", "vrfs", "shared"), "owner"), "bob");
    run("log --action tenant");
    assert_string_equal(last_rows("records", "after detail"),
                        "VNI 6000 and VRF shared for bob adopted");
    assert_int_equal(cloud_applies(), applies);
}

TEST(adopt_does_nothing_on_an_unclear_word_or_an_unread_leaf)
{
    static const char *const words[] = {
        "--user bob", "--group",       "--vrf a --pkey 0x0010", "--vrf a --user bob --group users",
        "--pkey zz",  "--pkey 0x0000", "--vrf a --user nobody"};
    int writes = fake_oned.writes;

    add_vrf("old", CLOUD_ALICE_VNI);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        assert_int_equal(run("adopt --yes %s", words[i]), STATUS_USAGE);
    }
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    assert_int_equal(run("adopt --yes"), STATUS_UNKNOWN);
    assert_int_equal(fake_oned.writes, writes);
}

static const char *
tenants(const char *keys)
{
    assert_int_equal(run("tenant list"), STATUS_OK);
    return last_rows("tenants", keys);
}

TEST(a_limit_of_no_gpus_is_a_limit)
{
    assert_int_equal(run("tenant update alice --max-gpus 0"), STATUS_OK);
    assert_int_equal(run("tenant assign alice --host gpu02"), STATUS_FAILED);
    assert_contains(last.complaints->str, "may have 0");
    assert_int_equal(run("tenant update alice --description other"), STATUS_OK);
    assert_string_equal(tenants("max_gpus"), "0; -");
    assert_int_equal(run("tenant update alice --max-gpus -1"), STATUS_OK);
    assert_string_equal(tenants("max_gpus"), "-; -");
    assert_int_equal(run("tenant assign alice --host gpu02"), STATUS_OK);
    assert_int_equal(run("tenant update alice --max-gpus 0"), STATUS_OK);
    assert_contains(last.complaints->str, "keeps the 8 GPUs");
}

TEST(create_changes_nothing_that_exists)
{
    static const struct {
        const char *words;
        enum exit_status status;
        const char *phrase;
    } cases[] = {
        {"carol --vnet alice-net", STATUS_FAILED, "belongs to tenant alice"},
        {"alice --vnet carol-net", STATUS_FAILED, "exists with another"},
        {"alice --vnet alice-net --planes ew --max-gpus 1", STATUS_FAILED, "another --max-gpus"},
        {"dave --vnet carol-net", STATUS_USAGE, "no user 'dave'"},
        {"carol --user carol --group", STATUS_USAGE, "at most one of --user and --group"},
        {"alice --planes x", STATUS_USAGE, "'x'"},
        {"'a\"\nSPX_VNI=\"1' --vnet carol-net --user carol", STATUS_USAGE, "cannot name a tenant"}};

    add_vnet(fake_user_add("carol", "secret", FAKE_USERS_GID)->base.id, "carol-net", 10300);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(run("tenant create %s", cases[i].words), cases[i].status);
        assert_contains(last.complaints->str, cases[i].phrase);
    }
    assert_int_equal(run("tenant create alice --vnet alice-net"), STATUS_OK);
    assert_true(json_is_false(json_at(last.json, "created")));
    assert_string_equal(tenants("name vni"), "alice 10100; bob 10200");

    assert_int_equal(run("tenant create carol --vnet carol-net"), STATUS_OK);
    assert_string_equal(summary(), "Tenant carol created: VNI 10300 for user carol.");
    assert_contains(last.complaints->str, "vNet carol-net keeps its rights");
    assert_int_equal(run("tenant delete carol"), STATUS_OK);
    assert_string_equal(tenants("name"), "alice; bob");
}

TEST(a_repeated_create_meets_its_options_or_fails)
{
    static const char *const others[][2] = {{"planes", "ew"},
                                            {"mtu", "2048"},
                                            {"membership", "limited"},
                                            {"description", "two"},
                                            {"max-gpus", "0"}};
    const char *same = "--planes ew,ib --mtu 4096 --membership full --description one --max-gpus 4";

    cloud_add_fabric(FAKE_UFM);
    fake_user_add("erin", "secret", FAKE_USERS_GID);
    assert_int_equal(run("tenant create erin %s", same), STATUS_OK);

    const char *before = tenants("name vni pkey mtu membership description max_gpus");

    for (int i = 0; i < 2; i++) {
        assert_int_equal(run("tenant create erin %s", i ? "" : same), STATUS_OK);
        assert_true(json_is_false(json_at(last.json, "created")));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autofree char *phrase = g_strconcat("another --", others[i][0], NULL);

        assert_int_equal(run("tenant create erin --%s %s", others[i][0], others[i][1]),
                         STATUS_FAILED);
        assert_contains(last.complaints->str, phrase);
    }
    assert_string_equal(tenants("name vni pkey mtu membership description max_gpus"), before);
}

TEST(a_second_plane_shows_in_the_sheet_the_status_and_the_tenant)
{
    cloud_add_fabric(FAKE_UFM);
    cloud_run(cloud.alice, 0, "hca0");

    const char *sheet = export();

    assert_contains(sheet, "HOST,PCI_ADDRESS,NIC_IP,LEAF_IP,LEAF_PORT,ROLE,GUID,PEER\n");
    assert_int_equal(load(sheet, ""), STATUS_OK);
    assert_string_equal(last_rows("changes", "change"), "");
    assert_int_equal(run("status --host gpu01"), STATUS_OK);
    assert_string_equal(last_rows("hosts", "infiniband"), "ib");
    assert_int_equal(run("tenant show alice"), STATUS_OK);
    assert_string_equal(last_rows("devices", "device kind vm link"),
                        "0000:40:00.0 infiniband 0 up");
    assert_int_equal(run("adopt --dry-run"), STATUS_OK);
    assert_contains(last_csv(), "ACTION,TENANT,VNI,VRFS,OWNER,VNET,PORTS,DETAIL,PKEY\n");
}

TEST(repeats_add_up)
{
    assert_int_equal(
        run("tenant assign alice --host gpu01 --device=18:00.0 --device=19:00.0 --device=1a:00.0 --device=18:00.0"),
        STATUS_OK);
    assert_string_equal(tenants("assignments"), "3; 0");
    assert_int_equal(run("tenant release alice --host gpu01 --device=18:00.0 --device="),
                     STATUS_USAGE);
    assert_contains(last.complaints->str, "is empty");
    assert_int_equal(run("tenant release alice --host gpu01 --device=18:00.0 --device=19:00.0"),
                     STATUS_OK);
    assert_string_equal(tenants("assignments"), "1; 0");
    assert_int_equal(run("capacity --fit=1x2 --fit=1x4"), STATUS_OK);
    assert_string_equal(last_rows("job", "gpus fit"), "4 1; 2 1");
    assert_int_equal(run("maintenance start --dry-run --dry-run --host=gpu01 --host=gpu01"),
                     STATUS_OK);
}

TEST(a_release_names_the_vm_that_keeps_the_port)
{
    assert_int_equal(run("tenant release alice --host gpu01"), STATUS_OK);
    assert_string_equal(summary(), "Tenant alice was not assigned that.");
    assert_int_equal(run("tenant assign alice --host gpu01 --device 18:00.0"), STATUS_OK);
    cloud_run(cloud.alice, 0, "nic0");
    assert_int_equal(run("tenant release alice --host gpu01"), STATUS_OK);
    assert_string_equal(cloud_port(0, 0), "alice");
    assert_contains(last.complaints->str, "VM 0 keeps the devices that it holds on host gpu01");
    assert_contains(summary(), "a VM still holds");
}

TEST(a_change_on_a_host_that_only_observes_says_so)
{
    int id = cloud_add_server("metal01")->base.id;

    assert_int_equal(run("tenant assign alice --host metal01"), STATUS_OK);
    assert_int_equal(run("mode observe --host metal01"), STATUS_OK);

    enum exit_status status = run("tenant release alice --host metal01");

    assert_string_equal(cloud_port(id, 0), "alice");
    assert_contains(last.complaints->str, "host metal01 does not enforce");
    assert_true(status != STATUS_OK || strstr(summary(), "not every host enforces"));
    assert_int_equal(run("tenant assign bob --host gpu02"), STATUS_OK);
    cloud_set_mode(1, MODE_OBSERVE);
    assert_int_equal(run("tenant assign bob --host gpu02"), STATUS_OK);
    assert_contains(summary(), "not every host enforces it");
}

TEST(a_tenant_in_use_can_be_suspended_but_not_deleted)
{
    cloud_run(cloud.alice, 0, "nic0");
    assert_int_equal(run("tenant delete alice"), STATUS_FAILED);
    assert_int_equal(run("tenant update alice --user bob"), STATUS_FAILED);
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_string_equal(json_text_at(last.json, "state"), "suspended");
    assert_string_equal(cloud_fabric(), "");
    assert_int_equal(run("tenant resume alice"), STATUS_OK);
    assert_string_equal(summary(), "Tenant alice resumed.");
    assert_string_equal(cloud_fabric(), "gpu01: nic0=alice");
    assert_int_equal(run("tenant suspend nobody"), STATUS_USAGE);
}

TEST(show_lists_what_is_held_or_assigned_and_admits_a_gap)
{
    cloud_run(cloud.alice, 0, "gpu1 nic0");
    cloud_run(cloud.bob, 1, "nic1");
    assert_int_equal(run("tenant assign alice --host gpu03 --device 19:00.0"), STATUS_OK);
    assert_int_equal(run("tenant show alice"), STATUS_OK);
    assert_string_equal(last_csv(), "HOST,DEVICE,KIND,PORT,VM,ASSIGNED,LINK\n"
                                    "gpu01,0000:81:00.0,gpu,,0,false,\n"
                                    "gpu01,0000:18:00.0,east-west,192.0.2.21 swp1s0,0,false,\n"
                                    "gpu03,0000:19:00.0,east-west,192.0.2.22 swp3s0,,true,\n");
    fake_oned_fail_call("one.vm.info", 1, FAKE_REFUSE);
    cloud.machines[0]->unreachable = cloud.machines[1]->unreachable = true;
    assert_int_equal(run("tenant show alice"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "the list may be incomplete");
    assert_true(json_array_size(json_at(last.json, "unknown")) > 0);
}

TEST(capacity_has_a_column_for_each_size)
{
    assert_int_equal(run("capacity --host gpu01"), STATUS_OK);
    assert_contains(
        last_csv(),
        "SCOPE,NAME,GPUS,FREE,X1,X2,X4,X8,NICS,ASSIGNED,STRANDED,STRANDED_NICS,DETAIL,KEPT\nhost,gpu01,8,8,8,4,2,1,4,");
    assert_null(json_at(last_row("capacity", "scope", "all"), "x8"));
    assert_int_equal(run("capacity --fit 4x8"), STATUS_FAILED);
    assert_string_equal(last_rows("job", "vms fit"), "4 3");
    assert_int_equal(run("capacity --fit many"), STATUS_USAGE);
    assert_int_equal(run("capacity --tenant nobody"), STATUS_USAGE);

    cloud_add_rack(2);
    assert_int_equal(run("capacity"), STATUS_OK);
    assert_contains(last_csv(), ",DETAIL,KEPT,LARGEST_ISLAND,ISLAND\n");
    assert_contains(last_csv(), "\nisland,rack1,8,8,8,4,2,2,0,0,0,0,0,,0,8,rack1\n");
}

TEST(setup_refuses_what_it_would_ignore)
{
    static const char *const cases[][2] = {{"--undo --run-on host --dry-run", "--run-on"},
                                           {"--undo --leaf 192.0.2.21 --dry-run", "--leaf"},
                                           {"--check --accept-key SHA256:x", "--accept-key"},
                                           {"--rotate none --rotate token --dry-run", "--rotate"},
                                           {"--check --host gpu01", "--host"},
                                           {"--check --dry-run", "--dry-run"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(run("setup %s", cases[i][0]), STATUS_USAGE);
        assert_contains(last.complaints->str, cases[i][1]);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(export_round_trips_and_remove_parks),
        JOB_TEST(remove_takes_only_the_rows_that_match),
        JOB_TEST(a_sheet_with_faults_is_refused_by_line),
        JOB_TEST(a_changed_row_has_its_old_port_parked_first_and_never_under_a_vm),
        JOB_TEST(enterprise_templates_are_lifted_but_not_a_tenants),
        JOB_TEST(import_refuses_options_that_it_would_ignore),
        JOB_TEST(servers_are_registered_only_from_a_good_sheet),
        JOB_TEST(a_row_that_a_host_wrote_counts_once_it_is_approved),
        JOB_TEST(discover_names_crossed_cables_and_a_leaf_that_is_away),
        JOB_TEST(adopt_leaves_what_a_tenant_could_have_typed),
        JOB_TEST(adopt_does_nothing_on_an_unclear_word_or_an_unread_leaf),
        JOB_TEST(a_limit_of_no_gpus_is_a_limit),
        JOB_TEST(create_changes_nothing_that_exists),
        JOB_TEST(a_repeated_create_meets_its_options_or_fails),
        JOB_TEST(a_second_plane_shows_in_the_sheet_the_status_and_the_tenant),
        JOB_TEST(repeats_add_up),
        JOB_TEST(a_release_names_the_vm_that_keeps_the_port),
        JOB_TEST(a_change_on_a_host_that_only_observes_says_so),
        JOB_TEST(a_tenant_in_use_can_be_suspended_but_not_deleted),
        JOB_TEST(show_lists_what_is_held_or_assigned_and_admits_a_gap),
        JOB_TEST(capacity_has_a_column_for_each_size),
        JOB_TEST(setup_refuses_what_it_would_ignore),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
