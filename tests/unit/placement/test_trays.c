/* VMs and jobs on the trays of racks, with the real gate. */
#include "unit/support.h"

#include "unit/placement/scheduler.h"
#include "util/text.h"

#define JOB_OF(size) "ONEFABRIC_JOB=\"train\"\nONEFABRIC_JOB_SIZE=\"" #size "\"\n"
#define NO_NVLINK 3
#define A_MINUTE 60

static struct fake_vm *
ask(int uid, int gpus, const char *more)
{
    g_autoptr(GString) text = g_string_new(more);

    for (int i = 0; i < gpus; i++) {
        g_string_append(text, "PCI=[VENDOR=\"10de\",DEVICE=\"2941\"]\n");
    }
    return request(uid, 0, text->str);
}

/* Each for a whole tray. */
static void
ask_all(struct fake_vm **vms, int count, int uid, const char *more)
{
    for (int i = 0; i < count; i++) {
        vms[i] = ask(uid, 4, more);
    }
}

static struct fake_vm *
occupy(int uid, int rack, int tray)
{
    return cloud_run_on(uid, cloud_tray(rack, tray), "gb1-4");
}

static void
end(const struct fake_vm *vm)
{
    act(vm, "terminate-hard");
    run_hooks();
}

/* Its tray and the modules of its GPUs, as "rack1-tray00 21"; or its condition unless it runs.
 * oned lists a tray's modules in the order 2, 1, 4, 3. */
static const char *
where(const struct fake_vm *vm)
{
    if (!fake_vm_is(vm, "RUNNING")) {
        return fake_vm_condition(vm);
    }

    g_autoptr(GString) text = g_string_new(fake_vm_host(vm)->base.name);

    g_string_append_c(text, ' ');
    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        pci_address_t address = 0;

        assert_true(pci_parse(fake_get(entry, "ADDRESS"), &address));
        for (int module = 1; module <= FAKE_NMXC_MODULES; module++) {
            if (cloud_tray_gpu(module) == address) {
                g_string_append_printf(text, "%d", module);
            }
        }
    }
    return g_intern_string(text->str);
}

/* The number of each VM's rack, or a dash: "11-2". */
static const char *
racks_of(struct fake_vm *const *vms, int count)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (int i = 0; i < count; i++) {
        const char *place = where(vms[i]);

        g_string_append_c(text, g_str_has_prefix(place, "rack") ? place[strlen("rack")] : '-');
    }
    return g_intern_string(text->str);
}

/* The scheduler and 'why' both say so. */
static void
assert_waits(const struct fake_vm *vm, const char *kind, const char *reason)
{
    g_autofree char *message = g_strdup_printf("%s: %s", kind, reason);

    assert_string_equal(where(vm), "PENDING");
    assert_contains(message_for(vm), message);
    assert_int_equal(operate("why %d", vm->base.id), STATUS_FAILED);
    assert_string_equal(json_text_at(last_result(), "kind"), kind);
    assert_contains(json_text_at(last_result(), "reason"), reason);
}

static const json_t *
capacity_row(const char *scope, const char *name)
{
    const json_t *rows = json_at(last_result(), "capacity");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (g_str_equal(json_text_at(row, "scope"), scope) &&
            g_strcmp0(json_text_at(row, "name"), name) == 0) {
            return row;
        }
    }
    assert_string_equal(scope, "a scope that has such a row");
    return NULL;
}

static void
assert_largest(const char *scope, const char *name, int gpus, const char *island)
{
    assert_int_equal(json_int_at(capacity_row(scope, name), "largest_island", -1), gpus);
    assert_string_equal(json_text_at(capacity_row(scope, name), "island"), island);
}

static void
break_gpu(struct fake_nmxc *rack, int tray, int module)
{
    fake_nmxc_set_health(rack, fake_nmxc_uid(rack, tray, module), NO_NVLINK);
}

