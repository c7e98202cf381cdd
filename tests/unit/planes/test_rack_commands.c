/* What operators do with an NVLink domain: its default partition, tenants, servers and adoption. */
#include "unit/planes/rack_scene.h"

TEST(vms_are_refused_until_the_default_partition_is_removed)
{
    fake_nmxc_factory_reset(rack, false);
    assert_contains(refusal_on(cloud.alice, 0, "gb1"), "'onefabric fabric enforce rack1'");
    assert_fails("sync --yes");
    assert_string_equal(verdict_of("rack1 default partition"), "leak");
    assert_fails("status --host rack1-tray00");
    assert_runs("capacity");
    assert_contains(json_text_at(last_row("capacity", "name", "rack1-tray00"), "detail"),
                    "'onefabric fabric enforce'");

    assert_runs("fabric enforce rack1 --dry-run");
    assert_fails("fabric enforce rack1");
    assert_contains(last.complaints->str, "add --yes");
    assert_int_equal(rack_writes(), 0);

    assert_runs("fabric enforce rack1 --yes");
    assert_partitions("");
    assert_runs("status --host rack1-tray00");
    run_on_tray(cloud.alice, 0, "gb1");
    assert_runs("fabric enforce rack1");
    assert_true(json_is_false(json_at(last.json, "default_partition")));
    assert_int_equal(run("fabric enforce rack9 --yes"), STATUS_USAGE);
}

TEST(its_return_is_a_leak_and_its_removal_says_whose_jobs_it_cuts)
{
    assert_runs("wiring remove --host rack1-tray02 --yes");

    int hers = run_on_tray(cloud.alice, 0, "gb1-3")->base.id;
    int his = run_on_tray(cloud.bob, 1, "gb4")->base.id;
    g_autofree char *rows =
        g_strdup_printf("alice %d rack1-tray00 3; bob %d rack1-tray01 1; - - - 4", hers, his);
    g_autofree char *vms = g_strdup_printf("it was used by VM %d, %d", hers, his);

    fake_nmxc_factory_reset(rack, true);
    assert_fails("verify");
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "leak");
    assert_fails("reach alice bob");
    assert_fails("tenant suspend bob");
    assert_contains(last.complaints->str, "is not parked");

    last.answer = 'n';
    assert_fails("fabric enforce rack1");
    assert_string_equal(last_rows("affected", "tenant vm host gpus"), rows);
    assert_int_equal(last.previewed_rows, 3);
    assert_int_equal(fake_nmxc_partition_of(rack, uid_at(0, 1)), FAKE_NMXC_DEFAULT);

    last.answer = 'y';
    assert_runs("fabric enforce rack1");
    assert_partitions("1001: 0.1 0.2 0.3");

    g_autoptr(json_t) records =
        cloud_audit(json_of("{'action': 'setup', 'device': 'rack1 default partition'}"));

    assert_int_equal(json_array_size(records), 1);
    assert_string_equal(json_text_at(json_array_get(records, 0), "detail"), vms);
}

TEST(a_removal_counts_only_if_it_is_read_back)
{
    fake_nmxc_factory_reset(rack, false);
    set_faults((struct fake_nmxc_faults){.loses_write = true});
    assert_fails("fabric enforce rack1 --yes");
    assert_contains(last.complaints->str, "still there");
    set_faults((struct fake_nmxc_faults){.cut_write_at = 1, .cut_after = true});
    assert_runs("fabric enforce rack1 --yes");
    assert_partitions("");
}

static void
join_default(struct fake_machine *host G_GNUC_UNUSED, const char *action G_GNUC_UNUSED,
             void *context G_GNUC_UNUSED)
{
    fake_nmxc_move(rack, uid_at(0, 1), FAKE_NMXC_DEFAULT);
}

TEST(no_more_is_cut_than_was_shown)
{
    fake_nmxc_factory_reset(rack, false);
    fake_nmxc_move(rack, uid_at(0, 1), 0);
    fake_hosts_before_call(join_default, NULL);
    assert_fails("fabric enforce rack1 --yes");
    assert_contains(last.complaints->str, "has joined the default partition");
    assert_int_equal(rack_writes(), 0);
}

