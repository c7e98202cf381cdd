/* Creating and changing tenants, on all planes. */
#include "unit/support.h"

#include "fake/devices/fabric.h"
#include "operator.h"

#define TENANT_DOCUMENT 7100
#define HCA_GUID 0xa088c20300ed0001
#define ACCESS_PORT "swp20"
#define TRUNK_PORT "swp21"

static struct fake_fabric *fabric;

static int
teardown(void **state)
{
    g_clear_pointer(&fabric, fake_fabric_free);
    return operator_teardown(state);
}

static int
count_tenants(void)
{
    int count = 0;

    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        count += document->type == TENANT_DOCUMENT;
    }
    return count;
}

static int
add_carol(void)
{
    int uid = add_user_with_group("carol")->base.id;

    fake_vnet_add(uid, "carol-net", "VN_MAD=dummy\nBRIDGE=north\nSPX_VNI=10300");
    return uid;
}

static const char *
refusal(void)
{
    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding->verdict == VERDICT_REFUSED) {
            return finding->detail;
        }
    }
    return NULL;
}

static void
import_wiring(const char *rows)
{
    g_autofree char *sheet =
        g_strconcat("Server,PCI address,Port GUID,Leaf IP,Leaf port,Role\n", rows, NULL);

    check_status(operate_on(sheet, "wiring import - --bare-metal --yes"), STATUS_OK, "", __FILE__,
                 __LINE__);
}

/* The server metal01 gets an access port on leaf 0, and gpu01 a trunk on leaf 1. */
static void
wire_north_south(void)
{
    fake_leaf_add_port(cloud.leaves[0], ACCESS_PORT);
    fake_leaf_add_port(cloud.leaves[1], TRUNK_PORT);
    import_wiring("metal01,0000:01:00.0,,192.0.2.21," ACCESS_PORT ",access\n"
                  "gpu01,0000:01:00.0,,192.0.2.22," TRUNK_PORT ",trunk\n");
    must("mode enforce --host metal01");
}

static void
add_fabric(enum fake_fabric_kind kind, const char *settings)
{
    fabric = fake_fabric_new("ib", kind);
    fake_fabric_add_port(fabric, HCA_GUID);
    fake_fabric_write_config(fabric, NULL);
    cloud_configure(settings);
}

static void
start_with_erin(const char *settings)
{
    cloud_start();
    add_user_with_group("erin");
    cloud_configure(settings);
}

TEST(a_vni_is_nobodys_until_an_operator_gives_it)
{
    cloud_start();

    int carol = add_carol();
    struct fake_vm *vm = cloud_vm(carol, "nic0 carol-net");
    g_autofree char *look_alike =
        g_strdup_printf("ONEFABRIC_FORMAT=1\nSPX_VNI=10300\nONEFABRIC_USER_ID=%d", carol);

    fake_document_add(TENANT_DOCUMENT, "carol", look_alike)->uid = carol;
    assert_false(cloud_boot(vm, 0));
    assert_contains(refusal(), "VNI 10300, which was not given");

    must("tenant create team --vnet carol-net --group carol");
    assert_int_equal(json_int_at(last_result(), "vni", 0), 10300);
    assert_true(json_is_null(json_at(last_result(), "user")));
    assert_true(json_is_true(json_at(last_result(), "created")));
    assert_true(cloud_boot(vm, 0));
    assert_int_equal(fake_leaf_port(cloud.leaves[0], cloud_port_name(0, 0)).vni, 10300);
}

TEST(create_changes_nothing_that_exists)
{
    cloud_start();
    add_carol();
    fake_vnet_add(cloud.alice, "alice-plain", "VN_MAD=dummy\nBRIDGE=north");

    int writes = fake_oned.writes;

    must("tenant create alice --vnet alice-net");
    assert_true(json_is_false(json_at(last_result(), "created")));
    must_fail(STATUS_FAILED, "belongs to tenant alice", "tenant create carol --vnet alice-net");
    must_fail(STATUS_FAILED, "exists with another owner or VNI",
              "tenant create alice --vnet carol-net");
    must_fail(STATUS_FAILED, "exists with another --max-gpus", "tenant create alice --max-gpus 4");
    must_fail(STATUS_FAILED, "has no SPX_VNI", "tenant create carol --vnet alice-plain");
    must_fail(STATUS_USAGE, "no user 'dave'", "tenant create dave --vnet carol-net");
    must_fail(STATUS_USAGE, "cannot name a tenant",
              "tenant create 'a\"\nSPX_VNI=\"1' --vnet carol-net --user carol");
    must_fail(STATUS_USAGE, "for a tenant on InfiniBand", "tenant create carol --mtu 4096");
    assert_int_equal(fake_oned.writes, writes);
}

