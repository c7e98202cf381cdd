/* A tenant's report, from the daemon's own checks. */
#include "client.h"
#include "suites.h"

#include "audit/format.h"
#include "jobs/report_html.h"
#include "util/file.h"

#define HOUR 3600
#define MARCH_0 1772236800 /* The day before the first. */
#define MONTH "since=2026-03-02T00:00:00Z&until=2026-04-01T00:00:00Z"
#define SETTINGS "sync_interval = 86000\nmax_removal_percent = 100\npublic_metrics = on"

static bool daemon_is_down;

/* Lets time pass up to that hour of March, with a round of the daemon each midnight. */
static void
live_until(int day, int hour)
{
    gint64 end = MARCH_0 + (gint64)(day * 24 + hour) * HOUR;

    while (clock_seconds() < end) {
        fake_clock_advance(HOUR - (int)(clock_seconds() % HOUR));
        if (!daemon_is_down && clock_seconds() / HOUR % 24 == 0) {
            run_round();
        }
    }
}

static const char *
operator_login(void)
{
    return basic("oneadmin", FAKE_ONEADMIN_PASSWORD);
}

static json_t *
report_of(const char *tenant, const char *query, const char *as)
{
    return assert_status(
        ask("GET", keep_printf(V1 "/tenants/%s/report?%s", tenant, query), .as = as), 200);
}

static const char *
rows(const json_t *array, const char *paths)
{
    json_t *lines = keep_json(json_array());

    for (size_t i = 0; i < json_array_size(array); i++) {
        json_array_append_new(
            lines, json_pack("{s:s}", "line",
                             keep_printf("(%s)", members(json_array_get(array, i), paths))));
    }
    return column(lines, "line");
}

static void
live_a_month(void)
{
    serve(SETTINGS);
    daemon_is_down = false;

    struct fake_vm *lasting = cloud_run(cloud.alice, 0, "gpu1-4 nic0 nic1");

    cloud_run(cloud.bob, 1, "gpu1-8 nic0");
    live_until(5, 9);

    struct fake_vm *brief = cloud_run(cloud.alice, 0, "gpu5-8 nic2");

    live_until(7, 9);
    cloud_halt(brief, "DONE");

    live_until(10, 14);
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(1, 0), "spx10100", NULL, true);

    live_until(15, 1);
    daemon_is_down = true;
    brief = cloud_run(cloud.alice, 2, "gpu1-8 nic0");
    live_until(16, 7);
    cloud_halt(brief, "DONE");
    live_until(17, 3);
    serve(SETTINGS);
    daemon_is_down = false;

    live_until(22, 10);
    lasting->base.uid = cloud.bob;
    live_until(23, 10);
    cloud_halt(lasting, "POWEROFF");
    assert_true(cloud_boot(lasting, 0));
    live_until(33, 0);
}

