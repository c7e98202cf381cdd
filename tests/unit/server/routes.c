/* The routes under /api/v1 do what the command does, and say no more than they know. */
#include "client.h"
#include "suites.h"

#include "../server/dispatch.h"
#include "../server/limit.h"
#include "../server/schema.h"
#include "jobs/list.h"
#include "util/file.h"

#define MARKUP "=1+1 <img src=x onerror=alert(1)>, é"

static json_t *
first(const json_t *object, const char *path)
{
    return json_array_get(json_at(object, path), 0);
}

TEST(reports_are_those_of_the_command)
{
    static const char *const reports[][2] = {
        {"/status?host=gpu01&host=1", "status --host gpu01 --host 1"},
        {"/capacity?fit=1x8", "capacity --fit 1x8"},
        {"/partitions?host=gpu01", "list --host gpu01"},
        {"/audit?cluster=default", "audit --cluster default"},
        {"/gpumap?host=0", "gpumap --host 0"},
        {"/wiring", "wiring export"},
        {"/wiring/discover?leaf=192.0.2.21", "wiring discover --leaf 192.0.2.21"},
        {"/maintenance", "maintenance list"},
        {"/verify?tenant=alice", "verify --tenant alice"},
        {"/verify?vm=0", "verify --vm 0"},
        {"/log?tenant=alice&action=change", "log --tenant alice --action change"},
        {"/tenants", "tenant list"},
    };

    cloud_run(cloud.alice, 0, "gpu1-4 nic0 nic1");
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        json_t *shown = get(keep_printf(V1 "%s", reports[i][0]));
        json_t *outcome = typed(keep_printf("%s --json", reports[i][1]));

        assert_string_equal(json_text_at(shown, "warning") ? members(shown, "warning") : "null",
                            members(outcome, "error"));
        json_object_del(shown, "warning");
        assert_same_json(shown, json_at(outcome, "result"));
    }
    assert_string_equal(ask("GET", V1 "/wiring?csv=true")->text,
                        json_text_at(typed("wiring export --csv"), "result"));
    assert_refused(ask("GET", V1 "/doctor?host=gpu09"), 400, "no host 'gpu09'");
    assert_refused(ask("GET", V1 "/verify?host=--dry-run"), 400,
                   "there is no host '--dry-run'; see 'onehost list'");

    json_t *judged =
        assert_status(ask("POST", V1 "/doctor", "{'output': 'no tool prints this'}"), 200);

    assert_column(json_at(judged, "hosts"), "status", "unknown");
}

static void
assert_job_takes(const struct job_type *job, const char *key)
{
    g_autofree char *name = g_strdelimit(g_strdup(key), "_", '-');

    if (g_str_equal(key, "csv") && job->has_csv) {
        return;
    }
    for (const struct job_member *member = job->members; member && member->name; member++) {
        /* A client must not have the daemon read or write a file of the front-end. */
        if (g_str_equal(member->name, name) && member->kind != JOB_PATH) {
            return;
        }
    }
    print_error("%s does not take %s\n", job->name, key);
    _fail(__FILE__, __LINE__);
}

static const json_t *
resolve(const json_t *schema)
{
    return schema_resolve(api->server->openapi, schema);
}

TEST(each_value_of_a_route_is_one_that_its_job_takes)
{
    const char *key = NULL;
    const char *method = NULL;
    const char *name = NULL;
    json_t *item = NULL;
    json_t *route = NULL;
    json_t *value = NULL;
    size_t index = 0;
    int count = 0;

    json_object_foreach (json_at(api->server->openapi, "paths"), key, item) {
        json_object_foreach (item, method, route) {
            if (!json_text_at(route, "x-command")) {
                continue;
            }

            const struct job_type *job = jobs_find(json_text_at(route, "x-command"));
            const json_t *content =
                json_object_get(json_at(route, "requestBody/content"), "application/json");

            assert_non_null(job);
            assert_string_not_equal(job->name, "exec");
            json_object_foreach (json_at(resolve(json_at(content, "schema")), "properties"), name,
                                 value) {
                assert_job_takes(job, name);
            }
            json_array_foreach (json_at(route, "parameters"), index, value) {
                if (!g_str_equal(json_text_at(resolve(value), "in"), "header")) {
                    assert_job_takes(job, json_text_at(resolve(value), "name"));
                }
            }
            count++;
        }
    }
    assert_int_equal(count, 34);
}

