/* Finds a host by the name that a person has written for it.  No I/O. */
#pragma once

#include "cabling/row.h"
#include "model/host.h"

typedef struct directory directory_t;

/* It points to the hosts. */
struct directory *directory_new(const GPtrArray *hosts);
void directory_add(struct directory *directory, struct host *host);
void directory_free(struct directory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(directory_t, directory_free)

/* By its id or its name, in any case.  Either side may lack the domain, but two domains must agree.
 * NULL if no host fits, or several do; *is_ambiguous, unless that is NULL, tells which. */
struct host *directory_find(const struct directory *directory, const char *name,
                            enum host_number number, bool *is_ambiguous);
