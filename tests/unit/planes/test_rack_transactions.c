/* NVLink partitions as VMs come and go, also when the controller or the wiring is at fault. */
#include <unistd.h>

#include "model/watcher.h"
#include "planes/list.h"
#include "planes/nvl72/nmxc.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "planes/nvl72/transaction.h"
#include "planes/planes.h"
#include "unit/planes/rack_scene.h"

TEST(two_tenants_share_a_tray_and_leave_nothing_behind)
{
    struct fake_vm *first = run_on_tray(cloud.alice, 0, "gb1-4");
    struct fake_vm *second = run_on_tray(cloud.alice, 1, "gb1-2");
    struct fake_vm *other = run_on_tray(cloud.bob, 1, "gb3");

    assert_partitions("1001: 0.1 0.2 0.3 0.4 1.1 1.2; 1002: 1.3");
    assert_int_equal(rack_writes(), 3);
    assert_string_equal(fake_nmxc_partition_name(rack, 1001), "onefabric-1001");
    assert_int_equal(fake_nmxc_multicast_limit(rack, 1001), 56);
    assert_runs("verify");
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "isolated");
    assert_runs("sync");
    assert_int_equal(rack_writes(), 3);

    cloud_halt(first, "POWEROFF");
    assert_partitions("1001: 1.1 1.2; 1002: 1.3");
    cloud_halt(second, "DONE");
    cloud_halt(other, "DONE");
    assert_partitions("");
    assert_int_equal(rack_writes(), 6);

    g_autoptr(json_t) records = cloud_audit(json_pack("{s:s}", "device", key_at(1, 3)));

    assert_int_equal(json_array_size(records), 2);
    assert_string_equal(json_text_at(json_array_get(records, 0), "tenant"), "bob");
}

TEST(a_tenant_has_the_same_id_in_each_domain)
{
    struct fake_nmxc *second = cloud_add_rack(1);

    run_on_tray(cloud.alice, 0, "gb1");
    set_faults((struct fake_nmxc_faults){.down = true});
    cloud_run_on(cloud.alice, cloud_tray(1, 0), "gb2");
    assert_partitions("1001: 0.1");
    assert_string_equal(fake_nmxc_partitions(second), "1001: 0.2");
}

TEST(a_gpu_stays_while_libvirt_has_its_domain)
{
    struct fake_vm *vm = run_on_tray(cloud.alice, 0, "gb1");

    fake_oned.manual_steps = true;
    fake_vm_put(vm, NULL, "SHUTDOWN");
    cloud_hook(vm, EVENT_STOP);
    fake_vm_put(vm, NULL, "POWEROFF");
    cloud_state_hook(vm);
    cloud_repair();
    assert_partitions("1001: 0.1");

    fake_machine_stop_domain(fake_hosts_find("rack1-tray00"), vm->base.id);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_partitions("");
}

/* It ends without a hook. */
static void
lose_vm(struct fake_vm *vm)
{
    fake_machine_stop_domain(fake_hosts_find(fake_vm_host(vm)->base.name), vm->base.id);
    fake_vm_put(vm, NULL, "DONE");
}

TEST(a_gpu_that_was_left_behind_leaves_before_it_joins)
{
    run_on_tray(cloud.alice, 1, "gb1");
    lose_vm(run_on_tray(cloud.alice, 0, "gb1-2"));
    assert_fails("verify");
    assert_string_equal(verdict_of(key_at(0, 2)), "leak");

    run_on_tray(cloud.bob, 0, "gb1");
    assert_partitions("1001: 0.2 1.1; 1002: 0.1");
    assert_runs("sync --yes");
    assert_partitions("1001: 1.1; 1002: 0.1");
    assert_int_equal(fake_nmxc_counts(rack).refusals, 0);
}

