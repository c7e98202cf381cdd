/* What a script for Aviz ONES does. */
#include "client.h"
#include "suites.h"

#include "util/text.h"

#define TENANTS "/fabrics/ib/tenants"
#define GOLD TENANTS "/gold"

static void
add_site(void)
{
    cloud_add_fabric(FAKE_UFM);
    serve(
        "vni_pool = 20000-20009\npkey_pool = 0x0200-0x0209\nvlan_pool = 100-109\nl2vni_pool = 30000-30009");
}

/* With two HCAs and an access port on leaf 0.  The first gets the id 3. */
static void
add_server(const char *name)
{
    int id = cloud_add_server(name)->base.id;
    struct fake_host *host = fake_find(FAKE_HOST, id);
    const char *port = keep_printf("swp%d", 40 + id);

    for (int n = 0; n < 2; n++) {
        fake_fabric_add_port(cloud.fabric, CLOUD_GUID(id, n));
        fake_host_add_hca(host, CLOUD_HCA(n), guid_format(CLOUD_GUID(id, n)).text, NULL);
    }
    fake_leaf_add_port(cloud.leaves[0], port);
    fake_host_add_north_south(host, AT(0x60), "access", "192.0.2.21", port);
    assert_members(typed(keep_printf("wiring approve --host %s --yes --json", name)), "exit error",
                   "0 null");
}

/* Of both ports of both servers. */
static const char *
pkeys(void)
{
    return keep_printf("%x %x %x %x", fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(3, 0)),
                       fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(3, 1)),
                       fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(4, 0)),
                       fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(4, 1)));
}

static json_t *
parse_member(const json_t *object, const char *path)
{
    return keep_json(json_from_text(json_text_at(object, path), NULL));
}

TEST(create_allocate_deallocate_and_delete)
{
    add_site();
    add_server("metal01");
    add_server("metal02");
    assert_column(json_at(get("/api/fm/fabrics"), "fabrics"), "fabricName", "ib ethernet");

    json_t *reply = assert_status(
        change(
            "POST", "/api/fm" TENANTS,
            "{'tenantName': 'gold', 'description': 'Tests', 'maxGpusAllowed': 8, 'shared': false}"),
        201);
    json_t *made = json_at(parse_member(reply, "data"), "tenant");

    assert_members(made,
                   "name description maxGpusAllowed gpusAllocated fabricName pkeyValue vlanId",
                   "gold Tests 8 0 ib 0x0200 100");
    assert_same_json(json_at(get(GOLD), "tenant"), made);
    assert_same_json(json_array_get(json_at(get(TENANTS), "tenants"), 2), made);

    assert_status(
        change(
            "PATCH", GOLD,
            "{'operation': 'ADD', 'servers': [{'serverName': 'metal01', 'shared': true}, {'serverName': 'metal02'}]}"),
        200);
    assert_string_equal(pkeys(), "0 0 200 200");
    assert_int_equal(fake_leaf_port(cloud.leaves[0], "swp43").untagged, 100);
    assert_status(change("POST", GOLD "/gpus",
                         "{'operation': 'ADD', 'serverNames': ['metal01'], 'gpuIds': [2]}"),
                  200);
    assert_string_equal(pkeys(), "0 200 200 200");
    assert_members(get(GOLD), "tenant/gpusAllocated tenant/allotedGpus tenant/ufmAllocatedServers",
                   "3 metal01,metal02 2");

    json_t *inventory = get("/fabrics/ib/inventoryPorts");
    json_t *ports = json_at(json_array_get(json_at(inventory, "hosts"), 3), "ports");

    assert_members(inventory, "hostCount totalPortCount allocatedPortCount", "5 10 3");
    assert_column(ports, "portGuid", "a088c20300010300 a088c20300010301");
    assert_column(ports, "tenantName", "null gold");
    assert_column(ports, "portState", "Active Active");
    assert_null(strstr(ask("GET", "/fabrics/ib/available_servers")->text, "metal"));

    assert_status(change("POST", TENANTS, "{'tenantName': 'silver'}"), 201);
    reply = assert_status(
        change("PATCH", TENANTS "/silver",
               "{'operation': 'ADD', 'servers': [{'serverName': 'metal01', 'shared': true}]}"),
        200);
    assert_contains(members(reply, "message"), "of metal01 stays with tenant gold.");

    assert_status(
        change("POST", GOLD "/gpus", "{'operation': 'DELETE', 'serverNames': ['metal02']}"), 200);
    assert_status(
        change("PATCH", GOLD, "{'operation': 'DELETE', 'servers': [{'serverName': 'metal01'}]}"),
        200);
    assert_string_equal(pkeys(), "0 0 0 0");
    assert_int_not_equal(fake_leaf_port(cloud.leaves[0], "swp43").untagged, 100);
    assert_contains(ask("GET", "/fabrics/ib/available_servers")->text, "metal01");
    assert_status(change("DELETE", GOLD), 200);
    assert_status(ask("GET", GOLD), 404);
}

