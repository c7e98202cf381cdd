/* Jobs, and the devices that are kept free for those who wait. */
#include "unit/support.h"

#include "one/hosts.h"
#include "placement/explain.h"
#include "unit/placement/scheduler.h"
#include "unit/placement/unfit_links.h"
#include "util/text.h"

#define JOB_OF(size) "ONEFABRIC_JOB=\"train\"\nONEFABRIC_JOB_SIZE=\"" #size "\"\n"
#define A_DAY (24 * 3600)

/* Each VM's place, between commas. */
static const char *
locate_all(struct fake_vm *const *vms, int count)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (int i = 0; i < count; i++) {
        text_append_item(text, ", ", locate(vms[i]));
    }
    return g_intern_string(text->str);
}

static void
request_all(struct fake_vm **vms, int count, int uid, int gpus, const char *more)
{
    for (int i = 0; i < count; i++) {
        vms[i] = request(uid, gpus, more);
    }
}

static void
end(const struct fake_vm *vm)
{
    act(vm, "terminate-hard");
    run_hooks();
}

static int
gpus_kept(void)
{
    must("capacity");

    const json_t *rows = json_at(last_result(), "capacity");

    return json_int_at(json_array_get(rows, json_array_size(rows) - 1), "kept", -1);
}

TEST(a_job_starts_whole_and_holds_nothing_while_it_waits)
{
    struct fake_vm *small = cloud_run(cloud.bob, 1, "gpu1");
    const struct placer placer = test_placer();
    g_autofree char *explained = NULL;
    struct fake_vm *job[3];

    request_all(job, 2, cloud.alice, 8, JOB_OF(3));
    schedule();
    assert_string_equal(message_for(job[0]),
                        "incomplete: only 2 of the 3 VMs of its job are ready to start");
    job[2] = request(cloud.alice, 8, JOB_OF(3));
    schedule();
    assert_string_equal(locate_all(job, 3), "PENDING, PENDING, PENDING");
    assert_string_equal(message_for(job[0]), "full: its job needs 3 VMs at once, and 2 fit now");
    assert_true(explain_pending(&placer, job[0]->base.id, &explained, NULL));
    assert_string_equal(explained, message_for(job[0]));
    assert_string_equal(pinning_steps(), "");
    assert_int_equal(operate("capacity --fit 3x8"), STATUS_FAILED);
    must("capacity --fit 2x8");

    end(small);
    must("capacity --fit 3x8");
    assert_string_equal(schedule(), "");
    assert_string_equal(cloud_fabric(), "gpu01: p0; gpu02: p0; gpu03: p0");
}

TEST(a_job_has_the_same_rails_on_each_host_or_waits_for_them)
{
    struct fake_vm *job[2];

    cloud.hosts[2]->state = FAKE_HOST_DISABLED;
    cloud_run(cloud.bob, 0, "nic0 nic1");

    struct fake_vm *third = cloud_run(cloud.bob, 1, "nic2");
    struct fake_vm *fourth = cloud_run(cloud.bob, 1, "nic3");

    request_all(job, 2, cloud.alice, 1, NIC_ENTRY JOB_OF(2));
    schedule();
    assert_string_equal(message_for(job[0]), "full: its job needs 2 VMs at once, and 1 fit now");
    assert_int_equal(operate("capacity --fit 2x1+1"), STATUS_FAILED);
    end(fourth);
    must("capacity --fit 2x1+1");
    schedule();
    assert_string_equal(locate_all(job, 2), "gpu01 RUNNING g1 n3, gpu02 RUNNING g1 n3");

    /* One that replaces another starts alone, on the job's rails. */
    end(third);
    end(job[1]);
    job[1] = request(cloud.alice, 1, NIC_ENTRY JOB_OF(2));
    schedule();
    assert_string_equal(locate(job[1]), "gpu02 RUNNING g1 n3");

    /* One with more NICs than the job has rails cannot be bound to them. */
    end(job[1]);
    job[1] = request(cloud.alice, 1, NIC_ENTRY NIC_ENTRY JOB_OF(2));
    schedule();
    assert_true(fake_vm_is(job[1], "RUNNING"));
}

TEST(a_job_with_more_vms_than_hosts_shares_hosts_and_may_have_a_vm_without_devices)
{
    struct fake_vm *job[5];

    request_all(job, 4, cloud.alice, 2, NIC_ENTRY JOB_OF(5));
    job[4] = request(cloud.alice, 0, JOB_OF(5));
    assert_string_equal(schedule(), "");
    for (int i = 0; i < 5; i++) {
        assert_true(fake_vm_is(job[i], "RUNNING"));
        assert_int_equal(job[i]->history->len, 1);
    }
    assert_string_equal(cloud_fabric(),
                        "gpu01: p3 p4 p5 p6 nic0=alice nic1=alice nic2=alice nic3=alice");
}

