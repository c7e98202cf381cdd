/* How a leaf's port runs, by its operational data in NVUE's form.  No I/O. */
#pragma once

#include "planes/ethernet/kernel.h"
#include "util/json.h"

/* Members that are added to NVUE's. */
#define LIVE_PROTODOWN_REASONS "link/protodown-reasons" /* Such as "mlag,linkflap". */
#define LIVE_DOUBT "doubt" /* Why it is not known which VRF or bridge the port is in. */

/* Whether the kernel would have nothing to add. */
bool live_says_enough(const json_t *live);

/* Adds what the kernel knows of the port and NVUE has left out. */
void live_complete(json_t *live, const struct kernel_link *link);

/* For when the kernel has not told.  Sets LIVE_DOUBT, unless NVUE has named the VRF or bridge. */
void live_note_doubt(json_t *live, const char *cause);

/* The VRF or the bridge that the port is in, or else "default". */
const char *live_master(const json_t *live);

/* "up" or "down", for the link and for whether the port is shut.  NULL if the leaf does not say. */
const char *live_link(const json_t *live);
const char *live_admin_status(const json_t *live);

/* Whether the leaf itself holds the link down. */
bool live_is_protodown(const json_t *live);

/* Why it does, and what to do. */
char *live_explain_protodown(const json_t *live, const char *port);
