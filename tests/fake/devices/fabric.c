/* What a test does to a fabric by hand, and what all calls to it have in common. */
#include "fake/devices/config_file.h"
#include "fake/devices/fabric_private.h"
#include "util/each.h"
#include "util/location.h"

static GMutex fabrics_mutex;
static GPtrArray *fabrics; /* struct fake_fabric */

struct fake_fabric *
fake_fabric_new(const char *name, enum fake_fabric_kind kind)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fabrics_mutex);
    struct fake_fabric *fabric = g_new0(struct fake_fabric, 1);

    g_mutex_init(&fabric->mutex);
    fabric->name = g_strdup(name);
    fabric->kind = kind;
    fabric->ports = g_ptr_array_new_with_free_func(g_free);
    fabric->managers = 1;
    fabric->files[0] = g_strdup("Default=0x7fff : ALL=limited, SELF=full;\n");
    fabric->partitions =
        json_pack("{s:{s:{}, s:{s:i}}}", "0x7fff", "members", "qos", "mtu_limit", 2);
    fabric->tokens = json_object();
    fabric->counters = json_object();
    if (!fabrics) {
        fabrics = g_ptr_array_new();
    }
    g_ptr_array_add(fabrics, fabric);
    fabric_machine_install();
    fabric_ufm_install();
    return fabric;
}

void
fake_fabric_free(struct fake_fabric *fabric)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fabrics_mutex);

    if (!fabric) {
        return;
    }
    g_ptr_array_remove(fabrics, fabric);
    g_ptr_array_unref(fabric->ports);
    json_decref(fabric->partitions);
    json_decref(fabric->tokens);
    json_decref(fabric->counters);
    g_free(fabric->files[0]);
    g_free(fabric->files[1]);
    g_free(fabric->loaded);
    g_free(fabric->name);
    g_mutex_clear(&fabric->mutex);
    g_free(fabric);
}

struct fake_fabric *
fabric_with_machine(const char *machine)
{
    static const char *const suffixes[] = {"-sm1", "-sm2", "-ufm", NULL};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fabrics_mutex);

    FOR_EACH (struct fake_fabric, fabric, fabrics) {
        if (g_str_has_prefix(machine, fabric->name) &&
            g_strv_contains(suffixes, machine + strlen(fabric->name))) {
            return fabric;
        }
    }
    return NULL;
}

static GMutexLocker *
lock_and_advance(struct fake_fabric *fabric)
{
    GMutexLocker *locker = g_mutex_locker_new(&fabric->mutex);

    fabric_advance(fabric);
    return locker;
}

enum fake_call_fate
fabric_begin_call(struct fake_fabric *fabric, const char *call, deadline_t deadline)
{
    g_mutex_lock(&fabric->mutex);

    fake_fabric_callback *callback = fabric->callback;
    void *data = fabric->callback_data;

    g_mutex_unlock(&fabric->mutex);
    if (callback) {
        callback(fabric, call, data);
    }
    g_mutex_lock(&fabric->mutex);
    fabric->counts.calls++;
    fabric->calls_since_faults++;
    if (fabric->faults.hangs) {
        g_mutex_unlock(&fabric->mutex);
        deadline_pause(deadline, G_MAXINT);
        g_mutex_lock(&fabric->mutex);
    }
    fabric_advance(fabric);
    if (fabric->faults.down || deadline_passed(deadline)) {
        return CALL_LOST;
    }
    if (fabric->calls_since_faults != fabric->faults.cut_at) {
        return CALL_ANSWERED;
    }
    return fabric->faults.cut_after ? CALL_ANSWER_LOST : CALL_LOST;
}

void
fake_fabric_add_standby(struct fake_fabric *fabric)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    g_assert(fabric->managers == 1);
    fabric->managers = 2;
    fabric->files[1] = g_strdup(fabric->files[0]);
}

