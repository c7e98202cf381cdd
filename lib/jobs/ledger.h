/* What 'usage' and 'report' share: who held which devices in a period, and how sure that is. */
#pragma once

#include "jobs/job.h"
#include "jobs/period.h"

struct holding {
    int host_id;
    char *host;
    int vm_id;     /* -1 for a bare-metal server's ports. */
    int tenant_id; /* -1 for a VM without a tenant. */
    char *tenant;
    int gpus;
    int ports;
    char *gpu_addresses; /* Only where one tenant's holdings were asked for. */
    char *port_addresses;
    gint64 from; /* Both are within the period. */
    gint64 to;
    gint64 given_away; /* When its VM was first seen with another owner, or 0. */
    bool estimated;    /* Neither a hook nor oned told when it began or ended. */
};

struct ledger {
    GPtrArray *holdings; /* By host, holder and time. */
    json_t *doubts;      /* Why some may be missing.  The texts name nobody. */
    json_t *problems;    /* Of the hash chain. */
    int frontends;       /* 0 if oned does not say. */
};
typedef struct ledger ledger_t;

/* For the tenants of one name, or with NULL for all.  'ledger' is zeroed, and needs ledger_clear()
 * even after a failure. */
bool ledger_read(const struct job_context *context, struct period period, const char *tenant,
                 struct ledger *ledger, GError **error);
void ledger_clear(struct ledger *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ledger_t, ledger_clear)

struct device_time {
    double gpu_seconds;
    double port_seconds;
    int estimated; /* How many of the holdings are. */
};

void ledger_add_up(struct device_time *sum, const struct holding *holding);

/* Sets "gpu_hours" and "port_hours". */
void ledger_put_hours(json_t *object, const struct device_time *sum);

/* Adds a doubt if some of the sum is estimated. */
void ledger_doubt_estimates(struct ledger *ledger, const struct device_time *sum);
