/* What becomes of a refused boot: its message, its record, its retries, 'status' and 'why'. */
#include "runner.h"

#include <glib/gstdio.h>

#include "one/parse.h"
#include "one/refusals.h"
#include "placement/obstacle.h"
#include "placement/repin.h"
#include "planes/planes.h"
#include "shim/action.h"
#include "sync/blame.h"
#include "sync/refusal_counts.h"
#include "sync/refusals.h"
#include "util/location.h"
#include "util/text.h"

/* oned keeps 100 characters of an error, and puts the name of the step first. */
#define KEPT_LENGTH (100 - strlen("RESTORE: "))

#define RECOVER_RETRY 2

static char *announced; /* The XML of the latest change of a VM's state. */

static void
announce(struct fake_vm *vm G_GNUC_UNUSED, const char *xml)
{
    g_free(announced);
    announced = g_strdup(xml);
}

static int
setup(void **state)
{
    cloud_setup(state);
    fake_oned.drivers.state_changed = announce;
    return 0;
}

#define REFUSAL_TEST(name) cmocka_unit_test_setup_teardown(name, setup, runner_teardown)

/* What the state hook does after its sync. */
static void
run_state_hook(void)
{
    g_autoptr(xmlDoc) doc = xml_parse(announced, "VM", NULL);
    g_autoptr(vm_t) vm = one_parse_vm(xmlDocGetRootElement(doc), NULL);
    g_autoptr(GPtrArray) report = report_new();

    repin_after_change(&(struct placer){cloud.settings, cloud.one, "hook:state"}, vm, report);
    refusals_after_change(&cloud.sync, vm, report);
}

static struct fake_vm *
refuse(int uid, int host, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    assert_false(cloud_boot(vm, host));
    run_state_hook();
    return vm;
}

static void
act(const struct fake_vm *vm, const char *action)
{
    fake_clock_advance(1);
    assert_true(fake_oned_do("one.vm.action", "si", action, vm->base.id) >= 0);
    run_state_hook();
}

static void
set_leaf(struct fake_leaf_faults faults)
{
    fake_leaf_set_faults(cloud.leaves[0], faults);
}

#define LEAF_AWAY ((struct fake_leaf_faults){.down = true})
#define LEAF_WELL ((struct fake_leaf_faults){0})

static enum exit_status
sync_later(int seconds)
{
    fake_clock_advance(seconds);
    return run("sync --yes");
}

static const char *
why(const struct fake_vm *vm, const char *keys)
{
    g_auto(GStrv) names = g_strsplit(keys, " ", -1);
    g_autoptr(GString) text = g_string_new(NULL);

    run("why %d", vm->base.id);
    for (char **name = names; *name; name++) {
        const char *value = json_text_at(last.json, *name);

        text_append_item(text, " | ", value ? value : "-");
    }
    return g_intern_string(text->str);
}

static int
count_logged(const char *action)
{
    g_autoptr(json_t) records = cloud_audit(json_pack("{s:s}", "action", action));

    return (int)json_array_size(records);
}

static void
assert_counts(const char *wanted)
{
    g_autoptr(json_t) counts = refusal_counts_read();
    g_autofree char *line = json_to_line(counts);

    assert_string_equal(g_strdelimit(line, "\"", '\''), wanted);
}

static int
count_records(void)
{
    g_autoptr(GPtrArray) refusals = one_read_refusals(cloud.one, NULL);
    size_t count = refusals->len;

    for (int host = 0; host < CLOUD_HOSTS; host++) {
        count += json_object_size(cloud.machines[host]->facts->refusals);
    }
    return (int)count;
}

static bool
is_leaf_on_offer(void)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GHashTable) away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    planes_find_away(cloud.settings, hosts, away);
    return !g_hash_table_contains(away, "192.0.2.21");
}

TEST(each_headline_fits_into_what_oned_keeps)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    for (enum refusal_cause cause = CAUSE_NONE + 1; cause < N_CAUSES; cause++) {
        g_autofree char *headline = cause_headline(cause);

        assert_in_range(strlen("onefabric: ") + strlen(headline), 1, KEPT_LENGTH);
        assert_in_range(obstacle_of(headline), OBSTACLE_FULL, OBSTACLE_IMPOSSIBLE);
        assert_true(g_hash_table_add(names, (char *)cause_words(cause)->name));
    }
    assert_in_range(strlen(ACTION_NO_ANSWER), 1, KEPT_LENGTH);
}

