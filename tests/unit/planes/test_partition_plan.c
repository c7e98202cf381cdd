/* Which partitions change, on an H100 board. */
#include "planes/nvswitch/plan.h"
#include "unit/support.h"

static struct board *
h100(void)
{
    static const modules_t sets[] = {0x1fe, 0x1e, 0x1e0, 0xa, 0x14, 0xa0, 0x140, 2,
                                     4,     8,    16,    32,  64,   128,  256};
    struct board *board = board_new();

    for (int id = 0; id < (int)G_N_ELEMENTS(sets); id++) {
        struct partition partition = {.id = id, .modules = sets[id]};

        g_array_append_val(board->partitions, partition);
    }
    for (int module = 1; module <= 8; module++) {
        board->map.mapped |= MODULE_BIT(module);
        board->map.addresses[module] = GPU(module);
    }
    return board;
}

static struct vm *
add_vm(struct snapshot *world, int id, int lcm_state, modules_t modules)
{
    struct vm *vm = world_add_vm(world, id, NOBODY, lcm_state);

    for (int module = 1; module <= 8; module++) {
        if (modules & MODULE_BIT(module)) {
            world_give(world, vm, GPU(module));
        }
    }
    if (lcm_state == LCM_RUNNING) {
        world_run(world, vm);
    }
    return vm;
}

/* Applies the plan, and returns it like "-0 +1", followed by the detail of each fault left. */
static char *
converge(struct board *board, struct snapshot *world, struct trigger trigger,
         enum activation activation)
{
    g_autoptr(GPtrArray) wants = desired_compute(world, trigger, "");
    g_autoptr(GPtrArray) report = report_new();
    g_autoptr(GArray) changes = partition_plan(
        board, &(struct target){.snapshot = world, .wants = wants, .may_write = true}, activation,
        report);
    GString *text = g_string_new(NULL);

    FOR_EACH_VALUE (struct partition_change, change, changes) {
        FOR_EACH_VALUE (struct partition, other, board->partitions) {
            assert_false(change->activate && other->active && other->modules & change->modules);
        }
        board_partition(board, change->id)->active = change->activate;
        g_string_append_printf(text, "%c%d ", change->activate ? '+' : '-', change->id);
    }
    FOR_EACH (struct finding, finding, report) {
        if (finding->outcome == OUTCOME_NONE && finding_status(finding) != STATUS_OK) {
            g_string_append(text, finding->detail);
        }
    }
    return g_strchomp(g_string_free(text, FALSE));
}

static void
expect(struct board *board, struct snapshot *world, struct trigger trigger,
       enum activation activation, const char *part)
{
    g_autofree char *plan = converge(board, world, trigger, activation);

    if (strchr("+-", *part)) {
        assert_string_equal(plan, part);
    } else {
        assert_contains(plan, part);
    }
}

#define START(id) ((struct trigger){EVENT_START, id})
#define PERIODIC ((struct trigger){EVENT_NONE, -1})

TEST(stale_partitions_make_way_first)
{
    g_autoptr(board_t) board = h100();
    g_autoptr(snapshot_t) world = world_new();

    board_partition(board, 3)->active = board_partition(board, 14)->active = true;
    add_vm(world, 1, LCM_BOOT, 0x1e);
    expect(board, world, START(1), ACTIVATION_AUTO, "-3 +1");
    expect(board, world, START(1), ACTIVATION_AUTO, "");
    expect(board, world, PERIODIC, ACTIVATION_AUTO, "-14");
}

TEST(gpus_that_form_no_partition_are_told_which_would)
{
    g_autoptr(board_t) board = h100();
    g_autoptr(snapshot_t) world = world_new();

    add_vm(world, 1, LCM_BOOT, MODULE_BIT(5) | MODULE_BIT(8));
    add_vm(world, 2, LCM_BOOT, 0xe);
    expect(board, world, START(1), ACTIVATION_AUTO,
           "0000:85:00.0 0000:87:00.0 (partition 5), or 0000:86:00.0 0000:88:00.0 (partition 6)");
    expect(board, world, START(2), ACTIVATION_AUTO,
           "no NVSwitch partition has 3 GPUs; ask for one of these numbers: 1 2 4 8");
}

