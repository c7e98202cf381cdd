/* Hooks that hand their sync to a daemon, and to one that fails them. */
#include "unit/support.h"

#include <glib/gstdio.h>

#include "../server/hook_server.h"
#include "fake/hosts/cloud.h"
#include "one/objects.h"
#include "sync/handover.h"
#include "util/program.h"
#include "util/unix_socket.h"

#define LEAF (cloud.leaves[0])

static struct hook_server *daemon_here;
static void (*at_lock)(void);

static void
note_call(struct fake_machine *machine G_GNUC_UNUSED, const char *action,
          void *unused G_GNUC_UNUSED)
{
    if (at_lock && g_str_equal(action, "lock")) {
        void (*once)(void) = at_lock;

        at_lock = NULL;
        once();
    }
}

static int
setup(void **state)
{
    g_autofree char *directory = NULL;

    cloud_setup(state);
    directory = location_expand(HANDOVER_DIR);
    g_mkdir_with_parents(directory, 0755);
    fake_hosts_before_call(note_call, NULL);
    at_lock = NULL;
    return 0;
}

static int
teardown(void **state)
{
    g_clear_pointer(&daemon_here, hook_server_free);
    return cloud_teardown(state);
}

#define HANDOVER_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

/* The hook's own sync shows by the plane that only it has. */
static int own_syncs;

static void
count_own_sync(const struct plane_run *run G_GNUC_UNUSED, GPtrArray *report G_GNUC_UNUSED)
{
    own_syncs++;
}

static struct sync
hook_sync(const char *actor)
{
    static const struct plane marker = {.name = "marker", .converge = count_own_sync};
    static const struct plane *planes[8];
    struct sync sync = cloud.sync;
    int count = 0;

    FOR_EACH_PLANE (plane) {
        planes[count++] = plane;
    }
    planes[count] = &marker;
    sync.planes = planes;
    sync.actor = actor;
    own_syncs = 0;
    g_ptr_array_set_size(cloud.report, 0);
    return sync;
}

static struct fake_vm *
booting_vm(int host)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0");

    fake_oned.manual_steps = true;
    fake_vm_put(vm, cloud.hosts[host], "BOOT");
    return vm;
}

static struct vm_event
start_of(struct fake_vm *vm)
{
    int host_id = fake_vm_host(vm)->base.id;

    return (struct vm_event){
        .trigger = {EVENT_START, vm->base.id}, .host_id = host_id, .only_host_id = host_id};
}

static enum exit_status
hand_over(struct vm_event event)
{
    struct sync sync = hook_sync("hook:start@here");

    return handover_sync_vm(&sync, &event, cloud.report);
}

static const char *
first_detail(void)
{
    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding_is_obstacle(finding)) {
            return finding->detail;
        }
    }
    return "";
}

static size_t
count_records(const char *key, const char *value)
{
    g_autoptr(json_t) records = cloud_audit(NULL);
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(records); i++) {
        count += g_strcmp0(json_text_at(json_array_get(records, i), key), value) == 0;
    }
    return count;
}

static void
start_daemon(int max_requests)
{
    daemon_here = hook_server_start(max_requests, NULL);
    assert_non_null(daemon_here);
}

TEST(the_daemon_boots_and_parks_in_the_hooks_name)
{
    struct fake_vm *vm = booting_vm(0);

    start_daemon(8);
    assert_int_equal(hand_over(start_of(vm)), STATUS_OK);
    assert_int_equal(own_syncs, 0);
    assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice");
    assert_int_equal(cloud.report->len, 2);
    assert_int_equal(count_records("actor", "hook:start@here"), 2);

    fake_vm_put(vm, NULL, "POWEROFF");

    g_autofree char *xml = fake_xml(&vm->base);
    g_autoptr(vm_t) read = one_read_vm(cloud.one, vm->base.id, NULL);
    struct sync sync = hook_sync("hook:state@here");

    assert_int_equal(handover_after_change(&sync, read, xml, cloud.report), STATUS_OK);
    assert_int_equal(own_syncs, 0);
    assert_string_equal(cloud_fabric(), "");
    assert_true(count_records("actor", "hook:state@here") >= 2);
}

