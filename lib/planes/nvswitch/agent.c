#include "planes/nvswitch/agent.h"

#include <libvirt/libvirt-qemu.h>
#include <libvirt/virterror.h>

#include "util/text.h"

#define REQUEST_SECONDS 5
#define MAX_STREAM_BYTES 524288
#define MAX_FILE_BYTES 4096

/* The agent cannot kill what it started, and some megabytes of output break its channel until the
 * domain restarts.  So the guest bounds both.  Descriptor 4 carries the exit status past the two
 * pipes. */
static const char bounded_script[] =
    "seconds=$1 drain=$2; shift 2; exec 5>&1\n"
    "cut() { head -c " G_STRINGIFY(
        MAX_STREAM_BYTES) "; $drain >/dev/null; }\n"
                          "status=$({ { { timeout -s KILL \"$seconds\" \"$@\" </dev/null 3>&- 4>&- 5>&-; echo $? >&4; }"
                          " 2>&1 >&3 | cut >&2; } 3>&1 | cut >&5; } 4>&1)\n"
                          "exit \"${status:-1}\"\n";

void
agent_result_free(struct agent_result *result)
{
    if (result) {
        g_free(result->out);
        g_free(result->err);
        g_free(result);
    }
}

static char *
describe(virDomain *domain)
{
    const char *name = virDomainGetName(domain);

    return g_strconcat(text_matches("one-\\d+", name) ? "the VM " : "the Service VM ", name, NULL);
}

static void
explain_failure(virDomain *domain, GError **error)
{
    int code = virGetLastErrorCode();
    g_autofree char *cause = g_strdup(virGetLastErrorMessage());
    g_autofree char *name = describe(domain);

    if (code == VIR_ERR_OPERATION_INVALID || code == VIR_ERR_NO_DOMAIN) {
        error_set(error, ERROR_FAILED, "%s is not running; start or resume it with virsh", name);
    } else if (strstr(cause, "not connected")) {
        error_set(error, ERROR_RETRY, "the guest agent of %s has not started; wait for it to boot",
                  name);
    } else {
        error_set(error, ERROR_UNKNOWN, "%s does not answer (%s); look at its console", name,
                  cause);
    }
}

/* Takes 'arguments'. */
static json_t *
ask(virDomain *domain, const char *command, json_t *arguments, deadline_t deadline, GError **error)
{
    g_autoptr(json_t) request = json_pack("{s:s, s:o}", "execute", command, "arguments", arguments);
    g_autofree char *line = json_to_line(request);
    int seconds = deadline_seconds_left(deadline_within(deadline, REQUEST_SECONDS));
    g_autofree char *text = virDomainQemuAgentCommand(domain, line, seconds, 0);

    if (!text) {
        explain_failure(domain, error);
        return NULL;
    }
    return json_from_text(text, error);
}

static char *
decode_stream(const json_t *status, const char *name, bool *cut)
{
    const char *encoded = json_text_at(status, name);
    gsize length = 0;
    g_autofree char *bytes = (char *)g_base64_decode(encoded ? encoded : "", &length);

    *cut |= length >= MAX_STREAM_BYTES;
    return length ? g_utf8_make_valid(bytes, (gssize)length) : g_strdup("");
}

struct agent_result *
agent_parse_status(const json_t *status)
{
    if (!json_is_true(json_at(status, "exited"))) {
        return NULL;
    }

    struct agent_result *result = g_new0(struct agent_result, 1);

    result->out = decode_stream(status, "out-data", &result->cut);
    result->err = decode_stream(status, "err-data", &result->cut);
    result->status = json_int_at(status, "exitcode", -1);
    return result;
}

static struct agent_result *
run(virDomain *domain, const char *const *argv, int seconds, bool drain, deadline_t deadline,
    GError **error)
{
    json_t *words = json_pack("[sssos]", "-c", bounded_script, "onefabric",
                              json_sprintf("%d", seconds), drain ? "cat" : ":");

    for (const char *const *word = argv; *word; word++) {
        json_array_append_new(words, json_text(*word));
    }

    g_autoptr(json_t) started =
        ask(domain, "guest-exec",
            json_pack("{s:s, s:o, s:b}", "path", "/bin/sh", "arg", words, "capture-output", true),
            deadline, error);

    if (!started) {
        return NULL;
    }
    for (int pause = 4; deadline_pause(deadline, pause); pause = MIN(pause + pause / 4, 200)) {
        g_autoptr(json_t) status =
            ask(domain, "guest-exec-status",
                json_pack("{s:i}", "pid", json_int_at(started, "return/pid", -1)), deadline, error);
        struct agent_result *result = agent_parse_status(json_at(status, "return"));

        if (result || !status) {
            return result;
        }
    }
    error_set(error, ERROR_UNKNOWN,
              "%s did not end in time in the Service VM %s; look at Fabric Manager's log there",
              argv[0], virDomainGetName(domain));
    return NULL;
}

struct agent_result *
agent_run(virDomain *domain, const char *const *argv, deadline_t deadline, GError **error)
{
    return run(domain, argv, deadline_seconds_left(deadline), false, deadline, error);
}

struct agent_result *
agent_run_shell(virDomain *domain, const char *command, int seconds, deadline_t deadline,
                GError **error)
{
    return run(domain, (const char *[]){"sh", "-c", command, NULL}, seconds, true, deadline, error);
}

char *
agent_read_file(virDomain *domain, const char *path, deadline_t deadline)
{
    g_autoptr(json_t) opened =
        ask(domain, "guest-file-open", json_pack("{s:s}", "path", path), deadline, NULL);
    json_t *handle = json_at(opened, "return");

    if (!json_is_integer(handle)) {
        return NULL;
    }

    g_autoptr(json_t) piece =
        ask(domain, "guest-file-read",
            json_pack("{s:O, s:i}", "handle", handle, "count", MAX_FILE_BYTES), deadline, NULL);

    json_decref(
        ask(domain, "guest-file-close", json_pack("{s:O}", "handle", handle), deadline, NULL));
    if (!json_is_true(json_at(piece, "return/eof"))) {
        return NULL;
    }
    return text_from_base64(json_text_at(piece, "return/buf-b64"));
}
