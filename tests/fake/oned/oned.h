/* An oned in memory.  It answers with oned's XML, so the real parsers run.
 *
 *     fake_clock_start();
 *     fake_oned_start();
 *
 *     struct fake_user *alice = fake_user_add("alice", "secret", FAKE_USERS_GID);
 *     struct fake_host *host = fake_host_add("gpu1");
 *
 *     fake_host_add_nic(host, AT(0x18), "10.0.0.0/31", "192.0.2.1", "swp1s0");
 *
 *     struct fake_vm *vm = fake_vm_add(alice->base.id, "PCI=[SHORT_ADDRESS=\"0000:18:00.0\"]");
 *
 *     fake_vm_put(vm, host, "RUNNING");
 *
 *     g_autoptr(one_t) one = one_open(1, NULL);
 *
 * Any thread may make calls.  A test may use the builders and the structs' members while no other
 * thread calls.  A builder aborts where oned would refuse. */
#pragma once

#include "fake/oned/template.h"
#include "model/pci.h"
#include "one/client.h"

#define FAKE_ONEADMIN_PASSWORD "opennebula"
#define FAKE_USERS_GID 1
#define FAKE_MAX_SERVERS 5

enum fake_kind {
    FAKE_CLUSTER,
    FAKE_USER,
    FAKE_GROUP,
    FAKE_VNET,
    FAKE_VM_TEMPLATE,
    FAKE_HOST,
    FAKE_HOOK,
    FAKE_VM,
    FAKE_VM_GROUP,
    FAKE_DOCUMENT,
    N_FAKE_KINDS
};

enum fake_flaw {
    FAKE_READABLE,
    FAKE_BAD_TEXT, /* No reply can carry it, nor its pool.  The database still has all of it. */
    FAKE_DAMAGED,  /* The same, and in the database it ends before its template. */
};

struct fake_object {
    enum fake_kind kind;
    int id;
    char *name;
    int uid;
    int gid;
    int type; /* Of a document. */
    fake_template_t *template;
    enum fake_flaw flaw;
};

struct fake_token {
    char *text;
    gint64 expires; /* Or -1. */
    int gid;        /* The only group that it is for, or -1. */
};

struct fake_user {
    struct fake_object base;
    char *password;
    const char *driver;
    bool enabled;
    GArray *other_gids; /* int */
    GPtrArray *tokens;  /* struct fake_token */
};

enum fake_host_state {
    FAKE_HOST_INIT = 0,
    FAKE_HOST_MONITORED = 2,
    FAKE_HOST_ERROR = 3,
    FAKE_HOST_DISABLED = 4,
    FAKE_HOST_OFFLINE = 8
};

struct fake_host {
    struct fake_object base;
    enum fake_host_state state;
    int cluster_id;
    char *driver;
    fake_template_t *share;    /* HOST_SHARE, but for its devices. */
    fake_template_t *pci;      /* A PCI vector for each device, with its VMID. */
    fake_template_t *unlisted; /* The same for those that PCI_SHORT_ADDRESS leaves out. */
    GArray *vm_ids;            /* int */
};

/* The RSTIME and RETIME of a history record. */
struct fake_run {
    gint64 start;
    gint64 end;
};

struct fake_vm {
    struct fake_object base;
    fake_template_t *user_template;
    int state;
    int lcm_state;
    int previous_state;
    int previous_lcm_state;
    gint64 created;
    GPtrArray *history; /* struct fake_host, oldest first. */
    GArray *runs;       /* struct fake_run, for each of those. */

    /* The life cycle's own. */
    const char *next_boot;
    bool stepping;
    bool detaching;
    bool moves_off;
};

struct fake_lease {
    guint64 mac;
    enum fake_kind kind; /* FAKE_VM, or FAKE_VNET for a reservation. */
    int holder;
};

struct fake_vnet {
    struct fake_object base;
    int parent_id; /* Or -1. */
    int state;
    int mode; /* As chmod's. */
    int lock;
    fake_template_t *ranges; /* AR vectors. */
    GArray *leases;          /* struct fake_lease, by MAC. */
    gint64 reserved_until;   /* oned drops a reservation first, and frees its addresses later. */
};

struct fake_rule {
    int id;
    guint64 who;
    guint64 resource;
    guint64 rights;
};

/* What oned has done on hosts.  Each may be NULL, which succeeds.  They run without oned's lock,
 * so they may call oned. */
struct fake_drivers {
    /* 'action' is pre, post or clean.  Unlike oned, this calls once even for a VM without NICs. */
    bool (*network)(struct fake_vm *vm, struct fake_host *host, const char *action);

    /* 'action' is deploy, restore, shutdown, cancel, save, attach_nic or detach_nic.  For the last
     * two, the entry with ATTACH=YES is meant. */
    bool (*domain)(struct fake_vm *vm, struct fake_host *host, const char *action);

    /* After each change of state, with the VM as a state hook gets it.  This one runs under the
     * lock: note the XML, and run the hook later. */
    void (*state_changed)(struct fake_vm *vm, const char *xml);
};

