/* From oned's XML to the model.  An object without its essential fields is ERROR_UNKNOWN. */
#pragma once

#include "model/attributes.h"
#include "model/host.h"
#include "model/tenant.h"
#include "util/xml.h"

/* In a host's template: the document with its approved wiring. */
#define APPROVAL_ATTRIBUTE "ONEFABRIC_WIRING_ID"

struct host *one_parse_host(const xmlNode *node, GError **error);
struct room one_parse_size(const xmlNode *vm);

/* Fills in SOCKETS_MAX of them, which are zero at first. */
void one_parse_sockets(const xmlNode *host, struct host_socket *sockets);
struct vm_topology one_parse_topology(const xmlNode *template);

struct vm *one_parse_vm(const xmlNode *node, GError **error);
struct vnet *one_parse_vnet(const xmlNode *node, GError **error);

/* The members of 'node', each read as by xml_text(). */
struct attributes one_attributes(const xmlNode *node);