TEST(the_daemon_refuses_what_the_hook_would)
{
    struct fake_vm *vm = booting_vm(0);
    struct vm_event event = start_of(vm);
    g_autoptr(GArray) devices = pci_set_new();

    start_daemon(8);
    event.only_host_id = 1;
    assert_int_equal(hand_over(event), STATUS_FAILED);
    assert_contains(first_detail(), "the key of host 1 cannot ask for another host");

    event = start_of(vm);
    event.host_id = -1;
    event.host_name = "gpu01";
    event.copy = (struct vm_copy){-1, cloud.bob, devices, true};
    assert_int_equal(hand_over(event), STATUS_FAILED);
    assert_contains(first_detail(), "disagree");
    event.copy.owner = cloud.alice;
    pci_set_add(devices, CLOUD_NIC(1));
    assert_int_equal(hand_over(event), STATUS_FAILED);
    assert_contains(first_detail(), "disagree");

    g_array_index(devices, pci_address_t, 0) = CLOUD_NIC(0);
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.warns = true});
    assert_int_equal(hand_over(event), STATUS_FAILED);
    assert_contains(first_detail(), "leaf_warnings = accept");
    assert_string_equal(cloud_fabric(), "");

    cloud_configure("leaf_warnings = accept\n");
    assert_int_equal(hand_over(event), STATUS_OK);
    assert_int_equal(own_syncs, 0);
}

static void
assert_hook_works_at_once(struct fake_vm *vm)
{
    deadline_t soon = deadline_in(1);

    assert_int_equal(hand_over(start_of(vm)), STATUS_OK);
    assert_int_equal(own_syncs, 1);
    assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice");
    assert_false(deadline_passed(soon));
}

TEST(a_daemon_that_is_absent_unwanted_busy_or_stopping_costs_no_time)
{
    struct fake_vm *vm = booting_vm(0);
    g_autofree char *path = location_expand(HANDOVER_SOCKET);

    assert_hook_works_at_once(vm);
    /* One that was killed leaves its socket. */
    close(unix_socket_listen(path, NULL));
    assert_hook_works_at_once(vm);

    start_daemon(0);
    assert_hook_works_at_once(vm);
    hook_server_free(daemon_here);

    start_daemon(8);
    cloud_configure("hand_over = off\n");
    assert_hook_works_at_once(vm);
    cloud_configure("");
    hook_server_stop(daemon_here);
    assert_hook_works_at_once(vm);
}

TEST(the_socket_is_private_and_one_daemons)
{
    g_autofree char *directory = location_expand(HANDOVER_DIR);
    GStatBuf info;

    start_daemon(8);
    assert_int_equal(g_stat(directory, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0700);
    assert_null(hook_server_start(8, NULL));
    assert_int_equal(hand_over(start_of(booting_vm(0))), STATUS_OK);
    assert_int_equal(own_syncs, 0);
}

/* A daemon that reads one request, and then dies or freezes. */
struct failing_daemon {
    const char *says;
    bool freezes;
    int listener;
    char *request;
};

static void *
fail_one_request(void *pointer)
{
    struct failing_daemon *self = pointer;
    g_autoptr(stream_t) socket = unix_socket_accept(self->listener, -1);

    self->request = stream_read_line(socket, G_MAXINT64, NULL);
    unix_socket_try_write(socket, self->says);
    while (self->freezes && stream_is_running(socket)) {
        fake_clock_advance(1);
        socket->class->pump(socket, 300);
    }
    return NULL;
}

/* Returns the request, as a line. */
static char *
boot_past(struct failing_daemon daemon, struct fake_vm *vm)
{
    g_autofree char *path = location_expand(HANDOVER_SOCKET);

    daemon.listener = unix_socket_listen(path, NULL);

    GThread *thread = g_thread_new(NULL, fail_one_request, &daemon);

    assert_int_equal(hand_over(start_of(vm)), STATUS_OK);
    assert_int_equal(own_syncs, 1);
    assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice");
    g_thread_join(thread);
    close(daemon.listener);

    g_autofree char *request = daemon.request;

    return g_strconcat(request, "\n", NULL);
}

TEST(a_daemon_that_dies_freezes_or_talks_nonsense_leaves_the_work_to_the_hook)
{
    static const struct failing_daemon daemons[] = {
        {.says = "", .freezes = true},
        {.says = "\n", .freezes = true},
        {.says = "\n\n"},
        {.says = "\n{\"status\": 1, \"find"},
        {.says = "{}\n"},
        {.says = "no\n"},
    };
    struct fake_vm *vm = booting_vm(0);

    for (size_t i = 0; i < G_N_ELEMENTS(daemons); i++) {
        g_free(boot_past(daemons[i], vm));
    }
}

/* Sends the line to the daemon, as a hook that the test plays. */
static struct stream *
send_request(const char *line)
{
    g_autofree char *path = location_expand(HANDOVER_SOCKET);
    struct stream *socket = unix_socket_connect(path);

    assert_true(stream_write(socket, line, G_MAXINT64, NULL));
    return socket;
}

TEST(a_request_of_another_release_or_site_is_not_served)
{
    static const char *const changes[][2] = {
        {PACKAGE_VERSION, "0.0"},    {"onefabric.conf", "other.conf"}, {"/RPC2", "/other"},
        {"\"oneadmin\"", "\"bob\""}, {"only_host_id", "none"},         {"{", ""}};
    g_autofree char *request = boot_past((struct failing_daemon){.says = ""}, booting_vm(0));
    int calls = fake_oned.calls;

    start_daemon(8);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(GString) changed = g_string_new(request);

        assert_int_equal(g_string_replace(changed, changes[i][0], changes[i][1], 1), 1);

        g_autoptr(stream_t) socket = send_request(changed->str);

        stream_wait(socket, G_MAXINT64, NULL);
        assert_string_equal(g_strstrip(socket->out->str), "{}");
    }
    assert_int_equal(fake_oned.calls, calls);
}