/* 'capacity --fit' names no model of GPU. */
static void
disable_boards(void)
{
    for (int i = 0; i < CLOUD_HOSTS; i++) {
        cloud.hosts[i]->state = FAKE_HOST_DISABLED;
    }
}

TEST(tenants_share_a_tray_and_any_number_of_its_gpus_will_do)
{
    struct fake_nmxc *rack = cloud_add_rack(3);
    struct fake_vm *three = ask(cloud.alice, 3, "");
    struct fake_vm *one = ask(cloud.bob, 1, "");
    struct fake_vm *two = ask(cloud.bob, 2, "");
    struct fake_vm *four = ask(cloud.alice, 4, "");
    struct fake_vm *five = ask(cloud.alice, 5, "");

    assert_string_equal(schedule(), "");
    assert_string_equal(where(three), "rack1-tray00 214");
    assert_string_equal(where(one), "rack1-tray00 3");
    assert_int_equal(strlen(where(two)), strlen("rack1-tray01 21"));
    assert_string_equal(racks_of(&four, 1), "1");
    assert_int_equal(fake_nmxc_partition_of(rack, fake_nmxc_uid(rack, 0, 4)),
                     CLOUD_ALICE_PARTITION);
    assert_int_equal(fake_nmxc_partition_of(rack, fake_nmxc_uid(rack, 0, 3)), CLOUD_BOB_PARTITION);
    assert_waits(five, "cannot be met", "a tray has only 4 GPUs; for more, make a job");

    struct fake_vm *late = ask(cloud.bob, 3, "");

    schedule();
    assert_waits(late, "full", "too few GPUs of the tray are free (3 hosts)");
}

TEST(two_gpus_are_of_one_socket)
{
    cloud_add_rack(1);
    FAKE_FOR_EACH_VECTOR (device, cloud_tray(0, 0)->pci, "PCI") {
        fake_set_int(device, "NUMA_NODE", g_str_has_prefix(fake_get(device, "ADDRESS"), "001"));
    }
    cloud_run_on(cloud.bob, cloud_tray(0, 0), "gb2");

    struct fake_vm *pair = ask(cloud.alice, 2, "");

    schedule();
    assert_string_equal(where(pair), "rack1-tray00 43");
}

TEST(a_tenants_vms_fill_its_rack_before_a_fuller_one)
{
    struct fake_vm *vms[3];

    cloud_add_rack(2);
    cloud_add_rack(3);
    cloud_run_on(cloud.bob, cloud_tray(0, 0), "gb1-3");
    occupy(cloud.alice, 1, 0);
    vms[0] = ask(cloud.alice, 1, "");
    schedule();
    ask_all(vms + 1, 2, cloud.alice, "");
    schedule();
    assert_string_equal(racks_of(vms, 3), "221");
}

TEST(two_tenants_that_start_together_each_get_a_rack_that_holds_them)
{
    struct fake_vm *alices[3];
    struct fake_vm *bobs[3];

    cloud_add_rack(1);
    cloud_add_rack(3);
    cloud_add_rack(3);
    for (int i = 0; i < 3; i++) {
        alices[i] = ask(cloud.alice, 4, "");
        bobs[i] = ask(cloud.bob, 4, "");
    }
    schedule();
    assert_string_equal(racks_of(alices, 3), "222");
    assert_string_equal(racks_of(bobs, 3), "333");
}

TEST(a_tray_that_opennebula_refuses_holds_up_no_vm)
{
    struct fake_vm *vms[3];

    cloud_add_rack(3);
    cloud_add_rack(3);
    occupy(cloud.alice, 0, 0);
    occupy(cloud.alice, 0, 1);
    fake_update(&cloud_tray(0, 2)->base, "FULL_DATASTORE=\"1\"");
    ask_all(vms, 3, cloud.alice, "");
    schedule();
    assert_string_equal(racks_of(vms, 3), "222");
}

