/* What doctor says of a repair, so that it advises none that would be refused without a word why.
 */
#pragma once

#include "repair/control.h"

struct advice {
    char *command;    /* For a cause that has a remedy. */
    GPtrArray *needs; /* Lines: what that command lacks.  May be NULL. */
    GPtrArray *notes; /* Lines. */
};

/* Changes nothing on the machine.  While a repair is unfinished, it makes the proof unknown in
 * 'diagnosis'. */
void advice_make(struct advice *advice, const struct node_control *control,
                 struct diagnosis *diagnosis);

/* Makes the proof unknown, for a reason that no quick check shows, and adds a note. */
void advice_add_doubt(struct advice *advice, struct diagnosis *diagnosis, const char *doubt,
                      const char *note);
void advice_clear(struct advice *advice);
