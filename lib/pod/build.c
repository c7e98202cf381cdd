#include "pod/build.h"

#include "pod/layout.h"
#include "pod/names.h"
#include "pod/nics.h"
#include "pod/release.h"
#include "pod/value.h"
#include "util/each.h"
#include "util/text.h"

#define USUAL_RELEASE "5.16.1"
#define MIN_MTU (1500 + POD_VXLAN_BYTES)

static bool
check_release(const char *text, GError **error)
{
    if (pod_is_given(text) && (!text_search("^5\\.\\d{1,2}(\\.\\d{1,4}){0,2}\\z", text) ||
                               release_number(text) < RELEASE(5, 9))) {
        return fail(error, ERROR_USAGE,
                    "release is '%.40s'; write one of Cumulus Linux 5 from 5.9 on, such as %s",
                    text, USUAL_RELEASE);
    }
    return true;
}

static bool
read_account(const struct pod_values *values, struct pod *pod, GError **error)
{
    pod->user = g_strdup(pod_text_or(values->user, POD_USUAL_USER));
    if (!text_search("^[A-Za-z_][A-Za-z0-9_.-]{0,31}\\z", pod->user)) {
        return fail(error, ERROR_USAGE, "user is '%.40s'; write the name of an account", pod->user);
    }
    if (!pod_is_given(values->public_key)) {
        return true;
    }

    g_auto(GStrv) words = text_capture(
        "^((?:ssh|ecdsa)-[a-z0-9-]{1,30})[ \\t]+([A-Za-z0-9+/]{4,3000}={0,2})(?:[ \\t].*)?\\z",
        values->public_key);

    /* It is not quoted, since it may be the private half. */
    if (!words) {
        return fail(error, ERROR_USAGE,
                    "public_key is not a public key; give one line, such as 'ssh-ed25519 AAAA...'");
    }
    pod->public_key = g_strconcat(words[1], " ", words[2], NULL);
    return true;
}

/* Adaptive routing does not work on ports of 800G, which is what a whole cage is. */
static bool
read_features(const struct pod_values *values, struct pod *pod, GError **error)
{
    int adaptive_routing = pod->breakout > 1;

    pod->mtu = POD_USUAL_MTU;
    if (!pod_read_choice("adaptive_routing", values->adaptive_routing, "no|yes", &adaptive_routing,
                         error)) {
        return false;
    }
    pod->adaptive_routing = adaptive_routing;
    return pod_read_number("mtu", values->mtu, MIN_MTU, POD_USUAL_MTU, &pod->mtu, error) &&
           check_release(values->release, error) && read_account(values, pod, error);
}

static bool
apply_section(const struct pod_section *section, struct pod_switch *device, GError **error)
{
    if (pod_is_given(section->name) &&
        !text_search("^[A-Za-z](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?\\z", section->name)) {
        return fail(error, ERROR_USAGE,
                    "name is '%.70s'; write a letter, and then up to 62 letters, digits and dashes",
                    section->name);
    }
    if (!check_release(section->release, error)) {
        return false;
    }
    device->name = g_strdup(pod_text_or(section->name, NULL));
    device->release = g_strdup(pod_text_or(section->release, NULL));
    if (pod_is_given(section->management)) {
        ip_parse(section->management, &device->management);
    }
    return true;
}

static bool
name_switches(const struct pod_conf *conf, struct pod *pod, GError **error)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_hash_table_insert(places, device->place, device);
    }
    FOR_EACH (struct pod_section, section, conf->sections) {
        struct pod_switch *device = g_hash_table_lookup(places, section->place);

        if (!device) {
            const struct pod_switch *first = pod->switches->pdata[0];
            const struct pod_switch *last = pod->switches->pdata[pod->switches->len - 1];

            return fail(error, ERROR_USAGE,
                        "no switch has the place [%.60s]; the places go from [%s] to [%s]",
                        section->place, first->place, last->place);
        }
        if (!apply_section(section, device, error)) {
            g_prefix_error(error, "[%s]: ", section->place);
            return false;
        }
    }
    FOR_EACH (struct pod_switch, device, pod->switches) {
        if (!device->name) {
            device->name = g_strdup(device->place);
        }
        if (!device->release) {
            device->release = g_strdup(pod_text_or(conf->values.release, USUAL_RELEASE));
        }
    }
    return true;
}