TEST(small_vms_and_jobs_leave_an_empty_rack_whole)
{
    struct fake_vm *job[2];

    cloud_add_rack(4);
    cloud_add_rack(4);
    occupy(cloud.bob, 1, 0);

    struct fake_vm *small = ask(cloud.alice, 1, "");

    schedule();
    assert_string_equal(racks_of(&small, 1), "2");
    end(small);
    ask_all(job, 2, cloud.alice, JOB_OF(2));
    schedule();
    assert_string_equal(racks_of(job, 2), "22");
    must("capacity");
    assert_largest("all", NULL, 16, "rack1");
}

TEST(a_job_waits_for_one_domain_and_small_vms_do_not_starve_it)
{
    struct fake_vm *job[3];

    cloud_add_rack(3);
    cloud_add_rack(3);

    struct fake_vm *blocker = occupy(cloud.bob, 1, 0);

    occupy(cloud.bob, 0, 0);
    occupy(cloud.bob, 0, 1);
    disable_boards();
    assert_int_equal(operate("capacity --fit 3x4"), STATUS_FAILED);

    /* That bound is for other hosts. */
    cloud_configure("job_reserve_gpus = 1\n");
    ask_all(job, 3, cloud.alice, JOB_OF(3));
    schedule();
    assert_waits(
        job[0], "full",
        "its job needs 3 VMs in one NVLink domain, and 2 fit now; it may be split in 24 h");

    struct fake_vm *later[2];

    fake_clock_advance(A_MINUTE);
    ask_all(later, 2, cloud.bob, "");
    schedule();
    assert_string_equal(racks_of(later, 2), "1-");
    assert_waits(later[1], "waiting", "the free devices are kept for an earlier request");
    end(blocker);
    schedule();
    assert_string_equal(racks_of(job, 3), "222");
}

TEST(a_job_that_has_waited_long_is_split_over_the_fewest_domains)
{
    struct fake_vm *job[3];

    for (int rack = 0; rack < 3; rack++) {
        cloud_add_rack(3);
        occupy(cloud.bob, rack, 0);
    }
    occupy(cloud.bob, 0, 1);
    occupy(cloud.bob, 1, 1);
    cloud_configure("job_split_after = 600\n");
    ask_all(job, 3, cloud.alice, JOB_OF(3));
    fake_clock_advance(9 * A_MINUTE);
    schedule();
    assert_string_equal(racks_of(job, 3), "---");
    fake_clock_advance(A_MINUTE);
    schedule();
    assert_string_equal(racks_of(job, 3), "331");
    assert_contains(scheduler_log(), "is split over 2 NVLink domains");
}

TEST(a_job_that_no_domain_in_service_could_hold_is_split_at_once)
{
    struct fake_vm *job[3];

    cloud_add_rack(1);
    cloud_add_rack(1);
    break_gpu(cloud_add_rack(3), 0, 1);
    disable_boards();
    must("capacity --fit 3x4");
    assert_int_equal(json_int_at(last_result(), "islands", -1), 2);
    ask_all(job, 3, cloud.alice, JOB_OF(3));
    schedule();
    assert_string_equal(racks_of(job, 3), "331");
}

TEST(a_job_in_one_domain_may_have_vms_elsewhere_that_need_no_tray)
{
    struct fake_vm *job[4];

    cloud_add_rack(1);
    cloud_add_rack(2);
    job[0] = request(cloud.alice, 0, JOB_OF(4));
    job[1] = request(cloud.alice, 0, "PCI=[DEVICE=\"2330\"]\n" JOB_OF(4));
    ask_all(job + 2, 2, cloud.alice, JOB_OF(4));
    schedule();
    assert_true(fake_vm_is(job[0], "RUNNING"));
    assert_string_equal(locate(job[1]), "gpu01 RUNNING g1");
    assert_string_equal(racks_of(job + 2, 2), "22");
}

