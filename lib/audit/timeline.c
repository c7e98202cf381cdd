#include "audit/timeline.h"

#include "audit/chain_check.h"
#include "audit/checks.h"
#include "util/clock.h"
#include "util/each.h"

/* Repairs with no check between them are one incident if they are this close. */
#define ONE_SYNC ((gint64)10 * G_TIME_SPAN_MINUTE)

/* Where a clock that was set back makes spans overlap, the later in this list counts. */
enum span_state {
    SPAN_NO_RECORD,
    SPAN_START,
    SPAN_LEAD,
    SPAN_FAILED,
    SPAN_LATE,
    SPAN_CLOCK,
    SPAN_ABSENT,
    SPAN_ISOLATED,
    SPAN_UNCHECKED,
    SPAN_NOT_PROVED,
    SPAN_LEAK,
    SPAN_STATES
};

static const struct {
    const char *word; /* In a record. */
    const char *state;
    const char *cause;
} span_states[SPAN_STATES] = {
    [SPAN_NO_RECORD] = {NULL, "gap", "this front-end has no record of a check"},
    [SPAN_START] = {"start", "gap", "the daemon was not running here, or did not lead"},
    [SPAN_LEAD] = {"lead", "gap", "this front-end did not lead, or could not ask OpenNebula"},
    [SPAN_FAILED] = {"failed", "gap", "the checks failed, or could not be recorded"},
    [SPAN_LATE] = {"late", "gap", "a check took too long"},
    [SPAN_CLOCK] = {"clock", "gap", "the clock jumped"},
    [SPAN_ABSENT] = {NULL, "no tenant", NULL},
    [SPAN_ISOLATED] = {CHECK_ISOLATED, CHECK_ISOLATED, NULL},
    [SPAN_UNCHECKED] = {CHECK_UNCHECKED, "gap", "a check did not include this tenant"},
    [SPAN_NOT_PROVED] = {CHECK_NOT_PROVED, CHECK_NOT_PROVED, NULL},
    [SPAN_LEAK] = {CHECK_LEAK, CHECK_LEAK, NULL},
};

struct span_edge {
    gint64 time;
    enum span_state state;
    int step; /* 1 where a span begins, and -1 where it ends. */
};

struct incident {
    gint64 began_after;
    gint64 began_by; /* 0 if there is no incident. */
    gint64 last_seen;
    bool repaired; /* When it was last seen. */
};

struct timeline {
    const struct timeline_query *query;
    char *key; /* The tenant's id. */
    GArray *edges;
    json_t *incidents;
    json_t *namesakes;
    json_t *coverage;
    int counts[SPAN_STATES];
    gint64 longest;
    int clock_jumps;

    gint64 roster_day; /* Of the last list of tenants. */
    bool is_listed;
    gint64 last_time; /* Of the last check. */
    enum span_state last_state;
    gint64 last_good;            /* When the last check that found it isolated began. */
    enum span_state since_check; /* The worst that others have seen since the last check. */
    struct incident incident;
};

static enum span_state
state_named(const char *word, enum span_state first, enum span_state last, enum span_state other)
{
    for (enum span_state state = first; word && state <= last; state++) {
        if (g_strcmp0(span_states[state].word, word) == 0) {
            return state;
        }
    }
    return other;
}

static bool
is_within(const struct timeline *line, gint64 time)
{
    return time >= line->query->since && time <= line->query->until;
}

static void
add_span(struct timeline *line, gint64 from, gint64 to, enum span_state state)
{
    struct span_edge edges[] = {{MAX(from, line->query->since), state, 1},
                                {MIN(to, line->query->until), state, -1}};
    guint count = line->edges->len;
    struct span_edge *end = count ? &g_array_index(line->edges, struct span_edge, count - 1) : NULL;

    if (edges[0].time >= edges[1].time) {
        return;
    }
    if (end && end->state == state && end->time == edges[0].time) {
        end->time = edges[1].time;
    } else {
        g_array_append_vals(line->edges, edges, G_N_ELEMENTS(edges));
    }
}