TEST(what_was_activated_by_hand_stays_and_comes_back)
{
    g_autoptr(board_t) board = h100();
    g_autoptr(snapshot_t) world = world_new();

    board_partition(board, 1)->by_hand = true;
    expect(board, world, PERIODIC, ACTIVATION_AUTO, "+1");
    expect(board, world, PERIODIC, ACTIVATION_AUTO, "");
    add_vm(world, 1, LCM_BOOT, 0xa);
    expect(board, world, START(1), ACTIVATION_AUTO, "partition 1, which was activated by hand");
}

TEST(manual_activation_changes_nothing)
{
    g_autoptr(board_t) board = h100();
    g_autoptr(snapshot_t) world = world_new();

    add_vm(world, 1, LCM_BOOT, 0x1e);
    expect(board, world, START(1), ACTIVATION_MANUAL, "run 'onefabric activate 1 --host 0'");
    board_partition(board, 1)->active = board_partition(board, 2)->active = true;
    expect(board, world, PERIODIC, ACTIVATION_MANUAL, "");
}

TEST(a_partition_that_joins_two_running_vms_is_reported_and_not_cut)
{
    g_autoptr(board_t) board = h100();
    g_autoptr(snapshot_t) world = world_new();

    board_partition(board, 0)->active = true;
    add_vm(world, 1, LCM_RUNNING, 0x1e);
    add_vm(world, 2, LCM_RUNNING, 0x1e0);
    expect(board, world, PERIODIC, ACTIVATION_AUTO, "joins GPUs of domain one-1 with others");
    assert_true(board_partition(board, 0)->active);
}

TEST(a_stray_partition_under_a_running_vm_is_reported_and_not_cut)
{
    g_autoptr(board_t) board = h100();
    g_autoptr(snapshot_t) world = world_new();

    board_partition(board, 14)->active = true;
    add_vm(world, 1, LCM_RUNNING, 0x1e0);
    expect(board, world, PERIODIC, ACTIVATION_AUTO, "partition 14, which is in use; stop its VM");
    assert_true(board_partition(board, 14)->active);
}

TEST(any_board_converges_in_one_run_without_cutting_a_running_vm)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 2000; round++) {
        g_autoptr(board_t) board = h100();
        g_autoptr(snapshot_t) world = world_new();
        modules_t taken = 0;
        modules_t active = 0;
        unsigned expected = 0;

        for (int id = 0; id < 12; id++) {
            struct partition *partition = board_partition(board, g_rand_int_range(random, 0, 15));
            bool runs = g_rand_boolean(random) && !(partition->modules & active);

            if (id % 2 && !(partition->modules & taken)) {
                add_vm(world, id, runs ? LCM_RUNNING : LCM_BOOT, partition->modules);
                taken |= partition->modules;
                expected |= 1U << partition->id;
                partition->active |= runs;
            } else if (!(partition->modules & active)) {
                partition->active = true;
            }
            active |= partition->active ? partition->modules : 0;
        }
        g_free(converge(board, world, PERIODIC, ACTIVATION_AUTO));
        FOR_EACH_VALUE (struct partition, partition, board->partitions) {
            assert_int_equal(partition->active, expected >> partition->id & 1);
        }
        expect(board, world, PERIODIC, ACTIVATION_AUTO, "");
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stale_partitions_make_way_first),
        cmocka_unit_test(gpus_that_form_no_partition_are_told_which_would),
        cmocka_unit_test(what_was_activated_by_hand_stays_and_comes_back),
        cmocka_unit_test(manual_activation_changes_nothing),
        cmocka_unit_test(a_partition_that_joins_two_running_vms_is_reported_and_not_cut),
        cmocka_unit_test(a_stray_partition_under_a_running_vm_is_reported_and_not_cut),
        cmocka_unit_test(any_board_converges_in_one_run_without_cutting_a_running_vm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
