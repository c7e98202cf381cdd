/* Changes of the wiring that meet each other, and large ones. */
#include "unit/jobs/steps.h"

#include "one/documents.h"

#define HEADER "Host,PCI address,NIC IP,Leaf IP,Leaf port\n"
#define NEW_ROW(n) "gpu01,0000:3" #n ":00.0,172.16." #n ".0,192.0.2.21,swp2" #n "\n"
#define MOVED_ROW(port) "gpu01,0000:18:00.0,172.16.0.0,192.0.2.21," port "\n"

/* A second command, which runs in the middle of the first. */
static struct {
    const char *command;
    const char *sheet;
    bool is_elsewhere; /* On another front-end. */
    int calls_before;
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
    rival.is_elsewhere = false;
    rival.has_run = false;
}

/* Each front-end has its own files. */
static void
go_elsewhere(bool is_elsewhere)
{
    g_autofree char *other = g_build_filename(cloud.directory, "other", NULL);

    g_setenv("ONE_LOCATION", is_elsewhere ? other : cloud.directory, TRUE);
}

static void
run_rival(void)
{
    rival.has_run = true;
    go_elsewhere(rival.is_elsewhere);
    rival.status = run_with(rival.command, rival.sheet, NULL);
    go_elsewhere(false);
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

static void
become_follower(void)
{
    cloud_configure("sync_timeout = 2\nelection_timeout = 5\nconnect_timeout = 1");
    fake_oned.zone.servers = 3;
    fake_oned.zone.own = 1;
}

/* The oldest, or NULL. */
static struct fake_object *
find_document(int type)
{
    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (document->type == type) {
            return document;
        }
    }
    return NULL;
}

static void
remove_new_rows(void)
{
    assert_runs("wiring remove --host gpu01 --leaf 192.0.2.21 --yes --force");
}

TEST(a_row_that_goes_from_an_observing_host_gets_a_warning)
{
    assert_runs("wiring remove --host gpu01 --dry-run");
    assert_null(strstr(last.complaints->str, "does not enforce"));
    cloud_set_mode(0, MODE_OBSERVE);
    assert_runs("wiring remove --host gpu01 --yes");
    assert_contains(last.complaints->str,
                    "host gpu01 does not enforce, so its old ports are not parked");
}

TEST(a_follower_makes_the_changes_that_park_no_port)
{
    become_follower();
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    assert_int_equal(import_sheet(HEADER MOVED_ROW("swp9"), "--yes"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "not the leader");
    assert_null(strstr(export_sheet(), "swp9"));
    assert_contains(export_sheet(), NEW_ROW(1));
    assert_runs("wiring remove --host gpu01 --device 31:00.0 --yes --force");
    assert_null(strstr(export_sheet(), NEW_ROW(1)));
    assert_null(find_document(DOCUMENT_TICKET));
}

TEST(a_single_front_end_and_a_dry_run_take_no_ticket)
{
    int documents = fake_oned_count("one.document.allocate");
    int questions = fake_oned_count("one.zone.raftstatus");

    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    assert_int_equal(fake_oned_count("one.zone.raftstatus"), questions + 1);
    become_follower();
    assert_int_equal(import_sheet(HEADER NEW_ROW(2), "--dry-run"), STATUS_OK);
    assert_int_equal(fake_oned_count("one.document.allocate"), documents);
}

static enum fake_call_fault
run_rival_at_its_call(const char *method G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    if (!rival.has_run && rival.calls_before-- == 0) {
        run_rival();
    }
    return FAKE_ANSWER;
}

TEST(two_front_ends_at_once_lose_no_row)
{
    int refused = 0;

    become_follower();
    for (int calls = 0;; calls++) {
        plan_rival("wiring import -", HEADER NEW_ROW(2));
        rival.is_elsewhere = true;
        rival.calls_before = calls;
        fake_oned.before_call = run_rival_at_its_call;
        assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
        fake_oned.before_call = NULL;
        if (!rival.has_run) {
            break;
        }
        if (rival.status != STATUS_OK) {
            refused++;
            run_rival();
            assert_int_equal(rival.status, STATUS_OK);
        }
        assert_contains(export_sheet(), NEW_ROW(1) NEW_ROW(2));
        assert_null(find_document(DOCUMENT_TICKET));
        remove_new_rows();
    }
    assert_true(refused > 0);
}

static void
add_foreign_ticket(void)
{
    fake_document_add(DOCUMENT_TICKET, "ticket",
                      "ONEFABRIC_FORMAT=1\nONEFABRIC_FRONTEND=fe2\nONEFABRIC_LOCK=1");
}

static enum fake_call_fault
add_ticket_before(const char *method, void *wanted)
{
    if (g_str_equal(method, wanted)) {
        fake_oned.before_call = NULL;
        add_foreign_ticket();
    }
    return FAKE_ANSWER;
}

static void
delete_first_ticket(void *unused G_GNUC_UNUSED)
{
    fake_clock_on_sleep(NULL, NULL);
    fake_oned_do("one.document.delete", "i", find_document(DOCUMENT_TICKET)->id);
}

TEST(of_two_tickets_that_are_taken_at_once_the_older_goes_first)
{
    become_follower();
    fake_oned.before_call = add_ticket_before;
    fake_oned.data = "one.document.allocate";
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_FAILED);

    g_autofree char *holder =
        g_strdup_printf("front-end fe2 still holds the wiring's lock, by document %d;",
                        find_document(DOCUMENT_TICKET)->id);

    assert_contains(last.complaints->str, holder);
    assert_null(strstr(export_sheet(), NEW_ROW(1)));

    fake_clock_on_sleep(delete_first_ticket, NULL);
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    assert_null(find_document(DOCUMENT_TICKET));
}

