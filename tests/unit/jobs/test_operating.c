/* verify, sync, mode, maintenance, status, log and the partitions by hand. */
#include "unit/jobs/runner.h"

#include <signal.h>

#include "jobs/maintenance.h"
#include "jobs/partitions.h"
#include "jobs/survey.h"
#include "unit/jobs/host_shell.h"
#include "util/file.h"

#define LEAF "--leaf 192.0.2.21"

static const char *
verdict_on(int host, int nic)
{
    return json_text_at(last_row("findings", "device", cloud_port_key(host, nic)), "verdict");
}

static void
shut(int host, int nic)
{
    fake_leaf_edit(cloud.leaves[nic % CLOUD_LEAVES],
                   "{'interface': {'%s': {'link': {'state': {'up': null, 'down': {}}}}}}",
                   cloud_port_name(host, nic));
}

static void
move_to_vrf(int host, int nic, const char *vrf)
{
    fake_leaf_edit(cloud.leaves[nic % CLOUD_LEAVES], "{'interface': {'%s': {'vrf': '%s'}}}",
                   cloud_port_name(host, nic), vrf);
}

/* It ends, and no hook hears of it. */
static void
vanish(struct fake_vm *vm)
{
    fake_machine_stop_domain(cloud.machines[fake_vm_host(vm)->base.id], vm->base.id);
    fake_vm_put(vm, NULL, "DONE");
}

TEST(verify_names_a_leak_and_changes_nothing)
{
    cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    cloud_run(cloud.bob, 1, "nic0");
    assert_int_equal(run("verify"), STATUS_OK);
    assert_string_equal(json_text_at(last.json, "status"), "ok");
    move_to_vrf(0, 0, "spx10200");

    int applies = cloud_applies();

    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_string_equal(json_text_at(last.json, "status"), "fault");
    assert_string_equal(verdict_on(0, 0), "leak");
    assert_int_equal(((struct survey_result *)last.call->result)->counts.leaks, 1);
    assert_int_equal(cloud_applies(), applies);

    /* The port is not bob's, but it is in his network. */
    assert_int_equal(run("verify --tenant bob"), STATUS_FAILED);
    assert_string_equal(verdict_on(0, 0), "leak");
}

TEST(verify_of_a_selection_is_unproved_while_any_leaf_is_away)
{
    int vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0")->base.id;

    cloud_run(cloud.bob, 0, "gpu5-8 nic1");
    fake_leaf_edit(cloud.leaves[0], "{'vrf': {'storage': {'table': 'auto'}}}");
    assert_int_equal(run("verify"), STATUS_OK);
    assert_string_equal(
        json_text_at(last_row("findings", "device", "192.0.2.21 vrf storage"), "verdict"),
        "foreign");
    assert_int_equal(run("verify --tenant alice"), STATUS_OK);
    assert_string_equal(last_rows("findings", "tenant"), "alice; alice");
    assert_int_equal(run("verify --vm %d", vm), STATUS_OK);
    assert_string_equal(last_rows("findings", "tenant"), "alice; alice");

    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    assert_int_equal(run("verify --tenant alice"), STATUS_UNKNOWN);
    assert_string_equal(verdict_on(0, 1), "unknown");
    move_to_vrf(0, 0, "default");
    assert_int_equal(run("verify"), STATUS_FAILED);
}

TEST(verify_names_the_hosts_that_it_left_out)
{
    assert_int_equal(run("verify --host gpu02"), STATUS_OK);

    g_autofree char *names = json_to_line(json_at(last.json, "not_covered"));

    assert_string_equal(names, "[\"gpu01\",\"gpu03\"]");
    assert_int_equal(run("verify --vm 7"), STATUS_USAGE);
    assert_contains(last.complaints->str, "there is no VM 7");
    assert_int_equal(run("verify --tenant nobody"), STATUS_USAGE);
    assert_int_equal(run("verify --host gpu09"), STATUS_USAGE);
    assert_null(last.json);
}

TEST(sync_refills_a_blank_leaf_unless_it_is_a_dry_run)
{
    cloud_run(cloud.alice, 0, "nic0 nic1");
    fake_leaf_reboot(cloud.leaves[1], true);

    int applies = cloud_applies();
    int writes = fake_oned.writes;

    assert_int_equal(run("sync --dry-run"), STATUS_FAILED);
    assert_int_equal(cloud_applies(), applies);
    assert_int_equal(fake_oned.writes, writes);
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(cloud_fabric(), "gpu01: nic0=alice nic1=alice");
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(last_rows("findings", "device"), "");
}

