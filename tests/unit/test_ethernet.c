/* Reading a leaf's configuration, and the patches made from it. */
#include "ethernet/pace.h"
#include "ethernet/patch.h"
#include "ethernet/revision.h"
#include "support.h"

#define BASE                                                                                       \
    "{'header':{'version':'Cumulus Linux 5.16.1'},'evpn':{'state':'enabled'},"                     \
    "'nve':{'vxlan':{'state':'enabled','source':{'address':'10.0.0.1'}}},"                         \
    "'router':{'bgp':{'state':'enabled','autonomous-system':1,'router-id':'10.0.0.1'}},'interface':{'swp1s0-1':{}}}"

struct plan {
    struct finding *finding;
    struct patch *patch;
    GPtrArray *report;
};

static struct plan
plan_port(const json_t *config, enum intent intent, int vni)
{
    g_autoptr(snapshot_t) world = world_new();
    g_autoptr(tree_t) tree = tree_new(config, NULL);
    g_autoptr(json_t) live = json_object();
    g_autoptr(GPtrArray) ports = g_ptr_array_new();
    struct want want = {.wire = world->host->wires->pdata[0], .intent = intent, .vni = vni};
    struct port port = {&want, &(struct target){.snapshot = world}, NULL, live};
    struct plan plan = {.report = report_new()};

    plan.finding = report_add(plan.report, NULL, NULL, NULL, NULL);
    port_judge(&port, tree, NULL, plan.finding);
    if (plan.finding->outcome == OUTCOME_PLANNED) {
        g_ptr_array_add(ports, &port);
    }
    plan.patch = patch_new(tree, ports, NULL, NULL);
    return plan;
}

static void
plan_clear(struct plan *plan)
{
    patch_free(plan->patch);
    g_ptr_array_unref(plan->report);
}

static json_t *
base_with(const char *extra)
{
    json_t *config = json_of(BASE);
    g_autoptr(json_t) addition = json_of(extra);

    json_object_update_recursive(config, addition);
    return config;
}

static void
check_schema(const char *base, const char *attach_name, const char *release_name)
{
    g_autoptr(json_t) config = sample_json(base);
    g_autoptr(json_t) attach = sample_json(attach_name);
    g_autoptr(json_t) release = sample_json(release_name);
    struct plan plan = plan_port(config, INTENT_ATTACH, 5001);

    assert_true(json_equal(plan.patch->values, attach));
    plan_clear(&plan);
    json_object_del(json_at(config, "interface"), "swp1s0,swp1s1,swp2s0,swp2s1");
    json_object_update_recursive(config, attach);
    plan = plan_port(config, INTENT_PARK, 0);
    assert_true(json_equal(plan.patch->nulls, json_array_get(release, 0)));
    assert_true(json_equal(plan.patch->values, json_array_get(release, 1)));
    plan_clear(&plan);
}

TEST(the_patches_are_the_reference_ones_in_both_schemas)
{
    check_schema("nvue/leaf-base-5.15.json", "nvue/patch-attach-5.15.json",
                 "nvue/patches-release-5.15.json");
    check_schema("nvue/leaf-base-5.9.json", "nvue/patch-attach-5.9.json",
                 "nvue/patches-release-5.9.json");
}

TEST(range_keys_are_expanded)
{
    const char *cases[][2] = {
        {"eth0,swp19-21", "eth0 swp19 swp20 swp21"},
        {"swp1-2,7", "swp1 swp2 swp7"},
        {"swp1s0-1,3", "swp1s0 swp1s1 swp1s3"},
        {"swp1-2s0-1", "swp1s0 swp1s1 swp2s0 swp2s1"},
        {"swp1s0,2s1", "swp1s0 swp2s1"},
        {"vpc-vpc-02", "vpc-vpc-02"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) names = tree_expand_key(cases[i][0]);

        g_ptr_array_add(names, NULL);

        g_autofree char *joined = g_strjoinv(" ", (char **)names->pdata);

        assert_string_equal(joined, cases[i][1]);
    }
}

TEST(the_release_is_compared_as_a_number_and_the_shape_serves_without_one)
{
    const char *cases[][2] = {
        {"{'header':{'version':'Cumulus Linux 5.9.2'}}", "enable"},
        {"[{'header':{'version':'Cumulus Linux 5.14.0'}},{'set':{}}]", "enable"},
        {"{'header':{'version':'Cumulus Linux 5.15.0'}}", "state"},
        {"{'header':{'version':'Cumulus Linux 6.0'}}", "state"},
        {"[{'set':{'interface':{'eth0,swp1':{'ip':{}}}}}]", "enable"},
        {"{'interface':{'eth0':{'ipv4':{}}}}", "state"},
        {"{'header':{'version':'Cumulus Linux 5.6.0'}}", "none"},
        {"{}", "none"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) config = json_of(cases[i][0]);
        g_autoptr(tree_t) tree = tree_new(config, NULL);

        assert_string_equal(tree ? tree->schema->switch_key : "none", cases[i][1]);
    }
}

