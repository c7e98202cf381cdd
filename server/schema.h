/* Checks a request's values by the part of JSON Schema that openapi.json uses for them. */
#pragma once

#include "util/json.h"

/* Follows a "$ref" within 'document'. */
const json_t *schema_resolve(const json_t *document, const json_t *schema);

/* 'name' is what a message calls the value.  A member that is null counts as absent.  Failure is
 * ERROR_USAGE. */
bool schema_check(const json_t *document, const json_t *schema, const json_t *value,
                  const char *name, GError **error);

/* A parameter's text as the type that the schema wants, if it can be that; else as a string. */
json_t *schema_convert(const json_t *schema, const char *text);
