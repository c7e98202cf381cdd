/* The VM in which a shared host's GPUs are proved.  It is known by its name, so that one which a
 * killed repair has left is found again. */
#pragma once

#include "repair/control.h"

/* Returns its id once its guest agent answers, or -1. */
int proof_vm_start(const struct node_control *control, int gpus, GError **error);

/* Ends each that there is, and waits until its devices are free. */
bool proof_vm_remove(const struct node_control *control, GError **error);