TEST(what_the_operator_uses_is_refused)
{
    const char *cases[][2] = {
        {"{'vrf':{'red':{'evpn':{'vni':{'100':{}}}}}}", "operator's VRF red"},
        {"{'vrf':{'spx100':{'evpn':{'vni':{'7':{}}}}}}", "VNI other than 100"},
        {"{'bridge':{'domain':{'br_default':{'vlan':{'10':{'vni':{'100':{}}}}}}}}",
         "operator's VLAN 10"},
        {"{'interface':{'swp1s0,swp9':{'vrf':'red'}}}", "operator's VRF red"},
        {"{'interface':{'swp1s0':{'ipv4':{'address':{'10.1.1.1/24':{}}}}}}", "address 10.1.1.1/24"},
        {"{'interface':{'swp1s0':{'ipv6':{'address':{'2001:db8::1/64':{}}}}}}",
         "address 2001:db8::1/64"},
        {"{'interface':{'swp1s0':{'vrf':'spx200','ipv4':{'address':{'172.16.0.3/31':{}}}}}}",
         "not in this host's wiring"},
        {"{'interface':{'swp1s0':{'link':{'breakout':{'2x':{}}}}}}", "broken out"},
        {"{'interface':{'swp1s0':{'bridge':{'domain':{'br_default':{}}}}}}", "bridge port"},
        {"{'interface':{'swp1s0.5':{}}}", "subinterface"},
        {"{'interface':{'bond1':{'bond':{'member':{'swp1s0-1':{}}}}}}", "bond bond1"},
        {"{'vrf':{'default':{'router':{'bgp':{'neighbor':{'swp1s0-3':{}}}}}}}", "BGP neighbour"},
        {"{'evpn':{'state':'disabled'}}", "lacks 'evpn'"},
        {"{'router':{'bgp':{'router-id':'none'}}}", "lacks 'router-id'"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) config = base_with(cases[i][0]);
        struct plan plan = plan_port(config, INTENT_ATTACH, 100);

        assert_int_equal(finding_status(plan.finding), STATUS_FAILED);
        assert_contains(plan.finding->detail, cases[i][1]);
        assert_true(patch_is_empty(plan.patch));
        plan_clear(&plan);
    }
}

TEST(a_vrf_stays_while_anything_names_it)
{
    const char *users[] = {"{}", "{'interface':{'swp2-3':{'vrf':'spx100'}}}",
                           "{'service':{'ntp':{'spx100':{}}}}"};

    for (size_t i = 0; i < G_N_ELEMENTS(users); i++) {
        g_autoptr(json_t) config = base_with(users[i]);

        json_put(config, "vrf/spx100", json_object());
        json_put(config, "interface/swp1s0/vrf", json_string("spx100"));

        struct plan plan = plan_port(config, INTENT_PARK, 0);

        assert_int_equal(plan.finding->verdict, VERDICT_LEAK);
        assert_int_equal(json_at(plan.patch->nulls, "vrf/spx100") != NULL, i == 0);
        plan_clear(&plan);
    }
}

TEST(a_bgp_identity_under_the_default_vrf_is_copied)
{
    g_autoptr(json_t) config = base_with(
        "{'router':{'bgp':{'router-id':'none'}},'vrf':{'default':{'router':{'bgp':{'router-id':'10.9.9.9'}}}}}");
    struct plan plan = plan_port(config, INTENT_ATTACH, 100);

    assert_string_equal(json_text_at(plan.patch->values, "vrf/spx100/router/bgp/router-id"),
                        "10.9.9.9");
    plan_clear(&plan);
}

TEST(captured_revisions_are_read)
{
    const struct {
        const char *name;
        enum revision_phase phase;
        const char *complaint;
    } cases[] = {
        {"nvue/revision-queued.json", REVISION_WORKING, ""},
        {"nvue/revision-applied.json", REVISION_APPLIED, ""},
        {"nvue/revision-invalid.json", REVISION_FAILED, "BGP requires router-id"},
        {"nvue/revision-ignore-fail.json", REVISION_ASKING, "frr.service failed"},
        {"nvue/revision-ays-fail.json", REVISION_FAILED, "Timeout while waiting"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) reply = sample_json(cases[i].name);
        const json_t *revision = revision_unwrap(reply, "6");
        g_autofree char *complaint = revision_complaint(revision);

        assert_int_equal(revision_phase(json_text_at(revision, "state")), cases[i].phase);
        assert_int_equal(revision_has_error(revision), *cases[i].complaint != '\0');
        assert_contains(complaint, cases[i].complaint);
    }
}

TEST(no_minute_has_more_logins_than_the_leaf_allows)
{
    enum {
        LOGINS = 2000
    };
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);

    for (int limit = 2; limit <= 60; limit++) {
        g_autofree gint64 *times = g_new(gint64, LOGINS);
        gint64 budget = 0;
        gint64 now = 0;

        for (int i = 0; i < LOGINS; i++) {
            now +=
                g_rand_int_range(chance, 0, 40) ? g_rand_int_range(chance, 0, 500000) : 120000000;
            times[i] = pace_reserve(&budget, now, limit);
            assert_true(i < limit / 2 && now < 60000000 ? times[i] == now : times[i] >= now);
            assert_true(i < limit || times[i] - times[i - limit] > 60000000);
            now = MAX(now, times[i] - 30000000);
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_patches_are_the_reference_ones_in_both_schemas),
        cmocka_unit_test(range_keys_are_expanded),
        cmocka_unit_test(the_release_is_compared_as_a_number_and_the_shape_serves_without_one),
        cmocka_unit_test(what_the_operator_uses_is_refused),
        cmocka_unit_test(a_vrf_stays_while_anything_names_it),
        cmocka_unit_test(a_bgp_identity_under_the_default_vrf_is_copied),
        cmocka_unit_test(captured_revisions_are_read),
        cmocka_unit_test(no_minute_has_more_logins_than_the_leaf_allows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
