#include "planes/infiniband/link_cables.h"

#include "planes/infiniband/state.h"
#include "planes/infiniband/ufm.h"
#include "util/text.h"

/* In a port's counters: they have 64 bits, and so never stick. */
#define WIDE "wide"

/* PortXmitWait is not among them: it shows load. */
static const struct {
    const char *name;
    const char *in_ufm;
    enum link_measure measure;
    int maximum;
} kinds[] = {
    {"LinkDownedCounter", "Infiniband_LinkDowned", LINK_FLAPS, G_MAXUINT8},
    {"LinkErrorRecoveryCounter", "Infiniband_LinkRecovers", LINK_FLAPS, G_MAXUINT8},
    {"SymbolErrorCounter", "Infiniband_SymbolErrors", LINK_ERRORS, G_MAXUINT16},
    {"PortRcvErrors", "Infiniband_RcvErrors", LINK_ERRORS, G_MAXUINT16},
    {"PortXmitDiscards", "Infiniband_XmtDiscards", LINK_DROPS, G_MAXUINT16},
};

static void
clear_cable(void *pointer)
{
    struct ib_cable *cable = pointer;

    g_free(cable->near.id);
    g_free(cable->near.name);
    g_free(cable->far.id);
    g_free(cable->far.name);
}

GArray *
ib_cables_new(void)
{
    GArray *cables = g_array_new(FALSE, FALSE, sizeof(struct ib_cable));

    g_array_set_clear_func(cables, clear_cable);
    return cables;
}

/* 'fields' are its LID, its number and its GUID. */
static struct ib_cable_end
discovered_end(char **fields, const char *name)
{
    struct ib_cable_end end = {.name = g_strdup(name)};
    int lid = 0;

    text_to_int(fields[1], 0, G_MAXUINT8, &end.number);
    guid_parse(fields[2], &end.guid);
    if (text_to_int(fields[0], 1, LID_MAX, &lid)) {
        end.id = g_strdup_printf("%d %d", lid, end.number);
    }
    return end;
}

/* Tenants write their own ports' descriptions, so the far switch's is taken from the end. */
GArray *
ib_cables_from_discovery(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    GArray *cables = ib_cables_new();

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) field = text_capture(
            "^(CA|SW) +(\\d+) +(\\d+) (0x[[:xdigit:]]{16}) [^(']* - SW +(\\d+) +(\\d+) (0x[[:xdigit:]]{16}) \\( '(.*)' - '([^']*)' \\)$",
            *line);

        if (!field) {
            continue;
        }

        bool is_switch = g_str_equal(field[1], "SW");
        struct ib_cable cable = {discovered_end(field + 2, is_switch ? field[8] : NULL),
                                 discovered_end(field + 5, field[9]), is_switch, SIGNAL_UP};

        g_array_append_val(cables, cable);
    }
    return cables;
}

static char *
ufm_text(const json_t *port, const char *name)
{
    const char *text = json_text_at(port, name);

    return g_strcmp0(text, "N/A") == 0 ? NULL : g_strdup(text);
}

/* UFM names a port "GUID_NUMBER". */
static struct ib_cable_end
ufm_end(const json_t *port, const char *id, const char *guid, const char *name)
{
    struct ib_cable_end end = {.id = ufm_text(port, id),
                               .name = name ? ufm_text(port, name) : NULL};
    const char *number = end.id ? strrchr(end.id, '_') : NULL;

    guid_parse(json_text_at(port, guid), &end.guid);
    text_to_int(number ? number + 1 : NULL, 0, G_MAXUINT8, &end.number);
    return end;
}

GArray *
ib_cables_from_ufm(const json_t *reply)
{
    GArray *cables = ib_cables_new();
    json_t *port = NULL;
    size_t i = 0;

    json_array_foreach (ufm_unwrap(reply), i, port) {
        bool is_switch = ufm_port_is_on_switch(port);
        struct ib_cable cable = {ufm_end(port, "name", "guid", is_switch ? "system_name" : NULL),
                                 ufm_end(port, "peer", "peer_guid", "peer_node_name"), is_switch,
                                 SIGNAL_UNREAD};

        if (ufm_port_is_down(port)) {
            cable.signal = SIGNAL_NONE;
        } else if (ufm_port_is_active(port)) {
            cable.signal = SIGNAL_UP;
        }
        g_array_append_val(cables, cable);
    }
    return cables;
}

static json_t *
count_in(const char *digits)
{
    guint64 count = 0;

    if (!digits || !g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT64, &count, NULL)) {
        return NULL;
    }
    return json_integer((json_int_t)count);
}

void
ib_counters_add_perfquery(json_t *table, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    json_t *port = NULL;

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) heading =
            text_capture("^# Port (extended |)counters: Lid (\\d+) port (\\d+)", *line);

        if (heading) {
            g_autofree char *id = g_strjoin(" ", heading[2], heading[3], NULL);

            port = json_pack("{s:b}", WIDE, *heading[1] != '\0');
            json_object_set_new(table, id, port);
        }
        for (size_t i = 0; port && i < G_N_ELEMENTS(kinds); i++) {
            size_t length = strlen(kinds[i].name);

            if (g_str_has_prefix(*line, kinds[i].name) && (*line)[length] == ':') {
                json_object_set_new(port, kinds[i].name,
                                    count_in(*line + length + strspn(*line + length, ":.")));
            }
        }
    }
}

/* UFM's types wander. */
static json_t *
ufm_count(const json_t *value)
{
    double number = json_number_value(value);

    if (json_is_real(value)) {
        return number >= 0 && number < 1e18 ? json_integer((json_int_t)number) : NULL;
    }
    return json_is_integer(value) ? json_integer(json_integer_value(value))
                                  : count_in(json_string_value(value));
}

json_t *
ib_counters_from_ufm(const json_t *reply, const char **time)
{
    void *first = json_object_iter((json_t *)reply);
    json_t *table = json_object();
    const char *id = NULL;
    json_t *port = NULL;

    *time = json_object_iter_key(first);
    json_object_foreach (json_object_get(json_object_iter_value(first), "Ports"), id, port) {
        const json_t *statistics = json_object_get(port, "statistics");
        json_t *counters = json_object();

        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
            json_object_set_new(counters, kinds[i].name,
                                ufm_count(json_object_get(statistics, kinds[i].in_ufm)));
        }
        json_object_set_new(table, id, counters);
    }
    return table;
}

bool
ib_counters_sample(struct link_sample *sample, const json_t *counters, const char *place)
{
    bool is_wide = json_is_true(json_object_get(counters, WIDE));
    bool has_errors = false;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const json_t *count = json_object_get(counters, kinds[i].name);
        g_autofree char *name = g_strdup_printf("%s at %s", kinds[i].name, place);

        if (json_is_integer(count) && json_integer_value(count) >= 0) {
            link_sample_count(sample, kinds[i].measure, name, json_integer_value(count),
                              is_wide ? 0 : kinds[i].maximum);
            has_errors |= kinds[i].measure == LINK_ERRORS;
        }
    }
    return has_errors;
}
