#include "model/observation.h"

#include "model/rails.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

static void
vertex_free(void *pointer)
{
    struct vertex *vertex = pointer;

    g_clear_pointer(&vertex->edges, g_array_unref);
    g_free(vertex);
}

static guint
hash_prefix(const void *pointer)
{
    const struct ip_prefix *prefix = pointer;
    guint hash = (guint)prefix->length;

    for (size_t i = 0; i < sizeof prefix->network.bytes; i++) {
        hash = hash * 257 + prefix->network.bytes[i];
    }
    return hash;
}

static gboolean
prefixes_are_equal(const void *left, const void *right)
{
    const struct ip_prefix *a = left;
    const struct ip_prefix *b = right;

    return a->length == b->length && a->network.bits == b->network.bits &&
           memcmp(a->network.bytes, b->network.bytes, sizeof a->network.bytes) == 0;
}

static void
add_wired_ports(struct observation *self, const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (!wire->key) {
            continue;
        }

        struct vertex *vertex = observation_device(self, host, wire->address);

        vertex->is_hosts_trunk = wire_role(wire)->is_trunk && !host->bare_metal;
        if (wire_role(wire)->is_rail) {
            g_autofree char *rail = wire_rail_name(host->wires, wire);

            vertex->label = observation_text(self, "%s %s", host->name, rail);
        }
        observation_alias(self, vertex, wire->key);
    }
}

struct observation *
observation_new(const GPtrArray *hosts, GPtrArray *tenants, struct readings *readings)
{
    struct observation *self = g_new0(struct observation, 1);

    self->vertices = g_ptr_array_new_with_free_func(vertex_free);
    self->tenants = tenants;
    self->readings = readings ? g_atomic_rc_box_acquire(readings) : readings_new();
    self->began = clock_monotonic();
    self->covered = g_array_new(FALSE, FALSE, sizeof(struct observation_note));
    self->unseen = g_array_new(FALSE, FALSE, sizeof(struct observation_note));
    self->warnings = g_array_new(FALSE, FALSE, sizeof(struct observation_note));
    self->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    self->prefixes = g_hash_table_new_full(hash_prefix, prefixes_are_equal, g_free, NULL);
    self->texts = g_string_chunk_new(1 << 16);
    FOR_EACH (struct host, host, hosts) {
        add_wired_ports(self, host);
    }
    return self;
}

void
observation_free(struct observation *self)
{
    if (self) {
        g_ptr_array_unref(self->vertices);
        g_clear_pointer(&self->tenants, g_ptr_array_unref);
        g_array_unref(self->covered);
        g_array_unref(self->unseen);
        g_array_unref(self->warnings);
        readings_release(self->readings);
        g_hash_table_unref(self->by_name);
        g_hash_table_unref(self->prefixes);
        g_string_chunk_free(self->texts);
        g_free(self);
    }
}

G_GNUC_PRINTF(2, 0)
static const char *
keep_text(struct observation *self, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *line = text_one_line(text);

    return g_string_chunk_insert_const(self->texts, line);
}

const char *
observation_text(struct observation *self, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = keep_text(self, format, arguments);
    va_end(arguments);

    return text;
}

const struct ip_prefix *
observation_prefix(struct observation *self, struct ip_prefix prefix)
{
    struct ip_prefix *known = g_hash_table_lookup(self->prefixes, &prefix);

    if (!known) {
        known = g_memdup2(&prefix, sizeof prefix);
        g_hash_table_add(self->prefixes, known);
    }
    return known;
}

struct vertex *
observation_find(const struct observation *self, const char *name)
{
    return g_hash_table_lookup(self->by_name, name);
}

void
observation_alias(struct observation *self, struct vertex *vertex, const char *name)
{
    if (!observation_find(self, name)) {
        g_hash_table_insert(self->by_name, g_string_chunk_insert(self->texts, name), vertex);
    }
}

static struct vertex *
add_vertex(struct observation *self, const char *name)
{
    struct vertex *vertex = g_new(struct vertex, 1);

    *vertex = (struct vertex){.index = self->vertices->len, .holder.vm_id = -1, .host_id = -1};
    g_ptr_array_add(self->vertices, vertex);
    observation_alias(self, vertex, name);
    return vertex;
}

struct vertex *
observation_segment(struct observation *self, const char *plane, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    struct vertex *vertex = observation_find(self, name);

    if (!vertex) {
        vertex = add_vertex(self, name);
        vertex->plane = plane;
    }
    return vertex;
}

struct vertex *
observation_endpoint(struct observation *self, const char *name, const char *label,
                     enum holder_kind kind)
{
    struct vertex *vertex = observation_find(self, name);

    if (!vertex) {
        vertex = add_vertex(self, name);
        vertex->is_endpoint = true;
        vertex->label = observation_text(self, "%s", label);
        vertex->holder.kind = kind;
    }
    return vertex;
}

struct vertex *
observation_device(struct observation *self, const struct host *host, pci_address_t address)
{
    g_autofree char *name = g_strjoin(" ", host->name, pci_format(address).text, NULL);
    struct vertex *vertex = observation_endpoint(self, name, name, HOLDER_NOBODY);

    vertex->host_id = host->id;
    vertex->is_device = true;
    vertex->address = address;
    return vertex;
}

struct vertex *
observation_tag(const struct observation *self, int vlan)
{
    return vlan > 0 && vlan <= VLAN_MAX ? self->tags[vlan] : NULL;
}

void
vertex_add_edge(struct vertex *from, struct edge edge)
{
    if (!from->edges) {
        from->edges = g_array_new(FALSE, FALSE, sizeof edge);
    }
    g_array_append_val(from->edges, edge);
}

void
vertex_join(struct vertex *one, struct vertex *other, const char *label)
{
    vertex_add_edge(one, (struct edge){.to = other, .label = label});
    vertex_add_edge(other, (struct edge){.to = one, .label = label});
}

static void
add_note(GArray *notes, const char *plane, const char *text, bool blocks)
{
    struct observation_note note = {plane, text, blocks};

    g_array_append_val(notes, note);
}

void
observation_cover(struct observation *self, const char *plane, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_note(self->covered, plane, keep_text(self, format, arguments), false);
    va_end(arguments);
}

void
observation_miss(struct observation *self, const char *plane, bool blocks, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_note(self->unseen, plane, keep_text(self, format, arguments), blocks);
    va_end(arguments);
}

void
observation_warn(struct observation *self, const char *plane, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_note(self->warnings, plane, keep_text(self, format, arguments), false);
    va_end(arguments);
}