static void
assert_cause(int uid, int host, const char *devices, const char *wanted)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    assert_false(cloud_boot(vm, host));

    const struct cause_words *words = cause_words(blame_report(cloud.report));
    g_autofree char *found = g_strdup_printf("%s | %s", words->kind, words->name);

    assert_string_equal(found, wanted);
    run_state_hook();
    assert_string_equal(why(vm, "kind cause"), wanted);
    cloud_halt(vm, "DONE");
}

TEST(refusals_tell_full_from_broken_from_forbidden)
{
    int carol = fake_user_add("carol", "secret", FAKE_USERS_GID)->base.id;

    cloud_configure("placement = off");
    assert_cause(cloud.alice, 0, "gpu1-3", "cannot be met | size");
    assert_cause(cloud.alice, 0, "gpu5 gpu8", "cannot be met | partition");
    assert_cause(cloud.alice, 0, "gpu1-4 nvswitch0", "not allowed | reserved");
    assert_cause(carol, 0, "nic0", "not allowed | tenant");
    assert_int_equal(run("tenant assign bob --host gpu03"), STATUS_OK);
    assert_cause(cloud.alice, 2, "gpu1-4", "not allowed | assigned");
    assert_int_equal(run("activate 1 --host gpu02"), STATUS_OK);
    assert_cause(cloud.alice, 1, "gpu1", "full | taken");
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(0, 2), "storage", NULL, true);
    assert_cause(cloud.alice, 0, "nic2", "out of service | setup");
    cloud.machines[0]->fabric_manager_down = "Fabric Manager is not running";
    assert_cause(cloud.alice, 0, "gpu1-4", "out of service | nvlink");
    /* A cause that lasts is not hidden by one that passes. */
    assert_cause(cloud.alice, 0, "gpu1-4 nic2", "out of service | setup");
    cloud.machines[1]->facts->domains_unknown = g_strdup("libvirt is down");
    assert_cause(cloud.alice, 1, "nic1", "out of service | host");
    assert_int_equal(run("tenant suspend bob"), STATUS_OK);
    assert_cause(cloud.bob, 2, "gpu1-4", "not allowed | suspended");
}

static void
check_first_boot_is_retried(void)
{
    set_leaf(LEAF_AWAY);

    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu1-4 nic0");

    assert_string_equal(why(vm, "state cause move"), "refused | fabric | onefabric");
    assert_contains(fake_get(vm->user_template, "ERROR"),
                    "onefabric: out of service: the network of a NIC");
    assert_int_equal(run("status"), STATUS_FAILED);
    assert_string_equal(last_rows("refused", "vm host gpus cause awaits_retry"),
                        "0 gpu01 4 fabric true");
    assert_string_equal(json_text_at(last_row("hosts", "name", "gpu01"), "detail"),
                        "VM 0 is refused");
    assert_int_equal(run("status --host gpu02"), STATUS_OK);
    assert_false(is_leaf_on_offer());
    for (int minute = 0; minute < 10; minute++) {
        sync_later(60);
    }
    assert_int_equal(fake_oned_count("one.vm.recover"), 0);

    assert_false(is_leaf_on_offer());
    set_leaf(LEAF_WELL);
    run("sync --dry-run");
    assert_string_equal(last_rows("findings", "device change"), "boot of VM 0 planned");
    assert_true(fake_vm_is(vm, "BOOT_FAILURE"));
    assert_int_equal(run("sync"), STATUS_OK);
    assert_string_equal(last_rows("findings", "device change"), "boot of VM 0 done");
    assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice");
    assert_string_equal(why(vm, "state status move"), "running | ok | nobody");
    assert_int_equal(run("status"), STATUS_OK);
    run_state_hook();
    assert_int_equal(count_records(), 0);
    assert_counts("{'fabric':1}");
}

TEST(a_first_boot_is_retried_when_its_leaf_is_back)
{
    check_first_boot_is_retried();
}

TEST(the_same_where_hooks_run_on_the_host)
{
    cloud.hooks_run_on_host = true;
    check_first_boot_is_retried();
}

