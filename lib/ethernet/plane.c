#include "ethernet/plane.h"

#include "ethernet/leaf.h"
#include "ethernet/vrf.h"
#include "util/each.h"
#include "util/parallel.h"

struct context {
    const struct plane_run *run;
    const json_t *fragment;
};

static void
port_free(void *port)
{
    json_decref(((struct port *)port)->live);
    g_free(port);
}

static void
leaf_free(void *leaf)
{
    g_ptr_array_unref(((struct leaf *)leaf)->ports);
    g_free(leaf);
}

static struct leaf *
find_or_add_leaf(GPtrArray *leaves, const char *address)
{
    FOR_EACH (struct leaf, leaf, leaves) {
        if (g_str_equal(leaf->address, address)) {
            return leaf;
        }
    }

    struct leaf *leaf = g_new(struct leaf, 1);

    *leaf = (struct leaf){address, g_ptr_array_new_with_free_func(port_free), report_new(),
                          report_new()};
    g_ptr_array_add(leaves, leaf);
    return leaf;
}

static void
add_port(struct leaf *leaf, const struct target *target, struct want *want)
{
    g_autofree char *device = wiring_port_key(leaf->address, want->wire->port);
    struct port *port = g_new(struct port, 1);

    *port = (struct port){
        want, target,
        report_add(leaf->report, ETHERNET_PLANE, target->snapshot->host, want, device), NULL};
    g_ptr_array_add(leaf->ports, port);
}

static void
converge_leaf(void *leaf, void *pointer)
{
    const struct context *context = pointer;

    leaf_converge(leaf, context->run, context->fragment);
}

static void
converge(const struct plane_run *run, GPtrArray *report)
{
    g_autoptr(GPtrArray) leaves = g_ptr_array_new_with_free_func(leaf_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) fragment = vrf_read_fragment(run->settings->vrf_fragment, &error);

    FOR_EACH (struct target, target, run->targets) {
        FOR_EACH (struct want, want, target->wants) {
            if (want->kind != DEVICE_NIC || !want->in_scope ||
                want->wire->role == ROLE_INFINIBAND) {
                continue;
            }
            /* Parking needs no fragment, so a broken one must not keep a port open. */
            if (error && want->intent == INTENT_ATTACH) {
                finding_fail(report_add(report, ETHERNET_PLANE, target->snapshot->host, want,
                                        pci_format(want->address).text),
                             error->message);
            } else {
                add_port(find_or_add_leaf(leaves, want->wire->leaf), target, want);
            }
        }
    }
    parallel_each(leaves, PARALLEL_CONNECTIONS, converge_leaf, &(struct context){run, fragment});
    FOR_EACH (struct leaf, leaf, leaves) {
        g_ptr_array_extend_and_steal(report, leaf->report);
        g_ptr_array_extend_and_steal(report, leaf->strays);
    }
}

const struct plane ethernet_plane = {
    .converge = converge,
};
