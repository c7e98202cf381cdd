/* Reads all links of one fabric.  A fabric does not list a cable that is dead, so the memo has
 *
 *     "uplinks": {KEY: {"switch", "port"}}
 *
 * for each that has been seen between a host's switch and another. */
#include "planes/infiniband/link_ask.h"
#include "planes/infiniband/ports.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/settings.h"
#include "planes/infiniband/steps.h"
#include "planes/infiniband/ufm_client.h"
#include "util/each.h"

/* UFM collects counters every 30 s. */
#define UFM_PAUSE_SECONDS 31

struct fabric_link_reading {
    struct link_request *request;
    struct ib_link *link;
    GArray *cables;
    GPtrArray *samples;
    GHashTable *cable_of; /* The struct ib_cable of each sample that has link. */
    GHashTable *leaves;   /* The GUIDs of the switches that the hosts' ports are on. */
};

static char *
name_switch(const struct ib_cable_end *end)
{
    return g_strdup(end->name ? end->name : guid_format(end->guid).text);
}

static void
set_switch_end(struct link_sample *sample, const struct ib_cable_end *end)
{
    sample->switch_name = name_switch(end);
    sample->switch_port = g_strdup_printf("%d", end->number);
}

static void
add_ports(const struct fabric_link_reading *self, GArray *unlisted)
{
    g_autoptr(GHashTable) by_guid = guid_table_new(NULL);

    FOR_EACH_VALUE (struct ib_cable, cable, self->cables) {
        if (!cable->between_switches) {
            guid_table_put(by_guid, cable->near.guid, cable);
        }
    }
    FOR_EACH_VALUE (struct link_port, port, self->request->ports) {
        guid_t guid = wire_guid(port->wire);
        struct ib_cable *cable = guid_table_get(by_guid, guid);
        struct link_sample *sample = link_sample_new(port->wire->key);

        g_ptr_array_add(self->samples, sample);
        if (!cable) {
            g_array_append_val(unlisted, guid);
            continue;
        }
        sample->signal = cable->signal;
        if (cable->far.guid) {
            set_switch_end(sample, &cable->far);
            guid_table_put(self->leaves, cable->far.guid, cable);
        }
        if (cable->signal == SIGNAL_UP) {
            g_hash_table_insert(self->cable_of, sample, cable);
        }
    }
}

/* Discovery misses the ports that have M_Keys, so the subnet manager must agree that one is gone.
 */
static void
settle_unlisted(const struct fabric_link_reading *self, const GArray *unlisted)
{
    g_auto(ib_ports_t) told = {0};
    guint next = 0;

    if (unlisted->len && !self->link->ufm) {
        ib_ports_read(self->link, unlisted, &told);
    }
    for (guint i = 0; i < self->request->ports->len; i++) {
        guid_t guid = wire_guid(g_array_index(self->request->ports, struct link_port, i).wire);
        struct link_sample *sample = self->samples->pdata[i];
        bool is_unlisted = next < unlisted->len && g_array_index(unlisted, guid_t, next) == guid;

        next += is_unlisted;
        if (is_unlisted && (self->link->ufm || guid_table_get(told.down, guid))) {
            sample->signal = SIGNAL_NONE;
        } else if (sample->signal == SIGNAL_UNREAD) {
            sample->cause = g_strdup(
                "the fabric does not tell whether this port has link; see 'onefabric verify'");
        }
    }
}

/* An adapter that no driver has keeps its link down, unless its firmware is set otherwise.  The
 * other unused ports show which holds here. */
static void
excuse_unused(const struct fabric_link_reading *self)
{
    const GArray *ports = self->request->ports;
    int balance = 0;

    for (guint i = 0; i < ports->len; i++) {
        const struct link_sample *sample = self->samples->pdata[i];

        if (!g_array_index(ports, struct link_port, i).is_in_use) {
            balance += (sample->signal == SIGNAL_UP) - (sample->signal == SIGNAL_NONE);
        }
    }
    for (guint i = 0; balance < 0 && i < ports->len; i++) {
        struct link_sample *sample = self->samples->pdata[i];

        if (!g_array_index(ports, struct link_port, i).is_in_use && sample->signal == SIGNAL_NONE) {
            sample->signal = SIGNAL_ASLEEP;
            sample->cause = g_strdup("no link, like most unused ports of this fabric");
        }
    }
}

static char *
end_key(const struct ib_cable_end *end)
{
    return g_strdup_printf("%s/%d", guid_format(end->guid).text, end->number);
}

static struct link_sample *
add_uplink(const struct fabric_link_reading *self, const char *key, enum link_signal signal)
{
    struct link_sample *sample = link_sample_new(key);

    sample->is_uplink = true;
    sample->signal = signal;
    g_ptr_array_add(self->samples, sample);
    return sample;
}

