/* What the commands of 'onefabric' share. */
#pragma once

#include "tenant/change.h"

/* The value of every option; a command names those that it takes. */
struct options {
    char **hosts;
    char **clusters;
    gboolean json;
    gboolean csv;
    gboolean dry_run;
    gboolean force;
    gboolean yes;
    gboolean from_hosts;
    int vm;      /* -1 if not given. */
    int timeout; /* 0 if not given. */
    char *from;
    char *fit, *bundle;
    gboolean local, prove, stop_vms;
    int gpus, parallel; /* 0 if not given. */
    gboolean check, undo, replace, templates, bare_metal;
    char *planes, *membership, *mtu, *pkey, *description, *max_gpus;
    char **accepted_keys;
    char **leaves; /* A single one is also 'leaf'. */
    char *run_on, *rotate, *vrf;
    char *tenant, *leaf, *port, *reason;
    char *actor, *action, *device, *before, *after, *result, *since, *until, *at;
    char *vnet;
    char *user;
    char *group; /* Empty for a bare --group. */
};

struct context {
    struct options options;
    char **arguments;
    const struct settings *settings;
    struct one *one;
    GError *no_oned; /* Why 'one' is NULL, for a command that can do without. */
    const char *actor;
};

/* Returns the exit status.  With *error set, the caller prints it and derives the status. */
typedef enum exit_status command_fn(const struct context *context, GError **error);

/* partitions.c */
command_fn command_list, command_activate, command_deactivate, command_audit, command_exec;
command_fn command_gpumap;               /* gpumap.c */
command_fn command_status;               /* status.c */
command_fn command_sync, command_verify; /* converge.c */

/* tenant.c */
command_fn command_tenant_create, command_tenant_update, command_tenant_suspend,
    command_tenant_resume, command_tenant_delete, command_tenant_assign, command_tenant_release;

/* tenant_view.c */
command_fn command_tenant_list, command_tenant_show;

command_fn command_capacity; /* capacity.c */
command_fn command_doctor;   /* doctor.c */

/* repair.c.  With auto_cordon, the second disables the hosts whose probe calls them dead. */
command_fn command_repair;
void cordon_dead_hosts(const struct context *context, const GPtrArray *hosts, GPtrArray *report);

command_fn command_log;   /* log.c */
command_fn command_setup; /* setup.c */
command_fn command_adopt; /* adopt.c */

/* wiring.c */
command_fn command_wiring_import, command_wiring_export, command_wiring_discover,
    command_wiring_remove, command_wiring_approve;

/* maintenance.c */
command_fn command_maintenance_start, command_maintenance_end, command_maintenance_list;

struct command {
    const char *name;
    const char *arguments; /* One word for each; in brackets if the only one may be left out, and
                              with "..." repeated. */
    const char *options;   /* Their long names; with a "+" if repeats add up. */
    const char *summary;
    const char *example;
    command_fn *run;
};

/* Reads the options, leaving the arguments in context->arguments. */
bool options_parse(const struct command *command, char **argv, struct context *context,
                   GError **error);
void options_clear(struct context *context);

/* For all planes, and without the cloud's wiring. */
struct sync command_sync_of(const struct context *context);

/* Every host (struct host). */
GPtrArray *read_all_hosts(const struct context *context, GError **error);

/* The addresses that --leaf names; without one, or with 'also_wired', those that 'hosts' are wired
 * to. */
GPtrArray *select_leaves(const struct context *context, const GPtrArray *hosts, bool also_wired,
                         GError **error);

/* True with --yes; else asks "This ..." on a terminal. */
bool operator_agrees(const struct context *context, const char *deed);
bool can_ask_operator(const struct context *context);

/* A last line for people, left out with --json and --csv. */
void print_summary(const struct context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The hosts (struct host) that --host and --cluster name; by default all that are bare metal or not
 * offline. */
GPtrArray *select_hosts(const struct context *context, GError **error);
GPtrArray *select_hypervisors(const struct context *context, GError **error);

/* The same for all of OpenNebula's hosts, which are read already. */
bool narrow_hosts(const struct context *context, GPtrArray *hosts, GError **error);

/* The same, but offline hosts are selected too. */
bool narrow_all_hosts(const struct context *context, GPtrArray *hosts, GError **error);

/* Only those with PCI devices or wiring; the first gives no bare metal. */
GPtrArray *select_fabric_hosts(const struct context *context, GError **error);
bool keep_fabric_hosts(GPtrArray *hosts, GError **error);

/* As a table, as CSV, or as the member 'name' of a JSON object. */
void print_rows(const struct context *context, const char *name, json_t *rows,
                const char *const *columns);

/* Takes 'object'. */
void print_json(json_t *object);

/* A failure outweighs an unknown. */
enum exit_status worse_status(enum exit_status a, enum exit_status b);
