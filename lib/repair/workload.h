/* What still runs on a machine that is being drained. */
#pragma once

#include "model/facts.h"
#include "repair/control.h"

/* NULL unless libvirt could be asked. */
struct facts *workload_read_domains(const struct node *node, GError **error);

/* In words, or "" for nothing.  NULL if that cannot be told. */
char *workload_find(const struct node_control *control, enum platform platform, GError **error);
