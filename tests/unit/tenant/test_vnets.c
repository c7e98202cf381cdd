/* Who can get into a tenant's north-south network, by OpenNebula's own rights and gaps. */
#include "unit/support.h"

#include "operator.h"

#define TENANT_DOCUMENT 7100
#define RECOVER_DELETE 3
#define MERGE 1

static struct fake_user *erin, *frank;
static guint vnets_at_start;

static void
start(void)
{
    cloud_start();
    cloud_configure(NORTH_SOUTH_POOLS);
    erin = add_user_with_group("erin");
    frank = add_user_with_group("frank");
    vnets_at_start = fake_oned.pools[FAKE_VNET]->len;
}

static one_t *
sign_in(const struct fake_user *user)
{
    one_t *one = one_open(1, NULL);

    one_set_credentials(one, user->base.name, user->password);
    return one;
}

static bool
went_through(char *reply)
{
    g_autofree char *taken = reply;

    return taken != NULL;
}

static struct fake_vnet *
vnet_of(const char *tenant)
{
    return fake_find(FAKE_VNET,
                     fake_get_int(cloud_tenant(tenant)->template, "ONEFABRIC_VNET_ID", -1));
}

static struct fake_vnet *
create(const char *name, const char *options)
{
    must("tenant create %s --planes ew,ns %s", name, options);
    return vnet_of(name);
}

/* The document and the vNet of a tenant that the first release made. */
static struct fake_vnet *
create_as_first_released(const struct fake_user *user)
{
    g_autofree char *text = g_strdup_printf(
        "ONEFABRIC_FORMAT=2\nONEFABRIC_USER_ID=%d\nSPX_VNI=150\nONEFABRIC_VNET_ORIGIN=made\nONEFABRIC_STATE=active\nONEFABRIC_PENDING=NO\nONEFABRIC_VLAN=150\nONEFABRIC_L2VNI=9150",
        user->base.id);
    struct fake_object *document = fake_document_add(TENANT_DOCUMENT, user->base.name, text);
    g_autofree char *template = g_strdup_printf(
        "ONEFABRIC_TENANT_ID=%d\nAR=[TYPE=ETHER,SIZE=32]\nVN_MAD=\"802.1Q\"\nPHYDEV=uplink\nVLAN_ID=150\nSPX_VNI=150",
        document->id);
    struct fake_vnet *vnet = fake_vnet_add(user->base.id, user->base.name, template);

    fake_update(document, "ONEFABRIC_VNET_ID=%d", vnet->base.id);
    return vnet;
}

/* A VM that has its lease and does not start; NULL if oned refuses it to that user. */
static struct fake_vm *
hold(const struct fake_user *user, const struct fake_vnet *vnet, const char *more)
{
    g_autoptr(one_t) one = sign_in(user);
    g_autofree char *text =
        g_strdup_printf("CPU=1\nMEMORY=64\nNIC=[NETWORK_ID=%d%s]", vnet->base.id, more);
    g_autofree char *id = one_call(one, NULL, "one.vm.allocate", "sb", text, true);

    return id ? fake_find(FAKE_VM, (int)g_ascii_strtoll(id, NULL, 10)) : NULL;
}

#define FLOATING ",FLOATING_IP=YES,FLOATING_ONLY=YES"

static const char *
nic_value(const struct fake_vm *vm, const char *name)
{
    const char *value = fake_get(fake_vector(vm->base.template, "NIC", 0), name);

    return value ? value : "";
}

static void
delete_vm(const struct fake_vm *vm)
{
    assert_true(fake_oned_do("one.vm.recover", "ii", vm->base.id, RECOVER_DELETE) >= 0);
}

static void
update_vnet(const struct fake_vnet *vnet, const char *text)
{
    assert_true(fake_oned_do("one.vn.update", "isi", vnet->base.id, text, MERGE) >= 0);
}

static void
assert_closed(const struct fake_user *user, const struct fake_vnet *vnet)
{
    g_autoptr(one_t) one = sign_in(user);

    assert_null(hold(user, vnet, ""));
    assert_null(hold(user, vnet, FLOATING));
    assert_false(went_through(
        one_call(one, NULL, "one.vn.reserve", "is", vnet->base.id, "NAME=taken\nSIZE=1")));
}

