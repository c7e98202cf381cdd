/* What a test does to a leaf by hand. */
#include "fake/devices/leaf_private.h"
#include "util/clock.h"
#include "util/each.h"

static json_t *
base_config(bool new_schema)
{
    g_autoptr(GString) text = g_string_new(
        "{'interface':{'eth0':{'type':'eth', MANAGEMENT}, 'swp63':{'link':{'state':{'up':{}}}}},"
        " 'evpn':{ON}, 'nve':{'vxlan':{ON, 'source':{'address':'10.255.0.1'}}},"
        " 'router':{'bgp':{ON, 'router-id':'10.255.0.1', 'autonomous-system':65101}},"
        " 'vrf':{'default':{'router':{'bgp':{ON, 'address-family':{'l2vpn-evpn':{ON}},"
        "   'neighbor':{'swp63':{'remote-as':'external', 'type':'unnumbered'}}}}}}}");

    g_string_replace(text, "MANAGEMENT", new_schema ? "'vrf':'mgmt'" : "'ip':{'vrf':'mgmt'}", 0);
    g_string_replace(text, "ON", new_schema ? "'state':'enabled'" : "'enable':'on'", 0);
    return leaf_config_parse(text->str);
}

static void
install(struct fake_leaf *leaf, json_t *config)
{
    leaf_nvued_set_applied(leaf, config);
    leaf_config_replace(&leaf->running, config);
    leaf_config_replace(&leaf->saved, config);
    leaf_config_replace(&leaf->on_disk, config);
}

struct fake_leaf *
fake_leaf_new(const char *address, const char *release)
{
    struct fake_leaf *leaf = g_new0(struct fake_leaf, 1);

    g_mutex_init(&leaf->mutex);
    leaf->address = g_strdup(address);
    leaf->release = g_strdup(release);
    leaf->new_schema = strverscmp(release, "5.15") >= 0;
    leaf->shape = leaf_config_shape(leaf->new_schema);
    leaf->base = base_config(leaf->new_schema);
    leaf->ports = json_pack("{s:{}}", "swp63");
    leaf->kernel_lines = json_object();
    leaf->states = json_object();
    leaf->sources = g_ptr_array_new_with_free_func(g_free);
    leaf->revisions = g_ptr_array_new_with_free_func(leaf_nvued_free_revision);
    install(leaf, leaf->base);
    leaf_sshd_listen(leaf);
    return leaf;
}

void
fake_leaf_free(struct fake_leaf *leaf)
{
    if (!leaf) {
        return;
    }
    leaf_sshd_stop(leaf);
    g_queue_clear(&leaf->queue);
    g_ptr_array_unref(leaf->revisions);
    g_ptr_array_unref(leaf->sources);
    json_decref(leaf->states);
    json_decref(leaf->ports);
    json_decref(leaf->kernel_lines);
    json_decref(leaf->running);
    json_decref(leaf->on_disk);
    json_decref(leaf->saved);
    json_decref(leaf->applied);
    json_decref(leaf->base);
    json_decref(leaf->shape);
    g_free(leaf->applied_text);
    g_free(leaf->release);
    g_free(leaf->address);
    g_mutex_clear(&leaf->mutex);
    g_free(leaf);
}

static json_t *
must_patch(const struct fake_leaf *leaf, json_t *config, const char *text)
{
    g_autoptr(json_t) patch = leaf_config_parse(text);
    char *problem = NULL;
    json_t *result = leaf_config_patched(leaf, config, patch, &problem);

    if (result) {
        problem = leaf_config_problem(leaf, result);
    }
    if (problem) {
        g_error("the leaf %s refuses %s: %s", leaf->address, text, problem);
    }
    return result;
}

void
fake_leaf_edit(struct fake_leaf *leaf, const char *format, ...)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    leaf_nvued_advance(leaf);

    g_autoptr(json_t) config = must_patch(leaf, leaf->applied, text);

    install(leaf, config);
}

void
fake_leaf_edit_kernel(struct fake_leaf *leaf, const char *patch)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);
    g_autoptr(json_t) config = must_patch(leaf, leaf->running, patch);

    leaf_config_replace(&leaf->running, config);
}

void
fake_leaf_add_output(struct fake_leaf *leaf, const char *command, const char *lines)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    json_object_set_new(leaf->kernel_lines, command, json_string(lines));
}

