#include "nvlsm.h"

#include "planes/nvswitch/agent.h"
#include "util/file.h"
#include "util/text.h"

#define SCRIPT_FILE PKGDATADIR "/fabricmanager-nvlsm"

/* In the guest.  The script writes the last two, and /run is empty after each boot. */
#define GUEST_DIR "/run/onefabric-nvlsm"
#define INSTALLED_FILE GUEST_DIR "/installed"
#define FAILURE_FILE GUEST_DIR "/failure"

#define WRITE_AND_INSTALL                                                                          \
    "mkdir -p " GUEST_DIR " && printf %s \"$1\" >\"$0\" && exec sh \"$0\" install"

#define STATUS_LACKS 3

static bool
run_install(struct session *session, GError **error)
{
    g_autofree char *script = file_read_text(SCRIPT_FILE, error);

    if (!script) {
        return false;
    }

    const char *path = GUEST_DIR "/script";
    const char *command = WRITE_AND_INSTALL;
    g_autoptr(agent_result_t) result =
        agent_run(session->service_vm, (const char *[]){"sh", "-c", command, path, script, NULL},
                  session->deadline, error);

    if (!result || result->status == 0) {
        return result != NULL;
    }

    g_autofree char *said = text_one_line(result->err);

    if (result->status == STATUS_LACKS) {
        return fail(
            error, ERROR_FAILED,
            "the Service VM cannot serve this B200 or B300 board: %.600s; see 'An image for B200 and B300' in docs/service-vm.md",
            said);
    }
    return fail(
        error, ERROR_UNKNOWN,
        "the start of nvlsm could not be installed in the Service VM (status %d: %.200s); look at its syslog",
        result->status, said);
}

bool
nvlsm_install_start(struct session *session, GError **error)
{
    if (!session->inventory->has_bridge) {
        return true;
    }

    bool had_lock = session->lock_fd != 0;
    bool ok = session_service_vm(session, error) && session_lock(session, error) &&
              run_install(session, error);

    if (!had_lock) {
        session_unlock(session);
    }
    return ok;
}

static char *
read_guest_file(struct session *session, const char *path)
{
    if (!session->inventory->has_bridge || !session_service_vm(session, NULL)) {
        return NULL;
    }
    return agent_read_file(session->service_vm, path, session->deadline);
}

bool
nvlsm_keep_start(struct session *session, GError **error)
{
    g_autofree char *note = read_guest_file(session, INSTALLED_FILE);

    return note || nvlsm_install_start(session, error);
}

char *
nvlsm_read_failure(struct session *session)
{
    g_autofree char *text = read_guest_file(session, FAILURE_FILE);

    return text ? text_one_line(text) : NULL;
}