enum fake_call_fault {
    FAKE_ANSWER,
    FAKE_REFUSE,     /* "Internal error", and nothing is done: ERROR_FAILED. */
    FAKE_DROP,       /* It never arrives: ERROR_RETRY. */
    FAKE_LOSE_REPLY, /* It is done, but no reply comes: ERROR_RETRY. */
    FAKE_CUT_REPLY,  /* It is done, but the reply cannot be decoded: ERROR_UNKNOWN. */
    FAKE_HANG,       /* As FAKE_DROP, once the call's time is up. */
};

struct fake_oned {
    GPtrArray *pools[N_FAKE_KINDS]; /* struct fake_object, by ascending id. */
    GArray *rules;                  /* struct fake_rule */
    fake_template_t *config;        /* What one.system.config gives. */
    struct fake_drivers drivers;

    /* Unless this is set, each call that writes ends with fake_oned_settle(), for all VMs. */
    bool manual_steps;

    int calls;  /* All so far. */
    int writes; /* Those that were carried out and may have changed something. */

    /* Runs before each call without oned's lock, and chooses its fate. */
    enum fake_call_fault (*before_call)(const char *method, void *data);
    void *data;

    enum fake_call_fault fault; /* Of every call: FAKE_DROP is an oned that is down. */
    int latency_ms;             /* Of every call, on the library's clock. */
    bool empty_pools;

    /* With no servers oned is alone.  Server N is http://serverN:2633/RPC2, and any other endpoint
     * leads to server 'own'. */
    struct {
        int servers;
        int own;
        int leader;
        int term;
        bool cut_off[FAKE_MAX_SERVERS]; /* That server does not answer under its own name. */
    } zone;
};

extern struct fake_oned fake_oned;

/* Starts afresh, with oneadmin, the groups oneadmin and users, and the cluster default.  From now
 * on one_open() leads here, as oneadmin. */
void fake_oned_start(void);

/* Gives the nth call from now, counting from 1, that fate.  With a 'method' only its calls count.
 */
void fake_oned_fail_call(const char *method, int nth, enum fake_call_fault fault);

/* Drops those that are still to come. */
void fake_oned_forget_faults(void);

/* How often 'method' was called. */
int fake_oned_count(const char *method);

/* A call as oneadmin, like one_call(), that no fault hits and no count includes.  Returns the
 * result's number, or -1 if oned refuses. */
int fake_oned_do(const char *method, const char *format, ...);

/* Objects of any kind.  Wherever a function takes 'text', that is a template in either syntax. */
void *fake_find(enum fake_kind kind, int id);
void *fake_find_named(enum fake_kind kind, const char *name);
void fake_update(struct fake_object *object, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *fake_xml(const struct fake_object *object);

/* A cluster, group, hook, VM template, VM group or document, of oneadmin's. */
struct fake_object *fake_add(enum fake_kind kind, const char *name, const char *text);
struct fake_object *fake_document_add(int type, const char *name, const char *text);

/* The first gets the id 2. */
struct fake_user *fake_user_add(const char *name, const char *password, int gid);

/* 'seconds' and 'gid' may be -1. */
const char *fake_user_add_token(struct fake_user *user, int seconds, int gid);

/* A monitored KVM host in cluster 0.  The first gets the id 0. */
struct fake_host *fake_host_add(const char *name);

/* What a report of the host's system probes does to its list of devices.  Any thread may call. */
void fake_host_monitor(struct fake_host *host);

/* 'ids' is VENDOR:DEVICE:CLASS.  These return the device's PCI vector. */
fake_template_t *fake_host_add_pci(struct fake_host *host, pci_address_t address, const char *ids);
fake_template_t *fake_host_add_gpu(struct fake_host *host, pci_address_t address);
fake_template_t *fake_host_add_nvswitch(struct fake_host *host, pci_address_t address);

/* These also write the wiring's row into the host's template.  'mode' is that of a north-south
 * port, and 'peer' may be NULL. */
fake_template_t *fake_host_add_nic(struct fake_host *host, pci_address_t address,
                                   const char *nic_ip, const char *leaf, const char *port);
fake_template_t *fake_host_add_north_south(struct fake_host *host, pci_address_t address,
                                           const char *mode, const char *leaf, const char *port);
fake_template_t *fake_host_add_hca(struct fake_host *host, pci_address_t address, const char *guid,
                                   const char *peer);

/* Of that user and the user's group.  Without an AR in 'text' it gets one of 64 addresses. */
struct fake_vnet *fake_vnet_add(int uid, const char *name, const char *text);

/* On hold, and with its leases whatever that user's rights.  The first gets the id 0. */
struct fake_vm *fake_vm_add(int uid, const char *text);

/* A 'condition' is the name of an LCM state, or of a state other than ACTIVE: RUNNING, POWEROFF. */
const char *fake_vm_condition(const struct fake_vm *vm);
bool fake_vm_is(const struct fake_vm *vm, const char *condition);

/* Puts the VM in that condition without calling a driver.  With a 'host' that it is not on, it
 * first leaves its own, and books its devices there. */
void fake_vm_put(struct fake_vm *vm, struct fake_host *host, const char *condition);

/* Of its last history record, or NULL. */
struct fake_host *fake_vm_host(const struct fake_vm *vm);

/* Does the drivers' work that the VM's state waits for, and enters the next state.  Returns false
 * if there was none. */
bool fake_vm_step(struct fake_vm *vm);

/* Steps all VMs until none has work left. */
void fake_oned_settle(void);
