/* When the probe may go by what the host knows. */
#include <unistd.h>

#include "fake/clock.h"
#include "planes/nvswitch/known.h"
#include "planes/nvswitch/partitioner.h"
#include "unit/support.h"

#define KNOWN_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static char *directory;
static struct known known;

static int
set_up(void **state G_GNUC_UNUSED)
{
    fake_clock_start();
    directory = g_dir_make_tmp("onefabric-XXXXXX", NULL);
    known = (struct known){directory, "first boot", "first start"};
    return 0;
}

static int
remove_files(void)
{
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    int count = 0;

    for (const char *name = NULL; (name = g_dir_read_name(files)); count++) {
        g_autofree char *path = g_build_filename(directory, name, NULL);

        assert_int_equal(remove(path), 0);
    }
    return count;
}

static int
tear_down(void **state G_GNUC_UNUSED)
{
    remove_files();
    rmdir(directory);
    g_free(directory);
    return 0;
}

/* A reading that takes a second. */
static void
learn(const char *text)
{
    gint64 began = clock_monotonic();

    fake_clock_advance(1);
    known_store(&known, "list", began, text);
}

static const char *
recall(void)
{
    g_autofree char *text = known_fresh(&known, "list", KNOWN_SECONDS);

    return g_intern_string(text ? text : "nothing");
}

static void
write_file(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);

    assert_true(g_file_set_contents(path, text, -1, NULL));
}

TEST(a_reading_ages_from_its_beginning_whatever_the_wall_clock_does)
{
    assert_string_equal(recall(), "nothing");
    learn("idle");
    fake_clock_step_real(3600);
    fake_clock_advance(KNOWN_SECONDS - 2);
    assert_string_equal(recall(), "idle");
    assert_null(known_fresh(&known, "list", 20));
    fake_clock_step_real(-7200);
    fake_clock_advance(1);
    assert_string_equal(recall(), "nothing");

    g_autofree char *last = known_last(&known, "list");

    assert_string_equal(last, "idle");
}

TEST(only_a_reading_that_began_after_a_change_is_fresh)
{
    learn("before");

    g_autofree char *change = known_begin_change(&known, deadline_in(60));

    assert_string_equal(recall(), "nothing");
    learn("during");
    assert_string_equal(recall(), "nothing");
    known_end_change(&known, change);
    assert_string_equal(recall(), "nothing");
    learn("after");
    assert_string_equal(recall(), "after");
}

TEST(a_slow_reading_brings_no_earlier_state_back)
{
    gint64 began = clock_monotonic();
    g_autofree char *change = known_begin_change(&known, deadline_in(60));

    fake_clock_advance(1);
    known_end_change(&known, change);
    known_store(&known, "list", began, "before");
    assert_string_equal(recall(), "nothing");
    learn("after");
    known_store(&known, "list", began, "before");
    assert_string_equal(recall(), "after");
}

TEST(a_killed_change_is_not_ended_by_another_but_by_time)
{
    g_autofree char *killed = known_begin_change(&known, deadline_in(300));
    g_autofree char *other = known_begin_change(&known, deadline_in(10));

    known_end_change(&known, other);
    fake_clock_advance(300 + KNOWN_AFTERMATH_SECONDS - 1);
    learn("perhaps before");
    assert_string_equal(recall(), "nothing");
    learn("after");
    assert_string_equal(recall(), "after");
}

TEST(a_failed_reading_ends_the_knowledge_and_that_of_slower_readings)
{
    gint64 began = clock_monotonic();

    learn("alive");
    known_forget(&known);
    assert_null(known_last(&known, "list"));
    known_store(&known, "list", began, "alive");
    assert_string_equal(recall(), "nothing");
    learn("alive again");
    assert_string_equal(recall(), "alive again");
}

