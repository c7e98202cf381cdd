/* Devices that a tenant has had, and that the site's clean_command has not yet cleaned.  A device
 * is all functions of one PCI slot, and goes by the address of its function 0. */
#pragma once

#include "model/host.h"
#include "model/tenant.h"

/* The owner of a device that several have had, or someone unknown.  It is no VM's. */
#define OWNER_UNKNOWN "an unknown tenant"

/* What a finding has found of a device whose cleaning has failed. */
#define FOUND_HELD_BACK "held back"

enum cleaning_state {
    CLEANING_NOT_RUN,
    CLEANING_BEGUN, /* Unless it still runs, it was cut short. */
    CLEANING_FAILED,
    CLEANING_UNREADABLE,
};

struct uncleaned {
    pci_address_t device;
    char *owner; /* As uncleaned_owner() gives it. */
    enum cleaning_state state;
    bool is_running; /* Also after it has failed, if it could not be ended. */
    int runs;        /* Since its last use, or since an operator asked for one. */
    char *failure;   /* With the command's last words; or NULL. */
};
typedef struct uncleaned uncleaned_t;

/* What a host says. */
struct cleaning {
    bool is_on;
    bool has_gpus;
    char *problem;      /* Why its records cannot be listed. */
    GPtrArray *devices; /* struct uncleaned */
};
typedef struct cleaning cleaning_t;

pci_address_t uncleaned_device_of(pci_address_t function);

/* Whose a VM is: its tenant's, or with a NULL 'tenant' its user's.  The id keeps a new tenant
 * apart from a deleted one of the same name. */
char *uncleaned_owner(const struct tenant *tenant, const struct vm *vm);

/* Whatever is malformed, or NULL, gives CLEANING_UNREADABLE. */
struct uncleaned *uncleaned_from_json(pci_address_t device, const json_t *json);
json_t *uncleaned_to_json(const struct uncleaned *record);
void uncleaned_free(void *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(uncleaned_t, uncleaned_free)

/* 'records' may be NULL. */
const struct uncleaned *uncleaned_find(const GPtrArray *records, pci_address_t function);

/* Whether it keeps the device from a VM of that tenant.  'record' may be NULL. */
bool uncleaned_bars(const struct uncleaned *record, const struct tenant *tenant,
                    const struct vm *vm);

/* Whether the record is only that of a VM which has the device, by oned's word. */
bool uncleaned_is_in_use(const struct uncleaned *record, const struct host *host);

/* In words for a tenant, which name no other. */
const char *uncleaned_why_barred(const struct uncleaned *record);

/* For operators: "waiting", "running" or "failed", and a sentence. */
const char *uncleaned_state_name(const struct uncleaned *record);
char *uncleaned_describe(const struct uncleaned *record);

/* With NULL, as a host of an earlier release sends it, cleaning is off. */
struct cleaning *cleaning_from_json(const json_t *json);
json_t *cleaning_to_json(const struct cleaning *cleaning);
void cleaning_free(struct cleaning *cleaning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cleaning_t, cleaning_free)
