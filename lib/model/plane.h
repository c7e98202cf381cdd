/* A plane is one kind of fabric.  All that is particular to it is behind one const struct plane,
 * and nothing else names it.  A new plane is a folder in lib/planes, a line in the list and a line
 * in the build. */
#pragma once

#include "model/network.h"
#include "model/observation.h"
#include "model/report.h"
#include "util/deadline.h"
#include "util/error.h"
#include "util/settings.h"

/* Runs an action on a host; docs/architecture.md lists them.  Any thread may call. */
struct host_link {
    /* Takes 'arguments', which may be NULL.  Returns the action's result. */
    json_t *(*call)(struct host_link *, const char *action, json_t *arguments, deadline_t,
                    GError **);
};

/* One host's part of a run. */
struct target {
    struct snapshot *snapshot;
    GPtrArray *wants;       /* struct want */
    struct host_link *link; /* NULL if the host cannot be reached. */
    struct trigger trigger;
    bool awaits_devices; /* The VM that is starting is to get other devices first. */
    bool may_write;      /* Else changes are only planned.  If set, the host's lock is held. */
};

struct plane_run {
    const struct settings *settings;
    GPtrArray *targets; /* struct target */
    deadline_t deadline;

    /* To be called, from any thread, with the device's lock held and just before writing to it.
     * False means that what the target's wants rest on may have changed: write nothing. */
    bool (*confirm)(const struct plane_run *, const struct target *, GError **);

    /* Asks oned now for hosts_wiring() of all hosts.  It is slow.  Any thread may call. */
    GHashTable *(*read_wiring)(const struct plane_run *, GError **);

    /* If set, the wiring of all hosts: the plane also reports what no host accounts for. */
    GHashTable *cloud_wiring;

    /* If set, why each switch or fabric does not answer, by its name.  Those are not asked. */
    GHashTable *away;

    /* Unless 0, the seconds that a switch or fabric has to be ready, since hosts may be locked
     * meanwhile.  One that needs longer is left as it is; see finding_note_silence(). */
    int patience;

    /* Whether to ask the devices also for slower proof that they do as they are set. */
    bool wants_evidence;

    /* If set, the plane will be asked to observe next, and may keep there what it has read. */
    struct observation *observation;
};

/* How long to wait for a device's lock.  Whoever has it may be in the middle of a change. */
static inline deadline_t
plane_lock_deadline(const struct plane_run *run)
{
    if (!run->patience) {
        return run->deadline;
    }
    return deadline_within(run->deadline, 3 * run->settings->connect_timeout);
}

/* Fails for a device that is among 'away', which may be NULL. */
static inline bool
check_not_away(GHashTable *away, const char *name, GError **error)
{
    const char *cause = away ? g_hash_table_lookup(away, name) : NULL;

    if (cause) {
        error_set(error, ERROR_UNKNOWN, "%s", cause);
    }
    return !cause;
}

struct adopter;
struct device_watcher;
struct fabric_enforcer;
struct fabric_registry;
struct link_reader;
struct partition_tools;
struct pod_checker;
struct setup_steps;

/* Where 'wiring discover' looks. */
struct discovery {
    const struct settings *settings;
    const GPtrArray *hosts;
    const GPtrArray *switches; /* The addresses of those that are wired, or were named. */
    bool only_switches;        /* They were named, so nothing else is to be asked. */
};

/* Of two planes' claims to a device, the later in this list counts. */
enum claim_kind {
    CLAIM_NONE,
    CLAIM_GPU,          /* The plane joins it to the other GPUs of its VM. */
    CLAIM_NEEDS_WIRING, /* It can reach the fabric, so no VM may have it without a row. */
    CLAIM_RESERVED,     /* It controls the fabric, so only oneadmin's VMs may have it. */
};

struct device_claim {
    enum claim_kind kind;
    const char *reason;        /* Why a VM is refused, and what to do.  Its owner reads this. */
    const struct plane *plane; /* Set by the caller. */
};

