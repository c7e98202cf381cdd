#include "doctor/node.h"

#include "doctor/evidence.h"
#include "doctor/sections.h"
#include "remote/remote.h"
#include "util/machine.h"
#include "util/text.h"

#define EXAM_SECONDS 240
#define HOST_PROGRAM PKGLIBEXECDIR "/remotes/onefabric/host"

json_t *
node_call(const struct node *node, const char *action, json_t *arguments, int seconds,
          GError **error)
{
    g_autoptr(json_t) taken = arguments;
    deadline_t deadline = deadline_in(seconds + node->settings->connect_timeout);
    g_autoptr(remote_t) remote = node->local
                                     ? remote_open_here(HOST_PROGRAM, error)
                                     : remote_open(node->name, node->settings, deadline, error);

    return remote ? remote_call(remote, action, g_steal_pointer(&taken), deadline, error) : NULL;
}

static char *
run_in_vm(const struct node *node, int vm_id, const char *script, int seconds, GError **error)
{
    g_autoptr(json_t) result =
        node_call(node, "run",
                  json_pack("{s:s, s:i, s:i}", "command", script, "seconds", seconds, "vm", vm_id),
                  seconds, error);
    const char *output = json_text_at(result, "output");
    const char *said = json_text_at(result, "error_output");

    if (result && (json_int_at(result, "status", -1) != 0 || !output)) {
        error_set(error, ERROR_FAILED, "%.600s",
                  json_is_true(json_at(result, "timed_out")) ? "it ran out of time"
                  : said && *said                            ? said
                  : output && *output                        ? output
                                                             : "it failed without a word");
        return NULL;
    }
    return g_strdup(output);
}

char *
node_run(const struct node *node, enum place place, int vm_id, const char *script, int seconds,
         GError **error)
{
    if (place != PLACE_HOST) {
        return run_in_vm(node, place == PLACE_GUEST ? vm_id : -1, script, seconds, error);
    }

    g_autoptr(machine_t) machine =
        node->local ? machine_here()
                    : machine_open(node->name, node->settings->connect_timeout, error);

    if (!machine) {
        return NULL;
    }
    machine->seconds = seconds;
    return machine_run(machine, error, NULL, script, NULL);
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

struct visit_state {
    const struct node *node;
    const struct exam *exam;
    struct diagnosis *diagnosis;
    struct scanner *scanner;
};

/* Takes 'text'. */
static void
add(const struct visit_state *visit, char *text)
{
    g_autofree char *taken = text;
    g_autofree char *clean = text_without_password(taken);

    scanner_read_text(visit->scanner, clean);
    if (visit->exam->bundle) {
        g_string_append(visit->exam->bundle, clean);
    }
}

static bool
collect(const struct visit_state *visit, enum place place, enum depth depth, GError **error)
{
    const struct settings *settings = visit->node->settings;
    g_autofree char *script = section_script(visit->diagnosis, settings, place, depth);
    g_autofree char *output =
        script ? node_run(visit->node, place, visit->exam->vm_id, script,
                          depth == DEPTH_PROOF ? 3 * settings->proof_timeout + EXAM_SECONDS
                                               : EXAM_SECONDS,
                          error)
               : NULL;

    if (output) {
        add(visit, place == PLACE_GUEST ? section_quote_guest(script, output) : g_strdup(output));
    }
    return output || !script;
}

static void
excuse(const struct visit_state *visit, enum place place, enum check first, enum check last,
       const char *why)
{
    for (enum check check = first; check <= last; check++) {
        if (section_place(visit->diagnosis->platform, check) == place &&
            !visit->diagnosis->checks[check].result) {
            add(visit, section_of_line(place, check, "%s", why));
        }
    }
}

static void
examine_routes(const struct visit_state *visit)
{
    int seconds = visit->node->settings->service_vm_timeout;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) board = node_call(visit->node, "partitions", NULL, seconds, &error);
    g_autoptr(json_t) audit = board ? node_call(visit->node, "audit", NULL, seconds, &error) : NULL;
    const char *verdict = json_text_at(audit, "verdict");
    const char *detail = json_text_at(audit, "detail");

    add(visit, section_of_line(PLACE_SERVICE_VM, CHECK_ROUTING, "onefabric-routes %s %s",
                               verdict                                       ? verdict
                               : board || visit->diagnosis->service_starting ? "unknown"
                                                                             : "unanswered",
                               error    ? error->message
                               : detail ? detail
                                        : "no detail"));
}

static void
examine_service_vm(const struct visit_state *visit)
{
    g_autoptr(GError) error = NULL;
    bool reached = collect(visit, PLACE_SERVICE_VM, DEPTH_USUAL, &error);

    add(visit, section_of_line(PLACE_HOST, CHECK_SERVICE_VM, "onefabric-service-vm %s %s",
                               reached                         ? "up"
                               : error_is(error, ERROR_FAILED) ? "down"
                                                               : "unknown",
                               reached ? "it runs, and its agent answers" : error->message));
    if (visit->diagnosis->platform == PLATFORM_PASSTHROUGH) {
        collect(visit, PLACE_SERVICE_VM, DEPTH_USUAL, NULL);
    } else if (reached) {
        examine_routes(visit);
    }
}

/* It would slow a job down, and be slowed by it. */
static void
prove(const struct visit_state *visit, enum place place)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *users = NULL;
    const char *why = "another check has failed";

    if (place == PLACE_GUEST && visit->exam->vm_id < 0) {
        why = "it needs a guest with GPUs; name one with --vm";
    } else if (!diagnosis_has(visit->diagnosis, SEVERITY_DEAD)) {
        users = node_gpu_users(visit->node, place, visit->exam->vm_id, &error);
        if (users && !*users) {
            collect(visit, place, DEPTH_PROOF, &error);
        }
        why = error ? error->message : "processes are using the GPUs";
    }
    excuse(visit, place, CHECK_DCGM, CHECK_COLLECTIVE, why);
}

struct diagnosis *
node_examine(const struct node *node, const struct exam *exam)
{
    struct diagnosis *diagnosis = diagnosis_new(node->settings->busbw_floors, exam->gpus);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);
    const struct visit_state visit = {node, exam, diagnosis, scanner};
    g_autofree char *inventory = section_inventory();
    g_autoptr(GError) error = NULL;
    char *output = node_run(node, PLACE_HOST, -1, inventory, EXAM_SECONDS, &error);

    add(&visit,
        error ? section_of_line(PLACE_HOST, CHECK_INVENTORY, "%s", error->message) : output);
    if (diagnosis->platform == PLATFORM_SHARED) {
        examine_service_vm(&visit);
    }

    enum place place = section_place(diagnosis->platform, CHECK_LINKS);

    if (place == PLACE_GUEST && exam->vm_id >= 0) {
        add(&visit, g_strdup_printf("onefabric-gpus %d\n", exam->vm_gpus));
    }
    if ((place == PLACE_HOST || (place == PLACE_GUEST && exam->vm_id >= 0)) &&
        !collect(&visit, place, DEPTH_USUAL, &error)) {
        excuse(&visit, place, CHECK_SERVICE, CHECK_IMEX, error ? error->message : "");
    }
    if (place && exam->prove) {
        prove(&visit, place);
    }
    diagnosis_conclude(diagnosis);
    return diagnosis;
}
