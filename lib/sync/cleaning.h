/* Cleaning devices between tenants: recording who has them, and having their hosts run
 * clean_command once they are free.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Records whose the devices of a VM that is about to get them are.  One that cannot be recorded is
 * not attached. */
void cleaning_before_change(struct target *target, const struct settings *settings,
                            deadline_t deadline, GPtrArray *report);

/* After the planes have run: records the devices that running VMs have got unseen, and starts the
 * runs that are due.  Only a round of whole hosts reports on that, so it fails no hook. */
void cleaning_tend(struct round *round);

/* For cleaning_orders.c. */

/* Whether the site's settings have the device cleaned. */
bool cleaning_covers(const struct target *target, const struct want *want,
                     const struct settings *settings);

/* Fails if a VM has the device, or may have it by the time that a run begins. */
bool cleaning_check_idle(const struct target *target, pci_address_t device, GError **error);

/* Whether the device is a GPU, and 'survey' does not show that it has left its partition. */
bool cleaning_survey_doubts_gpu(const struct target *target, pci_address_t device,
                                const GPtrArray *survey);

struct finding *cleaning_add_finding(const struct target *target, pci_address_t device,
                                     const char *found, const char *wanted, GPtrArray *report);

/* Has the host make the change that the finding plans, and records it with 'result'.  Takes
 * 'arguments'. */
void cleaning_carry_out(const struct round *round, const struct round_host *member,
                        struct finding *finding, const char *action, json_t *arguments,
                        const char *result);
