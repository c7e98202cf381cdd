/* The links in the daemon: metrics, routes, and the files that query the metrics. */
#include "client.h"
#include "suites.h"

#include "planes/unfit_links.h"
#include "util/file.h"
#include "util/text.h"

#define LEAF (cloud.leaves[0])
#define ALICES_RAIL                                                                                \
    "fabric=\"ethernet\",switch=\"192.0.2.21\",port=\"swp1s0\",host=\"gpu01\","                    \
    "pci_address=\"0000:18:00.0\",rail=\"0\",plane=\"0\""
#define LEAF_0 "{kind=\"leaf\",name=\"192.0.2.21\"}"

static const char *
metrics(void)
{
    return ask("GET", "/metrics")->text;
}

#define assert_metric(line) assert_contains(metrics(), "\nonefabric_" line "\n")
#define assert_no_metric(start) assert_null(strstr(metrics(), "\nonefabric_" start))

static void
start_pod(void)
{
    fake_leaf_set_state(LEAF, "platform/transceiver",
                        json_pack("{s:o, s:o, s:o}", "swp1", fake_leaf_optical_module(), "swp2",
                                  fake_leaf_optical_module(), "swp3", fake_leaf_optical_module()));
    fake_leaf_set_neighbor(LEAF, "swp63", "spine01", "swp7");
    cloud_run(cloud.alice, 0, "gpu1 nic0 nic1");
    cloud_run(cloud.bob, 1, "nic0");
    read_links();
    read_links();
}

TEST(each_fault_shows_in_the_metrics_and_only_operators_learn_whose_it_is)
{
    serve("public_metrics = on");
    start_pod();
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"ok\"} 1");
    assert_metric("link_errors_per_second{" ALICES_RAIL "} 0");
    assert_metric("links{state=\"parked\"} 9");
    assert_metric("link_reading_ok" LEAF_0 " 1");
    fake_clock_advance(7);
    assert_metric("link_reading_age_seconds" LEAF_0 " 7");

    fake_leaf_count(LEAF, "swp1s0", "losses", 9);
    fake_leaf_count(LEAF, "swp1s0", "fcs", 494);
    fake_leaf_set_cable(LEAF, "swp63", false);
    read_links();
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"flapping\"} 1");
    assert_metric("link_flaps{" ALICES_RAIL "} 9");
    assert_metric("link_errors_per_second{" ALICES_RAIL "} 2");
    assert_metric("link_state{fabric=\"ethernet\",switch=\"192.0.2.21\",port=\"swp63\","
                  "use=\"uplink\",state=\"down\"} 1");

    fake_leaf_set_cable(LEAF, "swp1s0", false);
    read_links();
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"down\"} 1");
    assert_contains(ask("GET", "/metrics/tenants")->text,
                    "\nonefabric_link_holder{" ALICES_RAIL ",tenant=\"alice\",vm=\"0\"} 1\n");
    assert_false(text_search("alice|bob|vm=", ask("GET", "/metrics", .as = NO_USER)->text));
    assert_status(ask("GET", "/metrics/tenants", .as = NO_USER), 401);
    assert_members(typed("status --json"), "result/links/dead result/links/sick", "2 0");
    assert_column(json_at(get(V1 "/unfit"), "links"), "port", "swp1s0 swp63");
}

/* All that an operator can ask, about the one link that is down. */
static void
assert_lost_rail_shows(const char *dead_and_sick)
{
    assert_members(typed("links --stored --json"), "exit result/summary/states/down", "1 1");
    assert_members(typed("links --json"), "exit result/summary/states/down", "1 1");
    assert_contains(column(json_at(typed("links --json"), "result/links"), "detail"),
                    "it had no link under VM 0, and has had none since; check the cable");
    assert_column(json_at(typed("unfit list --json"), "result/links"), "port", "swp1s0");
    assert_members(typed("status --json"), "result/links/dead result/links/sick", dead_and_sick);
}

TEST(a_dead_cable_stays_listed_after_its_vm_until_it_is_cleared)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    fake_leaf_set_cable(LEAF, "swp1s0", false);
    read_links();
    read_links();
    cloud_halt(vm, "DONE");
    read_links();
    assert_metric("link_state{" ALICES_RAIL ",use=\"free\",state=\"down\"} 1");
    assert_lost_rail_shows("1 0");
    fake_clock_advance(3600);
    read_links();
    assert_metric("links{state=\"down\"} 1");
    assert_lost_rail_shows("0 1");

    assert_members(typed("unfit clear --host 0 --device 0000:18:00.0 --json"), "exit", "0");
    assert_members(typed("links --stored --json"), "result/summary/states/down", "0");
    read_links();
    assert_metric("links{state=\"down\"} 0");
}

