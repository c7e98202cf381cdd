/* 'usage', 'log' and what counts as an incident, without a daemon. */
#include "runner.h"

#include <glib/gstdio.h>

#include "audit/audit.h"
#include "audit/query.h"
#include "one/runs.h"
#include "util/file.h"

#define HOUR 3600
#define SINCE "--since 2026-03-01T12:00:00Z"

static void
pass_hours(int hours)
{
    fake_clock_advance(hours * HOUR);
}

/* The rows of the CSV. */
static const char *
hours_by(const char *words)
{
    run("usage --by %s", words);
    return strchr(last_csv(), '\n') + 1;
}

/* Without the tenants' ids, and with hours that are whole. */
static const char *
hours(const char *options)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    run("usage %s", options);
    json_array_foreach (json_at(last.json, "usage"), index, row) {
        g_string_append_printf(text, "%s%s %.2f %.2f", index ? "; " : "",
                               json_text_at(row, "tenant") ? json_text_at(row, "tenant") : "-",
                               json_real_value(json_at(row, "gpu_hours")),
                               json_real_value(json_at(row, "port_hours")));
    }
    g_string_replace(text, ".00", "", 0);
    return g_intern_string(text->str);
}

static void
assert_complete(void)
{
    assert_string_equal(last.complaints->str, "");
    assert_true(json_is_true(json_at(last.json, "complete")));
}

TEST(hours_follow_the_hooks_and_are_cut_to_the_period)
{
    struct fake_vm *first = cloud_run(cloud.alice, 0, "gpu1-4 nic0 nic1");

    cloud_run(cloud.bob, 1, "gpu1");
    cloud_run(0, 1, "gpu2");
    assert_false(cloud_boot(cloud_vm(cloud.bob, "gpu5 gpu8 nic3"), 0));
    pass_hours(10);
    cloud_halt(first, "POWEROFF");
    pass_hours(24 * 40);
    assert_true(cloud_boot(first, 0));
    pass_hours(2);
    assert_string_equal(hours(SINCE), "alice 48 24; bob 972 0; - 972 0");
    assert_complete();
    assert_string_equal(hours("--since 2026-03-01T20:00:00Z --until 2026-03-02T00:00:00Z"),
                        "alice 8 4; bob 4 0; - 4 0");
    assert_string_equal(hours("--since 2026-04-02T00:00:00Z --until 2026-04-03T00:00:00Z"),
                        "bob 24 0; - 24 0");
    assert_string_equal(hours_by("host --since 2026-04-02T00:00:00Z --until 2026-04-02T00:20:00Z"),
                        "gpu02,1,0.6667,0.0000\n");
    hours_by("vm " SINCE);
    assert_string_equal(last_rows("usage", "tenant vm host"),
                        "alice 0 gpu01; bob 1 gpu02; - 2 gpu02");

    assert_int_equal(run("usage --since 2026-02-01"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "the records of use begin at 2026-03-01T12:00");
    assert_int_equal(run("usage --by user"), STATUS_USAGE);
    assert_int_equal(run("usage --since 2026-03-05 --until 2026-03-04"), STATUS_USAGE);
}

TEST(a_running_vm_is_billed_to_the_tenant_that_it_started_in)
{
    struct fake_vm *vms[] = {cloud_run(cloud.alice, 0, "gpu1-4 nic0"),
                             cloud_run(cloud.alice, 1, "gpu1")};

    pass_hours(1);
    for (int i = 0; i < 2; i++) {
        vms[i]->base.uid = cloud.bob;
        cloud_state_hook(vms[i]);
    }
    pass_hours(1);
    cloud.machines[0]->unreachable = true;
    run("sync");
    cloud.machines[0]->unreachable = false;
    pass_hours(1);
    for (int i = 0; i < 2; i++) {
        cloud_halt(vms[i], "POWEROFF");
        assert_true(cloud_boot(vms[i], i));
    }
    pass_hours(2);
    assert_string_equal(hours(SINCE), "alice 15 3; bob 10 2");
    assert_complete();
}

TEST(what_no_hook_saw_is_dated_by_oned)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    /* The guest shuts itself down, and the hook server is down. */
    pass_hours(3);
    fake_machine_stop_domain(cloud.machines[0], vm->base.id);
    fake_vm_put(vm, NULL, "POWEROFF");
    cloud.hooks_run_on_host = true;
    cloud_run(cloud.bob, 1, "gpu1-8");
    pass_hours(5);
    assert_string_equal(hours(SINCE), "alice 12 3");
    assert_contains(last.complaints->str, "1 host(s) may run a VM that is not on record");
    run("sync --yes");
    assert_string_equal(hours(SINCE), "alice 12 3; bob 40 0");
    assert_complete();
}