void
fake_leaf_add_port(struct fake_leaf *leaf, const char *port)
{
    g_autofree char *text = g_strdup_printf(
        "{'interface':{'%s':{'type':'swp', 'link':{'mtu':9216, 'state':{'down':{}}}}}}", port);

    fake_leaf_edit(leaf, "%s", text);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);
    g_autoptr(json_t) base = must_patch(leaf, leaf->base, text);

    leaf_config_replace(&leaf->base, base);
    json_object_set_new(leaf->ports, port, json_object());
}

void
fake_leaf_set_port(struct fake_leaf *leaf, const char *port, const char *vrf, const char *address,
                   bool up)
{
    const char *family = leaf->new_schema ? "ipv4" : "ip";
    g_autofree char *vrf_path = g_strconcat("vrf/", vrf, NULL);

    if (!fake_leaf_has(leaf, vrf_path)) {
        fake_leaf_edit(leaf, "{'vrf':{'%s':{'table':'auto'}}}", vrf);
    }
    fake_leaf_edit(
        leaf, "{'interface':{'%s':{'%s':{'address':null}, 'link':{'state':{'%s':null, '%s':{}}}}}}",
        port, family, up ? "down" : "up", up ? "up" : "down");
    if (leaf->new_schema) {
        fake_leaf_edit(leaf, "{'interface':{'%s':{'vrf':'%s', 'ipv6':{'address':null}}}}", port,
                       vrf);
        family = address && strchr(address, ':') ? "ipv6" : family;
    } else {
        fake_leaf_edit(leaf, "{'interface':{'%s':{'ip':{'vrf':'%s'}}}}", port, vrf);
    }
    if (address) {
        fake_leaf_edit(leaf, "{'interface':{'%s':{'%s':{'address':{'%s':{}}}}}}", port, family,
                       address);
    }
}

void
fake_leaf_set_neighbor(struct fake_leaf *leaf, const char *port, const char *host,
                       const char *interface)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    json_object_set_new(json_object_get(leaf->ports, port), "neighbor",
                        json_pack("{s:{s:{s:s}, s:{s:s, s:s, s:s}}}", host, "chassis",
                                  "system-name", host, "port", "name", "02:00:00:00:00:01", "type",
                                  "mac", "description", interface));
}

void
fake_leaf_set_cable(struct fake_leaf *leaf, const char *port, bool plugged)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    json_object_set_new(json_object_get(leaf->ports, port), "unplugged", json_boolean(!plugged));
    leaf_links_follow(leaf);
}

void
fake_leaf_hold_down(struct fake_leaf *leaf, const char *port, const char *reason)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    json_object_set_new(json_object_get(leaf->ports, port), "protodown", json_string(reason));
}

json_t *
fake_leaf_applied(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);
    return json_incref(leaf->applied);
}

json_t *
fake_leaf_saved(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);
    return json_incref(leaf->saved);
}

bool
fake_leaf_has(struct fake_leaf *leaf, const char *path)
{
    g_autoptr(json_t) applied = fake_leaf_applied(leaf);

    return json_at(applied, path) != NULL;
}

struct fake_leaf_counts
fake_leaf_counts(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);

    struct fake_leaf_counts counts = leaf->counts;

    FOR_EACH (struct fake_revision, revision, leaf->revisions) {
        counts.pending += g_str_equal(revision->state, "pending");
    }
    return counts;
}

void
fake_leaf_reboot(struct fake_leaf *leaf, bool blank)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);
    g_queue_clear(&leaf->queue);
    g_ptr_array_set_size(leaf->revisions, 0);
    install(leaf, blank ? leaf->base : leaf->saved);
}

void
fake_leaf_cut_power(struct fake_leaf *leaf)
{
    g_mutex_lock(&leaf->mutex);
    leaf_nvued_advance(leaf);
    leaf_config_replace(&leaf->saved, leaf_nvued_on_disk(leaf));
    g_mutex_unlock(&leaf->mutex);
    fake_leaf_reboot(leaf, false);
}

void
fake_leaf_set_faults(struct fake_leaf *leaf, struct fake_leaf_faults faults)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);
    leaf->faults = faults;
    leaf->faults_set_at = clock_monotonic();
    g_clear_pointer(&leaf->applied_text, g_free);
    leaf->calls_since_faults = 0;
}

void
fake_leaf_before_call(struct fake_leaf *leaf, fake_leaf_callback *callback, void *data)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf->callback = callback;
    leaf->callback_data = data;
}

bool
fake_leaf_is_locked(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    return leaf->exclusive_holder || leaf->shared_holders;
}