TEST(maintenance_a_fabric_and_fabric_manager_pass_too_and_no_state_hook_is_needed)
{
    cloud_add_fabric(FAKE_UFM);

    struct fake_vm *vms[] = {cloud_vm(cloud.alice, "nic1"), cloud_vm(cloud.alice, "hca0"),
                             cloud_vm(cloud.bob, "gpu1-4")};

    assert_int_equal(run("maintenance start --host gpu01 --reason cable"), STATUS_OK);
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.down = true});
    cloud.machines[2]->fabric_manager_down = "Fabric Manager is not running";
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        assert_false(cloud_boot(vms[host], host));
    }
    sync_later(60);
    assert_int_equal(fake_oned_count("one.vm.recover"), 0);
    assert_int_equal(run("status"), STATUS_FAILED);
    assert_string_equal(last_rows("refused", "cause"), "maintenance; fabric; nvlink");
    assert_string_equal(last_rows("maintenance", "host_id reason"), "0 cable");

    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){0});
    cloud.machines[2]->fabric_manager_down = NULL;
    assert_int_equal(run("maintenance end --host gpu01"), STATUS_OK);
    assert_int_equal(sync_later(600), STATUS_OK);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        assert_string_equal(fake_vm_condition(vms[host]), "RUNNING");
    }
}

static struct fake_vm *
refuse_resume(int host, const char *stop)
{
    set_leaf(LEAF_WELL);

    struct fake_vm *vm = cloud_run(cloud.alice, host, "gpu1-4 nic0");

    act(vm, stop);
    set_leaf(LEAF_AWAY);
    act(vm, "resume");
    assert_string_equal(why(vm, "state cause"), "refused | fabric");
    return vm;
}

TEST(a_boot_is_retried_only_when_its_gpu_is_healthy_again)
{
    struct fake_nmxc *rack = cloud_add_rack(1);
    struct fake_vm *vm = cloud_vm(cloud.alice, "gb1-4");

    fake_nmxc_set_health(rack, fake_nmxc_uid(rack, 0, 2), 3);
    assert_false(cloud_boot_on(vm, cloud_tray(0, 0)));
    run_state_hook();
    sync_later(60);
    assert_int_equal(fake_oned_count("one.vm.recover"), 0);

    fake_nmxc_set_health(rack, fake_nmxc_uid(rack, 0, 2), 1);
    sync_later(60);
    assert_true(fake_vm_is(vm, "RUNNING"));
    assert_string_equal(fake_nmxc_partitions(rack), "1001: 0.1 0.2 0.3 0.4");
}

TEST(a_refused_resume_is_retried)
{
    struct fake_vm *off = refuse_resume(0, "poweroff");
    struct fake_vm *suspended = refuse_resume(1, "suspend");

    set_leaf(LEAF_WELL);
    assert_int_equal(sync_later(1), STATUS_OK);
    assert_true(fake_vm_is(off, "RUNNING") && fake_vm_is(suspended, "RUNNING"));
}

TEST(a_vm_that_its_owner_has_since_stopped_is_left_alone)
{
    struct fake_vm *off = refuse_resume(0, "poweroff");
    struct fake_vm *undeployed = refuse_resume(1, "poweroff");

    /* No state hook tells of any of this, and the gate does not see the start. */
    set_leaf(LEAF_WELL);
    cloud_set_mode(0, MODE_OFF);
    fake_oned_do("one.vm.action", "si", "resume", off->base.id);
    fake_oned_do("one.vm.action", "si", "poweroff", off->base.id);
    cloud_set_mode(0, MODE_ENFORCE);
    fake_oned_do("one.vm.action", "si", "undeploy", undeployed->base.id);
    assert_int_equal(run("status"), STATUS_OK);
    assert_int_equal(sync_later(60), STATUS_OK);
    assert_true(fake_vm_is(off, "POWEROFF") && fake_vm_is(undeployed, "UNDEPLOYED"));
    assert_int_equal(count_records(), 0);
}

static bool (*real_domain_driver)(struct fake_vm *, struct fake_host *, const char *);

/* Past the gate, libvirt fails. */
static bool
fail_domain(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    real_domain_driver(vm, host, action);
    fake_machine_stop_domain(fake_hosts_find(host->base.name), vm->base.id);
    return false;
}

static bool
fail_network(struct fake_vm *vm G_GNUC_UNUSED, struct fake_host *host G_GNUC_UNUSED,
             const char *action)
{
    return !g_str_equal(action, "pre");
}

