/* Where a host's NICs and GPUs are cabled to.  What a row holds is up to its role, which a plane
 * defines. */
#pragma once

#include "model/attributes.h"
#include "model/pci.h"

#define WIRING_MAX_ROWS 256 /* For one host. */
#define WIRE_MAX_VALUES 6

struct host;
struct network_kind;
struct plane;
struct role_sheet;
struct settings;
struct wire;

struct wire_attribute {
    const char *name;   /* In the host's template and in an approval. */
    const char *column; /* In 'wiring export'; NULL if it has none. */
};

/* What a port is for.  No function here does I/O. */
struct port_role {
    const char *name;
    const struct plane *plane;
    const struct network_kind *network; /* What its ports join. */

    /* Its rows in a host's template.  Roles that share a vector share 'parse' too. */
    const char *vector;
    struct wire_attribute attributes[WIRE_MAX_VALUES];
    const char *empty_column;       /* Another role's, which an export has empty and not null. */
    const struct role_sheet *sheet; /* Optional; see role_sheet.h. */

    bool is_trunk;        /* The host's own port, with all tenants' networks.  No VM may have it. */
    bool has_one_network; /* The device cannot have the port in two networks. */
    bool is_rail;         /* A GPU server has one such port for each GPU. */
    bool has_rail_planes; /* A NIC's functions are one rail, on parallel fabrics; see rails.h. */
    bool reads_unknown;   /* It parses approved rows whose role nobody knows.  One role does. */

    /* The network is named by the tenant's selector alone, so a running VM can keep it after the
     * tenant's document is gone. */
    bool joins_by_selector;

    /* The network goes with the key, wherever the cable ends, so the rest of a row can change
     * while a VM has the port. */
    bool follows_key;

    const char *key_noun;        /* What its key names: "GUID". */
    const char *short_remark;    /* What 'remark' says, without the row's values. */
    const char *shared_by_hosts; /* The problem of a row whose key another host's has too. */

    /* Never NULL: a row that cannot be used has a problem. */
    struct wire *(*parse)(pci_address_t, const struct attributes *);

    /* Why two rows of one host, both of this plane, cannot both be right; or NULL. */
    const char *(*clash)(const struct wire *, const struct wire *);

    /* Optional.  Whether two rows of one device, role and key say the same; else they do. */
    bool (*repeats)(const struct wire *, const struct wire *);

    /* Whether an operator who types 'word' can mean this port. */
    bool (*is_named)(const struct wire *, const char *word);

    /* Optional.  What is unusual about a row though it works, or NULL. */
    char *(*remark)(const struct wire *);

    /* Optional.  The link's network, as "192.0.2.0/31", which no other port of its cluster may
     * have; or NULL. */
    char *(*subnet)(const struct wire *);

    /* Optional.  Names the leaf of a row that has no 'switch_name'; NULL if it is not known. */
    char *(*leaf)(const struct wire *);

    /* A role has this if its ports are GPUs, and not NICs.  Names the port's island in the whole
     * cloud: any GPUs of one island can be joined, across hosts, and no others.  The row has no
     * problem, and the text lasts as long as the row. */
    const char *(*island)(const struct wire *);

    /* Optional.  Adds to 'context' (texts that it owns) what the guest needs to set up the NIC.
     * The row is of the host, and 'hosts' are all of the cloud's. */
    void (*tell_guest)(const struct wire *, const struct host *, const GPtrArray *hosts,
                       const struct settings *, int pci_id, GHashTable *context);

    /* Optional.  The address that a guest has on this port, in its tenant's network. */
    const char *(*guest_address)(const struct wire *);

    /* Optional, with 'island'.  Adds to 'context' what the guest needs to use its GPUs with those
     * of other VMs.  'peers' are the addresses of its job's VMs in the island, its own included,
     * and may be none.  Unless NULL, 'problem' says why there are none. */
    void (*tell_peers)(const GPtrArray *peers, const char *problem, GHashTable *context);

    const char *peers_problem; /* The name under which 'tell_peers' puts its 'problem'. */
    const char *guest_names;   /* A pattern for all names that the role adds to a context. */
};

struct wire {
    pci_address_t address;
    const struct port_role *port_role;
    char *problem; /* Set if the row cannot be used. */
    char *key;     /* Names its port in the whole cloud, and in reports; NULL in a bad row. */

    /* The other end, where switches are reached, and put in maintenance, one by one.  Or NULL. */
    char *switch_name;
    char *switch_port;

    /* One for each of the role's attributes: canonical if it is valid, else as given. */
    struct {
        char *text;
        bool valid;
    } values[WIRE_MAX_VALUES];
};

bool role_has_attribute(const struct port_role *role, const char *name);

/* For a role's 'parse'.  wire_set() copies 'text', which may be NULL. */
struct wire *wire_new_empty(pci_address_t address, const struct port_role *role);
void wire_set(struct wire *wire, const char *attribute, const char *text, bool valid);
void wire_free(void *wire);

static inline bool
role_is_gpu(const struct port_role *role)
{
    return role->island != NULL;
}

static inline const struct port_role *
wire_role(const struct wire *wire)
{
    return wire->port_role;
}

/* The value of an attribute such as "SPX_LEAF_PORT"; NULL unless it has one that is valid. */
const char *wire_value(const struct wire *wire, const char *attribute);

/* The same for writing it out: one that is not valid is as it was given. */
const char *wire_spelling(const struct wire *wire, const char *attribute);

/* A copy of its key. */
char *wire_key(const struct wire *wire);

/* All its values on one line; NULL for NULL. */
char *wire_describe(const struct wire *wire);

/* What is unusual about the row though it works, or NULL. */
char *wire_remark(const struct wire *wire);

/* Makes the row unusable, unless it is already. */
void wire_blame(struct wire *wire, const char *problem);

/* Appends 'wire', which it takes.  An exact repeat is dropped; rows that contradict each other
 * both get a problem. */
void wiring_add(GPtrArray *wires, struct wire *wire);
struct wire *wiring_find(const GPtrArray *wires, pci_address_t address);

/* "192.0.2.1 swp1": the key of a switch's port. */
char *wiring_port_key(const char *switch_name, const char *switch_port);

/* The one spelling of a switch's address; NULL if the text is not an IP address. */
char *wiring_canonical_leaf(const char *text);
