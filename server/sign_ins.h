/* Has oned check a password or a token, and stops those who guess. */
#pragma once

#include "call.h"

struct sign_ins *sign_ins_new(void);
void sign_ins_free(struct sign_ins *sign_ins);

/* Opens a session and fills in call->who.  Afterwards the client is known by 'presented'. */
bool sign_in(struct call *call, const char *name, const char *secret, const char *presented,
             GError **error);
