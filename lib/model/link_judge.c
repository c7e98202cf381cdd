/* A history is
 *
 *     {"since", "vm", "in_use", "shut", "switch", "port", "peer", "module",
 *      "counters": {NAME: [VALUE, TIME]}, "rises": [[TIME, MEASURE, COUNT, NAME]]}
 *
 * A rise is dated by the sample that showed it, and counts for one window from then. */
#include "model/link_judge.h"

#include "util/each.h"
#include "util/text.h"

/* A link is lost when its port is shut, when the NIC is reset, and when a driver takes the NIC. */
#define LOSSES_PER_CHANGE 3

/* Rises that are closer than this part of the window become one, which bounds the history. */
#define RISES_PER_WINDOW 12

enum rise_field {
    RISE_TIME,
    RISE_MEASURE,
    RISE_COUNT,
    RISE_NAME
};

/* What one sample shows of one measure. */
struct link_step {
    bool compared; /* Some counter has an earlier value. */
    gint64 rise;
    const char *risen; /* The counter that rose most. */
    const char *stuck; /* One that is at its maximum, or NULL. */
};

struct link_verdict {
    enum link_state state;
    GString *detail;
};

static gint64
number_at(const json_t *array, size_t index)
{
    return MAX(json_integer_value(json_array_get(array, index)), 0);
}

static gint64
sum(gint64 a, gint64 b)
{
    return a > G_MAXINT64 - b ? G_MAXINT64 : a + b;
}

/* A counter that has fallen was cleared or has wrapped.  Either way it has counted at least its
 * present value since. */
static gint64
rise_since(const json_t *earlier, gint64 value)
{
    gint64 former = number_at(earlier, 0);

    return value >= former ? value - former : value;
}

/* An older value cannot tell what happened within the window.  The slack is for a site that takes
 * one sample in each window. */
static void
forget_old_counters(json_t *history, gint64 now, int window)
{
    json_t *kept = json_object();
    const char *name = NULL;
    json_t *earlier = NULL;

    json_object_foreach (json_object_get(history, "counters"), name, earlier) {
        if (now - number_at(earlier, 1) <= window + window / RISES_PER_WINDOW) {
            json_object_set(kept, name, earlier);
        }
    }
    if (!json_object_size(kept)) {
        json_object_set_new(history, "since", json_integer(now));
    }
    json_object_set_new(history, "counters", kept);
}

static void
compare_counters(const struct link_sample *sample, json_t *counters, gint64 now,
                 struct link_step *steps)
{
    FOR_EACH_VALUE (struct link_counter, counter, sample->counters) {
        struct link_step *step = &steps[counter->measure];
        const json_t *earlier = json_object_get(counters, counter->name);
        gint64 rise = earlier ? rise_since(earlier, counter->value) : 0;

        if (rise > step->rise) {
            step->rise = rise;
            step->risen = counter->name;
        }
        if (counter->is_stuck) {
            step->stuck = counter->name;
        }
        step->compared |= earlier != NULL;
        json_object_set_new(counters, counter->name,
                            json_pack("[I, I]", (json_int_t)counter->value, (json_int_t)now));
    }
}

/* A fabric does not say when a NIC was reset, but its VM's coming or going does. */
static gint64
excused_losses(const struct link_health *link, const struct link_sample *sample,
               const json_t *history)
{
    bool has_changed = json_int_at(history, "vm", -1) != link->vm_id ||
                       json_is_true(json_object_get(history, "in_use")) != link->is_in_use ||
                       json_is_true(json_object_get(history, "shut")) != link->is_shut;

    return (gint64)LOSSES_PER_CHANGE * MAX(sample->own_changes, has_changed ? 1 : 0);
}

static json_t *
recent_rises(const json_t *history, gint64 now, int window)
{
    json_t *kept = json_array();
    json_t *rise = NULL;
    size_t i = 0;

    json_array_foreach (json_object_get(history, "rises"), i, rise) {
        if (now - number_at(rise, RISE_TIME) < window) {
            json_array_append(kept, rise);
        }
    }
    return kept;
}

static void
add_rise(json_t *rises, enum link_measure measure, const struct link_step *step, gint64 now,
         int window)
{
    gint64 slot = MAX(window / RISES_PER_WINDOW, 1);
    gint64 count = step->rise;

    for (size_t i = 0; i < json_array_size(rises); i++) {
        const json_t *rise = json_array_get(rises, i);

        if (number_at(rise, RISE_MEASURE) == measure &&
            number_at(rise, RISE_TIME) / slot == now / slot) {
            count = sum(count, number_at(rise, RISE_COUNT));
            json_array_remove(rises, i);
            break;
        }
    }
    json_array_append_new(rises, json_pack("[I, i, I, o]", (json_int_t)now, measure,
                                           (json_int_t)count, json_text(step->risen)));
}

