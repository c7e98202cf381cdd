/* What a fake host does for each action but 'lock'.  Private to the fake. */
#pragma once

#include "fake/hosts/hosts.h"

json_t *fake_machine_act(struct fake_machine *host, bool has_lock, const char *action,
                         json_t *arguments, GError **error);

/* How many links the switches route between the GPUs of two modules. */
int fake_machine_links(const struct fake_machine *host, modules_t a, modules_t b);
