/* The scheduler's driver and re-pinning, in the fake cloud, with the real gate. */
#include "unit/support.h"

#include "one/parse.h"
#include "placement/guest_context.h"
#include "placement/repin.h"
#include "placement/schedule.h"
#include "unit/tenant/operator.h"
#include "util/file.h"
#include "util/text.h"

#define PINNING_DOCUMENT 7103
#define GPU_ENTRY "PCI=[VENDOR=\"10de\",CLASS=\"0302\"]\n"
#define NIC_ENTRY "PCI=[DEVICE=\"a2dc\"]\n"
#define NIC_WITH_LEASE                                                                             \
    "PCI=[DEVICE=\"a2dc\",TYPE=\"NIC\",NETWORK=\"alice-net\",NOTE=\"a \\\"b\\\" <c> & $(d)\"]\n"

static GQueue announcements = G_QUEUE_INIT; /* The XML of VMs whose state hook is due. */
static GString *scheduler_log;
static GMutex mutex;

static void
announce(struct fake_vm *vm, const char *xml)
{
    if (fake_vm_is(vm, "BOOT_FAILURE") || fake_vm_is(vm, "BOOT_UNDEPLOY_FAILURE") ||
        fake_vm_is(vm, "POWEROFF") || fake_vm_is(vm, "SAVE_MIGRATE") || fake_vm_is(vm, "RUNNING") ||
        fake_vm_is(vm, "DONE")) {
        g_mutex_lock(&mutex);
        g_queue_push_tail(&announcements, g_strdup(xml));
        g_mutex_unlock(&mutex);
    }
}

static void
lose_hooks(void)
{
    g_queue_clear_full(&announcements, g_free);
}

static void
start(void)
{
    cloud_start();
    fake_oned.drivers.state_changed = announce;
    scheduler_log = g_string_new(NULL);
}

static int
teardown(void **state)
{
    lose_hooks();
    if (scheduler_log) {
        g_string_free(g_steal_pointer(&scheduler_log), TRUE);
    }
    return operator_teardown(state);
}

static struct placer
placer(void)
{
    return (struct placer){cloud.settings, cloud.one, "tester"};
}

/* The re-pinning of the state hook, for each change of state so far and each that follows. */
static void
run_hooks(void)
{
    const struct placer hook = placer();

    while (announcements.length) {
        g_autofree char *xml = g_queue_pop_head(&announcements);
        g_autoptr(xmlDoc) doc = xml_parse(xml, "VM", NULL);
        g_autoptr(vm_t) vm = one_parse_vm(xmlDocGetRootElement(doc), NULL);
        g_autoptr(GPtrArray) report = report_new();

        repin_after_change(&hook, vm, report);
        if (vm->context) {
            guest_context_refresh(&hook, vm->id, NULL);
        }
    }
}

static struct fake_vm *
request(int uid, int gpus, const char *more)
{
    g_autoptr(GString) text = g_string_new("CPU=1\nMEMORY=64\n");

    for (int i = 0; i < gpus; i++) {
        g_string_append(text, GPU_ENTRY);
    }
    return fake_vm_add(uid, g_string_append(text, more)->str);
}

static void
act(const struct fake_vm *vm, const char *action)
{
    assert_true(fake_oned_do("one.vm.action", "si", action, vm->base.id) >= 0);
}

static void
deploy(const struct fake_vm *vm, int host)
{
    assert_true(fake_oned_do("one.vm.deploy", "iibi", vm->base.id, host, false, -1) >= 0);
}

/* Its condition and its devices in the guest's order: "RUNNING g1 g3 n0". */
static const char *
describe(const struct fake_vm *vm)
{
    g_autoptr(GString) text = g_string_new(fake_vm_condition(vm));

    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        pci_address_t address = 0;

        if (!pci_parse(fake_get(entry, "ADDRESS"), &address)) {
            g_string_append(text, " ?");
        } else if (address >= CLOUD_GPU(1)) {
            g_string_append_printf(text, " g%d", (int)(address - CLOUD_GPU(0)) >> 8);
        } else {
            g_string_append_printf(text, " n%d", (int)(address - CLOUD_NIC(0)) >> 8);
        }
    }
    return g_intern_string(text->str);
}

