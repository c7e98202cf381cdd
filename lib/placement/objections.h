/* Why a VM gets no devices on a host, as obstacle_fail() sets it.  No I/O.  Private to
 * choice_make(). */
#pragma once

#include "placement/chooser.h"

/* Notes what kinds of device the VM asks for, and fails for what needs no search. */
bool objections_survey(struct chooser *chooser, GError **error);

/* After a search has failed.  Names the least that it would have to overlook, and returns false. */
bool objections_name_obstacle(struct chooser *chooser, GError **error);