TEST(a_vm_that_replaces_one_of_a_job_waits_for_its_domain_unless_that_is_hopeless)
{
    struct fake_nmxc *rack = cloud_add_rack(2);
    struct fake_vm *job[2];

    cloud_add_rack(3);
    ask_all(job, 2, cloud.alice, JOB_OF(2));
    schedule();
    assert_string_equal(racks_of(job, 2), "11");
    end(job[1]);

    struct fake_vm *squatter = occupy(cloud.bob, 0, 1);

    job[1] = ask(cloud.alice, 4, JOB_OF(2));
    schedule();
    assert_waits(job[1], "full", "its job needs 1 VMs in one NVLink domain");
    end(squatter);
    break_gpu(rack, 1, 1);
    fake_clock_advance(A_MINUTE);
    schedule();
    assert_string_equal(racks_of(job, 2), "12");
}

static void
replace(struct fake_vm **vm, const char *more)
{
    end(*vm);
    *vm = ask(cloud.alice, 4, more);
    schedule();
}

TEST(a_split_jobs_new_vm_goes_where_most_of_the_job_runs_or_else_to_its_other_domain)
{
    struct fake_vm *job[5];

    cloud_add_rack(3);
    cloud_add_rack(3);
    ask_all(job, 5, cloud.alice, JOB_OF(5));
    schedule();
    assert_string_equal(racks_of(job, 5), "11122");
    cloud_add_rack(1);
    replace(&job[4], JOB_OF(5));
    assert_string_equal(racks_of(job, 5), "11122");
    end(job[4]);
    end(job[0]);
    job[0] = ask(cloud.alice, 4, JOB_OF(5));
    job[4] = ask(cloud.alice, 4, JOB_OF(5));
    schedule();
    assert_null(strchr(racks_of(job, 5), '3'));
    assert_null(strchr(racks_of(job, 5), '-'));
}

TEST(a_job_of_three_and_one_stays_so)
{
    struct fake_vm *job[4];

    cloud_add_rack(3);
    cloud_add_rack(3);
    ask_all(job, 4, cloud.alice, JOB_OF(4));
    schedule();
    assert_string_equal(racks_of(job, 4), "1112");
    replace(&job[0], JOB_OF(4));
    assert_string_equal(racks_of(job, 4), "1112");
    replace(&job[3], JOB_OF(4));
    assert_string_equal(racks_of(job, 4), "1112");
}

TEST(a_new_vm_joins_the_job_that_lacks_it_and_not_a_later_one_of_that_name)
{
    const char *const templates[] = {JOB_OF(2), JOB_OF(2) "CONTEXT=[NETWORK=\"YES\"]\n"};
    struct fake_vm *jobs[4];

    cloud_add_rack(2);
    cloud_add_rack(3);
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++) {
        ask_all(jobs, 4, cloud.alice, templates[i]);
        schedule();
        run_hooks();
        assert_string_equal(racks_of(jobs, 4), "1122");
        replace(&jobs[0], templates[i]);
        assert_string_equal(racks_of(jobs, 4), "1122");
        for (size_t k = 0; k < G_N_ELEMENTS(jobs); k++) {
            end(jobs[k]);
        }
    }
}

TEST(an_unhealthy_gpu_is_passed_over_though_oned_would_pick_it_first)
{
    break_gpu(cloud_add_rack(1), 0, 2);

    struct fake_vm *four = ask(cloud.alice, 4, "");

    schedule();
    assert_waits(four, "out of service", "a GPU's NVLink is unhealthy");
    must("capacity");

    const json_t *row = capacity_row("host", "rack1-tray00");

    assert_int_equal(json_int_at(row, "stranded", -1), 1);
    assert_int_equal(json_int_at(row, "assigned", -1), 0);
    assert_string_equal(json_text_at(row, "detail"), "a GPU's NVLink is unhealthy");
    assert_largest("island", "rack1", 3, "rack1");

    struct fake_vm *three = ask(cloud.alice, 3, "");

    schedule();
    assert_string_equal(where(three), "rack1-tray00 143");
    assert_int_equal(three->history->len, 1);
}