static const char *
pinning_steps(void)
{
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (document->type == PINNING_DOCUMENT) {
            text_append_item(text, " ", fake_get(document->template, "ONEFABRIC_STEP"));
        }
    }
    return g_intern_string(text->str);
}

static const char *
error_of(const struct fake_vm *vm)
{
    const char *text = fake_get(vm->user_template, "ERROR");

    return text ? text : "";
}

static int
count_repins(void)
{
    g_autoptr(json_t) records = cloud_audit(json_of("{'action': 'repin', 'result': 'done'}"));

    return (int)json_array_size(records);
}

static char *
scheduler_input(void)
{
    g_autoptr(GString) xml = g_string_new("<SCHEDULER_DRIVER_ACTION><VM_POOL>");
    g_autoptr(GString) requirements = g_string_new(NULL);

    FOR_EACH (struct fake_vm, vm, fake_oned.pools[FAKE_VM]) {
        if (fake_vm_is(vm, "PENDING")) {
            g_autofree char *text = fake_xml(&vm->base);

            g_string_append(xml, text);
            g_string_append_printf(requirements,
                                   "<VM><ID>%d</ID><HOSTS><ID>0</ID><ID>1</ID></HOSTS></VM>",
                                   vm->base.id);
        }
    }
    g_string_append(xml, "</VM_POOL><HOST_POOL>");
    for (int i = 0; i < 2; i++) {
        g_autofree char *text = fake_xml(&cloud.hosts[i]->base);

        g_string_append(xml, text);
    }
    g_string_append_printf(xml,
                           "</HOST_POOL><REQUIREMENTS>%s</REQUIREMENTS></SCHEDULER_DRIVER_ACTION>",
                           requirements->str);
    return g_base64_encode((const guchar *)xml->str, xml->len);
}

/* The stock driver keeps its input, and plans 'wanted': words VM:HOST. */
static char *
write_stock_driver(const char *wanted)
{
    char *path = g_build_filename(cloud.directory, "rank", NULL);
    g_auto(GStrv) words = g_strsplit(wanted, " ", -1);
    g_autoptr(GString) script =
        g_string_new("#!/bin/sh\ncat >\"$0.input\"\necho '<PLAN><ID>-1</ID>");

    for (char **word = words; *word; word++) {
        g_auto(GStrv) ids = g_strsplit(*word, ":", 2);

        g_string_append_printf(
            script,
            "<ACTION><VM_ID>%s</VM_ID><HOST_ID>%s</HOST_ID><DS_ID>0</DS_ID><OPERATION>deploy</OPERATION></ACTION>",
            ids[0], ids[1]);
    }
    g_string_append(script, "</PLAN>'\n");
    remove(path);
    assert_true(
        g_file_set_contents_full(path, script->str, -1, G_FILE_SET_CONTENTS_NONE, 0700, NULL));
    return path;
}

/* A round for the VMs that are pending or on hold, which oned allows gpu01 and gpu02.  Deploys what
 * is left of the stock driver's plan, and returns that in the same form. */
static const char *
schedule(const char *stock_plan)
{
    FOR_EACH (struct fake_vm, vm, fake_oned.pools[FAKE_VM]) {
        if (fake_vm_is(vm, "HOLD")) {
            act(vm, "release");
        }
    }

    const struct placer scheduler = placer();
    g_autofree char *input = scheduler_input();
    g_autofree char *driver = write_stock_driver(stock_plan);
    g_autoptr(scheduling_t) scheduling = scheduling_decode(input, NULL);
    g_autoptr(GString) kept = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    g_string_truncate(scheduler_log, 0);

    g_autofree char *text = schedule_round(&scheduler, scheduling, driver, scheduler_log, &error);

    assert_string_equal(error ? error->message : "", "");

    g_autoptr(xmlDoc) plan = xml_parse(strstr(text, "<PLAN"), "PLAN", NULL);

    assert_non_null(plan);
    XML_FOR_EACH (action, xmlDocGetRootElement(plan), "ACTION") {
        int vm = xml_int(action, "VM_ID", -1);
        int host = xml_int(action, "HOST_ID", -1);

        deploy(fake_find(FAKE_VM, vm), host);
        g_string_append_printf(kept, "%s%d:%d", kept->len ? " " : "", vm, host);
    }
    return g_intern_string(kept->str);
}

