#include "sync/pass.h"

#include "sync/begin.h"

#define HOSTS_PER_ROUND 64

void
pass_run(const struct pass *pass, const GPtrArray *hosts)
{
    for (guint first = 0; first < hosts->len; first += HOSTS_PER_ROUND) {
        g_autoptr(GPtrArray) some = g_ptr_array_new();

        for (guint i = first; i < MIN(first + HOSTS_PER_ROUND, hosts->len); i++) {
            g_ptr_array_add(some, hosts->pdata[i]);
        }

        deadline_t deadline = deadline_in(pass->sync->settings->sync_timeout);
        g_autoptr(round_t) round =
            begin_for_hosts(pass->sync, some, pass->access, deadline, pass->report);

        pass->run(round, pass->context);
    }
}
