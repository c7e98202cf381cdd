/* One VM's sync, through each way in which OpenNebula starts, stops, moves and loses it. */
#include <stdio.h>
#include <unistd.h>

#include "audit/query.h"
#include "fake/hosts/syslog.h"
#include "one/maintenance.h"
#include "one/pinnings.h"
#include "sync/narrate.h"
#include "unit/sync/checks.h"

static void
act(struct fake_vm *vm, const char *action, const char *condition)
{
    assert_int_not_equal(fake_oned_do("one.vm.action", "si", action, vm->base.id), -1);
    fake_oned_settle();
    assert_string_equal(fake_vm_condition(vm), condition);
}

/* A VM that has left its host waits for the scheduler, which gives it the first. */
static void
resume(struct fake_vm *vm)
{
    assert_int_not_equal(fake_oned_do("one.vm.action", "si", "resume", vm->base.id), -1);
    fake_oned_settle();
    if (fake_vm_is(vm, "PENDING")) {
        assert_int_not_equal(fake_oned_do("one.vm.deploy", "iibi", vm->base.id, 0, false, -1), -1);
        fake_oned_settle();
    }
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
}

static int
vnet_id(const char *name)
{
    return ((const struct fake_object *)fake_find_named(FAKE_VNET, name))->id;
}

static guint
count_vectors(const struct fake_vm *vm, const char *name)
{
    guint count = 0;

    while (fake_vector(vm->base.template, name, count)) {
        count++;
    }
    return count;
}

/* Takes 'text'.  Returns whether the VM has one more entry called 'vector' afterwards. */
static bool
attach(struct fake_vm *vm, const char *vector, char *text)
{
    g_autofree char *taken = text;
    guint before = count_vectors(vm, vector);

    assert_int_not_equal(fake_oned_do("one.vm.attachnic", "is", vm->base.id, taken), -1);
    fake_oned_settle();
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
    return count_vectors(vm, vector) > before;
}

static bool
attach_pci(struct fake_vm *vm, pci_address_t address, const char *vnet)
{
    return attach(vm, "PCI",
                  g_strdup_printf("PCI=[TYPE=\"NIC\",SHORT_ADDRESS=\"%s\",NETWORK_ID=\"%d\"]",
                                  pci_format(address).text, vnet_id(vnet)));
}

static bool
attach_virtual(struct fake_vm *vm, const char *vnet)
{
    return attach(vm, "NIC", g_strdup_printf("NIC=[NETWORK_ID=\"%d\"]", vnet_id(vnet)));
}

static void
detach_last(struct fake_vm *vm, const char *vector)
{
    guint count = count_vectors(vm, vector);
    int nic_id = fake_get_int(fake_vector(vm->base.template, vector, count - 1), "NIC_ID", -1);

    assert_int_not_equal(fake_oned_do("one.vm.detachnic", "ii", vm->base.id, nic_id), -1);
    fake_oned_settle();
    assert_int_equal(count_vectors(vm, vector), count - 1);
}

static void
add_plain_vnet(void)
{
    fake_vnet_add(0, "plain", "VN_MAD=\"dummy\"\nBRIDGE=\"north\"");
}

TEST(a_vm_is_attached_exactly_while_it_runs)
{
    static const char *const stops[][2] = {{"poweroff", "POWEROFF"},
                                           {"suspend", "SUSPENDED"},
                                           {"stop", "STOPPED"},
                                           {"undeploy", "UNDEPLOYED"}};
    static const char running[] = "gpu01: p1 nic0=alice nic1=alice";
    g_autoptr(json_t) before = fake_leaf_applied(cloud.leaves[0]);
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0-1 alice-net");

    assert_fabric(running);
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
        cloud.hooks_run_on_host = i % 2;
        act(vm, stops[i][0], stops[i][1]);
        assert_fabric("");
        resume(vm);
        assert_fabric(running);
    }
    act(vm, "terminate", "DONE");
    assert_fabric("");

    g_autoptr(json_t) after = fake_leaf_applied(cloud.leaves[0]);

    assert_true(json_equal(before, after));
}