/* Only 'name', 'converge' and 'observe' are required.  Any thread may call any function. */
struct plane {
    const char *name; /* In findings, in the audit log, and as a key in 'status --json'. */

    /* Its fabric ends at the host.  Else the devices serve other hosts' tenants too, so a VM's
     * owner is not told their names or what they answered. */
    bool within_host;

    /* What its ports are for, and what tenants get on it.  Each list ends with NULL. */
    const struct port_role *const *roles;
    const struct network_kind *const *networks;

    /* For the commands that work on a host's partitions by hand. */
    const struct partition_tools *partition_tools;

    /* For 'adopt', 'fabric enforce' and 'setup', and to register fabrics.  lib/planes has a header
     * for each. */
    const struct adopter *adopter;
    const struct fabric_enforcer *enforcer;
    const struct setup_steps *setup;
    const struct fabric_registry *registry;

    /* For 'pod check', and for the health of links.  lib/planes has a header for each. */
    const struct pod_checker *pod_checker;
    const struct link_reader *link_reader;

    /* For the daemon; see watcher.h.  Without one, the plane's hosts are surveyed in each period.
     */
    const struct device_watcher *watcher;

    /* ---- These do no I/O. ---- */

    /* What a device is to this plane by its type alone.  A wired device needs no claim: it is its
     * role's plane's.  'facts' is NULL where the host was not asked. */
    struct device_claim (*claim)(const struct settings *, const struct host *,
                                 const struct facts *facts, pci_address_t, struct pci_id);

    /* Ports with one key are changed in one transaction, so the hooks that need them may share a
     * round.  Required with 'roles'.  The row has no problem. */
    char *(*batch_key)(const struct host *, const struct wire *);

    /* The name of the port's fabric, for a plane that is managed by whole fabrics.  For a NULL row,
     * the names of all that serve the host, with commas.  NULL if there is none, or if that cannot
     * be told. */
    const char *(*fabric_of)(const struct settings *, const struct host *, const struct wire *);

    /* The entry of a host's PCI filter for the plane's NICs, such as "15b3:*:0207"; NULL if the
     * site has no use for one. */
    const char *(*pci_filter)(const struct settings *);

    /* The one spelling of the name of a port of its switches; NULL if the text is none. */
    char *(*spell_port)(const char *text);

    /* What is unusual about the wiring of all 'hosts' together though it works, or NULL. */
    char *(*remark_wiring)(const struct settings *, const GPtrArray *hosts);

    /* Whether 'discover' has any device to ask.  Required with that. */
    bool (*can_discover)(const struct discovery *);

    /* For the daemon: the action that a host is asked in each period, or NULL.  While its answer
     * stays the same, 'converge' and 'read_hosts' would find the same there. */
    const char *(*watched_action)(const struct facts *);

    /* Judges what shows only in the findings of all rounds of a survey together. */
    void (*conclude)(GPtrArray *report);

    /* ---- This alone changes a device. ---- */

    /* Reads each of its devices whose want is in scope, plans, applies the plan where the
     * target allows it, and reads back.  Removals come before additions.  It adds a finding to
     * 'report' for each device, and sets 'settled' and 'attempted' in its want.  A device that
     * cannot be read is never changed.  Planes run side by side, each with its own report. */
    void (*converge)(const struct plane_run *run, GPtrArray *report);

    /* ---- These read, within the timeouts of the settings. ---- */

    /* Waits until the switch or fabric that 'converge' has noted as silent answers, and nobody else
     * is changing it. */
    bool (*await)(const struct settings *, const char *name, deadline_t, GError **);

    /* For the proof.  Adds every endpoint of the devices that 'hosts' are wired to, wired or not,
     * and the segments and edges by which the devices would pass packets between them.  It goes by
     * what a device does rather than by what it is told, never by a want, and shares no judgement
     * with 'converge'.  It says what it has covered, and what it could not see.  One plane runs at
     * a time, after the holders are known. */
    void (*observe)(const struct settings *, const GPtrArray *hosts, struct observation *);

