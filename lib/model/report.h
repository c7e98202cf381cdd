/* What a run found and did: one finding for each device or other object that it looked at. */
#pragma once

#include "model/want.h"

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,        /* Worth saying, and no fault. */
    VERDICT_BUSY,        /* Its VM is between states, so it was left as it is. */
    VERDICT_MAINTENANCE, /* Differs without leaking, where an engineer is at work. */
    VERDICT_FOREIGN,     /* The operator's, and no VM needs it. */
    VERDICT_UNKNOWN,
    VERDICT_DRIFT,   /* Differs from the plan without giving or denying access. */
    VERDICT_DOWN,    /* Attached, but without link. */
    VERDICT_MISSING, /* Granted, but not attached. */
    VERDICT_REFUSED, /* The VM may not have it. */
    VERDICT_LEAK,    /* Gives access that nobody granted. */
};

enum outcome {
    OUTCOME_NONE, /* No change is needed, or none is ours to make. */
    OUTCOME_PLANNED,
    OUTCOME_DONE,
    OUTCOME_FAILED,
};

struct finding {
    const char *plane;
    int host_id;
    char *host;
    char *device;
    int vm_id;
    char *tenant;
    char *found;
    char *wanted;
    enum verdict verdict; /* On what was found. */
    enum outcome outcome;
    char *detail;
    enum refusal_cause cause; /* For a start; CAUSE_NONE if the verdict says it all. */

    char *silent; /* The name of the host, switch or fabric that used up its time; or NULL. */
    char *silent_cause;
    const char *failed_device; /* The switch or fabric that it failed on (interned), or NULL. */

    json_t *gpus; /* [{"module", "address"}] of a partition that changes hands, or NULL. */

    bool has_owner; /* Of its VM, which can differ from its tenant's. */
    int uid;
    int gid;
    bool has_address; /* Whether it is about one PCI device. */
    pci_address_t address;
    bool has_one_network; /* It is an untagged leaf port, which cannot be in a second. */
    int found_network;    /* The tenant_network() that the device is really in, or 0. */
    int wanted_network;
    bool new_holder;   /* It is as it should be, but the host's grants do not yet name this VM. */
    bool observed;     /* Its host does not enforce. */
    bool revoked;      /* It is in the network of a suspended tenant. */
    bool left_over;    /* It leaks only in that its rightful holder has just given it up. */
    bool is_repeated;  /* It is of an earlier reading, which has been put on record. */
    bool not_covered;  /* Its host was not looked at; with a note, only a part of it was not. */
    bool apply_failed; /* Its switch was asked to change it, and did not. */
    bool can_wait;     /* Its fabric is away, and set not to hold up changes of tenants. */
};

/* A report is a GPtrArray of findings. */
GPtrArray *report_new(void);

/* Adds a finding about 'device', which may be NULL.  'want' (or NULL) gives its VM and tenant. */
struct finding *report_add(GPtrArray *report, const char *plane, const struct host *host,
                           const struct want *want, const char *device);
void report_add_copy(GPtrArray *report, const struct finding *finding);

/* Copies the findings whose change was made. */
void report_add_changes(GPtrArray *report, const GPtrArray *from);
void report_sort(GPtrArray *report);

/* A plane's finding for that port of that host, or NULL. */
struct finding *report_find_port(const GPtrArray *report, int host_id, const struct wire *wire);

/* What is on a device but on no host's port is found once in each round that reads it. */
void report_drop_repeats_and_sort(GPtrArray *report);

/* Whether a sync has something to write for it, to a device or to its host's grants. */
bool finding_needs_writing(const struct finding *finding);
bool report_has_plan(const GPtrArray *report);

const char *verdict_name(enum verdict verdict);

/* 0 if nothing is wrong any more, 1 if something is, 3 if that cannot be told. */
enum exit_status report_status(const GPtrArray *report);

void finding_judge(struct finding *finding, enum verdict verdict, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Notes that the device is in a network of 'tenant', unless that is NULL. */
void finding_found_in(struct finding *finding, const struct tenant *tenant);

/* Whether it is the tenant's, or of a VM of the tenant's owner. */
bool finding_concerns(const struct finding *finding, const struct tenant *tenant);

/* Whether it shows the device as it is meant to be. */
bool finding_is_settled(const struct finding *finding);

/* A planned change failed; with none planned, the device's state is unknown. */
void finding_fail(struct finding *finding, const char *cause);

/* Notes that it has failed because its host, or with a plane its switch or fabric, did not answer
 * in time. */
void finding_note_silence(struct finding *finding, const char *name, const char *cause);

/* Withdraws a planned change, saying why. */
void finding_hold(struct finding *finding, enum hold hold);

enum exit_status finding_status(const struct finding *finding);

/* Whether it stands in the way of a start.  A link comes up only once the guest has its driver. */
bool finding_is_obstacle(const struct finding *finding);

json_t *report_to_json(const GPtrArray *report);

/* The same with each finding's cause, for another hook. */
json_t *report_to_json_with_causes(const GPtrArray *report);

/* Adds what one of those has made, enough to be told. */
void report_add_from_json(GPtrArray *report, const json_t *rows);
