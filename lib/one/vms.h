/* Acting on a VM. */
#pragma once

#include "model/vm.h"
#include "one/pool.h"

/* 'action' is one of those of one.vm.action. */
bool one_vm_action(struct one *one, int vm_id, const char *action, GError **error);

/* To be repeated until the VM is gone, since oned refuses it between two states. */
void one_vm_try_terminate(struct one *one, const struct vm *vm);

/* Has oned take a failed boot for a good one. */
bool one_vm_recover(struct one *one, int vm_id, GError **error);

/* Has oned try a failed boot again. */
bool one_vm_retry(struct one *one, int vm_id, GError **error);

/* Sets the ERROR that its owner is shown; "" clears it. */
bool one_set_vm_error(struct one *one, int vm_id, const char *message, GError **error);

/* The same for any attribute of its user template. */
bool one_set_vm_attribute(struct one *one, int vm_id, const char *name, const char *value,
                          GError **error);

/* Merges names and values into its CONTEXT.  No value may need quoting. */
bool one_merge_context(struct one *one, int vm_id, GHashTable *values, GError **error);

/* The attributes in 'extra' replace the template's.  Returns the id of the new VM, or -1. */
int one_instantiate_on_hold(struct one *one, int template_id, const char *name, const char *extra,
                            GError **error);
bool one_vm_deploy(struct one *one, int vm_id, int host_id, GError **error);

/* Carries out an ACTION of a scheduler's plan that deploys a VM, as oned would. */
bool one_vm_deploy_planned(struct one *one, const xmlNode *action, GError **error);

/* Makes a deployed VM pending again.  What it has written to its disks is lost. */
bool one_vm_recreate(struct one *one, int vm_id, GError **error);

/* Every VM that is not done and can be read (struct vm), with its last history record. */
GPtrArray *one_read_vms(struct one *one, GError **error);
GPtrArray *one_read_vms_of(struct one *one, int owner, GError **error);

/* Every VM of 'owner' that is not done (struct vm), with only its id, name, owner and state. */
GPtrArray *one_list_vms(struct one *one, int owner, GError **error);

/* Fails if the set of ids 'listed' lacks a VM that is still on one of 'hosts' (struct host), which
 * were read before the list. */
bool one_check_all_listed(struct one *one, const GPtrArray *hosts, GHashTable *listed,
                          GError **error);

/* one_list_vms() of all owners, with that check. */
GPtrArray *one_list_all_vms(struct one *one, const GPtrArray *hosts, GError **error);
