/* The API's changes, as documents in oned, where they outlive a daemon and a front-end.  Each is a
 * JSON object with an "id"; docs/architecture.md has the rest. */
#pragma once

#include "one/documents.h"
#include "util/json.h"

/* An array, oldest first.  'type' is DOCUMENT_OPERATION or DOCUMENT_OUTCOME.  Each gets its
 * document's id as "document". */
json_t *one_read_operations(struct one *one, enum document_type type, GError **error);

bool one_store_operation(struct one *one, enum document_type type, const json_t *operation,
                         GError **error);
bool one_update_operation(struct one *one, const json_t *operation, GError **error);
