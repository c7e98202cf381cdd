/* The ports' counters and modules, in the shapes of an SN5610 with 5.18.3.  A port has the members
 * "had_link" and "counts". */
#include "fake/devices/leaf_private.h"
#include "util/text.h"

static json_int_t
count_of(const json_t *port, const char *name)
{
    return json_integer_value(json_object_get(json_object_get(port, "counts"), name));
}

static void
add(json_t *port, const char *name, json_int_t count)
{
    g_autofree char *path = g_strconcat("counts/", name, NULL);

    json_put(port, path, json_integer(count_of(port, name) + count));
}

void
leaf_links_follow(struct fake_leaf *leaf)
{
    const char *name = NULL;
    json_t *port = NULL;

    json_object_foreach (leaf->ports, name, port) {
        bool has_link = leaf_ports_has_link(leaf, name);

        if (!has_link && json_is_true(json_object_get(port, "had_link"))) {
            add(port, "losses", 1);
        }
        json_object_set_new(port, "had_link", json_boolean(has_link));
    }
}

void
fake_leaf_count(struct fake_leaf *leaf, const char *port, const char *name, gint64 count)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    g_assert(text_matches("losses|fcs|in-drops|buffer|out-drops|pauses", name));
    add(json_object_get(leaf->ports, port), name, count);
}

void
fake_leaf_clear_counters(struct fake_leaf *leaf, const char *port)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    json_object_del(json_object_get(leaf->ports, port), "counts");
}

/* A port starts with one loss, before it has ever had a link. */
static json_int_t
count_transitions(const struct fake_leaf *leaf, const char *name)
{
    return 2 * count_of(json_object_get(leaf->ports, name), "losses") + 1 +
           leaf_ports_has_link(leaf, name);
}

void
leaf_links_add_carrier(const struct fake_leaf *leaf, const char *name, json_t *data)
{
    json_int_t transitions = count_transitions(leaf, name);

    json_put(data, "counters/link",
             json_pack("{s:I, s:I, s:I}", "carrier-down-count", (transitions + 1) / 2,
                       "carrier-transitions", transitions, "carrier-up-count", transitions / 2));
}

void
leaf_links_add_statistics(const struct fake_leaf *leaf, json_t *links)
{
    json_t *link = NULL;
    size_t i = 0;

    json_array_foreach (links, i, link) {
        const char *name = json_text_at(link, "ifname");
        const json_t *port = json_object_get(leaf->ports, name);

        json_object_set_new(link, "stats64",
                            json_pack("{s:{s:I, s:I}, s:{s:i, s:I, s:I}}", "rx", "errors",
                                      count_of(port, "fcs"), "dropped",
                                      count_of(port, "in-drops") + count_of(port, "buffer"), "tx",
                                      "errors", 0, "dropped", count_of(port, "out-drops"),
                                      "carrier_changes", count_transitions(leaf, name)));
    }
}

static json_t *
received(json_int_t count)
{
    return json_pack("{s:I, s:s}", "receive", count, "transmit", "n/a");
}

json_t *
leaf_links_counters(const struct fake_leaf *leaf, const char *path)
{
    g_auto(GStrv) name = text_capture("^interface/([^/]+)/counters$", path);
    const json_t *port = name ? json_object_get(leaf->ports, name[1]) : NULL;

    if (!port) {
        return NULL;
    }

    json_t *counters = json_pack("{s:I, s:I, s:I}", "in-errors", count_of(port, "fcs"), "in-drops",
                                 count_of(port, "in-drops") + count_of(port, "buffer"), "out-drops",
                                 count_of(port, "out-drops"));

    json_put(counters, "eth/errors/FCS Errors", received(count_of(port, "fcs")));
    json_put(counters, "eth/errors/Symbol Errors", received(0));
    json_put(counters, "eth/drops/Buffer Drops", received(count_of(port, "buffer")));
    json_put(counters, "qos/pfc-stats/3/rx-pause-frames", json_integer(count_of(port, "pauses")));
    return counters;
}

static json_t *
gauge(const char *name, const char *value, const char *unit, const double limits[4])
{
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", name, value, "alarm", "Off",
                     "low-alarm-threshold", json_sprintf("%.2f %s", limits[0], unit),
                     "low-warning-threshold", json_sprintf("%.2f %s", limits[1], unit),
                     "high-warning-threshold", json_sprintf("%.2f %s", limits[2], unit),
                     "high-alarm-threshold", json_sprintf("%.2f %s", limits[3], unit));
}

json_t *
fake_leaf_optical_module(void)
{
    json_t *module =
        json_pack("{s:s, s:s, s:o, s:o}", "cable-type", "Optical module", "status", "Inserted",
                  "temperature", gauge("temperature", "50.00 C", "C", (double[]){0, 5, 70, 75}),
                  "voltage", gauge("voltage", "3.3000 V", "V", (double[]){3, 3.1, 3.5, 3.6}));

    for (int lane = 1; lane <= 8; lane++) {
        g_autofree char *path = g_strdup_printf("channel/channel-%d", lane);

        json_put(module, path,
                 json_pack("{s:o, s:o, s:o}", "rx-power",
                           gauge("power", "1.0000 mW / 0.00 dBm", "dBm", (double[]){-8, -6, 4, 6}),
                           "tx-power",
                           gauge("power", "1.0000 mW / 0.00 dBm", "dBm", (double[]){-4, -3, 4, 6}),
                           "tx-bias-current",
                           gauge("current", "70.000 mA", "mA", (double[]){10, 20, 120, 130})));
    }
    return module;
}