void
fake_fabric_write_config(struct fake_fabric *fabric, const char *lines)
{
    const char *name = fabric->name;
    g_autofree char *directory = location_expand("$ETC/onefabric/fabrics");
    g_autofree char *path = g_strdup_printf("%s/%s.conf", directory, name);
    g_autofree char *password_path = g_strdup_printf("%s/%s.password", directory, name);
    g_autoptr(GString) text = g_string_new("\n");

    g_string_append(text, lines ? lines : "");
    if (fabric->managers == 2) {
        fake_add_default(text, "subnet_managers", "%s-sm1 %s-sm2", name, name);
    } else {
        fake_add_default(text, "subnet_managers", "%s-sm1", name);
    }
    fake_add_default(text, "backend", "%s", fabric->kind == FAKE_UFM ? "ufm" : "opensm");
    if (fabric->kind == FAKE_UFM) {
        fake_write_private_file(password_path, FAKE_FABRIC_PASSWORD "\n");
        fake_add_default(text, "url", "https://%s-ufm", name);
        fake_add_default(text, "password_file", "%s", password_path);
    }
    g_string_append_c(text, '\n');
    fake_write_private_file(path, text->str);
}

struct fake_hca_port *
fabric_find_port(const struct fake_fabric *fabric, guid_t guid)
{
    FOR_EACH (struct fake_hca_port, port, fabric->ports) {
        if (port->guid == guid) {
            return port;
        }
    }
    return NULL;
}

static struct fake_hca_port *
need_port(const struct fake_fabric *fabric, guid_t guid)
{
    struct fake_hca_port *port = fabric_find_port(fabric, guid);

    if (!port) {
        g_error("the fabric %s has no port %s", fabric->name, guid_format(guid).text);
    }
    return port;
}

void
fake_fabric_add_port(struct fake_fabric *fabric, guid_t guid)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    struct fake_hca_port port = {.guid = guid, .lid = 10 + (int)fabric->ports->len, .up = true};

    g_ptr_array_add(fabric->ports, g_memdup2(&port, sizeof port));
    fabric_request_sweep(fabric);
}

void
fake_fabric_remove_port(struct fake_fabric *fabric, guid_t guid)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    g_ptr_array_remove(fabric->ports, need_port(fabric, guid));
}

void
fake_fabric_set_link(struct fake_fabric *fabric, guid_t guid, bool up)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    need_port(fabric, guid)->up = up;
    fabric_request_sweep(fabric);
}

static int
key_in(const struct fake_hca_port *port, int pkey)
{
    for (int i = 0; i < port->count; i++) {
        if ((port->keys[i] & PKEY_DEFAULT) == pkey) {
            return port->keys[i];
        }
    }
    return 0;
}

int
fake_fabric_key(struct fake_fabric *fabric, guid_t guid, int pkey)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    return key_in(need_port(fabric, guid), pkey);
}

int
fake_fabric_key_at_index0(struct fake_fabric *fabric, guid_t guid)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    return need_port(fabric, guid)->keys[0];
}

int
fake_fabric_pkey_of(struct fake_fabric *fabric, guid_t guid)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    const struct fake_hca_port *port = need_port(fabric, guid);
    int found = 0;

    for (int i = 0; i < port->count; i++) {
        int pkey = port->keys[i] & PKEY_DEFAULT;

        if (pkey != PKEY_DEFAULT) {
            found = found ? -1 : pkey;
        }
    }
    return found;
}

bool
fake_fabric_can_talk(struct fake_fabric *fabric, guid_t one, guid_t other)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    const struct fake_hca_port *first = need_port(fabric, one);
    const struct fake_hca_port *second = need_port(fabric, other);

    for (int i = 0; i < first->count && first->up && second->up; i++) {
        int key = key_in(second, first->keys[i] & PKEY_DEFAULT);

        if (key && ((key | first->keys[i]) & PKEY_FULL)) {
            return true;
        }
    }
    return false;
}

void
fake_fabric_add_member(struct fake_fabric *fabric, int pkey, guid_t guid)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    fabric_ufm_put(fabric, pkey, guid, "full", false);
    for (int i = 0; i < fabric->managers; i++) {
        g_autofree char *former = fabric->files[i];

        fabric->files[i] = g_strdup_printf("%sby_hand_%x=0x%04x : %s=full;\n", former ? former : "",
                                           pkey, pkey, guid_format(guid).text);
    }
    fabric_request_sweep(fabric);
}

