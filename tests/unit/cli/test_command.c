/* The command's words, help and output, and the other ways to make a request. */
#include "unit/support.h"

#include <stdio.h>

#include "../../../cli/command.h"
#include "fake/hosts/cloud.h"
#include "jobs/list.h"
#include "jobs/tenant.h"
#include "jobs/verify.h"
#include "jobs/wiring_import.h"
#include "util/text.h"

/* What the latest command printed. */
static const char *out, *err;

static enum exit_status
onefabric(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *tail = g_strdup_vprintf(format, arguments);
    g_autofree char *line = g_strconcat("onefabric ", tail, NULL);
    g_auto(GStrv) words = NULL;
    FILE *real[] = {stdout, stderr};
    char *texts[2] = {NULL};
    size_t sizes[2] = {0};

    va_end(arguments);
    assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
    stdout = open_memstream(&texts[0], &sizes[0]);
    stderr = open_memstream(&texts[1], &sizes[1]);

    enum exit_status status = command_main((const char *const *)words + 1);

    fclose(stdout);
    fclose(stderr);
    stdout = real[0];
    stderr = real[1];
    out = g_intern_string(texts[0]);
    err = g_intern_string(texts[1]);
    free(texts[0]);
    free(texts[1]);
    return status;
}

/* The output, with one space between words and between lines. */
static const char *
words_out(void)
{
    g_autofree char *line = text_one_line(out);

    return g_intern_string(line);
}

static bool
takes_a_value(const struct job_member *member)
{
    return member->kind != JOB_FLAG && member->kind < JOB_ARGUMENT;
}

TEST(every_option_adds_up_or_refuses_a_second_value)
{
    static const char *const lists[] = {"column",     "host",   "cluster", "leaf",
                                        "device",     "planes", "fit",     "rotate",
                                        "accept-key", "skip",   "switch",  NULL};
    int refused = 0;

    for (const struct job_type *const *type = all_jobs; *type; type++) {
        for (const struct job_member *member = (*type)->members; member && member->name; member++) {
            if (member->kind == JOB_LIST || member->kind == JOB_COMMA_LIST) {
                assert_true(g_strv_contains(lists, member->name));
            } else if (takes_a_value(member)) {
                g_autofree char *phrase =
                    g_strdup_printf("--%s is given as both '1' and '2'", member->name);

                assert_int_equal(
                    onefabric("%s --%s=1 --%s=2", (*type)->name, member->name, member->name),
                    STATUS_USAGE);
                assert_contains(err, phrase);
                refused++;
            }
        }
    }
    assert_true(refused > 40);
    onefabric("maintenance start --leaf 1 --leaf 2");
    assert_contains(err, "given as both");
    onefabric("wiring remove --device 1 --device 2");
    assert_contains(err, "given as both");
    onefabric("wiring import --cluster 1 --cluster 2");
    assert_contains(err, "given as both");
}

static void
check_words_are_taken(const struct job_type *type, const char *text)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) error = NULL;

    assert_true(g_shell_parse_argv(text, NULL, &words, NULL));

    /* The shell would take a redirection for itself. */
    g_autoptr(job_call_t) call =
        job_call_from_words(type, (const char *const *)words + (*text == '>'), &error);

    assert_string_equal(error ? error->message : "", "");
}

TEST(every_command_and_option_has_an_example_that_works)
{
    for (const struct job_type *const *type = all_jobs; *type; type++) {
        const char *arguments = job_arguments_text(*type);

        assert_int_equal(onefabric("%s --help", (*type)->name), STATUS_OK);
        assert_contains(out, (*type)->example);
        check_words_are_taken(*type, (*type)->example);
        for (const struct job_member *member = (*type)->members; member && member->name; member++) {
            assert_contains(out, member->help);
            if (takes_a_value(member)) {
                assert_non_null(member->example);

                g_autofree char *use = g_strdup_printf("--%s %s", member->name, member->example);
                g_autofree char *words = g_strconcat(*arguments ? "x " : "", use, NULL);

                assert_contains(out, use);
                check_words_are_taken(*type, words);
            }
        }
    }
}

TEST(an_option_is_explained_for_its_own_command)
{
    onefabric("tenant assign -h");
    assert_contains(out, "Usage:\n  onefabric tenant assign [OPTION...] NAME\n");
    assert_contains(words_out(), "--device=LIST Give only these of its devices");
    onefabric("log --help");
    assert_contains(words_out(), "--device=WORDS Only this leaf, port");
    assert_int_equal(onefabric("tenant --help"), STATUS_OK);
    assert_contains(out, "  tenant assign NAME ");
    assert_null(strstr(out, "verify"));
}

