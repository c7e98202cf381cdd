#include "planes/ethernet/link_optics.h"

#include <math.h>

#include "planes/ethernet/live.h"
#include "util/text.h"

#define MOST_LANES 8

/* A module shows no light as -40 dBm, or as -inf. */
#define DARK_DBM (-40.0)
#define NO_READING "0.0000 mW / -inf dBm"

/* The module's lanes that belong to one port, counted from 1. */
struct lane_range {
    int first;
    int count;
};

/* The number in "41.78 C", or the last in "0.6004 mW / -2.22 dBm".  NAN for "N/A". */
static double
number_in(const json_t *gauge, const char *name)
{
    const char *text = json_string_value(json_object_get(gauge, name));
    char *end = NULL;

    if (!text) {
        return NAN;
    }
    if (strstr(text, " / ")) {
        text = strstr(text, " / ") + strlen(" / ");
    }

    double number = g_ascii_strtod(text, &end);

    if (end == text || isnan(number)) {
        return NAN;
    }
    return CLAMP(number, strstr(end, "dBm") ? DARK_DBM : -1e6, 1e6);
}

static const json_t *
lane_of(const json_t *module, int number)
{
    g_autofree char *name = g_strdup_printf("channel-%d", number);

    return json_object_get(json_object_get(module, "channel"), name);
}

static bool
is_of_type(const json_t *module, const char *word)
{
    const char *type = json_text_at(module, "cable-type");

    return type && strcasestr(type, word);
}

static bool
is_dark(const json_t *lane, const char *gauge)
{
    return number_in(json_object_get(lane, gauge), "power") <= DARK_DBM;
}

/* A module of 4 lanes in a cage of 8 shows the rest like this: no reading at all, and yet no loss
 * of the signal. */
static bool
looks_absent(const json_t *lane)
{
    return g_strcmp0(json_text_at(lane, "rx-power/power"), NO_READING) == 0 &&
           g_strcmp0(json_text_at(lane, "tx-power/power"), NO_READING) == 0 &&
           g_strcmp0(json_text_at(lane, "rx-los"), "False") == 0;
}

/* Lanes that are turned off may look the same, so it takes a split that would need them. */
static int
count_lanes(const json_t *module, bool needs_upper_half)
{
    int shown = (int)MIN(json_object_size(json_object_get(module, "channel")), MOST_LANES);

    for (int number = 1; number <= MOST_LANES; number++) {
        if (looks_absent(lane_of(module, number)) != (number > MOST_LANES / 2)) {
            return shown;
        }
    }
    return needs_upper_half ? MOST_LANES / 2 : shown;
}

/* The splits of a cage share its lanes evenly and in order.  A port may use fewer than its share,
 * as at 400G in a cage of 800G. */
static struct lane_range
lanes_of(const json_t *module, const json_t *interfaces, const char *port, const char *cage)
{
    const char *used_text = json_text_at(json_object_get(interfaces, port), "link/lanes");
    int used = json_int_at(json_object_get(interfaces, port), "link/lanes", MOST_LANES);
    int splits = 1;
    int last_open = 0;
    int index = 0;

    text_to_int(used_text, 1, MOST_LANES, &used);
    for (int i = 0; i < MOST_LANES; i++) {
        g_autofree char *split = g_strdup_printf("%ss%d", cage, i);
        const json_t *live = json_object_get(interfaces, split);

        if (live) {
            splits = i + 1;
            last_open = g_strcmp0(live_admin_status(live), "down") == 0 ? last_open : i;
        }
        if (g_str_equal(split, port)) {
            index = i;
        }
    }

    int share = count_lanes(module, last_open >= splits / 2) / splits;

    return (struct lane_range){1 + index * share, MIN(share, used)};
}

/* The module's own flag 'alarm' is of no use: it stays off even without any light.  Returns by how
 * much the value is within the warning thresholds, or NAN. */
static double
judge_gauge(GString *faults, const json_t *gauge, const char *name, const char *subject,
            const char *unit)
{
    double value = number_in(gauge, name);
    double low = number_in(gauge, "low-warning-threshold");
    double high = number_in(gauge, "high-warning-threshold");

    if (isnan(value) || !(low < high)) {
        return NAN;
    }
    if (value < low || value > high) {
        bool is_low = value < low;
        double alarm = number_in(gauge, is_low ? "low-alarm-threshold" : "high-alarm-threshold");
        bool is_alarm = is_low ? value < alarm : value > alarm;
        double warning = is_low ? low : high;
        g_autofree char *fault = g_strdup_printf(
            "%s is %.2f %s, %s its %s threshold of %.2f", subject, value, unit,
            is_low ? "below" : "above", is_alarm ? "alarm" : "warning", is_alarm ? alarm : warning);

        text_append_item(faults, ", ", fault);
    }
    return MIN(value - low, high - value);
}