/* Sets *name to the counter that rose last. */
static gint64
add_up(const json_t *rises, enum link_measure measure, const char **name)
{
    gint64 total = 0;
    json_t *rise = NULL;
    size_t i = 0;

    json_array_foreach (rises, i, rise) {
        const char *risen = json_string_value(json_array_get(rise, RISE_NAME));

        if (risen && number_at(rise, RISE_MEASURE) == measure) {
            total = sum(total, number_at(rise, RISE_COUNT));
            *name = risen;
        }
    }
    return total;
}

static void G_GNUC_PRINTF(3, 4)
    blame(struct link_verdict *verdict, enum link_state state, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    text_append_item(verdict->detail, "; ", text);
    verdict->state = MIN(verdict->state, state);
}

static void
judge_signal(struct link_verdict *verdict, const struct link_health *link,
             const struct link_sample *sample)
{
    bool is_between_states = link->vm_id >= 0 && !link->is_in_use;
    const char *cause = sample->cause ? sample->cause : "no link; check the cable and the NIC";

    switch (sample->signal) {
    case SIGNAL_UNREAD:
        blame(verdict, LINK_STATE_UNKNOWN, "%s", cause);
        break;
    case SIGNAL_HELD:
        blame(verdict, LINK_STATE_PROTODOWN, "%s", cause);
        break;
    case SIGNAL_SHUT:
        blame(verdict, link->is_in_use ? LINK_STATE_DOWN : LINK_STATE_PARKED, "%s", cause);
        break;
    case SIGNAL_PARKED:
        verdict->state = LINK_STATE_PARKED;
        break;
    case SIGNAL_ASLEEP:
        blame(verdict, LINK_STATE_IDLE, "%s", cause);
        break;
    case SIGNAL_NONE:
        if (is_between_states) {
            blame(verdict, LINK_STATE_IDLE, "no link, and VM %d is not running", link->vm_id);
        } else {
            blame(verdict, LINK_STATE_DOWN, "%s", cause);
        }
        break;
    case SIGNAL_UP:
        break;
    }
}

static void
blame_count(struct link_verdict *verdict, const struct link_health *link, enum link_measure measure,
            const char *counter)
{
    gint64 count = link->counts[measure];
    double rate = link_health_rate(link, measure);
    int decimals = rate < 1 ? 4 : 1;

    if (measure == LINK_FLAPS) {
        blame(verdict, LINK_STATE_FLAPPING,
              "lost its link %" G_GINT64_FORMAT " times in %d s (%s); reseat or replace the cable",
              count, link->seconds, counter);
    } else if (measure == LINK_ERRORS) {
        blame(verdict, LINK_STATE_ERRORS,
              "%.*f errors a second, %" G_GINT64_FORMAT " in %d s (%s); clean or replace the cable",
              decimals, rate, count, link->seconds, counter);
    } else {
        blame(verdict, LINK_STATE_DROPS,
              "%.*f drops a second, %" G_GINT64_FORMAT
              " in %d s (%s); check the flow control at both ends",
              decimals, rate, count, link->seconds, counter);
    }
}

/* What was counted before a counter stuck or went missing still stands, but no zero does. */
static void
judge_counts(struct link_verdict *verdict, struct link_health *link,
             const struct link_sample *sample, const struct link_step *steps, const json_t *rises,
             const struct link_limits *limits)
{
    for (int measure = 0; measure < LINK_MEASURE_COUNT; measure++) {
        const struct link_step *step = &steps[measure];
        const char *counter = NULL;
        gint64 total = add_up(rises, measure, &counter);

        if (total || (step->compared && !step->stuck && !sample->gap && link->seconds)) {
            link->counts[measure] = total;
        }
        if (total >= limits->counts[measure]) {
            blame_count(verdict, link, measure, counter);
        }
        if (step->stuck) {
            blame(verdict, LINK_STATE_UNKNOWN,
                  "%s is stuck at its maximum, so new %s do not show; %s", step->stuck,
                  link_measure_name(measure),
                  sample->stuck_remedy ? sample->stuck_remedy : "clear it on the switch");
        }
    }
}

