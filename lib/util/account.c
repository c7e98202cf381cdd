#include "util/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/location.h"

bool
account_become_oneadmin(bool keep_root, GError **error)
{
    g_autofree char *directory = location_expand("$VAR");
    struct stat info;
    uid_t uid = geteuid() == 0 && stat(directory, &info) == 0 ? info.st_uid : geteuid();
    const struct passwd *account = getpwuid(uid);

    if (!account) {
        return fail(error, ERROR_FAILED, "user %u has no account on this machine", uid);
    }
    g_setenv("HOME", account->pw_dir, TRUE);
    g_setenv("USER", account->pw_name, TRUE);
    return uid == geteuid() ||
           (initgroups(account->pw_name, account->pw_gid) == 0 && setgid(account->pw_gid) == 0 &&
            setresuid(uid, uid, keep_root ? 0 : uid) == 0 && chdir("/") == 0) ||
           fail(error, ERROR_FAILED, "cannot become %s: %s", account->pw_name, g_strerror(errno));
}