TEST(a_mistyped_command_suggests_the_right_one)
{
    static const char *const cases[][2] = {{"verfy", "'verify'?"},
                                           {"snyc --yes", "'sync'?"},
                                           {"Status", "'status'?"},
                                           {"cap", "'capacity'?"},
                                           {"tenant lst", "'tenant list'?"},
                                           {"tenants list", "'tenant list'?"},
                                           {"maint start", "'maintenance start'?"},
                                           {"create tenant alice", "'tenant create'?"},
                                           {"suspend alice", "'tenant suspend'?"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *phrase = g_strconcat("did you mean ", cases[i][1], NULL);

        assert_int_equal(onefabric("%s", cases[i][0]), STATUS_USAGE);
        assert_contains(err, phrase);
    }
    assert_int_equal(onefabric("frobnicate-a-word-that-is-longer-than-any-command"), STATUS_USAGE);
    assert_contains(err, "is not a command\n");
}

TEST(wrong_use_exits_2_and_prints_no_result)
{
    static const char *const cases[] = {"activate 3x",
                                        "activate 4294967297",
                                        "activate '1; true'",
                                        "activate",
                                        "activate 1 2",
                                        "list --host 'gpu01; true'",
                                        "list --cluster none",
                                        "list --json --csv",
                                        "list --force",
                                        "list more",
                                        "audit --csv",
                                        "exec true --timeout 0",
                                        "verify --vm x",
                                        "tenant",
                                        "tenant create alice --planes x",
                                        ""};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(onefabric("%s", cases[i]), STATUS_USAGE);
        assert_string_equal(out, "");
        assert_string_not_equal(err, "");
    }
}

TEST(people_see_names_and_scripts_see_ids)
{
    assert_int_equal(onefabric("tenant list"), STATUS_OK);
    assert_contains(words_out(), "alice active false alice - alice-net 10100");
    onefabric("tenant show bob");
    assert_contains(words_out(), "bob active false bob - bob-net 10200");
    onefabric("tenant list --csv");
    assert_contains(out,
                    "ID,NAME,STATE,DEGRADED,USER,GROUP,VNET,VNI,PKEY,VLAN,L2VNI,ASSIGNMENTS\n");
    assert_contains(out, ",alice,active,false,2,,0,10100,");
    onefabric("tenant list --json");
    assert_contains(out, "\"user\": 2,");

    onefabric("maintenance start --host 1");
    assert_contains(out, "The host gpu02 is in maintenance. No VM is affected.\n");
    assert_null(strstr(out, "cut its power"));
    onefabric("maintenance start --leaf 192.0.2.21");
    assert_contains(out, "Wait 60 seconds before you cut its power");
    onefabric("maintenance end --leaf 192.0.2.21");
    onefabric("maintenance list");
    assert_contains(out, "host gpu02");
    onefabric("maintenance list --csv");
    assert_contains(out, "\nhost 1,");
    onefabric("maintenance end --host 1");
    assert_contains(out, "The host gpu02 is out of maintenance");

    fake_oned_fail_call("one.userpool.info", 1, FAKE_REFUSE);
    assert_int_equal(onefabric("tenant list"), STATUS_OK);
    assert_contains(words_out(), "alice active false 2 - alice-net");
}

TEST(isolated_is_said_only_of_what_was_read)
{
    cloud_run(cloud.alice, 0, "nic0");
    assert_int_equal(onefabric("verify"), STATUS_OK);
    assert_true(g_str_has_suffix(out, "\n\nIsolated: 0 leak(s), 0 other fault(s), 0 unknown.\n"));
    onefabric("verify --host gpu01");
    assert_contains(out, "0 unknown. Not looked at, or not in full: gpu02, gpu03.\n");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    assert_int_equal(onefabric("verify"), STATUS_UNKNOWN);
    assert_contains(out, "\nNot proved: 0 leak(s)");
    fake_leaf_edit(cloud.leaves[0], "{'interface': {'swp1s0': {'vrf': 'default'}}}");
    assert_int_equal(onefabric("verify"), STATUS_FAILED);
    assert_contains(out, "\nNOT ISOLATED: 1 leak(s)");
    onefabric("verify --csv");
    assert_null(strstr(out, "ISOLATED"));
}

