/* The documents of refused boots. */
#pragma once

#include "model/refusal.h"
#include "one/client.h"

/* struct refusal, oldest first. */
GPtrArray *one_read_refusals(struct one *one, GError **error);

/* Sets its 'id' if it had none. */
bool one_store_refusal(struct one *one, struct refusal *refusal, GError **error);

/* It is no failure that the document is gone already. */
bool one_delete_refusal(struct one *one, const struct refusal *refusal, GError **error);