#define BOBS "gpu02: nic0=bob nic1=bob nic2=bob nic3=bob"
#define LEFT_OVER "gpu01: nic0=alice nic1=alice; " BOBS

static void
leave_two_of_six_ports(void)
{
    cloud_run(cloud.bob, 1, "nic0 nic1 nic2 nic3");
    vanish(cloud_run(cloud.alice, 0, "nic0 nic1"));
}

TEST(the_brake_holds_until_a_person_agrees)
{
    leave_two_of_six_ports();
    assert_int_equal(run("sync"), STATUS_FAILED);
    assert_contains(last.complaints->str, "would take 2 of 6 attached ports away");

    /* The two ports, and alice's VRF on each leaf. */
    assert_string_equal(last_rows("findings", "verdict change"),
                        "leak planned; leak planned; drift planned; drift planned");
    assert_int_equal(last.previewed_rows, 0);
    assert_string_equal(cloud_fabric(), LEFT_OVER);

    last.answer = 'n';
    assert_int_equal(run("sync"), STATUS_FAILED);
    assert_contains(last.questions->str, "2 of 6");
    assert_int_equal(last.previewed_rows, 4);
    assert_string_equal(cloud_fabric(), LEFT_OVER);
    run("log --action refusal");
    assert_string_equal(last_rows("records", "actor result"), "tester refused; tester refused");

    last.answer = 'y';
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(cloud_fabric(), BOBS);
}

TEST(the_brake_goes_by_the_share)
{
    leave_two_of_six_ports();
    cloud_configure("max_removal_percent = 33\n");
    assert_int_equal(run("sync"), STATUS_FAILED);
    cloud_configure("max_removal_percent = 34\n");
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(cloud_fabric(), BOBS);
}

TEST(the_brake_lets_go_with_yes)
{
    leave_two_of_six_ports();
    last.answer = 'n';
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_string_equal(last.questions->str, "");
    assert_string_equal(cloud_fabric(), BOBS);
}

TEST(the_brake_does_not_hold_back_a_suspension)
{
    cloud_run(cloud.alice, 0, "nic0 nic1");
    fake_update(cloud_tenant("alice"), "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_STATE=\"suspended\"");
    run("sync");
    assert_null(strstr(last.complaints->str, "max_removal_percent"));
    assert_string_equal(cloud_fabric(), "");
}

static enum fake_call_fault
refuse_method(const char *method, void *refused)
{
    return g_str_equal(method, refused) ? FAKE_REFUSE : FAKE_ANSWER;
}

TEST(sync_removes_nothing_while_oned_fails)
{
    static const char *const methods[] = {"one.hostpool.info", "one.vm.info",
                                          "one.documentpool.info"};

    cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    int applies = cloud_applies();

    fake_oned.before_call = refuse_method;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        fake_oned.data = (void *)methods[i];
        assert_int_not_equal(run("sync --yes"), STATUS_OK);
    }
    fake_oned.before_call = NULL;
    fake_oned.empty_pools = true;
    assert_int_not_equal(run("sync --yes"), STATUS_OK);
    fake_oned.empty_pools = false;
    fake_oned.fault = FAKE_DROP;
    assert_int_equal(run("sync --yes"), STATUS_UNKNOWN);
    assert_int_equal(cloud_applies(), applies);
    assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice");
}

TEST(mode_is_shown_set_and_recorded)
{
    host_shell_start();
    assert_int_equal(run("mode observe --host gpu02"), STATUS_OK);
    assert_string_equal(last_csv(), "ID,NAME,MODE,WAS,ERROR\n1,gpu02,observe,enforce,\n");
    assert_int_equal(run("mode observe --host gpu02"), STATUS_OK);
    assert_int_equal(run("mode"), STATUS_OK);
    assert_string_equal(last_rows("hosts", "mode"), "enforce; observe; enforce");
    run("log --action mode");
    assert_string_equal(last_rows("records", "host before after result"),
                        "gpu02 enforce observe done");
    assert_int_equal(run("mode sideways"), STATUS_USAGE);
}

TEST(the_caller_hears_of_an_audit_log_that_cannot_be_written)
{
    cloud_configure("audit_dir = /dev/null/log");
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_contains(last.complaints->str, "warning: cannot write /dev/null/log/");
}

