/* A JSON array of flat objects as a table, which is printed, or as CSV. */
#pragma once

#include "util/json.h"

/* 'columns' names the members to show and ends with NULL; headings are those in upper case. */
void table_print(const json_t *rows, const char *const *columns);
char *table_to_csv(const json_t *rows, const char *const *columns);