static double
judge_lane(GString *faults, const json_t *lane, int number)
{
    g_autofree char *received = g_strdup_printf("the light that lane %d receives", number);
    g_autofree char *sent = g_strdup_printf("the light that lane %d sends", number);
    g_autofree char *bias = g_strdup_printf("the laser current of lane %d", number);
    double in = judge_gauge(faults, json_object_get(lane, "rx-power"), "power", received, "dBm");
    double out = judge_gauge(faults, json_object_get(lane, "tx-power"), "power", sent, "dBm");

    judge_gauge(faults, json_object_get(lane, "tx-bias-current"), "current", bias, "mA");
    return isnan(in) || out < in ? out : in;
}

/* A link cannot be up over a lane whose laser is off, so such a lane is not in use.  Of the
 * lanes that have a fault, the worst is named. */
static void
judge_module(struct link_sample *sample, const json_t *module, struct lane_range lanes)
{
    g_autoptr(GString) faults = g_string_new(NULL);
    double least = NAN;

    for (int number = lanes.first; number < lanes.first + lanes.count; number++) {
        g_autoptr(GString) own = g_string_new(NULL);
        const json_t *lane = lane_of(module, number);
        double margin = is_dark(lane, "tx-power") ? NAN : judge_lane(own, lane, number);
        bool is_least = isnan(least) || margin < least;

        if (own->len && (is_least || !faults->len)) {
            g_string_assign(faults, own->str);
        }
        least = is_least ? margin : least;
    }
    judge_gauge(faults, json_object_get(module, "temperature"), "temperature",
                "the module's temperature", "C");
    judge_gauge(faults, json_object_get(module, "voltage"), "voltage", "the module's voltage", "V");
    sample->optical_margin = least;
    sample->optics_known = !isnan(least) || is_of_type(module, "copper");
    if (faults->len) {
        sample->optics_fault = g_strconcat(faults->str, "; check the fibre and the module", NULL);
    }
}

/* Some copper cables show lanes too, which are always dark. */
static bool
is_all_dark(const json_t *module, struct lane_range lanes, const char *gauge)
{
    for (int number = lanes.first; number < lanes.first + lanes.count; number++) {
        if (!is_dark(lane_of(module, number), gauge)) {
            return false;
        }
    }
    return lanes.count > 0 && is_of_type(module, "optical");
}

/* A virtual switch lists its ports, and gives none a status. */
static bool
shows_any_module(const json_t *modules)
{
    const char *cage = NULL;
    json_t *module = NULL;

    json_object_foreach ((json_t *)modules, cage, module) {
        if (json_object_get(module, "status")) {
            return true;
        }
    }
    return false;
}

static void
explain_no_link(struct link_sample *sample, const json_t *module, struct lane_range lanes,
                const char *cage)
{
    if (sample->module == MODULE_ABSENT) {
        sample->cause =
            g_strdup_printf("no link, and the leaf shows no module in %s; check the cable", cage);
    } else if (is_all_dark(module, lanes, "tx-power")) {
        sample->module = MODULE_DARK;
        sample->cause = g_strdup("no link, and its module sends no light; reseat or replace that");
    } else if (is_all_dark(module, lanes, "rx-power")) {
        sample->cause = g_strdup("no link, and no light arrives; check the fibre and the far end");
    }
}

void
link_optics_read(struct link_sample *sample, const json_t *modules, const json_t *interfaces)
{
    const char *port = sample->switch_port;
    g_auto(GStrv) split = text_capture("^(swp\\d+)s\\d$", port);
    const char *cage = split ? split[1] : port;
    const json_t *module = json_object_get(modules, cage);
    const char *status = json_text_at(module, "status");
    struct lane_range lanes = lanes_of(module, interfaces, port, cage);

    if (status && !g_str_equal(status, "unplugged")) {
        sample->module = MODULE_PRESENT;
    } else if (sample->signal != SIGNAL_UP && shows_any_module(modules)) {
        sample->module = MODULE_ABSENT;
    }
    if (sample->signal == SIGNAL_UP && module) {
        judge_module(sample, module, lanes);
    } else if (sample->signal == SIGNAL_NONE) {
        explain_no_link(sample, module, lanes, cage);
    }
}
