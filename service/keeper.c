#include "keeper.h"

#include <stdio.h>
#include <unistd.h>

#include "../remotes/host/actions.h"
#include "audit/audit.h"
#include "nvlsm.h"
#include "planes/nvswitch/name.h"
#include "planes/nvswitch/partitioner.h"
#include "planes/nvswitch/restore.h"
#include "shim/host.h"
#include "util/each.h"

#define PERIOD_SECONDS 5

static bool
may_write(void)
{
    g_autoptr(json_t) maintenance = session_read_state(STATE_MAINTENANCE, NULL);

    return g_str_equal(host_mode(), "enforce") && maintenance &&
           !json_is_true(json_at(maintenance, "on"));
}

/* An idle host's Fabric Manager is left in peace. */
static bool
has_something_to_keep(const struct session *session, const struct facts *facts)
{
    g_autoptr(json_t) by_hand = session_read_state(STATE_BY_HAND, NULL);

    FOR_EACH_VALUE (pci_address_t, address, session->inventory->gpus) {
        if (facts_domain_with(facts, *address)) {
            return true;
        }
    }
    return json_object_size(by_hand) > 0;
}

static bool
activate(struct session *session, const struct board *board, const struct facts *facts,
         const struct partition *partition, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *output = set_partition(session, partition->id, true, &cause);
    g_autofree char *actor = g_strdup_printf("service@%s", g_get_host_name());
    g_autofree char *device = g_strdup_printf("partition %d", partition->id);
    g_autoptr(json_t) gpus = gpu_map_to_json(&board->map, partition->modules);
    const struct domain *domain =
        facts_domain_with(facts, board->map.addresses[__builtin_ctz(partition->modules)]);

    audit_record(session->settings, actor, "change", output ? "done" : "failed",
                 &(struct finding){.plane = NVSWITCH_PLANE,
                                   .host_id = -1,
                                   .host = (char *)g_get_host_name(),
                                   .vm_id = domain ? domain->vm_id : -1,
                                   .device = device,
                                   .gpus = gpus,
                                   .found = "inactive",
                                   .wanted = "active",
                                   .detail = output ? "restored" : cause->message});
    if (!output) {
        return fail(error, ERROR_FAILED, "%s", cause->message);
    }
    printf("Partition %d restored\n", partition->id);
    return true;
}

/* Without the lock it only looks.  Returns the number of partitions to restore, or -1. */
static int
restore_once(struct session *session, GError **error)
{
    g_autoptr(facts_t) facts = session_domains(session, error);
    g_autoptr(GError) cause = NULL;

    if (!facts) {
        return -1;
    }
    if (!may_write() || !has_something_to_keep(session, facts)) {
        return 0;
    }

    g_autoptr(board_t) board = read_board(session, false, &cause);

    if (error_is(cause, ERROR_RETRY) &&
        partitioner_resume(session->service_vm, session->deadline)) {
        g_clear_error(&cause);
        board = read_board(session, false, &cause);
    }
    if (!board || board->map_problem) {
        error_set(error, ERROR_UNKNOWN, "%s", board ? board->map_problem : cause->message);
        return -1;
    }

    g_autoptr(GPtrArray) plan =
        restore_plan(board, facts, session->settings->activation == ACTIVATION_AUTO);

    FOR_EACH (struct partition, partition, plan) {
        if (session->lock_fd) {
            activate(session, board, facts, partition, cause ? NULL : &cause);
        }
    }
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return -1;
    }
    return (int)plan->len;
}

/* Somebody else may have booted the Service VM.  One that is off or boots is no failure here. */
static bool
keep_start(struct session *session, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (!session->inventory->has_bridge || !may_write() || !session_service_vm(session, NULL) ||
        virDomainIsActive(session->service_vm) != 1 || nvlsm_keep_start(session, &cause) ||
        error_is(cause, ERROR_RETRY)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool
keeper_restore(struct session *session, GError **error)
{
    session_allow(session, session->settings->sync_timeout);

    int count = -1;

    if (session_has_nvswitch(session, error) && keep_start(session, error)) {
        /* On an idle host too, so that its next VM need not wait.  An activation reports a failure.
         */
        if (may_write()) {
            renew_manager(session, MANAGER_NO_HINT, NULL);
        }
        count = restore_once(session, error);
    }
    if (count > 0) {
        /* The first look took no lock, so that hooks need not wait for it. */
        count = -1;
        if (session_lock(session, error)) {
            count = restore_once(session, error);
        }
        session_unlock(session);
    }
    if (count < 0) {
        g_prefix_error(error, "partitions are not restored: ");
    }
    return count >= 0;
}

void
keeper_watch(const struct settings *settings)
{
    g_autofree char *last_complaint = NULL;

    for (unsigned pause = PERIOD_SECONDS;; sleep(pause)) {
        struct session session = {.settings = settings};
        g_autoptr(GError) error = NULL;

        keeper_restore(&session, &error);
        session_end(&session);
        alarm(0);
        if (error && g_strcmp0(error->message, last_complaint) != 0) {
            error_report(error);
        }
        if (error_is(error, ERROR_NOT_FOUND)) {
            return;
        }
        /* Each activation that fails trains links and leaves a record. */
        pause = error_is(error, ERROR_FAILED) ? MIN(2 * pause, 600) : PERIOD_SECONDS;
        g_free(last_complaint);
        last_complaint = error ? g_strdup(error->message) : NULL;
    }
}