static void
check_one_retry_and_no_more(const struct fake_vm *vm)
{
    set_leaf(LEAF_WELL);
    assert_int_equal(sync_later(60), STATUS_FAILED);
    sync_later(600);
    sync_later(600);
    assert_int_equal(fake_oned_count("one.vm.recover"), 1);
    assert_string_equal(why(vm, "state status cause"), "failed | unknown | -");
    assert_int_equal(run("status"), STATUS_UNKNOWN);
    assert_string_equal(last_rows("refused", "vm gpus cause"), "0 4 -");
}

TEST(a_boot_that_fails_after_the_gate_is_not_ours_to_retry)
{
    set_leaf(LEAF_AWAY);

    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu1-4 nic0");

    real_domain_driver = fake_oned.drivers.domain;
    fake_oned.drivers.domain = fail_domain;
    check_one_retry_and_no_more(vm);
}

TEST(nor_is_one_that_fails_before_it)
{
    set_leaf(LEAF_AWAY);

    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu1-4 nic0");

    fake_oned.drivers.network = fail_network;
    check_one_retry_and_no_more(vm);
}

TEST(a_tenants_own_words_start_nothing)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0");
    g_autofree char *headline = cause_headline(CAUSE_FABRIC);
    g_autofree char *forged = g_strdup_printf("ERROR=\"DEPLOY: onefabric: %s\"", headline);

    fake_vm_put(vm, cloud.hosts[0], "POWEROFF");
    assert_true(fake_oned_do("one.vm.update", "isi", vm->base.id, forged, 1) >= 0);
    run_state_hook();
    sync_later(60);
    assert_true(fake_vm_is(vm, "POWEROFF"));
    assert_string_equal(why(vm, "state cause"), "other | -");
}

TEST(a_cause_that_lasts_waits_for_a_person_who_is_told_the_command)
{
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);

    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu1-4 nic0");

    assert_string_equal(why(vm, "move command"),
                        "operator | onefabric tenant resume alice && onevm recover --retry 0");
    assert_int_equal(run("tenant resume alice"), STATUS_OK);
    sync_later(60);
    assert_true(fake_vm_is(vm, "BOOT_FAILURE"));
    assert_string_equal(why(vm, "command"), "onevm recover --retry 0");
    assert_string_equal(why(refuse(cloud.bob, 1, "gpu1-3"), "move command"),
                        "owner | onevm terminate 1");
    assert_counts("{'suspended':1,'size':1}");
}

TEST(retries_are_bounded_and_a_failing_leaf_is_off_offer_between_them)
{
    cloud_configure("boot_retries = 3");
    set_leaf((struct fake_leaf_faults){.refuses_apply = true});

    struct fake_vm *vm = refuse(cloud.alice, 0, "nic0");
    g_autoptr(GString) minutes = g_string_new(NULL);

    assert_false(is_leaf_on_offer());
    assert_int_equal(run("status --host gpu02"), STATUS_UNKNOWN);
    assert_contains(last_rows("hosts", "detail"), "leaf 192.0.2.21 is degraded");
    for (int minute = 1; minute <= 20; minute++) {
        int before = fake_oned_count("one.vm.recover");

        sync_later(60);
        if (fake_oned_count("one.vm.recover") > before) {
            g_string_append_printf(minutes, "%d ", minute);
            run_state_hook();
        }
    }
    assert_string_equal(minutes->str, "1 3 7 ");
    assert_counts("{'fabric':4}");
    assert_string_equal(why(vm, "move command"), "operator | onevm recover --retry 0");
    assert_contains(fake_get(vm->user_template, "ERROR"), "no retry is left");

    /* It is on offer again by now, but only an apply that works shows that it is well. */
    assert_true(is_leaf_on_offer());
    assert_int_equal(run("status --host gpu02"), STATUS_UNKNOWN);

    /* A person's try begins the count anew. */
    fake_oned_do("one.vm.recover", "ii", vm->base.id, RECOVER_RETRY);
    run_state_hook();
    set_leaf(LEAF_WELL);
    assert_int_equal(sync_later(16 * 60), STATUS_OK);
    assert_true(fake_vm_is(vm, "RUNNING"));
    assert_int_equal(run("status"), STATUS_OK);
}