TEST(with_run_on_host_the_state_hook_keeps_the_record)
{
    cloud.hooks_run_on_host = true;

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    pass_hours(1);
    cloud_state_hook(vm);
    pass_hours(1);
    cloud_halt(vm, "DONE");
    pass_hours(1);
    cloud_state_hook(vm);
    assert_string_equal(hours("--since 2026-03-01T12:00:00Z"), "alice 8 2");
}

TEST(a_port_counts_from_its_hot_attach)
{
    struct fake_vm *vms[] = {cloud_run(cloud.alice, 0, "alice-net"),
                             cloud_run(cloud.bob, 1, "gpu1")};

    pass_hours(5);
    for (int i = 0; i < 2; i++) {
        const struct fake_object *vnet = fake_find_named(FAKE_VNET, i ? "bob-net" : "alice-net");
        g_autofree char *nic = g_strdup_printf(
            "PCI=[TYPE=\"NIC\",SHORT_ADDRESS=\"0000:18:00.0\",NETWORK_ID=\"%d\"]", vnet->id);

        assert_int_not_equal(fake_oned_do("one.vm.attachnic", "is", vms[i]->base.id, nic), -1);
        cloud_state_hook(vms[i]);
    }
    pass_hours(2);
    assert_string_equal(hours(SINCE), "alice 0 2; bob 7 2");
    assert_complete();
}

TEST(figures_that_may_be_wrong_say_so)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1");
    g_autofree char *path = audit_month_path(cloud.settings, LOG_HELD, "2026-03");

    pass_hours(1);
    fake_oned.zone.servers = 3;
    assert_int_equal(run("usage " SINCE), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "one of 3 front-ends");
    fake_oned.zone.servers = 0;

    fake_oned.fault = FAKE_DROP;
    assert_string_equal(hours(SINCE), "alice 1 0");
    assert_contains(last.complaints->str, "OpenNebula does not answer");
    fake_oned.fault = FAKE_ANSWER;

    fake_machine_stop_domain(cloud.machines[0], vm->base.id);
    fake_vm_put(vm, NULL, "DONE");
    vm->base.flaw = FAKE_DAMAGED;
    pass_hours(1);
    run("sync");
    assert_string_equal(hours(SINCE), "alice 2 0");
    assert_contains(last.complaints->str, "1 holding(s) is estimated");

    assert_true(file_replace(path, "", NULL));
    assert_int_equal(run("usage " SINCE), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "do not check");
}

TEST(a_servers_ports_count_while_they_are_assigned)
{
    cloud_add_server("metal");
    cloud_run(cloud.alice, 0, "nic0");
    assert_int_equal(run("tenant assign bob --host metal"), STATUS_OK);
    pass_hours(2);
    assert_int_equal(run("tenant suspend bob"), STATUS_OK);
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    pass_hours(10);
    assert_int_equal(run("tenant resume bob"), STATUS_OK);
    assert_int_equal(run("tenant resume alice"), STATUS_OK);
    pass_hours(1);
    assert_int_equal(run("tenant release bob --host metal"), STATUS_OK);
    assert_int_equal(run("tenant assign alice --host metal"), STATUS_OK);
    pass_hours(4);
    assert_string_equal(hours(SINCE), "alice 0 11; bob 0 3");
    assert_complete();
}

TEST(runs_are_read_from_a_real_oneds_history)
{
    g_autofree char *text = sample("opennebula/objects/vm.poweroff.xml");
    g_autoptr(xmlDoc) doc = xml_parse(text, "VM", NULL);
    const gint64 start = (gint64)1798194662 * G_USEC_PER_SEC;
    struct vm_run found;

    /* Five records, between which NICs came and went. */
    assert_true(one_parse_run(xmlDocGetRootElement(doc), 0, start + 500000, &found));
    assert_int_equal(found.start, start);
    assert_int_equal(found.end, start + (gint64)11 * G_USEC_PER_SEC);
    assert_true(found.has_more);
    assert_false(one_parse_run(xmlDocGetRootElement(doc), 1, start, &found));
    assert_false(one_parse_run(xmlDocGetRootElement(doc), 0, start + G_TIME_SPAN_HOUR, &found));
}

static size_t
incidents_of(const char *tenant)
{
    pass_hours(1);
    run("report --tenant %s", tenant);
    assert_non_null(json_at(last.json, "incidents"));
    return json_array_size(json_at(last.json, "incidents"));
}

