/* The dummy plane's one switch, which is in memory.  Each port is in one channel, or with 0 in
 * none. Any thread may call.
 *
 * A host is wired to it by a row ONEFABRIC_DUMMY_PORT = [SHORT_ADDRESS, DUMMY_PORT = "d1"], and
 * tenants get channels once onefabric.conf has a line such as "channel_pool = 1-99". */
#pragma once

#include "util/error.h"

#define DUMMY_FABRIC "toy"
#define DUMMY_PORTS 16 /* d0 to d15 */

/* The PCI id of its NICs. */
#define DUMMY_VENDOR 0x1b36
#define DUMMY_DEVICE 0xd000

/* These are ERROR_UNKNOWN while it is away. */
bool dummy_ping(GError **error);
bool dummy_read(int port, int *channel, GError **error);
bool dummy_write(int port, int channel, GError **error);

/* Takes every port out of its channel, and makes it answer. */
void dummy_reset(void);
void dummy_set_away(bool away);