    /* Puts into the observation's readings what that needs of the hosts themselves.  It is called
     * first, for each round. */
    void (*read_hosts)(const struct plane_run *run, struct observation *);

    /* Adds each number of its networks' spaces that the devices of 'hosts' have, ours or not.  A
     * device that cannot be read fails it, unless the operator lets its fabric be caught up with
     * later: that sets *later.  'to_allocate' asks also for numbers that are slow to find.
     * Required with 'networks'. */
    bool (*used_numbers)(const struct settings *, const GPtrArray *hosts, bool to_allocate,
                         struct number_sets *used, bool *later, GError **);

    /* Whether the fabric of a host that has a port on this plane answers, by what earlier calls
     * have shown.  It asks no device, since it is called for each host. */
    bool (*health)(const struct settings *, const struct host *, GError **);

    /* Compares the wiring with what the devices see.  Returns a row {"host", "pci_address",
     * "status": "ok" | "new" | "miscabled" | "silent" | "unknown", "detail"}, with its roles'
     * columns, for each port.  Appends to 'columns' the static names of those that a table is to
     * show. */
    json_t *(*discover)(const struct discovery *, GPtrArray *columns);

    /* For a cabling file without addresses.  Sets in 'addresses', under wiring_port_key(), the
     * address that each port of 'switches' expects its NIC to have. */
    bool (*read_nic_addresses)(const struct settings *, const GPtrArray *switches,
                               json_t *addresses, GError **);

    /* Adds to the set 'away' a copy of the name of each switch or fabric of 'hosts' that does not
     * answer, or has just failed a change.  For a single port that no new VM should get, it inserts
     * a copy of the port's key, whose value is a static text that tells a VM's owner why.  Pending
     * VMs wait for this, so it may go by a recent answer. */
    void (*find_away)(const struct settings *, const GPtrArray *hosts, GHashTable *away);

    /* For a port with an island.  Adds to the set 'refused' each of 'tenants' for whose network
     * that island has no room.  It goes by what 'find_away' has learnt, and waits for nothing. */
    void (*find_full)(const struct settings *, const struct wire *, const GPtrArray *tenants,
                      GHashTable *refused);

    /* Notes that the port's switch has failed a change that a host asked for, so that 'health',
     * 'watcher' and 'find_away' tell of it as of a failure on this machine. */
    void (*note_failed_change)(const struct wire *);

    /* The set of the keys of the ports that have link, in this port's fabric; NULL if that cannot
     * be read.  It is only shown, and may be minutes old.  Only for a port that 'fabric_of' has a
     * name for. */
    GHashTable *(*read_links)(const struct settings *, const struct host *, const struct wire *);

    /* For 'status', 'why' and 'doctor'.  Asks each fabric now, once, and adds a struct gpu_word
     * (gpu_condition.h) for each GPU of 'hosts' that is wired to this plane.  It tells whose
     * partition a GPU is in, and the caller judges that.  Required with a role's 'island'. */
    void (*examine_gpus)(const struct settings *, const GPtrArray *hosts, const GPtrArray *tenants,
                         GPtrArray *words);

    /* For 'selftest'.  Returns {"addresses": [ADDRESS], "ports": {KEY: SETTINGS}}: the own
     * addresses of the switches of 'wires', which no tenant may reach, and all that is set on those
     * ports. */
    json_t *(*read_switches)(const struct settings *, const GPtrArray *wires, GError **);

    /* For 'selftest'.  Adds the keyfile_public_text() of each of the plane's own files of settings
     * to 'files', under its path as location_expand() takes it. */
    void (*add_public_settings)(json_t *files);

    /* Whether this machine can log in to, and read, the devices that the host is wired to. */
    bool (*check_access)(const struct settings *, const struct host *, GError **);
};

/* Every plane, ending with NULL.  planes/list.h has the product's; a test that defines its own is
 * linked with that instead. */
extern const struct plane *const all_planes[];

#define FOR_EACH_PLANE(each)                                                                       \
    for (const struct plane *const *each##_at = all_planes, *each = NULL; (each = *each##_at);     \
         each##_at++)
