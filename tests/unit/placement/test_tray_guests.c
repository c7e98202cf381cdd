/* VMs on trays: which GPUs they get, and what they are told of their peers. */
#include "unit/placement/scheduler.h"

#include "unit/support.h"

#include "one/hosts.h"
#include "util/text.h"

#define HEALTH_NO_NVLINK 3
#define TRAY_GPU "PCI=[DEVICE=\"2941\"]\n"
#define DEDICATED_GPU "PCI=[DEVICE=\"2941\",ROOT=\"dedicated\"]\n"
#define WHOLE_TRAY TRAY_GPU TRAY_GPU TRAY_GPU TRAY_GPU
#define ON_FIRST_TRAY "SCHED_REQUIREMENTS=\"ID = " G_STRINGIFY(CLOUD_HOSTS) "\"\n"
#define CONTEXT "CONTEXT=[NETWORK=\"YES\"]\n"
#define JOB(size) "ONEFABRIC_JOB=\"train\"\nONEFABRIC_JOB_SIZE=\"" #size "\"\n"

/* It has a whole tray, and the address 10.0.0.'number' on its owner's vNet. */
static struct fake_vm *
worker(int uid, int number, const char *more)
{
    g_autofree char *text = g_strdup_printf(WHOLE_TRAY CONTEXT "NIC=[NETWORK=\"%s-net\"]\n%s",
                                            uid == cloud.alice ? "alice" : "bob", more);
    g_autofree char *address = g_strdup_printf("10.0.0.%d", number);
    struct fake_vm *vm = request(uid, 0, text);

    fake_set(fake_vector(vm->base.template, "NIC", 0), "IP", address);
    return vm;
}

static const char *
told(const struct fake_vm *vm, const char *name)
{
    const char *value = fake_get(fake_vector(vm->base.template, "CONTEXT", 0), name);

    return value ? value : "";
}

static const char *
peers_of(const struct fake_vm *vm)
{
    return told(vm, "ONEFABRIC_IMEX_NODES");
}

static void
start_all(void)
{
    schedule();
    run_hooks();
}

static void
deploy_on(const struct fake_vm *vm, int rack, int tray)
{
    deploy(vm, cloud_tray(rack, tray)->base.id);
    run_hooks();
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
}

TEST(a_jobs_vms_have_one_list_before_they_boot_and_keep_it)
{
    cloud_add_rack(6);

    struct fake_vm *first[] = {worker(cloud.alice, 9, JOB(2)), worker(cloud.alice, 3, JOB(2))};
    struct fake_vm *bobs[] = {worker(cloud.bob, 21, JOB(2)), worker(cloud.bob, 22, JOB(2))};
    struct fake_vm *second[] = {worker(cloud.alice, 5, JOB(2)), worker(cloud.alice, 6, JOB(2))};

    schedule();
    for (int i = 0; i < 2; i++) {
        assert_string_equal(peers_of(first[i]), "10.0.0.9 10.0.0.3");
        assert_string_equal(peers_of(bobs[i]), "10.0.0.21 10.0.0.22");
        assert_string_equal(peers_of(second[i]), "10.0.0.5 10.0.0.6");
        assert_string_equal(told(first[i], "ONEFABRIC_IMEX_CHANNEL"), "0");
    }

    int changes = fake_oned_count("one.vm.updateconf");

    run_hooks();
    act(first[0], "poweroff");
    run_hooks();
    act(first[0], "resume");
    run_hooks();
    assert_string_equal(fake_vm_condition(first[0]), "RUNNING");
    assert_int_equal(fake_oned_count("one.vm.updateconf"), changes);
}

TEST(a_peer_that_is_yet_to_be_deployed_stays_in_the_list)
{
    cloud_add_rack(2);

    struct fake_vm *early = worker(cloud.alice, 1, JOB(2));
    struct fake_vm *late = worker(cloud.alice, 2, JOB(2));

    fake_oned_fail_call("one.vm.deploy", 2, FAKE_DROP);
    start_all();
    assert_int_equal(fake_vm_is(early, "RUNNING") + fake_vm_is(late, "RUNNING"), 1);
    assert_string_equal(peers_of(early), "10.0.0.1 10.0.0.2");
    assert_string_equal(peers_of(late), "10.0.0.1 10.0.0.2");
}

