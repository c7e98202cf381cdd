/* The members of the plane that have files of their own. */
#pragma once

#include "planes/adopter.h"
#include "planes/link_reader.h"
#include "planes/setup_steps.h"

extern const struct adopter infiniband_adopter;
extern const struct link_reader infiniband_link_reader;
extern const struct setup_steps infiniband_setup;

bool infiniband_can_discover(const struct discovery *discovery);
json_t *infiniband_discover(const struct discovery *discovery, GPtrArray *columns);
