#include "placement/narrowing.h"

#include "one/hosts.h"
#include "remote/remote.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"

/* A pass of the host's probes may have to wait for one that is under way. */
#define LIST_SECONDS 35
#define SETTLE_SECONDS 20
#define POLL_MS 200

/* The agent reports every ten minutes by itself.  What is missing after that is really gone. */
#define GONE_SECONDS 900

int
narrowing_lock(int host_id, deadline_t deadline, GError **error)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path = g_strdup_printf("%s/placement-%d.lock", directory, host_id);

    return file_lock(path, deadline, error);
}

bool
narrowing_is_met(const struct placer *placer, const struct host *host, const GPtrArray *requests,
                 const GPtrArray *wanted)
{
    g_autoptr(offer_t) offer = offer_new(host, &(struct terms){.settings = placer->settings}, -1);
    struct choice choice;

    if (!choice_first_fit(offer, &(struct vm_needs){.requests = requests}, &choice)) {
        return false;
    }
    for (guint i = 0; i < choice.count; i++) {
        if (choice.slots[i]->device->address != ((struct request *)wanted->pdata[i])->address) {
            return false;
        }
    }
    return true;
}

static bool
read_again(const struct placer *placer, struct host **host, GError **error)
{
    struct host *now = one_read_host(placer->one, (*host)->id, error);

    if (now) {
        host_free(*host);
        *host = now;
    }
    return now != NULL;
}

static bool
ask_for_list(const struct placer *placer, const struct host *host, GError **error)
{
    deadline_t deadline = deadline_in(placer->settings->connect_timeout);
    g_autoptr(remote_t) remote = remote_open(host->name, placer->settings, deadline, error);
    g_autoptr(json_t) result = NULL;

    if (remote) {
        result = remote_call(remote, "report-devices", NULL, deadline, error);
    }
    return result != NULL;
}

/* A device of another kind stays, for the VMs that oned deploys itself. */
static bool
is_in_the_way(const struct host_device *device, const GPtrArray *requests, const GPtrArray *wanted)
{
    if (requests_find(wanted, device->address)) {
        return false;
    }
    FOR_EACH (struct request, request, requests) {
        if (request_fits(request, device->address, device->id)) {
            return true;
        }
    }
    return false;
}

bool
narrowing_begin(const struct placer *placer, struct host **host, const char *of_cluster,
                const GPtrArray *requests, const GPtrArray *wanted, GError **error)
{
    g_autoptr(GArray) allowed = g_array_new(FALSE, FALSE, sizeof(struct host_device));
    g_autoptr(GString) to = g_string_new(NULL);

    /* The note has the held ones too, since a VM may end meanwhile. */
    FOR_EACH_VALUE (struct host_device, device, (*host)->devices) {
        if (!host_allows_device(*host, of_cluster, device)) {
            continue;
        }
        g_array_append_val(allowed, *device);
        if (!is_in_the_way(device, requests, wanted)) {
            text_append_item(to, ",", device->short_address);
        }
    }
    if (!to->len) {
        return fail(error, ERROR_FAILED, "its PCI_SHORT_ADDRESS names none of the chosen devices");
    }

    const struct narrowing_note note = {to->str, host_own_addresses(*host), 0};

    if (!one_store_narrowing(placer->one, (*host)->id, to->str, &note, allowed, error) ||
        !ask_for_list(placer, *host, error)) {
        return false;
    }

    deadline_t deadline = deadline_in(LIST_SECONDS);

    do {
        if (!read_again(placer, host, error)) {
            return false;
        }
        if (narrowing_is_met(placer, *host, requests, wanted)) {
            return true;
        }
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_RETRY, "its monitoring did not report within %d s; see monitor.log",
                LIST_SECONDS);
}

static bool
widen(const struct placer *placer, struct host **host, GError **error)
{
    struct narrowing_note note = (*host)->narrowing;

    if (!note.to) {
        return true;
    }
    if (!host_is_narrowed(*host) && g_strcmp0((*host)->short_addresses, note.former) != 0) {
        /* The note's devices are those of the operator's former value. */
        return one_forget_narrowing(placer->one, (*host)->id, error) &&
               ask_for_list(placer, *host, error) && read_again(placer, host, error);
    }
    /* After the clock was set back the wait begins anew, or it would last until that time. */
    if (!note.widened || note.widened > clock_seconds() || host_is_narrowed(*host)) {
        note.widened = (int)clock_seconds();
        if (!one_store_narrowing(placer->one, (*host)->id, note.former, &note, NULL, error) ||
            !read_again(placer, host, error)) {
            return false;
        }
    }
    if (!host_has_hidden_device(*host) || (*host)->stale) {
        /* An agent that starts again reports by itself. */
        return true;
    }
    return ask_for_list(placer, *host, error);
}

bool
narrowing_end(const struct placer *placer, int host_id, GError **error)
{
    g_autoptr(host_t) host = one_read_host(placer->one, host_id, error);

    return host && widen(placer, &host, error);
}

static gint64
seconds_since_widening(const struct host *host)
{
    return clock_seconds() - host->narrowing.widened;
}

bool
narrowing_settle(const struct placer *placer, struct host **host, deadline_t deadline,
                 GError **error)
{
    if (!(*host)->narrowing.to) {
        return true;
    }
    if (!widen(placer, host, error)) {
        return false;
    }

    /* A host that has had its time holds up no later round for long. */
    deadline = deadline_within(deadline,
                               seconds_since_widening(*host) < SETTLE_SECONDS ? SETTLE_SECONDS : 2);
    while (host_has_hidden_device(*host) && !(*host)->stale && deadline_pause(deadline, POLL_MS)) {
        if (!read_again(placer, host, error)) {
            return false;
        }
    }
    if (host_has_hidden_device(*host) &&
        ((*host)->stale || seconds_since_widening(*host) < GONE_SECONDS)) {
        return fail(
            error, ERROR_UNKNOWN,
            "oned does not list all its free PCI devices again until its monitoring reports");
    }
    return one_forget_narrowing(placer->one, (*host)->id, error) && read_again(placer, host, error);
}
