#include "model/bridging.h"

#include "util/text.h"

void
bridging_clear(struct bridging *bridging)
{
    g_free(bridging->driver);
    g_free(bridging->phydev);
    g_free(bridging->bridge);
    g_free(bridging->tag);
    g_free(bridging->tagged);
    g_free(bridging->other_tags);
}

static char *
first_of(char *preferred, char *other)
{
    return preferred ? preferred : other;
}

struct bridging
bridging_merge(const struct bridging *base, const struct bridging *over)
{
    return (struct bridging){
        first_of(over->driver, base->driver), first_of(over->phydev, base->phydev),
        first_of(over->bridge, base->bridge), first_of(over->tag, base->tag),
        first_of(over->tagged, base->tagged), first_of(over->other_tags, base->other_tags)};
}

static bool
has_driver(const struct bridging *bridging, const char *name)
{
    return bridging->driver && g_ascii_strcasecmp(bridging->driver, name) == 0;
}

bool
bridging_passes_all_tags(const struct bridging *bridging)
{
    bool open_switch_port = has_driver(bridging, "ovswitch") && !bridging->tag && !bridging->tagged;

    return bridging->phydev &&
           (has_driver(bridging, "bridge") || has_driver(bridging, "fw") || open_switch_port);
}

/* Each number and each range in it counts, whatever stands between them. */
static void
mark_listed(bool *reached, const char *list)
{
    char *end = NULL;

    for (const char *at = list; at && (at = strpbrk(at, "0123456789")); at = end) {
        guint64 first = g_ascii_strtoull(at, &end, 10);
        guint64 last = first;

        if (*end == '-' && g_ascii_isdigit(end[1])) {
            last = g_ascii_strtoull(end + 1, &end, 10);
        }
        for (guint64 vlan = first; vlan <= MIN(last, VLAN_MAX); vlan++) {
            reached[vlan] = true;
        }
    }
}

GArray *
bridging_vlans(const struct bridging *bridging, const char *trunk)
{
    GArray *vlans = g_array_new(FALSE, FALSE, sizeof(int));
    bool elsewhere = *trunk && bridging->phydev && !g_str_equal(bridging->phydev, trunk);
    bool tunnel = has_driver(bridging, "vxlan") || has_driver(bridging, "ovswitch_vxlan");
    bool all = *trunk && bridging_passes_all_tags(bridging);
    bool reached[VLAN_MAX + 1] = {false};

    if (elsewhere || tunnel) {
        return vlans;
    }
    mark_listed(reached, bridging->tag);
    mark_listed(reached, bridging->tagged);
    mark_listed(reached, bridging->other_tags);
    for (int vlan = 1; vlan <= VLAN_MAX; vlan++) {
        if (all || reached[vlan]) {
            g_array_append_val(vlans, vlan);
        }
    }
    return vlans;
}

char *
bridging_describe(const struct bridging *bridging)
{
    g_autoptr(GString) text = g_string_new(bridging->driver ? bridging->driver : "no driver");

    if (bridging->phydev) {
        g_string_append_printf(text, " on %.20s", bridging->phydev);
    }
    g_string_append_printf(text, ", tag %.20s", bridging->tag ? bridging->tag : "none");
    if (bridging->tagged) {
        g_string_append_printf(text, " and %.40s", bridging->tagged);
    }
    if (bridging->other_tags) {
        g_string_append_printf(text, " and %.40s", bridging->other_tags);
    }
    return text_one_line(text->str);
}
