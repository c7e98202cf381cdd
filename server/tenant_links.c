#include "tenant_links.h"

#include "access.h"
#include "util/each.h"
#include "watch/links.h"

/* The rest of a row names switches, and its detail may quote them. */
static json_t *
describe(const struct link_health *link, const struct link_news *news, bool is_fresh)
{
    static const char *const measures[] = {"flaps", "errors_per_second", "drops_per_second",
                                           "optical_margin_db", NULL};
    g_autoptr(json_t) whole = link_health_to_json(link);
    json_t *row = excerpt(whole, (const char *[]){"state", "type", "host", "pci_address", "rail",
                                                  "plane", "vm", "maintenance", NULL});

    json_object_update_new(row, excerpt(is_fresh ? whole : NULL, measures));
    json_object_set_new(row, "age", is_fresh ? json_integer(link_news_age(news)) : json_null());
    if (!is_fresh) {
        json_object_set_new(row, "state", json_string(link_state_name(LINK_STATE_UNKNOWN)));
    }
    return row;
}

json_t *
tenant_links_answer(struct call *call, GError **error)
{
    const char *name = json_text_at(call->values, "name");

    if (access_find_tenant(call, name, error) < 0) {
        return NULL;
    }

    g_autoptr(GPtrArray) all_news = link_watch_news(call->server->links);
    json_t *rows = json_array();
    bool is_complete = all_news != NULL;

    FOR_EACH (struct link_news, news, all_news) {
        bool is_fresh = link_news_is_fresh(news, call->server->settings);

        is_complete = is_complete && news->was_read;
        FOR_EACH (struct link_health, link, news->device->links) {
            if (g_strcmp0(link->tenant, name) == 0) {
                json_array_append_new(rows, describe(link, news, is_fresh));
            }
        }
    }
    return json_pack("{s:b, s:o}", "complete", is_complete, "links", rows);
}
