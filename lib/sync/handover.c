#include "sync/handover.h"

#include "one/parse.h"
#include "util/each.h"
#include "util/unix_socket.h"

#define FORMAT 1
#define FIRST_SIGN_SECONDS 1
#define SILENCE_SECONDS 2

/* What a hook and the daemon must have in common for a sync to mean the same to both. */
static json_t *
describe_site(const struct one *one)
{
    g_autofree char *file = settings_file();
    g_autofree char *user = one_user_name(one);

    return json_pack("{s:i, s:s, s:o, s:o, s:o}", "format", FORMAT, "release", PACKAGE_VERSION,
                     "settings file", json_text(file), "endpoint of oned",
                     json_text(one_endpoint(one)), "user in oned", json_text(user));
}

static json_t *
event_to_json(const struct vm_event *event)
{
    const struct vm_copy *copy = &event->copy;
    json_t *json = json_pack("{s:i, s:i, s:i, s:o, s:i}", "event", event->trigger.event, "vm",
                             event->trigger.vm_id, "host_id", event->host_id, "host_name",
                             json_text(event->host_name), "only_host_id", event->only_host_id);

    if (copy->devices) {
        json_t *devices = json_array();

        FOR_EACH_VALUE (pci_address_t, address, copy->devices) {
            json_array_append_new(devices, json_integer((json_int_t)*address));
        }
        json_object_set_new(json, "copy",
                            json_pack("{s:i, s:i, s:b, s:o}", "created", copy->created, "owner",
                                      copy->owner, "partial", copy->partial, "devices", devices));
    }
    return json;
}

/* The event points into 'json'.  Its copy's devices are the caller's to free. */
static bool
event_from_json(json_t *json, struct vm_event *event)
{
    struct vm_copy *copy = &event->copy;
    json_t *devices = json_at(json, "copy/devices");
    int kind = EVENT_NONE;

    if (json_unpack(json, "{s:i, s:i, s:i, s:i}", "event", &kind, "vm", &event->trigger.vm_id,
                    "host_id", &event->host_id, "only_host_id", &event->only_host_id) != 0 ||
        kind < EVENT_START || kind > EVENT_STOP) {
        return false;
    }
    event->trigger.event = kind;
    event->host_name = json_text_at(json, "host_name");
    if (devices) {
        copy->created = json_int_at(json, "copy/created", -1);
        copy->owner = json_int_at(json, "copy/owner", -1);
        copy->partial = json_is_true(json_at(json, "copy/partial"));
        copy->devices = pci_set_new();
    }
    for (size_t i = 0; i < json_array_size(devices); i++) {
        pci_set_add(copy->devices, (pci_address_t)json_integer_value(json_array_get(devices, i)));
    }
    return true;
}

static json_t *
await_answer(struct stream *daemon, deadline_t next_sign, deadline_t deadline)
{
    for (;;) {
        g_autofree char *line = stream_read_line(daemon, MIN(next_sign, deadline), NULL);

        if (!line) {
            return NULL;
        }
        if (*line) {
            return json_from_text(line, NULL);
        }
        next_sign = deadline_in(SILENCE_SECONDS);
    }
}

/* Takes 'subject'.  Returns whether the daemon has done the sync.  If not, it can tell by now that
 * we have left. */
static bool
ask_daemon(const struct sync *sync, const char *kind, json_t *subject, enum exit_status *status,
           GPtrArray *report)
{
    g_autoptr(json_t) taken = subject;
    g_autofree char *path = location_expand(HANDOVER_SOCKET);
    g_autoptr(stream_t) daemon = NULL;

    if (sync->settings->hand_over && !sync->host_program) {
        daemon = unix_socket_connect(path);
    }
    if (!daemon) {
        return false;
    }

    g_autoptr(json_t) request = json_pack("{s:o, s:o, s:O}", "site", describe_site(sync->one),
                                          "actor", json_text(sync->actor), kind, taken);
    g_autofree char *text = json_to_line(request);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    deadline_t first_sign = deadline_in(FIRST_SIGN_SECONDS);

    if (!daemon->class->write(daemon, line, first_sign)) {
        return false;
    }

    g_autoptr(json_t) answer =
        await_answer(daemon, first_sign, deadline_in(settings_event_timeout(sync->settings)));

    if (!json_is_integer(json_at(answer, "status"))) {
        return false;
    }
    *status = json_int_at(answer, "status", STATUS_UNKNOWN);
    report_add_from_json(report, json_at(answer, "findings"));
    return true;
}