TEST(a_tenant_and_a_host_are_shown_with_the_last_verify)
{
    cloud_add_fabric(FAKE_UFM);
    cloud_run(cloud.alice, 0, "gpu1-4 nic0 nic1 hca0");
    assert_status(change("POST", V1 "/tenants/alice/assign", "{'host': ['gpu02']}"), 200);
    assert_members(next_round(), "isolation/status", "isolated");

    json_t *shown = get(V1 "/tenants/alice");
    json_t *commands = json_at(typed("tenant show alice --json"), "result");
    json_t *devices = json_at(commands, "devices");
    size_t index = 0;
    json_t *device = NULL;

    assert_true(g_str_has_prefix(column(json_at(shown, "devices"), "verdict"),
                                 "null null null null ok ok ok null"));
    json_array_foreach (json_at(shown, "devices"), index, device) {
        json_object_del(device, "verdict");
    }
    /* Only the command lists the NVSwitches of a host that is assigned whole. */
    for (size_t i = json_array_size(devices); i > 0; i--) {
        if (g_str_equal(json_text_at(json_array_get(devices, i - 1), "kind"), "other")) {
            json_array_remove(devices, i - 1);
        }
    }
    assert_same_json(shown, commands);

    json_t *host = first(get(V1 "/hosts"), "hosts");

    assert_members(host, "name status fabric fabric_manager", "gpu01 ok ib ready");
    assert_column(json_at(host, "gpus"), "module", "1 2 3 4 5 6 7 8");
    assert_column(json_at(host, "gpus"), "owner", "alice alice alice alice null null null null");
    assert_column(json_at(host, "ports"), "plane",
                  "east-west east-west east-west east-west infiniband infiniband");
    assert_column(json_at(host, "ports"), "rail", "1 2 3 4 1 2");
    assert_column(json_at(host, "ports"), "tenant", "alice alice null null alice null");
    assert_column(json_at(host, "ports"), "link", "null null null null up up");
}

TEST(a_tenant_is_told_what_is_not_known_of_it)
{
    fake_document_add(
        7100, "second",
        keep_printf(
            "ONEFABRIC_FORMAT=1\nONEFABRIC_USER_ID=%d\nSPX_VNI=10300\nONEFABRIC_VNET_ID=%d",
            cloud.alice,
            fake_vnet_add(cloud.alice, "second-net", "VN_MAD=dummy\nBRIDGE=b\nSPX_VNI=10300")
                ->base.id));
    cloud_run(cloud.alice, 0, "nic0 alice-net");
    assert_members(first(get(V1 "/tenants/alice"), "unknown"), "host device", "gpu01 0000:18:00.0");
    assert_members(get(V1 "/tenants/bob"), "unknown", "[]");

    next_round();
    assert_members(get(V1 "/tenants/second"), "devices unknown", "[] []");
    assert_column(json_at(get(V1 "/tenants/alice"), "devices"), "vm", "0");

    cloud.hosts[1]->base.flaw = FAKE_DAMAGED;
    let_cache_expire();
    assert_column(json_at(get(V1 "/tenants/bob"), "unknown"), "detail",
                  "oned cannot describe this host");
}

static json_t *
post(const char *path, const char *body)
{
    return assert_status(change("POST", keep_printf(V1 "%s", path), body), 200);
}

