#include "model/link_health.h"

#include <math.h>

static const char *const state_names[LINK_STATE_COUNT] = {
    [LINK_STATE_DOWN] = "down",         [LINK_STATE_PROTODOWN] = "protodown",
    [LINK_STATE_FLAPPING] = "flapping", [LINK_STATE_ERRORS] = "errors",
    [LINK_STATE_OPTICS] = "optics",     [LINK_STATE_DROPS] = "drops",
    [LINK_STATE_UNKNOWN] = "unknown",   [LINK_STATE_IDLE] = "idle",
    [LINK_STATE_PARKED] = "parked",     [LINK_STATE_OK] = "ok",
};

static const char *const count_names[LINK_MEASURE_COUNT] = {
    [LINK_FLAPS] = "flaps", [LINK_ERRORS] = "errors", [LINK_DROPS] = "drops"};

const char *
link_state_name(enum link_state state)
{
    return state_names[state];
}

const char *
link_measure_name(enum link_measure measure)
{
    return count_names[measure];
}

struct link_health *
link_health_new(const char *plane, const char *device, const char *key)
{
    struct link_health *link = g_new(struct link_health, 1);

    *link = (struct link_health){
        .plane = g_strdup(plane),
        .device = g_strdup(device),
        .key = g_strdup(key),
        .host_id = -1,
        .rail = -1,
        .rail_plane = -1,
        .vm_id = -1,
        .state = LINK_STATE_UNKNOWN,
        .counts = {-1, -1, -1},
        .optical_margin = NAN,
    };
    return link;
}

struct link_health *
link_health_copy(const struct link_health *link)
{
    struct link_health *copy = g_memdup2(link, sizeof *link);
    char **texts[] = {&copy->plane,       &copy->device,    &copy->key,  &copy->switch_name,
                      &copy->switch_port, &copy->peer,      &copy->host, &copy->tenant,
                      &copy->detail,      &copy->unmeasured};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        *texts[i] = g_strdup(*texts[i]);
    }
    return copy;
}

void
link_health_free(void *pointer)
{
    struct link_health *link = pointer;

    g_free(link->plane);
    g_free(link->device);
    g_free(link->key);
    g_free(link->switch_name);
    g_free(link->switch_port);
    g_free(link->peer);
    g_free(link->host);
    g_free(link->tenant);
    g_free(link->detail);
    g_free(link->unmeasured);
    g_free(link);
}

double
link_health_rate(const struct link_health *link, enum link_measure measure)
{
    if (link->counts[measure] < 0 || link->seconds <= 0) {
        return -1;
    }
    return (double)link->counts[measure] / link->seconds;
}

/* How bad it is among those of its state. */
static double
severity(const struct link_health *link)
{
    switch (link->state) {
    case LINK_STATE_FLAPPING:
        return link_health_rate(link, LINK_FLAPS);
    case LINK_STATE_ERRORS:
        return link_health_rate(link, LINK_ERRORS);
    case LINK_STATE_DROPS:
        return link_health_rate(link, LINK_DROPS);
    case LINK_STATE_OPTICS:
        return isnan(link->optical_margin) ? 0 : -link->optical_margin;
    default:
        return link_state_is_dead(link->state) && link->is_in_use;
    }
}

int
link_health_compare(const void *first, const void *second)
{
    const struct link_health *a = *(struct link_health *const *)first;
    const struct link_health *b = *(struct link_health *const *)second;

    if (a->state != b->state) {
        return (int)a->state - (int)b->state;
    }
    if (severity(a) != severity(b)) {
        return severity(a) > severity(b) ? -1 : 1;
    }
    if (a->host_id != b->host_id) {
        return a->host_id - b->host_id;
    }
    return a->is_uplink ? strverscmp(a->key, b->key) : pci_compare(a->address, b->address);
}

