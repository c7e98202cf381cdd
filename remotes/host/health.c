/* The doctor's cheapest checks, for the probe. */
#include <stdio.h>

#include "actions.h"
#include "doctor/evidence.h"
#include "doctor/sections.h"
#include "planes/nvswitch/agent.h"
#include "util/each.h"
#include "util/process.h"

#define GLANCE_SECONDS 3
#define KNOWN_GLANCE "health"

/* Less than a period of the daemon, so that each period renews it. */
#define RENEW_SECONDS 20

/* 'script' may be NULL. */
static void
collect_here(struct scanner *scanner, const char *script, deadline_t deadline)
{
    g_autoptr(stream_t) shell = NULL;
    const char *output = "";

    if (script) {
        shell = process_start((const char *[]){"sh", "-c", script, NULL}, NULL);
    }
    if (shell && stream_finish(shell, NULL, deadline, NULL) && shell->status == 0) {
        output = shell->out->str;
    }
    scanner_read_text(scanner, output);
}

/* What the script prints there, now or less than 'max_age' seconds ago. */
static char *
glance_at_service_vm(struct session *session, const char *script, int max_age, deadline_t deadline,
                     GError **error)
{
    if (!session_service_vm(session, error)) {
        return NULL;
    }

    struct known known = session_known(session);
    char *recalled = known_fresh(&known, KNOWN_GLANCE, max_age);

    if (recalled) {
        return recalled;
    }

    gint64 began = clock_monotonic();
    g_autoptr(agent_result_t) result =
        agent_run(session->service_vm, (const char *[]){"sh", "-c", script, NULL}, deadline, error);

    if (result && result->status == 0) {
        known_store(&known, KNOWN_GLANCE, began, result->out);
    } else {
        known_forget(&known);
    }
    return result ? g_steal_pointer(&result->out) : NULL;
}

void
health_renew(struct session *session)
{
    g_autoptr(diagnosis_t) diagnosis = diagnosis_new("", 0);

    /* It must not make the action late. */
    if (deadline_seconds_left(session->deadline) <= 2 * GLANCE_SECONDS) {
        return;
    }
    diagnosis->platform = PLATFORM_SHARED;
    FOR_EACH (struct pci_device, device, session->inventory->devices) {
        if (!diagnosis->model) {
            diagnosis->model = model_of_id(device->id);
        }
    }

    g_autofree char *script =
        section_script(diagnosis, session->settings, PLACE_SERVICE_VM, DEPTH_GLANCE);

    g_free(glance_at_service_vm(session, script, RENEW_SECONDS, deadline_in(GLANCE_SECONDS), NULL));
}

static void
collect_in_service_vm(struct session *session, struct scanner *scanner, const char *script,
                      bool may_recall, deadline_t deadline)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *output =
        glance_at_service_vm(session, script, may_recall ? KNOWN_SECONDS : 0, deadline, &error);

    if (error_is(error, ERROR_FAILED)) {
        g_autofree char *down = section_of_line(PLACE_HOST, CHECK_SERVICE_VM,
                                                "onefabric-service-vm down %s", error->message);

        scanner_read_text(scanner, down);
    } else {
        scanner_read_text(scanner, output ? output : "");
    }
}

static const char *
health_name(const struct diagnosis *diagnosis, const char *fault, bool answered)
{
    if (diagnosis->platform == PLATFORM_NO_SWITCH) {
        return "NONE";
    }
    if (diagnosis_has(diagnosis, SEVERITY_DEAD) && !diagnosis->service_starting) {
        return "DEAD";
    }
    if (fault) {
        return "FAULT";
    }
    /* Only the rack and the guests know more. */
    if (diagnosis->platform == PLATFORM_SHARED_TRAY) {
        return "NONE";
    }
    return answered ? "OK" : "UNKNOWN";
}

struct diagnosis *
health_glance(struct session *session, bool may_recall)
{
    /* A glance that may recall can be followed by one that does not, and must leave it time. */
    deadline_t deadline =
        may_recall ? deadline_within(session->deadline, GLANCE_SECONDS) : session->deadline;
    struct diagnosis *diagnosis = diagnosis_new("", 0);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);
    g_autofree char *inventory = section_inventory();

    collect_here(scanner, inventory, deadline);

    bool shared = diagnosis->platform == PLATFORM_SHARED;
    g_autofree char *script = section_script(diagnosis, session->settings,
                                             shared ? PLACE_SERVICE_VM : PLACE_HOST, DEPTH_GLANCE);

    if (shared && !deadline_passed(deadline)) {
        collect_in_service_vm(session, scanner, script, may_recall, deadline);
    } else {
        collect_here(scanner, shared ? NULL : script, deadline);
    }
    return diagnosis;
}

void
print_health(struct diagnosis *diagnosis, const GError *no_board)
{
    bool shared = diagnosis->platform == PLATFORM_SHARED;

    if (shared && error_is(no_board, ERROR_FAILED)) {
        g_strlcpy(diagnosis->no_answer, no_board->message, sizeof diagnosis->no_answer);
    }

    enum check witness = diagnosis->platform == PLATFORM_TRAY ? CHECK_REGISTRATION : CHECK_SERVICE;
    bool answered = diagnosis->checks[witness].result == RESULT_PASS && !(shared && no_board);

    diagnosis_conclude(diagnosis);

    g_autofree char *summary = NULL;

    if (diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        summary = diagnosis_summary(diagnosis);
    }
    print_attribute("ONEFABRIC_HEALTH", health_name(diagnosis, summary, answered));
    print_attribute("ONEFABRIC_HEALTH_DETAIL", summary ? summary : "no fault is seen");
    /* While the Service VM is down, oned keeps the last one. */
    if (diagnosis_has_bridge(diagnosis) && *diagnosis->packages[PACKAGE_FABRIC_MANAGER].number) {
        print_attribute("ONEFABRIC_GUEST_DRIVER",
                        diagnosis->packages[PACKAGE_FABRIC_MANAGER].number);
    }
}
