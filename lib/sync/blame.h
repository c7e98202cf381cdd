/* What a refused start is put down to. */
#pragma once

#include "model/report.h"

/* The cause that one obstacle stands for. */
enum refusal_cause blame_finding(const struct finding *finding);

/* The obstacle whose cause is named, or NULL if the report has none. */
const struct finding *blame_pick(const GPtrArray *report);

/* The cause of that one. */
enum refusal_cause blame_report(const GPtrArray *report);
