/* PCI addresses and device ids. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* domain << 16 | bus << 8 | slot << 3 | function */
typedef uint64_t pci_address_t;

struct pci_text {
    char text[20];
};

/* Accepts 0000:c3:00.0, 0000:c3:00:0, c3:00.0 and 00000000:C3:00.0.  NULL is no address. */
bool pci_parse(const char *text, pci_address_t *address);

/* From separate hexadecimal fields, with or without 0x. */
bool pci_from_fields(const char *domain, const char *bus, const char *slot, const char *function,
                     pci_address_t *address);

/* The spelling of sysfs: 0000:c3:00.0. */
struct pci_text pci_format(pci_address_t address);

int pci_compare(pci_address_t a, pci_address_t b);
bool pci_same_slot(pci_address_t a, pci_address_t b);
bool pci_same_bus(pci_address_t a, pci_address_t b);
pci_address_t pci_without_domain(pci_address_t address);

/* Whether it is on bus 0 of its domain. */
bool pci_is_on_root_bus(pci_address_t address);

/* A set of addresses is a GArray. */
GArray *pci_set_new(void);
bool pci_set_has(const GArray *set, pci_address_t address);
void pci_set_add(GArray *set, pci_address_t address);

/* Adds all eight functions of the device. */
void pci_set_add_slot(GArray *set, pci_address_t address);

#define VENDOR_NVIDIA 0x10de

struct pci_id {
    unsigned vendor;
    unsigned device;
    unsigned class; /* Class and subclass. */
};

bool pci_is_gpu(struct pci_id id);
bool pci_is_nvswitch(struct pci_id id);

/* Whether 'id' is in a list such as "15b3:a2dc, 15b3:1023". */
bool pci_id_listed(struct pci_id id, const char *list);
