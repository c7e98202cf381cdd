/* What the overview is made from: oned's hosts, tenants and VMs, and the last verify, indexed.  It
 * does not change once it is read, so threads may share it. */
#pragma once

#include "model/host.h"
#include "model/tenant.h"
#include "server.h"

struct cloud_state {
    struct settings *settings;
    GPtrArray *hosts; /* Each one's wires are in the order of their roles, and then by address. */
    GPtrArray *tenants;
    json_t *round;

    /* For the functions below. */
    json_t *users;
    GHashTable *vms; /* struct vm, by id. */
    GPtrArray *vm_list;
    GHashTable *vm_tenants; /* Names, by VM id. */
    json_t *assignees;      /* Tenants' names, by "HOST_ID ADDRESS" or "HOST_ID all". */
    json_t *findings;       /* By "HOST_ID DEVICE". */
};

/* 'state' must be zeroed, and is to be cleared also after a failure. */
bool cloud_state_read(const struct server *server, struct cloud_state *state, GError **error);
void cloud_state_clear(struct cloud_state *state);

/* Each of these gives NULL if there is none, or if it is not known. */
const struct vm *cloud_state_vm(const struct cloud_state *state, int vm_id);
const char *cloud_state_vm_owner(const struct cloud_state *state, int vm_id);
const char *cloud_state_vm_tenant(const struct cloud_state *state, int vm_id);
const char *cloud_state_assignee(const struct cloud_state *state, const struct host *host,
                                 pci_address_t address);
const json_t *cloud_state_finding(const struct cloud_state *state, const struct host *host,
                                  const struct wire *wire);

/* The tenant of the VM that holds the device, or else the one that it is assigned to. */
const char *cloud_state_device_tenant(const struct cloud_state *state, const struct host *host,
                                      pci_address_t address);

/* "up", "down" or "unknown"; NULL if the wire's plane does not tell. */
const char *cloud_state_link(const struct cloud_state *state, const struct host *host,
                             const struct wire *wire);