TEST(a_tenant_gets_an_id_that_no_domain_has)
{
    int carol = add_user("carol");

    fake_nmxc_create(cloud_add_rack(1), 1003, "theirs", 0, false);
    assert_int_equal(run("tenant create carol --multicast-groups 6"), STATUS_USAGE);
    set_faults((struct fake_nmxc_faults){.down = true});
    assert_unknown("tenant create carol");
    assert_contains(last.complaints->str, "rack1");
    set_faults((struct fake_nmxc_faults){0});

    assert_runs("tenant create carol --planes nvlink --multicast-groups 0");
    assert_int_equal(json_int_at(last.json, "nvlink_partition", 0), 1004);

    struct fake_vm *vm = run_on_tray(carol, 0, "gb1");

    assert_int_equal(fake_nmxc_multicast_limit(rack, 1004), 0);
    assert_runs("tenant list");
    assert_contains(last_csv(), ",NVLINK_PARTITION,");
    assert_runs("tenant show carol");
    assert_string_equal(last_rows("devices", "host kind link"), "rack1-tray00 gpu up");
    assert_fails("tenant delete carol");

    set_faults((struct fake_nmxc_faults){.down = true});
    cloud_halt(vm, "DONE");
    set_faults((struct fake_nmxc_faults){0});
    assert_partitions("1004: 0.1");
    assert_runs("tenant delete carol");
    assert_partitions("");
}

TEST(a_tenant_without_nvlink_is_refused_until_it_is_updated)
{
    int carol = add_user("carol");

    assert_runs("tenant create carol --planes east-west");
    assert_int_equal(run("tenant update carol --multicast-groups 8"), STATUS_USAGE);
    assert_contains(refusal_on(carol, 0, "gb1"), "network: tenant carol has no network for nvlink");
    assert_runs("tenant update carol --planes east-west,nvlink");
    run_on_tray(carol, 0, "gb1");
    assert_partitions("1003: 0.1");
}

TEST(a_suspension_takes_the_gpus_out_and_a_resumption_puts_them_back)
{
    run_on_tray(cloud.alice, 0, "gb1-2");
    run_on_tray(cloud.bob, 0, "gb3");
    assert_runs("tenant suspend alice");
    assert_contains(last.complaints->str, "GPUs of VM 0 have left their NVLink partition and stop");
    assert_partitions("1002: 0.3");
    assert_runs("status --host rack1-tray00");
    assert_contains(refusal_on(cloud.alice, 1, "gb1"), "suspended: ");
    assert_runs("tenant resume alice");
    assert_contains(last.complaints->str, "GPUs of VM 0 are back");
    assert_contains(last.complaints->str, "may need a restart");
    assert_partitions("1001: 0.1 0.2; 1002: 0.3");

    set_faults((struct fake_nmxc_faults){.refuses_write = 3});
    assert_fails("tenant suspend alice");
    assert_contains(last.complaints->str, "is not parked");
}

TEST(a_running_gpu_whose_row_is_gone_is_neither_proved_nor_called_parked)
{
    struct fake_host *tray = cloud_tray(0, 0);

    run_on_tray(cloud.alice, 0, "gb1");
    fake_set(tray->base.template, "ONEFABRIC_NVLINK_GPU", NULL);
    cloud_approve_wiring(tray);
    assert_unknown("reach alice bob");
    assert_fails("tenant suspend alice");
    assert_contains(last.complaints->str, "keeps 0009:01:00.0 of rack1-tray00");
}

static void
refuse_one_write(struct fake_nmxc *which G_GNUC_UNUSED, const char *call, void *writes)
{
    if (g_str_equal(call, "write")) {
        set_faults((struct fake_nmxc_faults){.refuses_write = (*(int *)writes)++ < 2 ? 12 : 0});
    }
}

TEST(a_gpu_that_cannot_leave_keeps_no_other_in)
{
    int writes = 0;

    run_on_tray(cloud.alice, 0, "gb1-3");
    fake_nmxc_before_call(rack, refuse_one_write, &writes);
    assert_fails("tenant suspend alice");
    assert_partitions("1001: 0.1");
}

TEST(maintenance_refuses_starts_and_repairs_nothing)
{
    run_on_tray(cloud.alice, 0, "gb1-2");
    assert_runs("maintenance start --host rack1-tray00");
    assert_contains(refusal_on(cloud.bob, 0, "gb3"), "maintenance: ");
    fake_nmxc_move(rack, uid_at(0, 1), 0);
    assert_runs("sync");
    assert_partitions("1001: 0.2");
    assert_runs("maintenance end --host rack1-tray00");
    assert_runs("sync");
    assert_partitions("1001: 0.1 0.2");
}

TEST(a_bare_metal_tray_follows_its_assignments_and_counts_as_gpus)
{
    make_bare_metal(0);
    make_bare_metal(1);
    assert_runs("tenant update alice --max-gpus 5");
    assert_runs("tenant assign alice --host rack1-tray00");
    assert_fails("tenant assign alice --host rack1-tray01");
    assert_contains(last.complaints->str, "would have 8 GPUs");
    assert_runs("tenant assign alice --host rack1-tray01 --device %s",
                key_at(1, 2) + strlen("GPU "));
    assert_partitions("1001: 0.1 0.2 0.3 0.4 1.2");
    assert_runs("verify");

    fake_clock_advance(3600);
    run("usage --by tenant");
    assert_int_equal(
        (int)json_number_value(json_at(last_row("usage", "tenant", "alice"), "gpu_hours")), 5);

    assert_runs("tenant release alice --host rack1-tray00");
    assert_partitions("1001: 1.2");
}