TEST(a_new_member_takes_the_place_of_one_that_has_ended)
{
    cloud_add_rack(4);

    struct fake_vm *survivor = worker(cloud.alice, 1, JOB(2));
    struct fake_vm *lost = worker(cloud.alice, 2, JOB(2));
    struct fake_vm *other = worker(cloud.alice, 3, JOB(2));

    worker(cloud.alice, 4, JOB(2));
    start_all();
    act(lost, "terminate-hard");
    run_hooks();
    assert_string_equal(peers_of(survivor), "10.0.0.1 10.0.0.2");

    struct fake_vm *new = worker(cloud.alice, 5, JOB(2));

    schedule();
    assert_string_equal(peers_of(new), "10.0.0.1 10.0.0.5");
    run_hooks();
    assert_string_equal(peers_of(survivor), "10.0.0.1 10.0.0.5");
    assert_string_equal(peers_of(other), "10.0.0.3 10.0.0.4");
}

TEST(a_job_in_two_domains_has_a_list_in_each)
{
    cloud_add_rack(2);
    cloud_add_rack(2);

    struct fake_vm *vms[4];

    for (int i = 3; i >= 0; i--) {
        vms[i] = worker(cloud.alice, i + 1, JOB(4));
    }
    for (int i = 0; i < 4; i++) {
        deploy_on(vms[i], i % 2, i / 2);
    }
    for (int i = 0; i < 4; i++) {
        assert_string_equal(peers_of(vms[i]), i % 2 ? "10.0.0.4 10.0.0.2" : "10.0.0.3 10.0.0.1");
    }
    must("why %d", vms[0]->base.id);
    assert_contains(json_text_at(last_result(), "reason"),
                    "its job is split over 2 NVLink domains, with 2 of its 4 VMs");
}

TEST(a_vm_without_a_job_gets_only_the_channel_and_one_on_a_board_nothing)
{
    cloud_add_rack(1);

    struct fake_vm *alone = worker(cloud.alice, 1, "");
    struct fake_vm *on_board = request(cloud.alice, 8, CONTEXT JOB(1));

    fake_set(fake_vector(alone->base.template, "CONTEXT", 0), "ONEFABRIC_IMEX_NODES", "10.0.0.7");
    start_all();
    assert_string_equal(told(alone, "ONEFABRIC_IMEX_CHANNEL"), "0");
    assert_string_equal(peers_of(alone), "");
    assert_string_equal(told(alone, "ONEFABRIC_IMEX_PROBLEM"), "");
    assert_string_equal(fake_vm_condition(on_board), "RUNNING");
    assert_int_equal(
        fake_vector(on_board->base.template, "CONTEXT", 0)->len,
        fake_vector(request(cloud.alice, 0, CONTEXT)->base.template, "CONTEXT", 0)->len);
}

TEST(a_vm_of_the_owners_other_tenant_is_no_peer)
{
    cloud_add_rack(2);

    struct fake_vnet *vnet = fake_vnet_add(cloud.alice, "lab-net",
                                           "VN_MAD=\"dummy\"\nBRIDGE=\"lab\"\nSPX_VNI=\"10300\"");
    g_autofree char *tenant = g_strdup_printf(
        "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_USER_ID=\"%d\"\nSPX_VNI=\"10300\"\nONEFABRIC_VNET_ID=\"%d\"\n"
        "ONEFABRIC_NVLINK_PARTITION=\"1003\"\nONEFABRIC_NVLINK_MULTICAST=\"56\"",
        cloud.alice, vnet->base.id);
    struct fake_vm *own = worker(cloud.alice, 1, JOB(2));
    struct fake_vm *other =
        request(cloud.alice, 0, WHOLE_TRAY CONTEXT JOB(2) "NIC=[NETWORK=\"lab-net\"]\n");

    fake_document_add(cloud_tenant("alice")->type, "lab", tenant);
    fake_set(fake_vector(other->base.template, "NIC", 0), "IP", "10.0.0.2");
    start_all();
    assert_string_equal(peers_of(own), "10.0.0.1");
    assert_string_equal(peers_of(other), "10.0.0.2");
}

