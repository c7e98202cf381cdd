/* onefabric's account on a switch. */
#pragma once

/* The words that name a key after 'nv set'.  Each key has a name of its own, so that the old one
 * can stay until the new one works.  'public_key' is "TYPE BASE64". */
char *pod_account_key_words(const char *user, const char *public_key);

/* The lines of shell that let the key in, without an apply. */
char *pod_account_commands(const char *user, const char *public_key);
