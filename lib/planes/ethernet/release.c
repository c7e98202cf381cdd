#include "planes/ethernet/release.h"

const char *
release_in_system(const json_t *system)
{
    /* Since 5.14, since 5.11, and before. */
    static const char *const paths[] = {"version/product-release", "product-release", "build"};

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (release_number(json_text_at(system, paths[i]))) {
            return json_text_at(system, paths[i]);
        }
    }
    return NULL;
}
