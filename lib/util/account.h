/* Running as OpenNebula's own account: the owner of its var directory. */
#pragma once

#include "util/error.h"

/* If we are root, becomes that account, with its HOME and USER.  With 'keep_root', a program that
 * process_start_privileged() starts is root again. */
bool account_become_oneadmin(bool keep_root, GError **error);