/* The hosts that the stock driver was last allowed for the VM, the best first: "1 0". */
static const char *
hosts_offered(const struct fake_vm *vm)
{
    g_autofree char *path = g_build_filename(cloud.directory, "rank.input", NULL);
    g_autofree char *input = file_read_text(path, NULL);
    g_autofree char *xml = text_from_base64(input);
    g_autoptr(xmlDoc) doc = xml_parse(strstr(xml, "<SCHED"), "SCHEDULER_DRIVER_ACTION", NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    assert_non_null(doc);
    XML_FOR_EACH (requirement, xmlDocGetRootElement(doc), "REQUIREMENTS/VM") {
        if (xml_int(requirement, "ID", -1) != vm->base.id) {
            continue;
        }
        XML_FOR_EACH (id, requirement, "HOSTS/ID") {
            g_string_append_printf(text, "%s%d", text->len ? " " : "", xml_int(id, "", -1));
        }
    }
    return g_intern_string(text->str);
}

TEST(vms_of_one_round_exchange_each_others_devices_and_fill_the_host)
{
    static const int sizes[] = {2, 1, 4, 1, 1};
    struct fake_vm *vms[5];

    start();
    for (int i = 0; i < 5; i++) {
        vms[i] = request(cloud.alice, sizes[i], "");
    }
    assert_string_equal(schedule("0:0 1:0 2:0 3:0 4:0"), "0:0 1:0 2:0 3:0");
    assert_contains(scheduler_log->str, "ERROR: 4 it waits for the next round");
    run_hooks();
    assert_string_equal(describe(vms[0]), "RUNNING g1 g3");
    assert_string_equal(describe(vms[1]), "RUNNING g2");
    assert_string_equal(describe(vms[2]), "RUNNING g5 g6 g7 g8");
    assert_string_equal(describe(vms[3]), "RUNNING g4");
    assert_string_equal(cloud_fabric(), "gpu01: p2 p3 p8 p10");
    assert_string_equal(pinning_steps(), "");
    assert_string_equal(error_of(vms[0]), "");
    schedule("");
    assert_string_equal(hosts_offered(vms[4]), "1");
}

TEST(a_vm_is_repinned_after_an_undeploy_a_migration_and_a_move_while_powered_off)
{
    start();

    struct fake_vm *vm = request(cloud.alice, 2, NIC_ENTRY);

    schedule("0:0");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    act(vm, "undeploy");
    act(vm, "resume");
    assert_string_equal(schedule("0:0"), "0:0");
    run_hooks();
    assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");

    assert_true(fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, 1, false, false, -1, 1) >= 0);
    run_hooks();
    assert_string_equal(cloud_fabric(), "gpu02: p3 nic0=alice");

    act(vm, "poweroff");
    assert_true(fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, 2, false, false, -1, 1) >= 0);
    run_hooks();
    assert_string_equal(describe(vm), "POWEROFF g1 g2 n0");
    act(vm, "resume");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    assert_string_equal(cloud_fabric(), "gpu03: p3 nic0=alice");
    assert_string_equal(pinning_steps(), "");
}

