/* A way by which packets get from one vertex to another, in words.  No I/O. */
#pragma once

#include "proof/walk.h"

struct path {
    const struct vertex *from;
    const struct vertex *to;
    const char *plane; /* The first that it crosses, or NULL. */
    const char *doubt; /* Why packets may not get through, or NULL. */
    char *text;        /* "alice (VM 4, gpu01 rail 0) - leaf01 swp1s0 - VRF spx10200 - ..." */
};
typedef struct path path_t;

/* The way to 'last'.  It lasts as long as the observation. */
struct path *path_new(const struct step *last);
void path_free(void *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(path_t, path_free)

/* Who holds an endpoint or owns a segment; NULL unless that is a tenant. */
const char *vertex_tenant(const struct vertex *vertex);

/* "alice (VM 4, gpu01 rail 0)", "bob (VNI 10200)" */
char *vertex_describe(const struct vertex *vertex);
