/* Placement avoids the links that the daemon has found dead or sick. */
#include "unit/placement/unfit_links.h"

#include "unit/support.h"

#include "planes/unfit_links.h"
#include "unit/placement/scheduler.h"
#include "util/each.h"
#include "util/text.h"
#include "watch/links.h"

#define FOUR_NICS NIC_ENTRY NIC_ENTRY NIC_ENTRY NIC_ENTRY
#define JOB_OF_TWO "ONEFABRIC_JOB=\"train\"\nONEFABRIC_JOB_SIZE=\"2\"\n"
#define HOUR 3600

/* As the daemon does in each period. */
static void
read_links(void)
{
    struct link_watch *watch = link_watch_new(cloud.settings);

    fake_clock_advance(cloud.settings->link_interval);
    link_watch_begin(watch);
    while (link_watch_step(watch, 100)) {
    }
    link_watch_free(watch);
}

static void
hold_down(int host, int nic)
{
    fake_leaf_hold_down(cloud.leaves[nic % 2], cloud_port_name(host, nic), "linkflap");
}

static void
set_cable(int host, int nic, bool plugged)
{
    fake_leaf_set_cable(cloud.leaves[nic % 2], cloud_port_name(host, nic), plugged);
}

/* The cable is out for so many readings under a VM, which then ends. */
static void
lose_under_vm(int host, int nic, int readings)
{
    g_autofree char *devices = g_strdup_printf("nic%d", nic);
    struct fake_vm *vm = cloud_run(cloud.bob, host, devices);

    set_cable(host, nic, false);
    for (int i = 0; i < readings; i++) {
        read_links();
    }
    cloud_halt(vm, "DONE");
    read_links();
}

static void
make_sick(int host, int nic)
{
    read_links();
    fake_leaf_count(cloud.leaves[nic % 2], cloud_port_name(host, nic), "fcs", 1000);
    read_links();
}

/* Such as "gpu01 swp1s0 dead". */
static const char *
unfit(void)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    must("unfit list");
    json_array_foreach (json_at(last_result(), "links"), index, row) {
        g_autofree char *item = g_strjoin(" ", json_text_at(row, "host"), json_text_at(row, "port"),
                                          json_text_at(row, "health"), NULL);

        text_append_item(text, ", ", item);
    }
    return g_intern_string(text->str);
}

static const char *
place(int gpus, const char *more)
{
    struct fake_vm *vm = request(cloud.alice, gpus, more);

    schedule();
    run_hooks();
    return locate(vm);
}

static int
nics_in_capacity(void)
{
    must("capacity");

    const json_t *rows = json_at(last_result(), "capacity");

    return json_int_at(json_array_get(rows, json_array_size(rows) - 1), "nics", -1);
}

TEST(a_healthy_cloud_has_no_unfit_link)
{
    cloud_run(cloud.bob, 1, "nic0");
    read_links();
    read_links();
    assert_string_equal(unfit(), "");
    must("status");
    assert_null(json_at(last_result(), "links"));
    assert_string_equal(place(1, NIC_ENTRY), "gpu01 RUNNING g1 n0");
}

TEST(a_port_in_protodown_is_not_offered_and_no_leaf_is_asked_for_that)
{
    hold_down(0, 0);
    read_links();
    assert_int_equal(nics_in_capacity(), 11);

    int calls = fake_leaf_counts(cloud.leaves[0]).calls;

    assert_string_equal(unfit(), "gpu01 swp1s0 dead");
    must("status");
    assert_int_equal(json_int_at(last_result(), "links/dead", 0), 1);
    must("status --host gpu02");
    assert_null(json_at(last_result(), "links"));
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).calls, calls);
    assert_string_equal(place(1, NIC_ENTRY), "gpu01 RUNNING g1 n1");
    assert_int_equal(operate("unfit clear --host gpu01"), STATUS_FAILED);
    assert_string_equal(unfit(), "gpu01 swp1s0 dead");

    cloud_configure("link_watch = off");
    assert_string_equal(unfit(), "");
}