TEST(a_dead_cable_that_only_the_command_has_seen_stays_listed_too)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    fake_leaf_set_cable(LEAF, "swp1s0", false);
    typed("links --json");
    cloud_halt(vm, "DONE");
    assert_lost_rail_shows("0 1");
    fake_clock_advance(3600);
    assert_members(typed("links --json"), "exit", "0");

    vm = cloud_run(cloud.alice, 0, "nic0");
    cloud_configure("link_watch = off");
    typed("links --json");
    fake_clock_advance(60);
    typed("links --json");
    cloud_halt(vm, "DONE");
    fake_clock_advance(7200);
    assert_members(typed("links --json"), "exit result/summary/states/down", "1 1");
    assert_members(typed("unfit clear --host gpu01 --json"), "result/cleared", "1");
    assert_members(typed("links --json"), "exit", "0");
}

/* These are the series that the alert OnefabricLeafDead goes by. */
TEST(the_rails_of_a_dead_leaf_count_as_running_unless_they_are_in_maintenance)
{
    start_pod();
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.down = true});
    read_links();
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"unknown\"} 1");
    assert_metric("link_reading_ok" LEAF_0 " 0");
    assert_no_metric("link_reading_age_seconds" LEAF_0);
    typed("maintenance start --leaf 192.0.2.21 --json");
    read_links();
    assert_false(text_search("switch=\"192.0.2.21\"[^\n]*use=\"running\"", metrics()));
}

TEST(what_a_spine_receives_shows_on_the_leafs_uplink)
{
    struct fake_leaf *spine = fake_leaf_new("192.0.2.31", FAKE_LEAF_NEW_SCHEMA);

    fake_leaf_edit(spine, "{'system':{'hostname':'spine01'}}");
    fake_leaf_set_neighbor(LEAF, "swp63", "spine01", "swp63");
    serve("spines = 192.0.2.31");
    read_links();
    fake_leaf_count(spine, "swp63", "fcs", 500);
    read_links();
    assert_metric("link_state{fabric=\"ethernet\",switch=\"192.0.2.21\",port=\"swp63\","
                  "use=\"uplink\",state=\"errors\"} 1");
    assert_metric("link_reading_ok{kind=\"spine\",name=\"192.0.2.31\"} 1");
    assert_no_metric("link_state{fabric=\"ethernet\",switch=\"192.0.2.31\"");
    fake_leaf_set_faults(spine, (struct fake_leaf_faults){.down = true});
    read_links();
    assert_metric("link_reading_ok{kind=\"spine\",name=\"192.0.2.31\"} 0");
    fake_leaf_free(spine);
}

TEST(the_first_reading_is_followed_by_a_second_sample)
{
    cloud_run(cloud.alice, 0, "nic0");
    read_links();
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"unknown\"} 1");
    assert_no_metric("link_errors_per_second{");
    fake_clock_advance(3);
    while (link_reading_step(&api->links)) {
    }
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"ok\"} 1");
}

static void
assert_alices_rail_is_unknown(void)
{
    assert_metric("link_state{" ALICES_RAIL ",use=\"running\",state=\"unknown\"} 1");
    assert_metric("link_reading_ok" LEAF_0 " 0");
    assert_no_metric("link_flaps{" ALICES_RAIL);
    assert_no_metric("link_optical_margin_decibels{" ALICES_RAIL);
    assert_members(json_array_get(json_at(get(V1 "/tenants/alice/links"), "links"), 0),
                   "state flaps age", "unknown null null");
}

TEST(links_that_cannot_be_read_or_were_read_long_ago_are_unknown)
{
    start_pod();
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.nvued_stopped = true});
    read_links();
    assert_alices_rail_is_unknown();
    assert_no_metric("link_reading_age_seconds" LEAF_0);
    assert_metric("link_reading_ok{kind=\"leaf\",name=\"192.0.2.22\"} 1");

    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){0});
    read_links();
    fake_clock_advance(link_reading_lifetime(api->settings));
    assert_metric("link_reading_ok" LEAF_0 " 1");
    fake_clock_step_real(-3600);
    fake_clock_advance(1);
    assert_alices_rail_is_unknown();
}

TEST(a_daemon_says_that_it_has_not_read_the_links_yet)
{
    next_round();
    assert_metric("link_reading_ok{kind=\"oned\",name=\"oned\"} 0");
    assert_no_metric("links{");
    assert_members(get(V1 "/tenants/alice/links"), "complete links", "false []");
}

static void
assert_reads_no_links(void)
{
    next_round();

    int calls = fake_leaf_counts(LEAF).calls;

    fake_clock_advance(api->settings->link_interval);
    assert_false(link_reading_step(&api->links));
    assert_int_equal(fake_leaf_counts(LEAF).calls, calls);
    assert_no_metric("link");
    assert_null(strstr(ask("GET", "/metrics/tenants")->text, "link_holder{"));
    assert_members(get(V1 "/tenants/alice/links"), "complete links", "false []");
}

TEST(only_the_leader_reads_links_and_only_if_it_is_to)
{
    start_pod();
    fake_oned.zone.servers = 3;
    fake_oned.zone.leader = 1;
    assert_reads_no_links();
    fake_oned.zone.servers = 1;
    fake_oned.zone.leader = 0;
    serve("link_watch = off");
    assert_reads_no_links();
    assert_metric("leader 1");
}

