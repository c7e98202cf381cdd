/* InfiniBand port GUIDs and partition keys. */
#pragma once

#include <stdint.h>

#include "util/error.h"

#define PKEY_DEFAULT 0x7fff /* Also the mask of a key's name. */
#define PKEY_FULL 0x8000

/* Never 0. */
typedef uint64_t guid_t;

struct guid_text {
    char text[20];
};

/* 16 hexadecimal digits, with or without 0x or colons.  NULL is no GUID. */
bool guid_parse(const char *text, guid_t *guid);

/* 0x0002c90300a00101 */
struct guid_text guid_format(guid_t guid);

/* Hexadecimal after 0x, else decimal.  Only the low 15 bits count. */
bool pkey_parse(const char *text, int *pkey);

/* A hash table whose keys are GUIDs. */
GHashTable *guid_table_new(GDestroyNotify destroy_value);
void guid_table_put(GHashTable *table, guid_t guid, void *value);
void *guid_table_get(GHashTable *table, guid_t guid);