TEST(a_host_whose_mode_cannot_be_set_fails_alone)
{
    host_shell_start();
    cloud.machines[0]->unreachable = true;
    assert_int_equal(run("mode"), STATUS_UNKNOWN);
    assert_true(g_file_set_contents(host_shell_directory("gpu02"), "not a directory", -1, NULL));
    assert_int_equal(run("mode off"), STATUS_FAILED);
    assert_string_equal(last_rows("hosts", "mode was"), "- -; - -; off enforce");
    assert_contains(json_text_at(last_row("hosts", "name", "gpu02"), "error"), "cannot write");
}

TEST(a_named_host_can_be_switched_off_without_oned)
{
    host_shell_start();
    fake_oned.fault = FAKE_DROP;
    assert_int_equal(run("mode off --host gpu01"), STATUS_OK);
    assert_string_equal(last_rows("hosts", "id name mode was"), "- gpu01 off enforce");
    assert_int_equal(run("mode off --host 0"), STATUS_UNKNOWN);
    assert_int_equal(run("mode off"), STATUS_UNKNOWN);
}

TEST(the_mode_of_a_server_is_kept_in_oned)
{
    struct fake_host *server = cloud_add_server("metal01");

    assert_int_equal(run("mode observe --host metal01"), STATUS_OK);
    assert_string_equal(last_rows("hosts", "mode was"), "observe enforce");
    assert_string_equal(fake_get(server->base.template, "ONEFABRIC_MODE"), "observe");
}

TEST(a_port_that_an_engineer_shut_stays_shut)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 nic1");

    cloud_run(cloud.bob, 0, "nic2");
    assert_int_equal(
        run("maintenance start " LEAF " --port SWP1S0 --reason 'new \"cable\" ]]> 100%% \\'"),
        STATUS_OK);
    assert_string_equal(last_rows("affected", "tenant vm device"), "alice 0 192.0.2.21 swp1s0");
    run("maintenance list");
    assert_string_equal(last_rows("maintenance", "actor reason"),
                        "tester new \"cable\" ]]> 100% \\");
    shut(0, 0);
    shut(0, 2);
    assert_int_equal(run("sync"), STATUS_OK);
    assert_int_not_equal(
        fake_oned_do("one.vm.attachnic", "is", vm->base.id, "NIC=[NETWORK_ID=\"0\"]"), -1);
    assert_true(fake_vm_is(vm, "RUNNING"));
    assert_false(fake_leaf_port(cloud.leaves[0], "swp1s0").up);
    assert_string_equal(cloud_port(0, 2), "bob");
    assert_int_equal(run("verify"), STATUS_OK);
    assert_string_equal(verdict_on(0, 0), "maintenance");

    run("maintenance end " LEAF);
    assert_true(json_is_false(json_at(last.json, "ended")));
    run("maintenance end " LEAF " --port swp1s0");
    assert_true(json_is_true(json_at(last.json, "ended")));
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(cloud_port(0, 0), "alice");
}

static void
check_access_goes_but_none_comes(const char *place, const char *after_sync)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    assert_int_equal(run("maintenance start %s", place), STATUS_OK);
    assert_non_null(last_row("affected", "tenant", "alice"));
    FOR_EACH_VALUE (struct partition, partition, cloud.machines[0]->board->partitions) {
        partition->active = false;
    }
    run("sync");
    assert_string_equal(cloud_fabric(), after_sync);
    assert_false(cloud_boot(cloud_vm(cloud.bob, "nic2"), 0));

    g_autoptr(json_t) findings = report_to_json(cloud.report);
    g_autofree char *why = json_to_line(findings);

    assert_contains(why, "is in maintenance");
    cloud_halt(vm, "POWEROFF");
    assert_string_equal(cloud_fabric(), "");
}

TEST(on_a_leaf_in_maintenance_access_goes_but_none_comes)
{
    check_access_goes_but_none_comes(LEAF, "gpu01: p1 nic0=alice");
}

TEST(on_a_host_in_maintenance_access_goes_but_none_comes)
{
    check_access_goes_but_none_comes("--host gpu01", "gpu01: nic0=alice");
}