/* Takes the GUID out of each entry that has the key, written with four digits. */
static char *
without_member(const char *file, int pkey, guid_t guid)
{
    g_autofree char *pattern = g_strdup_printf(
        "(=\\s*0x%04x\\b[^:;]*:[^;]*?)(?:%s(?:=\\w+)?\\s*,|,?\\s*%s(?:=\\w+)?(?=\\s*;))", pkey,
        guid_format(guid).text, guid_format(guid).text);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);

    return g_regex_replace(regex, file, -1, 0, "\\1", 0, NULL);
}

void
fake_fabric_remove_member(struct fake_fabric *fabric, int pkey, guid_t guid)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    fabric_ufm_remove(fabric, pkey, guid);
    for (int i = 0; i < fabric->managers; i++) {
        g_autofree char *former = fabric->files[i];

        if (former) {
            fabric->files[i] = without_member(former, pkey, guid);
        }
    }
    fabric_request_sweep(fabric);
}

char *
fake_fabric_file(struct fake_fabric *fabric, int manager)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    return g_strdup(fabric->files[manager]);
}

void
fake_fabric_set_file(struct fake_fabric *fabric, int manager, const char *text)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    g_free(fabric->files[manager]);
    fabric->files[manager] = g_strdup(text);
}

void
fake_fabric_reload(struct fake_fabric *fabric)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    fabric_request_sweep(fabric);
}

int
fake_fabric_mtu(struct fake_fabric *fabric, int pkey)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    g_autofree char *path = g_strdup_printf("0x%x/qos/mtu_limit", pkey);

    return json_int_at(fabric->partitions, path, 0);
}

const char *
fake_fabric_qos(struct fake_fabric *fabric, int pkey)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    g_autofree char *key = g_strdup_printf("0x%x", pkey);
    const json_t *partition = json_object_get(fabric->partitions, key);
    g_autofree char *text = g_strdup_printf(
        "mtu_limit %d, service_level %d, rate_limit %g, ip_over_ib %d",
        json_int_at(partition, "qos/mtu_limit", 0), json_int_at(partition, "qos/service_level", 0),
        json_number_value(json_at(partition, "qos/rate_limit")),
        !json_is_false(json_at(partition, "ipoib")));

    return g_intern_string(text);
}

void
fake_fabric_set_qos(struct fake_fabric *fabric, int pkey, int mtu, int service_level, double rate,
                    bool ipoib)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    g_autofree char *key = g_strdup_printf("0x%x", pkey);

    json_object_update_new(json_object_get(fabric->partitions, key),
                           json_pack("{s:{s:i, s:i, s:f}, s:b}", "qos", "mtu_limit", mtu,
                                     "service_level", service_level, "rate_limit", rate, "ipoib",
                                     ipoib));
}

void
fake_fabric_revoke_tokens(struct fake_fabric *fabric)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    json_object_clear(fabric->tokens);
}

struct fake_fabric_counts
fake_fabric_counts(struct fake_fabric *fabric)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    struct fake_fabric_counts counts = fabric->counts;

    counts.tokens = (int)json_object_size(fabric->tokens);
    return counts;
}

/* A new master sweeps with its own file, and so does a UFM that was restarted with other settings.
 */
void
fake_fabric_set_faults(struct fake_fabric *fabric, struct fake_fabric_faults faults)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);
    int master = fabric_master(fabric);
    bool restarted = faults.default_full != fabric->faults.default_full;

    fabric->faults = faults;
    fabric->calls_since_faults = 0;
    if (restarted || fabric_master(fabric) != master) {
        fabric_request_sweep(fabric);
    }
}

void
fake_fabric_before_call(struct fake_fabric *fabric, fake_fabric_callback *callback, void *data)
{
    g_autoptr(GMutexLocker) locker = lock_and_advance(fabric);

    fabric->callback = callback;
    fabric->callback_data = data;
}