TEST(an_operation_is_polled_and_a_retry_makes_no_other)
{
    add_site();

    struct question create = {"POST", TENANTS, "{'tenantName': 'gold'}", .key = "once",
                              .async = true};
    json_t *accepted = assert_status(send_question(create), 202);
    const char *where = keep_printf("/operations/%s", json_text_at(accepted, "data/operationId"));

    assert_members(accepted, "data/status data/operationType", "PENDING TENANT_CREATE");
    assert_same_json(send_question(create)->json, accepted);
    assert_members(get(where), "status progress httpStatusCode completedAt result",
                   "PENDING 0 null null null");
    work();
    assert_members(
        get(where),
        "status progress httpStatusCode idempotencyKey tenantName fabricName errorMessage",
        "SUCCESS 100 201 once gold ib null");
    assert_members(parse_member(get(where), "result"), "tenant/name", "gold");
    assert_members(assert_status(send_question(create), 200), "message",
                   "Operation already completed.");
    assert_int_equal(json_array_size(keep_json(cloud_audit(json_of("{'action': 'tenant'}")))), 1);

    cloud_run(cloud.alice, 0, "nic0");
    accepted = assert_status(ask("DELETE", TENANTS "/alice", .async = true), 202);
    work();

    json_t *failed = get(keep_printf("/operations/%s", json_text_at(accepted, "data/operationId")));

    assert_members(failed, "status httpStatusCode result", "FAILURE 409 null");
    assert_non_null(json_text_at(failed, "errorMessage"));
}

TEST(replies_have_the_members_of_the_captured_ones)
{
    static const char *const not_ours[] = {"transitVlanId",
                                           "vlanSubnetCPU",
                                           "vlanSubnetStorage",
                                           "createdAt",
                                           "updatedAt",
                                           "vnets",
                                           NULL};
    json_t *created = keep_json(sample_json("infiniband/ones-tenant-created.json"));
    json_t *running = keep_json(sample_json("infiniband/ones-operation-running.json"));
    const char *key = NULL;
    json_t *value = NULL;

    add_site();
    add_server("metal01");

    json_t *reply = change("POST", TENANTS, "{'tenantName': 'gold'}")->json;
    json_t *ours = json_at(parse_member(reply, "data"), "tenant");
    json_t *theirs = json_at(parse_member(created, "data"), "tenant");

    json_object_foreach (theirs, key, value) {
        if (!g_strv_contains(not_ours, key)) {
            assert_non_null(json_object_get(ours, key));
            assert_int_equal(json_typeof(json_object_get(ours, key)), json_typeof(value));
        }
    }
    json_object_del(reply, "data");
    json_object_del(created, "data");
    assert_same_json(reply, created);

    json_t *operation = get(
        keep_printf("/operations/%s", column(json_at(get(V1 "/operations"), "operations"), "id")));

    assert_int_equal(json_object_size(operation), json_object_size(running));
    json_object_foreach (running, key, value) {
        assert_non_null(json_object_get(operation, key));
    }
}

