#include "pod/doubts.h"

#include "pod/release.h"
#include "util/each.h"

#define LATEST_MINOR 18

static void
doubt_releases(const struct pod *pod, GPtrArray *doubts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct pod_switch, device, pod->switches) {
        if (release_number(device->release) > RELEASE(5, LATEST_MINOR) &&
            g_hash_table_add(seen, device->release)) {
            g_ptr_array_add(
                doubts,
                g_strdup_printf(
                    "release %s of %s is later than 5.%d, the latest that onefabric knows, whose words the script has; compare it with 'nv show system' there",
                    device->release, device->name, LATEST_MINOR));
        }
    }
}

static void
doubt_uplinks(const struct pod *pod, enum pod_role role, GPtrArray *doubts)
{
    const struct pod_load *load = &pod->loads[role];
    const char *tier = role == POD_LEAF ? "" : "super-";
    int links = load->links;

    if (load->up >= load->down) {
        return;
    }
    while (load->down % links) {
        links--;
    }
    g_ptr_array_add(
        doubts,
        g_strdup_printf(
            "a full %s is oversubscribed %.3g:1, with %d cables down and %d up; for 1:1, give --%sspines %d --%slinks %d",
            pod_role_name(role), (double)load->down / load->up, load->down, load->up, tier,
            load->down / links, tier, links));
}

GPtrArray *
pod_doubts(const struct pod *pod)
{
    GPtrArray *doubts = g_ptr_array_new_with_free_func(g_free);

    doubt_releases(pod, doubts);
    doubt_uplinks(pod, POD_LEAF, doubts);
    doubt_uplinks(pod, POD_SPINE, doubts);
    return doubts;
}
