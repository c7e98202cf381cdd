#include "planes/nvswitch/manager.h"

#include "planes/nvswitch/matrix.h"
#include "util/text.h"

#define UNIT "nvidia-fabricmanager"

/* It saves reading the journal again.  /run is empty after each boot of the guest. */
#define SOUND_FILE "/run/onefabric-switches-set-up"

/* What the appliance's boot manager logs as it starts the daemon. */
#define BOOT_MANAGER "one-fm-boot-manager"
#define STARTED_AFRESH "in normal mode"
#define STARTED_TO_RESUME "in --restart mode"

#define QUESTION_SECONDS 20

static bool
order(virDomain *domain, const char *const *argv, deadline_t deadline, GError **error)
{
    g_autoptr(agent_result_t) result = agent_run(domain, argv, deadline, error);

    if (result && result->status != 0) {
        g_autofree char *command = g_strjoinv(" ", (char **)argv);
        g_autofree char *said = text_one_line(result->err);

        return fail(error, ERROR_UNKNOWN,
                    "'%s' ended with status %d in the Service VM (%.200s); look at its syslog",
                    command, result->status, said);
    }
    return result != NULL;
}

static void
note_sound(virDomain *domain, deadline_t deadline)
{
    order(domain, (const char *[]){"touch", SOUND_FILE, NULL}, deadline, NULL);
}

static bool
check_journal(virDomain *domain, bool has_listed, bool *stale, deadline_t deadline, GError **error)
{
    g_autoptr(agent_result_t) journal = agent_run(
        domain, (const char *[]){"journalctl", "-b", "-t", BOOT_MANAGER, "-o", "cat", NULL},
        deadline, error);

    if (!journal) {
        return false;
    }
    if (journal->status == AGENT_KILLED) {
        return fail(error, ERROR_UNKNOWN,
                    "journalctl did not end in time in the Service VM; look at its console");
    }

    bool is_sound = strstr(journal->out, STARTED_AFRESH) != NULL;

    if (!is_sound && strstr(journal->out, STARTED_TO_RESUME)) {
        /* The journal may have lost its beginning, and a route may carry somebody's job. */
        g_autoptr(agent_result_t) audit =
            agent_run(domain, (const char *[]){"nvswitch-audit", NULL}, deadline, error);

        if (!audit) {
            return false;
        }
        is_sound = matrix_has_route(audit->out);
        *stale = !is_sound;
    }
    if (is_sound || (has_listed && !*stale)) {
        note_sound(domain, deadline);
    }
    return true;
}

bool
manager_is_known_sound(virDomain *domain, deadline_t deadline)
{
    g_autofree char *note = agent_read_file(domain, SOUND_FILE, deadline);

    return note != NULL;
}

bool
manager_check_stale(virDomain *domain, enum manager_hint hint, bool *stale, deadline_t deadline,
                    GError **error)
{
    *stale = false;
    if (manager_is_known_sound(domain, deadline)) {
        return true;
    }
    if (hint != MANAGER_JUST_BOOTED) {
        return check_journal(domain, hint == MANAGER_HAS_LISTED, stale, deadline, error);
    }

    g_autoptr(agent_result_t) saved = agent_run(
        domain, (const char *[]){"test", "-s", MANAGER_SAVED_FILE, NULL}, deadline, error);

    *stale = saved && saved->status == 0;
    return saved != NULL;
}

/* The file goes first, so that no start by anyone else can resume.  Wherever this is cut, the next
 * check still finds it stale. */
bool
manager_start_afresh(virDomain *domain, deadline_t deadline, GError **error)
{
    if (!order(domain, (const char *[]){"truncate", "-s", "0", MANAGER_SAVED_FILE, NULL}, deadline,
               error) ||
        !order(domain, (const char *[]){"systemctl", "stop", UNIT, NULL}, deadline, error) ||
        !order(domain, (const char *[]){"systemctl", "start", "--no-block", UNIT, NULL}, deadline,
               error)) {
        return false;
    }
    note_sound(domain, deadline);
    return true;
}

bool
manager_start(virDomain *domain, deadline_t deadline)
{
    return order(domain, (const char *[]){"systemctl", "start", "--no-block", UNIT, NULL},
                 deadline_within(deadline, QUESTION_SECONDS), NULL);
}

bool
manager_is_coming(virDomain *domain, deadline_t deadline)
{
    g_autoptr(agent_result_t) unit = agent_run(
        domain, (const char *[]){"systemctl", "show", "-p", "ActiveState", "-p", "Job", UNIT, NULL},
        deadline_within(deadline, QUESTION_SECONDS), NULL);

    /* Early in a boot the unit is inactive, with a job that waits for its turn. */
    return unit && g_regex_match_simple("^(ActiveState=activ|Job=[1-9])", unit->out,
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}
