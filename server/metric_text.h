/* Prometheus's text format.  Each name gets the prefix "onefabric_". */
#pragma once

#include <glib.h>

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metric_begin(GString *text, const char *name, const char *help);

/* The labels are pairs of a name and a value, ending with NULL.  One whose value is NULL is left
 * out.  'labels' may be NULL. */
void metric_add(GString *text, const char *name, const char *const *labels, double value);

/* The same in two steps, for labels that several samples share. */
void metric_append_labels(GString *list, const char *const *labels);
void metric_add_listed(GString *text, const char *name, const char *list, double value);
