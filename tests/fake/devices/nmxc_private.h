/* What the parts of the fake NVLink domain share. */
#pragma once

#include "fake/devices/nmxc.h"
#include "planes/nvl72/grpc_http.h"

#define RACK_MULTICAST_GROUPS 1024

/* A GPU's place counts through the trays and their modules, from 0. */
struct rack_gpu {
    guint64 uid;
    int health;
    bool is_out;
};

struct rack_partition {
    int id;
    char *name;
    bool by_location;
    int multicast_limit;
    GArray *members; /* Of guint64: places, or UIDs. */
};

struct fake_nmxc {
    char *name;
    char *uuid;
    char *chassis;
    int number;
    int places;
    struct rack_gpu *gpus;
    int trays_made;
    GPtrArray *partitions; /* struct rack_partition, by id */

    int leader;
    int generation; /* A connection of an earlier one is dead. */
    gint64 certificate_ends;

    struct fake_nmxc_faults faults;
    struct fake_nmxc_counts counts;
    struct fake_nmxc_counts counts_before_faults;
    fake_nmxc_callback *before_call;
    void *data;
};

/* One mutex guards all racks.  The rest is called with it held. */
extern GMutex racks_mutex;
extern const struct grpc_http_class rack_gateway;

#define LOCK_RACKS() g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&racks_mutex)

/* The rack and the switch tray that have this endpoint, or NULL. */
struct fake_nmxc *rack_at(const char *endpoint, int *tray);

/* -1 if no GPU has it. */
int rack_place_of(const struct fake_nmxc *rack, guint64 uid);

/* These two may return NULL. */
struct rack_partition *rack_partition(const struct fake_nmxc *rack, int id);
struct rack_partition *rack_holder(const struct fake_nmxc *rack, int place);

int rack_free_groups(const struct fake_nmxc *rack);

/* Returns NMX-C's code for making an empty partition with these. */
int rack_check_new(const struct fake_nmxc *rack, guint64 id, const char *name, guint64 groups);
struct rack_partition *rack_add_partition(struct fake_nmxc *rack, int id, const char *name,
                                          int groups, bool by_location);
void rack_join(struct fake_nmxc *rack, struct rack_partition *partition, int place);

/* Appends the reply's fields to 'out', and returns its code.  'gateway' is the id of the
 * connection's Hello. */
int rack_serve(struct fake_nmxc *rack, const char *method, const GArray *request,
               const char *gateway, bool is_leader, GString *out);