TEST(a_start_costs_each_leaf_one_apply_and_a_repeat_none)
{
    int applies = cloud_applies();
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0-3");
    int writes = cloud.machines[0]->writes;

    assert_int_equal(cloud_applies(), applies + CLOUD_LEAVES);
    assert_int_equal(cloud_hook(vm, EVENT_STARTED), STATUS_OK);
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_int_equal(cloud_applies(), applies + CLOUD_LEAVES);
    assert_int_equal(cloud.machines[0]->writes, writes);
}

TEST(gpus_need_no_tenant_but_a_port_does)
{
    struct fake_vm *vm = cloud_run(0, 0, "gpu5-8");

    assert_fabric("gpu01: p2");
    assert_contains(refusal(0, 0, "nic0"), "tenant");
    vanish(vm, "POWEROFF");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_fabric("");
}

TEST(a_vm_without_devices_reaches_no_host)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "alice-net");

    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_int_equal(cloud_hook(vm, EVENT_STOP), STATUS_OK);
    assert_int_equal(cloud.machines[0]->connections, 0);
}

TEST(the_next_tenant_does_not_inherit_what_no_hook_has_parked)
{
    cloud_run(cloud.alice, 1, "nic0");
    vanish(cloud_run(cloud.alice, 0, "gpu1-4 nic0"), "DONE");
    assert_fabric("gpu01: p1 nic0=alice; gpu02: nic0=alice");
    cloud_run(cloud.bob, 0, "gpu1 gpu3 nic0");
    assert_fabric("gpu01: p3 nic0=bob; gpu02: nic0=alice");
}

TEST(a_vrf_stays_until_its_last_port_goes)
{
    struct fake_vm *first = cloud_run(cloud.alice, 0, "nic0");
    struct fake_vm *second = cloud_run(cloud.alice, 0, "nic2");

    cloud_halt(first, "DONE");
    assert_fabric("gpu01: nic2=alice");
    cloud_halt(second, "DONE");
    assert_false(fake_leaf_has(cloud.leaves[0], "vrf/spx10100"));
}

TEST(each_change_and_refusal_is_recorded)
{
    const char *port = cloud_port_key(1, 1);

    cloud_halt(cloud_run(cloud.bob, 1, "gpu1-4 nic1"), "POWEROFF");
    refusal(cloud.bob, 1, "gpu5-7");
    assert_string_equal(audited("before", "{'device': '%s'}", port),
                        "parked,spx10200 172.18.0.3/31 up");
    assert_string_equal(audited("after", "{'device': '%s'}", port),
                        "spx10200 172.18.0.3/31 up,parked");
    assert_string_equal(
        audited("actor", "{'device': '%s', 'tenant': 'bob', 'vm': 0, 'result': 'done'}", port),
        "hook:start,hook:stop");
    assert_string_equal(audited("after", "{'device': 'partition 1'}"), "active,inactive");
    assert_string_equal(audited("device", "{'action': 'refusal', 'vm': 1}"), "GPUs 5 6 7");
}

static const char *
time_now(void)
{
    fake_clock_advance(1);

    g_autoptr(GDateTime) now = clock_date();
    g_autofree char *text = audit_format_time(now);

    fake_clock_advance(1);
    return g_intern_string(text);
}

TEST(the_log_tells_who_had_a_port)
{
    static const char at[] = "{'device': '0000:18:00.0', 'latest': true, 'until': '%s'}";
    const char *times[4] = {time_now()};

    vanish(cloud_run(cloud.alice, 0, "nic0"), "DONE");
    times[1] = time_now();

    struct fake_vm *second = cloud_run(cloud.alice, 0, "nic0");

    times[2] = time_now();
    cloud_halt(second, "DONE");
    cloud_run(cloud.bob, 0, "nic0");
    times[3] = time_now();
    for (int i = 0; i < 4; i++) {
        assert_string_equal(audited("vm", at, times[i]), ((const char *[]){"", "0", "1", "2"})[i]);
    }
    assert_string_equal(audited("result", "{'since': '%s', 'until': '%s'}", times[1], times[2]),
                        "kept");
    assert_string_equal(audited("vm", "{'device': 'swp1s0', 'after': 'parked'}"), "1");
    assert_string_equal(audited("vm", "{'device': 'swp1'}"), "");

    g_autoptr(json_t) records = cloud_audit(NULL);

    assert_int_equal(fake_syslog_count(), json_array_size(records));
}