static void
cable_to_own_leaf(int id)
{
    g_autoptr(host_t) host = one_read_host(cloud.one, id, NULL);
    g_autoptr(GPtrArray) wires = g_ptr_array_new_with_free_func(wire_free);

    for (int nic = 0; nic < CLOUD_NICS; nic++) {
        g_autofree char *ip = g_strdup_printf("172.%d.0.%d", 16 + 2 * nic, 2 * id);

        /* Each rail changes to the other leaf. */
        g_ptr_array_add(wires, wire_new(CLOUD_NIC(nic), ip, nic % 2 ? "192.0.2.21" : "192.0.2.22",
                                        cloud_port_name(id, nic)));
    }
    assert_true(one_store_wiring(cloud.one, host, wires, NULL));
}

TEST(a_job_goes_under_as_few_leaves_as_it_can)
{
    struct fake_vm *job[2];

    cable_to_own_leaf(1);
    request_all(job, 2, cloud.alice, 8, NIC_ENTRY JOB_OF(2));
    schedule();
    assert_ptr_equal(fake_vm_host(job[0]), cloud.hosts[0]);
    assert_ptr_equal(fake_vm_host(job[1]), cloud.hosts[2]);
}

TEST(a_job_avoids_a_host_that_opennebula_refuses)
{
    struct fake_vm *job[2];

    fake_update(&cloud.hosts[0]->base, "FULL_DATASTORE=1");
    fake_update(&cloud.hosts[1]->base, "FULL_DATASTORE=1");
    request_all(job, 2, cloud.alice, 8, JOB_OF(2));
    schedule();
    assert_string_equal(locate_all(job, 2), "PENDING, PENDING");
    assert_contains(message_for(job[0]), "full: OpenNebula finds no room for VM ");
    fake_update(&cloud.hosts[1]->base, "FULL_DATASTORE=0");
    schedule();
    assert_string_equal(cloud_fabric(), "gpu02: p0; gpu03: p0");
    assert_string_equal(scheduler_log(), "");
}

TEST(a_job_is_taken_back_if_oned_refuses_one_of_its_vms)
{
    struct fake_vm *job[2];

    request_all(job, 2, cloud.alice, 8, JOB_OF(2));
    fake_oned.manual_steps = true;
    fake_oned_fail_call("one.vm.deploy", 2, FAKE_REFUSE);
    schedule();
    fake_oned_settle();
    assert_string_equal(locate_all(job, 2), "PENDING, PENDING");
    assert_contains(message_for(job[0]), "waiting: OpenNebula did not deploy VM ");
    assert_string_equal(pinning_steps(), "");
    schedule();
    fake_oned_settle();
    assert_string_equal(cloud_fabric(), "gpu01: p0; gpu02: p0");
}

TEST(a_job_that_is_wrong_or_too_large_is_told_so_and_keeps_nothing)
{
    static const char *const sizes[] = {"", "0", "-1", "two", "2.5", "10001", "99999999999"};
    struct fake_vm *job[4];

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autofree char *text =
            g_strdup_printf("ONEFABRIC_JOB=x\nONEFABRIC_JOB_SIZE=\"%s\"\n", sizes[i]);
        struct fake_vm *vm = request(cloud.alice, 1, text);

        schedule();
        assert_contains(message_for(vm), "cannot be met: a job needs ONEFABRIC_JOB, and a ");
    }

    struct fake_vm *odd = request(cloud.bob, 1, JOB_OF(2));

    request(cloud.bob, 1, JOB_OF(3));
    request_all(job, 4, cloud.alice, 8, JOB_OF(4));
    fake_clock_advance(3600);
    schedule();
    assert_contains(message_for(odd), "the VMs of its job differ in ONEFABRIC_JOB_SIZE");
    assert_string_equal(
        message_for(job[0]),
        "cannot be met: even if they were empty, its hosts would hold only 3 of its job's 4 VMs");
    assert_int_equal(gpus_kept(), 0);
    assert_string_equal(cloud_fabric(), "");
}

TEST(another_owner_cannot_join_a_job_and_a_job_passes_no_earlier_vm)
{
    struct fake_vm *job[2];

    cloud.hosts[2]->state = FAKE_HOST_DISABLED;
    job[0] = request(cloud.alice, 8, JOB_OF(2));

    struct fake_vm *stranger = request(cloud.bob, 8, JOB_OF(2));

    request(cloud.alice, 8, JOB_OF(2) "SERVICE_ID=7\n");
    schedule();
    assert_contains(message_for(job[0]), "only 1 of the 2 VMs");
    assert_contains(message_for(stranger), "only 1 of the 2 VMs");

    struct fake_vm *earlier = request(cloud.bob, 1, "");

    job[1] = request(cloud.alice, 8, JOB_OF(2));
    schedule();
    assert_string_equal(locate(earlier), "gpu01 RUNNING g1");
    assert_string_equal(locate_all(job, 2), "PENDING, PENDING");
}