static enum fake_call_fault
let_rival_write_first(const char *method, void *uid)
{
    if (g_str_equal(method, "one.document.allocate")) {
        g_autofree char *text =
            g_strdup_printf("ONEFABRIC_FORMAT=1\nSPX_VNI=10300\nONEFABRIC_USER_ID=%d", *(int *)uid);

        fake_document_add(TENANT_DOCUMENT, "rival", text);
    }
    return FAKE_ANSWER;
}

TEST(of_two_who_ask_for_one_vni_at_once_the_older_document_gets_it)
{
    cloud_start();

    int carol = add_carol();

    fake_oned.before_call = let_rival_write_first;
    fake_oned.data = &carol;
    must_fail(STATUS_FAILED, "belongs to tenant rival", "tenant create carol --vnet carol-net");
    assert_null(cloud_tenant("carol"));
    assert_int_equal(count_tenants(), 3);
}

static void
assert_creates(const char *words, int vni, const char *pkey)
{
    must("tenant create %s --user erin", words);
    assert_int_equal(json_int_at(last_result(), "vni", 0), vni);
    assert_string_equal(json_text_at(last_result(), "pkey"), pkey);
}

TEST(numbers_skip_what_others_use_and_freed_ones_come_last)
{
    start_with_erin("");
    add_fabric(FAKE_UFM, "vni_pool = 500-503\npkey_pool = 0x10-0x13\n");
    fake_fabric_add_member(fabric, 0x10, HCA_GUID);
    fake_leaf_edit(cloud.leaves[0], "{'vrf': {'theirs': {'evpn': {'vni': {'500': {}}}}}}");

    const struct fake_object *erin = fake_find_named(FAKE_USER, "erin");
    const struct fake_vnet *plain = fake_vnet_add(erin->id, "plain", "VN_MAD=dummy\nBRIDGE=north");

    assert_creates("a --vnet plain", 501, "0x0011");
    assert_creates("b", 502, "0x0012");
    assert_int_equal(fake_get_int(plain->base.template, "SPX_VNI", 0), 501);
    must("tenant delete a");
    must("tenant delete b");
    assert_int_equal(fake_get_int(plain->base.template, "SPX_VNI", 0), 0);
    assert_creates("c", 503, "0x0013");
    assert_creates("d", 501, "0x0011");
    assert_creates("e", 502, "0x0012");
    must_fail(STATUS_FAILED, "vni_pool (500-503) has no free number", "tenant create erin");
}

TEST(north_south_ports_join_only_their_tenants_vlan)
{
    start_with_erin(NORTH_SOUTH_POOLS);
    add_user_with_group("frank");
    wire_north_south();
    fake_leaf_edit(
        cloud.leaves[1],
        "{'bridge': {'domain': {'br_default': {'vlan': {'100': {}}}}}, 'interface': {'" TRUNK_PORT
        "': {'bridge': {'domain': {'br_default': {'vlan': {'100': {}}}}}}}}");
    must("tenant create erin");
    assert_int_equal(json_int_at(last_result(), "vlan", 0), 101);

    int l2vni = json_int_at(last_result(), "l2vni", 0);
    const struct fake_object *vnet = fake_find_named(FAKE_VNET, "erin");

    must("tenant create frank");
    assert_int_equal(json_int_at(last_result(), "vlan", 0), 102);
    assert_int_equal(fake_get_int(vnet->template, "VLAN_ID", 0), 101);
    for (int vlan = 100; vlan <= 102; vlan++) {
        assert_true(fake_leaf_port_has_vlan(cloud.leaves[1], TRUNK_PORT, vlan));
    }
    must("tenant assign erin --host metal01");
    must_fail(STATUS_FAILED, "is assigned to tenant erin", "tenant assign frank --host metal01");
    assert_int_equal(fake_leaf_port(cloud.leaves[0], ACCESS_PORT).untagged, 101);
    assert_int_equal(fake_leaf_port(cloud.leaves[0], ACCESS_PORT).untagged_vni, l2vni);
    assert_false(fake_leaf_port_has_vlan(cloud.leaves[0], ACCESS_PORT, 102));
    must("verify");
    must("tenant release erin --host metal01");
    assert_false(fake_leaf_port(cloud.leaves[0], ACCESS_PORT).bridged);
    must("tenant delete erin");
    must("tenant delete frank");
    for (int i = 0; i < CLOUD_LEAVES; i++) {
        assert_false(fake_leaf_has(cloud.leaves[i], "bridge/domain/br_default/vlan/101"));
        assert_false(fake_leaf_has(cloud.leaves[i], "bridge/domain/br_default/vlan/102"));
    }
    assert_true(fake_leaf_port_has_vlan(cloud.leaves[1], TRUNK_PORT, 100));
}

