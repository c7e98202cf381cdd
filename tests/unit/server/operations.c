/* Changes as operations: idempotency, several daemons, and what is cut short. */
#include "client.h"
#include "suites.h"

#include "../server/daemon.h"
#include "../server/worker.h"
#include "one/operations.h"

static json_t *
operations(void)
{
    let_cache_expire();
    return json_at(get(V1 "/operations"), "operations");
}

static int
count_documents(enum document_type type)
{
    return (int)json_array_size(keep_json(one_read_operations(cloud.one, type, NULL)));
}

TEST(a_tenant_gets_ports_of_several_servers_in_one_operation)
{
    cloud_add_server("metal01");
    cloud_add_server("metal02");
    fake_user_add("erin", "secret", FAKE_USERS_GID);
    serve("vni_pool = 20000-20009");

    json_t *made = assert_status(
        change(
            "POST", V1 "/tenants",
            "{'name': 'erin', 'planes': ['east-west'], 'description': '--help, é', 'max_gpus': 1}"),
        200);

    assert_members(
        made, "command",
        "[\"tenant\",\"create\",\"erin\",\"--planes=east-west\",\"--description=--help, é\",\"--max-gpus=1\",\"--json\"]");
    assert_members(made, "result/created result/vni result/description", "true 20000 --help, é");

    const char *ports =
        "{'host': ['metal01', 'metal02'], 'device': ['metal01/0000:18:00.0', 'metal02/0000:18:00.0']}";

    assert_refused(change("POST", V1 "/tenants/erin/assign", ports), 409,
                   "would have 2 GPUs, and may have 1");
    assert_members(assert_status(change("PATCH", V1 "/tenants/erin", "{'max_gpus': -1}"), 200),
                   "result/max_gpus", "null");

    struct answer *accepted =
        ask("POST", V1 "/tenants/erin/assign", ports, .key = "a", .async = true);
    const char *location = json_text_at(accepted->headers, "Location");

    assert_members(assert_status(accepted, 202), "status attempts", "PENDING 0");
    work();
    assert_members(get(location), "status attempts tenant exit", "SUCCESS 1 erin 0");
    assert_column(json_at(get(V1 "/tenants/erin"), "devices"), "host", "metal01 metal02");
    assert_int_equal(fake_leaf_port(cloud.leaves[0], "swp5s0").vni, 20000);
    assert_refused(change("POST", V1 "/tenants/erin/assign",
                          "{'host': ['metal01'], 'device': ['metal02/all']}"),
                   400, "no --host names");
    assert_refused(change("POST", V1 "/tenants/erin/assign", "{'host': ['metal01']}", .key = "a"),
                   409, "another request");

    assert_status(change("POST", V1 "/tenants/erin/suspend"), 200);
    assert_false(fake_leaf_port(cloud.leaves[0], "swp4s0").up);
    assert_status(change("POST", V1 "/tenants/erin/resume"), 200);
    assert_true(fake_leaf_port(cloud.leaves[0], "swp4s0").up);
    assert_status(change("POST", V1 "/tenants/erin/release", "{'host': ['metal01']}"), 200);

    /* The old key is answered from the record, and gives nothing back. */
    assert_members(change("POST", V1 "/tenants/erin/assign", ports, .key = "a")->json, "id",
                   members(accepted->json, "id"));
    assert_false(fake_leaf_port(cloud.leaves[0], "swp4s0").up);
    assert_status(change("DELETE", V1 "/tenants/erin"), 200);
    assert_false(fake_leaf_port(cloud.leaves[0], "swp5s0").up);
    assert_status(change("DELETE", V1 "/tenants/erin"), 404);
    assert_true(g_str_has_prefix(column(operations(), "type"), "TENANT_DELETE GPU_DEALLOCATE "));
}