TEST(a_repinned_vm_keeps_its_owner_lease_and_settings_and_is_told_its_rails)
{
    start();

    struct fake_vm *vm = request(cloud.alice, 2, NIC_WITH_LEASE "CONTEXT=[NETWORK=YES]\n");
    g_autofree char *mac = g_strdup(fake_get(fake_vector(vm->base.template, "PCI", 2), "MAC"));

    deploy(vm, 0);
    assert_string_equal(describe(vm), "BOOT_FAILURE g1 g2 n0");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");
    assert_int_equal(count_repins(), 1);

    g_autoptr(json_t) own = cloud_audit(json_of("{'action': 'repin', 'tenant': 'alice'}"));

    assert_int_equal(json_array_size(own), 1);
    assert_int_equal(vm->base.uid, cloud.alice);

    const fake_template_t *nic = fake_vector(vm->base.template, "PCI", 2);
    const fake_template_t *context = fake_vector(vm->base.template, "CONTEXT", 0);

    assert_string_equal(fake_get(nic, "MAC"), mac);
    assert_string_equal(fake_get(nic, "NOTE"), "a \"b\" <c> & $(d)");
    assert_string_equal(fake_get(nic, "PCI_ID"), "2");
    assert_int_equal(fake_get_int(context, "SPX_VNI", 0), CLOUD_ALICE_VNI);
    assert_string_equal(fake_get(context, "SPX_NIC_IP_2"), "172.16.0.0");
    assert_string_equal(fake_get(context, "ONEFABRIC_GATEWAY_2"), "172.16.0.1");

    act(vm, "poweroff");
    assert_true(
        fake_oned_do("one.vm.detachnic", "ii", vm->base.id, fake_get_int(nic, "NIC_ID", -1)) >= 0);
    act(vm, "resume");
    run_hooks();
    assert_true(fake_has(context, "SPX_NIC_IP_2", ""));
}

TEST(small_vms_are_packed_and_a_pin_is_left_alone)
{
    start();

    struct fake_vm *pinned = cloud_run(cloud.alice, 1, "gpu3");
    struct fake_vm *single = request(cloud.bob, 1, "");
    struct fake_vm *pair = request(cloud.bob, 2, "");

    /* The stock driver gives each host one VM a round. */
    assert_string_equal(schedule("1:1 2:0"), "1:1");
    assert_string_equal(hosts_offered(single), "1 0");
    run_hooks();
    assert_string_equal(schedule("2:1"), "2:1");
    run_hooks();
    assert_string_equal(describe(pinned), "RUNNING g3");
    assert_string_equal(describe(single), "RUNNING g1");
    assert_string_equal(describe(pair), "RUNNING g2 g4");
    must("capacity --fit 2x8+4,2x2");
    assert_int_equal(operate("capacity --fit 3x8"), STATUS_FAILED);
}

TEST(what_a_vm_holds_only_until_its_refusal_does_not_spoil_the_packing)
{
    start();

    struct fake_vm *moving = request(cloud.alice, 2, "");

    fake_oned.manual_steps = true;
    schedule("0:1");
    assert_string_equal(describe(moving), "PROLOG g1 g2");

    struct fake_vm *next = request(cloud.bob, 2, "");

    assert_string_equal(schedule("1:1"), "1:1");
    fake_oned.manual_steps = false;
    fake_oned_settle();
    run_hooks();
    assert_string_equal(describe(moving), "RUNNING g1 g3");
    assert_string_equal(describe(next), "RUNNING g2 g4");
}

TEST(a_vm_that_cannot_be_placed_is_told_why_and_others_go_on)
{
    start();
    must("maintenance start --leaf 192.0.2.21");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.down = true});

    struct fake_vm *three = request(cloud.alice, 3, "");
    struct fake_vm *with_nic = request(cloud.alice, 1, NIC_ENTRY);

    request(cloud.alice, 0, "");
    assert_string_equal(schedule("2:0"), "2:0");
    assert_contains(
        scheduler_log->str,
        "ERROR: 0 no NVSwitch partition has 3 GPUs; ask for one of these numbers: 1 2 4 8 (2 hosts)");
    assert_contains(scheduler_log->str, "ERROR: 1 too few fabric NICs are free and in service");
    assert_string_equal(hosts_offered(three), "");
    assert_string_equal(hosts_offered(with_nic), "");

    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){0});
    fake_clock_advance(600);
    assert_string_equal(schedule("1:0"), "1:0");
    run_hooks();
    assert_string_equal(describe(with_nic), "RUNNING g1 n1");
}