/* 'time' is 0 if no record shows its end. */
static void
end_incident(struct timeline *line, gint64 time)
{
    struct incident *incident = &line->incident;

    if (!incident->began_by) {
        return;
    }

    gint64 earliest = incident->began_after ? incident->began_after : incident->began_by;
    gint64 ended_by = incident->repaired ? incident->last_seen : time;

    if (earliest < line->query->until && (!ended_by || ended_by >= line->query->since)) {
        json_array_append_new(line->incidents,
                              json_pack("{s:I, s:I, s:I, s:I, s:b}", "began_after",
                                        (json_int_t)incident->began_after, "began_by",
                                        (json_int_t)incident->began_by, "ended_after",
                                        (json_int_t)incident->last_seen, "ended_by",
                                        (json_int_t)ended_by, "repaired", incident->repaired));
    }
    *incident = (struct incident){0};
}

static void
see_leak(struct timeline *line, gint64 time, bool repaired)
{
    struct incident *incident = &line->incident;

    if (incident->repaired && time - incident->last_seen > ONE_SYNC) {
        end_incident(line, 0);
    }
    if (!incident->began_by) {
        incident->began_after = line->last_good <= time ? line->last_good : 0;
        incident->began_by = time;
    }
    incident->last_seen = time;
    incident->repaired = repaired;
}

static void
take_leak(struct timeline *line, const json_t *record, gint64 time, bool repaired)
{
    if (json_has_number(json_object_get(record, "leak"), line->query->tenant_id)) {
        see_leak(line, time, repaired);
        line->since_check = SPAN_LEAK;
    } else if (json_is_true(json_object_get(record, "others")) && line->is_listed) {
        line->since_check = MAX(line->since_check, SPAN_NOT_PROVED);
    }
}

static void
take_roster(struct timeline *line, const json_t *record, gint64 time)
{
    size_t index = 0;
    json_t *tenant = NULL;

    line->roster_day = time / G_TIME_SPAN_DAY;
    line->is_listed = false;
    json_array_foreach (json_object_get(record, "tenants"), index, tenant) {
        int id = (int)json_integer_value(json_object_get(tenant, "id"));

        if (g_strcmp0(json_string_value(json_object_get(tenant, "name")), line->query->name) != 0) {
            continue;
        }
        if (id == line->query->tenant_id) {
            line->is_listed = true;
        }
        if (!json_has_number(line->namesakes, id)) {
            json_array_append_new(line->namesakes, json_integer(id));
        }
    }
}

static void
take_coverage(struct timeline *line, const json_t *record, gint64 time)
{
    if (line->is_listed && time <= line->query->until && json_object_get(record, "covered")) {
        json_decref(line->coverage);
        line->coverage = json_pack("{s:I, s:O, s:i}", "time", (json_int_t)time, "covered",
                                   json_object_get(record, "covered"), "unseen",
                                   json_int_at(record, "unseen", 0));
    }
}

static enum span_state
verdict_in(const struct timeline *line, const json_t *record, gint64 time)
{
    const json_t *own = json_object_get(json_object_get(record, "except"), line->key);

    /* The day's list of tenants is missing. */
    if (line->roster_day != time / G_TIME_SPAN_DAY && !own) {
        return SPAN_UNCHECKED;
    }
    if (!line->is_listed && !own) {
        return SPAN_ABSENT;
    }
    return state_named(json_string_value(own ? own : json_object_get(record, "usual")),
                       SPAN_ISOLATED, SPAN_LEAK, SPAN_NOT_PROVED);
}

/* The time between two checks is as bad as the worse of them. */
static enum span_state
state_between(const struct timeline *line, enum span_state verdict)
{
    enum span_state worst = MAX(MAX(line->last_state, verdict), line->since_check);

    if (worst == SPAN_ISOLATED && line->last_state != verdict) {
        return SPAN_UNCHECKED;
    }
    return worst;
}

static void
take_check(struct timeline *line, const json_t *record, gint64 time)
{
    if (json_object_get(record, "tenants")) {
        take_roster(line, record, time);
    }
    take_coverage(line, record, time);

    enum span_state verdict = verdict_in(line, record, time);
    enum span_state gap = state_named(json_string_value(json_object_get(record, "gap")), SPAN_START,
                                      SPAN_CLOCK, SPAN_NO_RECORD);

    if (line->last_time && audit_time_at(record, "previous") == line->last_time) {
        add_span(line, line->last_time, time, state_between(line, verdict));
        if (is_within(line, time)) {
            line->longest = MAX(line->longest, time - line->last_time);
        }
    } else if (line->last_time) {
        add_span(line, line->last_time, time, gap);
    }
    if (time < line->last_time) {
        line->clock_jumps += time <= line->query->until && line->last_time >= line->query->since;
    } else if (gap == SPAN_CLOCK) {
        line->clock_jumps += is_within(line, time);
    }
    if (verdict == SPAN_LEAK) {
        see_leak(line, time, false);
    } else if (verdict == SPAN_ISOLATED || verdict == SPAN_ABSENT || line->incident.repaired) {
        end_incident(line, time);
    }
    if (verdict == SPAN_ISOLATED || verdict == SPAN_ABSENT) {
        line->last_good = audit_time_at(record, "began");
    }
    line->counts[verdict] += is_within(line, time);
    line->last_time = time;
    line->last_state = verdict;
    line->since_check = SPAN_NO_RECORD;
}