TEST(links_shows_what_needs_attention_and_says_what_it_did_not_measure)
{
    cloud_run(cloud.alice, 0, "nic0");
    assert_int_equal(onefabric("links"), STATUS_OK);
    assert_string_equal(
        out,
        "Flaps, errors and drops are those of the last 3600 s, but some links have been watched for only 3 s.\n"
        "Not measured: optics of 3 link(s), the far end of 2 link(s).\n"
        "Errors that an uplink's far end receives show only if that switch is read; see 'spines' in onefabric.conf.\n"
        "14 link(s): 11 parked, 3 ok.\n");
    fake_leaf_set_cable(cloud.leaves[0], "swp1s0", false);
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});
    assert_int_equal(onefabric("links"), STATUS_FAILED);
    assert_contains(words_out(), "down gpu01 0 0 0000:18:00.0 192.0.2.21 swp1s0 alice 0 no link");
    assert_contains(out, "NIC\n\nNot read: leaf 192.0.2.22: ");
    assert_contains(out, "14 link(s): 1 down, 7 unknown, 5 parked, 1 ok.\n");
    onefabric("links --all");
    assert_contains(words_out(), "ok - uplink - - 192.0.2.21 swp63");
}

TEST(a_long_list_of_bad_links_is_cut_short)
{
    for (int i = 0; i < 104; i++) {
        g_autofree char *port = g_strdup_printf("swp%ds%d", 10 + i / 2, i % 2);

        fake_leaf_add_port(cloud.leaves[0], port);
        fake_leaf_edit(
            cloud.leaves[0],
            "{'vrf':{'default':{'router':{'bgp':{'neighbor':{'%s':{'type':'unnumbered'}}}}}}}",
            port);
        fake_leaf_hold_down(cloud.leaves[0], port, "linkflap");
    }
    assert_int_equal(onefabric("links"), STATUS_FAILED);
    assert_contains(out, "\nand 4 more, which --all lists\n");
    assert_null(strstr(out, "swp61s1"));
    onefabric("links --csv");
    assert_contains(out, "swp61s1");
}

TEST(a_plan_that_is_refused_is_printed_once_in_each_format)
{
    assert_int_equal(onefabric("wiring remove --host gpu01"), STATUS_FAILED);
    assert_true(g_str_has_prefix(out, "CHANGE"));
    assert_null(strstr(out + 1, "CHANGE"));
    assert_null(strstr(out, "changed"));
    assert_contains(err, "onefabric: no row was written");
    assert_int_equal(onefabric("wiring remove --host gpu01 --json"), STATUS_FAILED);

    g_autoptr(json_t) json = json_from_text(out, NULL);

    assert_int_equal(json_array_size(json_at(json, "changes")), CLOUD_NICS);
    assert_int_equal(onefabric("wiring remove --host gpu01 -y"), STATUS_OK);
    assert_true(g_str_has_suffix(out, "\n4 row(s) changed on 1 host(s).\n"));
}

TEST(a_fabric_is_added_listed_and_removed)
{
    g_autofree char *file = g_build_filename(cloud.directory, "password", NULL);
    const char *add = "fabric add hall --url https://hall-ufm --password-file";

    cloud.fabric = fake_fabric_new("hall", FAKE_UFM);
    fake_fabric_add_port(cloud.fabric, CLOUD_GUID(0, 0));
    assert_true(g_file_set_contents(file, "wrong\n", -1, NULL));
    assert_int_equal(onefabric("%s %s", add, file), STATUS_USAGE);
    assert_contains(err, "check the credentials");
    assert_int_equal(onefabric("fabric list --csv"), STATUS_OK);
    assert_null(strstr(out, "hall"));

    fake_clock_advance(3600);
    assert_true(g_file_set_contents(file, FAKE_FABRIC_PASSWORD "\n", -1, NULL));
    assert_int_equal(onefabric("%s %s", add, file), STATUS_OK);
    assert_contains(out, "\nFabric hall is registered. Next, run 'sudo onefabric setup'");
    assert_int_equal(onefabric("fabric list --csv"), STATUS_OK);
    assert_contains(out, "\nhall,ufm,https://hall-ufm,");

    assert_int_equal(onefabric("fabric remove hall"), STATUS_FAILED);
    assert_int_equal(onefabric("fabric remove hall --yes"), STATUS_OK);
    assert_true(g_str_has_prefix(out, "Fabric hall is removed. "));
    assert_int_equal(onefabric("fabric remove hall --yes"), STATUS_USAGE);
}