static void
assert_unchangeable(const struct fake_user *user, const struct fake_vnet *vnet)
{
    g_autoptr(one_t) one = sign_in(user);
    int id = vnet->base.id;

    assert_false(
        went_through(one_call(one, NULL, "one.vn.update", "isi", id, "VLAN_ID=\"\"", MERGE)));
    assert_false(went_through(
        one_call(one, NULL, "one.vn.chmod", "iiiiiiiiii", id, 1, 1, 0, 1, 1, 0, 1, 1, 0)));
    assert_false(went_through(one_call(one, NULL, "one.vn.lock", "iib", id, 1, false)));
    assert_false(went_through(one_call(one, NULL, "one.vn.reserve", "is", id, "NAME=own\nSIZE=1")));
}

static int
compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Each leak's object and the tenant whose network it opens, sorted: "VM 1 erin, vNet 4 frank". */
static const char *
leaks(const char *options)
{
    enum exit_status status = operate("verify %s", options);
    const json_t *findings = json_at(last_result(), "findings");
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        if (g_str_equal(json_text_at(finding, "verdict"), "leak")) {
            g_auto(GStrv) words = g_strsplit(json_text_at(finding, "device"), " ", -1);
            g_autofree char *leak =
                g_strjoin(" ", words[0], words[1], json_text_at(finding, "tenant"), NULL);

            if (!g_ptr_array_find_with_equal_func(found, leak, g_str_equal, NULL)) {
                g_ptr_array_add(found, g_steal_pointer(&leak));
            }
        }
    }
    check_status(status, found->len ? STATUS_FAILED : STATUS_OK, "", __FILE__, __LINE__);
    g_ptr_array_sort(found, compare_texts);
    g_ptr_array_add(found, NULL);

    g_autofree char *text = g_strjoinv(", ", (char **)found->pdata);

    return g_intern_string(text);
}

/* A member of the last report's first finding for the vNet, or "". */
static const char *
reported_of(const struct fake_vnet *vnet, const char *key)
{
    const json_t *findings = json_at(last_result(), "findings");
    g_autofree char *device = g_strdup_printf("vNet %d", vnet->base.id);

    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (g_strcmp0(json_text_at(json_array_get(findings, i), "device"), device) == 0) {
            return json_text_at(json_array_get(findings, i), key);
        }
    }
    return "";
}

static int
count_addresses(const struct fake_vnet *vnet)
{
    int count = 0;

    FAKE_FOR_EACH_VECTOR (range, vnet->ranges, "AR") {
        count += fake_get_int(range, "SIZE", 0);
    }
    return count;
}

TEST(a_new_tenants_vnet_is_its_own_and_keeps_its_tag)
{
    start();

    struct fake_vnet *vnet = create("erin", "");

    assert_closed(frank, vnet);
    assert_unchangeable(erin, vnet);
    assert_int_equal(count_addresses(vnet), 1024);

    struct fake_vm *own = hold(erin, vnet, "");
    struct fake_vm *floating = hold(frank, fake_find(FAKE_VNET, vnet->parent_id), FLOATING);

    assert_string_equal(nic_value(own, "VN_MAD"), "802.1Q");
    assert_string_equal(nic_value(own, "PHYDEV"), "uplink");
    assert_string_equal(nic_value(own, "VLAN_ID"), "100");
    assert_string_equal(nic_value(floating, "PHYDEV"), "");
    assert_string_equal(nic_value(floating, "VLAN_ID"), "");
    assert_string_not_equal(nic_value(floating, "BRIDGE"), nic_value(own, "BRIDGE"));
    assert_string_equal(leaks(""), "");
    must_fail(STATUS_FAILED, "VM 0 uses its vNet", "tenant delete erin");
    delete_vm(own);
    delete_vm(floating);
    must("tenant delete erin");
    assert_int_equal(fake_oned.pools[FAKE_VNET]->len, vnets_at_start);
}

TEST(a_groups_vnet_follows_the_owner_and_is_not_its_administrators)
{
    start();

    struct fake_vnet *vnet = create("team", "--group erin");
    g_autofree char *who = g_strdup_printf("%llx", 1ULL << 32 | erin->base.id);
    g_autofree char *groups_vnets =
        g_strdup_printf("%llx", 1ULL << 38 | 1ULL << 33 | erin->base.gid);

    assert_true(fake_oned_do("one.acl.addrule", "sss", who, groups_vnets, "3") >= 0);
    assert_closed(frank, vnet);
    assert_unchangeable(erin, vnet);
    delete_vm(hold(erin, vnet, ""));
    must("tenant update team --user frank");
    assert_closed(erin, vnet);
    assert_non_null(hold(frank, vnet, ""));
    assert_string_equal(leaks(""), "");
}

