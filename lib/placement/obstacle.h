/* Why a VM stays pending.  The text for its owner begins with the name of the kind, since oned
 * shows only the first 100 characters. */
#pragma once

#include "util/error.h"

/* The kinds that are likeliest to pass come first. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_INCOMPLETE, /* Its job lacks VMs. */
    OBSTACLE_WAITING,    /* For its turn. */
    OBSTACLE_FULL,       /* Other VMs have what it needs. */
    OBSTACLE_BROKEN,     /* What it needs is out of service. */
    OBSTACLE_FORBIDDEN,  /* Its owner may not have that. */
    OBSTACLE_IMPOSSIBLE, /* Its template asks for what nobody can have. */
};

#define REASON_KEPT_BY_PLANE                                                                       \
    "the free NICs are kept for their last tenants while a plane is in maintenance"

/* "full: no NVSwitch partition ..." */
char *obstacle_text(enum obstacle obstacle, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets ERROR_FAILED with such a text, and returns false. */
bool obstacle_fail(GError **error, enum obstacle obstacle, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The kind of such a text.  NULL has none. */
enum obstacle obstacle_of(const char *text);

/* What follows the name of the kind. */
const char *obstacle_reason(const char *text);