TEST(the_leader_learns_of_a_hosts_failed_apply_and_of_a_later_one_that_works)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "nic0");
    g_autofree char *record = location_expand(FRONTEND_STATE_DIR "/failed-leaves/192.0.2.21");

    cloud.hooks_run_on_host = true;
    set_leaf((struct fake_leaf_faults){.refuses_apply = true});
    assert_false(cloud_boot(vm, 0));
    /* Here the host and the front-end share one directory. */
    assert_int_equal(g_unlink(record), 0);
    run_state_hook();
    assert_false(is_leaf_on_offer());

    set_leaf(LEAF_WELL);
    cloud_verify();
    assert_false(is_leaf_on_offer());
    fake_leaf_edit(cloud.leaves[0], "{'interface': {'swp63': {'description': 'uplink'}}}");
    cloud_verify();
    assert_true(is_leaf_on_offer());
}

TEST(a_retry_that_is_lost_is_made_again_but_not_at_once)
{
    set_leaf(LEAF_AWAY);

    struct fake_vm *vm = refuse(cloud.alice, 0, "nic0");

    set_leaf(LEAF_WELL);
    fake_oned_fail_call("one.vm.recover", 1, FAKE_DROP);
    assert_int_equal(sync_later(1), STATUS_FAILED);
    sync_later(1);
    assert_true(fake_vm_is(vm, "BOOT_FAILURE"));
    assert_int_equal(sync_later(60), STATUS_OK);
    assert_true(fake_vm_is(vm, "RUNNING"));
}

TEST(a_boot_that_repinning_mends_is_no_refusal)
{
    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu5 gpu8");

    assert_true(fake_vm_is(vm, "RUNNING"));
    sync_later(3600);
    assert_int_equal(count_logged("repin"), 1);
    assert_int_equal(count_logged("refusal"), 0);
    assert_counts("{}");
    assert_int_equal(count_records(), 0);
}

TEST(one_that_it_cannot_mend_is)
{
    cloud_run(cloud.bob, 0, "gpu1-4");
    cloud_run(cloud.bob, 0, "gpu6");
    cloud_run(cloud.bob, 0, "gpu7");

    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu5 gpu8");

    sync_later(3600);
    assert_string_equal(why(vm, "state cause"), "refused | partition");
    assert_int_equal(count_logged("refusal"), 1);
    assert_counts("{'partition':1}");
}

TEST(status_shows_repairs_and_does_not_take_an_unread_list_for_an_empty_one)
{
    fake_update(&cloud.hosts[1]->base,
                "ONEFABRIC_REPAIR=RUNNING\nONEFABRIC_REPAIR_REASON=draining");
    assert_int_equal(run("status"), STATUS_FAILED);
    assert_string_equal(last_rows("repairs", "host state reason"), "gpu02 running draining");

    fake_document_add(7107, "damaged", "ONEFABRIC_FORMAT=1");
    assert_int_equal(run("status --host gpu01"), STATUS_UNKNOWN);
    assert_true(json_is_null(json_at(last.json, "refused")));
}

static struct fake_vm *
pending(int uid, int gpus)
{
    g_autoptr(GString) text = g_string_new("CPU=1\nMEMORY=64\n");

    for (int i = 0; i < gpus; i++) {
        g_string_append(text, "PCI=[VENDOR=\"10de\",CLASS=\"0302\"]\n");
    }

    struct fake_vm *vm = fake_vm_add(uid, text->str);

    assert_string_equal(why(vm, "move advice"), "owner | have it placed");
    fake_vm_put(vm, NULL, "PENDING");
    return vm;
}

TEST(why_gives_the_schedulers_answer_for_a_pending_vm)
{
    struct fake_vm *vm = pending(cloud.alice, 8);

    assert_string_equal(why(vm, "state status kind"), "pending | ok | -");
    assert_string_equal(why(pending(cloud.alice, 3), "kind move"), "cannot be met | owner");
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        assert_int_equal(run("maintenance start --host %d", host), STATUS_OK);
    }
    assert_string_equal(why(vm, "status kind move"), "fault | out of service | operator");
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        assert_int_equal(run("maintenance end --host %d", host), STATUS_OK);
        cloud_run(cloud.bob, host, "gpu1");
    }
    assert_string_equal(why(vm, "kind move"), "full | onefabric");
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_string_equal(why(vm, "kind move"), "not allowed | operator");
}