TEST(a_partition_that_a_round_needs_is_not_made_anew)
{
    fake_nmxc_create(rack, 1001, "onefabric-1001", 8, false);
    fake_nmxc_move(rack, uid_at(0, 1), 1001);
    run_on_tray(cloud.alice, 1, "gb1");
    fake_nmxc_move(rack, uid_at(1, 1), 0);
    assert_runs("sync --yes");
    assert_partitions("1001: 1.1");
    assert_int_equal(fake_nmxc_multicast_limit(rack, 1001), 8);
    assert_runs("verify");
    assert_contains(detail_of("rack1 partition 1001"), "it has 8 multicast groups");
}

TEST(an_empty_partition_goes_with_the_next_change)
{
    fake_nmxc_create(rack, 1002, "onefabric-1002", 1000, false);
    fake_nmxc_create(rack, 7, "theirs", 0, false);
    assert_runs("verify");
    assert_partitions("7:; 1002:");
    run_on_tray(cloud.alice, 0, "gb1");
    assert_partitions("7:; 1001: 0.1");
}

TEST(a_rack_that_boots_together_needs_two_writes)
{
    struct fake_nmxc *whole = cloud_add_rack(18);
    struct fake_vm *vms[18];

    fake_oned.manual_steps = true;
    for (int tray = 0; tray < 18; tray++) {
        vms[tray] = cloud_vm(cloud.alice, "gb1-4");
        fake_vm_put(vms[tray], cloud_tray(1, tray), "BOOT");
    }
    for (int tray = 0; tray < 18; tray++) {
        assert_int_equal(cloud_hook(vms[tray], EVENT_START), STATUS_OK);
        assert_true(
            fake_nmxc_can_talk(whole, fake_nmxc_uid(whole, 0, 1), fake_nmxc_uid(whole, tray, 4)));
    }
    assert_int_equal(fake_nmxc_counts(whole).writes, 2);
}

TEST(a_gpu_needs_a_row_of_its_own_kind_and_a_tenant)
{
    struct fake_host *tray = cloud_tray(0, 0);
    struct fake_host *board = cloud.hosts[0];
    fake_template_t *row = fake_vector(tray->base.template, "ONEFABRIC_NVLINK_GPU", 0);

    assert_contains(refusal_on(add_user("carol"), 0, "gb1"), "tenant: ");

    fake_set(row, "SHORT_ADDRESS", pci_format(AT(0x77)).text);
    cloud_approve_wiring(tray);
    fake_hosts_find("rack1-tray00")->facts->has_nvswitch = true;
    assert_contains(refusal_on(cloud.alice, 0, "gb1-2"),
                    "setup: it is a GPU of an NVLink domain without wiring");

    fake_update(&tray->base, "ONEFABRIC_IB_PORT=[SHORT_ADDRESS=\"%s\",GUID=\"0x0002c90300a00101\"]",
                pci_format(cloud_tray_gpu(1)).text);
    cloud_approve_wiring(tray);
    assert_contains(refusal_on(cloud.alice, 0, "gb1"), "it is a GPU, and its row is a NIC's");

    fake_update(
        &board->base,
        "ONEFABRIC_NVLINK_GPU=[SHORT_ADDRESS=\"%s\",GPU_UID=\"0x1\",CHASSIS=\"c\",TRAY=\"0\",MODULE=\"1\",DOMAIN_UUID=\"%s\"]",
        pci_format(CLOUD_GPU(1)).text, fake_nmxc_uuid(rack));
    cloud_approve_wiring(board);
    assert_contains(refusal(cloud.alice, "gpu1"), "which it is not");
    assert_partitions("");
}

TEST(without_its_domain_a_gpu_is_refused_with_the_way_out)
{
    g_autofree char *path =
        g_strdup(nvl_domains_find_named(nvl72_config(cloud.settings)->domains, "rack1")->path);

    assert_int_equal(unlink(path), 0);
    cloud_reload_settings();
    cloud.hooks_run_on_host = true;
    assert_contains(refusal_on(cloud.alice, 0, "gb1"), "use run_on = frontend");
    assert_unknown("verify");
}