/* To a follower that lags, the first host's wiring and each ticket are of no type that it asks for.
 */
static void
hide(struct fake_object *document)
{
    if (document) {
        document->type = -document->type;
    }
}

static enum fake_call_fault
hide_ticket(const char *method G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    hide(find_document(DOCUMENT_TICKET));
    return FAKE_ANSWER;
}

static void
catch_up(void *unused G_GNUC_UNUSED)
{
    fake_oned.before_call = NULL;
    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        document->type = ABS(document->type);
    }
}

TEST(a_follower_that_lags_writes_nothing_until_it_has_caught_up)
{
    become_follower();
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    hide(find_document(DOCUMENT_WIRING));
    fake_oned.before_call = hide_ticket;
    assert_int_equal(import_sheet(HEADER NEW_ROW(2), ""), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "this oned lags");
    assert_null(find_document(-DOCUMENT_TICKET));

    fake_clock_on_sleep(catch_up, NULL);
    assert_int_equal(import_sheet(HEADER NEW_ROW(3), ""), STATUS_OK);
    assert_contains(export_sheet(), NEW_ROW(1) NEW_ROW(3));
}

static enum fake_call_fault
drop_deletions(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_equal(method, "one.document.delete") ? FAKE_DROP : FAKE_ANSWER;
}

/* It leaves what a command does that is killed at its end. */
static void
leave_ticket(void)
{
    fake_oned.before_call = drop_deletions;
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    assert_contains(last.complaints->str, "until you run 'onefabric sync' here");
    fake_oned.before_call = NULL;
}

TEST(only_its_own_front_end_deletes_the_ticket_of_a_killed_command)
{
    become_follower();
    leave_ticket();
    go_elsewhere(true);
    run("sync");
    assert_int_equal(import_sheet(HEADER NEW_ROW(2), ""), STATUS_FAILED);
    assert_contains(last.complaints->str, g_get_host_name());
    assert_contains(last.complaints->str, "run 'onefabric sync' there");
    go_elsewhere(false);
    run("sync --dry-run");
    assert_non_null(find_document(DOCUMENT_TICKET));
    run("sync");
    assert_null(find_document(DOCUMENT_TICKET));

    leave_ticket();
    assert_int_equal(import_sheet(HEADER NEW_ROW(2), ""), STATUS_OK);
    assert_null(find_document(DOCUMENT_TICKET));

    /* Another machine's lock file can have the same number. */
    leave_ticket();
    fake_update(find_document(DOCUMENT_TICKET), "ONEFABRIC_FRONTEND=fe2");
    assert_int_equal(import_sheet(HEADER NEW_ROW(3), ""), STATUS_FAILED);
}

TEST(a_sync_leaves_the_ticket_of_a_command_that_still_runs)
{
    become_follower();
    plan_rival("sync", NULL);
    fake_oned.before_call = run_rival_before_the_write;

    int deletions = fake_oned_count("one.document.delete");

    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    assert_true(rival.has_run);
    assert_int_equal(fake_oned_count("one.document.delete"), deletions + 1);
}

TEST(no_failing_call_leaves_a_ticket)
{
    static const enum fake_call_fault faults[] = {FAKE_REFUSE, FAKE_LOSE_REPLY, FAKE_HANG};

    become_follower();

    int calls = fake_oned.calls;

    assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
    calls = fake_oned.calls - calls;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        for (int call = 1; call <= calls; call++) {
            remove_new_rows();
            fake_oned_fail_call(NULL, call, faults[i]);

            enum exit_status status = import_sheet(HEADER NEW_ROW(1), "");

            fake_oned_forget_faults();
            assert_null(find_document(DOCUMENT_TICKET));
            if (status != STATUS_OK) {
                assert_int_equal(import_sheet(HEADER NEW_ROW(1), ""), STATUS_OK);
            }
            assert_contains(export_sheet(), NEW_ROW(1));
        }
    }
}

TEST(the_id_of_a_host_may_begin_with_zeros)
{
    assert_int_equal(import_sheet(HEADER NEW_ROW(1), "--host 000"), STATUS_OK);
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
        JOB_TEST(a_row_that_goes_from_an_observing_host_gets_a_warning),
        JOB_TEST(a_follower_makes_the_changes_that_park_no_port),
        JOB_TEST(a_single_front_end_and_a_dry_run_take_no_ticket),
        JOB_TEST(two_front_ends_at_once_lose_no_row),
        JOB_TEST(of_two_tickets_that_are_taken_at_once_the_older_goes_first),
        JOB_TEST(a_follower_that_lags_writes_nothing_until_it_has_caught_up),
        JOB_TEST(only_its_own_front_end_deletes_the_ticket_of_a_killed_command),
        JOB_TEST(a_sync_leaves_the_ticket_of_a_command_that_still_runs),
        JOB_TEST(no_failing_call_leaves_a_ticket),
        JOB_TEST(the_id_of_a_host_may_begin_with_zeros),
        JOB_TEST(a_question_to_the_operator_holds_up_nobody_and_loses_no_row),
        JOB_TEST(an_answer_counts_only_for_the_rows_that_were_shown),
        JOB_TEST(twice_the_servers_are_twice_the_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