TEST(a_damaged_line_is_counted)
{
    g_autofree char *old =
        g_build_filename(cloud.settings->audit_dir, "onefabric-2001-01.jsonl", NULL);
    int damaged = 0;

    assert_true(g_file_set_contents_full(old, "{\"time\": \"2001-01-0", -1,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    json_decref(audit_query(cloud.settings, NULL, &damaged, NULL));
    assert_int_equal(damaged, 1);
}

TEST(a_refused_start_is_undone_on_every_plane)
{
    cloud_add_fabric(FAKE_OPENSM);
    cloud_run(cloud.bob, 0, "gpu8 nic2 hca1");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.refuses_apply = true});
    assert_contains(refusal(cloud.alice, 0, "gpu1-4 nic0-1 hca0"), "invalid");
    assert_fabric("gpu01: p14 nic2=bob hca1=0x0102");
    assert_string_equal(audited("after", "{'device': 'partition 1'}"), "active,inactive");
    assert_int_equal(facts_grant(cloud.machines[0]->facts, CLOUD_NIC(0))->vm_id, -1);
}

TEST(a_start_is_undone_even_after_a_leaf_has_used_up_its_time)
{
    cloud_configure("sync_timeout = 5\n");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.hangs = true});
    refusal(cloud.alice, 0, "gpu1-4 nic1");
    assert_fabric("");
}

TEST(nothing_is_attached_without_its_grant)
{
    int applies = cloud_applies();

    cloud.machines[0]->fault = FAKE_MACHINE_REFUSES;
    cloud.machines[0]->fault_action = "set-grants";
    assert_contains(refusal(cloud.alice, 0, "gpu1-4 nic0"), "Input/output error");
    assert_int_equal(cloud_applies(), applies);
    assert_fabric("");
}

TEST(a_host_that_cannot_be_read_refuses_a_start)
{
    cloud.machines[0]->unreachable = true;
    assert_contains(refusal(cloud.alice, 0, "nic0"), "cannot connect");
    cloud.machines[1]->facts->domains_unknown = g_strdup("libvirt is down");
    assert_contains(refusal(cloud.alice, 1, "nic0"), "libvirt is down");
    cloud.machines[2]->fabric_manager_down = "Fabric Manager is not running";
    assert_contains(refusal(cloud.alice, 2, "gpu1-4 nic0"), "Fabric Manager is not running");
    assert_fabric("");
}

TEST(a_boot_that_fails_after_the_gate_is_parked_and_can_be_retried)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu5-8 nic0");

    fake_oned.manual_steps = true;
    fake_vm_put(vm, cloud.hosts[0], "BOOT");
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_int_equal(cloud_hook(vm, EVENT_STOP), STATUS_OK);
    assert_fabric("");
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    fake_vm_put(vm, NULL, "BOOT_FAILURE");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_fabric("");
    assert_true(cloud_boot(vm, 0));
    assert_fabric("gpu01: p2 nic0=alice");
}

TEST(a_stop_that_outlived_its_hook_leaves_the_next_boot_alone)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu5-8 nic0");
    struct vm_event stop = {.trigger = {EVENT_STOP, vm->base.id}, .host_id = 0, .only_host_id = 0};

    fake_oned.manual_steps = true;
    fake_vm_put(vm, cloud.hosts[0], "BOOT");
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_int_equal(sync_vm(&cloud.sync, &stop, cloud.report), STATUS_OK);
    assert_fabric("gpu01: p2 nic0=alice");
}

