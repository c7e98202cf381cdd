#include "proof/path.h"

#include "util/text.h"

const char *
vertex_tenant(const struct vertex *vertex)
{
    return vertex->is_endpoint ? vertex->holder.tenant : vertex->owner;
}

char *
vertex_describe(const struct vertex *vertex)
{
    const char *tenant = vertex_tenant(vertex);
    g_autoptr(GString) place = g_string_new(NULL);

    if (vertex->holder.vm_id >= 0) {
        g_string_printf(place, "VM %d", vertex->holder.vm_id);
    }
    if (vertex->holder.given_to) {
        g_string_append_printf(place, ", now %s's", vertex->holder.given_to);
    }
    text_append_item(place, ", ", vertex->label);
    if (tenant) {
        return g_strdup_printf("%s (%s)", tenant, place->str);
    }
    if (vertex->holder.kind == HOLDER_STRANGER && vertex->is_device) {
        return g_strdup_printf("no tenant (%s)", place->str);
    }
    return g_strdup(place->str);
}

static void
append_step(GString *text, const struct step *step, bool is_last)
{
    const struct vertex *vertex = step->vertex;

    if (step->edge && step->edge->prefix && step->edge->flags & EDGE_CROSSES) {
        const struct ip_prefix *prefix = step->edge->prefix;

        g_string_append_printf(text, " - route to %s/%d", ip_format(prefix->network).text,
                               prefix->length);
    }
    if (step->edge && step->edge->label) {
        text_append_item(text, " - ", step->edge->label);
    }
    if (vertex->is_endpoint || is_last) {
        g_autofree char *description = vertex_describe(vertex);

        text_append_item(text, " - ", description);
    } else if (vertex->label) {
        text_append_item(text, " - ", vertex->label);
    }
}

struct path *
path_new(const struct step *last)
{
    g_autoptr(GList) steps = NULL;
    struct path *path = g_new0(struct path, 1);
    GString *text = g_string_new(NULL);

    path->to = last->vertex;
    path->doubt = last->doubt;
    for (const struct step *step = last; step; step = step->previous) {
        steps = g_list_prepend(steps, (void *)step);
        path->from = step->vertex;
        path->plane = step->vertex->plane ? step->vertex->plane : path->plane;
    }
    for (const GList *item = steps; item; item = item->next) {
        append_step(text, item->data, !item->next);
    }
    path->text = g_string_free(text, FALSE);
    return path;
}

void
path_free(void *pointer)
{
    struct path *path = pointer;

    if (path) {
        g_free(path->text);
        g_free(path);
    }
}