TEST(a_vm_that_oned_gave_an_unhealthy_gpu_is_given_another)
{
    struct fake_nmxc *rack = cloud_add_rack(1);

    break_gpu(rack, 0, 2);
    break_gpu(rack, 0, 3);

    struct fake_vm *by_hand = ask(cloud.alice, 1, "");

    deploy(by_hand, cloud_tray(0, 0)->base.id);
    assert_string_equal(where(by_hand), "BOOT_FAILURE");
    run_hooks();
    assert_string_equal(where(by_hand), "rack1-tray00 1");

    struct fake_vm *unnarrowed = ask(cloud.alice, 1, "");

    fake_hosts_find("rack1-tray00")->monitor = NULL;
    schedule();
    run_hooks();
    assert_string_equal(where(unnarrowed), "rack1-tray00 4");
    assert_int_equal(fake_nmxc_partition_of(rack, fake_nmxc_uid(rack, 0, 2)), 0);
}

TEST(a_domain_without_multicast_groups_takes_no_further_tenant)
{
    struct fake_nmxc *rack = cloud_add_rack(1);

    cloud_run_on(cloud.alice, cloud_tray(0, 0), "gb1");
    fake_nmxc_create(rack, 8, "hog", 1024 - fake_nmxc_multicast_limit(rack, CLOUD_ALICE_PARTITION),
                     false);
    fake_clock_advance(A_MINUTE);

    struct fake_vm *newcomer = ask(cloud.bob, 1, "");
    struct fake_vm *second = ask(cloud.alice, 1, "");

    schedule();
    assert_string_equal(racks_of(&second, 1), "1");
    assert_waits(newcomer, "full", "its NVLink domain has too few multicast groups left");
    must("fabric list");

    const json_t *listed = json_array_get(json_at(last_result(), "fabrics"), 0);

    assert_string_equal(json_text_at(listed, "status"), "ok");
    assert_contains(json_text_at(listed, "detail"),
                    "0 multicast groups are free, and a further tenant needs 56");

    cloud_add_rack(1);
    schedule();
    assert_string_equal(racks_of(&newcomer, 1), "2");
    assert_int_equal(newcomer->history->len, 1);
}

TEST(a_replaced_tray_and_a_silent_domain_are_off_offer)
{
    struct fake_nmxc *replaced = cloud_add_rack(1);
    struct fake_nmxc *silent = cloud_add_rack(1);
    struct fake_vm *vm = ask(cloud.alice, 1, "");

    fake_nmxc_replace_tray(replaced, 0);
    fake_nmxc_set_faults(silent, (struct fake_nmxc_faults){.down = true});
    schedule();
    assert_waits(vm, "out of service", "its tray was replaced or moved (1 host)");
    assert_contains(json_text_at(last_result(), "reason"), "its NVLink domain does not answer");
    fake_nmxc_set_faults(silent, (struct fake_nmxc_faults){0});
    fake_clock_advance(A_MINUTE);
    schedule();
    assert_string_equal(where(vm), "rack2-tray00 2");
}

TEST(a_tray_without_wiring_is_not_left_to_opennebula)
{
    cloud_add_rack(1);

    struct fake_host *tray = cloud_tray(0, 0);

    for (int i = 0; i < FAKE_NMXC_MODULES; i++) {
        fake_remove_vector(tray->base.template,
                           fake_vector(tray->base.template, "ONEFABRIC_NVLINK_GPU", 0));
    }
    cloud_approve_wiring(tray);

    struct fake_vm *vm = ask(cloud.alice, 1, "");

    assert_string_equal(schedule(), "");
    assert_waits(vm, "out of service", "a GPU has no usable wiring");
}

