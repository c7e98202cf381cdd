/* An InfiniBand fabric in memory: its ports' PKey tables, its subnet managers' machines, and OpenSM
 * or UFM.  Making one replaces, for the process, what is behind planes/infiniband/manager.h and
 * ufm_https.h.  Start the fake clock first.  Any thread may call anything here. */
#pragma once

#include "planes/infiniband/guid.h"

enum fake_fabric_kind {
    FAKE_OPENSM,
    FAKE_UFM,
};

/* It has one subnet manager, NAME-sm1, and a default partition in which hosts are limited.  UFM is
 * at https://NAME-ufm. */
struct fake_fabric *fake_fabric_new(const char *name, enum fake_fabric_kind kind);
void fake_fabric_free(struct fake_fabric *fabric);

/* NAME-sm2, with a copy of the first one's file.  The first whose OpenSM runs is the master. */
void fake_fabric_add_standby(struct fake_fabric *fabric);

/* Writes $ETC/onefabric/fabrics/NAME.conf, and UFM's password beside it.  'lines' are more
 * settings, or NULL; they replace those of the same key. */
void fake_fabric_write_config(struct fake_fabric *fabric, const char *lines);

/* A host's port, with its link up. */
void fake_fabric_add_port(struct fake_fabric *fabric, guid_t guid);
void fake_fabric_remove_port(struct fake_fabric *fabric, guid_t guid);
void fake_fabric_set_link(struct fake_fabric *fabric, guid_t guid, bool up);

/* Sets a counter, by perfquery's name, at one end of the port's cable.  With the GUID 0 that is the
 * cable from the hosts' switch to the spine. */
void fake_fabric_set_counter(struct fake_fabric *fabric, guid_t guid, bool at_switch,
                             const char *name, int value);

/* From the port's own table: the key with its bit of full membership, or 0. */
int fake_fabric_key(struct fake_fabric *fabric, guid_t guid, int pkey);
int fake_fabric_key_at_index0(struct fake_fabric *fabric, guid_t guid);

/* The one PKey besides the default in the port's table; 0 for none, and -1 for several. */
int fake_fabric_pkey_of(struct fake_fabric *fabric, guid_t guid);

/* Whether the two share a PKey of which one of them is a full member. */
bool fake_fabric_can_talk(struct fake_fabric *fabric, guid_t one, guid_t other);

/* An administrator adds a full member, in UFM or in each file, and has the fabric swept. */
void fake_fabric_add_member(struct fake_fabric *fabric, int pkey, guid_t guid);

/* The same to take a member out. */
void fake_fabric_remove_member(struct fake_fabric *fabric, int pkey, guid_t guid);

/* The partition file of a subnet manager, counted from 0; NULL for none.  OpenSM sees a new one
 * only after fake_fabric_reload(). */
char *fake_fabric_file(struct fake_fabric *fabric, int manager);
void fake_fabric_set_file(struct fake_fabric *fabric, int manager, const char *text);
void fake_fabric_reload(struct fake_fabric *fabric);

/* UFM's MTU limit for the PKey, in kB; 0 if it has no such PKey. */
int fake_fabric_mtu(struct fake_fabric *fabric, int pkey);

/* UFM's settings of the PKey: "mtu_limit 4, service_level 0, rate_limit 200, ip_over_ib 1".  The
 * text lasts for ever. */
const char *fake_fabric_qos(struct fake_fabric *fabric, int pkey);

/* An administrator changes them. */
void fake_fabric_set_qos(struct fake_fabric *fabric, int pkey, int mtu, int service_level,
                         double rate, bool ipoib);

/* UFM forgets all tokens. */
void fake_fabric_revoke_tokens(struct fake_fabric *fabric);

struct fake_fabric_counts {
    int calls;  /* Logins, commands and requests. */
    int writes; /* Of a file, or of UFM's partitions. */
    int tokens; /* Those that UFM takes now. */
    int traps;  /* Queries that a port has dropped for want of its M_Key. */
};

struct fake_fabric_counts fake_fabric_counts(struct fake_fabric *fabric);

#define FAKE_FABRIC_PASSWORD "pass-w0rd"
#define FAKE_FABRIC_SA_KEY "0x5a4e7c0ffee00002"

struct fake_manager_faults {
    bool down;           /* Refuses connections; its OpenSM goes on. */
    bool opensm_stopped; /* So the reload fails. */
    bool unplugged;      /* Its own port is dead. */
    bool read_only;      /* Does not take a file. */
};

struct fake_fabric_faults {
    bool down;          /* Neither UFM nor any machine can be reached. */
    bool hangs;         /* No call is answered; the fake clock runs meanwhile. */
    bool refuses_write; /* UFM answers 400, and no machine takes a file. */
    int refuses_pkey;   /* UFM answers 400 to a change of this one. */
    bool loses_write;   /* Says yes, and records nothing. */
    bool never_sweeps;  /* Records it, and changes no port. */
    int sweep_seconds;

    /* Counted from 1, from when the faults are set.  That call gets no answer, and has its effect
     * first if 'cut_after'. */
    int cut_at;
    bool cut_after;

    struct fake_manager_faults managers[2];
    bool m_keys;       /* Ports ignore queries, so only the master's copies can be had... */
    bool needs_sa_key; /* ...and those only with FAKE_FABRIC_SA_KEY. */
    const char *opensm_rejects; /* OpenSM cannot read a file that has this text in it. */

    bool uplink_down;

    bool ufm_down;
    bool telemetry_stopped;
    bool bad_certificate;
    int ufm_status;      /* UFM answers all with this, and a page that repeats the credentials. */
    bool default_full;   /* UFM has hosts as full members of the default partition... */
    bool default_untold; /* ...or does not say what they are. */
    bool lists_no_ports; /* As after a restart. */
    bool refuses_revoke;
    bool lacks_qos; /* An old release, which knows no qos_conf. */

    /* Lists are wrapped in "data", keys padded, and what is absent is 404.  Members are removed by
     * DELETE alone, and not by the action alone. */
    bool other_release;
    int token_seconds; /* The life of a new token; 0 for ten years. */
};

/* Replaces all faults.  The texts are not copied. */
void fake_fabric_set_faults(struct fake_fabric *fabric, struct fake_fabric_faults faults);

/* Called before each call, on the caller's thread and with no mutex held.  'call' is "login",
 * "read", "write", "reload", "discover", "ask" (the ports), "ask-master", or for UFM "write" or a
 * request such as "GET /resources/pkeys?guids_data=true". */
typedef void fake_fabric_callback(struct fake_fabric *fabric, const char *call, void *data);
void fake_fabric_before_call(struct fake_fabric *fabric, fake_fabric_callback *callback,
                             void *data);
