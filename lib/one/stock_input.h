/* The input for one run of OpenNebula's own scheduler driver: that of the round, in which no VM is
 * to be placed until it is admitted. */
#pragma once

#include "one/scheduling.h"

typedef struct stock_input stock_input_t;

struct stock_input *stock_input_new(const struct scheduling *scheduling);
void stock_input_free(struct stock_input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stock_input_t, stock_input_free)

/* Admits the VM as oned gave it. */
void stock_input_admit(struct stock_input *input, int vm_id);

/* Admits the VM, for 'host_ids' only.  It prefers the first 'ranked' of them, in their order. */
void stock_input_steer(struct stock_input *input, int vm_id, const GArray *host_ids, guint ranked);

/* Shows the VM as deployed, with the devices at 'addresses'. */
void stock_input_book(struct stock_input *input, int vm_id, int host_id, const GArray *addresses);

/* In base64.  Call it last, and once. */
char *stock_input_encode(struct stock_input *input);
