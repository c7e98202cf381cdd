/* onefabric.conf.  docs/configuration.md explains each key. */
#pragma once

#include "util/keyfile.h"

enum run_on {
    RUN_ON_HOST,
    RUN_ON_FRONTEND
};
enum activation {
    ACTIVATION_AUTO,
    ACTIVATION_MANUAL
};
enum background {
    BACKGROUND_REPAIR,
    BACKGROUND_REPORT
};

/* What 'onefabric setup' leaves on a host, where it is not root. */
#define SETUP_SETTINGS_FILE "/var/lib/one/onefabric/setup.conf"

/* A plane's own keys, and the struct that they are read into. */
struct settings_section {
    const struct key *keys;
    size_t size;

    /* Optional, and together: these fill in, and free, the members that are no keys. */
    void (*load)(void *values);
    void (*clear)(void *values);
};

/* Those of all planes, ending with NULL.  planes/list.h says where this is defined. */
extern const struct settings_section *const all_settings_sections[];

/* Where to tell of trouble that fails nothing.  Any thread may call.  With no function, it goes to
 * standard error. */
struct warning_sink {
    void (*warn)(const void *data, const char *line);
    const void *data;
};

struct settings {
    int run_on;
    int sync_timeout;
    int connect_timeout;
    char *remotes_dir;
    char *audit_dir;
    int audit_keep_days;
    int max_removal_percent;
    int boot_retries;

    char *frontends;
    char *frontend_user;
    int frontend_ssh_port;
    char *frontend_key;
    char *frontend_known_hosts;
    int hand_over;
    int election_timeout;
    char *one_auth; /* These two may be empty. */
    char *one_endpoint;

    int placement;
    int job_reserve_gpus;
    int job_reserve_tray_gpus;
    int job_reserve_after;
    int job_split_after;
    int guest_context;

    int activation;
    int service_vm_timeout;
    char *libvirt_uri;
    char *service_vm;
    char *gpu_map;

    char *busbw_floors;
    char *proof_template;
    char *all_reduce_command;
    char *multi_node_command;
    char *cordon_command, *cordoned_command, *drain_command, *uncordon_command;
    int auto_cordon;
    int drain_timeout, remedy_timeout, registration_timeout, proof_timeout;

    char *fabric_nics;

    char *clean_command; /* Or empty. */
    int clean_timeout;
    int clean_gpus;

    /* For the devices of all planes. */
    char *leaf_key;
    char *leaf_known_hosts;
    int leaf_timeout;

    char *vnet_phydev;
    char *isolating_vms;

    char *listen_address;
    int listen_port;
    char *tls_certificate, *tls_key; /* Or empty. */
    int session_timeout;
    int public_metrics;
    int background_sync;
    int sync_interval;
    int full_read_interval;
    int link_watch;
    int link_interval;
    char *ethernet_fabric;

    struct key_table *tables;     /* Of the keys above, and then of each section. */
    struct warning_sink warnings; /* No key: a job sets it, in a copy of its own. */
};
typedef struct settings settings_t;

/* The struct of one of all_settings_sections. */
const void *settings_section(const struct settings *settings,
                             const struct settings_section *section);

/* The value of a key that is a text, in any section. */
const char *settings_text(const struct settings *settings, const char *key);

/* The file that ONEFABRIC_CONF names, else the usual one. */
char *settings_file(void);

/* Whether the text, which may be NULL, has a line for that key. */
bool settings_text_sets(const char *text, const char *key);

/* The line that gives the key its present value; NULL if that is the default. */
char *settings_line(const struct settings *settings, const char *key);

/* Reads SETUP_SETTINGS_FILE and then that file.  Either may be absent, unless it was named. */
struct settings *settings_load(GError **error);
struct settings *settings_parse(const char *text, GError **error);
/* How long a hook's sync can take, in seconds. */
int settings_event_timeout(const struct settings *settings);

/* How long one transaction on a device of any plane can take, in seconds. */
int settings_device_timeout(const struct settings *settings);

void settings_free(struct settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(settings_t, settings_free)

/* A text that changes with the files that settings_load() reads. */
char *settings_digest(void);
