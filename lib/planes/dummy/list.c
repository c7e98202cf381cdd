/* The lists of a test that has the dummy beside the product's planes. */
#include "planes/list.h"

#define WITH_DUMMY(PLANE)                                                                          \
    PRODUCT_PLANES(PLANE)                                                                          \
    PLANE(dummy)

DECLARE_PLANE(dummy)

DEFINE_ALL_PLANES(WITH_DUMMY);
DEFINE_ALL_SETTINGS(WITH_DUMMY);