TEST(handing_a_port_back_is_no_incident_but_a_repaired_leak_is)
{
    cloud_add_fabric(FAKE_UFM);
    cloud_add_server("metal");
    cloud_halt(cloud_run(cloud.alice, 0, "nic0 hca0"), "DONE");
    for (int host = 0; host < 2; host++) {
        struct fake_vm *unseen = cloud_run(cloud.alice, host, "nic0 hca0");

        fake_machine_stop_domain(cloud.machines[host], unseen->base.id);
        fake_vm_put(unseen, NULL, "DONE");
    }
    cloud_run(cloud.bob, 0, "nic0 hca0");
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_string_equal(last_rows("findings", "verdict change"),
                        "leak done; leak done; drift done");
    assert_int_equal(run("tenant assign bob --host metal"), STATUS_OK);
    assert_int_equal(run("tenant suspend bob"), STATUS_OK);
    assert_int_equal(run("tenant resume bob"), STATUS_OK);
    assert_int_equal(run("tenant release bob --host metal"), STATUS_OK);
    assert_int_equal(incidents_of("alice") + incidents_of("bob"), 0);
    assert_string_equal(json_text_at(last.json, "result"), "not proved");

    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(2, 0), "spx10100", NULL, true);
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_int_equal(incidents_of("alice"), 1);
    assert_int_equal(incidents_of("bob"), 0);

    fake_fabric_add_member(cloud.fabric, CLOUD_ALICE_PKEY, CLOUD_GUID(0, 0));
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_int_equal(incidents_of("alice"), 2);
    assert_int_equal(incidents_of("bob"), 1);
    assert_int_equal(run("report --tenant bob"), STATUS_FAILED);
}

TEST(the_log_tells_who_had_a_gpu)
{
    static const char *const names[] = {"83:00.0", "0000:83:00.0", "'GPU 3'", "'module 3'"};
    static const char *const times[][2] = {
        {"12:30", "0 alice active"}, {"13:30", "1 bob active"}, {"14:30", "2 alice active"}};

    /* No hook sees these stop, so the second needs no change, and the third two. */
    for (int i = 0; i < 3; i++) {
        struct fake_vm *vm =
            cloud_run(i == 1 ? cloud.bob : cloud.alice, 0, i < 2 ? "gpu1-4" : "gpu3");

        pass_hours(1);
        fake_machine_stop_domain(cloud.machines[0], vm->base.id);
        fake_vm_put(vm, NULL, "DONE");
    }
    cloud_run(cloud.bob, 0, "gpu5-8");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(times); j++) {
            run("log --device %s --at 2026-03-01T%s:00Z", names[i], times[j][0]);
            assert_string_equal(last_rows("records", "vm tenant after"), times[j][1]);
        }
    }
    run("log --device 'GPU 6'");
    assert_string_equal(last_rows("records", "vm"), "3");
}

static void
write_records(const char *month, int count, const char *host)
{
    g_autofree char *path = audit_month_path(cloud.settings, LOG_AUDIT, month);
    g_autoptr(GString) text = g_string_new(NULL);

    for (int i = 0; i < count; i++) {
        g_string_append_printf(
            text, "{\"time\":\"%s-01T00:00:%02d.000000Z\",\"vm\":%d,\"host\":\"%s\"}\n", month,
            i / 3 % 60, i, host);
    }
    assert_true(file_replace(path, text->str, NULL));
}

TEST(filters_come_before_the_cap_and_only_the_months_needed_are_opened)
{
    g_autofree char *path = audit_month_path(cloud.settings, LOG_AUDIT, "2025-01");

    write_records("2025-10", AUDIT_MAX_RECORDS + 1, "gpu01");
    write_records("2025-11", 2, "gpu02");
    assert_int_equal(run("log"), STATUS_FAILED);
    assert_contains(last.complaints->str, "more than 50000");
    assert_int_equal(run("log --host gpu02 --until 2026-01-01"), STATUS_OK);
    assert_string_equal(last_rows("records", "vm"), "0; 1");

    assert_int_equal(g_mkdir(path, 0700), 0);
    assert_int_equal(run("log --since 2025-11-01T00:00:00Z"), STATUS_OK);
    assert_int_equal(run("log --since 2025-01-05"), STATUS_UNKNOWN);
}