TEST(enforcing_a_rack_says_what_became_of_its_default_partition)
{
    assert_int_equal(onefabric("tenant list --csv"), STATUS_OK);
    assert_null(strstr(out, "NVLINK"));

    struct fake_nmxc *rack = cloud_add_rack(1);

    fake_nmxc_factory_reset(rack, false);
    assert_int_equal(onefabric("fabric enforce rack1 --dry-run"), STATUS_OK);
    assert_string_equal(out, "No GPU in the default partition of rack1 is in use.\n");
    assert_int_equal(onefabric("fabric enforce rack1 --yes"), STATUS_OK);
    assert_string_equal(out, "The default partition of rack1 is removed.\n");
    assert_int_equal(onefabric("fabric enforce rack1"), STATUS_OK);
    assert_string_equal(out, "rack1 has no default partition.\n");
}

TEST(a_cell_stays_one_cell_and_no_formula)
{
    assert_int_equal(onefabric("maintenance start --host 0 --reason '=1+1,\"\n\033[2J'"),
                     STATUS_OK);
    onefabric("maintenance list --csv");
    assert_true(g_str_has_suffix(out, ",\"'=1+1,\"\" [2J\"\n"));
}

static struct job_call *
call_from_json(const char *name, const char *values, GError **error)
{
    g_autoptr(json_t) json = json_of(values);

    return job_call_from_json(jobs_find(name), json, error);
}

TEST(json_makes_the_request_that_words_make)
{
    g_autoptr(json_t) stored = json_of(
        "['tenant', 'create', 'erin', '--planes=ew,ib', '--mtu=4096', '--max-gpus=-1', '--description=--help', '--json']");
    g_autoptr(job_call_t) by_words = jobs_call_from_command(stored, NULL, NULL);
    g_autoptr(job_call_t) by_json = call_from_json(
        "tenant create",
        "{'name': 'erin', 'planes': ['ew', 'ib'], 'mtu': 4096, 'max_gpus': -1, 'description': '--help'}",
        NULL);

    for (int i = 0; i < 2; i++) {
        const struct job_call *call = i ? by_json : by_words;
        const struct tenant_settings_request *request = call->request;

        assert_int_equal(call->format, JOB_FORMAT_JSON);
        assert_string_equal(request->name, "erin");
        assert_string_equal(request->planes, "ew,ib");
        assert_string_equal(request->mtu, "4096");
        assert_string_equal(request->max_gpus, "-1");
        assert_string_equal(request->description, "--help");
        assert_null(request->group);
    }

    g_autoptr(job_call_t) import = call_from_json(
        "wiring import",
        "{'sheet': 'a,b', 'host': ['gpu01'], 'bare_metal': true, 'yes': false, 'csv': true}", NULL);
    const struct wiring_import_request *sheet = import->request;

    assert_string_equal(import->input, "a,b");
    assert_string_equal(sheet->file, "-");
    assert_string_equal(sheet->host, "gpu01");
    assert_true(sheet->bare_metal && !sheet->consent.yes);
    assert_int_equal(import->format, JOB_FORMAT_CSV);

    g_autoptr(job_call_t) verify = call_from_json("verify", "{}", NULL);

    assert_int_equal(((struct verify_request *)verify->request)->vm, -1);
}

TEST(a_request_that_does_not_fit_its_job_is_a_wrong_use)
{
    static const char *const values[][2] = {
        {"verify", "{'colour': 1}"},  {"verify", "{'vm': 'x'}"},
        {"verify", "{'tenant': {}}"}, {"sync", "{'yes': 'no'}"},
        {"tenant show", "{}"},        {"maintenance end", "{'host': ['a', 'b']}"},
        {"audit", "{'csv': true}"}};
    static const char *const commands[] = {"[]", "['tenant']", "['fly']", "['sync', 1]",
                                           "['sync', '--colour']"};

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(call_from_json(values[i][0], values[i][1], &error));
        assert_int_equal(error_exit_status(error), STATUS_USAGE);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(json_t) command = json_of(commands[i]);
        g_autoptr(GError) error = NULL;

        assert_null(jobs_call_from_command(command, NULL, &error));
        assert_int_equal(error_exit_status(error), STATUS_USAGE);
    }
}

static json_t *
outcome_of(const char *words, const char *input)
{
    g_autoptr(json_t) command = json_of(words);
    g_autoptr(job_call_t) call = jobs_call_from_command(command, input, NULL);

    return job_call_outcome(call, &(struct job_context){.settings = cloud.settings,
                                                        .planes = all_planes,
                                                        .one = cloud.one,
                                                        .actor = "tester"});
}

