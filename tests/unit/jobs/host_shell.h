/* The hosts' sshd, for the one job that needs nothing but their shell.  A command runs in a real
 * shell here, with the host's state under the fake cloud's directory. */
#pragma once

/* To be called after cloud_start().  From then on no leaf answers, nor a host that is unreachable
 * or that the fake cloud does not have. */
void host_shell_start(void);

/* Where that host's HOST_STATE_DIR is. */
const char *host_shell_directory(const char *host);