TEST(hosts_that_are_assigned_unhealthy_or_without_the_gate_get_no_gpu_vm)
{
    static const char *const troubles[][3] = {
        {"ONEFABRIC_NVSWITCH_STATE=DOWN", "ONEFABRIC_NVSWITCH_STATE=READY",
         "its NVSwitch fabric is not ready (1 host)"},
        {"ONEFABRIC_HEALTH=DEAD", "ONEFABRIC_HEALTH=OK",
         "its NVSwitch fabric is not ready (1 host)"},
        {"ONEFABRIC_GATE=NO", "ONEFABRIC_GATE=YES", "isolation is not set up on it (1 host)"},
        {"ONEFABRIC_REPAIR=RUNNING", "ONEFABRIC_REPAIR=\"\"", "it is being repaired (1 host)"},
    };

    start();
    must("tenant assign bob --host gpu01");

    struct fake_vm *vm = request(cloud.alice, 4, "");

    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++) {
        fake_update(&cloud.hosts[1]->base, "%s", troubles[i][0]);
        assert_string_equal(schedule("0:1"), "");
        assert_string_equal(hosts_offered(vm), "");
        assert_contains(scheduler_log->str, troubles[i][2]);
        fake_update(&cloud.hosts[1]->base, "%s", troubles[i][1]);
    }
    assert_string_equal(schedule("0:1"), "0:1");
    assert_string_equal(hosts_offered(vm), "1");
}

static const char *refused_method;

static enum fake_call_fault
refuse_method(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_equal(method, refused_method) ? FAKE_REFUSE : FAKE_ANSWER;
}

static void
refuse(const char *method)
{
    refused_method = method;
    fake_oned.before_call = method ? refuse_method : NULL;
}

TEST(other_vms_are_scheduled_when_our_records_cannot_be_read_or_stored)
{
    start();
    request(cloud.alice, 1, "");
    request(cloud.alice, 0, "");
    refuse("one.documentpool.info");
    assert_string_equal(schedule("1:0"), "1:0");
    assert_contains(scheduler_log->str, "ERROR: 0 onefabric cannot read its records");
    refuse("one.document.allocate");
    assert_string_equal(schedule("0:0"), "");
    assert_contains(scheduler_log->str, "ERROR: 0 onefabric cannot store its records");
}

TEST(a_host_that_observes_is_left_to_opennebula)
{
    start();
    cloud_set_mode(0, MODE_OBSERVE);

    struct fake_vm *vm = request(cloud.alice, 2, NIC_ENTRY "CONTEXT=[NETWORK=YES]\n");

    assert_string_equal(schedule("0:0"), "0:0");
    assert_string_equal(pinning_steps(), "");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g2 n0");
    assert_null(fake_get(fake_vector(vm->base.template, "CONTEXT", 0), "SPX_VNI"));
}

TEST(repinning_gives_up_with_a_reason_and_loses_no_device)
{
    start();

    struct fake_vm *dedicated =
        request(cloud.alice, 1, "PCI=[CLASS=\"0302\",ROOT=\"dedicated\"]\n");
    struct fake_vm *vm = request(cloud.alice, 2, "");

    deploy(dedicated, 1);
    run_hooks();
    assert_contains(error_of(dedicated), "cannot be exchanged");
    assert_string_equal(describe(dedicated), "BOOT_FAILURE g1 g2");

    refuse("one.vm.attachpci");
    deploy(vm, 0);
    run_hooks();
    assert_contains(error_of(vm), "could not give it suitable devices on this host: ");
    assert_string_equal(describe(vm), "POWEROFF");
    assert_string_equal(pinning_steps(), "exchanging");
    refuse(NULL);
    operate("sync");
    assert_string_equal(describe(vm), "RUNNING g1 g3");
    assert_string_equal(error_of(vm), "");
}

TEST(a_vm_that_oned_cannot_describe_keeps_no_devices_after_its_end)
{
    start();

    struct fake_vm *vm = request(cloud.alice, 2, "");

    schedule("0:0");
    assert_string_equal(pinning_steps(), "planned");
    act(vm, "terminate");
    vm->base.flaw = FAKE_DAMAGED;
    operate("sync");
    assert_string_equal(pinning_steps(), "");
}