/* The reason why a GPU of the tray is off offer; "domain" if all are. */
static const char *
off_offer(const char *key)
{
    g_autoptr(GHashTable) away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();

    fake_clock_advance(31);
    planes_find_away(cloud.settings, hosts, away);
    if (g_hash_table_contains(away, "rack1")) {
        return "domain";
    }
    return g_hash_table_contains(away, key) ? g_hash_table_lookup(away, key) : "";
}

TEST(a_replaced_tray_is_refused_and_named)
{
    const char *former = key_at(0, 1);

    fake_nmxc_replace_tray(rack, 0);

    const char *text = refusal_on(cloud.alice, 0, "gb1");

    assert_contains(text, "setup: its tray was replaced: module 1 of tray 0 in chassis ");
    assert_contains(text, nvl_uid_format(uid_at(0, 1)).text);
    assert_int_equal(rack_writes(), 0);
    assert_fails("verify");
    assert_string_equal(verdict_of(former), "drift");
    assert_string_equal(off_offer(former), "its tray was replaced or moved");
    assert_string_equal(off_offer(key_at(1, 1)), "");

    assert_runs("maintenance start --host rack1-tray00");
    assert_runs("verify");
    assert_runs("maintenance end --host rack1-tray00");
    assert_runs("wiring remove --host rack1-tray00 --yes");
}

TEST(a_tray_that_is_replaced_under_its_vm_proves_nothing)
{
    run_on_tray(cloud.alice, 0, "gb1");
    fake_nmxc_replace_tray(rack, 0);
    assert_int_not_equal(run("verify"), STATUS_OK);
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "not proved");
    assert_unknown("reach alice bob");
}

TEST(a_moved_or_absent_tray_is_refused)
{
    fake_nmxc_swap_trays(rack, 0, 1);
    assert_contains(refusal_on(cloud.alice, 0, "gb2"),
                    "its tray was moved: it is wired as module 2 of tray 0");
    fake_nmxc_swap_trays(rack, 0, 1);
    fake_nmxc_pull_tray(rack, 2, true);
    assert_contains(refusal_on(cloud.alice, 2, "gb2"), "power the tray on");
    assert_runs("verify");
    assert_int_equal(rack_writes(), 0);
}

TEST(an_unhealthy_gpu_stops_a_start_but_no_running_vm)
{
    run_on_tray(cloud.alice, 0, "gb1");
    fake_nmxc_set_health(rack, uid_at(0, 1), NMXC_GPU_NO_NVLINK);
    fake_nmxc_set_health(rack, uid_at(1, 2), NMXC_GPU_NO_NVLINK);
    assert_contains(refusal_on(cloud.alice, 1, "gb1-2"), "nvlink: the controller gives its health");
    assert_runs("sync --dry-run --host rack1-tray01");
    run("sync");
    assert_partitions("1001: 0.1");
    assert_fails("verify");
    assert_string_equal(verdict_of(key_at(0, 1)), "down");
    assert_string_equal(verdict_of(key_at(1, 2)), "note");
    assert_string_equal(off_offer(key_at(1, 2)), "a GPU's NVLink is unhealthy");
    assert_string_equal(off_offer(key_at(1, 1)), "");
}

TEST(the_operators_partitions_are_never_changed)
{
    fake_nmxc_create(rack, 7, "hpc", 0, false);
    fake_nmxc_move(rack, uid_at(0, 1), 7);
    assert_contains(refusal_on(cloud.alice, 0, "gb1"),
                    "setup: it is in the operator's partition 7");
    assert_string_equal(off_offer(key_at(0, 1)), "a GPU is in another's partition");

    fake_nmxc_create(rack, 1002, "by hand", 0, false);
    assert_contains(refusal_on(cloud.bob, 1, "gb1"),
                    "id 1002 is taken by the operator's partition");
    assert_runs("sync");
    assert_string_equal(verdict_of("rack1 partition 1002"), "foreign");
    assert_int_equal(rack_writes(), 0);

    run_on_tray(cloud.alice, 1, "gb1");
    fake_nmxc_move(rack, uid_at(1, 1), 7);
    assert_fails("sync");
    assert_string_equal(verdict_of(key_at(1, 1)), "leak");
    assert_int_equal(fake_nmxc_partition_of(rack, uid_at(1, 1)), 7);
}