TEST(a_domain_that_still_runs_is_never_cut)
{
    static const char *const conditions[] = {"SHUTDOWN_POWEROFF", "SAVE_MIGRATE", "UNKNOWN",
                                             "POWEROFF"};
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu5-8 nic0");

    fake_oned.manual_steps = true;
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        fake_vm_put(vm, NULL, conditions[i]);
        cloud_hook(vm, EVENT_STOP);
        cloud_state_hook(vm);
        assert_fabric("gpu01: p2 nic0=alice");
    }
}

TEST(a_guest_that_shuts_itself_down_is_parked_by_the_state_hook)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu5-8 nic0");

    vanish(vm, "POWEROFF");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_fabric("");
}

TEST(a_failed_shutdown_leaves_the_vm_attached)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu5-8 nic0");
    int applies = cloud_applies();

    fake_oned.manual_steps = true;
    fake_vm_put(vm, NULL, "SHUTDOWN_POWEROFF");
    assert_int_equal(cloud_repair(), STATUS_OK);
    fake_vm_put(vm, NULL, "RUNNING");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_int_equal(cloud_applies(), applies);
    assert_fabric("gpu01: p2 nic0=alice");
}

TEST(devices_that_leave_the_pci_list_are_still_looked_after)
{
    fake_template_t *list = cloud.hosts[0]->pci;

    cloud_run(cloud.bob, 1, "nic0");
    cloud_run(cloud.alice, 0, "gpu5-8 nic0");
    for (guint i = list->len; i > 0; i--) {
        const fake_template_t *device = fake_vector(list, "PCI", i - 1);

        if (fake_get_int(device, "VMID", -1) < 0) {
            fake_remove_vector(list, device);
        }
    }
    move_port(0, 2, "spx10200");
    board_partition(cloud.machines[0]->board, 1)->active = true;
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_fabric("gpu01: p2 nic0=alice; gpu02: nic0=bob");
}

TEST(a_vm_that_moves_takes_its_networks_along)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0 alice-net");

    assert_int_not_equal(
        fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, 1, false, false, -1, 1), -1);
    fake_oned_settle();
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
    assert_fabric("gpu02: p1 nic0=alice");
}

TEST(a_lost_hosts_port_is_parked_once_its_vm_is_elsewhere)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    cloud.machines[0]->unreachable = true;
    fake_vm_put(vm, NULL, "UNKNOWN");
    assert_int_equal(cloud_repair(), STATUS_UNKNOWN);
    assert_fabric("gpu01: p1 nic0=alice");
    assert_true(cloud_boot(vm, 1));
    assert_int_equal(cloud_state_hook(vm), STATUS_FAILED);
    assert_fabric("gpu01: p1; gpu02: p1 nic0=alice");
    cloud.machines[0]->unreachable = false;
    assert_contains(refusal(cloud.bob, 0, "nic0"), "domain one-0 still has it");
}

TEST(a_domain_that_outlives_its_vm_loses_the_network_and_blocks_its_devices)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu5-8 nic0");

    fake_vm_put(vm, NULL, "DONE");
    cloud_state_hook(vm);
    assert_fabric("gpu01: p2");
    cloud_verify();
    assert_contains(found("partition 2")->detail, "destroy it with virsh");
    assert_contains(refusal(cloud.bob, 0, "nic0"), "domain one-0 still has it");
}

TEST(hot_attach_and_detach)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu5-8 nic0");

    assert_true(attach_virtual(vm, "alice-net"));
    detach_last(vm, "NIC");
    assert_fabric("gpu01: p2 nic0=alice");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.refuses_apply = true});
    assert_false(attach_pci(vm, CLOUD_NIC(1), "alice-net"));
    assert_fabric("gpu01: p2 nic0=alice");
    set_leaf_down(1, false);
    assert_true(attach_pci(vm, CLOUD_NIC(1), "alice-net"));
    assert_fabric("gpu01: p2 nic0=alice nic1=alice");
    detach_last(vm, "PCI");
    assert_fabric("gpu01: p2 nic0=alice");
}

