/* Tenants, and which of them a VM belongs to. */
#pragma once

#include "model/vm.h"
#include "model/vnet.h"
#include "model/wiring.h"
#include "util/json.h"

#define NUMBER_PENDING (-1) /* To be chosen once every fabric answers. */
#define SELECTOR_ATTRIBUTE "SPX_VNI"
#define TENANT_NAME_PATTERN "[A-Za-z0-9][A-Za-z0-9._-]{0,62}"

enum tenant_state {
    TENANT_ACTIVE,
    TENANT_SUSPENDED,
    TENANT_CREATING,
    TENANT_DELETING
};

/* What deleting the tenant does to its vNet follows from this. */
enum vnet_origin {
    VNET_FOUND,
    VNET_MARKED,
    VNET_MADE
};

extern const char *const tenant_state_names[];

struct assignment {
    int host_id;
    bool whole; /* Else only: */
    pci_address_t address;
};

/* Something that a plane keeps for each tenant: a number, which is 0 until it is set, or a text.  A
 * field is known by its address. */
struct tenant_field {
    const char *name; /* For whoever debugs. */
};

/* The two that OpenNebula's vNets know: see tenant_selector() and tenant_vlan_tag(). */
extern const struct tenant_field tenant_selector_field;
extern const struct tenant_field tenant_vlan_tag_field;

#define TENANT_MAX_FIELDS 16 /* Of all planes together. */

struct tenant_value {
    const struct tenant_field *field;
    int number;
    const char *text; /* Interned, so that a copy of the struct needs no care. */
};

struct tenant {
    int id; /* Of its document. */
    char *name;
    int uid; /* One of these two is -1. */
    int gid;
    int vnet_id;
    enum vnet_origin vnet_origin;
    enum tenant_state state;
    bool pending;        /* The fabrics may not yet be as this says. */
    GArray *assignments; /* struct assignment, or NULL. */
    char *description;   /* Or NULL. */
    bool limits_gpus;    /* Else it may be assigned any number. */
    int max_gpus;
    struct tenant_value values[TENANT_MAX_FIELDS];
};

typedef struct tenant tenant_t;

struct tenant *tenant_copy(const struct tenant *tenant);
void tenant_free(void *tenant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tenant_t, tenant_free)

int tenant_get(const struct tenant *tenant, const struct tenant_field *field);
void tenant_set(struct tenant *tenant, const struct tenant_field *field, int value);
const char *tenant_get_text(const struct tenant *tenant, const struct tenant_field *field);
void tenant_set_text(struct tenant *tenant, const struct tenant_field *field, const char *text);

/* The number by which a vNet's SPX_VNI selects the tenant, and a grant records it; or 0. */
int tenant_selector(const struct tenant *tenant);
void tenant_set_selector(struct tenant *tenant, int selector);

/* The VLAN_ID of its vNets, or 0. */
int tenant_vlan_tag(const struct tenant *tenant);

/* Whether its networks are to exist. */
bool tenant_is_served(const struct tenant *tenant);

/* A user's tenant goes by 'uid' alone, and a group's by 'gid'. */
bool tenant_has_owner(const struct tenant *tenant, int uid, int gid);
bool tenant_owns(const struct tenant *tenant, const struct vm *vm);

/* Stands for all of its networks: its selector, or without one a negative number. */
int tenant_network(const struct tenant *tenant);

/* "user 3" or "group 100" */
char *owner_text(int uid, int gid);

/* "VNI 100000, PKey 0x0001".  This and tenant_to_json() ask all planes; see model/catalog.h. */
char *tenant_numbers(const struct tenant *tenant);

void tenant_assign(struct tenant *tenant, struct assignment assignment);
bool tenant_is_assigned(const struct tenant *tenant, int host_id, pci_address_t address);

/* As docs/tenants.md describes it. */
json_t *tenant_to_json(const struct tenant *tenant);

/* By tenant_selector(). */
const struct tenant *tenants_find_vni(const GPtrArray *tenants, int vni);
const struct tenant *tenants_find_name(const GPtrArray *tenants, const char *name);

/* The tenant that was assigned this device, or its whole host. */
const struct tenant *tenants_find_assignee(const GPtrArray *tenants, int host_id,
                                           pci_address_t address);

/* Fails if the VM has a NIC on the vNet of another tenant than 'own'; with NULL, on those of two.
 */
bool tenant_check_vnets(const struct tenant *own, const struct vm *vm, const GPtrArray *vnets,
                        const GPtrArray *tenants, GError **error);

/* The tenant in whose network the VM's ports belong.  SPX_VNI on a vNet where the VM has a lease
 * selects one, which must be the owner's or the group's; else their only tenant is used.
 * ERROR_FAILED is a refusal, ERROR_UNKNOWN a vNet that could not be read. */
const struct tenant *tenant_of_vm(const struct vm *vm, const GPtrArray *vnets,
                                  const GPtrArray *tenants, GError **error);
