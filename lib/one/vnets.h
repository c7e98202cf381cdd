/* What decides who is on a vNet: the VMs' NICs, and the ACL rules. */
#pragma once

#include "model/vnet.h"
#include "one/client.h"

/* The bits of an ACL rule.  Below them is an id. */
#define ACL_BIT(number) (G_GUINT64_CONSTANT(1) << (number))
#define ACL_ID_ONE ACL_BIT(32)
#define ACL_ID_GROUP ACL_BIT(33)
#define ACL_ID_ALL ACL_BIT(34)
#define ACL_ID_MASK (ACL_BIT(36) - 1)
#define ACL_VMS ACL_BIT(36)
#define ACL_HOSTS ACL_BIT(37)
#define ACL_VNETS ACL_BIT(38)
#define ACL_DOCUMENTS ACL_BIT(46)
#define ACL_RIGHT_USE 1
#define ACL_RIGHT_CREATE 8

struct acl_rule {
    int id;
    guint64 who;
    guint64 resource;
    guint64 rights;
};

/* Those that hold in this zone. */
GArray *one_read_acl(struct one *one, GError **error);

/* struct nic, of every VM that is not done.  Those of one VM follow each other.  'hosts' is for
 * one_check_all_listed(), and may be NULL. */
GPtrArray *one_read_nics(struct one *one, const GPtrArray *hosts, GError **error);

/* Of a vNet's template, an address range or a NIC. */
struct bridging one_parse_bridging(const xmlNode *node);

/* For a call whose result does not matter.  Takes 'reply'. */
static inline bool
one_succeeded(char *reply)
{
    bool succeeded = reply != NULL;

    g_free(reply);
    return succeeded;
}
