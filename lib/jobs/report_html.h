/* A tenant's report as one printable page, which loads nothing and has no script. */
#pragma once

#include "util/json.h"

char *report_html(const json_t *report);
