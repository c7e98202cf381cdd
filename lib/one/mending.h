/* oned does not escape ']]>' when it describes an object from memory.  One tenant's VM, vNet or VM
 * group so makes the scheduler's whole input malformed, though what oned stores is well-formed. */
#pragma once

#include "one/client.h"

/* Takes and gives that input in base64.  Those objects are read anew from their pools.  A VM with
 * such text is left out, since oned cannot deploy it, and is named in 'log'.  Fails if the input
 * is well-formed already. */
char *mend_scheduling(struct one *one, const char *base64, GString *log, GError **error);