TEST(a_tenant_sees_her_own_links_and_no_switch)
{
    start_pod();
    fake_leaf_hold_down(LEAF, "swp1s0", "linkflap");
    read_links();

    struct answer *own = ask("GET", V1 "/tenants/alice/links", .as = log_in("alice", "secret"));

    assert_members(assert_status(own, 200), "complete", "true");
    assert_column(json_at(own->json, "links"), "state", "protodown ok");
    assert_column(json_at(own->json, "links"), "rail", "0 1");
    assert_false(text_search("192\\.0\\.2|swp|spine|gpu02", own->text));

    struct answer *all = ask("GET", V1 "/links?stored=true");

    assert_column(json_at(assert_status(all, 200), "links"), "key", "192.0.2.21 swp1s0");
    assert_int_equal(json_array_size(json_at(get(V1 "/links?tenant=bob&all=true"), "links")), 2);
}

TEST(a_fabrics_links_have_its_name_and_an_odd_name_stays_in_its_label)
{
    g_free(cloud.hosts[2]->base.name);
    cloud.hosts[2]->base.name = g_strdup("a\"b\\c");
    cloud_add_fabric(FAKE_OPENSM);
    read_links();
    read_links();
    assert_metric("link_reading_ok{kind=\"fabric\",name=\"ib\"} 1");
    assert_true(text_search("link_state\\{fabric=\"ib\",[^\n]*host=\"gpu01\"", metrics()));
    assert_contains(metrics(), "port=\"swp3s0\",host=\"a\\\"b\\\\c\",pci_address");
}

TEST(a_reading_that_ufm_fails_refuses_no_boot)
{
    cloud_add_fabric(FAKE_UFM);
    next_round();
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.ufm_status = 503});
    while (link_reading_step(&api->links)) {
    }
    assert_metric("link_reading_ok{kind=\"fabric\",name=\"ib\"} 0");
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){0});
    assert_true(cloud_boot(cloud_vm(cloud.alice, "hca0"), 0));
}

/* ---- What the alerts and the dashboard ask for. ---- */

static char *
read_shared(const char *name)
{
    g_autofree char *here = g_path_get_dirname(__FILE__);
    g_autofree char *path = g_build_filename(here, "../../../share", name, NULL);

    return file_read_text(path, NULL);
}

/* The first group of each match. */
static GPtrArray *
find_all(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    }
    return found;
}

/* Each metric must have a sample, with each label that its selector names. */
static void
check_queries(const char *file, const char *exported)
{
    g_autofree char *text = read_shared(file);
    g_autoptr(GPtrArray) selectors = find_all("(onefabric_\\w+(\\{[^}]*\\})?)", text);
    g_autoptr(GString) missing = g_string_new(NULL);

    assert_true(selectors->len > 20);
    for (guint i = 0; i < selectors->len; i++) {
        const char *selector = selectors->pdata[i];
        g_autofree char *name = g_strndup(selector, strcspn(selector, "{"));
        g_autoptr(GPtrArray) labels = find_all("(\\w+)[=!]", selector);
        g_autoptr(GString) pattern = g_string_new(NULL);

        g_string_printf(pattern, "\n%s(?=[ {])", name);
        for (guint j = 0; j < labels->len; j++) {
            g_string_append_printf(pattern, "(?=[^\n]*[{,]%s=\")", (char *)labels->pdata[j]);
        }
        if (!g_regex_match_simple(pattern->str, exported, 0, 0)) {
            text_append_item(missing, ", ", selector);
        }
    }
    assert_string_equal(missing->str, "");
}

TEST(the_alerts_and_the_dashboard_ask_only_for_what_is_exported)
{
    start_pod();
    fake_clock_advance(300);
    next_round();

    const char *exported = keep_printf("%s%s", metrics(), ask("GET", "/metrics/tenants")->text);

    check_queries("alerts.yml", exported);
    check_queries("dashboard.json", exported);
}

int
run_link_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(each_fault_shows_in_the_metrics_and_only_operators_learn_whose_it_is),
        API_TEST(a_dead_cable_stays_listed_after_its_vm_until_it_is_cleared),
        API_TEST(a_dead_cable_that_only_the_command_has_seen_stays_listed_too),
        API_TEST(the_rails_of_a_dead_leaf_count_as_running_unless_they_are_in_maintenance),
        API_TEST(what_a_spine_receives_shows_on_the_leafs_uplink),
        API_TEST(the_first_reading_is_followed_by_a_second_sample),
        API_TEST(links_that_cannot_be_read_or_were_read_long_ago_are_unknown),
        API_TEST(a_daemon_says_that_it_has_not_read_the_links_yet),
        API_TEST(only_the_leader_reads_links_and_only_if_it_is_to),
        API_TEST(a_tenant_sees_her_own_links_and_no_switch),
        API_TEST(a_fabrics_links_have_its_name_and_an_odd_name_stays_in_its_label),
        API_TEST(a_reading_that_ufm_fails_refuses_no_boot),
        API_TEST(the_alerts_and_the_dashboard_ask_only_for_what_is_exported),
    };

    return cmocka_run_group_tests_name("links", tests, NULL, NULL);
}