TEST(partitions_wiring_modes_and_maintenance_are_changed_in_the_users_name)
{
    assert_column(json_at(post("/partitions/1/activate", "{'host': ['gpu01']}"), "result/hosts"),
                  "changed", "true");
    assert_string_equal(cloud_fabric(), "gpu01: p1");
    assert_members(
        assert_status(change("POST", V1 "/partitions/0/activate", "{'host': ['gpu01']}"), 409),
        "status", "FAILURE");
    post("/partitions/1/deactivate", "{'host': ['gpu01']}");
    assert_string_equal(cloud_fabric(), "");

    g_autoptr(json_t) import =
        json_pack("{s:s}", "sheet", ask("GET", V1 "/wiring?csv=true&host=gpu01")->text);
    g_autofree char *import_body = json_to_line(import);

    assert_column(json_at(post("/wiring/remove",
                               "{'host': ['gpu01'], 'device': '0000:18:00.0', 'dry_run': true}"),
                          "changes"),
                  "device", "0000:18:00.0");
    assert_refused(
        change("POST", V1 "/wiring/remove", "{'host': ['gpu01'], 'device': '0000:18:00.0'}"), 409,
        "add --yes");
    post("/wiring/remove", "{'host': ['gpu01'], 'device': '0000:18:00.0', 'yes': true}");
    assert_int_equal(json_array_size(json_at(get(V1 "/wiring"), "wiring")),
                     CLOUD_HOSTS * CLOUD_NICS - 1);

    json_t *imported = assert_status(change("POST", V1 "/wiring/import", .raw = import_body), 200);

    assert_members(imported, "command", "[\"wiring\",\"import\",\"-\",\"--json\"]");
    assert_column(json_at(imported, "result/changes"), "device", "0000:18:00.0");
    assert_column(
        json_at(post("/wiring/import",
                     "{'column': ['host=Box'], 'skip_unknown': true, 'dry_run': true, 'sheet': "
                     "'Box,PCI,NIC IP,Leaf,Port\\ngpu09,18:00.0,172.16.0.8,192.0.2.21,swp9\\n"
                     "gpu01,18:00.0,172.16.0.0,192.0.2.21,swp1s0'}"),
                "skipped"),
        "origin", "line 2");
    assert_members(post("/sync", "{'host': ['gpu01']}"), "result/status", "ok");
    assert_non_null(json_at(post("/adopt", "{'dry_run': true}"), "vrfs"));

    post("/maintenance/start", "{'leaf': '192.0.2.21', 'port': 'swp1s0', 'reason': '" MARKUP "'}");
    assert_column(json_at(get(V1 "/maintenance"), "maintenance"), "reason", MARKUP);
    assert_contains(ask("GET", V1 "/maintenance?csv=true")->text, "\"'" MARKUP "\"");
    assert_contains(ask("GET", V1 "/log?csv=true&action=maintenance")->text, "\"'" MARKUP "\"");
    assert_members(post("/maintenance/end", "{'leaf': '192.0.2.21', 'port': 'swp1s0'}"),
                   "result/ended", "true");

    json_t *records = json_at(get(V1 "/log"), "records");

    assert_true(json_array_size(records) >= 6);
    for (size_t i = 0; i < json_array_size(records); i++) {
        assert_members(json_array_get(records, i), "actor",
                       keep_printf("oneadmin@%s", g_get_host_name()));
    }
}

TEST(a_partial_report_has_its_warning_and_its_exit_status)
{
    assert_members(ask("GET", V1 "/log?csv=true")->headers,
                   "Onefabric-Exit-Status Onefabric-Warning", "0 absent");
    cloud.machines[1]->unreachable = true;

    const char *status = members(typed("log --from-hosts --csv"), "exit");
    struct answer *csv = ask("GET", V1 "/log?from_hosts=true&csv=true");
    struct answer *json = ask("GET", V1 "/log?from_hosts=true");

    assert_string_not_equal(status, "0");
    assert_members(csv->headers, "Onefabric-Exit-Status", status);
    assert_members(json->headers, "Onefabric-Exit-Status", status);
    assert_contains(members(csv->headers, "Onefabric-Warning"), "gpu02");
    assert_contains(members(json->headers, "Onefabric-Warning"), "gpu02");
    assert_contains(members(json->json, "warning"), "gpu02");
}

