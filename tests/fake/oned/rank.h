/* The two ends of a scheduler's driver: the input that oned writes, and OpenNebula's own driver. */
#pragma once

#include "util/deadline.h"

/* In base64, for the pending VMs.  It allows each all monitored hosts, or the one that its
 * SCHED_REQUIREMENTS names as "ID = N". */
char *fake_scheduler_input(void);

/* A 'run' for struct stock_driver.  Like 'rank', it goes by its input alone, and gives a host one
 * VM.  It knows MEMORY, the number of free PCI devices in all and of each DEVICE, a SCHED_RANK that
 * is one attribute, and a host's FULL_DATASTORE, which stands for all else that rank may refuse a
 * host for. */
char *fake_rank(const void *unused, const char *input, deadline_t deadline, GString *log,
                GError **error);
