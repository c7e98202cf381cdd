/* The real clock is set back or forward, and what waits or ages goes on as if it had not been. */
#include "unit/jobs/steps.h"

#include "planes/ethernet/failures.h"
#include "remote/starts.h"
#include "util/stamp.h"

#define MINUTE 60
#define HOUR 3600
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

static const int steps[] = {-10, -10 * MINUTE, -DAY, -5 * YEAR, 10 * MINUTE, DAY, 5 * YEAR, 0};

TEST(a_stamp_ages_by_the_time_that_passes)
{
    for (const int *step = steps; *step; step++) {
        g_autoptr(json_t) record = json_object();

        stamp_set(record, "time");
        fake_clock_advance(20);
        assert_false(stamp_shows_clock_step(record));
        fake_clock_step_real(*step);
        assert_int_equal(stamp_age(record, "time"), 20);
        assert_int_equal(stamp_shows_clock_step(record), ABS(*step) > MINUTE);
        fake_clock_step_real(-*step);
    }
}

TEST(a_record_of_another_boot_or_release_goes_by_its_time_and_is_never_young_for_long)
{
    g_autoptr(json_t) rebooted = json_object();
    g_autoptr(json_t) former = json_pack("{s:I}", "time", (json_int_t)clock_seconds());

    stamp_set(rebooted, "time");
    json_put(rebooted, "clock/boot", json_string("another"));
    fake_clock_step_real(HOUR);
    assert_int_equal(stamp_age(rebooted, "time"), HOUR);
    assert_int_equal(stamp_age(former, "time"), HOUR);
    assert_false(stamp_shows_clock_step(rebooted));
    fake_clock_step_real(-DAY);
    assert_int_equal(stamp_age(rebooted, "time"), STAMP_VERY_OLD);
    assert_int_equal(stamp_age(former, "time"), STAMP_VERY_OLD);
    assert_int_equal(stamp_age(NULL, "time"), STAMP_VERY_OLD);
}

TEST(a_failed_leaf_is_off_offer_for_its_minute)
{
    for (const int *step = steps; *step; step++) {
        leaf_failure_record("192.0.2.21");
        fake_clock_advance(MINUTE - 1);
        fake_clock_step_real(*step);
        assert_true(leaf_failure_keeps_off_offer("192.0.2.21"));
        fake_clock_advance(1);
        assert_false(leaf_failure_keeps_off_offer("192.0.2.21"));
        leaf_failure_clear("192.0.2.21");
        fake_clock_step_real(-*step);
    }
}

TEST(an_open_breaker_refuses_no_boot_beyond_its_time)
{
    cloud_add_fabric(FAKE_UFM);
    fake_fabric_write_config(cloud.fabric, "breaker_time = 900");
    cloud_configure("");
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.ufm_status = 503});
    run("verify --host 0");
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){0});
    assert_int_equal(run("status"), STATUS_UNKNOWN);
    fake_clock_advance(900);
    fake_clock_step_real(-10 * MINUTE);
    assert_true(cloud_boot(cloud_vm(cloud.alice, "hca0"), 0));
}

static const char *
links_of_alice(void)
{
    run("tenant show alice");
    return last_rows("devices", "link");
}

TEST(an_old_inventory_does_not_become_fresh)
{
    cloud_add_fabric(FAKE_UFM);
    cloud_run(cloud.alice, 0, "hca0");
    assert_string_equal(links_of_alice(), "up");
    fake_fabric_set_link(cloud.fabric, CLOUD_GUID(0, 0), false);
    fake_clock_advance(20 * MINUTE);
    fake_clock_step_real(-10 * MINUTE);
    assert_string_equal(links_of_alice(), "down");
}

static bool
has_start(const char *directory, int vm_id)
{
    g_autoptr(GArray) vm_ids = g_array_new(FALSE, FALSE, sizeof(int));

    starts_list(directory, vm_ids);
    return ints_have(vm_ids, vm_id);
}

TEST(the_note_of_a_start_lasts_for_a_day)
{
    g_autofree char *directory = g_build_filename(cloud.directory, "starts", NULL);

    for (const int *step = steps; *step; step++) {
        starts_note(directory, 1);
        fake_clock_step_real(*step);
        fake_clock_advance(DAY);
        starts_note(directory, 2);
        assert_true(has_start(directory, 1));
        fake_clock_advance(1);
        starts_note(directory, 2);
        assert_false(has_start(directory, 1));
        fake_clock_step_real(-*step);
    }
}

static bool
usage_is_estimated(void)
{
    run("usage --since 2026-03-01T12:00:00Z");
    return strstr(last.complaints->str, "the clock was set") != NULL;
}

/* Its VM seems to have run for a day longer than it has. */
TEST(usage_across_a_step_of_the_clock_is_only_an_estimate)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4");

    fake_clock_advance(HOUR);
    assert_false(usage_is_estimated());
    fake_clock_step_real(DAY);
    assert_true(usage_is_estimated());
    assert_runs("sync");
    assert_true(usage_is_estimated());
    cloud_halt(vm, "POWEROFF");
    assert_true(usage_is_estimated());
    assert_false(json_is_true(json_at(last.json, "complete")));
    fake_clock_advance(HOUR);
    assert_runs("usage --since 2026-03-02T13:30:00Z");
}

TEST(a_leaf_that_is_back_is_asked_again_in_time)
{
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});
    assert_int_equal(run("capacity --fit 1x1+4"), STATUS_FAILED);
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){0});
    fake_clock_advance(10 * MINUTE + 10);
    fake_clock_step_real(-10 * MINUTE);
    assert_runs("capacity --fit 1x1+4");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_stamp_ages_by_the_time_that_passes),
        JOB_TEST(a_record_of_another_boot_or_release_goes_by_its_time_and_is_never_young_for_long),
        JOB_TEST(a_failed_leaf_is_off_offer_for_its_minute),
        JOB_TEST(an_open_breaker_refuses_no_boot_beyond_its_time),
        JOB_TEST(an_old_inventory_does_not_become_fresh),
        JOB_TEST(the_note_of_a_start_lasts_for_a_day),
        JOB_TEST(usage_across_a_step_of_the_clock_is_only_an_estimate),
        JOB_TEST(a_leaf_that_is_back_is_asked_again_in_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
