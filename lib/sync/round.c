#include "sync/round.h"

#include <unistd.h>

#include "one/hosts.h"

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
    facts_free(member->facts);
    g_clear_error(&member->unreachable);
    g_clear_error(&member->lock_error);
    g_free(member);
}

static GHashTable *
read_wiring(const struct plane_run *run, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(((const struct round *)run)->one, error);

    return hosts ? hosts_wiring(hosts) : NULL;
}

struct round *
round_new(const struct sync *sync, enum access access, struct away *away, deadline_t deadline,
          GPtrArray *report)
{
    struct round *round = g_new(struct round, 1);

    *round = (struct round){
        .run = {.settings = sync->settings,
                .targets = g_ptr_array_new(),
                .read_wiring = read_wiring,
                .away = away->devices,
                .wants_evidence = sync->wants_evidence},
        .sync = sync,
        .one = g_new(struct one, 1),
        .access = access,
        .away = away,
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

static json_t *
call_host(struct host_link *link, const char *action, json_t *arguments, deadline_t deadline,
          GError **error)
{
    struct round_host *member = G_STRUCT_MEMBER_P(link, -G_STRUCT_OFFSET(struct round_host, link));

    if (member->patience) {
        deadline = deadline_within(deadline, member->patience);
    }

    json_t *result = remote_call(member->remote, action, arguments, deadline, error);

    if (!result && deadline_passed(deadline)) {
        member->is_silent = true;
    }
    return result;
}

struct round_host *
round_add_host(struct round *round, const struct host *host, struct hook_request *request)
{
    struct round_host *member = g_new0(struct round_host, 1);

    member->target.trigger = request ? request->trigger : (struct trigger){EVENT_NONE, -1};
    member->request = request;
    member->host = host_new(host->id, host->name);
    member->host->bare_metal = host->bare_metal;
    member->lock = -1;
    member->link.call = call_host;
    if (request) {
        member->remote = g_steal_pointer(&request->remote);
        member->unreachable = g_steal_pointer(&request->unreachable);
    }
    g_ptr_array_add(round->hosts, member);
    return member;
}

deadline_t
round_host_deadline(const struct round *round, const struct round_host *member)
{
    const struct settings *settings = round->sync->settings;
    int seconds = settings->service_vm_timeout;

    if (member->patience) {
        seconds = MIN(seconds, member->patience);
    } else if (round->hosts->len > 1) {
        seconds = MIN(seconds, settings->connect_timeout);
    }
    return deadline_within(round->run.deadline, seconds);
}

void
round_drop_host(struct round *round, struct round_host *member, const GError *cause)
{
    struct finding *finding = report_add(round->report, NULL, member->host, NULL, NULL);

    finding->not_covered = true;
    finding_fail(finding, cause->message);
    g_ptr_array_remove(round->hosts, member);
}

bool
round_has_dropped(const struct finding *finding)
{
    return !finding->plane && finding->not_covered && finding->verdict == VERDICT_UNKNOWN;
}

void
round_host_disconnect(struct round_host *member, GError *cause)
{
    g_clear_pointer(&member->remote, remote_close);
    g_clear_pointer(&member->facts, facts_free);
    member->target.link = NULL;
    member->unreachable = cause;
}

bool
target_is_enforcing(const struct target *target)
{
    return target->snapshot->facts->mode == MODE_ENFORCE;
}
