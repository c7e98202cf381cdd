/* Has oned check a password or a token, and slows those who guess. */
#pragma once

#include "call.h"

struct sign_ins *sign_ins_new(void);
void sign_ins_free(struct sign_ins *sign_ins);

/* Fills in call->who from the session that is known by 'presented', which is opened if need be.
 * While someone guesses, this first waits for a turn. */
bool sign_in(struct call *call, const char *name, const char *secret, const char *presented,
             GError **error);