TEST(a_host_is_told_of_its_maintenance_or_the_operator_is_warned)
{
    int writes = fake_oned.writes;

    assert_int_equal(run("maintenance start --host gpu01 --dry-run"), STATUS_OK);
    assert_int_equal(fake_oned.writes, writes);
    assert_false(cloud.machines[0]->in_maintenance);
    assert_int_equal(run("maintenance start --host gpu01"), STATUS_OK);
    assert_true(cloud.machines[0]->in_maintenance);
    assert_int_equal(run("maintenance start --host 0"), STATUS_OK);
    run("maintenance list");
    assert_string_equal(last_rows("maintenance", "place host_id"), "host 0 0");

    cloud.machines[0]->unreachable = true;
    assert_int_equal(run("maintenance end --host gpu01"), STATUS_OK);
    assert_contains(last.complaints->str,
                    "warning: host gpu01 was not told, so it does not restore");
    cloud.machines[0]->unreachable = false;
    assert_int_equal(run("maintenance end --host gpu01"), STATUS_OK);
    assert_false(cloud.machines[0]->in_maintenance);
}

TEST(a_second_reason_is_not_dropped_in_silence)
{
    assert_int_equal(run("maintenance start " LEAF " --reason 'new  \"cable\" '"), STATUS_OK);
    assert_int_equal(run("maintenance start " LEAF " --reason 'new  \"cable\" '"), STATUS_OK);
    assert_int_equal(run("maintenance start " LEAF), STATUS_OK);
    assert_int_equal(run("maintenance start " LEAF " --reason firmware"), STATUS_FAILED);
    assert_contains(last.complaints->str, "for another reason");
    run("maintenance list");
    assert_string_equal(last_rows("maintenance", "reason"), "new \"cable\"");
}

TEST(maintenance_needs_one_place_that_exists)
{
    static const char *const places[] = {"",
                                         "--port swp1",
                                         "--host 0 --leaf 192.0.2.21",
                                         "--host 0 --port swp1",
                                         "--host 9",
                                         "--leaf leaf01",
                                         "--leaf 192.0.2.99",
                                         "--leaf 192.0.2.21 --port swp1-4"};
    int writes = fake_oned.writes;

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        assert_int_equal(run("maintenance start %s", places[i]), STATUS_USAGE);
    }
    assert_int_equal(fake_oned.writes, writes);
}

TEST(status_asks_oned_alone_and_marks_what_is_wrong)
{
    cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    fake_template_t *monitored = cloud.hosts[0]->base.template;
    int connections = cloud.machines[0]->connections;
    int logins = fake_leaf_counts(cloud.leaves[0]).logins;

    fake_set(fake_vector(monitored, "ONEFABRIC_PARTITION", 1), "PARTITION_STATUS", "ACTIVE");
    fake_set(fake_vector(monitored, "ONEFABRIC_PARTITION", 5), "PARTITION_STATUS", "ACTIVE");
    fake_set(fake_vector(monitored, "ONEFABRIC_PARTITION", 5), "ONEFABRIC_BY_HAND", "YES");
    assert_int_equal(run("status"), STATUS_OK);
    assert_contains(last_csv(),
                    "\n0,gpu01,enforce,running,ready,\"1 (VM 0), 5 (by hand)\",1 of 4 held,\n");
    assert_string_equal(last_rows("hosts", "ports/held infiniband"), "1 -; 0 -; 0 -");
    assert_int_equal(cloud.machines[0]->connections, connections);
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, logins);

    fake_update(&cloud.hosts[2]->base, "ONEFABRIC_HEALTH=UNKNOWN");
    assert_int_equal(run("status"), STATUS_UNKNOWN);
    assert_contains(last_csv(), "could not check its health");
    fake_update(&cloud.hosts[2]->base, "ONEFABRIC_HEALTH=OK");

    cloud.hosts[1]->state = FAKE_HOST_ERROR;
    assert_int_equal(run("status"), STATUS_UNKNOWN);
    assert_string_equal(last_rows("hosts", "stale"), "false; true; false");
    fake_update(&cloud.hosts[2]->base, "ONEFABRIC_NVSWITCH_STATE=\"DOWN\"");
    assert_int_equal(run("status"), STATUS_FAILED);
    cloud.hosts[2]->state = FAKE_HOST_OFFLINE;
    run("status --cluster default");
    assert_string_equal(last_rows("hosts", "name"), "gpu01; gpu02");
}

