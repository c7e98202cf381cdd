/* Conveniences on jansson. */
#pragma once

#include <jansson.h>

#include "util/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Text that is not JSON is ERROR_UNKNOWN. */
json_t *json_from_text(const char *text, GError **error);

/* One line, to be freed with g_free(). */
char *json_to_line(const json_t *value);

/* A string of any bytes, or null for NULL. */
json_t *json_text(const char *text);

/* An OpenNebula id, or null for a negative one. */
json_t *json_id(int id);

/* The member at a path of keys joined by '/', or NULL. */
json_t *json_at(const json_t *root, const char *path);
const char *json_text_at(const json_t *root, const char *path);
int json_int_at(const json_t *root, const char *path, int absent);

bool json_has_number(const json_t *array, int number);

/* Sets the member at 'path', making the objects above it.  Takes 'value'. */
void json_put(json_t *root, const char *path, json_t *value);
