/* A tenant's report in words, so that the terminal and the page say the same. */
#pragma once

#include "util/json.h"

/* From the report's JSON, {"title", "period", "result", "sections"}.  A section is {"title",
 * "lines", "columns", "rows"}, and a row is an object of texts by their columns. */
json_t *report_words(const json_t *report);
