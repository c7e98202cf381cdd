/* A port's light, by what 'platform/transceiver' shows of the module in its cage.  No I/O. */
#pragma once

#include "model/link_sample.h"

/* 'modules' may be NULL, and 'interfaces' is the leaf's list of all.  For a port that has link, it
 * sets the sample's optics.  For one that has none, it names the cause if the module shows one. For
 * each, it sets the sample's 'module'. */
void link_optics_read(struct link_sample *sample, const json_t *modules, const json_t *interfaces);
