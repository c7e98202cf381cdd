/* One run of setup, and its steps.  Each step makes sure of some items: it changes them, plans
 * that, or in a check fails them.  Private to lib/setup. */
#pragma once

#include "model/host.h"
#include "setup/request.h"
#include "shim/host.h"
#include "util/machine.h"

#define HOST_KEY_FILE HOST_STATE_DIR "/frontend_key"

struct site_host {
    int id;
    char *name;
    bool reached;
    char *seen_from; /* This front-end's address, by the host's word; or NULL. */
    char *keys;      /* Its public keys, one a line: the present one, and one that is to follow. */
    bool is_current; /* Its remotes are like ours. */
    bool is_held;    /* Others were named, so it keeps the remotes that it has. */
    bool is_configured;
};

struct run {
    const struct setup_request *request;
    const struct settings *settings;
    int run_on;
    GPtrArray *frontends; /* struct machine; the first is this one. */
    GPtrArray *zone;      /* The names of its servers; empty with one front-end. */
    GPtrArray *hosts;     /* struct site_host */
    json_t *items;
    GMutex mutex;
};

/* item.c.  Any thread may call. */

void item_add(struct run *run, const char *machine, const char *item, const char *result,
              const char *lines, const char *format, ...) G_GNUC_PRINTF(6, 7);
void item_fail(struct run *run, const char *machine, const char *item, const GError *error);

/* For what only the operator can do: failed in a check, and else todo. */
const char *item_needs_operator(const struct run *run);

/* Whether to make a change that is needed.  If not, it has been added as planned or failed. */
bool item_may_change(struct run *run, const char *machine, const char *item, const char *what,
                     const char *lines);

/* Adds the change as made, or as failed if there is an error.  Returns the former. */
bool item_changed(struct run *run, const char *machine, const char *item, const char *what,
                  const char *lines, const GError *error);

/* Adds the next step to the 'cause' why a change failed as root too. */
void item_explain_denial(const GError *cause, GError **error);

struct file {
    const char *item;
    const char *path; /* As location_expand() takes it. */
    const char *mode; /* If it is new.  "600" keeps its text out of the report. */
    bool optional;    /* It may be absent, and is removed rather than left empty. */
};

/* Makes sure that the file is what 'edit' makes of its text, which may be NULL.  Returns whether
 * it is so by now. */
bool item_edit(struct run *run, struct machine *machine, const struct file *file,
               char *(*edit)(const char *text, const char *argument), const char *argument);

/* The same with a given text; NULL removes it. */
bool item_put(struct run *run, struct machine *machine, const struct file *file, const char *text);

/* frontends.c */
void frontends_open(struct run *run);
bool frontends_install(struct run *run);
char *frontends_host_keys(struct run *run); /* One a line; NULL unless all are known. */

/* keys.c: the hosts' keys in the front-ends' authorized_keys. */
void keys_authorise(struct run *run);
void keys_end_approval(struct run *run); /* Of every boot, which an undo may have left. */
GPtrArray *keys_host_names(void);

/* remotes.c: lines of checksum, size and path for our files in a remotes tree. */
char *remotes_list(struct machine *machine, const char *tree, bool with_settings, GError **error);
bool remotes_install(struct run *run, struct machine *frontend);
void remotes_distribute(struct run *run);

/* oned.c */
#define RESTRICTIONS_FILE PKGDATADIR "/restrictions"
void oned_check_restrictions(struct run *run);
void oned_set_hooks(struct run *run);
void oned_hide_switches(struct run *run);

/* bridge.c */
void oned_hide_bridges(struct run *run);

/* scheduler.c.  The first returns the text with our driver, or with the stock one. */
char *scheduler_choose(const char *oned_conf, bool ours);
bool scheduler_is_in_use(struct run *run); /* Or may be. */
void scheduler_check(struct run *run);

/* account.c: the read-only account of hosts with run_on = host. */
char *account_credentials(struct run *run);
void account_tidy(struct run *run, const char *credentials);

/* hosts.c */
void hosts_each(struct run *run,
                void (*step)(struct run *, struct site_host *, struct machine *, const void *),
                const void *context);
void hosts_prepare(struct run *run);
void hosts_configure(struct run *run, const char *credentials);

/* probes.c: what only a check looks at. */
void probes_run(struct run *run);
void probes_try_programs(struct run *run); /* Also for a run that may have sent new ones. */

/* pci_lists.c */
void pci_lists_check(struct run *run);

/* release.c.  Each returns whether setup may go on with this OpenNebula. */
bool release_check(struct run *run);
bool release_judge(struct run *run, const char *version);

/* retired_keys.c.  The first keeps a copy of the present leaf key, and the second gives the paths
 * of such copies. */
bool retired_keys_add(struct run *run, const char *public_key);
GPtrArray *retired_keys_list(const struct run *run);

/* Reports each of 'targets' (struct ssh_target) that takes the key, with the 'commands' that
 * remove it.  Once all refuse it, the copy goes. */
void retired_keys_try(struct run *run, const char *path, const char *commands, GPtrArray *targets);

/* leaves.c: also the logins on the subnet managers, which take the same key. */
void leaves_set_up(struct run *run);

/* fabrics.c */
void fabrics_set_up(struct run *run);
