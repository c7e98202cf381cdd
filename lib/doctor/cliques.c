#include "doctor/cliques.h"

#define DEFAULT_CLIQUE "32766"
#define TRAY_GPUS 4

void
cliques_add(struct cliques *cliques, int gpu, const struct clique *clique)
{
    if (!cliques->gpus++) {
        cliques->first = *clique;
        cliques->first_gpu = gpu;
    } else if (!cliques->differ &&
               (!g_str_equal(clique->id, cliques->first.id) ||
                g_ascii_strcasecmp(clique->cluster, cliques->first.cluster) != 0)) {
        cliques->odd = *clique;
        cliques->odd_gpu = gpu;
        cliques->differ = true;
    }
    cliques->has_default |= g_str_equal(clique->id, DEFAULT_CLIQUE);
}

/* Outside a rack the UUID is zero.  More GPUs than a tray has are several machines' rows. */
static bool
is_one_tray(const struct cliques *cliques, const struct diagnosis *diagnosis)
{
    bool has_cluster = strpbrk(cliques->first.cluster, "123456789abcdefBCDEF") != NULL;

    return cliques->gpus <= TRAY_GPUS &&
           (diagnosis->model ? diagnosis_is_of_tray(diagnosis) : has_cluster);
}

void
cliques_judge(const struct cliques *cliques, struct diagnosis *diagnosis)
{
    bool is_guest = diagnosis->place == PLACE_GUEST || diagnosis->is_guest;

    if (!is_one_tray(cliques, diagnosis)) {
        return;
    }
    if (cliques->differ && g_str_equal(cliques->first.id, cliques->odd.id)) {
        diagnosis_find(diagnosis, CHECK_REGISTRATION, CAUSE_CLIQUES_DIFFER, NULL,
                       "GPU %d is in the cluster %s, and GPU %d in %s", cliques->first_gpu,
                       cliques->first.cluster, cliques->odd_gpu, cliques->odd.cluster);
    } else if (cliques->differ) {
        diagnosis_find(diagnosis, CHECK_REGISTRATION, CAUSE_CLIQUES_DIFFER, NULL,
                       "GPU %d is in the clique %s, and GPU %d in %s", cliques->first_gpu,
                       cliques->first.id, cliques->odd_gpu, cliques->odd.id);
    }
    if (cliques->has_default) {
        diagnosis_find(diagnosis, CHECK_REGISTRATION,
                       is_guest ? CAUSE_NOT_ISOLATED : CAUSE_DEFAULT_PARTITION, NULL,
                       "a GPU is in the clique " DEFAULT_CLIQUE);
    }
}