TEST(a_change_of_owner_or_vni_takes_effect_at_the_next_start)
{
    struct fake_vm *given = cloud_run(cloud.alice, 0, "nic0");
    struct fake_vm *renumbered = cloud_run(cloud.alice, 0, "nic1 alice-net");

    give_vm(given, cloud.bob);
    fake_update(fake_find_named(FAKE_VNET, "alice-net"), "SPX_VNI=\"%d\"", CLOUD_BOB_VNI);
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_contains(found("0000:18:00.0")->detail, "keeps VNI 10100");
    assert_contains(found("0000:19:00.0")->detail, "keeps VNI 10100");
    assert_fabric("gpu01: nic0=alice nic1=alice");
    cloud_halt(given, "POWEROFF");
    cloud_halt(renumbered, "POWEROFF");
    act(given, "resume", "RUNNING");
    act(renumbered, "resume", "POWEROFF");
    assert_fabric("gpu01: nic0=bob");
}

TEST(a_vm_that_changed_hands_gets_no_port_and_no_nic_of_its_new_owner)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    add_plain_vnet();
    give_vm(vm, cloud.bob);
    assert_false(attach_pci(vm, CLOUD_NIC(1), "plain"));
    assert_contains(audited("detail", "{'action': 'refusal'}"), "a VM has one tenant");
    assert_false(attach_virtual(vm, "bob-net"));
    assert_true(attach_virtual(vm, "plain"));
    assert_fabric("gpu01: nic0=alice");
    act(vm, "poweroff", "POWEROFF");
    act(vm, "resume", "RUNNING");
    assert_true(attach_pci(vm, CLOUD_NIC(1), "plain"));
    assert_fabric("gpu01: nic0=bob nic1=bob");
}

TEST(a_vm_whose_port_is_not_on_record_gets_no_nic)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    give_vm(vm, cloud.bob);
    g_ptr_array_set_size(cloud.machines[0]->facts->grants, 0);
    assert_false(attach_virtual(vm, "bob-net"));
    assert_contains(audited("detail", "{'action': 'refusal'}"), "is not on record");
}

TEST(a_port_that_passes_no_hook_is_attached_only_to_the_vms_one_tenant)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    add_plain_vnet();
    fake_oned.drivers.network = NULL;
    assert_true(attach_pci(vm, CLOUD_NIC(2), "plain"));
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_fabric("gpu01: nic0=alice nic2=alice");
    detach_last(vm, "PCI");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_fabric("gpu01: nic0=alice");
    give_vm(vm, cloud.bob);
    assert_true(attach_pci(vm, CLOUD_NIC(1), "plain"));
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_fabric("gpu01: nic0=alice");
}

TEST(a_vm_that_plugs_into_a_stale_port_is_put_off_by_the_state_hook)
{
    struct fake_vm *vm = cloud_run(0, 0, "");

    add_plain_vnet();
    vanish(cloud_run(cloud.alice, 0, "nic0"), "DONE");
    fake_oned.drivers.network = NULL;
    assert_true(attach_pci(vm, CLOUD_NIC(0), "plain"));
    assert_fabric("gpu01: nic0=alice");
    assert_int_equal(cloud_state_hook(vm), STATUS_FAILED);
    assert_fabric("");
    assert_string_equal(audited("vm", "{'action': 'refusal'}"), "0");
}

TEST(planes_cannot_be_mixed)
{
    cloud_add_fabric(FAKE_UFM);
    add_plain_vnet();

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    give_vm(vm, cloud.bob);
    assert_false(attach_pci(vm, CLOUD_HCA(0), "plain"));
    assert_contains(refusal(cloud.bob, 0, "gpu1-4 alice-net bob-net"), "a VM has one tenant");
    assert_fabric("gpu01: nic0=alice");
}

TEST(attributes_on_the_vm_are_ignored)
{
    struct fake_vm *vm = fake_vm_add(
        cloud.bob,
        "SPX_VNI=\"10100\"\nPCI=[SHORT_ADDRESS=\"0000:18:00.0\",SPX_VNI=\"10100\",SPX_LEAF_IP=\"192.0.2.22\",SPX_LEAF_PORT=\"swp1s1\"]");

    assert_true(cloud_boot(vm, 0));
    assert_fabric("gpu01: nic0=bob");
    assert_contains(said(), "SPX_VNI '10100' on the VM is ignored; 10200 applies");
    assert_contains(said(), "SPX_LEAF_PORT 'swp1s1' on the VM is ignored; swp1s0 applies");
    assert_contains(said(),
                    "SPX_LEAF_IP '192.0.2.22' on the VM is ignored; the host's wiring applies");
}