static GAsyncQueue *reached, *released;

static void
wait_for_the_test(void)
{
    g_async_queue_push(reached, reached);
    g_async_queue_pop(released);
}

/* Returns once the daemon is about to lock the host.  It goes on at the next release. */
static struct stream *
send_and_hold(const char *request)
{
    at_lock = wait_for_the_test;
    start_daemon(8);

    struct stream *socket = send_request(request);

    g_async_queue_pop(reached);
    return socket;
}

TEST(a_daemon_that_stops_gives_signs_of_life_until_it_has_answered)
{
    g_autofree char *request = boot_past((struct failing_daemon){.says = ""}, booting_vm(0));
    g_autoptr(stream_t) socket = send_and_hold(request);

    hook_server_stop(daemon_here);
    for (int i = 0; i < 3; i++) {
        g_autofree char *line = stream_read_line(socket, G_MAXINT64, NULL);

        assert_string_equal(line, "");
    }
    g_async_queue_push(released, released);
    stream_wait(socket, G_MAXINT64, NULL);
    assert_contains(socket->out->str, "{\"status\":0,");
}

TEST(a_start_that_is_served_after_its_hook_has_left_does_nothing)
{
    struct fake_vm *vm = booting_vm(0);
    g_autofree char *request = boot_past((struct failing_daemon){.says = ""}, vm);

    stream_free(send_and_hold(request));
    cloud_hook(vm, EVENT_START);
    cloud_halt(vm, "POWEROFF");

    int writes = cloud.machines[0]->writes;

    /* Neither a hook in the same queue nor the daemon itself is to serve it now. */
    cloud_run(cloud.bob, 1, "nic0");
    g_async_queue_push(released, released);
    g_clear_pointer(&daemon_here, hook_server_free);
    assert_int_equal(count_records("action", "refusal"), 0);
    assert_int_equal(cloud.machines[0]->writes, writes);
    assert_string_equal(cloud_fabric(), "gpu02: nic0=bob");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HANDOVER_TEST(the_daemon_boots_and_parks_in_the_hooks_name),
        HANDOVER_TEST(the_daemon_refuses_what_the_hook_would),
        HANDOVER_TEST(a_daemon_that_is_absent_unwanted_busy_or_stopping_costs_no_time),
        HANDOVER_TEST(the_socket_is_private_and_one_daemons),
        HANDOVER_TEST(a_daemon_that_dies_freezes_or_talks_nonsense_leaves_the_work_to_the_hook),
        HANDOVER_TEST(a_request_of_another_release_or_site_is_not_served),
        HANDOVER_TEST(a_daemon_that_stops_gives_signs_of_life_until_it_has_answered),
        HANDOVER_TEST(a_start_that_is_served_after_its_hook_has_left_does_nothing),
    };

    program_start();
    reached = g_async_queue_new();
    released = g_async_queue_new();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