TEST(a_bridge_port_with_all_vlans_stops_a_tenants_vlan)
{
    start_with_erin(NORTH_SOUTH_POOLS);
    wire_north_south();
    must("tenant create erin");
    fake_leaf_add_port(cloud.leaves[0], "swp30");
    fake_leaf_edit(cloud.leaves[0],
                   "{'interface': {'swp30': {'bridge': {'domain': {'br_default': {}}}}}}");
    must_fail(STATUS_FAILED, "would carry every tenant's VLAN",
              "tenant assign erin --host metal01");
    assert_false(fake_leaf_has(cloud.leaves[0], "bridge/domain/br_default/vlan/100"));

    g_autoptr(json_t) erin = listed_tenant("erin");

    assert_int_equal(json_int_at(erin, "assignments", -1), 0);
}

TEST(a_tenant_in_use_keeps_its_owner_its_planes_and_its_devices)
{
    cloud_start();
    cloud_run(cloud.alice, 0, "gpu1 nic0");
    must_fail(STATUS_FAILED, "VM 0 on gpu01 uses it", "tenant delete alice");
    must_fail(STATUS_FAILED, "VM 0 on gpu01 uses it", "tenant update alice --user bob");
    must_fail(STATUS_FAILED, "cannot leave a plane", "tenant update alice --planes ns");
    must_fail(STATUS_FAILED, "VM 0 of another owner has", "tenant assign bob --host gpu01");
    must("tenant update bob --max-gpus 7 --description 'for \"training\"'");
    must_fail(STATUS_FAILED, "would have 8 GPUs, and may have 7", "tenant assign bob --host gpu02");
    must_fail(STATUS_USAGE, "names no device", "tenant assign bob --host gpu02 --device swp9");
    must("tenant assign bob --host gpu02 --device 0000:81:00.0");
    assert_string_equal(cloud_fabric(), "gpu01: p7 nic0=alice");

    g_autoptr(json_t) bob = listed_tenant("bob");

    assert_string_equal(json_text_at(bob, "description"), "for \"training\"");
    assert_int_equal(json_int_at(bob, "assignments", 0), 1);
}

TEST(a_suspension_is_never_rolled_back_and_sync_finishes_it)
{
    cloud_start();
    cloud_run(cloud.alice, 0, "nic0 nic1");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    assert_int_not_equal(operate("tenant suspend alice"), STATUS_OK);
    assert_contains(last_complaint(), "the order stands");
    assert_string_equal(cloud_fabric(), "gpu01: nic1=alice");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){0});
    operate("sync");
    assert_string_equal(cloud_fabric(), "");

    g_autoptr(json_t) alice = listed_tenant("alice");

    assert_string_equal(json_text_at(alice, "state"), "suspended");
    assert_true(json_is_false(json_at(alice, "degraded")));
    must("tenant resume alice");
    assert_string_equal(cloud_fabric(), "gpu01: nic0=alice nic1=alice");
}

TEST(text_that_no_reply_can_carry_stops_no_change_and_hides_no_tenant)
{
    start_with_erin("vni_pool = 10300-10301\n");

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 alice-net");
    struct fake_object *spoilt[] = {
        &fake_vnet_add(cloud.bob, "taken", "VN_MAD=dummy\nBRIDGE=north\nSPX_VNI=10300")->base,
        fake_find_named(FAKE_VNET, "alice-net"),
        fake_find_named(FAKE_GROUP, "users"),
        fake_find(FAKE_USER, cloud.bob),
        fake_find(FAKE_USER, 0),
        &vm->base,
        &cloud.hosts[1]->base,
        cloud_tenant("bob")};

    must("wiring export");

    g_autoptr(json_t) wiring = json_deep_copy(last_result());

    for (size_t i = 0; i < G_N_ELEMENTS(spoilt); i++) {
        spoilt[i]->flaw = FAKE_BAD_TEXT;
    }
    must("wiring export");
    assert_true(json_equal(wiring, last_result()));
    must("verify");
    must("sync");
    assert_string_equal(cloud_fabric(), "gpu01: nic0=alice");
    must("tenant create erin --group erin");
    assert_int_equal(json_int_at(last_result(), "vni", 0), 10301);
    must("tenant suspend alice");
    assert_string_equal(cloud_fabric(), "");
    must("tenant delete erin");
    cloud_run(cloud.bob, 1, "nic1");
    assert_string_equal(cloud_fabric(), "gpu02: nic1=bob");

    cloud_tenant("bob")->flaw = FAKE_DAMAGED;
    must_fail(STATUS_UNKNOWN, "is damaged or has over", "tenant list");
}