TEST(pages_have_each_record_once)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    g_autofree char *cursor = g_strdup("");

    write_records("2025-10", 7, "gpu01");
    write_records("2025-11", 3, "gpu01");
    while (cursor) {
        assert_int_equal(run("log --until 2026-01-01 --limit 2 %s", cursor), STATUS_OK);
        g_string_append_printf(seen, "[%s]", last_rows("records", "vm"));
        g_clear_pointer(&cursor, g_free);
        if (json_text_at(last.json, "next")) {
            cursor = g_strconcat("--cursor ", json_text_at(last.json, "next"), NULL);
        }
    }
    assert_string_equal(seen->str, "[0; 1][2; 3][4; 5][6; 0][1; 2]");
    assert_int_equal(run("log --limit 2 --cursor 5"), STATUS_USAGE);
}

TEST(a_typing_mistake_is_not_answered_with_nothing)
{
    cloud_configure("run_on = frontend");
    assert_int_equal(run("log --tenant alcie"), STATUS_USAGE);
    assert_contains(last.complaints->str, "there is no tenant 'alcie'");
    assert_int_equal(run("log --action refused"), STATUS_USAGE);
    assert_int_equal(run("log --result refusal"), STATUS_USAGE);
    assert_int_equal(run("log --tenant alice --action refusal --result refused"), STATUS_OK);
    assert_int_equal(run("tenant delete bob"), STATUS_OK);
    assert_int_equal(run("log --tenant bob --until 2026-01-01"), STATUS_OK);
    fake_oned.fault = FAKE_DROP;
    assert_int_equal(run("log --tenant bob --until 2026-01-01"), STATUS_OK);
    assert_int_equal(run("log --tenant alcie"), STATUS_UNKNOWN);
}

TEST(a_lasting_holding_that_was_edited_is_not_billed)
{
    g_autofree char *path =
        g_build_filename(cloud.settings->audit_dir, "onefabric.held-host0.json", NULL);

    cloud_run(cloud.alice, 0, "gpu1-4");
    clock_sleep(G_TIME_SPAN_HOUR);

    g_autofree char *stored = file_read_text(path, NULL);
    g_autoptr(GString) text = g_string_new(stored);

    assert_true(g_string_replace(text, "T12:", "T13:", 0));
    assert_true(file_replace(path, text->str, NULL));
    assert_int_equal(run("usage"), STATUS_FAILED);
    assert_contains(last.complaints->str, "onefabric.held-host0.json is damaged or was edited");
}

TEST(a_changed_limit_is_in_the_log_and_the_log_checks)
{
    g_autofree char *path = audit_month_path(cloud.settings, LOG_AUDIT, "2026-03");

    cloud_configure("run_on = frontend");
    assert_int_equal(run("tenant update alice --max-gpus 8"), STATUS_OK);
    assert_int_equal(run("tenant update alice --max-gpus 16"), STATUS_OK);
    run("log --action tenant");
    assert_contains(json_text_at(json_array_get(json_at(last.json, "records"), 1), "before"),
                    "at most 8 GPU");
    assert_contains(json_text_at(json_array_get(json_at(last.json, "records"), 1), "after"),
                    "at most 16 GPU");

    assert_int_equal(run("log --check"), STATUS_OK);
    assert_string_equal(last_rows("logs", "result"), "ok; empty; ok");
    assert_int_equal(run("log --check --tenant alice"), STATUS_USAGE);

    /* The fake host answers as an older release does. */
    assert_int_equal(run("log --check --from-hosts --host gpu01"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "of gpu01: its onefabric is too old");

    assert_int_equal(g_unlink(path), 0);
    assert_int_equal(run("log --check"), STATUS_FAILED);
    assert_string_equal(last_rows("logs", "result"), "broken; empty; ok");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(hours_follow_the_hooks_and_are_cut_to_the_period),
        JOB_TEST(a_running_vm_is_billed_to_the_tenant_that_it_started_in),
        JOB_TEST(what_no_hook_saw_is_dated_by_oned),
        JOB_TEST(with_run_on_host_the_state_hook_keeps_the_record),
        JOB_TEST(a_port_counts_from_its_hot_attach),
        JOB_TEST(figures_that_may_be_wrong_say_so),
        JOB_TEST(a_servers_ports_count_while_they_are_assigned),
        JOB_TEST(runs_are_read_from_a_real_oneds_history),
        JOB_TEST(handing_a_port_back_is_no_incident_but_a_repaired_leak_is),
        JOB_TEST(the_log_tells_who_had_a_gpu),
        JOB_TEST(filters_come_before_the_cap_and_only_the_months_needed_are_opened),
        JOB_TEST(pages_have_each_record_once),
        JOB_TEST(a_typing_mistake_is_not_answered_with_nothing),
        JOB_TEST(a_lasting_holding_that_was_edited_is_not_billed),
        JOB_TEST(a_changed_limit_is_in_the_log_and_the_log_checks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