TEST(a_restart_ends_the_knowledge)
{
    learn("before");
    strcpy(known.source, "second start");
    assert_string_equal(recall(), "nothing");
    learn("after");
    assert_string_equal(recall(), "after");
    strcpy(known.boot, "second boot");
    assert_string_equal(recall(), "nothing");
    strcpy(known.boot, "");
    learn("of an unknown boot");
    assert_string_equal(recall(), "nothing");
}

TEST(the_later_times_of_an_earlier_boot_hold_nothing_up)
{
    fake_clock_advance(1000000);
    learn("before");
    g_free(known_begin_change(&known, deadline_in(60)));
    write_file("change-cut-by-the-crash", "");
    fake_clock_start();
    strcpy(known.boot, "second boot");
    learn("after");
    assert_string_equal(recall(), "after");
    assert_int_equal(remove_files(), 1);
}

TEST(a_damaged_reading_or_one_of_a_later_release_is_not_used)
{
    const char *whole =
        "{\"format\": 1, \"boot\": \"first boot\", \"time\": 1000000, \"source\": \"first start\", \"text\": \"idle\"}";
    g_autoptr(GString) later = g_string_new(whole);

    write_file("reading-list", whole);
    assert_string_equal(recall(), "idle");
    g_string_replace(later, ": 1,", ": 2,", 1);
    write_file("reading-list", later->str);
    assert_string_equal(recall(), "nothing");
    write_file("reading-list", "{\"format\": 1, \"bo");
    assert_string_equal(recall(), "nothing");
}

TEST(a_change_that_cannot_be_noted_drops_the_knowledge)
{
    g_autofree char *draft = g_strdup_printf("%s/draft-%d", directory, getpid());

    learn("before");
    assert_int_equal(g_mkdir_with_parents(draft, 0755), 0);
    g_free(known_begin_change(&known, deadline_in(60)));
    assert_string_equal(recall(), "nothing");
}

TEST(the_notes_of_changes_do_not_pile_up)
{
    for (int i = 0; i < 20; i++) {
        known_forget(&known);
        fake_clock_advance(KNOWN_SECONDS);
    }
    assert_int_equal(remove_files(), 2);
}

TEST(the_partitioners_note_must_name_exactly_the_active_partitions)
{
    g_autoptr(board_t) board =
        board_from_csv("Partition_ID,Num_GPUs,GPU_Module_IDs,Max_NVLinks_per_GPU,Status\n"
                       "1,1,\"1\",0,ACTIVE\n2,1,\"2\",0,INACTIVE\n11,1,\"3\",0,ACTIVE\n",
                       NULL);
    const char *others[] = {NULL, "", "11\n", "1\n2\n", "1\n2\n11\n", "1\n11\n99\n", "1\n1\n"};

    assert_true(partitioner_saved_agrees("11\n1\n", board));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        assert_false(partitioner_saved_agrees(others[i], board));
    }
    board_partition(board, 1)->active = board_partition(board, 11)->active = false;
    assert_true(partitioner_saved_agrees("", board));
    assert_false(partitioner_saved_agrees(NULL, board));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        KNOWN_TEST(a_reading_ages_from_its_beginning_whatever_the_wall_clock_does),
        KNOWN_TEST(only_a_reading_that_began_after_a_change_is_fresh),
        KNOWN_TEST(a_slow_reading_brings_no_earlier_state_back),
        KNOWN_TEST(a_killed_change_is_not_ended_by_another_but_by_time),
        KNOWN_TEST(a_failed_reading_ends_the_knowledge_and_that_of_slower_readings),
        KNOWN_TEST(a_restart_ends_the_knowledge),
        KNOWN_TEST(the_later_times_of_an_earlier_boot_hold_nothing_up),
        KNOWN_TEST(a_damaged_reading_or_one_of_a_later_release_is_not_used),
        KNOWN_TEST(a_change_that_cannot_be_noted_drops_the_knowledge),
        KNOWN_TEST(the_notes_of_changes_do_not_pile_up),
        cmocka_unit_test(the_partitioners_note_must_name_exactly_the_active_partitions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