TEST(no_vnet_gives_another_tenants_vni)
{
    int applies = cloud_applies();

    fake_update(fake_find_named(FAKE_VNET, "bob-net"), "SPX_VNI=\"%d\"", CLOUD_ALICE_VNI);
    assert_contains(refusal(cloud.bob, 0, "nic0 alice-net"),
                    "selects VNI 10100, which was not given");
    assert_contains(refusal(cloud.bob, 0, "nic0 bob-net"),
                    "selects VNI 10100, which was not given");
    assert_int_equal(cloud_applies(), applies);
}

TEST(a_running_vm_gets_no_nic_of_another_tenant)
{
    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic0 bob-net");

    detach_last(vm, "NIC");
    assert_false(attach_virtual(vm, "alice-net"));
    assert_true(attach_pci(vm, CLOUD_NIC(1), "bob-net"));
    assert_fabric("gpu01: nic0=bob nic1=bob");
}

TEST(an_nvswitch_is_refused_and_so_is_a_hot_gpu)
{
    assert_contains(refusal(cloud.bob, 0, "gpu1-4 nvswitch0"), "for the Service VM alone");

    struct fake_vm *vm = cloud_run(cloud.bob, 0, "gpu5-8");

    assert_false(attach_pci(vm, CLOUD_NVSWITCH(0), "bob-net"));
    assert_false(attach_pci(vm, CLOUD_GPU(1), "bob-net"));
    assert_fabric("gpu01: p2");
}

TEST(only_oneadmins_documents_count)
{
    struct fake_object *forged =
        fake_document_add(7101, "host 0", "ONEFABRIC_FORMAT=\"1\"\nONEFABRIC_HOST_ID=\"0\"");

    assert_contains(refusal(cloud.alice, 0, "nic0"), "is in maintenance");
    forged->uid = cloud.bob;
    cloud_run(cloud.alice, 0, "nic0");
}

TEST(a_start_is_refused_where_oned_describes_another_vm)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");
    g_autoptr(GArray) same = pci_set_new();
    g_autoptr(GArray) other = pci_set_new();
    g_autoptr(GArray) none = pci_set_new();
    const int created = (int)vm->created;
    const struct {
        struct vm_copy copy;
        enum exit_status status;
    } cases[] = {
        {{created, cloud.alice, same, false}, STATUS_OK},
        {{-1, -1, none, true}, STATUS_OK},
        {{created + 1, cloud.alice, same, false}, STATUS_FAILED},
        {{created, cloud.bob, same, false}, STATUS_FAILED},
        {{created, cloud.alice, other, true}, STATUS_FAILED},
        {{created, cloud.alice, none, false}, STATUS_FAILED},
    };

    pci_set_add(same, CLOUD_NIC(0));
    pci_set_add(other, CLOUD_NIC(1));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct vm_event event = {{EVENT_START, vm->base.id}, -1, "gpu01", -1, cases[i].copy};

        g_ptr_array_set_size(cloud.report, 0);
        assert_int_equal(sync_vm(&cloud.sync, &event, cloud.report), cases[i].status);
        assert_int_equal(strstr(said(), "disagree") != NULL, cases[i].status == STATUS_FAILED);
    }
}