static void
set_only_module(const char *cage)
{
    fake_leaf_set_state(cloud.leaves[0], "platform/transceiver",
                        json_pack("{s:o}", cage, fake_leaf_optical_module()));
}

TEST(a_parked_port_is_dead_while_its_cage_is_empty)
{
    set_only_module("swp1");
    read_links();
    set_only_module("swp2");
    read_links();
    assert_string_equal(unfit(), "gpu01 swp1s0 dead, gpu01 swp1s1 dead");
    fake_leaf_set_state(cloud.leaves[0], "platform/transceiver",
                        json_pack("{s:o, s:o}", "swp1", fake_leaf_optical_module(), "swp2",
                                  fake_leaf_optical_module()));
    read_links();
    assert_string_equal(unfit(), "");
}

TEST(a_vm_is_repinned_off_a_dead_link_on_a_host_that_cannot_be_narrowed)
{
    cloud.machines[0]->monitor = NULL;
    hold_down(0, 0);
    read_links();
    assert_string_equal(place(1, NIC_ENTRY), "gpu01 RUNNING g1 n1");
}

TEST(a_vm_that_needs_a_dead_link_waits_and_says_why)
{
    cloud_run(cloud.bob, 1, "nic0");
    cloud_run(cloud.bob, 2, "nic0");
    lose_under_vm(0, 3, 2);

    struct fake_vm *vm = request(cloud.alice, 1, FOUR_NICS);

    schedule();
    assert_contains(message_for(vm), "the link of a free NIC is dead");
    operate("why %d", vm->base.id);
    assert_contains(json_text_at(last_result(), "reason"), "the link of a free NIC is dead");

    must_fail(STATUS_USAGE, "give --host", "unfit clear");
    must_fail(STATUS_USAGE, "no wired device", "unfit clear --host gpu01 --device 0000:99:00.0");
    must("unfit clear --host gpu01 --device 0000:18:00.0");
    assert_string_equal(unfit(), "gpu01 swp1s1 dead");
    must("unfit clear --host gpu01 --device 0000:1b:00.0");
    assert_int_equal(json_int_at(last_result(), "cleared", 0), 1);
    read_links();
    assert_string_equal(unfit(), "");
    schedule();
    assert_string_equal(locate(vm), "gpu01 RUNNING g1 n0 n1 n2 n3");
}

TEST(a_loss_under_a_vm_is_dead_for_an_hour_and_sick_until_it_has_link)
{
    lose_under_vm(0, 0, 2);
    assert_string_equal(unfit(), "gpu01 swp1s0 dead");
    assert_contains(json_text_at(json_array_get(json_at(last_result(), "links"), 0), "reason"),
                    "under VM 0, and is not offered for another 58 min");
    fake_clock_advance(HOUR);
    read_links();
    assert_string_equal(unfit(), "gpu01 swp1s0 sick");
    set_cable(0, 0, true);
    read_links();
    assert_string_equal(unfit(), "gpu01 swp1s0 sick");
    cloud_run(cloud.bob, 0, "nic0");
    read_links();
    assert_string_equal(unfit(), "");
}

TEST(a_guest_that_shuts_down_and_a_maintenance_leave_no_mark)
{
    lose_under_vm(0, 0, 1);
    assert_string_equal(unfit(), "");

    struct fake_vm *vm = cloud_run(cloud.bob, 1, "nic0");

    must("maintenance start --host gpu02");
    set_cable(1, 0, false);
    read_links();
    read_links();
    cloud_halt(vm, "DONE");
    must("maintenance end --host gpu02");
    must("sync --yes");
    read_links();
    assert_string_equal(unfit(), "");
}

TEST(an_old_reading_keeps_no_link_out_of_service)
{
    hold_down(0, 0);
    read_links();
    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.down = true});
    read_links();
    assert_string_equal(unfit(), "gpu01 swp1s0 dead");
    fake_clock_advance(link_reading_lifetime(cloud.settings));
    read_links();
    assert_string_equal(unfit(), "gpu01 swp1s0 sick");
    fake_clock_advance(24 * HOUR);
    assert_string_equal(unfit(), "");
}