TEST(a_request_waits_for_the_worker)
{
    get(V1 "/session");

    GThread *worker = g_thread_new("worker", worker_run, api->server);
    struct answer *answer = ask("POST", V1 "/maintenance/start", "{'leaf': '192.0.2.21'}");

    daemon_stop(api->server);
    g_thread_join(worker);
    assert_members(assert_status(answer, 200), "status", "SUCCESS");
}

static void
stop_daemon(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call G_GNUC_UNUSED, void *server)
{
    daemon_stop(server);
}

TEST(a_daemon_that_stops_finishes_its_operation_and_takes_no_other)
{
    cloud_run(cloud.alice, 0, "nic0");
    ask("POST", V1 "/tenants/alice/suspend", .async = true);
    ask("POST", V1 "/tenants/bob/suspend", .async = true);
    fake_leaf_before_call(cloud.leaves[0], stop_daemon, api->server);
    worker_run(api->server);
    assert_column(operations(), "status", "PENDING SUCCESS");
    assert_string_equal(cloud_port(0, 0), "parked");

    /* Nor does a request wait any longer. */
    assert_status(ask("POST", V1 "/sync"), 202);
}

static void
make_zone(int leader)
{
    fake_oned.zone.servers = 3;
    fake_oned.zone.leader = leader;
    fake_oned.zone.term++;
}

TEST(daemons_that_get_one_key_make_one_operation_and_only_the_leaders_acts)
{
    make_zone(1);

    const char *id =
        members(ask("POST", V1 "/tenants/bob/suspend", .key = "k", .async = true)->json, "id");

    serve("");
    assert_members(ask("POST", V1 "/tenants/bob/suspend", .key = "k", .async = true)->json, "id",
                   id);
    assert_refused(ask("POST", V1 "/sync", .key = "k", .async = true), 409, "another request");
    work();
    assert_column(operations(), "status", "PENDING");
    make_zone(0);
    work();
    assert_column(operations(), "status", "SUCCESS");
}

static enum fake_call_fault
let_rival_in(const char *method, void *data G_GNUC_UNUSED)
{
    if (g_str_equal(method, "one.document.allocate")) {
        fake_oned.before_call = NULL;
        assert_status(ask("POST", V1 "/sync", .key = "k", .async = true), 202);
    }
    return FAKE_ANSWER;
}

TEST(of_two_requests_that_race_with_one_key_the_first_is_carried_out)
{
    get(V1 "/session");
    fake_oned.before_call = let_rival_in;
    assert_refused(ask("POST", V1 "/tenants/bob/suspend", .key = "k", .async = true), 409,
                   "another request");
    assert_int_equal(count_documents(DOCUMENT_OPERATION), 2);
    work();
    assert_int_equal(count_documents(DOCUMENT_OPERATION), 0);
    assert_column(operations(), "type", "SYNC");
    assert_members(get(V1 "/tenants/bob"), "state", "active");
}

static void
lose_lead(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call G_GNUC_UNUSED,
          void *data G_GNUC_UNUSED)
{
    if (fake_oned.zone.leader == 0) {
        make_zone(1);
    }
}

TEST(an_operation_outlives_the_lead_and_is_applied_once)
{
    g_autoptr(GError) error = NULL;

    cloud_add_server("metal01");
    make_zone(0);
    ask("POST", V1 "/tenants/alice/assign", "{'host': ['metal01']}", .async = true);
    ask("POST", V1 "/tenants/bob/suspend", .async = true);
    fake_leaf_before_call(cloud.leaves[0], lose_lead, NULL);

    int applies = cloud_applies();

    assert_false(worker_step(api->server, &error));
    assert_true(error_is(error, ERROR_NOT_LEADER));
    assert_int_equal(cloud_applies(), applies);
    assert_column(operations(), "status", "PENDING RUNNING");

    fake_oned.zone.own = 1;
    serve("");
    work();
    assert_column(operations(), "status", "SUCCESS SUCCESS");
    assert_column(operations(), "attempts", "1 2");
    assert_int_equal(cloud_applies(), applies + 1);
    assert_int_equal(fake_leaf_port(cloud.leaves[0], "swp4s0").vni, CLOUD_ALICE_VNI);
    assert_members(get(V1 "/tenants/alice"), "degraded", "false");
}

