/* Loops over GLib's arrays. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Runs with 'type *item' set to each element of a GPtrArray, which may be NULL. */
#define FOR_EACH(type, item, array)                                                                \
    for (type *item = NULL, **item##_at = (array) ? (type **)(array)->pdata : NULL;                \
         item##_at && item##_at < (type **)(array)->pdata + (array)->len &&                        \
         (item = *item##_at, TRUE);                                                                \
         item##_at++)

/* Runs with 'type *item' pointing at each element of a GArray, which may be NULL. */
#define FOR_EACH_VALUE(type, item, array)                                                          \
    for (type *item = (array) ? (type *)(void *)(array)->data : NULL;                              \
         item && item < (type *)(void *)(array)->data + (array)->len; item++)

static inline bool
ints_have(const GArray *ints, int wanted)
{
    FOR_EACH_VALUE (int, each, ints) {
        if (*each == wanted) {
            return true;
        }
    }
    return false;
}