static void
assert_left_out(const struct fake_vm *asked, const struct fake_vm *lonely)
{
    g_autofree char *reason = g_strdup_printf("VM %d of its job has no address", lonely->base.id);

    assert_int_equal(operate("why %d", asked->base.id), STATUS_FAILED);
    assert_contains(json_text_at(last_result(), "reason"), reason);
    assert_null(strstr(json_text_at(last_result(), "reason"), "split"));
    assert_string_equal(json_text_at(last_result(), "move"), "owner");
    assert_contains(json_text_at(last_result(), "advice"), "ONEFABRIC_IMEX_PROBLEM");
}

TEST(a_vm_off_its_tenants_network_is_left_out_and_told_why)
{
    cloud_add_rack(3);
    fake_vnet_add(cloud.alice, "public", "VN_MAD=\"dummy\"\nBRIDGE=\"public\"");

    struct fake_vm *on = worker(cloud.alice, 1, JOB(3));
    struct fake_vm *garbled = worker(cloud.alice, 2, JOB(3));
    struct fake_vm *off =
        request(cloud.alice, 0, WHOLE_TRAY CONTEXT JOB(3) "NIC=[NETWORK=\"public\"]\n");

    fake_set(fake_vector(garbled->base.template, "NIC", 0), "IP", "10.0.0.2\",START_SCRIPT=\"x");
    fake_set(fake_vector(off->base.template, "NIC", 0), "IP", "198.51.100.7");
    start_all();
    assert_string_equal(peers_of(on), "10.0.0.1");
    assert_string_equal(told(on, "ONEFABRIC_IMEX_PROBLEM"), "");
    assert_string_equal(peers_of(off), "");
    assert_contains(told(off, "ONEFABRIC_IMEX_PROBLEM"), "shares no network of its tenant");
    assert_contains(told(garbled, "ONEFABRIC_IMEX_PROBLEM"), "shares no network of its tenant");
    assert_left_out(off, off);
    assert_left_out(on, garbled);
}

TEST(the_rails_serve_where_the_tenants_vnet_leads_nowhere)
{
    struct fake_vm *vms[2];

    cloud_add_rack(2);
    fake_update(cloud_tenant("alice"), "ONEFABRIC_VNET_ORIGIN=\"made\"");
    for (int i = 0; i < 2; i++) {
        cloud_add_nic(cloud_tray(0, i), 0);
        cloud_add_nic(cloud_tray(0, i), 1);
        cloud_approve_wiring(cloud_tray(0, i));
        vms[i] = worker(cloud.alice, i + 1, JOB(2) NIC_ENTRY NIC_ENTRY);
    }
    deploy_on(vms[0], 0, 0);
    deploy_on(vms[1], 0, 1);
    assert_string_equal(peers_of(vms[0]), "172.16.0.6 172.16.0.8");
    assert_string_equal(peers_of(vms[1]), "172.16.0.6 172.16.0.8");
    assert_string_equal(told(vms[1], "SPX_NIC_IP_4"), "172.16.0.8");
}

static const char *
addresses_of(const struct fake_vm *vm)
{
    g_autoptr(GString) text = g_string_new(fake_vm_condition(vm));

    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        text_append_item(text, " ", fake_get(entry, "SHORT_ADDRESS"));
    }
    return g_intern_string(text->str);
}

/* oned's probe spells a device of domain 0 without the domain, even on a host that has others. */
static void
add_nic_in_domain_0(struct fake_host *tray)
{
    fake_set(fake_host_add_pci(tray, 0x0100, "8086:1533:0200"), "SHORT_ADDRESS", "01:00.0");
}

TEST(gpus_that_differ_only_in_their_pci_domain_are_assigned_narrowed_and_joined_apart)
{
    struct fake_nmxc *rack = cloud_add_rack(1);
    struct fake_host *tray = cloud_tray(0, 0);

    add_nic_in_domain_0(tray);
    must("tenant assign bob --host rack1-tray00 --device 0008:01:00.0,0018:01:00.0");

    struct fake_vm *vm = request(cloud.alice, 0, DEDICATED_GPU DEDICATED_GPU);

    start_all();
    assert_string_equal(addresses_of(vm), "RUNNING 0009:01:00.0 0019:01:00.0");
    assert_string_equal(fake_nmxc_partitions(rack), "1001: 0.1 0.3");
    assert_non_null(fake_get(tray->base.template, "PCI_SHORT_ADDRESS"));
    assert_int_equal(tray->unlisted->len, 0);
    assert_int_equal(fake_oned_count("one.vm.detachpci"), 0);
}

