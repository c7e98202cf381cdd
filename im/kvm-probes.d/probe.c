/* The monitoring probe.  Any status but 0 would put the host in ERROR and get it fenced, and a
 * hang would stop all its monitoring. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shim/action.h"
#include "shim/host.h"
#include "shim/monitor.h"

#define DEPTH_BELOW_REMOTES 4 /* im/kvm-probes.d/host/system */
#define TIMEOUT_SECONDS 10
#define QUICK_SECONDS 30

static const char *
describe_failure(const struct action_result *result)
{
    if (result->status < 0) {
        return "crashed or hung";
    }
    return result->status ? "could not run" : "printed invalid text";
}

/* A request that the agent never acted on must not cost a later pass its report. */
static bool
is_quick_pass(void)
{
    struct stat request;

    return stat(HOST_QUICK_PROBE_FILE, &request) == 0 && unlink(HOST_QUICK_PROBE_FILE) == 0 &&
           time(NULL) - request.st_mtime < QUICK_SECONDS;
}

int
main(int argc, char **argv)
{
    static struct action_result result;
    AUTO_FREE char *remotes = host_remotes(argc ? argv[0] : "", DEPTH_BELOW_REMOTES);
    AUTO_FREE char *program = shim_format("%s/onefabric/host", remotes);

    signal(SIGPIPE, SIG_IGN);
    if (is_quick_pass()) {
        /* oned keeps what it was last told. */
        return 0;
    }
    action_run((const char *[]){program, "probe", NULL}, TIMEOUT_SECONDS, false, &result);

    /* oned keeps old vectors until it is given an empty one. */
    printf("ONEFABRIC_VERSION=\"" PACKAGE_VERSION
           "\"\nONEFABRIC_MODE=\"%s\"\nONEFABRIC_GATE=\"%s\"\n"
           "NVSWITCH_PARTITION=[]\nONEFABRIC_PARTITION=[]\nONEFABRIC_PCIE_SWITCH=[]\n",
           host_mode(), host_has_gate(remotes) ? "YES" : "NO");
    if (result.status == 0 && !result.cut && monitor_text_is_valid(result.out)) {
        fputs(result.out, stdout);
    } else {
        printf(
            "ONEFABRIC_HEALTH=\"UNKNOWN\"\nONEFABRIC_HEALTH_DETAIL=\"the probe failed\"\nONEFABRIC_SERVICE_VM=\"UNKNOWN\"\nONEFABRIC_NVSWITCH_STATE=\"UNKNOWN\"\nONEFABRIC_NVSWITCH_DETAIL=\"'onefabric/host probe' in the remotes %s; run it on the host\"\n",
            describe_failure(&result));
    }
    return 0;
}