TEST(a_tenant_without_the_network_and_a_user_without_a_tenant_get_no_tray)
{
    int carol = add_user_with_group("carol")->base.id;
    int dave = add_user_with_group("dave")->base.id;

    cloud_add_rack(1);
    must("tenant create carol --planes east-west");
    occupy(cloud.bob, 0, 0);

    struct fake_vm *carols = ask(carol, 1, "");
    struct fake_vm *daves = ask(dave, 1, "");

    schedule();
    assert_waits(carols, "not allowed", "its tenant has no nvlink network");
    assert_waits(daves, "not allowed", "");
    cloud_add_rack(1);

    struct fake_vm *any_gpu = request(carol, 1, "");

    schedule();
    assert_string_equal(where(carols), "PENDING");
    assert_string_equal(where(daves), "PENDING");
    assert_string_equal(locate(any_gpu), "gpu01 RUNNING g1");
    must("capacity");
    assert_int_equal(json_int_at(capacity_row("tenant", "carol"), "stranded", -1), 4);
}

TEST(capacity_shows_the_largest_island_only_where_there_are_trays)
{
    must("capacity");
    assert_null(json_object_get(capacity_row("all", NULL), "largest_island"));
    cloud_add_rack(1);
    must("capacity");
    assert_largest("all", NULL, 8, "gpu01");
    cloud_add_rack(4);
    cloud_run_on(cloud.bob, cloud_tray(1, 0), "gb1");
    must("tenant assign bob --host rack2-tray03");
    must("capacity");
    assert_largest("host", "rack2-tray00", 3, "rack2");
    assert_largest("island", "rack1", 4, "rack1");
    assert_largest("tenant", "alice", 11, "rack2");
    assert_largest("tenant", "bob", 15, "rack2");
    assert_largest("all", NULL, 11, "rack2");
    assert_int_equal(json_int_at(capacity_row("island", "rack2"), "fits/3", -1), 3);
    assert_int_equal(json_int_at(capacity_row("island", "rack2"), "fits/4", -1), 2);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SCHEDULER_TEST(tenants_share_a_tray_and_any_number_of_its_gpus_will_do),
        SCHEDULER_TEST(two_gpus_are_of_one_socket),
        SCHEDULER_TEST(a_tenants_vms_fill_its_rack_before_a_fuller_one),
        SCHEDULER_TEST(two_tenants_that_start_together_each_get_a_rack_that_holds_them),
        SCHEDULER_TEST(a_tray_that_opennebula_refuses_holds_up_no_vm),
        SCHEDULER_TEST(small_vms_and_jobs_leave_an_empty_rack_whole),
        SCHEDULER_TEST(a_job_waits_for_one_domain_and_small_vms_do_not_starve_it),
        SCHEDULER_TEST(a_job_that_has_waited_long_is_split_over_the_fewest_domains),
        SCHEDULER_TEST(a_job_that_no_domain_in_service_could_hold_is_split_at_once),
        SCHEDULER_TEST(a_job_in_one_domain_may_have_vms_elsewhere_that_need_no_tray),
        SCHEDULER_TEST(
            a_vm_that_replaces_one_of_a_job_waits_for_its_domain_unless_that_is_hopeless),
        SCHEDULER_TEST(
            a_split_jobs_new_vm_goes_where_most_of_the_job_runs_or_else_to_its_other_domain),
        SCHEDULER_TEST(a_job_of_three_and_one_stays_so),
        SCHEDULER_TEST(a_new_vm_joins_the_job_that_lacks_it_and_not_a_later_one_of_that_name),
        SCHEDULER_TEST(an_unhealthy_gpu_is_passed_over_though_oned_would_pick_it_first),
        SCHEDULER_TEST(a_vm_that_oned_gave_an_unhealthy_gpu_is_given_another),
        SCHEDULER_TEST(a_domain_without_multicast_groups_takes_no_further_tenant),
        SCHEDULER_TEST(a_replaced_tray_and_a_silent_domain_are_off_offer),
        SCHEDULER_TEST(a_tray_without_wiring_is_not_left_to_opennebula),
        SCHEDULER_TEST(a_tenant_without_the_network_and_a_user_without_a_tenant_get_no_tray),
        SCHEDULER_TEST(capacity_shows_the_largest_island_only_where_there_are_trays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