/* With four significant digits. */
static json_t *
rounded(double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    return json_real(g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.4g", number), NULL));
}

static json_t *
rate_to_json(const struct link_health *link, enum link_measure measure)
{
    double rate = link_health_rate(link, measure);

    return rate < 0 ? json_null() : rounded(rate);
}

json_t *
link_health_to_json(const struct link_health *link)
{
    struct pci_text address = pci_format(link->address);
    json_t *row = json_pack(
        "{s:s, s:o, s:o, s:o, s:b, s:o, s:o, s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b, s:i}",
        "state", link_state_name(link->state), "type", json_text(link->plane), "device",
        json_text(link->device), "key", json_text(link->key), "uplink", link->is_uplink, "host",
        json_text(link->host), "host_id", json_id(link->host_id), "pci_address",
        link->is_uplink ? NULL : address.text, "rail", json_id(link->rail), "plane",
        json_id(link->rail_plane), "switch", json_text(link->switch_name), "port",
        json_text(link->switch_port), "peer", json_text(link->peer), "tenant",
        json_text(link->tenant), "vm", json_id(link->vm_id), "in_use", link->is_in_use,
        "maintenance", link->in_maintenance, "shut", link->is_shut, "seconds", link->seconds);

    json_object_set_new(row, "has_link", json_boolean(link->has_link));
    json_object_set_new(row, "lacks_optic", json_boolean(link->lacks_optic));
    for (int i = 0; i < LINK_MEASURE_COUNT; i++) {
        json_object_set_new(row, count_names[i],
                            link->counts[i] < 0 ? json_null() : json_integer(link->counts[i]));
    }
    json_object_set_new(row, "errors_per_second", rate_to_json(link, LINK_ERRORS));
    json_object_set_new(row, "drops_per_second", rate_to_json(link, LINK_DROPS));
    json_object_set_new(row, "optical_margin_db",
                        isnan(link->optical_margin) ? json_null() : rounded(link->optical_margin));
    json_object_set_new(row, "unmeasured", json_text(link->unmeasured));
    json_object_set_new(row, "detail", json_text(link->detail));
    return row;
}

/* That of a later release is unknown. */
static enum link_state
state_named(const char *name)
{
    for (int state = 0; state < LINK_STATE_COUNT; state++) {
        if (g_strcmp0(name, state_names[state]) == 0) {
            return state;
        }
    }
    return LINK_STATE_UNKNOWN;
}

static const char *
text_of(const json_t *row, const char *name)
{
    return json_string_value(json_object_get(row, name));
}

struct link_health *
link_health_from_json(const json_t *row)
{
    if (!text_of(row, "type") || !text_of(row, "device") || !text_of(row, "key")) {
        return NULL;
    }

    struct link_health *link =
        link_health_new(text_of(row, "type"), text_of(row, "device"), text_of(row, "key"));
    const json_t *margin = json_object_get(row, "optical_margin_db");

    link->state = state_named(text_of(row, "state"));
    link->is_uplink = json_is_true(json_object_get(row, "uplink"));
    link->host = g_strdup(text_of(row, "host"));
    link->host_id = json_int_at(row, "host_id", -1);
    pci_parse(text_of(row, "pci_address"), &link->address);
    link->rail = json_int_at(row, "rail", -1);
    link->rail_plane = json_int_at(row, "plane", -1);
    link->switch_name = g_strdup(text_of(row, "switch"));
    link->switch_port = g_strdup(text_of(row, "port"));
    link->peer = g_strdup(text_of(row, "peer"));
    link->tenant = g_strdup(text_of(row, "tenant"));
    link->vm_id = json_int_at(row, "vm", -1);
    link->is_in_use = json_is_true(json_object_get(row, "in_use"));
    link->in_maintenance = json_is_true(json_object_get(row, "maintenance"));
    link->is_shut = json_is_true(json_object_get(row, "shut"));
    link->has_link = json_is_true(json_object_get(row, "has_link"));
    link->lacks_optic = json_is_true(json_object_get(row, "lacks_optic"));
    link->seconds = json_int_at(row, "seconds", 0);
    for (int i = 0; i < LINK_MEASURE_COUNT; i++) {
        const json_t *count = json_object_get(row, count_names[i]);

        link->counts[i] = json_is_integer(count) ? json_integer_value(count) : -1;
    }
    link->optical_margin = json_is_number(margin) ? json_number_value(margin) : NAN;
    link->unmeasured = g_strdup(text_of(row, "unmeasured"));
    link->detail = g_strdup(text_of(row, "detail"));
    return link;
}