/* Leaves a small VM on gpu02 and on gpu03, and a job of three hosts that has waited a minute. */
static void
block_job(struct fake_vm **small, struct fake_vm **job)
{
    small[0] = cloud_run(cloud.bob, 1, "gpu1");
    small[1] = cloud_run(cloud.bob, 2, "gpu1");
    request_all(job, 3, cloud.alice, 8, JOB_OF(3));
    schedule();
    assert_int_equal(gpus_kept(), 0);
    fake_clock_advance(60);
}

TEST(small_vms_do_not_starve_a_job)
{
    struct fake_vm *small[2];
    struct fake_vm *job[3];

    block_job(small, job);

    struct fake_vm *later = request(cloud.bob, 1, "");

    for (int i = 0; i < 2; i++) {
        schedule();
        assert_contains(message_for(job[0]), "fit now; devices are kept free for 3 of them");
        assert_string_equal(message_for(later),
                            "waiting: the free devices are kept for an earlier request (3 hosts)");
        assert_int_equal(gpus_kept(), 22 + i);
        assert_int_equal(operate("capacity --fit 1x1"), STATUS_FAILED);
        end(small[i]);
    }
    schedule();
    assert_string_equal(cloud_fabric(), "gpu01: p0; gpu02: p0; gpu03: p0");
}

TEST(what_is_kept_free_is_bounded_in_gpus_and_in_time)
{
    struct fake_vm *small[2];
    struct fake_vm *job[3];

    block_job(small, job);
    fake_clock_advance(A_DAY);
    assert_int_equal(gpus_kept(), 0);
    fake_clock_advance(3600);
    assert_int_equal(gpus_kept(), 22);

    cloud_configure("job_reserve_gpus = 16\n");
    assert_int_equal(gpus_kept(), 15);
    must("capacity --fit 1x4");

    struct fake_vm *later = request(cloud.bob, 4, "");

    schedule();
    assert_contains(message_for(job[0]), "kept free for 2 of them");
    assert_string_equal(locate(later), "gpu03 RUNNING g5 g6 g7 g8");
}

TEST(nothing_is_kept_for_a_job_that_its_owners_vm_blocks)
{
    struct fake_vm *job[3];

    cloud_run(cloud.alice, 1, "gpu1");
    request_all(job, 3, cloud.alice, 8, JOB_OF(3));
    fake_clock_advance(60);

    struct fake_vm *later = request(cloud.bob, 8, "");

    schedule();
    assert_string_equal(message_for(job[0]), "full: its job needs 3 VMs at once, and 2 fit now");
    assert_true(fake_vm_is(later, "RUNNING"));
}

TEST(a_job_is_told_of_a_disabled_host_and_of_its_vm_that_can_never_fit)
{
    struct fake_vm *job[3];

    cloud.hosts[2]->state = FAKE_HOST_DISABLED;
    request_all(job, 3, cloud.alice, 8, JOB_OF(3));
    schedule();
    assert_contains(message_for(job[0]),
                    "out of service: the hosts and leaves in service hold only 2");
    fake_set(job[1]->base.template, "MEMORY", "99999");
    schedule();
    assert_contains(message_for(job[0]),
                    "cannot be met: VM 1 of its job: it asks for more CPU or memory");
}

TEST(a_vm_without_a_job_has_the_same_claim_and_an_owner_has_only_one)
{
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        cloud_run(cloud.bob, host, "gpu1");
    }
    request(cloud.alice, 8, "");
    request(cloud.alice, 8, JOB_OF(1));
    schedule();
    fake_clock_advance(60);
    assert_int_equal(gpus_kept(), 7);
    assert_string_equal(
        json_text_at(json_array_get(json_at(last_result(), "capacity"), 0), "detail"),
        "kept free for VM 3");
    request(add_user_with_group("erin")->base.id, 8, JOB_OF(1));
    schedule();
    fake_clock_advance(60);
    assert_int_equal(gpus_kept(), 14);
}