TEST(a_vms_gpus_count_as_gpus_and_not_as_ports)
{
    run_on_tray(cloud.alice, 0, "gb1-3");
    fake_clock_advance(3600);
    run("usage --by tenant");

    const json_t *row = last_row("usage", "tenant", "alice");

    assert_int_equal((int)json_number_value(json_at(row, "gpu_hours")), 3);
    assert_int_equal((int)json_number_value(json_at(row, "port_hours")), 0);
}

/* A VM that started before its host enforced, in a partition that the operator made. */
static struct fake_vm *
run_by_hand(int uid, int tray, int id)
{
    struct fake_machine *machine = fake_hosts_find(cloud_tray(0, tray)->base.name);

    if (!fake_nmxc_partition_name(rack, id)) {
        fake_nmxc_create(rack, id, id == 7 ? "made \"by\" hand" : "another", 16, true);
    }
    fake_nmxc_move(rack, uid_at(tray, 1), id);
    machine->facts->mode = MODE_OFF;

    struct fake_vm *vm = run_on_tray(uid, tray, "gb1");

    machine->facts->mode = MODE_ENFORCE;
    return vm;
}

TEST(an_adopted_partition_is_used_as_it_is)
{
    int carol = add_user("carol");
    struct fake_nmxc *second = cloud_add_rack(1);
    struct fake_vm *vm = run_by_hand(carol, 0, 7);

    assert_runs("adopt --partition 7 --yes");
    assert_string_equal(last_rows("vrfs", "action tenant partition ports"), "adopt nvlink-7 7 1");
    assert_runs("sync");
    assert_int_equal(rack_writes(), 0);

    struct fake_vm *next = run_on_tray(carol, 1, "gb2");

    assert_partitions("7: 0.1 1.2");
    assert_runs("verify");
    assert_runs("adopt --partition 7");
    assert_string_equal(last_rows("vrfs", "action tenant ports"), "keep nvlink-7 2");
    assert_runs("adopt --partition 7 --user carol");
    assert_int_equal(run("adopt --partition 7 --user bob --yes"), STATUS_FAILED);
    assert_contains(last.complaints->str, "it is tenant nvlink-7's, which has another owner");

    /* The adoption does not extend to a later partition with its id and name. */
    fake_nmxc_create(second, 7, "made \"by\" hand", 0, false);
    assert_false(cloud_boot_on(cloud_vm(carol, "gb1"), cloud_tray(1, 0)));

    cloud_halt(vm, "DONE");
    cloud_halt(next, "DONE");
    run_on_tray(carol, 0, "gb1");
    assert_string_equal(fake_nmxc_partition_name(rack, 7), "onefabric-7");
    assert_int_equal(fake_nmxc_multicast_limit(rack, 7), 16);
}

TEST(a_partition_is_left_if_its_owner_is_in_doubt)
{
    int carol = add_user("carol");

    run_by_hand(carol, 0, 7);
    run_by_hand(add_user("dave"), 1, 7);
    run_by_hand(cloud.alice, 2, 8);
    fake_nmxc_create(rack, 1002, "empty", 0, false);
    assert_int_equal(run("adopt --yes --partition 7"), STATUS_FAILED);
    assert_contains(last_rows("vrfs", "action detail"), "leave VMs of several owners");
    assert_int_equal(run("adopt --yes --partition 8"), STATUS_FAILED);
    assert_contains(last_rows("vrfs", "detail"), "has another NVLink partition");
    assert_int_equal(run("adopt --yes --partition 1002"), STATUS_FAILED);
    assert_contains(last_rows("vrfs", "detail"), "no running VM is in it");
    assert_int_equal(run("adopt --yes --partition 1002 --user carol"), STATUS_FAILED);
    assert_contains(last_rows("vrfs", "detail"), "its id is another tenant's");
    assert_runs("adopt --yes --partition 1002 --user bob");
    assert_string_equal(last_rows("vrfs", "action tenant"), "adopt bob");
    assert_int_equal(run("adopt --partition 9"), STATUS_USAGE);
    assert_int_equal(run("adopt --partition 32766"), STATUS_USAGE);
}

TEST(adopting_a_servers_partition_assigns_its_gpus)
{
    make_bare_metal(0);
    add_user("carol");
    fake_nmxc_create(rack, 7, "", 0, false);
    fake_nmxc_move(rack, uid_at(0, 1), 7);
    fake_nmxc_move(rack, uid_at(0, 2), 7);
    assert_runs("adopt --partition 7 --user carol --yes");
    assert_runs("sync");
    assert_partitions("7: 0.1 0.2");
    assert_runs("tenant show nvlink-7");
    assert_int_equal(json_int_at(last.json, "assignments", 0), 2);
}