TEST(a_hosts_key_speaks_for_no_other_host)
{
    struct fake_vm *vm = cloud_run(cloud.bob, 1, "nic1");
    struct vm_event event = {.trigger = {EVENT_START, vm->base.id},
                             .host_id = -1,
                             .host_name = "gpu02",
                             .only_host_id = 0};

    assert_int_equal(sync_vm(&cloud.sync, &event, cloud.report), STATUS_FAILED);
    assert_contains(said(), "the key of host 0 cannot ask for another host");
    event.trigger.vm_id = 99999;
    assert_int_equal(sync_vm(&cloud.sync, &event, cloud.report), STATUS_UNKNOWN);
    assert_string_equal(audited("host_id", "{'action': 'refusal', 'host': null}"), "0,0");

    event =
        (struct vm_event){.trigger = {EVENT_START, vm->base.id}, .host_id = 0, .only_host_id = 0};
    assert_int_equal(sync_vm(&cloud.sync, &event, cloud.report), STATUS_FAILED);
    assert_contains(said(), "oned does not have the VM on this host");
    assert_fabric("gpu02: nic1=bob");
}

TEST(a_vm_that_awaits_better_devices_does_not_start)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "nic0");
    g_autoptr(pinning_t) pinning = pinning_new(vm->base.id, 0, NULL);

    pinning->step = PINNING_EXCHANGING;
    assert_true(one_store_pinning(cloud.one, pinning, NULL));
    assert_false(cloud_boot(vm, 0));
    assert_contains(said(), "about to get better devices");
    assert_fabric("");
}

TEST(a_host_that_observes_writes_nothing_refuses_nothing_and_logs_everything)
{
    int applies = cloud_applies();

    cloud_set_mode(0, MODE_OBSERVE);
    cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    struct fake_vm *bad = cloud_run(0, 0, "gpu5 gpu8 nic1");

    assert_int_equal(cloud_hook(bad, EVENT_START), STATUS_OK);
    cloud_repair();
    assert_int_equal(cloud_applies(), applies);
    assert_int_equal(cloud.machines[0]->writes, 0);
    assert_string_equal(audited("result", "{'actor': 'hook:start', 'action': 'change', 'vm': 0}"),
                        "observed,observed");
    assert_string_equal(audited("result", "{'action': 'refusal', 'vm': 1}"), "observed,observed");
    cloud_set_mode(0, MODE_ENFORCE);
    cloud_repair();
    assert_fabric("gpu01: p1 nic0=alice");
}

TEST(a_host_that_is_off_is_left_alone)
{
    cloud_set_mode(0, MODE_OFF);
    assert_int_equal(cloud_hook(cloud_run(0, 0, "gpu5 gpu8 nic0"), EVENT_START), STATUS_OK);
    assert_int_equal(fake_leaf_counts(cloud.leaves[0]).logins, 0);
    assert_string_equal(audited("action", "{}"), "");
}

TEST(in_maintenance_access_still_goes_but_none_comes)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    struct maintenance place = {
        .host_id = 0, .since = "now", .actor = "tester", .reason = "cables"};

    assert_true(one_store_maintenance(cloud.one, &place, NULL));
    board_partition(cloud.machines[0]->board, 1)->active = false;
    cloud_repair();
    assert_fabric("gpu01: nic0=alice");
    assert_contains(refusal(cloud.bob, 0, "nic2"), "is in maintenance");
    cloud_halt(vm, "POWEROFF");
    assert_fabric("");
}

