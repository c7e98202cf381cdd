/* Whole transactions on a host's NVSwitch partitions. */
#include "unit/planes/findings.h"

TEST(gpus_that_form_no_partition_are_told_which_would)
{
    cloud_configure("placement = off\n");
    assert_contains(refusal(cloud.alice, "gpu5 gpu8 nic0"),
                    "0000:85:00.0 0000:87:00.0 (partition 5)");
    assert_contains(refusal(cloud.alice, "gpu1-3"), "ask for one of these numbers: 1 2 4 8");
    assert_fabric("");
}

TEST(a_dead_fabric_manager_refuses_gpus_and_nothing_else)
{
    cloud.machines[0]->fabric_manager_down = "the Service VM is not running";
    assert_contains(refusal(cloud.alice, "gpu1-4 nic0"), "the Service VM is not running");
    assert_fabric("");
    cloud_run(cloud.alice, 0, "nic0");
    assert_fabric("gpu01: nic0=alice");
}

TEST(manual_activation_waits_for_the_operator)
{
    cloud_configure("activation = manual\n");
    assert_contains(refusal(cloud.alice, "gpu1-4"), "onefabric activate 1 --host 0");
    assert_runs("activate 1 --host gpu01");
    cloud_halt(cloud_run(cloud.alice, 0, "gpu1-4"), "DONE");
    assert_fabric("gpu01: p1");
}

TEST(a_partition_activated_by_hand_stays_until_deactivated_by_hand)
{
    assert_runs("activate 1 --host 0");
    cloud_halt(cloud_run(cloud.alice, 0, "gpu1-4"), "DONE");
    assert_runs("sync --host 0");
    assert_fabric("gpu01: p1");
    assert_contains(refusal(cloud.bob, "gpu1 gpu3"), "activated by hand");
    assert_runs("deactivate 1 --host 0");
    assert_runs("sync --host 0");
    assert_fabric("");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSACTION_TEST(gpus_that_form_no_partition_are_told_which_would),
        TRANSACTION_TEST(a_dead_fabric_manager_refuses_gpus_and_nothing_else),
        TRANSACTION_TEST(manual_activation_waits_for_the_operator),
        TRANSACTION_TEST(a_partition_activated_by_hand_stays_until_deactivated_by_hand),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