/* ---- Changes that are cut short. ---- */

#define CREATE "tenant create erin --planes ew,ib,ns"
#define ASSIGN "tenant assign erin --host metal01"
#define RELEASE "tenant release erin --host metal01"
#define DELETE "tenant delete erin"

enum cut_kind {
    KILLED_AT_WRITE, /* From oned's nth write on, no call arrives anywhere. */
    ONED_LOSES_REPLY,
    LEAF_IS_CUT,
    FABRIC_IS_CUT,
    N_CUT_KINDS
};

static struct {
    enum cut_kind kind;
    int at;
    int calls;
} cut;

static void
set_devices_down(bool down)
{
    for (int i = 0; i < CLOUD_LEAVES; i++) {
        fake_leaf_set_faults(cloud.leaves[i], (struct fake_leaf_faults){.down = down});
    }
    fake_fabric_set_faults(fabric, (struct fake_fabric_faults){.down = down});
}

static enum fake_call_fault
cut_oned(const char *method, void *data G_GNUC_UNUSED)
{
    if (cut.kind == ONED_LOSES_REPLY) {
        return g_atomic_int_add(&cut.calls, 1) + 1 == cut.at ? FAKE_LOSE_REPLY : FAKE_ANSWER;
    }
    if (!strstr(method, "info") && !strstr(method, "one.zone") && !strstr(method, "one.system") &&
        ++cut.calls == cut.at) {
        set_devices_down(true);
    }
    return cut.at && cut.calls >= cut.at ? FAKE_DROP : FAKE_ANSWER;
}

/* A new tenant concerns only the trunk's leaf. */
static struct fake_leaf *
leaf_to_cut(const char *command)
{
    return cloud.leaves[g_str_equal(command, CREATE) ? 1 : 0];
}

/* How many calls of that kind there have been. */
static int
count_calls(const char *command, enum cut_kind kind)
{
    switch (kind) {
    case KILLED_AT_WRITE:
        return fake_oned.writes;
    case ONED_LOSES_REPLY:
        return fake_oned.calls;
    case LEAF_IS_CUT:
        return fake_leaf_counts(leaf_to_cut(command)).calls;
    default:
        return fake_fabric_counts(fabric).calls;
    }
}

static void
operate_cut(const char *command, enum cut_kind kind, int at)
{
    cut = (typeof(cut)){kind, at, 0};
    if (kind == LEAF_IS_CUT) {
        fake_leaf_set_faults(leaf_to_cut(command),
                             (struct fake_leaf_faults){.cut_at = at, .cut_after = at % 2});
    } else if (kind == FABRIC_IS_CUT) {
        fake_fabric_set_faults(fabric,
                               (struct fake_fabric_faults){.cut_at = at, .cut_after = at % 2});
    } else {
        fake_oned.before_call = cut_oned;
    }
    assert_int_not_equal(operate("%s", command), STATUS_USAGE);
    fake_oned.before_call = NULL;
    set_devices_down(false);
}

/* Without what differs between two tenants that were made alike. */
static const char *
whole_state(void)
{
    g_autoptr(json_t) tenant = listed_tenant("erin");
    g_autoptr(GString) text = g_string_new(NULL);

    if (tenant) {
        json_object_del(tenant, "id");
        json_object_del(tenant, "vnet");

        g_autofree char *line = json_to_line(tenant);

        g_string_append(text, line);
    }
    FOR_EACH (struct fake_vnet, vnet, fake_oned.pools[FAKE_VNET]) {
        g_string_append_printf(text, " vNet %s of %d, mode %o, VNI %d;", vnet->base.name,
                               vnet->base.uid, vnet->mode,
                               fake_get_int(vnet->base.template, "SPX_VNI", 0));
    }
    g_string_append_printf(text, " PKey %d, access %d, trunk %d, VLAN on the leaves %d %d",
                           fake_fabric_pkey_of(fabric, HCA_GUID),
                           fake_leaf_port(cloud.leaves[0], ACCESS_PORT).untagged,
                           fake_leaf_port_has_vlan(cloud.leaves[1], TRUNK_PORT, 100),
                           fake_leaf_vlan_vni(cloud.leaves[0], 100),
                           fake_leaf_vlan_vni(cloud.leaves[1], 100));
    return g_intern_string(text->str);
}

