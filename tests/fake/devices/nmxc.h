/* An NVLink domain in memory: its trays of four GPUs, and NMX-C on one of its switch trays.  Making
 * one replaces, for the process, what is behind planes/nvl72/grpc_http.h.  Start the fake clock
 * first. Any thread may call anything here. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define FAKE_NMXC_SWITCHES 3
#define FAKE_NMXC_MODULES 4
#define FAKE_NMXC_DEFAULT 32766

/* Fresh from the factory: all GPUs and all multicast groups are in the default partition.  The
 * switch trays are NAME-sw1 to NAME-sw3, and NMX-C is on the first.  The uuid, the chassis's serial
 * number and the UIDs follow from 'number', which is 0 to 255. */
struct fake_nmxc *fake_nmxc_new(const char *name, int number, int trays);
void fake_nmxc_free(struct fake_nmxc *rack);

/* Writes $ETC/onefabric/domains/NAME.conf, with NAME.ca, NAME.crt and NAME.key beside it.
 * 'lines' are more settings, or NULL; they replace those of the same key. */
void fake_nmxc_write_config(struct fake_nmxc *rack, const char *lines);

/* Replaces NAME.crt by one that ends so many days from now, or has ended.  NMX-C hangs up on it
 * then. */
void fake_nmxc_issue_certificate(struct fake_nmxc *rack, int days);

const char *fake_nmxc_uuid(const struct fake_nmxc *rack);
const char *fake_nmxc_chassis(const struct fake_nmxc *rack);

/* Trays count from 0, which is their tray index, and modules from 1.  A UID has its top bit set. */
guint64 fake_nmxc_uid(struct fake_nmxc *rack, int tray, int module);

/* ---- What the switches do. */

/* 0 for none. */
int fake_nmxc_partition_of(struct fake_nmxc *rack, guint64 uid);
bool fake_nmxc_can_talk(struct fake_nmxc *rack, guint64 one, guint64 other);

/* NULL and -1 if there is no such partition.  The text lasts for ever. */
const char *fake_nmxc_partition_name(struct fake_nmxc *rack, int id);
int fake_nmxc_multicast_limit(struct fake_nmxc *rack, int id);

/* Each partition by id, with its GPUs as TRAY.MODULE: "7: 0.1 0.2; 9:".  It lasts for ever. */
const char *fake_nmxc_partitions(struct fake_nmxc *rack);

/* ---- What an administrator does.  These are not counted, and abort if NMX-C would refuse. */

/* An empty one.  With a high limit it spends the multicast groups. */
void fake_nmxc_create(struct fake_nmxc *rack, int id, const char *name, int multicast_limit,
                      bool by_location);

/* These two do nothing if there is no such partition.  The second first takes the GPU out of the
 * one that it is in, and with 0 leaves it in none. */
void fake_nmxc_delete(struct fake_nmxc *rack, int id);
void fake_nmxc_move(struct fake_nmxc *rack, guint64 uid, int id);

/* Drops all partitions and connections, and brings the default partition back. */
void fake_nmxc_factory_reset(struct fake_nmxc *rack, bool default_by_location);

/* NMX-C moves to that switch tray, from 0, with its partitions.  Connections end. */
void fake_nmxc_move_leader(struct fake_nmxc *rack, int leader);

/* NMX-C closes all connections, as after a restart. */
void fake_nmxc_drop_connections(struct fake_nmxc *rack);

/* As NMX-C numbers it: 1 is healthy, and 3 has no NVLink. */
void fake_nmxc_set_health(struct fake_nmxc *rack, guint64 uid, int health);

/* The tray's GPUs get new UIDs.  They inherit partitions by location; one by UID keeps the old. */
void fake_nmxc_replace_tray(struct fake_nmxc *rack, int tray);

/* Two trays change places.  Partitions by UID follow the GPUs. */
void fake_nmxc_swap_trays(struct fake_nmxc *rack, int one, int other);

/* A tray that is out is not among the GPUs that NMX-C lists, but stays in its partitions. */
void fake_nmxc_pull_tray(struct fake_nmxc *rack, int tray, bool out);

struct fake_nmxc_counts {
    int calls;
    int writes;      /* Requests to change a partition that arrived, refused or not. */
    int refusals;    /* Of those. */
    int connections; /* Those that were accepted. */
    int rude_calls;  /* Before a good Hello. */
};

struct fake_nmxc_counts fake_nmxc_counts(struct fake_nmxc *rack);

struct fake_nmxc_faults {
    bool down;  /* No switch tray takes a connection, and those that were open are dead. */
    bool hangs; /* No call is answered; the fake clock runs meanwhile. */
    bool standby_answers; /* The other switch trays greet and say "standby"; else they refuse. */
    bool bad_certificate;
    int control_plane; /* Unless 0, its state in place of 3.  With any but 7, it is not ready. */
    int controller_health; /* Unless 0, in place of 1. */
    const char *uuid;      /* It answers as this domain. */
    int grpc_status;       /* Unless 0, each call after Hello ends with this, and without a body. */
    int call_seconds;      /* What each write takes. */

    int refuses_write;    /* Unless 0, the return code of each write, which has no effect. */
    bool loses_write;     /* Says yes, and changes nothing. */
    bool write_times_out; /* Has its effect, and gives code 6. */
    int max_partitions;   /* Unless 0, in place of 72 besides the default one. */

    /* Counted from 1, from when the faults are set: all calls, or only writes.  That call loses its
     * connection, and has its effect first if 'cut_after'. */
    int cut_at;
    int cut_write_at;
    bool cut_after;

    /* Each reply to this method, such as "GetGpuInfoList", is this HTTP body instead. */
    const char *garbled_method;
    GBytes *garbled_body;
};

/* Replaces all faults.  What they point to is not copied. */
void fake_nmxc_set_faults(struct fake_nmxc *rack, struct fake_nmxc_faults faults);

/* Called before each call, on the caller's thread and with no mutex held.  'call' is "write", or
 * else the method, such as "Hello" or "GetPartitionInfoList". */
typedef void fake_nmxc_callback(struct fake_nmxc *rack, const char *call, void *data);
void fake_nmxc_before_call(struct fake_nmxc *rack, fake_nmxc_callback *callback, void *data);