TEST(whoever_took_the_name_first_does_not_get_the_tenant)
{
    int uid = fake_user_add("erin", "secret", fake_add(FAKE_GROUP, "erin", "")->id)->base.id;

    add_site();

    json_t *result =
        parse_member(assert_status(change("POST", TENANTS, "{'tenantName': 'erin'}"), 201), "data");
    const struct fake_object *group = fake_find_named(FAKE_GROUP, "erin-2");
    g_auto(GStrv) advice = text_capture("run 'onefabric (.*)'", json_text_at(result, "warning"));

    assert_members(get(V1 "/tenants/erin"), "user group", keep_printf("null %d", group->id));
    assert_members(ask("GET", V1 "/tenants", .as = log_in("erin", "secret"))->json, "tenants",
                   "[]");
    assert_members(typed(keep_printf("%s --json", advice[1])), "result/user",
                   keep_printf("%d", uid));
}

TEST(refusals_and_the_rest)
{
    static const struct {
        const char *method, *uri, *body;
        int status;
        const char *phrase;
    } cases[] = {
        {"POST", TENANTS, "{'tenantName': 'gold'}", 409, "exists already"},
        {"POST", TENANTS, "{'tenantName': '7'}", 400, "only digits"},
        {"POST", TENANTS, "{'tenantName': 'frank', 'enableWebhook': true}", 400, "webhooks"},
        {"POST", "/fabrics/annex/tenants", "{'tenantName': 'frank'}", 404, "no fabric 'annex'"},
        {"POST", GOLD "/gpus", "{'operation': 'ADD', 'serverNames': ['metal01']}", 409,
         "may have 1"},
        {"POST", GOLD "/gpus", "{'operation': 'ADD', 'serverNames': ['metal01'], 'gpuIds': [3]}",
         400, "none with id 3"},
        {"POST", GOLD "/gpus", "{'operation': 'ADD', 'serverNames': ['metal01'], 'gpuIds': [0]}",
         400, "at least 1"},
        {"POST", GOLD "/gpus",
         "{'operation': 'ADD', 'serverNames': ['metal01'], 'membership': 'limited'}", 400,
         "membership 'full'"},
        {"POST", GOLD "/gpus", "{'operation': 'ADD', 'serverNames': ['metal09']}", 404,
         "no server"},
        {"POST", TENANTS "/nobody/gpus", "{'operation': 'ADD', 'serverNames': ['metal01']}", 404,
         "no tenant"},
        {"PATCH", GOLD, "{'operation': 'MOVE', 'servers': [{'serverName': 'a'}]}", 400,
         "ADD, DELETE"},
        {"POST", "/fabrics/ib/vpcpeering", "{}", 404, "does not support"},
        {"GET", "/operations/none", NULL, 404, "no operation"},
    };

    add_site();
    add_server("metal01");
    assert_status(change("POST", TENANTS, "{'tenantName': 'gold', 'maxGpusAllowed': 1}"), 201);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_refused(change(cases[i].method, cases[i].uri, cases[i].body), cases[i].status,
                       cases[i].phrase);
    }
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(3, 0)), 0);
    fake_fabric_set_link(cloud.fabric, CLOUD_GUID(1, 0), false);
    fake_fabric_set_link(cloud.fabric, CLOUD_GUID(1, 1), false);
    assert_members(assert_status(ask("POST", "/fabrics/ib/inventorySync"), 200), "message",
                   "Read 8 port(s) of 4 host(s).");
    assert_column(json_at(get("/fabrics/ib/inventoryHosts"), "hosts"), "state",
                  "active down active active");
    assert_column(json_at(get("/fabrics/ethernet/inventoryHosts"), "hosts"), "portCount",
                  "4 4 4 1");
    assert_contains(ask("GET", "/fabrics/ethernet/inventoryPorts")->text, "192.0.2.21 swp1s0");
}

TEST(each_fabric_of_a_server_numbers_its_own_ports)
{
    struct fake_fabric *store = fake_fabric_new("store", FAKE_OPENSM);

    fake_fabric_add_port(store, CLOUD_GUID(3, 1));
    fake_fabric_write_config(store, "ports = 41:00.0");
    add_site();
    add_server("metal01");
    fake_fabric_remove_port(cloud.fabric, CLOUD_GUID(3, 1));

    json_t *host = json_array_get(json_at(get("/fabrics/store/inventoryPorts"), "hosts"), 3);

    assert_column(json_at(host, "ports"), "portGuid", "a088c20300010301");
    assert_column(json_at(host, "ports"), "gpuId", "1");
    assert_status(change("POST", TENANTS, "{'tenantName': 'gold'}"), 201);
    assert_status(change("POST", "/fabrics/store/tenants/gold/gpus",
                         "{'operation': 'ADD', 'serverNames': ['metal01'], 'gpuIds': [1]}"),
                  200);
    assert_int_equal(fake_fabric_pkey_of(store, CLOUD_GUID(3, 1)), 0x200);
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, CLOUD_GUID(3, 0)), 0);
    fake_fabric_free(store);
}