TEST(an_old_vnet_is_closed_under_its_running_vms)
{
    start();

    struct fake_vnet *old = create_as_first_released(erin);
    struct fake_vm *running = cloud_run(erin->base.id, 0, "nic0 erin");
    g_autofree char *before = fake_xml(&running->base);
    int applies = cloud_applies();

    old->mode = 0666;
    old->base.flaw = FAKE_BAD_TEXT;
    assert_true(fake_oned_do("one.vn.lock", "iib", old->base.id, 2, false) >= 0);
    operate("sync --dry-run");
    assert_string_equal(reported_of(old, "change"), "planned");
    must("sync");
    assert_string_equal(reported_of(old, "change"), "done");

    g_autofree char *after = fake_xml(&running->base);
    struct fake_vnet *new = vnet_of("erin");

    assert_string_equal(before, after);
    assert_int_equal(cloud_applies(), applies);
    assert_ptr_not_equal(old, new);
    assert_closed(frank, old);
    assert_closed(frank, new);
    assert_unchangeable(erin, old);
    assert_unchangeable(erin, new);

    struct fake_vm *next = hold(erin, new, "");

    assert_string_equal(nic_value(next, "BRIDGE"), nic_value(running, "BRIDGE"));
    assert_string_equal(nic_value(next, "VLAN_ID"), "150");

    int writes = fake_oned.writes;

    must("sync");
    assert_int_equal(fake_oned.writes, writes);
    assert_true(fake_oned_do("one.vn.unlock", "i", old->base.id) >= 0);
    must("sync");
    assert_string_equal(reported_of(old, "change"), "done");
    assert_closed(frank, old);
}

TEST(the_closing_of_an_old_vnet_keeps_its_addresses_and_ends_whole_if_it_is_cut)
{
    start();

    struct fake_vnet *old = create_as_first_released(erin);
    struct fake_vm *vm = hold(erin, old, "");

    assert_true(fake_oned_do("one.vn.add_ar", "is", old->base.id,
                             "AR=[TYPE=IP4,IP=198.51.100.1,SIZE=8]") >= 0);
    assert_true(fake_oned_do("one.vn.rename", "is", old->base.id, "renamed") >= 0);

    struct fake_vnet *namesake = fake_vnet_add(erin->base.id, "erin", "VN_MAD=dummy\nBRIDGE=north");

    assert_int_equal(operate("sync"), STATUS_FAILED);
    assert_contains(reported_of(old, "detail"), "one.vn.rename");
    assert_closed(frank, old);
    assert_true(fake_oned_do("one.vn.rename", "is", namesake->base.id, "other") >= 0);
    must("sync");
    assert_string_equal(vnet_of("erin")->base.name, "erin");
    assert_int_equal(count_addresses(vnet_of("erin")), 31 + 8);
    assert_int_equal(fake_oned.pools[FAKE_VNET]->len, vnets_at_start + 3);
    must_fail(STATUS_FAILED, "VM 0 uses its vNet 2", "tenant delete erin");
    delete_vm(vm);
    must("tenant delete erin");
    assert_int_equal(fake_oned.pools[FAKE_VNET]->len, vnets_at_start + 1);
}

static enum fake_call_fault
delete_vnet_after_add_ar(const char *method G_GNUC_UNUSED, void *id)
{
    if (fake_oned_count("one.vn.add_ar") && !g_str_equal(method, "one.vn.add_ar") &&
        fake_find(FAKE_VNET, *(int *)id)) {
        fake_oned_do("one.vm.recover", "ii", 0, RECOVER_DELETE);
        fake_oned_do("one.vn.delete", "i", *(int *)id);
    }
    return FAKE_ANSWER;
}

TEST(a_full_vnet_that_is_deleted_while_it_is_being_closed_fails_the_change)
{
    start();

    struct fake_vnet *old = create_as_first_released(erin);
    int id = old->base.id;

    fake_set(fake_vector(old->ranges, "AR", 0), "SIZE", "1");
    assert_non_null(hold(erin, old, ""));
    fake_oned.before_call = delete_vnet_after_add_ar;
    fake_oned.data = &id;
    must_fail(STATUS_FAILED, "was deleted meanwhile", "tenant update erin --description new");
}