TEST(each_job_reads_the_settings_anew)
{
    g_autofree char *path = settings_file();

    get(V1 "/status");
    file_replace(path, "sync_timeout = soon", NULL);
    let_cache_expire();
    assert_refused(ask("GET", V1 "/status"), 400, "sync_timeout");
    assert_refused(change("POST", V1 "/sync"), 400, "sync_timeout");
    assert_refused(ask("GET", V1 "/hosts"), 503, "sync_timeout");
}

TEST(readers_share_answers_until_a_change)
{
    static const char *const reads[] = {"/health",        "/hosts",    "/tenants",
                                        "/tenants/alice", "/findings", "/operations",
                                        "/status",        "/log",      "/wiring"};
    int calls[2] = {0};

    for (int pass = 0; pass < 2; pass++) {
        int before = fake_oned.calls;

        for (size_t i = 0; i < G_N_ELEMENTS(reads); i++) {
            get(keep_printf(V1 "%s", reads[i]));
        }
        calls[pass] = fake_oned.calls - before;
    }
    assert_true(calls[0] > 0);
    assert_int_equal(calls[1], 0);
    post("/tenants/alice/suspend", NULL);
    assert_members(get(V1 "/tenants/alice"), "state", "suspended");
}

static void *
read_in_thread(void *uri)
{
    g_autoptr(json_t) headers = json_pack("{s:s}", "authorization", api->operator_token);
    g_autoptr(GString) body = g_string_new(NULL);
    struct api_request request = {
        .method = "GET", .uri = uri, .headers = headers, .body = body, .peer = "127.0.0.1"};
    g_autoptr(api_reply_t) reply = dispatch(api->server, &request);

    return GUINT_TO_POINTER(reply->status);
}

/* The calls to oned when that many read each of several routes, all at once. */
static int
cost_of_readers(int each)
{
    static const char *const uris[] = {
        V1 "/health", V1 "/tenants/alice", V1 "/operations",  V1 "/status",
        V1 "/wiring", V1 "/capacity",      V1 "/maintenance", V1 "/log"};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    int before = fake_oned.calls;
    guint answered = 0;

    let_cache_expire();
    for (size_t i = 0; i < each * G_N_ELEMENTS(uris); i++) {
        g_ptr_array_add(
            threads, g_thread_new("reader", read_in_thread, (void *)uris[i % G_N_ELEMENTS(uris)]));
    }
    FOR_EACH (GThread, thread, threads) {
        answered += GPOINTER_TO_UINT(g_thread_join(thread)) == 200;
    }
    assert_int_equal(answered, threads->len);
    return fake_oned.calls - before;
}

TEST(sixty_four_readers_cost_oned_no_more_than_eight)
{
    get(V1 "/session");

    int few = cost_of_readers(1);

    assert_int_equal(cost_of_readers(8), few);
}

static enum fake_call_fault
count_free_places(const char *method, void *pointer)
{
    int *places = pointer;

    if (g_str_equal(method, "one.documentpool.info")) {
        for (*places = 0; limit_acquire(api->server->readers, 0, NULL); (*places)++) {
        }
        for (int i = 0; i < *places; i++) {
            limit_release(api->server->readers);
        }
    }
    return FAKE_ANSWER;
}

TEST(a_report_takes_one_of_four_places_and_gives_it_back)
{
    int places = -1;

    assert_refused(ask("GET", V1 "/status?host=gpu09"), 400, "no host");
    fake_oned.before_call = count_free_places;
    fake_oned.data = &places;
    get(V1 "/maintenance");
    assert_int_equal(places, 3);
    get(V1 "/operations");
    assert_int_equal(places, 4);
}