static bool
take(GHashTable *owners, const char *what, const char *text, const char *owner, GError **error)
{
    g_autofree char *key = g_ascii_strdown(text, -1);
    const char *other = g_hash_table_lookup(owners, key);

    if (other) {
        return fail(error, ERROR_USAGE, "%s and %s both have the %s %s; change one of them", other,
                    owner, what, text);
    }
    g_hash_table_insert(owners, g_steal_pointer(&key), (char *)owner);
    return true;
}

/* Switches that are yet to come count too, or growth would fail. */
static bool
check_unique(const struct pod *pod, GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (char, host, pod->hosts) {
        g_hash_table_insert(owners, g_ascii_strdown(host, -1), "a host");
    }
    FOR_EACH (struct pod_switch, device, pod->switches) {
        if (!take(owners, "name", device->name, device->place, error) ||
            !take(owners, "management address", ip_format(device->management).text, device->place,
                  error)) {
            return false;
        }
    }
    return true;
}

static void
add_host(struct pod *pod, const struct pod_shape *shape, const struct pod_rail_range *range,
         const pci_address_t *nics, const char *name, int slot)
{
    char *host = g_strdup(name);

    g_ptr_array_add(pod->hosts, host);
    pod->last_slot = slot;
    for (int i = 0; i < shape->rails * shape->rail_planes; i++) {
        struct pod_rail *rail = g_new0(struct pod_rail, 1);

        rail->host = host;
        rail->interface = pod->interfaces->pdata[i];
        rail->rail = i / shape->rail_planes;
        rail->rail_plane = i % shape->rail_planes;
        rail->address = nics[rail->rail] + rail->rail_plane;
        rail->nic_ip = pod_rail_address(range, shape, slot, rail->rail, rail->rail_plane);
        pod_lay_rail(pod, shape, slot, rail);
        g_ptr_array_add(pod->rails, rail);
    }
}

static struct pod_load
load_of(int down, const struct pod_fan *fan)
{
    return (struct pod_load){down, fan->switches * fan->links, fan->links};
}

static bool
fill(struct pod *pod, const struct pod_conf *conf, const GPtrArray *slots, GError **error)
{
    const struct pod_values *values = &conf->values;
    struct pod_shape shape;
    struct pod_rail_range range;
    struct pod_numbers numbers;
    pci_address_t nics[POD_MAX_RAILS];

    if (!pod_shape_read(values, (int)MAX(1, slots->len), &shape, error) ||
        !pod_nics_read(values, &shape, nics, pod->interfaces, error) ||
        !pod_rail_range_read(values, &shape, &range, error) ||
        !pod_numbers_read(conf, &shape, &range, &numbers, error)) {
        return false;
    }
    pod->loads[POD_LEAF] = load_of(shape.hosts_per_unit * shape.rails_per_leaf, &shape.spines);
    if (shape.tiers == 3) {
        pod->loads[POD_SPINE] =
            load_of(shape.units_per_pod * shape.spines.links, &shape.super_spines);
    }
    pod->slots = (int)slots->len;
    pod->final_hosts = shape.units * shape.hosts_per_unit;
    pod->tiers = shape.tiers;
    pod->rail_planes = shape.rail_planes;
    pod->breakout = shape.breakout;
    pod->is_ipv6 = range.is_ipv6;
    pod->rail_prefix = pod_rail_prefix_length(&range, range.rail);
    pod->plane_prefix = pod_rail_prefix_length(&range, range.rail_plane);
    pod_lay_out_switches(pod, &shape, &numbers);
    for (guint slot = 0; slot < slots->len; slot++) {
        if (!g_str_equal(slots->pdata[slot], POD_EMPTY_SLOT)) {
            add_host(pod, &shape, &range, nics, slots->pdata[slot], (int)slot);
        }
    }
    if (!pod->hosts->len) {
        return fail(error, ERROR_USAGE,
                    "the pod has no hosts; name them, as in --hosts 'gpu[01-32]'");
    }
    if (!read_features(values, pod, error) || !name_switches(conf, pod, error) ||
        !check_unique(pod, error)) {
        return false;
    }
    pod_lay_cables(pod, &shape);
    return true;
}

struct pod *
pod_build(const struct pod_conf *conf, GError **error)
{
    g_autoptr(pod_t) pod = pod_new();
    g_autoptr(GPtrArray) slots =
        pod_expand_names("hosts", pod_text_or(conf->values.hosts, ""), POD_MAX_HOSTS, error);

    return slots && fill(pod, conf, slots, error) ? g_steal_pointer(&pod) : NULL;
}

struct pod *
pod_from_text(const char *text, GError **error)
{
    g_autoptr(pod_conf_t) conf = pod_conf_parse(text, error);

    return conf ? pod_build(conf, error) : NULL;
}