static void
add_live_uplinks(const struct fabric_link_reading *self, json_t *known, json_t *live)
{
    g_autoptr(GHashTable) switches = guid_table_new(NULL);

    FOR_EACH_VALUE (struct ib_cable, cable, self->cables) {
        if (cable->between_switches) {
            guid_table_put(switches, cable->near.guid, cable);
        }
    }
    FOR_EACH_VALUE (struct ib_cable, cable, self->cables) {
        g_autofree char *key = end_key(&cable->near);
        g_autofree char *far_key = end_key(&cable->far);
        bool is_wanted =
            json_object_get(known, key) ||
            (guid_table_get(self->leaves, cable->near.guid) && !json_object_get(known, far_key));

        if (!cable->between_switches || cable->signal != SIGNAL_UP || !is_wanted ||
            !guid_table_get(switches, cable->far.guid)) {
            continue;
        }

        struct link_sample *sample = add_uplink(self, key, SIGNAL_UP);
        g_autofree char *far = name_switch(&cable->far);

        set_switch_end(sample, &cable->near);
        sample->peer = g_strdup_printf("%s %d", far, cable->far.number);
        g_hash_table_insert(self->cable_of, sample, cable);
        json_object_set_new(live, key, json_true());
        json_object_set_new(known, key,
                            json_pack("{s:o, s:s}", "switch", json_text(sample->switch_name),
                                      "port", sample->switch_port));
    }
}

static void
add_uplinks(const struct fabric_link_reading *self)
{
    json_t *memo = self->request->memo;
    g_autoptr(json_t) live = json_object();
    const char *key = NULL;
    json_t *uplink = NULL;

    if (!json_is_object(json_object_get(memo, "uplinks"))) {
        json_object_set_new(memo, "uplinks", json_object());
    }
    add_live_uplinks(self, json_object_get(memo, "uplinks"), live);
    json_object_foreach (json_object_get(memo, "uplinks"), key, uplink) {
        if (!json_object_get(live, key)) {
            struct link_sample *sample = add_uplink(self, key, SIGNAL_NONE);

            sample->switch_name = g_strdup(json_text_at(uplink, "switch"));
            sample->switch_port = g_strdup(json_text_at(uplink, "port"));
            sample->cause =
                g_strdup("no link, though it had one; check the cable and both switches");
        }
    }
}

/* The name of a counter has its place, so that a cable that was moved starts afresh. */
static bool
count_end(struct link_sample *sample, const struct ib_cable_end *end, bool is_switch,
          const json_t *table)
{
    g_autofree char *name = name_switch(end);
    g_autofree char *place =
        is_switch ? g_strdup_printf("%s/%d", name, end->number) : g_strdup("the adapter");

    return end->id && ib_counters_sample(sample, json_object_get(table, end->id), place);
}

static void
count_cable(const struct fabric_link_reading *self, struct link_sample *sample,
            const struct ib_cable *cable, const json_t *table, const GError *cause)
{
    bool near_told = count_end(sample, &cable->near, cable->between_switches, table);
    bool far_told = count_end(sample, &cable->far, true, table);

    sample->stuck_remedy =
        g_strdup(self->link->ufm ? "reset that port's counters in UFM"
                                 : "clear it with 'perfquery -R LID PORT' on the subnet manager");
    if (!near_told && !far_told) {
        sample->gap = g_strconcat("its counters cannot be read: ",
                                  cause ? cause->message : "neither end has told them", NULL);
    } else if (!near_told || !far_told) {
        sample->left_out = "the counters at one end";
    }
}

static void
add_counters(const struct fabric_link_reading *self)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_autoptr(GError) cause = NULL;

    FOR_EACH (struct link_sample, sample, self->samples) {
        const struct ib_cable *cable = g_hash_table_lookup(self->cable_of, sample);

        if (cable && cable->near.id) {
            g_ptr_array_add(ids, cable->near.id);
        }
        if (cable && cable->far.id) {
            g_ptr_array_add(ids, cable->far.id);
        }
    }

    g_autoptr(json_t) table =
        ids->len ? ib_ask_counters(self->link, ids, self->request->memo, &cause) : NULL;

    FOR_EACH (struct link_sample, sample, self->samples) {
        const struct ib_cable *cable = g_hash_table_lookup(self->cable_of, sample);

        if (cable) {
            count_cable(self, sample, cable, table, cause);
        }
    }
}

/* Reading needs only one subnet manager's machine. */
static struct ib_link *
open_fabric(const struct link_request *request, GError **error)
{
    const struct settings *settings = request->settings;

    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        if (g_str_equal(fabric->name, request->device)) {
            return ib_open_partly(settings, fabric, deadline_in(settings->sync_timeout), error);
        }
    }
    error_set(error, ERROR_UNKNOWN, "it is not registered");
    return NULL;
}

static GPtrArray *
read_fabric(struct link_request *request, GError **error)
{
    g_autoptr(ib_link_t) link = open_fabric(request, error);

    if (!link) {
        return NULL;
    }
    if (link->ufm) {
        ufm_spare_breaker(link->ufm);
    }

    g_autoptr(GArray) cables = ib_ask_cables(link, error);

    if (!cables) {
        return NULL;
    }

    g_autoptr(GHashTable) cable_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) leaves = guid_table_new(NULL);
    g_autoptr(GArray) unlisted = g_array_new(FALSE, FALSE, sizeof(guid_t));
    GPtrArray *samples = g_ptr_array_new_with_free_func(link_sample_free);
    struct fabric_link_reading self = {request, link, cables, samples, cable_of, leaves};

    add_ports(&self, unlisted);
    settle_unlisted(&self, unlisted);
    excuse_unused(&self);
    if (link->ufm || !link->fabric->protected_ports) {
        add_uplinks(&self);
    }
    add_counters(&self);
    if (link->ufm) {
        request->pause = UFM_PAUSE_SECONDS;
    }
    return samples;
}

const struct link_reader infiniband_link_reader = {.kind = "fabric", .read = read_fabric};