TEST(an_operation_whose_outcome_is_stored_is_not_run_again)
{
    g_autoptr(GError) error = NULL;

    ask("POST", V1 "/maintenance/start", "{'leaf': '192.0.2.21'}", .async = true);
    fake_oned_fail_call("one.document.delete", 1, FAKE_DROP);
    assert_false(worker_step(api->server, &error));
    assert_non_null(error);
    work();
    assert_column(operations(), "attempts", "1");
    assert_int_equal(count_documents(DOCUMENT_OPERATION), 0);
}

/* As the first release wrote it: JSON, percent-encoded, in a document of format 1. */
static void
store_released(const char *id, const char *type, int attempts, const char *rest)
{
    g_autofree char *json = g_strdup_printf(
        "{'type':'%s',%s,'id':'%s','status':'%s','actor':'dana@frontend','key':null,'fingerprint':'5f70',"
        "'created':'2026-03-01T11:00:00.000000Z','updated':'2026-03-01T11:00:00.000000Z','attempts':%d}",
        type, rest, id, attempts ? "RUNNING" : "PENDING", attempts);
    g_autofree char *escaped = g_uri_escape_string(g_strdelimit(json, "'", '"'), NULL, FALSE);

    fake_document_add(7104, id,
                      keep_printf("ONEFABRIC_FORMAT=\"1\"\nONEFABRIC_OPERATION=\"%s\"", escaped));
}

TEST(operations_that_the_first_release_stored_open_and_finish)
{
    fake_add(FAKE_GROUP, "gold", "");
    cloud_add_server("metal01");
    serve("vni_pool = 20000-20009");
    store_released(
        "a1", "TENANT_CREATE", 0,
        "'tenant':'gold','command':['tenant','create','gold','--group=gold','--description=a b','--max-gpus=8','--json'],'fabric':'ethernet'");
    store_released(
        "a2", "GPU_ALLOCATE", 1,
        "'tenant':'gold','command':['tenant','assign','gold','--host=3','--host=1','--device=3/all,1/0000:18:00.0','--json']");
    store_released("a3", "GPU_ALLOCATE", 0, "'tenant':'gold','command':[],'note':'It stays.'");
    store_released(
        "a4", "WIRING_REMOVE", 0,
        "'tenant':null,'command':['wiring','remove','--host=gpu01','--device=0000:18:00.0','--yes','--json']");
    store_released(
        "a5", "WIRING_IMPORT", 0,
        "'tenant':null,'command':['wiring','import','-','--json'],'input':'Host,PCI,NIC IP,Leaf,Port\\ngpu01,0000:18:00.0,172.16.0.0,192.0.2.21,swp1s0\\n'");
    store_released("a6", "TENANT_DELETE", 1,
                   "'tenant':'gone','command':['tenant','delete','gone','--json']");
    assert_column(operations(), "status", "RUNNING PENDING PENDING PENDING RUNNING PENDING");

    work();
    assert_column(operations(), "error", "null null null null null null");
    assert_column(operations(), "status", "SUCCESS SUCCESS SUCCESS SUCCESS SUCCESS SUCCESS");
    assert_members(get(V1 "/tenants/gold"), "description max_gpus assignments", "a b 8 2");
    assert_int_equal(fake_leaf_port(cloud.leaves[0], "swp4s0").vni, 20000);
    assert_column(json_at(get(V1 "/operations/a5"), "result/changes"), "device", "0000:18:00.0");
    assert_members(get("/operations/a1"), "httpStatusCode fabricName", "201 ethernet");
    assert_members(json_array_get(keep_json(cloud_audit(json_of("{'action': 'tenant'}"))), 0),
                   "actor", "dana@frontend");
}

