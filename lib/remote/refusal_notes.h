/* A host's notes of the boots that were refused on it.  With run_on = host a sync cannot write to
 * oned, and only the host sees every start, so the leader learns of a refusal from here. */
#pragma once

#include "util/json.h"

/* With NULL, forgets the VM's note.  Each request for a start does that first. */
bool refusal_notes_set(int vm_id, const json_t *note, GError **error);

/* Sets each note in the object 'notes', by its VM's id.  One that cannot be read is null. */
void refusal_notes_list(json_t *notes);
