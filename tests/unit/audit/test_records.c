/* The hash chain, expiry and the history of verdicts, without a cloud. */
#include "unit/support.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "audit/chain.h"
#include "audit/chain_check.h"
#include "audit/checks.h"
#include "audit/expiry.h"
#include "audit/timeline.h"
#include "util/clock.h"
#include "util/text.h"

#define MARCH ((gint64)1772323200 * G_USEC_PER_SEC)
#define MINUTES(n) ((n)*G_TIME_SPAN_MINUTE)
#define DAYS(n) ((n)*G_TIME_SPAN_DAY)

static struct settings settings;
static struct check_writer writer;
static gint64 elapsed;
static gint64 clock_error;

static gint64
read_monotonic(void)
{
    return 1 + elapsed;
}

static gint64
read_real(void)
{
    return MARCH + elapsed + clock_error;
}

/* It really waits, for another process's lock, and moves no time. */
static void
pause_briefly(gint64 duration)
{
    g_usleep(duration);
}

static int
setup(void **state G_GNUC_UNUSED)
{
    static const struct clock_class class = {read_monotonic, read_real, pause_briefly};

    clock_use(&class);
    elapsed = clock_error = 0;
    writer = (struct check_writer){0};
    settings = (struct settings){.audit_dir = g_dir_make_tmp("onefabric-XXXXXX", NULL),
                                 .audit_keep_days = 60,
                                 .sync_interval = 60};
    return 0;
}

static int
teardown(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) names = audit_list_files(&settings, "", ".*", "", NULL);

    FOR_EACH (char, name, names) {
        g_autofree char *path = g_build_filename(settings.audit_dir, name, NULL);

        g_unlink(path);
    }
    g_rmdir(settings.audit_dir);
    g_free(settings.audit_dir);
    checks_writer_clear(&writer);
    return 0;
}

static bool
append(void)
{
    g_autoptr(json_t) record = json_pack("{s:i, s:o, s:s}", "format", 1, "time",
                                         audit_time_to_json(clock_real()), "tenant", "alice");

    return chain_append(&settings, LOG_AUDIT, record, NULL, NULL);
}

/* Three records in each month from March on. */
static void
append_months(int months)
{
    for (int i = 0; i < 3 * months; i++) {
        elapsed = DAYS(31) * (i / 3) + MINUTES(i);
        assert_true(append());
    }
}