TEST(the_proof_finds_a_gpu_in_another_tenants_partition)
{
    run_on_tray(cloud.alice, 0, "gb1-2");
    run_on_tray(cloud.bob, 0, "gb3-4");
    assert_runs("reach alice bob");
    fake_nmxc_move(rack, uid_at(0, 3), 1001);
    assert_fails("reach alice bob");

    g_autofree char *report = json_to_line(last.json);

    assert_contains(report, "NVLink partition 1001 of rack1");
    assert_runs("sync --yes");
    assert_partitions("1001: 0.1 0.2; 1002: 0.3 0.4");
}

TEST(a_gpu_without_a_row_in_a_tenants_partition_is_a_leak)
{
    g_autofree char *device = g_strconcat("rack1 ", key_at(2, 1), NULL);

    assert_runs("wiring remove --host rack1-tray02 --yes");
    run_on_tray(cloud.alice, 0, "gb1");
    fake_nmxc_move(rack, uid_at(2, 1), 1001);
    assert_fails("verify");
    assert_string_equal(verdict_of(device), "leak");
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "leak");
    assert_fails("why 0");

    assert_contains(refusal_on(cloud.alice, 1, "gb1"), "setup: its tenant's partition 1001");
    run_on_tray(cloud.bob, 1, "gb2");
    assert_partitions("1001: 0.1 2.1; 1002: 1.2");
    fake_nmxc_move(rack, uid_at(2, 1), 0);
    run_on_tray(cloud.alice, 1, "gb1");
}

TEST(spent_multicast_groups_refuse_only_a_new_partition)
{
    run_on_tray(cloud.alice, 0, "gb1");
    fake_nmxc_create(rack, 7, "greedy", 960, false);
    assert_contains(refusal_on(cloud.bob, 1, "gb1"),
                    "setup: NVLink domain rack1 has no room for a partition with 56 multicast");
    run_on_tray(cloud.alice, 2, "gb1");
    assert_runs("tenant update bob --multicast-groups 8");
    run_on_tray(cloud.bob, 1, "gb1");
    assert_int_equal(fake_nmxc_multicast_limit(rack, 1002), 8);
}

TEST(the_list_is_trusted_and_not_the_reply)
{
    set_faults((struct fake_nmxc_faults){.write_times_out = true});
    run_on_tray(cloud.alice, 0, "gb1");
    assert_int_equal(rack_writes(), 1);

    set_faults((struct fake_nmxc_faults){.loses_write = true});
    assert_contains(refusal_on(cloud.bob, 1, "gb1"), "does not list it afterwards");
    set_faults((struct fake_nmxc_faults){.refuses_write = 3});
    assert_contains(refusal_on(cloud.bob, 1, "gb1"), "nvlink: ");
    assert_partitions("1001: 0.1");
}

static void
close_lock(void *lock)
{
    if (clock_monotonic() > ((gint64 *)lock)[1]) {
        fake_clock_on_sleep(NULL, NULL);
        assert_false(fake_machine_is_locked(fake_hosts_find("rack1-tray00")));
        assert_int_equal(rack_writes(), 0);
        close((int)((gint64 *)lock)[0]);
    }
}

TEST(a_hook_waits_for_a_busy_domain_without_its_hosts_lock)
{
    const struct nvl_domain *domain = nvl72_config(cloud.settings)->domains->pdata[0];
    gint64 lock[] = {nvl_lock(domain, deadline_in(1), NULL),
                     deadline_in(3 * cloud.settings->connect_timeout + 5)};

    fake_clock_on_sleep(close_lock, lock);
    run_on_tray(cloud.alice, 0, "gb1");
    assert_true(deadline_passed(lock[1]));
    assert_partitions("1001: 0.1");
}