/* Only metal01 and the trunk of gpu01 are left, since other wiring would only take time. */
static void
start_for_cuts(enum fake_fabric_kind kind)
{
    start_with_erin("");
    must("wiring remove --host gpu01 --host gpu02 --host gpu03 --yes");
    assert_true(fake_oned_do("one.host.delete", "i", 1) >= 0);
    assert_true(fake_oned_do("one.host.delete", "i", 2) >= 0);
    add_fabric(
        kind,
        "vlan_pool = 100-100\nvnet_phydev = uplink\nvni_pool = 7-7\nl2vni_pool = 8-8\npkey_pool = 9-9\n");
    wire_north_south();
    import_wiring("metal01,0000:1a:00.0," G_STRINGIFY(HCA_GUID) ",,,\n");
}

/* 'back' undoes 'command', and ends with NULL.  Unless every call is cut, the middle one of each
 * kind is. */
static void
assert_ends_whole(const char *command, const char *const *back)
{
    must("sync");

    const char *before = whole_state();
    int calls[N_CUT_KINDS];

    for (enum cut_kind kind = 0; kind < N_CUT_KINDS; kind++) {
        calls[kind] = -count_calls(command, kind);
    }
    must("%s", command);
    for (enum cut_kind kind = 0; kind < N_CUT_KINDS; kind++) {
        calls[kind] += count_calls(command, kind);
        assert_true(calls[kind] > 0);
    }

    const char *after = whole_state();
    const char *now = after;

    assert_string_not_equal(before, after);
    for (enum cut_kind kind = 0; kind < N_CUT_KINDS; kind++) {
        int middle = calls[kind] / 2 + 1;
        int first = cuts_every_call() ? 1 : middle;
        int last = cuts_every_call() ? calls[kind] : middle;

        for (int at = first; at <= last; at++) {
            for (const char *const *undoing = back; now == after && *undoing; undoing++) {
                must("%s", *undoing);
            }
            operate_cut(command, kind, at);

            /* A fabric that has failed is left alone for a while. */
            fake_clock_advance(600);
            must("sync");
            now = whole_state();
            if (now != before && now != after) {
                print_error("'%s', cut %d at call %d:\n%s\nis neither\n%s\nnor\n%s\n", command,
                            kind, at, now, before, after);
                _fail(__FILE__, __LINE__);
            }
        }
    }
    if (now == before) {
        must("%s", command);
    }
}

static void
cut_each_change(enum fake_fabric_kind kind)
{
    start_for_cuts(kind);
    assert_ends_whole(CREATE, (const char *[]){DELETE, NULL});
    assert_ends_whole(ASSIGN, (const char *[]){RELEASE, NULL});
    assert_ends_whole("tenant suspend erin", (const char *[]){"tenant resume erin", NULL});
    must("tenant resume erin");
    assert_ends_whole(RELEASE, (const char *[]){ASSIGN, NULL});
    must(ASSIGN);
    assert_ends_whole(DELETE, (const char *[]){CREATE, ASSIGN, NULL});
}

TEST(a_change_that_is_cut_ends_whole_after_one_sync)
{
    cut_each_change(FAKE_UFM);
    if (cuts_every_call()) {
        teardown(NULL);
        cut_each_change(FAKE_OPENSM);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_vni_is_nobodys_until_an_operator_gives_it, teardown),
        cmocka_unit_test_teardown(create_changes_nothing_that_exists, teardown),
        cmocka_unit_test_teardown(of_two_who_ask_for_one_vni_at_once_the_older_document_gets_it,
                                  teardown),
        cmocka_unit_test_teardown(numbers_skip_what_others_use_and_freed_ones_come_last, teardown),
        cmocka_unit_test_teardown(north_south_ports_join_only_their_tenants_vlan, teardown),
        cmocka_unit_test_teardown(a_bridge_port_with_all_vlans_stops_a_tenants_vlan, teardown),
        cmocka_unit_test_teardown(a_tenant_in_use_keeps_its_owner_its_planes_and_its_devices,
                                  teardown),
        cmocka_unit_test_teardown(a_suspension_is_never_rolled_back_and_sync_finishes_it, teardown),
        cmocka_unit_test_teardown(text_that_no_reply_can_carry_stops_no_change_and_hides_no_tenant,
                                  teardown),
        cmocka_unit_test_teardown(a_change_that_is_cut_ends_whole_after_one_sync, teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
