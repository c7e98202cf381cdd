#include "proof/walk.h"

#include "util/each.h"

/* Few enough that the states in which a vertex was seen fit in the bits of one number. */
enum state {
    DELIVERED = 1,
    IMPORTED = 2,
    DOUBTED = 4,
    SHARED = 8,
    IPV4 = 16, /* With neither of these two, a packet of each family has come so far. */
    IPV6 = 32,
};

struct walk {
    bool with_unjudged;
    GPtrArray *steps;

    /* The steps that are yet to be given.  Those behind an import come last, so that a path shows
     * what a switch does rather than what it is set to. */
    GQueue waiting[2];

    guint64 *seen;             /* By vertex, for steps without a prefix. */
    bool *started;             /* By vertex. */
    GHashTable *seen_prefixed; /* The other steps. */
};

static guint
hash_step(const void *pointer)
{
    const struct step *step = pointer;

    return step->vertex->index * 2654435761U + g_direct_hash(step->prefix) + step->state;
}

static gboolean
steps_are_equal(const void *left, const void *right)
{
    const struct step *a = left;
    const struct step *b = right;

    return a->vertex == b->vertex && a->prefix == b->prefix && a->state == b->state;
}

struct walk *
walk_new(const struct observation *observation, bool with_unjudged)
{
    struct walk *walk = g_new(struct walk, 1);

    *walk = (struct walk){.with_unjudged = with_unjudged,
                          .steps = g_ptr_array_new_with_free_func(g_free),
                          .seen = g_new0(guint64, observation->vertices->len),
                          .started = g_new0(bool, observation->vertices->len),
                          .seen_prefixed = g_hash_table_new(hash_step, steps_are_equal)};
    return walk;
}

void
walk_free(struct walk *walk)
{
    g_hash_table_unref(walk->seen_prefixed);
    g_queue_clear(&walk->waiting[0]);
    g_queue_clear(&walk->waiting[1]);
    g_ptr_array_unref(walk->steps);
    g_free(walk->seen);
    g_free(walk->started);
    g_free(walk);
}

static struct step *
enqueue(struct walk *walk, struct step step)
{
    struct step *added = g_memdup2(&step, sizeof step);

    g_ptr_array_add(walk->steps, added);
    g_queue_push_tail(&walk->waiting[(step.state & IMPORTED) != 0], added);
    return added;
}

static void
add_step(struct walk *walk, struct step step)
{
    guint64 *seen = &walk->seen[step.vertex->index];
    guint64 own = (guint64)1 << step.state;
    guint64 of_both_families = (guint64)1 << (step.state & ~(IPV4 | IPV6));

    if (*seen & (own | of_both_families) ||
        (step.prefix && g_hash_table_contains(walk->seen_prefixed, &step))) {
        return;
    }

    struct step *added = enqueue(walk, step);

    if (step.prefix) {
        g_hash_table_add(walk->seen_prefixed, added);
    } else {
        *seen |= own;
    }
}

void
walk_start(struct walk *walk, const struct vertex *vertex, const struct step *previous)
{
    struct step step = {.vertex = vertex, .previous = previous};

    if (walk->started[vertex->index]) {
        return;
    }
    if (previous && previous->doubt) {
        step.doubt = previous->doubt;
        step.state = DOUBTED;
    }
    walk->started[vertex->index] = true;
    enqueue(walk, step);
}

static bool
covers(const struct ip_prefix *wide, const struct ip_prefix *narrow)
{
    const uint8_t *a = wide->network.bytes;
    const uint8_t *b = narrow->network.bytes;
    int whole = wide->length / 8;
    int rest = wide->length % 8;

    if (wide->network.bits != narrow->network.bits || wide->length > narrow->length) {
        return false;
    }
    return memcmp(a, b, whole) == 0 && (!rest || (a[whole] ^ b[whole]) >> (8 - rest) == 0);
}

/* Sets *prefix to the addresses that both have.  NULL stands for all. */
static bool
narrow_down(const struct ip_prefix **prefix, const struct ip_prefix *other)
{
    if (!other || (*prefix && covers(other, *prefix))) {
        return true;
    }
    if (*prefix && !covers(*prefix, other)) {
        return false;
    }
    *prefix = other;
    return true;
}

static unsigned
family_of(const struct edge *edge)
{
    if (edge->prefix) {
        return edge->prefix->network.bits == 32 ? IPV4 : IPV6;
    }
    return (edge->flags & EDGE_IPV4 ? IPV4 : 0) | (edge->flags & EDGE_IPV6 ? IPV6 : 0);
}

static bool
may_take(const struct walk *walk, const struct step *from, const struct edge *edge)
{
    if (edge->flags & EDGE_UNJUDGED && !walk->with_unjudged) {
        return false;
    }
    if (((from->state | family_of(edge)) & (IPV4 | IPV6)) == (IPV4 | IPV6)) {
        return false;
    }
    if (edge->flags & EDGE_ENTERS && from->state & DELIVERED) {
        return false;
    }
    /* BGP does not pass on what a VRF has imported.  And once a packet has followed a route, only
     * routes say where it goes. */
    if (edge->flags & (EDGE_CROSSES | EDGE_IMPORTS) && from->state & IMPORTED) {
        return false;
    }
    return !(edge->flags & EDGE_IMPORTS && from->prefix);
}

static void
follow(struct walk *walk, const struct step *from, const struct edge *edge)
{
    struct step step = {edge->to, edge, from, from->prefix, from->doubt, from->state};

    if (!may_take(walk, from, edge) || !narrow_down(&step.prefix, edge->prefix)) {
        return;
    }
    step.state |= family_of(edge);
    if (edge->flags & EDGE_DELIVERS) {
        step.state |= DELIVERED;
    }
    if (edge->flags & EDGE_IMPORTS) {
        step.state |= IMPORTED;
    }
    if (edge->flags & EDGE_SHARED) {
        step.state |= SHARED;
    }
    if (edge->doubt && !step.doubt) {
        step.doubt = edge->doubt;
        step.state |= DOUBTED;
    }
    if (step.state & DELIVERED || step.vertex->is_endpoint) {
        step.prefix = NULL;
    }
    add_step(walk, step);
}

const struct step *
walk_next(struct walk *walk)
{
    const struct step *step = g_queue_pop_head(&walk->waiting[0]);

    if (!step) {
        step = g_queue_pop_head(&walk->waiting[1]);
    }
    if (step && (!step->edge || !step->vertex->is_endpoint)) {
        FOR_EACH_VALUE (struct edge, edge, step->vertex->edges) {
            follow(walk, step, edge);
        }
    }
    return step;
}
