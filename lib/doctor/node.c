#include "doctor/node.h"

#include "doctor/sections.h"
#include "remote/remote.h"
#include "util/machine.h"
#include "util/text.h"

#define HOST_PROGRAM PKGLIBEXECDIR "/remotes/onefabric/host"

static char *
run_in_real_shell(const struct node *node, const char *script, int seconds, GError **error)
{
    g_autoptr(machine_t) machine = NULL;

    if (node->local) {
        machine = machine_here();
    } else {
        machine = machine_open(node->name, node->settings->connect_timeout, error);
    }
    if (!machine) {
        return NULL;
    }
    machine->seconds = seconds;
    return machine_run(machine, error, NULL, script, NULL);
}

static const struct node_shell *shell = &(const struct node_shell){run_in_real_shell};

void
node_use_shell(const struct node_shell *replacement)
{
    shell = replacement;
}

json_t *
node_call(const struct node *node, const char *action, json_t *arguments, int seconds,
          GError **error)
{
    g_autoptr(json_t) taken = arguments;
    deadline_t deadline = deadline_in(seconds + node->settings->connect_timeout);
    g_autoptr(remote_t) remote = NULL;

    if (node->local) {
        remote = remote_open_here(HOST_PROGRAM, error);
    } else {
        remote = remote_open(node->name, node->settings, deadline, error);
    }
    if (!remote) {
        return NULL;
    }
    return remote_call(remote, action, g_steal_pointer(&taken), deadline, error);
}

static const char *
explain_failure(const json_t *result)
{
    const char *output = json_text_at(result, "output");
    const char *error_output = json_text_at(result, "error_output");

    if (json_is_true(json_at(result, "timed_out"))) {
        return "it ran out of time";
    }
    if (error_output && *error_output) {
        return error_output;
    }
    return output && *output ? output : "it failed without a word";
}

static char *
run_in_vm(const struct node *node, int vm_id, const char *script, int seconds, GError **error)
{
    g_autoptr(json_t) result =
        node_call(node, "run",
                  json_pack("{s:s, s:i, s:i}", "command", script, "seconds", seconds, "vm", vm_id),
                  seconds, error);
    const char *output = json_text_at(result, "output");

    if (!result) {
        return NULL;
    }
    if (json_int_at(result, "status", -1) != 0 || !output) {
        error_set(error, ERROR_FAILED, "%.600s", explain_failure(result));
        return NULL;
    }
    return g_strdup(output);
}

char *
node_run(const struct node *node, enum place place, int vm_id, const char *script, int seconds,
         GError **error)
{
    if (place == PLACE_HOST) {
        return shell->run(node, script, seconds, error);
    }
    return run_in_vm(node, place == PLACE_GUEST ? vm_id : -1, script, seconds, error);
}

bool
node_run_step(const struct node *node, const struct remedy_step *step, GError **error)
{
    g_autofree char *body = g_strconcat(TOOLS_ENVIRONMENT, step->command, NULL);
    g_autofree char *quoted = g_shell_quote(body);
    bool needs_sudo = step->as_root && step->place == PLACE_HOST;
    g_autofree char *script =
        g_strconcat(needs_sudo ? "$([ \"$(id -u)\" = 0 ] || echo sudo -n) " : "", "sh -c ", quoted,
                    " </dev/null >&2", NULL);
    g_autofree char *output =
        node_run(node, step->place, -1, script, node->settings->remedy_timeout, error);

    return output != NULL;
}

char *
node_gpu_users(const struct node *node, enum place place, int vm_id, GError **error)
{
    /* Without the driver nothing can be using them. */
    g_autofree char *output = node_run(
        node, place, vm_id,
        TOOLS_ENVIRONMENT
        "[ ! -e /proc/driver/nvidia/version ] || { said=$(timeout -s KILL 30 nvidia-smi --query-compute-apps=pid --format=csv,noheader 2>&1) && echo \"$said\" || { echo \"nvidia-smi: $said\" >&2; exit 1; }; }",
        40, error);

    return output ? text_one_line(output) : NULL;
}