/* A port that is shut shows nothing else of its cable. */
static void
judge_optics(struct link_verdict *verdict, struct link_health *link,
             const struct link_sample *sample, json_t *history)
{
    bool is_gone = sample->module == MODULE_ABSENT && json_object_get(history, "module");

    if (sample->module == MODULE_PRESENT) {
        json_object_set_new(history, "module", json_true());
    }
    link->lacks_optic = is_gone || sample->module == MODULE_DARK;
    link->optical_margin = sample->optical_margin;
    if (is_gone && sample->signal != SIGNAL_NONE) {
        blame(verdict, LINK_STATE_OPTICS, "its module has been taken out; plug the cable in");
    }
    if (sample->optics_fault) {
        blame(verdict, LINK_STATE_OPTICS, "%s", sample->optics_fault);
    }
}

static char *
list_unmeasured(const struct link_health *link, const struct link_sample *sample)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (int measure = 0; measure < LINK_MEASURE_COUNT; measure++) {
        if (link->counts[measure] < 0) {
            text_append_item(list, ", ", link_measure_name(measure));
        }
    }
    if (sample->left_out) {
        text_append_item(list, ", ", sample->left_out);
    }
    if (!sample->optics_known) {
        text_append_item(list, ", ", "optics");
    }
    return list->len ? g_strdup(list->str) : NULL;
}

/* A link that is down has no neighbour to tell of its other end, so the last one is kept. */
static void
recall_end(char **end, const char *seen, json_t *history, const char *name)
{
    if (seen) {
        json_object_set_new(history, name, json_text(seen));
    }
    if (!*end) {
        *end = g_strdup(json_text_at(history, name));
    }
}

/* Notes the sample in the history, and sets the link's 'seconds'. */
static void
record(struct link_health *link, const struct link_sample *sample, json_t *history, gint64 now,
       int window, struct link_step *steps)
{
    json_t *rises = recent_rises(history, now, window);

    forget_old_counters(history, now, window);
    compare_counters(sample, json_object_get(history, "counters"), now, steps);
    steps[LINK_FLAPS].rise -= excused_losses(link, sample, history);
    for (int measure = 0; measure < LINK_MEASURE_COUNT; measure++) {
        if (steps[measure].rise > 0) {
            add_rise(rises, measure, &steps[measure], now, window);
        }
    }
    json_object_set_new(history, "rises", rises);

    gint64 seconds = now - MAX(json_integer_value(json_object_get(history, "since")), 0);

    link->seconds = (int)CLAMP(seconds, json_array_size(rises) ? 1 : 0, window);
    if (sample->counters->len) {
        json_object_set_new(history, "vm", json_integer(link->vm_id));
        json_object_set_new(history, "in_use", json_boolean(link->is_in_use));
        json_object_set_new(history, "shut", json_boolean(link->is_shut));
    }
}

bool
link_judge(struct link_health *link, const struct link_sample *sample, json_t *history, gint64 now,
           const struct link_limits *limits)
{
    g_autoptr(GString) detail = g_string_new(NULL);
    struct link_verdict verdict = {LINK_STATE_OK, detail};
    struct link_step steps[LINK_MEASURE_COUNT] = {0};

    recall_end(&link->switch_name, sample->switch_name, history, "switch");
    recall_end(&link->switch_port, sample->switch_port, history, "port");
    recall_end(&link->peer, sample->peer, history, "peer");
    link->is_shut = sample->signal == SIGNAL_SHUT || sample->signal == SIGNAL_PARKED;
    link->has_link = sample->signal == SIGNAL_UP;
    judge_signal(&verdict, link, sample);
    if (sample->signal != SIGNAL_UNREAD) {
        record(link, sample, history, now, limits->window, steps);
        judge_counts(&verdict, link, sample, steps, json_object_get(history, "rises"), limits);
    }
    judge_optics(&verdict, link, sample, history);
    if (sample->signal == SIGNAL_UP && sample->gap) {
        blame(&verdict, LINK_STATE_UNKNOWN, "it has link, but %s", sample->gap);
    } else if (verdict.state == LINK_STATE_OK && link->counts[LINK_ERRORS] < 0) {
        blame(&verdict, LINK_STATE_UNKNOWN,
              "it has link, but its counters were read only once; ask again");
    }
    link->state = verdict.state;
    link->detail = detail->len ? text_printable(detail->str) : NULL;
    link->unmeasured = list_unmeasured(link, sample);
    return sample->signal == SIGNAL_UP && !sample->gap && !steps[LINK_ERRORS].stuck &&
           link->counts[LINK_ERRORS] < 0;
}
