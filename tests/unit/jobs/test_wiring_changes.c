/* Changes of the wiring that meet each other, and large ones. */
#include "unit/jobs/steps.h"

#define HEADER "Host,PCI address,NIC IP,Leaf IP,Leaf port\n"
#define NEW_ROW(n) "gpu01,0000:3" #n ":00.0,172.16." #n ".0,192.0.2.21,swp2" #n "\n"
#define MOVED_ROW(port) "gpu01,0000:18:00.0,172.16.0.0,192.0.2.21," port "\n"

/* A second command, which runs in the middle of the first. */
static struct {
    const char *command;
    const char *sheet;
    enum exit_status status;
    bool has_run;
} rival;

static enum exit_status
run_with(const char *command, const char *sheet, bool (*ask)(void *, const char *))
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    int used = 0;
    const struct job_type *type = jobs_find_by_words((const char *const *)words, &used);
    g_autoptr(job_call_t) call = job_call_from_words(type, (const char *const *)words + used, NULL);
    g_autoptr(GError) error = NULL;
    struct job_context context = {.settings = cloud.settings,
                                  .planes = all_planes,
                                  .one = cloud.one,
                                  .actor = "tester",
                                  .caller.ask = ask};

    assert_non_null(call);
    call->input = g_strdup(sheet);
    return job_call_run(call, &context, &error);
}

static void
plan_rival(const char *command, const char *sheet)
{
    rival.command = command;
    rival.sheet = sheet;
    rival.has_run = false;
}

static void
run_rival(void)
{
    rival.has_run = true;
    rival.status = run_with(rival.command, rival.sheet, NULL);
}

static enum fake_call_fault
run_rival_before_the_write(const char *method, void *data G_GNUC_UNUSED)
{
    if (!rival.has_run && g_str_equal(method, "one.document.update")) {
        run_rival();
    }
    return FAKE_ANSWER;
}

static bool
run_rival_and_agree(void *data G_GNUC_UNUSED, const char *deed G_GNUC_UNUSED)
{
    run_rival();
    return true;
}

TEST(no_change_comes_between_the_reading_and_the_writing_of_another)
{
    static const char *const rivals[] = {"wiring import -", "wiring approve --yes",
                                         "wiring remove --host gpu01 --device 19:00.0 --yes"};
    static const char *const sheets[] = {HEADER NEW_ROW(1), HEADER NEW_ROW(2), HEADER NEW_ROW(3)};

    cloud_configure("sync_timeout = 10");
    fake_oned.before_call = run_rival_before_the_write;
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++) {
        plan_rival(rivals[i], HEADER NEW_ROW(4));
        assert_int_equal(import_sheet(sheets[i], ""), STATUS_OK);
        assert_true(rival.has_run);
        assert_int_equal(rival.status, STATUS_FAILED);
        assert_int_equal(run_with(rival.command, rival.sheet, NULL), STATUS_OK);
    }
    assert_contains(export_sheet(), NEW_ROW(1) NEW_ROW(2) NEW_ROW(3) NEW_ROW(4));
    assert_null(strstr(export_sheet(), "gpu01,0000:19:00.0"));
}

TEST(only_the_leader_changes_the_wiring_since_the_lock_is_its_own)
{
    int writes = fake_oned.writes;

    fake_oned.zone.servers = 3;
    fake_oned.zone.own = 1;
    assert_int_not_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    assert_contains(last.complaints->str, "not the leader");
    assert_int_not_equal(run("wiring remove --host gpu01 --yes --force"), STATUS_OK);
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), "--dry-run"), STATUS_OK);
    assert_int_equal(fake_oned.writes, writes);
    fake_oned.zone.leader = 1;
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
}

TEST(a_question_to_the_operator_holds_up_nobody_and_loses_no_row)
{
    plan_rival("wiring import -", HEADER NEW_ROW(1));
    assert_int_equal(run_with("wiring import -", HEADER MOVED_ROW("swp9"), run_rival_and_agree),
                     STATUS_OK);
    assert_int_equal(rival.status, STATUS_OK);
    assert_contains(export_sheet(), MOVED_ROW("swp9"));
    assert_contains(export_sheet(), NEW_ROW(1));
}

TEST(an_answer_counts_only_for_the_rows_that_were_shown)
{
    plan_rival("wiring import -", HEADER NEW_ROW(1));
    assert_int_equal(run_with("wiring remove --host gpu01", NULL, run_rival_and_agree),
                     STATUS_FAILED);
    assert_int_equal(rival.status, STATUS_OK);
    assert_contains(export_sheet(), NEW_ROW(1));
}

static int comparisons;

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*): the names that 'ld --wrap' wants. */
int __real_g_ascii_strcasecmp(const char *a, const char *b);
int __wrap_g_ascii_strcasecmp(const char *a, const char *b);

int
__wrap_g_ascii_strcasecmp(const char *a, const char *b)
{
    g_atomic_int_inc(&comparisons);
    return __real_g_ascii_strcasecmp(a, b);
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static int
register_servers(int first, int count, const char *options)
{
    g_autoptr(GString) sheet = g_string_new("Server,PCI address,Port GUID\n");
    int before = comparisons + fake_oned.calls;

    for (int i = first; i < first + count; i++) {
        g_string_append_printf(sheet, "metal%d,0000:40:00.0,0x0002c90300a0%04x\n", i, i);
    }
    assert_int_equal(import_sheet(sheet->str, options), STATUS_OK);
    return comparisons + fake_oned.calls - before;
}

/* The work is the comparisons of names and the calls to oned. */
TEST(twice_the_servers_are_twice_the_work)
{
    int half = register_servers(0, 200, "--bare-metal --dry-run");

    assert_in_range(register_servers(0, 400, "--bare-metal --dry-run"), 0, 2 * half);

    int calls = fake_oned.calls;

    register_servers(0, 10, "--bare-metal");
    half = fake_oned.calls - calls;
    calls = fake_oned.calls;
    register_servers(10, 20, "--bare-metal");
    assert_in_range(fake_oned.calls - calls, 0, 2 * half);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(no_change_comes_between_the_reading_and_the_writing_of_another),
        JOB_TEST(only_the_leader_changes_the_wiring_since_the_lock_is_its_own),
        JOB_TEST(a_question_to_the_operator_holds_up_nobody_and_loses_no_row),
        JOB_TEST(an_answer_counts_only_for_the_rows_that_were_shown),
        JOB_TEST(twice_the_servers_are_twice_the_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