TEST(an_operators_list_of_addresses_is_compared_with_the_domain)
{
    cloud_add_rack(1);
    add_nic_in_domain_0(cloud_tray(0, 0));
    fake_update(&cloud_tray(0, 0)->base, "PCI_SHORT_ADDRESS=\"01:00.0,0018:01:00.0\"");

    struct fake_vm *first = request(cloud.alice, 0, TRAY_GPU ON_FIRST_TRAY);
    struct fake_vm *second = request(cloud.alice, 0, TRAY_GPU ON_FIRST_TRAY);

    start_all();
    assert_string_equal(addresses_of(first), "RUNNING 0018:01:00.0");
    assert_string_equal(fake_vm_condition(second), "PENDING");
}

TEST(a_pcie_switch_has_only_the_devices_of_its_own_pci_domain)
{
    cloud_add_rack(1);
    fake_update(&cloud_tray(0, 0)->base,
                "ONEFABRIC_PCIE_SWITCH=[ADDRESS=\"0018:00:01.0\",DEVICES=\"0018:01:00.0\"]");

    g_autoptr(host_t) host = one_read_host(cloud.one, cloud_tray(0, 0)->base.id, NULL);

    assert_int_equal(host->devices->len, FAKE_NMXC_MODULES);
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        assert_int_equal(device->pcie_switch, device->address == 0x180100 ? 0x180008 : 0);
    }
}

TEST(a_trays_gpu_is_exchanged_unless_it_is_dedicated)
{
    struct fake_nmxc *rack = cloud_add_rack(2);
    struct fake_vm *shared = request(cloud.alice, 0, TRAY_GPU);
    struct fake_vm *dedicated = request(cloud.alice, 0, DEDICATED_GPU);

    for (int tray = 0; tray < 2; tray++) {
        fake_nmxc_set_health(rack, fake_nmxc_uid(rack, tray, 2), HEALTH_NO_NVLINK);
    }
    deploy(dedicated, cloud_tray(0, 1)->base.id);
    run_hooks();
    assert_string_equal(addresses_of(dedicated), "BOOT_FAILURE 0008:01:00.0");
    assert_int_equal(fake_oned_count("one.vm.detachpci"), 0);

    deploy_on(shared, 0, 0);
    assert_string_not_equal(addresses_of(shared), "RUNNING 0008:01:00.0");
    assert_int_equal(fake_oned_count("one.vm.detachpci"), 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SCHEDULER_TEST(a_jobs_vms_have_one_list_before_they_boot_and_keep_it),
        SCHEDULER_TEST(a_peer_that_is_yet_to_be_deployed_stays_in_the_list),
        SCHEDULER_TEST(a_new_member_takes_the_place_of_one_that_has_ended),
        SCHEDULER_TEST(a_job_in_two_domains_has_a_list_in_each),
        SCHEDULER_TEST(a_vm_without_a_job_gets_only_the_channel_and_one_on_a_board_nothing),
        SCHEDULER_TEST(a_vm_of_the_owners_other_tenant_is_no_peer),
        SCHEDULER_TEST(a_vm_off_its_tenants_network_is_left_out_and_told_why),
        SCHEDULER_TEST(the_rails_serve_where_the_tenants_vnet_leads_nowhere),
        SCHEDULER_TEST(
            gpus_that_differ_only_in_their_pci_domain_are_assigned_narrowed_and_joined_apart),
        SCHEDULER_TEST(an_operators_list_of_addresses_is_compared_with_the_domain),
        SCHEDULER_TEST(a_pcie_switch_has_only_the_devices_of_its_own_pci_domain),
        SCHEDULER_TEST(a_trays_gpu_is_exchanged_unless_it_is_dedicated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
