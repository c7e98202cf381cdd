/* A VM's PCI entries: reading them so that they can be attached again, and doing that. */
#pragma once

#include "model/request.h"
#include "one/client.h"

/* Appends the PCI element of a VM's TEMPLATE to 'requests'. */
void one_parse_request(const xmlNode *pci, GPtrArray *requests);

/* VENDOR, DEVICE and CLASS of a PCI element. */
struct pci_id one_parse_pci_id(const xmlNode *pci);

bool one_detach_device(struct one *one, int vm_id, const struct request *request, GError **error);

/* Asks for the device that the host spells 'short_address'.  With NULL, for any device with the
 * request's ids, and any lease. */
bool one_attach_device(struct one *one, int vm_id, const struct request *request,
                       const char *short_address, GError **error);
