#include "unit/sync/checks.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>

#include "util/location.h"
#include "util/text.h"

int
sync_test_setup(void **state G_GNUC_UNUSED)
{
    cloud_start();
    for (int i = 0; i < CLOUD_HOSTS; i++) {
        fake_set(cloud.hosts[i]->base.template, "ONEFABRIC_PARTITION", NULL);
    }
    return 0;
}

const char *
said(void)
{
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding->detail) {
            g_string_append_printf(text, "%s\n", finding->detail);
        }
    }
    return g_intern_string(text->str);
}

const struct finding *
found(const char *device)
{
    static const struct finding none;

    FOR_EACH (struct finding, finding, cloud.report) {
        if (g_strcmp0(finding->device, device) == 0) {
            return finding;
        }
    }
    assert_string_equal("no finding", device);
    return &none;
}

const char *
refusal(int uid, int host, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    assert_false(cloud_boot(vm, host));
    fake_vm_put(vm, NULL, "DONE");
    return said();
}

const char *
audited(const char *member, const char *filter, ...)
{
    va_list arguments;

    va_start(arguments, filter);
    g_autofree char *filter_text = g_strdup_vprintf(filter, arguments);
    va_end(arguments);

    g_autoptr(json_t) records = cloud_audit(json_of(filter_text));
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *value = json_object_get(json_array_get(records, i), member);
        g_autofree char *dumped = json_dumps(value, JSON_ENCODE_ANY);

        text_append_item(text, ",", json_is_string(value) ? json_string_value(value) : dumped);
    }
    return g_intern_string(text->str);
}

void
give_vm(struct fake_vm *vm, int uid)
{
    vm->base.uid = uid;
}

void
vanish(struct fake_vm *vm, const char *condition)
{
    fake_machine_stop_domain(fake_hosts_find(fake_vm_host(vm)->base.name), vm->base.id);
    fake_vm_put(vm, NULL, condition);
}

void
move_port(int host, int nic, const char *vrf)
{
    struct fake_leaf *leaf = cloud.leaves[nic % CLOUD_LEAVES];
    const char *name = cloud_port_name(host, nic);
    struct fake_port port = fake_leaf_port(leaf, name);

    fake_leaf_set_port(leaf, name, vrf, *port.address ? port.address : NULL, true);
}

void
set_leaf_down(int leaf, bool down)
{
    fake_leaf_set_faults(cloud.leaves[leaf], (struct fake_leaf_faults){.down = down});
}

struct fake_vm *
booting(int uid, int host, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    fake_oned.manual_steps = true;
    fake_vm_put(vm, cloud.hosts[host], "BOOT");
    return vm;
}

char *
find_in_queues(const char *name)
{
    g_autofree char *state = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *pattern = g_build_filename(state, "queue1", "*", name, NULL);
    glob_t files = {0};
    char *path = NULL;

    if (glob(pattern, 0, NULL, &files) == 0) {
        path = g_strdup(files.gl_pathv[0]);
    }
    globfree(&files);
    return path;
}

void
make_queue(const char *devices)
{
    cloud_halt(cloud_run(cloud.alice, 2, devices), "DONE");
}

int
lock_queue(void)
{
    g_autofree char *path = find_in_queues("lock");
    int fd = open(path ? path : "", O_RDWR | O_CLOEXEC);

    assert_int_equal(flock(fd, LOCK_EX | LOCK_NB), 0);
    return fd;
}