TEST(a_controller_that_is_away_is_unknown_and_off_offer)
{
    run_on_tray(cloud.alice, 0, "gb1");
    assert_runs("status --host rack1-tray00");
    set_faults((struct fake_nmxc_faults){.hangs = true});
    assert_contains(refusal_on(cloud.bob, 1, "gb1"), "nvlink: ");
    assert_unknown("verify");
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "not proved");
    assert_unknown("status --host rack1-tray00");
    assert_string_equal(off_offer(key_at(1, 1)), "domain");

    set_faults((struct fake_nmxc_faults){0});
    assert_string_equal(off_offer(key_at(1, 1)), "");
    assert_runs("status --host rack1-tray00");
}

static void
cut_host_off(struct fake_nmxc *which G_GNUC_UNUSED, const char *call, void *host)
{
    if (g_str_equal(call, "GetPartitionInfoList")) {
        fake_machine_cut_connections(host);
    }
}

TEST(nothing_is_written_once_the_hosts_lock_is_lost)
{
    fake_nmxc_before_call(rack, cut_host_off, fake_hosts_find("rack1-tray00"));
    refusal_on(cloud.alice, 0, "gb1");
    assert_int_equal(rack_writes(), 0);
}

static char *
look_at_rack(const char *status)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(json_t) health = json_pack("{s:s}", "status", "ok");
    struct device_look look = {"rack1", hosts, readings_new(), health, NULL};

    assert_true(nvl72_plane.watcher->look(cloud.settings, &look, NULL));
    assert_string_equal(json_text_at(health, "status"), status);
    readings_release(look.readings);
    return look.digest;
}

TEST(the_daemons_digest_follows_members_and_health)
{
    g_autofree char *idle = look_at_rack("ok");
    g_autofree char *again = look_at_rack("ok");

    assert_string_equal(idle, again);
    run_on_tray(cloud.alice, 0, "gb1");

    g_autofree char *busy = look_at_rack("ok");

    fake_nmxc_set_health(rack, uid_at(2, 1), NMXC_GPU_LINKS_DOWN);

    g_autofree char *sick = look_at_rack("ok");

    assert_string_not_equal(idle, busy);
    assert_string_not_equal(busy, sick);
    fake_nmxc_factory_reset(rack, false);
    g_free(look_at_rack("fault"));
}

/* ---- Each call in turn.  Alice runs on tray 1 and bob on tray 2.  Two GPUs of tray 0 were left in
 * her partition, and his next VM gets them and then stops. */

enum mishap {
    MISHAP_REFUSED,
    MISHAP_CUT_BEFORE,
    MISHAP_CUT_AFTER,
    MISHAP_TIMED_OUT,
    MISHAP_KILLED, /* Nothing that the program does from then on reaches anything. */
    N_MISHAPS
};

struct trial {
    enum mishap mishap;
    int calls_left;
    struct fake_vm *newcomer;
};

static void
check_tenants_apart(const struct trial *trial)
{
    assert_int_equal(fake_nmxc_partition_of(rack, uid_at(1, 1)), CLOUD_ALICE_PARTITION);
    assert_int_equal(fake_nmxc_partition_of(rack, uid_at(2, 1)), CLOUD_BOB_PARTITION);
    if (facts_vm_runs(fake_hosts_find("rack1-tray00")->facts, trial->newcomer->base.id)) {
        assert_int_equal(fake_nmxc_partition_of(rack, uid_at(0, 1)), CLOUD_BOB_PARTITION);
        assert_int_equal(fake_nmxc_partition_of(rack, uid_at(0, 2)), CLOUD_BOB_PARTITION);
    }
}

static struct fake_nmxc_faults
faults_of(enum mishap mishap, bool is_write)
{
    switch (mishap) {
    case MISHAP_REFUSED:
        return (struct fake_nmxc_faults){.refuses_write = 3, .grpc_status = is_write ? 0 : 13};
    case MISHAP_CUT_BEFORE:
        return (struct fake_nmxc_faults){.cut_at = 1};
    case MISHAP_CUT_AFTER:
        return (struct fake_nmxc_faults){.cut_at = 1, .cut_after = true};
    case MISHAP_TIMED_OUT:
        return (struct fake_nmxc_faults){.write_times_out = true, .hangs = !is_write};
    default:
        return (struct fake_nmxc_faults){.down = true};
    }
}