TEST(an_operation_that_cannot_be_run_fails_and_stops_no_other)
{
    store_released("a1", "TENANT_SUSPEND", 3,
                   "'tenant':'bob','command':['tenant','suspend','bob','--json']");
    store_released("a2", "FUTURE", 0, "'command':['tenant','split','bob','--json']");
    store_released("a3", "SYNC", 0, "'command':['sync','--help']");
    store_released("a4", "SYNC", 0, "'command':['sync','--json']");
    work();
    assert_column(operations(), "exit", "0 2 2 3");
    assert_contains(members(get(V1 "/operations/a1"), "error"), "cut short each time");
    assert_members(get(V1 "/tenants/bob"), "state", "active");
}

TEST(a_suspend_that_leaves_a_port_up_is_a_failure)
{
    cloud_run(cloud.alice, 0, "nic0");
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});

    struct answer *answer = change("POST", V1 "/tenants/alice/suspend");

    assert_in_set(answer->status, ((LargestIntegralType[]){409, 503}), 2);
    assert_members(answer->json, "status", "FAILURE");
    assert_contains(answer->text, "192.0.2.21");
    assert_members(get(V1 "/tenants/alice"), "state degraded", "suspended true");
}

TEST(a_result_too_large_for_oned_is_shown_only_by_the_daemon_that_has_it)
{
    g_autoptr(GString) sheet = g_string_new("Host,PCI,NIC IP,Leaf,Port\\n");

    for (int i = 0; i < 200; i++) {
        g_string_append_printf(sheet, "metal01,0000:%02x:00.0,172.30.%d.0,192.0.2.21,swp%d\\n",
                               i + 1, i, 100 + i);
    }

    struct answer *answer = change("POST", V1 "/wiring/import",
                                   keep_printf("{'sheet': '%s', 'bare_metal': true}", sheet->str));

    assert_int_equal(json_array_size(json_at(answer->json, "result/changes")), 200);
    serve("");
    assert_contains(members(get(json_text_at(answer->headers, "Location")), "result/warning"),
                    "too large to keep");
}

TEST(outcomes_are_kept_for_a_day_and_the_queue_is_bounded)
{
    serve("session_timeout = 86400");

    const char *old = json_text_at(change("POST", V1 "/tenants/bob/suspend")->headers, "Location");

    fake_clock_advance(24 * 3600 - 1);
    api->operator_token = NULL;
    change("POST", V1 "/tenants/bob/resume");
    get(old);
    fake_clock_advance(2);
    change("POST", V1 "/tenants/bob/suspend");
    let_cache_expire();
    assert_refused(ask("GET", old), 404, "kept for 24 hours");

    for (int i = 0; i < 256; i++) {
        store_released(keep_printf("b%d", i), "SYNC", 0, "'command':[]");
    }
    assert_refused(ask("POST", V1 "/sync", .async = true), 429, "256 operations are waiting");
}

int
run_operation_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_tenant_gets_ports_of_several_servers_in_one_operation),
        API_TEST(a_request_waits_for_the_worker),
        API_TEST(a_daemon_that_stops_finishes_its_operation_and_takes_no_other),
        API_TEST(daemons_that_get_one_key_make_one_operation_and_only_the_leaders_acts),
        API_TEST(of_two_requests_that_race_with_one_key_the_first_is_carried_out),
        API_TEST(an_operation_outlives_the_lead_and_is_applied_once),
        API_TEST(an_operation_whose_outcome_is_stored_is_not_run_again),
        API_TEST(operations_that_the_first_release_stored_open_and_finish),
        API_TEST(an_operation_that_cannot_be_run_fails_and_stops_no_other),
        API_TEST(a_suspend_that_leaves_a_port_up_is_a_failure),
        API_TEST(a_result_too_large_for_oned_is_shown_only_by_the_daemon_that_has_it),
        API_TEST(outcomes_are_kept_for_a_day_and_the_queue_is_bounded),
    };

    return cmocka_run_group_tests_name("operations", tests, NULL, NULL);
}