/* Runs a command in the log's directory. */
static void
shell(const char *command)
{
    char *argv[] = {"/bin/sh", "-ec", (char *)command, NULL};
    int status = -1;

    assert_true(
        g_spawn_sync(settings.audit_dir, argv, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
}

/* "RECORDS+UNCHAINED", and then each problem. */
static const char *
check_between(gint64 since, gint64 until)
{
    g_autoptr(json_t) chain =
        chain_check(&settings, &(struct chain_reading){LOG_AUDIT, since, until, NULL, NULL}, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *problem = NULL;

    g_string_printf(text, "%d+%d", json_int_at(chain, "records", -1),
                    json_int_at(chain, "unchained", -1));
    json_array_foreach (json_at(chain, "problems"), index, problem) {
        text_append_item(text, "; ", json_string_value(problem));
    }
    return g_intern_string(text->str);
}

static const char *
check(void)
{
    return check_between(0, 0);
}

static const char *
months(void)
{
    g_autoptr(GPtrArray) list = audit_list_months(&settings, LOG_AUDIT, NULL);

    g_ptr_array_add(list, NULL);

    g_autofree char *text = g_strjoinv(" ", (char **)list->pdata);

    return g_intern_string(text);
}

TEST(each_kind_of_damage_is_found)
{
    static const char *const cases[][2] = {
        {"sed -i 2s/alice/bob/ *-04.jsonl", "04.jsonl, line 2: the record was changed"},
        {"sed -i 2d *-04.jsonl", "04.jsonl, line 2: 1 record(s) before it are missing"},
        {"sed -i 1d *-03.jsonl", "03.jsonl, line 1: 1 record(s) before it are missing"},
        {"sed -i 3d *-04.jsonl", "05.jsonl, line 1: 1 record(s) before it are missing"},
        {"sed -i '2s/,.seq.*/}/' *-04.jsonl", "04.jsonl, line 2: the record is not in the chain"},
        {"sed -i '1{h;s/,.seq.*/}/;G}' *-04.jsonl", "04.jsonl: 1 record(s) are not in the chain"},
        {"sed -i '2{h;d};3G' *-04.jsonl", "04.jsonl, line 3: the record is out of order"},
        {"sed -i 2p *-04.jsonl", "another record has its number"},
        {"truncate -s -20 *-05.jsonl", "05.jsonl, line 3: the line is cut"},
        {"sed -i 3d *-05.jsonl", "it ends with record 8 of 9"},
        {"sed -i 3d *-05.jsonl; rm *.head", "onefabric.head is missing"},
        {"rm *-03.jsonl", "3 record(s) before it are missing, the last from 2026-03"},
        {"rm *-04.jsonl", "3 record(s) before it are missing, the last from 2026-04"},
        {"rm *-05.jsonl", "it ends with record 6 of 9"},
        {"rm *.jsonl", "it ends with record 0 of 9"},
        {"mv *-04.jsonl onefabric-2026-01.jsonl", "belongs to another month"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        shell("rm -f *");
        append_months(3);
        assert_string_equal(check(), "9+0");
        shell(cases[i][0]);
        assert_contains(check(), cases[i][1]);

        /* Later records do not cover it up. */
        assert_true(append());
        assert_contains(check(), "; ");
    }
}

TEST(a_line_with_a_forged_hash_breaks_the_next)
{
    append_months(1);
    shell(
        "f=onefabric-2026-03.jsonl; l=$(sed -n '2{s/alice/bob/;s/,.hash.*//;p}' $f); h=$(printf %s \"$l\" | sha256sum | cut -c-64); sed -i \"2c$l,\\\"hash\\\":\\\"$h\\\"}\" $f");
    assert_string_equal(check(),
                        "3+0; onefabric-2026-03.jsonl, line 3: the record before it was replaced");
}

TEST(a_period_is_checked_by_its_own_months)
{
    append_months(4);
    shell("sed -i 2s/alice/bob/ *-03.jsonl *-06.jsonl");
    assert_string_equal(check_between(MARCH + DAYS(32), MARCH + DAYS(33)), "3+0");
    shell("sed -i 3d *-04.jsonl; rm *-05.jsonl");
    assert_contains(check_between(MARCH + DAYS(32), MARCH + DAYS(33)), "4 record(s) before it");
}

TEST(old_lines_stay_and_a_writer_may_die_before_the_head)
{
    shell(
        "echo '{\"format\":1,\"time\":\"2026-03-01T00:00:00.000000Z\"}' >onefabric-2026-03.jsonl");
    assert_string_equal(check(), "0+1");
    assert_true(append());
    for (int i = 0; i < 2; i++) {
        shell("cp onefabric.head saved");
        elapsed += DAYS(31) * i;
        assert_true(append());
        shell("cp saved onefabric.head");
        assert_true(append());
    }
    assert_string_equal(check(), "5+1");
}

TEST(processes_append_at_once)
{
    int status = 0;

    for (int child = 0; child < 4; child++) {
        if (fork() == 0) {
            for (int i = 0; i < 100; i++) {
                append();
            }
            _exit(0);
        }
    }
    while (wait(&status) > 0) {
        assert_int_equal(status, 0);
    }
    assert_string_equal(check(), "400+0");
}

TEST(after_a_full_disk_the_next_record_is_whole)
{
    g_autofree char *path = audit_month_path(&settings, LOG_AUDIT, "2026-03");
    struct rlimit usual;
    GStatBuf status;

    append_months(1);
    assert_int_equal(g_stat(path, &status), 0);
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){status.st_size + 50, usual.rlim_max});

    bool written = append();

    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(written);
    assert_contains(check(), "1 record(s) after it could not be written");
    assert_true(append());
    assert_string_equal(
        check(),
        "4+0; onefabric-2026-03.jsonl, line 4: 1 record(s) before it could not be written");

    shell("printf '{\"time\":\"2026' >>onefabric-2026-03.jsonl");
    assert_true(append());
    assert_contains(check(), "5+0; ");
    assert_true(g_str_has_suffix(check(), "line 5: the line is cut or damaged"));
}

TEST(months_expire_but_not_by_a_wrong_clock)
{
    append_months(7);
    assert_string_equal(months(), "2026-05 2026-06 2026-07 2026-08 2026-09");
    assert_string_equal(check(), "15+0");

    /* It is September 3, so May and June are older than 60 days by the right clock too. */
    for (int jump = 1; jump <= 2; jump++) {
        clock_error = DAYS(3650) * jump;
        assert_true(append());
    }
    assert_string_equal(months(), "2026-07 2026-08 2026-09 2036-08 2046-08");
    clock_error = 0;
    assert_true(append());
    assert_string_equal(check(), "12+0");
    assert_string_equal(check_between(clock_real(), clock_real()), "4+0");
    shell("rm *-07.jsonl");
    assert_contains(check(), "missing, the last from 2026-07");
}

static guint
expired(const char *dates, const char *present, int keep_days)
{
    g_auto(GStrv) words = g_strsplit(dates, " ", -1);

    return expiry_count(&(GPtrArray){(void **)words, g_strv_length(words)}, present, keep_days);
}

TEST(days_and_months_expire_by_the_files_and_not_by_the_clock)
{
    static const char week[] =
        "2026-03-01 2026-03-02 2026-03-03 2026-03-04 2026-03-05 2026-03-06 2026-03-07";

    assert_int_equal(expired(week, "2026-03-08", 2), 3);
    assert_int_equal(expired(week, "2036-01-01", 2), 3);
    assert_int_equal(expired(week, "2036-01-01", 7), 0);
    assert_int_equal(expired(week, "1970-01-01", 2), 0);
    assert_int_equal(expired("2026-01 2026-02 2026-03", "2036-01", 366), 0);
    assert_int_equal(expired("2026-01 2026-02 2026-03 2036-01", "2036-02", 366), 0);
}

/* A check each minute for each letter: alice is Isolated, has a Leak, is Not proved, is Unchecked
 * or is Absent.  For the rest a minute passes without a check: 'r' repairs a leak of hers, 'o' one
 * that may reach her, and 'x' restarts the daemon. */
static void
play(const char *script)
{
    g_autoptr(json_t) both = json_of("[{'id': 7, 'name': 'alice'}, {'id': 8, 'name': 'bob'}]");
    g_autoptr(json_t) one = json_of("[{'id': 8, 'name': 'bob'}]");

    for (const char *step = script; *step; step++, elapsed += MINUTES(1)) {
        const char *words[128] = {['I'] = "isolated", ['L'] = "leak", ['N'] = "not proved"};
        g_autoptr(json_t) verdicts =
            json_pack("{s:s*, s:s}", "alice", words[(int)*step], "bob", "isolated");
        struct repaired_leaks leaks = {.may_reach_others = *step == 'o'};

        if (g_ascii_isupper(*step)) {
            checks_record(&settings, &writer,
                          &(struct tenant_check){clock_real(), 180, *step == 'A' ? one : both,
                                                 verdicts, NULL});
        } else if (*step == 'r' || *step == 'o') {
            checks_add_repaired(&leaks, *step == 'r' ? 7 : 8);
            checks_record_repair(&settings, &leaks);
        } else if (*step == 'x') {
            checks_writer_clear(&writer);
            writer = (struct check_writer){0};
        }
    }
}

static int
minute_at(const json_t *object, const char *key)
{
    gint64 time = json_integer_value(json_at(object, key));

    return time ? (int)((time - MARCH) / MINUTES(1)) : -1;
}

/* Each period with its end, and each incident with its four times, in minutes. */
static const char *
timeline(int since, int until)
{
    struct timeline_query query = {"alice", 7, MARCH + MINUTES(since), MARCH + MINUTES(until)};
    g_autoptr(json_t) line = timeline_read(&settings, &query, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (json_at(line, "periods"), index, item) {
        g_string_append_printf(text, "%s %d, ", json_text_at(item, "state"), minute_at(item, "to"));
    }
    json_array_foreach (json_at(line, "incidents"), index, item) {
        g_string_append_printf(text, "[%d %d %d %d]", minute_at(item, "began_after"),
                               minute_at(item, "began_by"), minute_at(item, "ended_after"),
                               minute_at(item, "ended_by"));
    }
    if (json_int_at(line, "clock_jumps", 0) || json_array_size(json_at(line, "problems"))) {
        g_string_append(text, "!");
    }
    return g_intern_string(text->str);
}

TEST(checks_become_periods_and_incidents)
{
    static const char *const cases[][2] = {
        {"IIII", "isolated 3, "},
        {"......", "gap 6, "},
        {"II....", "isolated 1, gap 6, "},
        {"II.II", "isolated 4, "},
        {"II...II", "isolated 1, gap 5, isolated 6, "},
        {"IIxII", "isolated 1, gap 3, isolated 4, "},
        {"IINII", "isolated 1, not proved 3, isolated 4, "},
        {"IIUII", "isolated 1, gap 3, isolated 4, "},
        {"AAIIAA", "no tenant 1, gap 2, isolated 3, gap 4, no tenant 5, "},
        {"IILLII", "isolated 1, leak 4, isolated 5, [1 2 3 4]"},
        {"IIrII", "isolated 1, leak 3, isolated 4, [1 2 2 2]"},
        {"IIoII", "isolated 1, not proved 3, isolated 4, "},
        {"INLNNI", "not proved 1, leak 3, not proved 5, [0 2 2 5]"},
        {"IrLLrI", "leak 5, [0 1 4 4]"},
        {"IrIrI", "leak 4, [0 1 1 1][2 3 3 3]"},
        {"IIx..rII", "isolated 1, gap 6, isolated 7, [1 5 5 5]"},
        {"..r..", "gap 5, [-1 2 2 2]"},
        {"IIr", "isolated 1, gap 3, [1 2 2 2]"},
        {"IL", "leak 1, [0 1 1 -1]"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        teardown(NULL);
        setup(NULL);
        play(cases[i][0]);
        assert_string_equal(timeline(0, (int)strlen(cases[i][0])), cases[i][1]);
    }
}

TEST(an_incident_counts_wherever_it_may_have_been)
{
    elapsed = -MINUTES(2);
    play("IIIIx....LIII");
    assert_string_equal(timeline(0, 1), "isolated 1, ");
    assert_string_equal(timeline(3, 4), "gap 4, [1 7 7 8]");
    assert_string_equal(timeline(9, 10), "isolated 10, ");
}

TEST(a_removed_check_and_a_clock_that_jumps_leave_gaps)
{
    play("IIILIII");
    shell("sed -i 4d onefabric.checks-2026-03.jsonl");
    assert_string_equal(timeline(0, 6), "isolated 2, gap 4, isolated 6, !");

    shell("rm *");
    elapsed = 0;
    play("xII");
    clock_error = MINUTES(1);
    play("II");
    assert_string_equal(timeline(1, 5), "isolated 2, gap 4, isolated 5, !");

    /* What was said of the same time twice counts as the worse. */
    clock_error = -MINUTES(4);
    play("NNIII");
    assert_string_equal(timeline(1, 5), "not proved 3, isolated 5, !");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_kind_of_damage_is_found),
        CASE(a_line_with_a_forged_hash_breaks_the_next),
        CASE(a_period_is_checked_by_its_own_months),
        CASE(old_lines_stay_and_a_writer_may_die_before_the_head),
        CASE(processes_append_at_once),
        CASE(after_a_full_disk_the_next_record_is_whole),
        CASE(months_expire_but_not_by_a_wrong_clock),
        CASE(days_and_months_expire_by_the_files_and_not_by_the_clock),
        CASE(checks_become_periods_and_incidents),
        CASE(an_incident_counts_wherever_it_may_have_been),
        CASE(a_removed_check_and_a_clock_that_jumps_leave_gaps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
