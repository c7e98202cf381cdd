/* All that a choice rests on beyond the host itself, as read from oned and the fabrics. */
#pragma once

#include "one/client.h"
#include "placement/choice.h"

struct placer {
    const struct settings *settings;
    struct one *one;
    const char *actor; /* For the audit log. */
};

/* For a VM's owner. */
#define NO_RECORDS "onefabric cannot read its records; an operator finds why in oned.log"

struct site {
    const struct placer *placer;
    struct terms terms;
    GPtrArray *tenants;
    GPtrArray *maintenance;
    GPtrArray *pinnings;
    GPtrArray *unfit_links;
    GPtrArray *refusals;
    GError *no_refusals; /* Why those could not be read. */
    GPtrArray *vnets;
    GHashTable *rails; /* Of each tenant that has some, as a uint64_t. */
    GStringChunk *texts;
};
typedef struct site site_t;

/* One that knows of nothing. */
struct site *site_new(const struct placer *placer);
struct site *site_read(const struct placer *placer, GError **error);
void site_free(struct site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(site_t, site_free)

/* From oned and from the site, which frees it. */
bool site_delete_pinning(struct site *site, struct pinning *pinning, GError **error);

/* Before offers are made for new VMs: takes out of 'hosts' the free devices that the operator has
 * left out, which oned lists until the next monitoring.  Also learns where boots were refused. */
bool site_review_hosts(struct site *site, const GPtrArray *hosts, GError **error);

/* Whether one of them may be for a wired device, so that the next two are worth their time. */
bool site_needs_fabrics(const GPtrArray *requests, const GPtrArray *hosts);

/* Finds the links of 'hosts' that are dead or sick.  It asks no device.  The next does this too. */
void site_learn_links(struct site *site, const GPtrArray *hosts);

/* Finds the leaves and fabrics of 'hosts' that do not answer, and the ports that are unfit. */
void site_try_fabrics(struct site *site, const GPtrArray *hosts);

/* Finds the rails that each tenant uses on 'hosts'.  It is only a preference, so 'vms', which is as
 * one_list_vms() gives it, may be NULL. */
void site_learn_rails(struct site *site, const GPtrArray *hosts, const GPtrArray *vms);

/* The result points to 'vm', 'requests' and the site. */
bool site_find_needs(struct site *site, const struct vm *vm, const GPtrArray *requests,
                     struct vm_needs *needs, GError **error);

/* offer_new(), with the 'holder' of each function whose NIC is partly free.  One that cannot be
 * read stays unknown, and its NIC then goes to nobody. */
struct offer *site_offer(struct site *site, const struct host *host, int vm_id);