TEST(sync_does_not_take_the_brief_running_for_a_start_and_waits_for_a_lost_host)
{
    start();

    struct fake_vm *vm = request(cloud.alice, 2, NIC_ENTRY);

    refuse("one.vm.action");
    deploy(vm, 0);
    run_hooks();
    refuse(NULL);
    assert_string_equal(describe(vm), "RUNNING g1 g2 n0");
    assert_contains(error_of(vm), "could not give it suitable devices");

    fake_vm_put(vm, NULL, "UNKNOWN");
    operate("sync");
    assert_string_equal(pinning_steps(), "exchanging");
    assert_string_equal(cloud_fabric(), "");

    fake_vm_put(vm, NULL, "RUNNING");
    cloud_repair();
    assert_string_equal(cloud_fabric(), "");
    operate("sync");
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");
}

static struct {
    int at;
    int writes;
} kill_point;

/* Being killed at a read leaves what being killed at the next write does. */
static enum fake_call_fault
kill_at_write(const char *method, void *data G_GNUC_UNUSED)
{
    if (kill_point.writes >= kill_point.at) {
        return FAKE_DROP;
    }
    if (strstr(method, "info") || strstr(method, "one.zone") || strstr(method, "one.system")) {
        return FAKE_ANSWER;
    }
    kill_point.writes++;
    return kill_point.writes == kill_point.at ? FAKE_DROP : FAKE_ANSWER;
}

TEST(repinning_survives_being_killed_before_any_write)
{
    start();
    for (int at = 1;; at += cuts_every_call() ? 1 : 3) {
        struct fake_vm *vm = request(cloud.alice, 2, NIC_WITH_LEASE);
        const struct placer sweeper = placer();

        deploy(vm, 0);
        kill_point.at = at;
        kill_point.writes = 0;
        fake_oned.before_call = kill_at_write;
        run_hooks();
        fake_oned.before_call = NULL;
        if (!facts_vm_runs(cloud.machines[0]->facts, vm->base.id)) {
            assert_string_equal(cloud_fabric(), "");
        }

        g_autoptr(GPtrArray) hosts = cloud_read_hosts();
        g_autoptr(GPtrArray) report = report_new();

        repin_sweep(&sweeper, hosts, report);
        assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
        assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");
        assert_string_equal(pinning_steps(), "");
        assert_non_null(fake_get(fake_vector(vm->base.template, "PCI", 2), "NOTE"));
        act(vm, "terminate-hard");
        lose_hooks();
        if (kill_point.writes < at) {
            assert_true(at > 8);
            break;
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(vms_of_one_round_exchange_each_others_devices_and_fill_the_host,
                                  teardown),
        cmocka_unit_test_teardown(
            a_vm_is_repinned_after_an_undeploy_a_migration_and_a_move_while_powered_off, teardown),
        cmocka_unit_test_teardown(
            a_repinned_vm_keeps_its_owner_lease_and_settings_and_is_told_its_rails, teardown),
        cmocka_unit_test_teardown(small_vms_are_packed_and_a_pin_is_left_alone, teardown),
        cmocka_unit_test_teardown(what_a_vm_holds_only_until_its_refusal_does_not_spoil_the_packing,
                                  teardown),
        cmocka_unit_test_teardown(a_vm_that_cannot_be_placed_is_told_why_and_others_go_on,
                                  teardown),
        cmocka_unit_test_teardown(
            hosts_that_are_assigned_unhealthy_or_without_the_gate_get_no_gpu_vm, teardown),
        cmocka_unit_test_teardown(other_vms_are_scheduled_when_our_records_cannot_be_read_or_stored,
                                  teardown),
        cmocka_unit_test_teardown(a_host_that_observes_is_left_to_opennebula, teardown),
        cmocka_unit_test_teardown(repinning_gives_up_with_a_reason_and_loses_no_device, teardown),
        cmocka_unit_test_teardown(a_vm_that_oned_cannot_describe_keeps_no_devices_after_its_end,
                                  teardown),
        cmocka_unit_test_teardown(
            sync_does_not_take_the_brief_running_for_a_start_and_waits_for_a_lost_host, teardown),
        cmocka_unit_test_teardown(repinning_survives_being_killed_before_any_write, teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
