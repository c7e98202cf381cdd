/* This machine's libvirt.  Its calls have no deadline, so the process must bound its own life. */
#pragma once

#include <libvirt/libvirt.h>

#include "model/facts.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virConnect, virConnectClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)

virConnect *hypervisor_open(const char *uri, GError **error);

/* Adds each live domain, with its PCI devices, to 'facts'. */
bool hypervisor_list_domains(virConnect *libvirt, struct facts *facts, GError **error);

/* The domain called 'name' if it runs; else oneadmin's OpenNebula VM that has one of 'switches';
 * else the stopped domain called 'name'; else ERROR_FAILED. */
virDomain *hypervisor_find_service_vm(virConnect *libvirt, const char *name, const GArray *switches,
                                      GError **error);

/* The host addresses of a domain's PCI devices, and the id of its OpenNebula owner or -1. */
GArray *hypervisor_devices(virDomain *domain, int *owner, GError **error);
GArray *hypervisor_parse_devices(const char *domain_xml, int *owner, GError **error);
