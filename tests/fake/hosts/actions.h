/* What a fake host does for each action but 'lock'.  Private to the fake. */
#pragma once

#include "fake/hosts/hosts.h"

json_t *fake_host_act(struct fake_host *host, bool has_lock, const char *action, json_t *arguments,
                      GError **error);

/* How many links the switches route between the GPUs of two modules. */
int fake_host_links(const struct fake_host *host, modules_t a, modules_t b);
