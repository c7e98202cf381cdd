/* The members of the plane that have files of their own. */
#pragma once

#include "planes/adopter.h"
#include "planes/link_reader.h"
#include "planes/setup_steps.h"

extern const struct adopter ethernet_adopter;
extern const struct link_reader ethernet_link_reader;
extern const struct setup_steps ethernet_setup;

bool ethernet_can_discover(const struct discovery *discovery);
json_t *ethernet_discover(const struct discovery *discovery, GPtrArray *columns);
bool ethernet_read_nic_addresses(const struct settings *settings, const GPtrArray *leaves,
                                 json_t *addresses, GError **error);
