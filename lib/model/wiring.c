#include "model/wiring.h"

#include "model/ip.h"
#include "util/each.h"

struct wire *
wire_new_empty(pci_address_t address, const struct port_role *role)
{
    struct wire *wire = g_new0(struct wire, 1);

    wire->address = address;
    wire->port_role = role;
    return wire;
}

/* -1 if the role has no such attribute. */
static int
find_attribute(const struct port_role *role, const char *name)
{
    for (int i = 0; i < WIRE_MAX_VALUES; i++) {
        if (g_strcmp0(role->attributes[i].name, name) == 0) {
            return i;
        }
    }
    return -1;
}

bool
role_has_attribute(const struct port_role *role, const char *name)
{
    return find_attribute(role, name) >= 0;
}

void
wire_set(struct wire *wire, const char *attribute, const char *text, bool valid)
{
    int index = find_attribute(wire_role(wire), attribute);

    g_assert(index >= 0 && !wire->values[index].text);
    wire->values[index].text = text_one_line(text ? text : "");
    wire->values[index].valid = valid;
}

void
wire_free(void *pointer)
{
    struct wire *wire = pointer;

    for (int i = 0; i < WIRE_MAX_VALUES; i++) {
        g_free(wire->values[i].text);
    }
    g_free(wire->problem);
    g_free(wire->key);
    g_free(wire->switch_name);
    g_free(wire->switch_port);
    g_free(wire);
}

const char *
wire_value(const struct wire *wire, const char *attribute)
{
    int index = find_attribute(wire_role(wire), attribute);

    return index >= 0 && wire->values[index].valid ? wire->values[index].text : NULL;
}

const char *
wire_spelling(const struct wire *wire, const char *attribute)
{
    int index = find_attribute(wire_role(wire), attribute);

    return index >= 0 ? wire->values[index].text : NULL;
}

char *
wire_key(const struct wire *wire)
{
    return g_strdup(wire->key);
}

char *
wire_describe(const struct wire *wire)
{
    if (!wire) {
        return NULL;
    }

    GString *line = g_string_new(wire->values[0].text);

    for (int i = 1; i < WIRE_MAX_VALUES; i++) {
        if (wire->values[i].text) {
            g_string_append_printf(line, " %s", wire->values[i].text);
        }
    }
    return g_string_free(line, FALSE);
}

char *
wire_remark(const struct wire *wire)
{
    if (!wire_role(wire)->remark) {
        return NULL;
    }
    return wire_role(wire)->remark(wire);
}

void
wire_blame(struct wire *wire, const char *problem)
{
    if (!wire->problem) {
        wire->problem = g_strdup(problem);
    }
}

static bool
is_repeat(const struct wire *a, const struct wire *b)
{
    const struct port_role *role = wire_role(a);

    if (a->address != b->address || role != wire_role(b)) {
        return false;
    }
    if (!a->key || g_strcmp0(a->key, b->key) != 0) {
        return false;
    }
    return !role->repeats || role->repeats(a, b);
}

static const char *
find_clash(const struct wire *a, const struct wire *b)
{
    if (a->address == b->address && (role_is_gpu(wire_role(a)) || role_is_gpu(wire_role(b)))) {
        return "it has two different rows";
    }
    if (a->address == b->address) {
        return "it has two different SPX_NIC rows";
    }
    if (wire_role(a)->plane != wire_role(b)->plane) {
        return NULL;
    }
    return wire_role(a)->clash(a, b);
}

void
wiring_add(GPtrArray *wires, struct wire *wire)
{
    FOR_EACH (struct wire, other, wires) {
        if (is_repeat(wire, other)) {
            wire_free(wire);
            return;
        }

        const char *problem = find_clash(wire, other);

        if (problem) {
            wire_blame(other, problem);
            wire_blame(wire, problem);
        }
    }
    g_ptr_array_add(wires, wire);
}

struct wire *
wiring_find(const GPtrArray *wires, pci_address_t address)
{
    FOR_EACH (struct wire, wire, wires) {
        if (wire->address == address) {
            return wire;
        }
    }
    return NULL;
}

char *
wiring_port_key(const char *switch_name, const char *switch_port)
{
    return g_strconcat(switch_name, " ", switch_port, NULL);
}

char *
wiring_canonical_leaf(const char *text)
{
    struct ip_address address;

    return ip_parse(text, &address) ? g_strdup(ip_format(address).text) : NULL;
}