static void
strike(struct fake_nmxc *which G_GNUC_UNUSED, const char *call, void *data)
{
    struct trial *trial = data;

    check_tenants_apart(trial);
    trial->calls_left--;
    if (trial->calls_left == 0) {
        set_faults(faults_of(trial->mishap, g_str_equal(call, "write")));
        fake_hosts_find("rack1-tray00")->unreachable = trial->mishap == MISHAP_KILLED;
    } else if (trial->calls_left == -1 && trial->mishap != MISHAP_KILLED) {
        set_faults((struct fake_nmxc_faults){0});
    }
}

static void
end_mishap(void)
{
    set_faults((struct fake_nmxc_faults){0});
    fake_hosts_find("rack1-tray00")->unreachable = false;
}

/* Returns whether there were that many calls. */
static bool
try_mishap(enum mishap mishap, int call)
{
    lose_vm(run_on_tray(cloud.alice, 0, "gb1-2"));

    struct trial trial = {mishap, call, cloud_vm(cloud.bob, "gb1-2")};

    fake_nmxc_before_call(rack, strike, &trial);

    bool runs = cloud_boot_on(trial.newcomer, cloud_tray(0, 0));

    end_mishap();
    check_tenants_apart(&trial);
    if (runs) {
        cloud_halt(trial.newcomer, "DONE");
    } else {
        fake_vm_put(trial.newcomer, NULL, "DONE");
    }
    end_mishap();
    fake_nmxc_before_call(rack, NULL, NULL);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_partitions("1001: 1.1; 1002: 2.1");
    return trial.calls_left <= 0;
}

TEST(each_call_may_fail_and_the_next_sync_converges)
{
    run_on_tray(cloud.alice, 1, "gb1");
    run_on_tray(cloud.bob, 2, "gb1");
    for (enum mishap mishap = 0; mishap < N_MISHAPS; mishap++) {
        int call = 1;

        while (try_mishap(mishap, call)) {
            call++;
        }
        assert_true(call > 10);
    }
    assert_int_equal(fake_nmxc_counts(rack).rude_calls, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACK_TEST(two_tenants_share_a_tray_and_leave_nothing_behind),
        RACK_TEST(a_tenant_has_the_same_id_in_each_domain),
        RACK_TEST(a_gpu_stays_while_libvirt_has_its_domain),
        RACK_TEST(a_gpu_that_was_left_behind_leaves_before_it_joins),
        RACK_TEST(a_partition_that_a_round_needs_is_not_made_anew),
        RACK_TEST(an_empty_partition_goes_with_the_next_change),
        RACK_TEST(a_rack_that_boots_together_needs_two_writes),
        RACK_TEST(a_gpu_needs_a_row_of_its_own_kind_and_a_tenant),
        RACK_TEST(without_its_domain_a_gpu_is_refused_with_the_way_out),
        RACK_TEST(a_replaced_tray_is_refused_and_named),
        RACK_TEST(a_tray_that_is_replaced_under_its_vm_proves_nothing),
        RACK_TEST(a_moved_or_absent_tray_is_refused),
        RACK_TEST(an_unhealthy_gpu_stops_a_start_but_no_running_vm),
        RACK_TEST(the_operators_partitions_are_never_changed),
        RACK_TEST(the_proof_finds_a_gpu_in_another_tenants_partition),
        RACK_TEST(a_gpu_without_a_row_in_a_tenants_partition_is_a_leak),
        RACK_TEST(spent_multicast_groups_refuse_only_a_new_partition),
        RACK_TEST(the_list_is_trusted_and_not_the_reply),
        RACK_TEST(a_hook_waits_for_a_busy_domain_without_its_hosts_lock),
        RACK_TEST(a_controller_that_is_away_is_unknown_and_off_offer),
        RACK_TEST(nothing_is_written_once_the_hosts_lock_is_lost),
        RACK_TEST(the_daemons_digest_follows_members_and_health),
        RACK_TEST(each_call_may_fail_and_the_next_sync_converges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