TEST(why_names_a_job_that_lacks_vms_and_gpus_that_the_operator_has_left_out)
{
    struct fake_vm *member = pending(cloud.alice, 1);
    struct fake_vm *whole = pending(cloud.alice, 8);
    struct fake_object *cluster = fake_find(FAKE_CLUSTER, 0);

    fake_set(member->user_template, "ONEFABRIC_JOB", "train");
    fake_set(member->user_template, "ONEFABRIC_JOB_SIZE", "2");
    assert_string_equal(why(member, "kind move"), "incomplete | owner");
    fake_update(cluster, "PCI_SHORT_ADDRESS=\"0000:81:00.0\"");
    assert_string_equal(why(whole, "kind move"), "out of service | operator");
    assert_int_equal(run("capacity --fit 1x8"), STATUS_FAILED);
    fake_update(cluster, "PCI_SHORT_ADDRESS=\"81:00.0\"");
    assert_contains(why(whole, "status reason"), "fault | no host lists a device that it asks for");
}

TEST(a_host_where_nvlink_failed_and_a_leaf_whose_nvue_is_dead_are_off_offer)
{
    cloud.machines[0]->stuck_partition = 1;

    struct fake_vm *vm = refuse(cloud.alice, 0, "gpu1-4");

    assert_int_equal(run("capacity --host gpu01 --fit 1x4"), STATUS_FAILED);
    run("doctor --host gpu01");
    assert_contains(json_string_value(json_array_get(
                        json_at(json_array_get(json_at(last.json, "hosts"), 0), "notes"), 0)),
                    "VM 0 was refused here");
    cloud.machines[0]->stuck_partition = -1;
    sync_later(60);
    run_state_hook();
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
    assert_int_equal(run("capacity --host gpu01 --fit 1x4+4"), STATUS_OK);
    set_leaf((struct fake_leaf_faults){.nvued_stopped = true});
    fake_clock_advance(60);
    assert_int_equal(run("capacity --host gpu01 --fit 1x4+4"), STATUS_FAILED);
    assert_int_equal(run("status --host gpu02"), STATUS_UNKNOWN);
    assert_contains(last_rows("hosts", "detail"), "leaf 192.0.2.21 did not answer");
    set_leaf(LEAF_WELL);
    assert_int_equal(run("verify"), STATUS_OK);
    assert_int_equal(run("status --host gpu02"), STATUS_OK);
}

TEST(status_and_why_tell_of_a_leak_on_a_leaf_until_it_is_proved_gone)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    assert_int_equal(run("verify"), STATUS_OK);
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(0, 2), "spx10100", NULL, true);
    assert_string_equal(why(vm, "status reason"), "fault | a leak reaches its network");
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_int_equal(run("status"), STATUS_UNKNOWN);
    assert_contains(last_rows("leaks", "device"), cloud_port_name(0, 2));
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(0, 2), "default", NULL, false);
    assert_string_equal(why(vm, "status command"), "unknown | onefabric verify --vm 0");
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_int_equal(run("status"), STATUS_OK);
    assert_int_equal(run("why 0"), STATUS_OK);
}

TEST(why_reads_a_running_vms_devices)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0");

    assert_int_equal(run("why 0"), STATUS_OK);
    assert_int_equal(run("tenant suspend alice"), STATUS_OK);
    assert_string_equal(why(vm, "status kind command"),
                        "fault | not allowed | onefabric tenant resume alice");
    assert_int_equal(run("tenant resume alice"), STATUS_OK);
    cloud.machines[0]->fabric_manager_down = "Fabric Manager is not running";
    assert_int_equal(run("why 0"), STATUS_UNKNOWN);
    cloud.machines[0]->fabric_manager_down = NULL;
    fake_leaf_set_port(cloud.leaves[0], cloud_port_name(0, 0), "default", NULL, false);
    assert_string_equal(why(vm, "state status move"), "running | fault | operator");
    set_leaf(LEAF_AWAY);
    assert_int_equal(run("why 0"), STATUS_UNKNOWN);
    assert_int_equal(run("why 7"), STATUS_USAGE);
    assert_int_equal(run("why alice"), STATUS_USAGE);
}