static enum fake_call_fault
spoil_list_of_vms(const char *method, void *fault)
{
    bool is_list = g_str_has_prefix(method, "one.vmpool.");

    fake_oned.empty_pools = is_list;
    return is_list ? *(enum fake_call_fault *)fault : FAKE_ANSWER;
}

TEST(without_the_list_of_vms_no_tenant_is_shown_as_having_no_gpus)
{
    static const char *const uris[] = {V1 "/tenants/alice", V1 "/hosts", V1 "/capacity",
                                       "/fabrics/ethernet/tenants/alice",
                                       "/fabrics/ethernet/available_servers"};
    enum fake_call_fault faults[] = {FAKE_REFUSE, FAKE_ANSWER};

    cloud_run(cloud.alice, 0, "gpu1-4");
    assert_column(json_at(get(V1 "/tenants/alice"), "devices"), "vm", "0 0 0 0");
    fake_oned.before_call = spoil_list_of_vms;
    for (size_t fault = 0; fault < G_N_ELEMENTS(faults); fault++) {
        fake_oned.data = &faults[fault];
        let_cache_expire();
        for (size_t i = 0; i < G_N_ELEMENTS(uris); i++) {
            assert_true(ask("GET", uris[i])->status >= 400);
        }
        assert_status(ask("GET", V1 "/tenants/alice"), 503);
        assert_null(strstr(ask("GET", "/metrics")->text, "onefabric_refused_vms"));
        assert_members(typed("status --json"), "exit result/refused", "3 null");
        assert_contains(members(typed("usage --json"), "error"), "OpenNebula does not answer");
    }
}

static enum fake_call_fault
end_vm_before_the_list(const char *method, void *vm)
{
    if (g_str_equal(method, "one.vmpool.info")) {
        fake_vm_put(vm, NULL, "DONE");
    }
    return FAKE_ANSWER;
}

TEST(a_vm_that_ends_while_the_cloud_is_read_is_no_failure)
{
    fake_oned.data = cloud_run(cloud.alice, 0, "gpu1-4");
    fake_oned.before_call = end_vm_before_the_list;
    assert_members(get(V1 "/tenants/alice"), "devices", "[]");
}

TEST(reports_and_assignments_that_cannot_be_read_are_not_taken_for_none)
{
    serve(keep_printf("audit_dir = %s/absent", cloud.directory));
    assert_members(get(V1 "/reports"), "days", "[]");
    assert_true(g_file_set_contents(keep_printf("%s/absent", cloud.directory), "", 0, NULL));
    assert_refused(ask("GET", V1 "/reports"), 503, "cannot read the audit log's directory");

    fake_oned_fail_call("one.documentpool.info", 1, FAKE_REFUSE);

    json_t *outcome = typed("verify --json");

    assert_members(outcome, "exit", "3");
    assert_contains(column(json_at(outcome, "result/findings"), "device"), "assignments");
}

int
run_route_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(reports_are_those_of_the_command),
        API_TEST(each_value_of_a_route_is_one_that_its_job_takes),
        API_TEST(a_tenant_and_a_host_are_shown_with_the_last_verify),
        API_TEST(a_tenant_is_told_what_is_not_known_of_it),
        API_TEST(partitions_wiring_modes_and_maintenance_are_changed_in_the_users_name),
        API_TEST(a_partial_report_has_its_warning_and_its_exit_status),
        API_TEST(each_job_reads_the_settings_anew),
        API_TEST(readers_share_answers_until_a_change),
        API_TEST(sixty_four_readers_cost_oned_no_more_than_eight),
        API_TEST(a_report_takes_one_of_four_places_and_gives_it_back),
        API_TEST(without_the_list_of_vms_no_tenant_is_shown_as_having_no_gpus),
        API_TEST(a_vm_that_ends_while_the_cloud_is_read_is_no_failure),
        API_TEST(reports_and_assignments_that_cannot_be_read_are_not_taken_for_none),
    };

    return cmocka_run_group_tests_name("routes", tests, NULL, NULL);
}