TEST(capacity_and_the_scheduler_agree_on_random_jobs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    int answers[2] = {0};

    for (int round = 0; round < 24; round++) {
        int count = g_rand_int_range(random, 1, 4);
        int gpus = 1 << g_rand_int_range(random, 0, 4);
        bool has_nic = g_rand_boolean(random);
        g_autofree char *text = g_strdup_printf("%sONEFABRIC_JOB=j%d\nONEFABRIC_JOB_SIZE=%d\n",
                                                has_nic ? NIC_ENTRY : "", round, count);
        bool fits =
            operate("capacity --tenant alice --fit %dx%d+%d", count, gpus, has_nic) == STATUS_OK;
        struct fake_vm *job[3];

        request_all(job, count, cloud.alice, gpus, text);
        schedule();
        answers[fits]++;
        for (int i = 0; i < count; i++) {
            assert_string_equal(fake_vm_condition(job[i]), fits ? "RUNNING" : "PENDING");
            if (fits) {
                g_ptr_array_add(running, job[i]);
            } else {
                act(job[i], "terminate");
            }
        }
        if (running->len) {
            end(g_ptr_array_steal_index(running, g_rand_int_range(random, 0, (int)running->len)));
        }
    }
    assert_true(answers[false] >= 4 && answers[true] >= 4);
}

TEST(devices_stay_kept_for_a_job_when_the_clock_is_set_back)
{
    struct fake_vm *small[2];
    struct fake_vm *job[3];

    block_job(small, job);
    fake_clock_step_real(-600);
    assert_int_equal(gpus_kept(), 22);
}

static enum fake_call_fault
refuse_lists_of_vms(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_has_prefix(method, "one.vmpool.") ? FAKE_REFUSE : FAKE_ANSWER;
}

TEST(without_the_list_of_vms_nothing_is_kept_and_no_job_is_called_incomplete)
{
    struct fake_vm *job[3];

    cloud_run(cloud.alice, 1, "gpu1");
    request_all(job, 3, cloud.alice, 8, JOB_OF(3));
    fake_clock_advance(60);

    struct fake_vm *later = request(cloud.bob, 8, "");
    struct fake_vm *member = request(cloud.bob, 1, JOB_OF(2));

    fake_oned.before_call = refuse_lists_of_vms;
    schedule();
    assert_true(fake_vm_is(later, "RUNNING"));
    assert_contains(scheduler_log(), "no device is kept free");
    assert_string_equal(message_for(member),
                        "out of service: OpenNebula does not list the other VMs of its job");
}

TEST(vms_are_listed_once_a_round_and_read_whole_only_if_one_waits)
{
    cloud_run(cloud.bob, 1, "gpu1");
    must("capacity");
    assert_int_equal(fake_oned_count("one.vmpool.infoextended"), 0);

    int lists = fake_oned_count("one.vmpool.info");

    request(cloud.alice, 8, NIC_ENTRY);
    schedule();
    assert_int_equal(fake_oned_count("one.vmpool.info"), lists + 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SCHEDULER_TEST(a_job_starts_whole_and_holds_nothing_while_it_waits),
        SCHEDULER_TEST(a_job_has_the_same_rails_on_each_host_or_waits_for_them),
        SCHEDULER_TEST(
            a_job_with_more_vms_than_hosts_shares_hosts_and_may_have_a_vm_without_devices),
        SCHEDULER_TEST(a_job_goes_under_as_few_leaves_as_it_can),
        SCHEDULER_TEST(a_job_avoids_a_host_that_opennebula_refuses),
        SCHEDULER_TEST(a_job_is_taken_back_if_oned_refuses_one_of_its_vms),
        SCHEDULER_TEST(a_job_that_is_wrong_or_too_large_is_told_so_and_keeps_nothing),
        SCHEDULER_TEST(another_owner_cannot_join_a_job_and_a_job_passes_no_earlier_vm),
        SCHEDULER_TEST(small_vms_do_not_starve_a_job),
        SCHEDULER_TEST(what_is_kept_free_is_bounded_in_gpus_and_in_time),
        SCHEDULER_TEST(nothing_is_kept_for_a_job_that_its_owners_vm_blocks),
        SCHEDULER_TEST(a_job_is_told_of_a_disabled_host_and_of_its_vm_that_can_never_fit),
        SCHEDULER_TEST(a_vm_without_a_job_has_the_same_claim_and_an_owner_has_only_one),
        SCHEDULER_TEST(capacity_and_the_scheduler_agree_on_random_jobs),
        SCHEDULER_TEST(devices_stay_kept_for_a_job_when_the_clock_is_set_back),
        SCHEDULER_TEST(without_the_list_of_vms_nothing_is_kept_and_no_job_is_called_incomplete),
        SCHEDULER_TEST(vms_are_listed_once_a_round_and_read_whole_only_if_one_waits),
    };

    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    return failed + run_unfit_link_tests();
}
