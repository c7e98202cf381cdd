/* One PCI entry of a VM, which asks for a device. */
#pragma once

#include "model/pci.h"

/* An address of 0 stands for none. */
struct request {
    struct pci_id id;       /* A member of 0 fits any device. */
    bool pinned;            /* Only 'address' will do. */
    pci_address_t address;  /* Otherwise the device that it has, or is to get. */
    pci_address_t previous; /* The one that it had before a migration. */
    int pci_id;
    int nic_id;     /* -1 unless it is of TYPE=NIC. */
    bool fixed;     /* Once detached, oned would not attach it as it was. */
    bool dedicated; /* It has ROOT=dedicated. */
    char *mac;      /* Of its lease, or NULL. */
    char *settings; /* Its other attributes, as XML elements. */
};

/* An array that owns its struct request. */
GPtrArray *requests_new(void);

/* Appends a copy, and returns that. */
struct request *requests_add(GPtrArray *requests, const struct request *request);
GPtrArray *requests_copy(const GPtrArray *requests);
const struct request *requests_find(const GPtrArray *requests, pci_address_t address);

/* Whether oned may give it that device. */
bool request_fits(const struct request *request, pci_address_t address, struct pci_id id);

/* How many may be for a NIC, as they do not name the GPUs' vendor. */
int requests_count_nics(const GPtrArray *requests);
bool requests_have_fixed(const GPtrArray *requests);

/* Their addresses, between spaces. */
char *requests_text(const GPtrArray *requests);

/* Whether oned, in releasing this entry, would free the device of another one instead. */
bool request_frees_another(const struct request *request, const GPtrArray *requests);