TEST(what_strangers_took_of_an_old_vnet_is_a_leak_until_it_is_gone)
{
    static const char wanted[] = "VM 0 erin, VM 1 erin, VM 2 erin, vNet 3 erin";

    start();

    g_autoptr(one_t) as_frank = sign_in(frank);
    struct fake_vnet *old = create_as_first_released(erin);

    assert_true(went_through(
        one_call(as_frank, NULL, "one.vn.reserve", "is", old->base.id, "NAME=taken\nSIZE=2")));

    struct fake_vnet *reserved = fake_find_named(FAKE_VNET, "taken");
    struct fake_vm *leased = hold(frank, old, "");
    struct fake_vm *floating = hold(frank, old, FLOATING);
    struct fake_vm *within = hold(frank, reserved, "");

    assert_non_null(hold(fake_find(FAKE_USER, 0), old, ""));
    assert_non_null(hold(erin, old, ""));
    within->base.flaw = FAKE_BAD_TEXT;
    assert_string_equal(leaks(""), wanted);
    within->base.flaw = FAKE_READABLE;
    assert_int_equal(operate("sync"), STATUS_FAILED);
    assert_string_equal(leaks("--tenant erin"), wanted);
    assert_string_equal(leaks("--tenant alice"), "");
    delete_vm(leased);
    delete_vm(floating);
    delete_vm(within);
    assert_true(fake_oned_do("one.vn.delete", "i", reserved->base.id) >= 0);
    assert_string_equal(leaks(""), "");
}

TEST(a_wrong_tag_is_a_leak_and_ours_is_corrected)
{
    static const char *const edits[] = {"VLAN_ID=101", "VLAN_TAGGED_ID=\"90-110\""};

    start();

    struct fake_vnet *erins = create("erin", "");
    struct fake_vnet *franks = create("frank", "");

    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        update_vnet(erins, edits[i]);
        assert_string_equal(leaks(""), "vNet 3 erin, vNet 3 frank");
        must("sync");
    }
    update_vnet(erins, "VLAN_ID=\"\"");
    assert_string_equal(leaks(""), "vNet 3 erin");
    franks->mode = 0666;
    must("sync");
    assert_closed(erin, franks);
    assert_string_equal(nic_value(hold(erin, erins, ",IP_LINK_CONF=\"id=101\""), "VLAN_ID"), "100");
    assert_string_equal(leaks(""), "VM 0 frank");
    fake_set(fake_vector(franks->ranges, "AR", 0), "VLAN_ID", "100");
    assert_non_null(hold(frank, franks, ""));
    assert_string_equal(leaks(""), "VM 0 frank, VM 1 erin, VM 1 frank, vNet 5 erin, vNet 5 frank");
}

TEST(a_nic_that_bridges_the_trunk_joins_two_tenants_or_skips_the_rights_is_a_leak)
{
    start();

    struct fake_vnet *erins = create("erin", "");

    must("tenant create frank --planes ew");

    struct fake_vm *whole_trunk = hold(frank, vnet_of("frank"), ",PHYDEV=uplink");

    assert_string_equal(leaks(""), "VM 0 erin, VM 0 frank");
    delete_vm(whole_trunk);

    struct fake_vm *automatic = hold(frank, erins, ",NETWORK_MODE=auto");

    assert_string_equal(leaks(""), "VM 1 erin");
    delete_vm(automatic);

    fake_vnet_add(cloud.alice, "second", "VN_MAD=dummy\nBRIDGE=north");
    must("tenant create second --user alice --vnet second --planes ew");
    cloud_run(cloud.alice, 0, "alice-net second");
    assert_string_equal(leaks("--host gpu01"), "VM 2 second");
    assert_string_equal(leaks("--host gpu02"), "");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_new_tenants_vnet_is_its_own_and_keeps_its_tag,
                                  operator_teardown),
        cmocka_unit_test_teardown(a_groups_vnet_follows_the_owner_and_is_not_its_administrators,
                                  operator_teardown),
        cmocka_unit_test_teardown(an_old_vnet_is_closed_under_its_running_vms, operator_teardown),
        cmocka_unit_test_teardown(
            the_closing_of_an_old_vnet_keeps_its_addresses_and_ends_whole_if_it_is_cut,
            operator_teardown),
        cmocka_unit_test_teardown(
            a_full_vnet_that_is_deleted_while_it_is_being_closed_fails_the_change,
            operator_teardown),
        cmocka_unit_test_teardown(what_strangers_took_of_an_old_vnet_is_a_leak_until_it_is_gone,
                                  operator_teardown),
        cmocka_unit_test_teardown(a_wrong_tag_is_a_leak_and_ours_is_corrected, operator_teardown),
        cmocka_unit_test_teardown(
            a_nic_that_bridges_the_trunk_joins_two_tenants_or_skips_the_rights_is_a_leak,
            operator_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
