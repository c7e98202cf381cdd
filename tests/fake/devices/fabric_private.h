/* What the parts of the fake fabric share.  Unless they say otherwise, the functions want the
 * fabric's mutex held. */
#pragma once

#include "fake/devices/fabric.h"
#include "util/deadline.h"
#include "util/json.h"

#define FAKE_TABLE_SLOTS 32

struct fake_hca_port {
    guid_t guid;
    int lid;
    bool up;
    int count;
    int keys[FAKE_TABLE_SLOTS];
};

struct fake_fabric {
    GMutex mutex;
    char *name;
    enum fake_fabric_kind kind;
    GPtrArray *ports; /* struct fake_hca_port */
    json_t *counters; /* By LID, port and name. */

    int managers;
    char *files[2];
    char *loaded; /* The file that the master read last. */
    bool sweep_wanted;
    deadline_t sweep_at;

    json_t *partitions; /* UFM's, by "0x%x": "members" by GUID, "qos" and "ipoib". */
    json_t *tokens;     /* The second at which each expires. */
    int tokens_made;

    struct fake_fabric_faults faults;
    int calls_since_faults;
    struct fake_fabric_counts counts;
    fake_fabric_callback *callback;
    void *callback_data;
};

/* fabric.c */

/* The fabric that has a machine such as NAME-sm1, or NULL.  Without the mutex. */
struct fake_fabric *fabric_with_machine(const char *machine);

enum fake_call_fate {
    CALL_ANSWERED,
    CALL_LOST,
    CALL_ANSWER_LOST,
};

/* Runs the callback, counts the call, and takes the mutex. */
enum fake_call_fate fabric_begin_call(struct fake_fabric *fabric, const char *call,
                                      deadline_t deadline);

struct fake_hca_port *fabric_find_port(const struct fake_fabric *fabric, guid_t guid);

/* fabric_cables.c */
char *fabric_cables_discover(const struct fake_fabric *fabric);
char *fabric_cables_perfquery(const struct fake_fabric *fabric, const char *ends);
json_t *fabric_cables_ufm_ports(const struct fake_fabric *fabric);
json_t *fabric_cables_ufm_session(const struct fake_fabric *fabric);

/* fabric_opensm.c */

/* The index of the master, or -1. */
int fabric_master(const struct fake_fabric *fabric);
void fabric_request_sweep(struct fake_fabric *fabric);

/* Makes the sweep if it is due. */
void fabric_advance(struct fake_fabric *fabric);

/* fabric_machine.c and fabric_ufm.c */
void fabric_machine_install(void);
void fabric_ufm_install(void);
void fabric_ufm_put(struct fake_fabric *fabric, int pkey, guid_t guid, const char *membership,
                    bool index0);
void fabric_ufm_remove(struct fake_fabric *fabric, int pkey, guid_t guid);

/* UFM writes its OpenSM's file from its own records. */
char *fabric_ufm_file(const struct fake_fabric *fabric);
