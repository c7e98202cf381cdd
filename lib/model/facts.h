/* What a host says about itself, and the JSON that carries it. */
#pragma once

#include "model/pci.h"
#include "util/json.h"

enum mode {
    MODE_OFF,
    MODE_OBSERVE,
    MODE_ENFORCE
};

const char *mode_name(enum mode mode);
bool mode_parse(const char *text, enum mode *mode);

/* A libvirt domain that is running or paused. */
struct domain {
    char *name;
    int vm_id; /* -1 unless it is named one-<id>. */
    GArray *devices;
};

/* The tenant that a NIC was attached to when its VM started.  It lets a running VM keep its
 * network when its owner or vNet changes, and tells such a change from drift on a leaf. */
struct grant {
    pci_address_t address;
    int vm_id; /* -1 once the NIC was parked. */
    int vni;
    char *tenant; /* Empty if the record was lost while the VM ran. */
};

static inline bool
grant_is_lost(const struct grant *grant)
{
    return grant && grant->vm_id >= 0 && !*grant->tenant;
}

struct facts {
    enum mode mode;
    bool lacks_gate;
    bool has_nvswitch;
    GArray *switches;        /* The functions that only the Service VM may hold. */
    GArray *possible_bridge; /* Adapters that may be such functions, while nothing has told. */
    GPtrArray *domains;      /* struct domain */
    char *domains_unknown;   /* Why libvirt could not be read. */
    GPtrArray *grants;       /* struct grant */
    char *grants_problem;    /* Why they could not be read; those of live domains are then lost. */
    GArray *starts;          /* int: the VMs whose latest request from here was a start. */
    json_t *refusals;        /* Its notes of refused boots, by VM id. */
    struct cleaning *cleaning; /* Never NULL; see model/uncleaned.h. */
};
typedef struct facts facts_t;

struct facts *facts_new(void);
void facts_free(struct facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(facts_t, facts_free)

/* Takes 'devices'. */
void facts_add_domain(struct facts *facts, const char *name, GArray *devices);
const struct domain *facts_domain_with(const struct facts *facts, pci_address_t address);
bool facts_vm_runs(const struct facts *facts, int vm_id);

const struct grant *facts_grant(const struct facts *facts, pci_address_t address);

/* Returns whether anything changed. */
bool facts_set_grant(struct facts *facts, pci_address_t address, int vm_id, int vni,
                     const char *tenant);

json_t *facts_to_json(const struct facts *facts);
struct facts *facts_from_json(const json_t *json, GError **error);
json_t *facts_grants_to_json(const struct facts *facts);
bool facts_read_grants(struct facts *facts, const json_t *grants, GError **error);
