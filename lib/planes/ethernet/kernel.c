#include "planes/ethernet/kernel.h"

#include "util/each.h"
#include "util/json.h"
#include "util/text.h"

#define BGP_PORT 179

static void
link_free(void *pointer)
{
    struct kernel_link *link = pointer;

    g_free(link->name);
    g_ptr_array_unref(link->members);
    g_array_unref(link->vlans);
    g_array_unref(link->tunnels);
    g_free(link->vtep);
    g_free(link->protodown_reasons);
    g_free(link);
}

struct kernel *
kernel_new(void)
{
    struct kernel kernel = {.links = g_ptr_array_new_with_free_func(link_free),
                            .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                            .routes = g_array_new(FALSE, FALSE, sizeof(struct kernel_route)),
                            .defaults = g_array_new(FALSE, FALSE, sizeof(struct kernel_table_end)),
                            .throws = g_array_new(FALSE, FALSE, sizeof(struct kernel_table_end)),
                            .rules = g_array_new(FALSE, FALSE, sizeof(struct kernel_rule)),
                            .tcp_ports = g_array_new(FALSE, FALSE, sizeof(int))};

    return g_memdup2(&kernel, sizeof kernel);
}

void
kernel_free(struct kernel *kernel)
{
    if (kernel) {
        g_hash_table_unref(kernel->by_name);
        g_ptr_array_unref(kernel->links);
        g_array_unref(kernel->routes);
        g_array_unref(kernel->defaults);
        g_array_unref(kernel->throws);
        g_array_unref(kernel->rules);
        g_array_unref(kernel->tcp_ports);
        g_free(kernel);
    }
}

const char *
kernel_vrf_of(const struct kernel_link *link)
{
    if (link->kind == LINK_VRF) {
        return link->name;
    }
    return link->master && link->master->kind == LINK_VRF ? link->master->name : "default";
}

static const char *
text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int
number_of(const json_t *object, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(object, key));

    return (int)CLAMP(number, 0, G_MAXINT - VLAN_MAX);
}

static bool
has_flag(const json_t *object, const char *flag)
{
    const json_t *flags = json_object_get(object, "flags");

    for (size_t i = 0; i < json_array_size(flags); i++) {
        if (g_strcmp0(json_string_value(json_array_get(flags, i)), flag) == 0) {
            return true;
        }
    }
    return false;
}

static struct kernel_link *
find_link(const struct kernel *kernel, const json_t *object, const char *key)
{
    const char *name = text_of(object, key);

    return name ? g_hash_table_lookup(kernel->by_name, name) : NULL;
}

static enum link_kind
kind_of(const json_t *shown, const char *kind)
{
    static const char *const names[] = {[LINK_VRF] = "vrf",
                                        [LINK_BRIDGE] = "bridge",
                                        [LINK_BOND] = "bond",
                                        [LINK_VLAN] = "vlan",
                                        [LINK_VXLAN] = "vxlan"};

    for (enum link_kind each = LINK_VRF; each < G_N_ELEMENTS(names); each++) {
        if (g_strcmp0(kind, names[each]) == 0) {
            return each;
        }
    }
    if (has_flag(shown, "LOOPBACK")) {
        return LINK_LOOPBACK;
    }
    if (text_of(shown, "link")) {
        return g_strcmp0(kind, "veth") == 0 ? LINK_CABLE : LINK_STACKED;
    }
    return LINK_PORT;
}

static char *
read_protodown_reasons(const json_t *shown)
{
    const json_t *reasons = json_object_get(shown, "proto_down_reason");

    if (!json_is_true(json_object_get(shown, "proto_down"))) {
        return NULL;
    }

    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(reasons); i++) {
        if (json_is_string(json_array_get(reasons, i))) {
            text_append_item(text, ",", json_string_value(json_array_get(reasons, i)));
        }
    }
    return g_string_free(text, FALSE);
}