#define TRAYS "--host rack1-tray00 --host rack1-tray01 --host rack1-tray02"

static const char *
status_detail(const char *host)
{
    return json_text_at(last_row("hosts", "name", host), "detail");
}

TEST(status_and_why_see_a_leak_from_both_of_its_ends)
{
    run_on_tray(cloud.alice, 0, "gb1-2");
    run_on_tray(cloud.bob, 1, "gb1");
    assert_runs("status --csv " TRAYS);
    assert_contains(last_csv(), ",PARTITIONS,PORTS,DETAIL,GPUS\n");
    assert_contains(last_csv(), ",1001 (VM 0),,,2 of 4 held\n");
    assert_runs("why 0");

    fake_nmxc_move(rack, uid_at(1, 1), 1001);
    assert_fails("status --host rack1-tray00");
    assert_contains(status_detail("rack1-tray00"), "1 GPU(s) that tenant alice does not hold");
    assert_fails("status --host rack1-tray01");
    assert_contains(status_detail("rack1-tray01"), "VM 1 has it, but it is in partition 1001");
    assert_runs("status --host rack1-tray02");
    assert_fails("why 0");
    assert_fails("why 1");

    fake_nmxc_move(rack, uid_at(1, 1), 0);
    assert_runs("why 0");
    assert_fails("status " TRAYS);
    assert_contains(status_detail("rack1-tray01"), "in no partition");

    assert_runs("sync");
    fake_nmxc_move(rack, uid_at(2, 1), 1001);
    assert_fails("status --host rack1-tray02");
    assert_contains(status_detail("rack1-tray02"), "no running VM has it");
    assert_fails("why 0");
    assert_runs("why 1");

    fake_nmxc_factory_reset(rack, false);
    fake_nmxc_create(rack, 1001, "onefabric-1001", 0, false);
    fake_nmxc_move(rack, uid_at(0, 1), 1001);
    fake_nmxc_move(rack, uid_at(0, 2), 1001);
    assert_fails("why 0");
    assert_contains(json_text_at(last.json, "detail"), "'onefabric fabric enforce rack1'");
    assert_fails("status --host rack1-tray00");
}

TEST(status_asks_the_controller_itself)
{
    assert_runs("status " TRAYS);
    fake_nmxc_set_health(rack, uid_at(0, 2), 3);
    fake_nmxc_replace_tray(rack, 1);
    assert_fails("status " TRAYS);
    assert_contains(status_detail("rack1-tray00"), "no NVLink");
    assert_contains(status_detail("rack1-tray01"), "its tray was replaced");
    assert_null(status_detail("rack1-tray02"));
    set_faults((struct fake_nmxc_faults){.down = true});
    assert_unknown("status --host rack1-tray02");
    assert_contains(status_detail("rack1-tray02"), "rack1");
}

TEST(an_idle_tray_without_wiring_is_not_well)
{
    assert_runs("verify");
    assert_runs("wiring remove --host rack1-tray02 --yes");
    assert_unknown("verify");
    assert_unknown("status --csv " TRAYS);
    assert_contains(status_detail("rack1-tray02"), "'onefabric wiring import'");
    assert_contains(last_csv(), ",not wired\n");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACK_TEST(vms_are_refused_until_the_default_partition_is_removed),
        RACK_TEST(its_return_is_a_leak_and_its_removal_says_whose_jobs_it_cuts),
        RACK_TEST(status_and_why_see_a_leak_from_both_of_its_ends),
        RACK_TEST(status_asks_the_controller_itself),
        RACK_TEST(an_idle_tray_without_wiring_is_not_well),
        RACK_TEST(a_removal_counts_only_if_it_is_read_back),
        RACK_TEST(no_more_is_cut_than_was_shown),
        RACK_TEST(a_tenant_gets_an_id_that_no_domain_has),
        RACK_TEST(a_tenant_without_nvlink_is_refused_until_it_is_updated),
        RACK_TEST(a_suspension_takes_the_gpus_out_and_a_resumption_puts_them_back),
        RACK_TEST(a_running_gpu_whose_row_is_gone_is_neither_proved_nor_called_parked),
        RACK_TEST(a_gpu_that_cannot_leave_keeps_no_other_in),
        RACK_TEST(maintenance_refuses_starts_and_repairs_nothing),
        RACK_TEST(a_bare_metal_tray_follows_its_assignments_and_counts_as_gpus),
        RACK_TEST(a_vms_gpus_count_as_gpus_and_not_as_ports),
        RACK_TEST(an_adopted_partition_is_used_as_it_is),
        RACK_TEST(a_partition_is_left_if_its_owner_is_in_doubt),
        RACK_TEST(adopting_a_servers_partition_assigns_its_gpus),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