static void
take_record(const json_t *record, void *line)
{
    const char *kind = json_string_value(json_object_get(record, "kind"));

    if (g_strcmp0(kind, "check") == 0) {
        take_check(line, record, audit_time_at(record, "time"));
    } else if (g_strcmp0(kind, "repair") == 0 || g_strcmp0(kind, "sighting") == 0) {
        take_leak(line, record, audit_time_at(record, "time"), g_str_equal(kind, "repair"));
    }
}

static int
compare_edges(const void *left, const void *right)
{
    const struct span_edge *a = left;
    const struct span_edge *b = right;

    return (a->time > b->time) - (a->time < b->time);
}

static json_t *
list_periods(struct timeline *line, gint64 until)
{
    struct span_edge end = {until, SPAN_NO_RECORD, 0};
    json_t *periods = json_array();
    json_t *period = NULL;
    int open[SPAN_STATES] = {[SPAN_NO_RECORD] = 1};
    enum span_state last = SPAN_STATES;
    gint64 reached = line->query->since;

    g_array_append_val(line->edges, end);
    g_array_sort(line->edges, compare_edges);
    FOR_EACH_VALUE (struct span_edge, edge, line->edges) {
        gint64 time = MIN(edge->time, until);
        enum span_state state = SPAN_LEAK;

        while (state > SPAN_NO_RECORD && open[state] <= 0) {
            state--;
        }
        if (time > reached && state != last) {
            period = json_pack("{s:I, s:s, s:s?}", "from", (json_int_t)reached, "state",
                               span_states[state].state, "cause", span_states[state].cause);
            json_array_append_new(periods, period);
            last = state;
        }
        if (time > reached) {
            json_object_set_new(period, "to", json_integer(time));
            reached = time;
        }
        open[edge->state] += edge->step;
    }
    return periods;
}

/* Without this, each report up to the present would end with a gap of some seconds. */
static gint64
find_end(const struct settings *settings, const struct timeline *line)
{
    gint64 age = clock_real() - line->last_time;
    bool is_current = age >= 0 && age <= (gint64)2 * settings->sync_interval * G_USEC_PER_SEC;

    if (is_current && line->last_time > line->query->since && !line->since_check) {
        return MIN(line->query->until, line->last_time);
    }
    return line->query->until;
}

json_t *
timeline_read(const struct settings *settings, const struct timeline_query *query, GError **error)
{
    g_autofree char *key = g_strdup_printf("%d", query->tenant_id);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct span_edge));
    g_autoptr(json_t) incidents = json_array();
    g_autoptr(json_t) namesakes = json_array();
    struct timeline line = {
        .query = query, .key = key, .edges = edges, .incidents = incidents, .namesakes = namesakes};
    /* The checks on either side of the period vouch for its first and last moments. */
    struct chain_reading reading = {LOG_CHECKS, query->since - G_TIME_SPAN_DAY,
                                    query->until + G_TIME_SPAN_DAY, take_record, &line};
    g_autoptr(json_t) chain = chain_check(settings, &reading, error);
    g_autoptr(json_t) coverage = line.coverage;

    if (!chain) {
        return NULL;
    }
    end_incident(&line, 0);

    gint64 until = find_end(settings, &line);

    return json_pack("{s:I, s:o, s:O, s:{s:i, s:i, s:i, s:I}, s:O?, s:i, s:O, s:O}", "until",
                     (json_int_t)until, "periods", list_periods(&line, until), "incidents",
                     incidents, "checks", "isolated", line.counts[SPAN_ISOLATED], "not_proved",
                     line.counts[SPAN_NOT_PROVED], "leak", line.counts[SPAN_LEAK],
                     "longest_interval_seconds", (json_int_t)(line.longest / G_USEC_PER_SEC),
                     "coverage", coverage, "clock_jumps", line.clock_jumps, "problems",
                     json_at(chain, "problems"), "namesakes", namesakes);
}
