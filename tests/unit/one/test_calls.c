/* lib/one against the fake oned. */
#include "fake/clock.h"
#include "fake/oned/oned.h"
#include "one/documents.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "one/raft.h"
#include "one/tenants.h"
#include "one/users.h"
#include "one/vms.h"
#include "unit/support.h"

static struct one *one;
static struct fake_host *host;
static struct fake_user *alice;

static int
set_up(void **state G_GNUC_UNUSED)
{
    fake_clock_start();
    fake_oned_start();
    alice = fake_user_add("alice", "secret", FAKE_USERS_GID);
    host = fake_host_add("gpu1");
    fake_host_add_nic(host, NIC, "10.0.0.0/31", "192.0.2.1", "swp1s0");
    fake_host_add_gpu(host, GPU(1));
    one = one_open(1, NULL);
    return 0;
}

static int
tear_down(void **state G_GNUC_UNUSED)
{
    one_close(one);
    return 0;
}

TEST(vm_is_read_with_its_devices_networks_and_history)
{
    fake_vnet_add(ALICE, "net", "VN_MAD=bridge");

    struct fake_vm *stored = fake_vm_add(ALICE, "PCI=[TYPE=NIC,CLASS=0200,NETWORK=net]");

    assert_true(one_vm_deploy(one, stored->base.id, host->base.id, NULL));
    assert_true(one_vm_action(one, stored->base.id, "poweroff", NULL));
    assert_true(one_vm_action(one, stored->base.id, "resume", NULL));

    g_autoptr(vm_t) vm = one_read_vm(one, stored->base.id, NULL);
    g_autoptr(vnet_t) vnet = one_read_vnet(one, 0, NULL);

    assert_int_equal(vm_phase(vm), PHASE_RUNNING);
    assert_non_null(vm_find_device(vm, NIC));
    assert_true(ints_have(vm->vnet_ids, 0));
    assert_int_equal(vm->history->len, 2);
    assert_true(ints_have(vnet->lease_vms, vm->id));
}

TEST(vm_that_is_shutting_down_is_not_asked_again)
{
    struct fake_vm *stored = fake_vm_add(ALICE, "");

    fake_vm_put(stored, host, "SHUTDOWN");

    g_autoptr(vm_t) ending = one_read_vm(one, stored->base.id, NULL);
    int calls = fake_oned.calls;

    one_vm_try_terminate(one, ending);
    assert_int_equal(fake_oned.calls, calls);
    fake_vm_put(stored, host, "RUNNING");

    g_autoptr(vm_t) running = one_read_vm(one, stored->base.id, NULL);

    one_vm_try_terminate(one, running);
    assert_true(fake_vm_is(stored, "DONE"));
}

TEST(vm_that_no_reply_can_carry_is_read_from_the_database)
{
    struct fake_vm *stored = fake_vm_add(ALICE, "PCI=[CLASS=0200]");
    g_autoptr(GError) error = NULL;

    fake_vm_put(stored, host, "POWEROFF");
    assert_true(one_vm_action(one, stored->base.id, "resume", NULL));
    stored->base.flaw = FAKE_BAD_TEXT;

    g_autoptr(vm_t) vm = one_read_vm(one, stored->base.id, NULL);

    assert_non_null(vm_find_device(vm, NIC));
    assert_int_equal(vm->history->len, 2);

    stored->base.flaw = FAKE_DAMAGED;
    assert_null(one_read_vm(one, stored->base.id, &error));
    assert_true(error_is(error, ERROR_UNKNOWN));
}

TEST(damaged_host_keeps_its_approved_wiring_and_spares_the_others)
{
    g_autoptr(host_t) read = one_read_host(one, host->base.id, NULL);

    assert_true(one_approve_wiring(one, read, NULL));
    fake_host_add("gpu2");
    host->base.flaw = FAKE_DAMAGED;

    g_autoptr(GPtrArray) hosts = one_read_hosts(one, NULL);
    const struct host *damaged = hosts->pdata[0];
    const struct host *sound = hosts->pdata[1];

    assert_contains(damaged->unreadable, "host 0 is damaged");
    assert_int_equal(damaged->wires->len, 1);
    assert_null(sound->unreadable);
}

