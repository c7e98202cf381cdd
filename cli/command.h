/* What the commands of 'onefabric' share. */
#pragma once

#include "model/host.h"
#include "one/client.h"
#include "util/json.h"
#include "util/settings.h"

/* The value of every option; a command names those that it takes. */
struct options {
    char **hosts;
    char **clusters;
    gboolean json;
    gboolean csv;
    gboolean dry_run;
    gboolean force;
    char *vnet;
    char *user;
    char *group; /* Empty for a bare --group. */
};

struct context {
    struct options options;
    char **arguments;
    const struct settings *settings;
    struct one *one;
    const char *actor;
};

/* Returns the exit status.  With *error set, the caller prints it and derives the status. */
typedef enum exit_status command_fn(const struct context *context, GError **error);

command_fn command_list, command_activate, command_deactivate; /* partitions.c */
command_fn command_sync, command_verify;                       /* converge.c */
command_fn command_tenant_create;                              /* tenant.c */

struct command {
    const char *name;
    const char *arguments; /* One word for each. */
    const char *options;   /* Their long names. */
    const char *summary;
    const char *example;
    command_fn *run;
};

/* Reads the options, leaving the arguments in context->arguments. */
bool options_parse(const struct command *command, char **argv, struct context *context,
                   GError **error);
void options_clear(struct context *context);

/* The hosts (struct host) that --host and --cluster name; by default all that are not offline. */
GPtrArray *select_hosts(const struct context *context, GError **error);

/* Takes 'object'. */
void print_json(json_t *object);

/* A failure outweighs an unknown. */
enum exit_status worse_status(enum exit_status a, enum exit_status b);