TEST(a_month_with_a_leak_an_outage_and_a_change_of_owner)
{
    live_a_month();

    const char *alice = basic("alice", "secret");
    json_t *report = report_of("alice", MONTH, alice);

    assert_members(report, "result records_check clock_jumps doubts", "leak true 0 []");
    assert_string_equal(
        rows(json_at(report, "incidents"), "began_after began_by ended_by repaired"),
        "(2026-03-10T00:00:00Z 2026-03-11T00:00:00Z 2026-03-11T00:00:00Z true)");
    assert_string_equal(rows(json_at(report, "periods"), "state to"),
                        "(isolated 2026-03-10T00:00:00Z) (leak 2026-03-11T00:00:00Z) "
                        "(isolated 2026-03-15T00:00:00Z) (gap 2026-03-18T00:00:00Z) "
                        "(isolated 2026-03-22T00:00:00Z) (not proved 2026-03-24T00:00:00Z) "
                        "(isolated 2026-04-01T00:00:00Z)");
    assert_string_equal(rows(json_at(report, "held"), "vm from to owner_changed"),
                        "(0 2026-03-02T00:00:00Z 2026-03-23T10:00:00Z 2026-03-23T00:00:00Z) "
                        "(2 2026-03-05T09:00:00Z 2026-03-07T09:00:00Z null) "
                        "(3 2026-03-15T01:00:00Z 2026-03-16T07:00:00Z null)");

    /* VM 0 is alice's for 514 hours, and bob's for 206. */
    json_t *usage = assert_status(ask("GET", V1 "/usage?" MONTH, .as = operator_login()), 200);

    assert_string_equal(rows(json_at(usage, "usage"), "tenant gpu_hours port_hours"),
                        keep_printf("(alice %d.0 %d.0) (bob %d.0 %d.0)", 514 * 4 + 48 * 4 + 30 * 8,
                                    514 * 2 + 48 + 30, 720 * 8 + 206 * 4, 720 + 206 * 2));
    assert_members(usage, "complete", "true");
    assert_members(report, "gpu_hours",
                   members(json_array_get(json_at(usage, "usage"), 0), "gpu_hours"));
    assert_int_equal(
        json_array_size(json_at(report_of("bob", MONTH, operator_login()), "incidents")), 1);
    assert_members(report_of("alice", "since=2026-03-24T00:00:00Z", alice), "result until",
                   "isolated 2026-04-02T00:00:00Z");

    const char *page = ask("GET", V1 "/tenants/alice/report?html=true&" MONTH, .as = alice)->text;
    const char *json = ask("GET", V1 "/tenants/alice/report?" MONTH, .as = alice)->text;

    assert_contains(page, "1 incident(s), 1 gap(s)");
    for (const char *const *word = (const char *[]){"bob", "10200", "VM 1", "gpu02", "spx", NULL};
         *word; word++) {
        assert_null(strstr(page, *word));
        assert_null(strstr(json, *word));
    }
    if (g_getenv("REPORT_PAGE")) {
        assert_true(file_replace(g_getenv("REPORT_PAGE"), page, NULL));
    }

    const char *public = ask("GET", "/metrics", .as = NO_USER)->text;
    json_t *april = assert_status(ask("GET", V1 "/usage", .as = operator_login()), 200);
    double gpu_hours = json_real_value(json_at(april, "gpu_hours"));

    assert_true(gpu_hours > 0);
    assert_contains(public, keep_printf("\nonefabric_month_gpu_seconds %.0f\n", gpu_hours * HOUR));
    assert_null(strstr(public, "bob"));
    assert_status(ask("GET", "/metrics/tenants", .as = NO_USER), 401);
    assert_contains(ask("GET", "/metrics/tenants", .as = operator_login())->text,
                    "\nonefabric_tenant_month_gpu_seconds{tenant=\"bob\",id=");
}

TEST(a_new_tenant_does_not_get_the_history_of_its_name)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1 nic0");
    int former = cloud_tenant("alice")->id;

    next_round();
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(1, 0), "spx10100", NULL, true);
    next_round();
    cloud_halt(vm, "DONE");
    assert_members(typed("tenant delete alice --json"), "exit", "0");
    next_round();

    json_t *deleted = report_of("alice", "", operator_login());

    assert_members(deleted, "deleted result", "true leak");
    assert_column(json_at(deleted, "held"), "vm", "0");

    fake_user_add("carol", "secret", FAKE_USERS_GID);
    assert_members(typed("tenant create alice --user carol --json"), "exit", "0");
    next_round();
    next_round();

    const char *carol = basic("carol", "secret");
    const char *by_id = keep_printf(V1 "/tenants/alice/report?id=%d", former);
    json_t *own = report_of("alice", "", carol);

    assert_members(own, "deleted incidents held checks/isolated checks/leak", "false [] [] 2 0");
    assert_null(json_at(own, "warning"));
    assert_status(ask("GET", by_id, .as = carol), 404);
    assert_status(ask("GET", V1 "/tenants/alice/report", .as = basic("alice", "secret")), 404);
    assert_contains(json_text_at(report_of("alice", "", operator_login()), "warning"),
                    keep_printf("--id %d", former));
    assert_same_json(json_at(get(by_id), "incidents"), json_at(deleted, "incidents"));
    assert_refused(ask("GET", keep_printf(V1 "/tenants/bob/report?id=%d", former)), 400,
                   "with that id");
    assert_refused(ask("GET", V1 "/tenants/nobody/report"), 400, "there is no tenant");
}