TEST(empty_pool_of_hosts_is_unknown)
{
    g_autoptr(GError) error = NULL;

    fake_oned.empty_pools = true;
    assert_null(one_read_hosts(one, &error));
    assert_true(error_is(error, ERROR_UNKNOWN));
}

TEST(only_oneadmins_documents_are_tenants)
{
    const char *text = "ONEFABRIC_FORMAT=1 ONEFABRIC_USER_ID=2 SPX_VNI=100";

    fake_document_add(DOCUMENT_TENANT, "forged", text)->uid = ALICE;
    fake_document_add(DOCUMENT_TENANT, "older", text);
    fake_document_add(DOCUMENT_TENANT, "younger", text);

    g_autoptr(GPtrArray) tenants = one_read_tenants(one, NULL);

    assert_int_equal(tenants->len, 1);
    assert_string_equal(((struct tenant *)tenants->pdata[0])->name, "older");
}

TEST(call_ends_at_its_own_deadline)
{
    deadline_t deadline = deadline_in(3);
    struct one hurried = one_until(one, deadline);
    g_autoptr(GError) error = NULL;

    fake_oned_fail_call(NULL, 1, FAKE_HANG);
    assert_null(one_read_vm(&hurried, 0, &error));
    assert_true(error_is(error, ERROR_RETRY));
    assert_int_equal(clock_monotonic(), deadline);

    g_autoptr(host_t) read = one_read_host(one, host->base.id, NULL);

    assert_non_null(read);
}

TEST(leader_needs_a_majority)
{
    int term = 0;

    assert_true(one_check_leader(one, &term, NULL));
    assert_int_equal(term, TERM_SOLO);

    fake_oned.zone.servers = 3;
    fake_oned.zone.term = 7;
    fake_oned.zone.cut_off[1] = true;
    assert_true(one_check_leader(one, &term, NULL));
    assert_int_equal(term, 7);

    g_autoptr(GError) cut_off = NULL;

    fake_oned.zone.cut_off[2] = true;
    assert_false(one_check_leader(one, &term, &cut_off));
    assert_contains(cut_off->message, "most of its zone does not confirm");

    g_autoptr(GError) follower = NULL;

    fake_oned.zone.leader = 1;
    assert_false(one_check_leader(one, &term, &follower));
    assert_true(error_is(follower, ERROR_NOT_LEADER));
}

TEST(password_and_live_token_sign_in)
{
    const char *token = fake_user_add_token(alice, 60, -1);
    bool is_admin = true;

    assert_int_equal(one_authenticate("alice", "secret", 5, NULL), ALICE);
    assert_int_equal(one_authenticate("alice", "wrong", 5, NULL), -1);
    assert_true(one_confirm("alice", token, 5, &is_admin, NULL));
    assert_false(is_admin);
    fake_clock_advance(61);
    assert_false(one_confirm("alice", token, 5, &is_admin, NULL));

    alice->base.flaw = FAKE_BAD_TEXT;
    assert_int_equal(one_authenticate("alice", "secret", 5, NULL), ALICE);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(vm_is_read_with_its_devices_networks_and_history),
        CASE(vm_that_is_shutting_down_is_not_asked_again),
        CASE(vm_that_no_reply_can_carry_is_read_from_the_database),
        CASE(damaged_host_keeps_its_approved_wiring_and_spares_the_others),
        CASE(empty_pool_of_hosts_is_unknown),
        CASE(only_oneadmins_documents_are_tenants),
        CASE(call_ends_at_its_own_deadline),
        CASE(leader_needs_a_majority),
        CASE(password_and_live_token_sign_in),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
