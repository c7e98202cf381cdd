#include "pod/account.h"

#include <glib.h>

char *
pod_account_key_words(const char *user, const char *public_key)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, public_key, -1);

    return g_strdup_printf("system aaa user %s ssh authorized-key k%.8s", user, digest);
}

/* The list of allowed users is strict: an account that it lacks is refused, and to begin one would
 * lock out all others. */
char *
pod_account_commands(const char *user, const char *public_key)
{
    g_autofree char *path = pod_account_key_words(user, public_key);
    g_auto(GStrv) words = g_strsplit(public_key, " ", 2);

    return g_strdup_printf(
        "nv set system aaa user %s role nvue-admin\n"
        "nv set %s type %s\n"
        "nv set %s key %s\n"
        "nv config show -o commands | grep -q 'ssh-server allow-users .' && nv set system ssh-server allow-users %s\n",
        user, path, words[0], path, words[1], user);
}