TEST(credentials_are_validated_and_a_fabric_is_added)
{
    cloud.fabric = fake_fabric_new("hall", FAKE_UFM);
    fake_fabric_add_port(cloud.fabric, CLOUD_GUID(0, 0));
    assert_members(ask("POST", "/ValidateUfmCreds",
                       "{'ufmUrl': 'https://hall-ufm', 'username': 'admin', 'password': 'wrong'}")
                       ->json,
                   "success", "false");
    assert_members(
        ask("POST", "/ValidateUfmCreds",
            "{'ufmUrl': 'https://hall-ufm', 'username': 'admin', 'password': '" FAKE_FABRIC_PASSWORD
            "'}")
            ->json,
        "success error", "true null");
    assert_column(json_at(get("/fabrics"), "fabrics"), "name", "ethernet");
    assert_status(
        ask("POST", "/addFabricData",
            "{'name': 'fab1', 'type': 'UFM', 'ufmUrl': 'https://hall-ufm', 'ufmUsername': 'admin', 'ufmPasswordEncrypted': '" FAKE_FABRIC_PASSWORD
            "'}"),
        200);
    assert_members(get("/fabrics/fab1/inventoryPorts"), "success", "true");
}

TEST(a_bare_token_is_refreshed_and_logged_out)
{
    const char *first = json_text_at(
        ask("POST", "/api/user/login", "{'username': 'alice', 'password': 'secret'}", .as = NO_USER)
            ->json,
        "data/token");
    const char *second =
        json_text_at(ask("POST", "/api/user/refresh", .as = first)->json, "data/token");

    assert_status(ask("GET", "/fabrics", .as = first), 401);
    assert_status(ask("GET", "/fabrics", .as = second), 200);
    assert_status(ask("POST", "/api/user/logout", .as = second), 200);
    assert_status(ask("GET", "/fabrics", .as = second), 401);
}

TEST(a_gpus_id_names_a_rail_with_all_its_planes)
{
    cloud_start_with_planes();
    serve("");

    json_t *ports = json_at(json_array_get(json_at(get(V1 "/hosts"), "hosts"), 0), "ports");

    assert_column(ports, "rail", "1 1 2 2");
    assert_column(ports, "rail_plane", "0 1 0 1");
    assert_status(change("POST", "/fabrics/ethernet/tenants/alice/gpus",
                         "{'operation': 'ADD', 'serverNames': ['gpu01'], 'gpuIds': [2]}"),
                  200);
    let_cache_expire();
    ports = json_at(json_array_get(json_at(get(V1 "/hosts"), "hosts"), 0), "ports");
    assert_column(ports, "assigned_to", "null null alice alice");
    assert_status(change("POST", V1 "/maintenance/start", "{'plane': '1'}"), 200);
    assert_column(json_at(get(V1 "/maintenance"), "maintenance"), "plane", "1");
    assert_status(change("POST", V1 "/maintenance/end", "{'plane': '1'}"), 200);
}

int
run_ones_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(create_allocate_deallocate_and_delete),
        API_TEST(an_operation_is_polled_and_a_retry_makes_no_other),
        API_TEST(replies_have_the_members_of_the_captured_ones),
        API_TEST(whoever_took_the_name_first_does_not_get_the_tenant),
        API_TEST(refusals_and_the_rest),
        API_TEST(each_fabric_of_a_server_numbers_its_own_ports),
        API_TEST(a_gpus_id_names_a_rail_with_all_its_planes),
        API_TEST(credentials_are_validated_and_a_fabric_is_added),
        API_TEST(a_bare_token_is_refreshed_and_logged_out),
    };

    return cmocka_run_group_tests_name("ones", tests, NULL, NULL);
}
