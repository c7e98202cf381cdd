/* A lock that others need ends soon after its holder's last sign of life. */
#pragma once

#define LEASE_SECONDS 15
#define LEASE_RENEW_SECONDS 3

/* Calls renew(context) every LEASE_RENEW_SECONDS of the system's own time, on a thread that stops
 * only when the whole process does. */
struct renewal *renewal_start(void (*renew)(void *), void *context);

/* Waits for a call that is under way. */
void renewal_stop(struct renewal *renewal);