TEST(an_outcome_has_what_the_command_prints)
{
    g_autoptr(json_t) csv = outcome_of("['status', '--csv']", NULL);
    g_autoptr(json_t) refused = outcome_of("['wiring', 'remove', '--host=gpu01', '--json']", NULL);
    g_autoptr(json_t) help = outcome_of("['sync', '--help']", NULL);

    assert_int_equal(onefabric("status --csv"), json_int_at(csv, "exit", -1));
    assert_string_equal(json_text_at(csv, "result"), out);
    assert_true(json_is_null(json_at(csv, "error")));

    assert_int_equal(onefabric("wiring remove --host=gpu01 --json"),
                     json_int_at(refused, "exit", -1));

    g_autoptr(json_t) printed = json_from_text(out, NULL);
    g_autofree char *complaint = g_strdup_printf("onefabric: %s\n", json_text_at(refused, "error"));

    assert_true(json_equal(json_at(refused, "result"), printed));
    assert_string_equal(complaint, err);
    assert_int_equal(json_int_at(help, "exit", -1), STATUS_USAGE);
    assert_true(json_is_null(json_at(help, "result")));
}

TEST(an_outcome_keeps_twenty_complaints)
{
    g_autoptr(GString) sheet = g_string_new("Host,PCI address,NIC IP,Leaf IP,Leaf port\n");

    for (int i = 1; i <= 30; i++) {
        g_string_append_printf(sheet, "gone%d,18:00.0,172.16.9.0,192.0.2.21,swp9\n", i);
    }

    g_autoptr(json_t) outcome = outcome_of("['wiring', 'import', '-', '--json']", sheet->str);
    g_auto(GStrv) lines = g_strsplit(json_text_at(outcome, "error"), "\n", -1);

    assert_int_equal(g_strv_length(lines), 21);
    assert_contains(lines[20], "there is more");
}

TEST(evidence_is_printed_for_people_and_for_scripts)
{
    cloud_run(cloud.alice, 0, "gpu1 nic0");
    fake_clock_advance(1200);
    assert_int_equal(onefabric("usage --since 2026-03-01T12:00:00Z"), STATUS_OK);
    assert_contains(words_out(),
                    "alice 0 0.3333 0.3333 0.3333 GPU-hours and 0.3333 port-hours from");
    onefabric("usage --json");
    assert_contains(out, "\"gpu_hours\": 0.3333,");

    assert_int_equal(onefabric("report --tenant alice --since 2026-03-01T12:00:00Z"),
                     STATUS_UNKNOWN);
    assert_contains(words_out(), "Not proved for the whole period: 0 incident(s), 1 gap(s)");
    assert_contains(words_out(), "20 min this front-end has no record of a check");
    assert_contains(words_out(),
                    "VM 0 gpu01 1 1 2026-03-01 12:00:00 2026-03-01 12:20:00 0.33 0.33");
    onefabric("report --tenant alice --html");
    assert_true(g_str_has_prefix(out, "<!DOCTYPE html>"));
    assert_int_equal(onefabric("report --tenant alice --html --json"), STATUS_USAGE);
    assert_int_equal(onefabric("report"), STATUS_USAGE);

    onefabric("log --limit 1");
    assert_contains(out, "For the next page, add --cursor 2026-03-01T12:00:00.000000Z_1");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CLOUD_TEST(every_option_adds_up_or_refuses_a_second_value),
        CLOUD_TEST(every_command_and_option_has_an_example_that_works),
        cmocka_unit_test(an_option_is_explained_for_its_own_command),
        cmocka_unit_test(a_mistyped_command_suggests_the_right_one),
        CLOUD_TEST(wrong_use_exits_2_and_prints_no_result),
        CLOUD_TEST(people_see_names_and_scripts_see_ids),
        CLOUD_TEST(isolated_is_said_only_of_what_was_read),
        CLOUD_TEST(a_long_list_of_bad_links_is_cut_short),
        CLOUD_TEST(links_shows_what_needs_attention_and_says_what_it_did_not_measure),
        CLOUD_TEST(a_plan_that_is_refused_is_printed_once_in_each_format),
        CLOUD_TEST(a_fabric_is_added_listed_and_removed),
        CLOUD_TEST(enforcing_a_rack_says_what_became_of_its_default_partition),
        CLOUD_TEST(a_cell_stays_one_cell_and_no_formula),
        cmocka_unit_test(json_makes_the_request_that_words_make),
        cmocka_unit_test(a_request_that_does_not_fit_its_job_is_a_wrong_use),
        CLOUD_TEST(an_outcome_has_what_the_command_prints),
        CLOUD_TEST(an_outcome_keeps_twenty_complaints),
        CLOUD_TEST(evidence_is_printed_for_people_and_for_scripts),
    };

    /* So that nobody is asked, even where the tests run on a terminal. */
    if (!freopen("/dev/null", "r", stdin)) {
        return 1;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