TEST(the_log_filters_and_tells_who_had_a_port)
{
    static const char *const cases[][2] = {
        {"--at 2026-03-01T11:00:00Z", ""},
        {"--at 2026-03-01T12:30:00Z", "0"},
        {"--at 2026-03-01T14:30:00Z", "1"},
        {"--vm 0", "0; 0"},
        {"--tenant bob", "1; 1"},
        {"--after parked", "0; 1"},
        {"--before parked", "0; 1"},
        {"--since 2026-03-01T12:30:00Z --until 2026-03-01T14:30:00Z", "0; 1"},
        {"--result done --host gpu01", "0; 0; 1; 1"},
        {"--actor nobody", ""},
        {"--action refusal", ""},
        {"--host gpu02", ""}};

    for (int i = 0; i < 2; i++) {
        struct fake_vm *vm = cloud_run(i ? cloud.bob : cloud.alice, 0, "nic0");

        fake_clock_advance(3600);
        cloud_halt(vm, "DONE");
        fake_clock_advance(3600);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(run("log --device 18:00.0 %s", cases[i][0]), STATUS_OK);
        assert_string_equal(last_rows("records", "vm"), cases[i][1]);
    }
    assert_int_equal(run("log --at 2026-03-01 --tenant bob"), STATUS_USAGE);
    assert_int_equal(run("log --since yesterday"), STATUS_USAGE);
}

TEST(a_damaged_line_of_the_log_is_reported_in_its_month)
{
    g_autofree char *path =
        g_build_filename(cloud.settings->audit_dir, "onefabric-2001-01.jsonl", NULL);

    assert_true(file_replace(path, "{\"time\": \"2001-01-0", NULL));
    assert_int_equal(run("log"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "1 line(s)");
    assert_int_equal(run("activate 1 --host 0"), STATUS_OK);
    assert_int_equal(run("log --since 2026-01-01"), STATUS_OK);
    assert_contains(last_csv(), ",tester,change,");
}

TEST(gpumap_reads_captures)
{
    static const char *const cases[][2] = {
        {"nvswitch/nvidia-smi-q-module-ids-h200.txt", "93 83 9b 8b ab b3 a3 bb"},
        {"nvswitch/dmidecode-9-41-h100.txt", "c3 df d1 9d 43 61 52 1b"},
        {"health/smi-q-h100.xml", "97 ca a8 b9 64 75 53 86"}};
    g_autofree char *no_sxm = sample("nvswitch/dmidecode-9-41-no-sxm.txt");
    int calls = fake_oned.calls;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = sample(cases[i][0]);

        last.input = text;
        assert_int_equal(run("gpumap --from -"), STATUS_OK);

        g_autoptr(GString) buses = g_string_new(last_rows("gpus", "address"));

        g_string_replace(buses, "0000:", "", 0);
        g_string_replace(buses, ":00.0", "", 0);
        g_string_replace(buses, ";", "", 0);
        assert_string_equal(buses->str, cases[i][1]);
    }
    last.input = no_sxm;
    assert_int_not_equal(run("gpumap --from -"), STATUS_OK);
    assert_contains(last.complaints->str, "names no SXM modules");
    assert_int_equal(fake_oned.calls, calls);
    assert_true(last.call->type->works_without_oned(last.call->request));
}

TEST(a_hosts_log_counts_only_for_that_host)
{
    json_t *forged = json_of(
        "{'time': '2026-03-01T11:00:00.000000Z', 'action': 'change', 'host_id': 1, 'host': 'gpu02'}");
    json_t *own = json_of(
        "{'time': '2026-03-01T11:00:01.000000Z', 'action': 'change', 'host_id': 0, 'host': 'gpu03'}");

    json_array_append_new(cloud.machines[0]->audit_log, forged);
    json_array_append_new(cloud.machines[0]->audit_log, own);
    cloud.machines[2]->unreachable = true;
    assert_int_equal(run("log --from-hosts"), STATUS_UNKNOWN);
    assert_string_equal(last_rows("records", "host"), "gpu01");
    assert_contains(last.complaints->str, "has 1 record(s) of another host");
    assert_contains(last.complaints->str, "the records of host gpu03 are missing");
}

TEST(partitions_are_set_by_hand_and_a_dead_host_fails_alone)
{
    assert_int_equal(run("activate 2 --host gpu01"), STATUS_OK);
    assert_string_equal(cloud_fabric(), "gpu01: p2");
    assert_int_equal(run("deactivate 2 --host gpu01"), STATUS_OK);
    assert_string_equal(cloud_fabric(), "");

    cloud.machines[0]->unreachable = true;
    assert_int_equal(run("list --json"), STATUS_UNKNOWN);
    assert_non_null(json_text_at(last_row("hosts", "name", "gpu01"), "error"));
    assert_int_equal(json_array_size(json_at(last_row("hosts", "name", "gpu02"), "partitions")),
                     15);
    assert_int_equal(run("list --csv"), STATUS_UNKNOWN);
    assert_contains(
        last_csv(),
        "Executing on 3 host(s).\nCommand: /usr/lib/one/opennebula-fabricmanager.rb --list --csv\n\n--- [Host 0: gpu01] (remote) ---\n");
    assert_true(g_str_has_prefix(last.complaints->str, "host gpu01: "));
}