static void
add_link(struct kernel *kernel, const json_t *shown)
{
    const json_t *info = json_object_get(shown, "linkinfo");
    const json_t *data = json_object_get(info, "info_data");
    struct kernel_link *link = g_new(struct kernel_link, 1);

    *link = (struct kernel_link){.name = g_strdup(text_of(shown, "ifname")),
                                 .kind = kind_of(shown, text_of(info, "info_kind")),
                                 .up = has_flag(shown, "UP"),
                                 .protodown_reasons = read_protodown_reasons(shown),
                                 .members = g_ptr_array_new(),
                                 .filters = number_of(data, "vlan_filtering") != 0,
                                 .vlans = g_array_new(FALSE, FALSE, sizeof(struct vlan_range)),
                                 .tunnels = g_array_new(FALSE, FALSE, sizeof(struct vlan_range))};
    link->id = number_of(data, link->kind == LINK_VRF ? "table" : "id");
    if (link->kind == LINK_VXLAN) {
        link->vtep = g_strdup(text_of(data, text_of(data, "local") ? "local" : "local6"));
    }
    g_ptr_array_add(kernel->links, link);
    g_hash_table_insert(kernel->by_name, link->name, link);
}

static bool
relate_link(struct kernel *kernel, const json_t *shown, GError **error)
{
    struct kernel_link *link = find_link(kernel, shown, "ifname");

    link->master = find_link(kernel, shown, "master");
    link->lower = find_link(kernel, shown, "link");
    if ((text_of(shown, "master") && !link->master) || (text_of(shown, "link") && !link->lower)) {
        return fail(error, ERROR_RETRY, "%.40s rests on an interface that is not listed",
                    link->name);
    }
    if (link->master) {
        g_ptr_array_add(link->master->members, link);
    }
    return true;
}

static void
add_ranges(struct kernel_link *link, const json_t *entries, GArray *ranges)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        int first = number_of(entry, "vlan");
        struct vlan_range range = {first, MIN(MAX(first, number_of(entry, "vlanEnd")), VLAN_MAX),
                                   number_of(entry, "tunid")};

        g_array_append_val(ranges, range);
        if (has_flag(entry, "PVID")) {
            link->untagged = first;
        }
    }
}

/* A list of objects that each have "ifname". */
static json_t *
parse_interfaces(const char *text, GError **error)
{
    g_autoptr(json_t) list = json_from_text(text, error);
    bool is_whole = json_is_array(list);

    if (!list) {
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        is_whole &= text_of(json_array_get(list, i), "ifname") != NULL;
    }
    if (!is_whole) {
        error_set(error, ERROR_UNKNOWN, "'ip' or 'bridge' printed no list of interfaces");
        return NULL;
    }
    return g_steal_pointer(&list);
}

static bool
add_vlans(struct kernel *kernel, const char *text, bool tunnels, GError **error)
{
    g_autoptr(json_t) list = parse_interfaces(text, error);

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *shown = json_array_get(list, i);
        struct kernel_link *link = find_link(kernel, shown, "ifname");

        if (!link) {
            return fail(error, ERROR_RETRY, "a bridge has a port that is not listed");
        }
        add_ranges(link, json_object_get(shown, tunnels ? "tunnels" : "vlans"),
                   tunnels ? link->tunnels : link->vlans);
    }
    return list != NULL;
}

bool
kernel_add_links(struct kernel *kernel, const char *links, const char *vlans, const char *tunnels,
                 GError **error)
{
    g_autoptr(json_t) list = parse_interfaces(links, error);

    if (!list) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        add_link(kernel, json_array_get(list, i));
    }
    if (!kernel->links->len) {
        return fail(error, ERROR_UNKNOWN, "'ip link show' lists no interface");
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!relate_link(kernel, json_array_get(list, i), error)) {
            return false;
        }
    }
    return add_vlans(kernel, vlans, false, error) && add_vlans(kernel, tunnels, true, error);
}

/* A socket that is bound to one VRF shows that after its address: 0.0.0.0%mgmt:22. */
void
kernel_add_listeners(struct kernel *kernel, const char *sockets)
{
    g_auto(GStrv) lines = g_strsplit(sockets, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) match = text_capture("\\s(?:0\\.0\\.0\\.0|\\*|\\[::\\]):(\\d+)\\s", *line);
        int port = 0;

        if (match && text_to_int(match[1], 1, 65535, &port) && port != BGP_PORT &&
            !ints_have(kernel->tcp_ports, port)) {
            g_array_append_val(kernel->tcp_ports, port);
        }
    }
}
