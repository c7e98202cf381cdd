/* The islands that trays lie in, and how well each suits a tenant.  No I/O. */
#pragma once

#include "placement/choice.h"

/* For each island among 'offers', in their order, an array of its offers. */
GPtrArray *islands_list(const GPtrArray *offers);

/* Notes in the slots of trays whose each GPU is.  'vms' (struct vm) may be NULL. */
void islands_note_holders(const GPtrArray *offers, const GPtrArray *vms);

/* Whether the VM asks for a GPU of any tray among 'offers'. */
bool islands_are_asked_for(const GPtrArray *offers, const struct vm_needs *needs);

/* That of the GPUs that it has, or 0. */
GQuark choice_island(const struct choice *choice);

/* Of each island among 'offers', for that VM. */
GHashTable *standings_new(const GPtrArray *offers, const struct vm_needs *needs);
struct standing standings_find(GHashTable *standings, GQuark island);

/* Sets the standing of a choice that was made for the same VM. */
void standings_rate(GHashTable *standings, const struct vm_needs *needs, struct choice *choice);
