#include "repair/record.h"

#include <unistd.h>

#include "audit/audit.h"
#include "model/catalog.h"
#include "util/file.h"
#include "util/location.h"

char *
record_command(const struct node_control *control, const char *options)
{
    if (!control->one) {
        return g_strconcat("onefabric repair --local", options, NULL);
    }
    return g_strconcat("onefabric repair --host ", control->node.name, options, NULL);
}

int
record_lock(const struct node_control *control, GError **error)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path =
        g_strdup_printf("%s/repair-%d.lock", directory, MAX(control->host_id, 0));
    g_autoptr(GError) cause = NULL;
    int lock = file_lock(path, deadline_in(1), &cause);

    if (error_is(cause, ERROR_FAILED)) {
        g_prefix_error(&cause, "a repair of it may still be running, and must end first: ");
    }
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return lock;
}

bool
record_read(const struct node_control *control, struct repair_record *record, enum cordon *cordon,
            GError **error)
{
    if (!control->class->read_cordon(control, cordon, error) ||
        !control->class->read_record(control, record, error)) {
        return false;
    }

    /* Whoever has lifted the cordon since wants the machine in service. */
    if (!record->open || *cordon == CORDON_NONE) {
        record->was_cordoned = *cordon != CORDON_NONE;
    }
    return true;
}

bool
record_read_to_repair(const struct node_control *control, struct repair_record *record,
                      GError **error)
{
    enum cordon cordon = CORDON_NONE;

    if (!record_read(control, record, &cordon, error)) {
        return false;
    }
    if (cordon == CORDON_OFFLINE) {
        return fail(error, ERROR_FAILED, "it is offline; run 'onehost disable %d' first",
                    control->host_id);
    }

    /* The operator asks anew, and may have fixed something. */
    if (record->failed) {
        record->tried = 0;
    }
    return true;
}

bool
record_write(const struct node_control *control, struct repair_record *record, const char *event,
             const char *cause, GError **error)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autofree char *time = g_date_time_format(now, "%F %R UTC");
    g_autofree char *command = record_command(control, "");

    /* It is read long afterwards, so it speaks of that time and not of the present. */
    record->open = true;
    g_snprintf(record->reason, sizeof record->reason,
               "%s at %s (%.400s); '%s' goes on, and with --abort gives up", event, time, cause,
               command);
    return control->class->write_record(control, record, error);
}

bool
record_open(const struct node_control *control, struct repair_record *record, const char *event,
            const char *cause, GError **error)
{
    return record_write(control, record, event, cause, error) &&
           control->class->cordon(control, record->reason, error);
}

void
record_audit(const struct node_control *control, const char *actor, const char *result,
             const char *detail)
{
    audit_record(control->node.settings, actor, "repair", result,
                 &(struct finding){.plane = catalog_gpu_plane(),
                                   .host_id = control->host_id,
                                   .host = (char *)control->node.name,
                                   .vm_id = -1,
                                   .detail = (char *)detail});
}

bool
record_cordon_dead(const struct node_control *control, const char *actor, const char *cause,
                   GError **error)
{
    int lock = record_lock(control, error);

    if (lock < 0) {
        return false;
    }

    struct repair_record record = {.failed = true};
    bool ok = record_open(control, &record, "auto_cordon disabled it", cause, error);

    close(lock);
    record_audit(control, actor, ok ? "cordoned" : "failed", cause);
    return ok;
}

static bool
drop_if_overruled(const struct node_control *control, const char *actor, GError **error)
{
    struct repair_record record = {0};
    enum cordon cordon = CORDON_NONE;

    if (!record_read(control, &record, &cordon, error)) {
        return false;
    }
    if (!record.failed || cordon != CORDON_NONE) {
        return true;
    }
    if (!control->class->write_record(control, &(struct repair_record){0}, error)) {
        return false;
    }
    record_audit(control, actor, "aborted", "someone has put it back in service, without proof");
    return true;
}

bool
record_drop_if_overruled(const struct node_control *control, const char *actor, GError **error)
{
    int lock = record_lock(control, error);

    if (lock < 0) {
        return false;
    }

    bool ok = drop_if_overruled(control, actor, error);

    close(lock);
    return ok;
}
