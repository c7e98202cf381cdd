#include "sync/round.h"

#include <unistd.h>

static void
round_host_free(void *pointer)
{
    struct round_host *member = pointer;

    if (member->lock >= 0) {
        close(member->lock);
    }
    remote_close(member->remote);
    g_clear_pointer(&member->target.wants, g_ptr_array_unref);
    snapshot_free(member->target.snapshot);
    host_free(member->host);
    g_clear_error(&member->unreachable);
    g_free(member);
}

struct round *
round_new(const struct sync *sync, enum access access, deadline_t deadline, GPtrArray *report)
{
    struct round *round = g_new(struct round, 1);

    *round = (struct round){
        .run = {.settings = sync->settings,
                .targets = g_ptr_array_new(),
                .away = sync->away_devices,
                .wants_evidence = sync->wants_evidence},
        .sync = sync,
        .one = g_new(struct one, 1),
        .access = access,
        .hosts = g_ptr_array_new_with_free_func(round_host_free),
        .report = report,
    };
    round_set_deadline(round, deadline);
    return round;
}

void
round_free(struct round *round)
{
    if (round) {
        g_ptr_array_unref(round->run.targets);
        g_ptr_array_unref(round->hosts);
        g_clear_pointer(&round->tenants, g_ptr_array_unref);
        g_clear_pointer(&round->maintenance, g_ptr_array_unref);
        g_free(round->one);
        g_free(round);
    }
}

void
round_set_deadline(struct round *round, deadline_t deadline)
{
    round->run.deadline = deadline;
    *round->one = one_until(round->sync->one, deadline);
}

int
round_extra_seconds(const struct round *round)
{
    const struct settings *settings = round->sync->settings;

    return settings_device_timeout(settings) + settings->connect_timeout;
}

void
round_add_host(struct round *round, const struct host *host, struct hook_request *request)
{
    struct round_host *member = g_new0(struct round_host, 1);

    member->target.trigger = request ? request->trigger : (struct trigger){EVENT_NONE, -1};
    member->request = request;
    member->host = host_new(host->id, host->name);
    member->host->bare_metal = host->bare_metal;
    member->lock = -1;
    g_ptr_array_add(round->hosts, member);
}

void
round_drop_host(struct round *round, struct round_host *member, const GError *cause)
{
    struct finding *finding = report_add(round->report, NULL, member->host, NULL, NULL);

    finding->not_covered = true;
    finding_fail(finding, cause->message);
    g_ptr_array_remove(round->hosts, member);
}

void
round_host_disconnect(struct round_host *member, GError *cause)
{
    g_clear_pointer(&member->remote, remote_close);
    member->target.link = NULL;
    member->unreachable = cause;
}

bool
target_is_enforcing(const struct target *target)
{
    return target->snapshot->facts->mode == MODE_ENFORCE;
}
