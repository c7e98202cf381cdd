/* The VM in which a shared host's GPUs are proved.  It is known by its name, so that one which a
 * killed repair has left is found again. */
#pragma once

#include "repair/control.h"

/* The id of the template that the settings name, or -1. */
int proof_vm_template(const struct node_control *control, GError **error);

/* Returns its id once its guest agent answers, or -1. */
int proof_vm_start(const struct node_control *control, GError **error);

/* Ends each that there is, and waits until its devices are free. */
bool proof_vm_remove(const struct node_control *control, GError **error);