TEST(a_sick_link_is_offered_last)
{
    make_sick(0, 0);
    assert_int_equal(nics_in_capacity(), 12);
    assert_string_equal(place(1, NIC_ENTRY NIC_ENTRY NIC_ENTRY), "gpu01 RUNNING g1 n1 n2 n3");
    assert_string_equal(place(1, FOUR_NICS), "gpu02 RUNNING g1 n0 n1 n2 n3");
    assert_contains(place(1, NIC_ENTRY), "gpu03 RUNNING");
    assert_contains(place(1, NIC_ENTRY NIC_ENTRY NIC_ENTRY), "gpu03 RUNNING");
    assert_contains(place(1, NIC_ENTRY), "gpu01 RUNNING");
}

TEST(a_job_avoids_the_host_with_a_sick_link)
{
    make_sick(0, 2);

    struct fake_vm *first = request(cloud.alice, 8, FOUR_NICS JOB_OF_TWO);
    struct fake_vm *second = request(cloud.alice, 8, FOUR_NICS JOB_OF_TWO);

    schedule();
    assert_contains(locate(first), "gpu02 RUNNING");
    assert_contains(locate(second), "gpu03 RUNNING");
}

TEST(a_nic_with_one_dead_plane_is_not_offered_unless_that_plane_is_in_maintenance)
{
    hold_down(0, 1);
    read_links();
    assert_int_equal(nics_in_capacity(), 10);
    assert_string_equal(place(1, NIC_ENTRY NIC_ENTRY), "gpu01 RUNNING g1 n1.0 n1.1");
    must("maintenance start --plane 1");
    assert_contains(place(1, NIC_ENTRY NIC_ENTRY), "gpu01 RUNNING");
}

TEST(the_other_plane_of_a_dead_link_is_not_offered_alone)
{
    cloud.hosts[1]->state = cloud.hosts[2]->state = FAKE_HOST_DISABLED;
    hold_down(0, 0);
    read_links();
    assert_contains(place(1, NIC_ENTRY), "n1.0");
    assert_contains(place(1, NIC_ENTRY), "n1.1");
    must("maintenance start --plane 1");

    struct fake_vm *vm = request(cloud.alice, 1, NIC_ENTRY);

    schedule();
    assert_contains(message_for(vm), "the link of a free NIC is dead");
}

int
run_unfit_link_tests(void)
{
    const struct CMUnitTest tests[] = {
        SCHEDULER_TEST(a_healthy_cloud_has_no_unfit_link),
        SCHEDULER_TEST(a_port_in_protodown_is_not_offered_and_no_leaf_is_asked_for_that),
        SCHEDULER_TEST(a_parked_port_is_dead_while_its_cage_is_empty),
        SCHEDULER_TEST(a_vm_is_repinned_off_a_dead_link_on_a_host_that_cannot_be_narrowed),
        SCHEDULER_TEST(a_vm_that_needs_a_dead_link_waits_and_says_why),
        SCHEDULER_TEST(a_loss_under_a_vm_is_dead_for_an_hour_and_sick_until_it_has_link),
        SCHEDULER_TEST(a_guest_that_shuts_down_and_a_maintenance_leave_no_mark),
        SCHEDULER_TEST(an_old_reading_keeps_no_link_out_of_service),
        SCHEDULER_TEST(a_sick_link_is_offered_last),
        SCHEDULER_TEST(a_job_avoids_the_host_with_a_sick_link),
        cmocka_unit_test_setup_teardown(
            a_nic_with_one_dead_plane_is_not_offered_unless_that_plane_is_in_maintenance,
            scheduler_setup_planes, scheduler_teardown),
        PLANES_TEST(the_other_plane_of_a_dead_link_is_not_offered_alone),
    };

    return cmocka_run_group_tests_name("unfit links", tests, NULL, NULL);
}
