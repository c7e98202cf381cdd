/* The product's planes.  Each NAME has a folder that defines NAME_plane and NAME_settings. */
#pragma once

#include "model/plane.h"

#define PRODUCT_PLANES(PLANE)                                                                      \
    PLANE(nvswitch)                                                                                \
    PLANE(ethernet)                                                                                \
    PLANE(infiniband)                                                                              \
    PLANE(nvl72)

#define DECLARE_PLANE(name)                                                                        \
    extern const struct plane name##_plane;                                                        \
    extern const struct settings_section name##_settings;
PRODUCT_PLANES(DECLARE_PLANE)

/* The keys that the planes' links share. */
extern const struct settings_section link_settings;

#define POINT_AT_PLANE(name) &name##_plane,
#define POINT_AT_SETTINGS(name) &name##_settings,

/* These make the two lists of a program from a macro such as the above.  They are two so that a
 * program on a host can read onefabric.conf without being linked with the planes' libraries. */
#define DEFINE_ALL_PLANES(LIST) const struct plane *const all_planes[] = {LIST(POINT_AT_PLANE) NULL}
#define DEFINE_ALL_SETTINGS(LIST)                                                                  \
    const struct settings_section *const all_settings_sections[] = {&link_settings,                \
                                                                    LIST(POINT_AT_SETTINGS) NULL}
