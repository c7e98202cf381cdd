#include "planes/nvl72/identity.h"

#include "planes/nvl72/roles.h"
#include "util/each.h"

#define REWIRE "import the tray's CSV anew with 'onefabric wiring import'"

static char *
name_place(const char *chassis, guint64 tray, guint32 module)
{
    return g_strdup_printf("module %u of tray %" G_GUINT64_FORMAT " in chassis %s", module, tray,
                           chassis);
}

char *
nvl_place_of_gpu(const struct nmxc_gpu *gpu)
{
    return name_place(gpu->chassis_serial, gpu->tray_index, gpu->location.module_id);
}

char *
nvl_place_of_row(const struct wire *wire)
{
    return name_place(wire_chassis(wire), wire_tray(wire), wire_module(wire));
}

static const struct nmxc_gpu *
find_at(const struct nmxc_state *state, const char *place)
{
    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        g_autofree char *its_place = nvl_place_of_gpu(gpu);

        if (g_str_equal(its_place, place)) {
            return gpu;
        }
    }
    return NULL;
}

enum nvl_identity
nvl_identify(const struct nmxc_state *state, const struct wire *wire, char **explanation)
{
    const struct nmxc_gpu *gpu = nmxc_find_gpu(state, wire_gpu_uid(wire));
    g_autofree char *wired = nvl_place_of_row(wire);

    if (gpu) {
        g_autofree char *place = nvl_place_of_gpu(gpu);

        if (g_str_equal(place, wired)) {
            return NVL_AS_WIRED;
        }
        *explanation = g_strdup_printf("its tray was moved: it is wired as %s, and is %s; " REWIRE,
                                       wired, place);
        return NVL_MOVED;
    }

    const struct nmxc_gpu *successor = find_at(state, wired);

    if (successor) {
        *explanation = g_strdup_printf("its tray was replaced: %s is now the GPU %s; " REWIRE,
                                       wired, nvl_uid_format(successor->uid).text);
        return NVL_REPLACED;
    }
    *explanation = g_strdup_printf(
        "the controller lists neither it nor another GPU as %s; power the tray on, or if it is in another rack, " REWIRE,
        wired);
    return NVL_ABSENT;
}
