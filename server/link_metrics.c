#include "link_metrics.h"

#include <math.h>

#include "metric_text.h"
#include "planes/link_ends.h"
#include "util/each.h"
#include "watch/links.h"

/* A link, and the labels by which all of its series are known. */
struct labelled_link {
    struct link_health *link;
    bool is_fresh;
    GString *labels;
};

static char *
label_of_number(int number)
{
    return number < 0 ? NULL : g_strdup_printf("%d", number);
}

/* The leaves together are one fabric. */
static const char *
fabric_of(const struct link_device *device, const struct settings *settings)
{
    return device->plane->fabric_of ? device->name : settings->ethernet_fabric;
}

static GString *
label(const struct link_health *link, const char *fabric)
{
    GString *labels = g_string_new(NULL);
    struct pci_text address = pci_format(link->address);
    g_autofree char *rail = label_of_number(link->rail);
    g_autofree char *rail_plane = label_of_number(link->rail_plane);

    metric_append_labels(labels,
                         (const char *[]){"fabric", fabric, "switch", link->switch_name, "port",
                                          link->switch_port, "host", link->host, "pci_address",
                                          link->is_uplink ? NULL : address.text, "rail", rail,
                                          "plane", rail_plane, NULL});
    return labels;
}

static void
labelled_link_clear(void *pointer)
{
    struct labelled_link *labelled = pointer;

    link_health_free(labelled->link);
    g_string_free(labelled->labels, TRUE);
}

static GArray *
label_all(const GPtrArray *all_news, const struct settings *settings)
{
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    g_autoptr(GHashTable) stale = g_hash_table_new(NULL, NULL);
    GArray *links = g_array_new(FALSE, FALSE, sizeof(struct labelled_link));

    g_array_set_clear_func(links, labelled_link_clear);
    FOR_EACH (struct link_news, news, all_news) {
        g_ptr_array_add(devices, news->device);
        if (!link_news_is_fresh(news, settings)) {
            g_hash_table_add(stale, news->device);
        }
    }

    g_autoptr(GArray) cables = link_ends_join(devices, stale);

    FOR_EACH_VALUE (struct link_cable, cable, cables) {
        const struct link_device *device = devices->pdata[cable->device];
        struct labelled_link labelled = {link_health_copy(cable->link),
                                         !g_hash_table_contains(stale, device),
                                         label(cable->link, fabric_of(device, settings))};

        g_array_append_val(links, labelled);
    }
    return links;
}

static void
add_with(GString *text, const char *name, const struct labelled_link *labelled,
         const char *const *more)
{
    g_autoptr(GString) labels = g_string_new(labelled->labels->str);

    metric_append_labels(labels, more);
    metric_add_listed(text, name, labels->str, 1);
}

static const char *
use_of(const struct link_health *link)
{
    if (link->in_maintenance) {
        return "maintenance";
    }
    if (link->is_uplink) {
        return "uplink";
    }
    return link->is_in_use ? "running" : "free";
}

static void
add_states(GString *text, const GArray *links)
{
    int counts[LINK_STATE_COUNT] = {0};

    metric_begin(text, "link_state", "1 for the state that a link is in.");
    FOR_EACH_VALUE (struct labelled_link, labelled, links) {
        enum link_state state = labelled->is_fresh ? labelled->link->state : LINK_STATE_UNKNOWN;

        add_with(
            text, "link_state", labelled,
            (const char *[]){"use", use_of(labelled->link), "state", link_state_name(state), NULL});
        counts[state]++;
    }
    metric_begin(text, "links", "How many links are in a state.");
    for (int state = 0; state < LINK_STATE_COUNT; state++) {
        metric_add(text, "links", (const char *[]){"state", link_state_name(state), NULL},
                   counts[state]);
    }
}

/* Each of these is NAN for what was not measured. */

static double
flaps_of(const struct link_health *link)
{
    return link->counts[LINK_FLAPS] < 0 ? NAN : (double)link->counts[LINK_FLAPS];
}

static double
rate_of(const struct link_health *link, enum link_measure measure)
{
    double rate = link_health_rate(link, measure);

    return rate < 0 ? NAN : rate;
}

static double
errors_of(const struct link_health *link)
{
    return rate_of(link, LINK_ERRORS);
}

static double
drops_of(const struct link_health *link)
{
    return rate_of(link, LINK_DROPS);
}

static double
margin_of(const struct link_health *link)
{
    return link->optical_margin;
}

static void
add_measure(GString *text, const GArray *links, const char *name, const char *help,
            double (*measure)(const struct link_health *))
{
    metric_begin(text, name, help);
    FOR_EACH_VALUE (struct labelled_link, labelled, links) {
        double value = measure(labelled->link);

        if (labelled->is_fresh && isfinite(value)) {
            metric_add_listed(text, name, labelled->labels->str, value);
        }
    }
}

static void
add_for_device(GString *text, const char *name, const struct link_device *device, double value)
{
    metric_add(text, name,
               (const char *[]){"kind", link_device_kind(device), "name", device->name, NULL},
               value);
}

static void
add_readings(GString *text, const GPtrArray *all_news, const struct settings *settings)
{
    metric_begin(text, "link_reading_ok",
                 "Whether the links of a switch or a fabric have been read and stored lately.");
    if (!all_news) {
        metric_add(text, "link_reading_ok", (const char *[]){"kind", "oned", "name", "oned", NULL},
                   0);
    }
    FOR_EACH (struct link_news, news, all_news) {
        add_for_device(text, "link_reading_ok", news->device,
                       link_news_is_fresh(news, settings) && !news->device->warning);
    }
    metric_begin(text, "link_reading_age_seconds", "How long ago they were read.");
    FOR_EACH (struct link_news, news, all_news) {
        if (news->was_read && !news->device->error) {
            add_for_device(text, "link_reading_age_seconds", news->device, link_news_age(news));
        }
    }
}

void
link_metrics_add(GString *text, const struct server *server)
{
    if (!server->settings->link_watch) {
        return;
    }

    g_autoptr(GPtrArray) all_news = link_watch_news(server->links);

    add_readings(text, all_news, server->settings);
    if (!all_news) {
        return;
    }

    g_autoptr(GArray) links = label_all(all_news, server->settings);

    add_states(text, links);
    add_measure(text, links, "link_flaps", "How often it has lost its link within link_window.",
                flaps_of);
    add_measure(text, links, "link_errors_per_second", "Its errors, over link_window.", errors_of);
    add_measure(text, links, "link_drops_per_second", "Its drops, over link_window.", drops_of);
    add_measure(text, links, "link_optical_margin_decibels",
                "By how much its worst lane is within the module's thresholds.", margin_of);
}

void
link_metrics_add_holders(GString *text, const struct server *server)
{
    g_autoptr(GPtrArray) all_news = link_watch_news(server->links);
    g_autoptr(GArray) links = label_all(all_news, server->settings);

    metric_begin(text, "link_holder", "1 for the tenant and the VM that have a link.");
    FOR_EACH_VALUE (struct labelled_link, labelled, links) {
        const struct link_health *link = labelled->link;
        g_autofree char *vm = label_of_number(link->vm_id);

        if (link->tenant || vm) {
            add_with(text, "link_holder", labelled,
                     (const char *[]){"tenant", link->tenant, "vm", vm, NULL});
        }
    }
}