/* What the VM's log gets of cloud.report. */
static char *
told_to_tenant(int vm_id)
{
    g_autofree char *path = g_build_filename(cloud.directory, "stderr", NULL);
    FILE *file = fopen(path, "we");
    int saved = dup(STDERR_FILENO);
    char *text = NULL;

    assert_non_null(file);
    dup2(fileno(file), STDERR_FILENO);
    narrate_to_tenant(cloud.report, vm_id);
    dup2(saved, STDERR_FILENO);
    close(saved);
    fclose(file);
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

TEST(a_tenant_sees_no_address_and_no_reply_of_a_leaf)
{
    cloud_run(cloud.alice, 0, "nic0");

    g_autofree char *started = told_to_tenant(0);

    assert_string_equal(started,
                        "onefabric: swp1s0 of host gpu01: now spx10100 172.16.0.1/31 up\n");
    move_port(0, 2, "secret");
    assert_contains(refusal(cloud.alice, 0, "nic2"), "VRF secret");

    g_autofree char *refused = told_to_tenant(1);

    assert_string_equal(
        refused,
        "onefabric: swp1s1 of host gpu01: its isolation could not be set up; an operator sees why with 'onefabric log --vm 1 --from-hosts'\n");
    refusal(cloud.alice, 0, "gpu5 gpu8");

    g_autofree char *unmatched = told_to_tenant(2);

    assert_contains(unmatched, "GPUs 5 8 of host gpu01: ");
    assert_null(strstr(unmatched, "could not be set up"));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SYNC_TEST(a_vm_is_attached_exactly_while_it_runs),
        SYNC_TEST(a_start_costs_each_leaf_one_apply_and_a_repeat_none),
        SYNC_TEST(gpus_need_no_tenant_but_a_port_does),
        SYNC_TEST(a_vm_without_devices_reaches_no_host),
        SYNC_TEST(the_next_tenant_does_not_inherit_what_no_hook_has_parked),
        SYNC_TEST(a_vrf_stays_until_its_last_port_goes),
        SYNC_TEST(each_change_and_refusal_is_recorded),
        SYNC_TEST(the_log_tells_who_had_a_port),
        SYNC_TEST(a_damaged_line_is_counted),
        SYNC_TEST(a_refused_start_is_undone_on_every_plane),
        SYNC_TEST(a_start_is_undone_even_after_a_leaf_has_used_up_its_time),
        SYNC_TEST(nothing_is_attached_without_its_grant),
        SYNC_TEST(a_host_that_cannot_be_read_refuses_a_start),
        SYNC_TEST(a_boot_that_fails_after_the_gate_is_parked_and_can_be_retried),
        SYNC_TEST(a_stop_that_outlived_its_hook_leaves_the_next_boot_alone),
        SYNC_TEST(a_domain_that_still_runs_is_never_cut),
        SYNC_TEST(a_guest_that_shuts_itself_down_is_parked_by_the_state_hook),
        SYNC_TEST(a_failed_shutdown_leaves_the_vm_attached),
        SYNC_TEST(devices_that_leave_the_pci_list_are_still_looked_after),
        SYNC_TEST(a_vm_that_moves_takes_its_networks_along),
        SYNC_TEST(a_lost_hosts_port_is_parked_once_its_vm_is_elsewhere),
        SYNC_TEST(a_domain_that_outlives_its_vm_loses_the_network_and_blocks_its_devices),
        SYNC_TEST(hot_attach_and_detach),
        SYNC_TEST(a_change_of_owner_or_vni_takes_effect_at_the_next_start),
        SYNC_TEST(a_vm_that_changed_hands_gets_no_port_and_no_nic_of_its_new_owner),
        SYNC_TEST(a_vm_whose_port_is_not_on_record_gets_no_nic),
        SYNC_TEST(a_port_that_passes_no_hook_is_attached_only_to_the_vms_one_tenant),
        SYNC_TEST(a_vm_that_plugs_into_a_stale_port_is_put_off_by_the_state_hook),
        SYNC_TEST(planes_cannot_be_mixed),
        SYNC_TEST(attributes_on_the_vm_are_ignored),
        SYNC_TEST(no_vnet_gives_another_tenants_vni),
        SYNC_TEST(a_running_vm_gets_no_nic_of_another_tenant),
        SYNC_TEST(an_nvswitch_is_refused_and_so_is_a_hot_gpu),
        SYNC_TEST(only_oneadmins_documents_count),
        SYNC_TEST(a_start_is_refused_where_oned_describes_another_vm),
        SYNC_TEST(a_hosts_key_speaks_for_no_other_host),
        SYNC_TEST(a_vm_that_awaits_better_devices_does_not_start),
        SYNC_TEST(a_host_that_observes_writes_nothing_refuses_nothing_and_logs_everything),
        SYNC_TEST(a_host_that_is_off_is_left_alone),
        SYNC_TEST(in_maintenance_access_still_goes_but_none_comes),
        SYNC_TEST(a_tenant_sees_no_address_and_no_reply_of_a_leaf),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