/* The hook's caller waits no longer because the daemon has failed halfway. */
static struct sync
with_time_left(const struct sync *sync, deadline_t deadline, struct settings *settings)
{
    struct sync own = *sync;

    *settings = *sync->settings;
    settings->sync_timeout = MIN(settings->sync_timeout,
                                 MAX(deadline_seconds_left(deadline), settings->connect_timeout));
    own.settings = settings;
    return own;
}

enum exit_status
handover_sync_vm(const struct sync *sync, const struct vm_event *event, GPtrArray *report)
{
    deadline_t deadline = deadline_in(sync->settings->sync_timeout);
    enum exit_status status = STATUS_UNKNOWN;
    struct settings settings;

    if (ask_daemon(sync, "event", event_to_json(event), &status, report)) {
        return status;
    }

    struct sync own = with_time_left(sync, deadline, &settings);

    return sync_vm(&own, event, report);
}

enum exit_status
handover_after_change(const struct sync *sync, const struct vm *vm, const char *xml,
                      GPtrArray *report)
{
    enum exit_status status = STATUS_UNKNOWN;

    if (ask_daemon(sync, "changed_vm", json_text(xml), &status, report)) {
        return status;
    }
    return sync_after_change(sync, vm, report);
}

static bool
check_same_site(const json_t *theirs, const struct one *one, GError **error)
{
    g_autoptr(json_t) ours = describe_site(one);
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (ours, name, value) {
        if (!json_equal(value, json_object_get(theirs, name))) {
            return fail(
                error, ERROR_FAILED,
                "its %s is not the daemon's; restart onefabricd, with the same as the hooks have",
                name);
        }
    }
    return true;
}

static struct vm *
parse_vm(const char *xml)
{
    g_autoptr(xmlDoc) doc = xml_parse(xml ? xml : "", "VM", NULL);

    if (!doc) {
        return NULL;
    }
    return one_parse_vm(xmlDocGetRootElement(doc), NULL);
}

static json_t *
run_request(const struct sync *sync, const json_t *request, GError **error)
{
    struct vm_event event = {0};
    bool is_event = event_from_json(json_at(request, "event"), &event);
    g_autoptr(GArray) copied_devices G_GNUC_UNUSED = event.copy.devices;
    g_autoptr(vm_t) vm = parse_vm(json_text_at(request, "changed_vm"));
    g_autoptr(GPtrArray) report = report_new();
    enum exit_status status = STATUS_UNKNOWN;

    if (!sync->actor || (!is_event && !vm)) {
        error_set(error, ERROR_USAGE, "it cannot be understood");
        return NULL;
    }
    if (is_event) {
        status = sync_vm(sync, &event, report);
    } else {
        status = sync_after_change(sync, vm, report);
    }
    return json_pack("{s:i, s:o}", "status", status, "findings",
                     report_to_json_with_causes(report));
}

json_t *
handover_serve(const json_t *request, const struct plane *const *planes,
               const struct stream *caller, GError **error)
{
    g_autoptr(settings_t) settings = settings_load(error);

    if (!settings) {
        return NULL;
    }

    g_autoptr(one_t) one = one_open(settings->connect_timeout, error);

    if (!one || !check_same_site(json_at(request, "site"), one, error)) {
        return NULL;
    }
    if (unix_socket_peer_has_left(caller)) {
        error_set(error, ERROR_UNKNOWN, "the hook has stopped waiting");
        return NULL;
    }

    struct sync sync = {.settings = settings,
                        .planes = planes,
                        .one = one,
                        .actor = json_text_at(request, "actor"),
                        .caller = caller};

    return run_request(&sync, request, error);
}
