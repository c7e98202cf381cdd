/* The calls to NMX-C, the controller of an NVLink domain.  A connection serves one thread at a
 * time.  Each message of an error names the domain. */
#pragma once

#include "planes/nvl72/domains.h"
#include "planes/nvl72/nmxc_codes.h"
#include "planes/nvl72/nmxc_state.h"
#include "util/deadline.h"

#define NMXC_DEFAULT_PARTITION 32766
#define NMXC_MAX_PARTITION 32765
#define NMXC_MULTICAST_GROUPS 1024
#define NMXC_MULTICAST_STEP 4

typedef struct nmxc nmxc_t;

/* Connects to the first address at which the domain's controller is in service.  'domain' must
 * outlive the connection, and no call goes past 'deadline'.  A domain with a problem, a fault of
 * the certificates and another domain's controller are ERROR_FAILED; silence is ERROR_RETRY. */
struct nmxc *nmxc_open(const struct nvl_domain *domain, deadline_t deadline, GError **error);
void nmxc_close(struct nmxc *nmxc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmxc_t, nmxc_close)

void nmxc_set_deadline(struct nmxc *nmxc, deadline_t deadline);

/* Where the controller last answered, and as which domain. */
const char *nmxc_endpoint(const struct nmxc *nmxc);
const char *nmxc_domain_uuid(const struct nmxc *nmxc);

/* All GPUs and all partitions.  It connects anew if it has to, also after a failed write. */
struct nmxc_state *nmxc_read(struct nmxc *nmxc, GError **error);

/* Each write is sent at most once, and only on the connection of the latest read.  ERROR_FAILED is
 * the controller's refusal, and nmxc_last_code() has its code.  After ERROR_RETRY the write may
 * have had its effect, or may yet.  Whatever the outcome, read again and trust that.
 *
 * 'uids' are guint64.  A new partition is by UID, and may be empty. */
bool nmxc_create(struct nmxc *nmxc, int id, const char *name, int multicast_limit,
                 const GArray *uids, GError **error);
bool nmxc_delete(struct nmxc *nmxc, int id, GError **error);

/* These name the GPUs by UID or by location, as the partition of 'state' with that id requires. One
 * that 'state' lacks is taken to be by UID. */
bool nmxc_add(struct nmxc *nmxc, const struct nmxc_state *state, int id, const GArray *uids,
              GError **error);
bool nmxc_remove(struct nmxc *nmxc, const struct nmxc_state *state, int id, const GArray *uids,
                 GError **error);

/* Of the latest call; 0 if it had no reply. */
int nmxc_last_code(const struct nmxc *nmxc);
