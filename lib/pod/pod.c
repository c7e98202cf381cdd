#include "pod/pod.h"

static void
free_switch(void *data)
{
    struct pod_switch *device = data;

    g_free(device->name);
    g_free(device->place);
    g_free(device->release);
    g_ptr_array_unref(device->cables);
    g_ptr_array_unref(device->rails);
    g_ptr_array_unref(device->evpn_peers);
    g_array_unref(device->host_splits);
    g_array_unref(device->fabric_splits);
    g_free(device);
}

struct pod *
pod_new(void)
{
    struct pod *pod = g_new0(struct pod, 1);

    pod->hosts = g_ptr_array_new_with_free_func(g_free);
    pod->interfaces = g_ptr_array_new_with_free_func(g_free);
    pod->switches = g_ptr_array_new_with_free_func(free_switch);
    pod->cables = g_ptr_array_new_with_free_func(g_free);
    pod->rails = g_ptr_array_new_with_free_func(g_free);
    return pod;
}

void
pod_free(struct pod *pod)
{
    if (!pod) {
        return;
    }
    g_ptr_array_unref(pod->hosts);
    g_ptr_array_unref(pod->interfaces);
    g_ptr_array_unref(pod->switches);
    g_ptr_array_unref(pod->cables);
    g_ptr_array_unref(pod->rails);
    g_free(pod->user);
    g_free(pod->public_key);
    g_free(pod);
}

struct pod_switch *
pod_add_switch(struct pod *pod)
{
    struct pod_switch *device = g_new0(struct pod_switch, 1);

    device->cables = g_ptr_array_new();
    device->rails = g_ptr_array_new();
    device->evpn_peers = g_ptr_array_new();
    device->host_splits = g_array_new(FALSE, FALSE, sizeof(int));
    device->fabric_splits = g_array_new(FALSE, FALSE, sizeof(int));
    g_ptr_array_add(pod->switches, device);
    return device;
}

const char *
pod_role_name(enum pod_role role)
{
    static const char *const names[POD_ROLES] = {"leaf", "spine", "super-spine"};

    return names[role];
}

struct pod_port
pod_port_of(int split, int breakout)
{
    struct pod_port port;

    if (breakout == 1) {
        g_snprintf(port.name, sizeof port.name, "swp%d", 1 + split);
    } else {
        g_snprintf(port.name, sizeof port.name, "swp%ds%d", 1 + split / breakout, split % breakout);
    }
    return port;
}