TEST(a_refusal_is_recorded_although_the_clock_is_set_back)
{
    cloud_run(cloud.bob, 0, "gpu1-4");
    cloud_run(cloud.bob, 0, "gpu6");
    cloud_run(cloud.bob, 0, "gpu7");
    assert_false(cloud_boot(cloud_vm(cloud.alice, "gpu5 gpu8"), 0));
    fake_clock_step_real(-24 * 3600);
    sync_later(600);
    sync_later(600);
    assert_counts("{'partition':1}");
}

TEST(doctor_and_capacity_say_so_if_the_refusals_cannot_be_read)
{
    fake_document_add(7107, "damaged", "ONEFABRIC_FORMAT=1");
    run("doctor --host gpu01");
    assert_contains(json_string_value(json_array_get(
                        json_at(json_array_get(json_at(last.json, "hosts"), 0), "notes"), 0)),
                    "of type 7107 is damaged");
    assert_int_equal(run("capacity --fit 1x1"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "of type 7107 is damaged");
    assert_int_equal(run("capacity --fit 4x8"), STATUS_FAILED);
}

static enum fake_call_fault
drop_vnets(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_equal(method, "one.vn.info") ? FAKE_DROP : FAKE_ANSWER;
}

TEST(a_pending_vms_unreadable_vnet_fails_no_answer_about_others)
{
    struct fake_vm *with_vnet = cloud_vm(cloud.bob, "gpu1 bob-net");
    struct fake_vm *other = pending(cloud.alice, 8);

    fake_vm_put(with_vnet, NULL, "PENDING");
    fake_oned.before_call = drop_vnets;
    assert_int_equal(run("capacity --fit 1x8"), STATUS_OK);
    assert_string_equal(why(other, "state status"), "pending | ok");
    assert_int_equal(run("why %d", with_vnet->base.id), STATUS_UNKNOWN);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_headline_fits_into_what_oned_keeps),
        REFUSAL_TEST(refusals_tell_full_from_broken_from_forbidden),
        REFUSAL_TEST(a_first_boot_is_retried_when_its_leaf_is_back),
        REFUSAL_TEST(the_same_where_hooks_run_on_the_host),
        REFUSAL_TEST(maintenance_a_fabric_and_fabric_manager_pass_too_and_no_state_hook_is_needed),
        REFUSAL_TEST(a_boot_is_retried_only_when_its_gpu_is_healthy_again),
        REFUSAL_TEST(a_refused_resume_is_retried),
        REFUSAL_TEST(a_vm_that_its_owner_has_since_stopped_is_left_alone),
        REFUSAL_TEST(a_boot_that_fails_after_the_gate_is_not_ours_to_retry),
        REFUSAL_TEST(nor_is_one_that_fails_before_it),
        REFUSAL_TEST(a_tenants_own_words_start_nothing),
        REFUSAL_TEST(a_cause_that_lasts_waits_for_a_person_who_is_told_the_command),
        REFUSAL_TEST(retries_are_bounded_and_a_failing_leaf_is_off_offer_between_them),
        REFUSAL_TEST(the_leader_learns_of_a_hosts_failed_apply_and_of_a_later_one_that_works),
        REFUSAL_TEST(a_retry_that_is_lost_is_made_again_but_not_at_once),
        REFUSAL_TEST(a_boot_that_repinning_mends_is_no_refusal),
        REFUSAL_TEST(one_that_it_cannot_mend_is),
        REFUSAL_TEST(status_shows_repairs_and_does_not_take_an_unread_list_for_an_empty_one),
        REFUSAL_TEST(why_gives_the_schedulers_answer_for_a_pending_vm),
        REFUSAL_TEST(why_names_a_job_that_lacks_vms_and_gpus_that_the_operator_has_left_out),
        REFUSAL_TEST(a_host_where_nvlink_failed_and_a_leaf_whose_nvue_is_dead_are_off_offer),
        REFUSAL_TEST(status_and_why_tell_of_a_leak_on_a_leaf_until_it_is_proved_gone),
        REFUSAL_TEST(why_reads_a_running_vms_devices),
        REFUSAL_TEST(a_refusal_is_recorded_although_the_clock_is_set_back),
        REFUSAL_TEST(doctor_and_capacity_say_so_if_the_refusals_cannot_be_read),
        REFUSAL_TEST(a_pending_vms_unreadable_vnet_fails_no_answer_about_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