TEST(audit_judges_the_routes)
{
    cloud_run(cloud.alice, 0, "gpu1-4");
    assert_int_equal(run("audit"), STATUS_OK);
    cloud.machines[0]->stray_routes = 0xff;
    assert_int_equal(run("audit"), STATUS_FAILED);
    assert_string_equal(last_rows("hosts", "verdict"), "leak; ok; ok");
}

static int
exit_with_7(struct fake_machine *machine G_GNUC_UNUSED, int vm_id G_GNUC_UNUSED,
            const char *command, GString *output)
{
    g_string_append_printf(output, "ran %s\n", command);
    return 7;
}

TEST(exec_passes_the_status_on_and_is_on_record)
{
    cloud.machines[0]->run = exit_with_7;
    assert_int_equal(run("exec 'a b' --host 0"), 7);

    const struct transcript_result *result = last.call->result;
    const struct transcript_part *part = result->parts->pdata[1];

    assert_contains(part->output->str, "ran a b\n");
    assert_string_equal(part->remarks->str,
                        "onefabric: host gpu01: the command ended with status 7\n");
    run("log --action exec");
    assert_string_equal(last_rows("records", "result detail after"),
                        "started a b -; failed a b exit status 7");
}

TEST(gpumap_shows_the_hosts_maps_or_that_of_a_file)
{
    assert_int_equal(run("gpumap --host gpu01"), STATUS_OK);
    assert_contains(last_csv(), "HOST,MODULE,ADDRESS,SOURCE\ngpu01,1,0000:81:00.0,");
    last.input = "1 0000:c3:00.0\n2 0000:43:00.0\n";
    assert_int_equal(run("gpumap --from -"), STATUS_OK);
    assert_string_equal(last_rows("gpus", "module address"), "1 0000:c3:00.0; 2 0000:43:00.0");
    assert_int_equal(cloud.machines[0]->writes, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(verify_names_a_leak_and_changes_nothing),
        JOB_TEST(verify_of_a_selection_is_unproved_while_any_leaf_is_away),
        JOB_TEST(verify_names_the_hosts_that_it_left_out),
        JOB_TEST(sync_refills_a_blank_leaf_unless_it_is_a_dry_run),
        JOB_TEST(the_brake_holds_until_a_person_agrees),
        JOB_TEST(the_brake_goes_by_the_share),
        JOB_TEST(the_brake_lets_go_with_yes),
        JOB_TEST(the_brake_does_not_hold_back_a_suspension),
        JOB_TEST(sync_removes_nothing_while_oned_fails),
        JOB_TEST(mode_is_shown_set_and_recorded),
        JOB_TEST(the_caller_hears_of_an_audit_log_that_cannot_be_written),
        JOB_TEST(a_host_whose_mode_cannot_be_set_fails_alone),
        JOB_TEST(a_named_host_can_be_switched_off_without_oned),
        JOB_TEST(the_mode_of_a_server_is_kept_in_oned),
        JOB_TEST(a_port_that_an_engineer_shut_stays_shut),
        JOB_TEST(on_a_leaf_in_maintenance_access_goes_but_none_comes),
        JOB_TEST(on_a_host_in_maintenance_access_goes_but_none_comes),
        JOB_TEST(a_host_is_told_of_its_maintenance_or_the_operator_is_warned),
        JOB_TEST(a_second_reason_is_not_dropped_in_silence),
        JOB_TEST(maintenance_needs_one_place_that_exists),
        JOB_TEST(status_asks_oned_alone_and_marks_what_is_wrong),
        JOB_TEST(the_log_filters_and_tells_who_had_a_port),
        JOB_TEST(a_damaged_line_of_the_log_is_reported_in_its_month),
        JOB_TEST(gpumap_reads_captures),
        JOB_TEST(a_hosts_log_counts_only_for_that_host),
        JOB_TEST(partitions_are_set_by_hand_and_a_dead_host_fails_alone),
        JOB_TEST(audit_judges_the_routes),
        JOB_TEST(exec_passes_the_status_on_and_is_on_record),
        JOB_TEST(gpumap_shows_the_hosts_maps_or_that_of_a_file),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