TEST(a_daemon_that_only_reports_sees_a_leak_come_and_go)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic2");

    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.bob, 1, "nic0");
    serve("background_sync = report");
    next_round();

    /* This check comes before the VM's port is parked. */
    fake_machine_stop_domain(cloud.machines[0], vm->base.id);
    fake_vm_put(vm, NULL, "DONE");
    next_round();
    cloud_state_hook(vm);
    next_round();
    assert_members(report_of("alice", "", NULL), "result incidents", "not proved []");

    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(1, 0), "spx10100", NULL, true);
    next_round();
    next_round();
    assert_members(get(V1 "/findings"), "tenants/alice tenants/bob", "leak leak");
    assert_members(get(V1 "/reports/2026-03-01"), "tenants/alice proof/leaks", "isolated []");
    assert_column(json_at(get(V1 "/log?action=leak"), "records"), "tenant", "bob bob alice");
    assert_members(get(V1 "/reach?from=alice&to=bob"), "reaches", "true");
    assert_string_equal(rows(json_at(report_of("bob", "", NULL), "incidents"), "ended_by repaired"),
                        "(null false)");
    assert_int_equal(cloud_repair(), STATUS_OK);
    next_round();
    assert_column(json_at(report_of("bob", "", NULL), "incidents"), "repaired", "true");
}

TEST(another_leaders_time_and_changed_records_prove_nothing)
{
    g_autofree char *path = audit_month_path(cloud.settings, LOG_CHECKS, "2026-03");

    serve("run_on = frontend");
    fake_oned.zone.servers = 3;
    for (int round = 0; round < 5; round++) {
        fake_oned.zone.leader = round == 2;
        next_round();
    }

    json_t *report = report_of("alice", "since=2026-03-01T12:01:30Z", NULL);

    assert_members(report, "result frontends records_check", "not proved 3 true");
    assert_column(json_at(report, "periods"), "state", "isolated gap isolated");
    assert_contains(column(json_at(report, "gaps"), "cause"), "did not lead");

    const char *last =
        keep_printf("since=%s", json_text_at(json_array_get(json_at(report, "gaps"), 0), "to"));

    assert_members(report_of("alice", last, NULL), "result doubts", "isolated []");
    assert_contains(members(report, "doubts"), "one of 3 front-ends");

    g_autofree char *text = file_read_text(path, NULL);

    assert_true(file_replace(path, strchr(text, '\n') + 1, NULL));
    let_cache_expire();
    report = report_of("alice", last, NULL);
    assert_members(report, "result records_check", "not proved false");
    assert_column(json_at(get(V1 "/log?check=true"), "logs"), "result", "empty broken ok");

    json_object_set_new(report, "frontend", json_string("<script>\"&"));

    g_autofree char *page = report_html(report);

    assert_contains(page, "&lt;script&gt;&quot;&amp;. THE RECORDS DO NOT CHECK");
}

int
run_evidence_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_month_with_a_leak_an_outage_and_a_change_of_owner),
        API_TEST(a_new_tenant_does_not_get_the_history_of_its_name),
        API_TEST(a_daemon_that_only_reports_sees_a_leak_come_and_go),
        API_TEST(another_leaders_time_and_changed_records_prove_nothing),
    };

    return cmocka_run_group_tests_name("evidence", tests, NULL, NULL);
}
