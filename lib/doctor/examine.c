#include "doctor/examine.h"

#include "doctor/evidence.h"
#include "doctor/sections.h"
#include "doctor/wired_gpus.h"
#include "one/hosts.h"
#include "util/each.h"
#include "util/text.h"

#define EXAM_SECONDS 240

struct examination {
    const struct node *node;
    const struct exam *exam;
    struct diagnosis *diagnosis;
    struct scanner *scanner;
};

/* Takes 'text'. */
static void
add(const struct examination *run, char *text)
{
    g_autofree char *taken = text;
    g_autofree char *clean = text_without_password(taken);

    scanner_read_text(run->scanner, clean);
    if (run->exam->bundle) {
        g_string_append(run->exam->bundle, clean);
    }
}

static bool
collect(const struct examination *run, enum place place, enum depth depth, GError **error)
{
    const struct settings *settings = run->node->settings;
    g_autofree char *script = section_script(run->diagnosis, settings, place, depth);
    int seconds = EXAM_SECONDS;

    if (!script) {
        return true;
    }
    if (depth == DEPTH_PROOF) {
        /* DCGM, and up to two collectives. */
        seconds += 3 * settings->proof_timeout;
    }

    g_autofree char *output = node_run(run->node, place, run->exam->vm_id, script, seconds, error);

    if (!output) {
        return false;
    }
    if (place == PLACE_GUEST) {
        add(run, section_quote_guest(script, output));
    } else {
        add(run, g_steal_pointer(&output));
    }
    return true;
}

/* Gives 'why' to each check of that place, from 'first' to 'last', that has no result. */
static void
mark_unknown(const struct examination *run, enum place place, enum check first, enum check last,
             const char *why)
{
    for (enum check check = first; check <= last; check++) {
        if (section_place(run->diagnosis, check) == place &&
            !run->diagnosis->checks[check].result) {
            add(run, section_of_line(place, check, "%s", why));
        }
    }
}

static void
examine_routes(const struct examination *run)
{
    int seconds = run->node->settings->service_vm_timeout;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) board = node_call(run->node, "partitions", NULL, seconds, &error);
    g_autoptr(json_t) audit = NULL;

    if (board) {
        audit = node_call(run->node, "audit", NULL, seconds, &error);
    }

    const char *verdict = json_text_at(audit, "verdict");
    const char *detail = error ? error->message : json_text_at(audit, "detail");

    if (json_is_true(json_at(audit, "lacks_matrix"))) {
        verdict = "none";
    } else if (!verdict) {
        /* Only a Fabric Manager that has started, and lists no partitions, is at fault. */
        verdict = board || run->diagnosis->service_starting ? "unknown" : "unanswered";
    }
    add(run, section_of_line(PLACE_SERVICE_VM, CHECK_ROUTING, "onefabric-routes %s %s", verdict,
                             detail ? detail : "no detail"));
}

static void
examine_service_vm(const struct examination *run)
{
    g_autoptr(GError) error = NULL;
    bool reached = collect(run, PLACE_SERVICE_VM, DEPTH_USUAL, &error);
    const char *state = "up";
    const char *detail = "it runs, and its agent answers";

    if (!reached) {
        state = error_is(error, ERROR_FAILED) ? "down" : "unknown";
        detail = error->message;
    }
    add(run,
        section_of_line(PLACE_HOST, CHECK_SERVICE_VM, "onefabric-service-vm %s %s", state, detail));
    if (run->diagnosis->platform == PLATFORM_PASSTHROUGH) {
        /* That VM has turned out to have the GPUs too, so more checks belong there. */
        collect(run, PLACE_SERVICE_VM, DEPTH_USUAL, NULL);
    } else if (reached) {
        examine_routes(run);
    }
}

static void
add_domain_line(const struct examination *run, enum gpu_condition condition, const char *gpu,
                const char *detail)
{
    add(run,
        section_of_line(PLACE_HOST, CHECK_DOMAIN, "onefabric-domain %s %s%s%s",
                        gpu_condition_name(condition), gpu ? gpu : "", gpu ? ": " : "", detail));
}

static void
add_words(const struct examination *run, const GPtrArray *words)
{
    g_autoptr(GArray) told = pci_set_new();
    g_autoptr(GString) well = g_string_new(NULL);

    FOR_EACH (struct gpu_word, word, words) {
        struct pci_text address = pci_format(word->address);

        if (word->host_id != run->exam->host_id) {
            continue;
        }
        pci_set_add(told, word->address);
        if (word->condition == GPU_WELL) {
            g_string_append_printf(well, "%s%s %s", well->len ? ", " : "healthy: ", address.text,
                                   word->detail);
        } else {
            add_domain_line(run, word->condition, address.text, word->detail);
        }
    }
    for (int i = 0; i < MIN(run->diagnosis->host_gpus, MAX_HOST_GPUS); i++) {
        if (!pci_set_has(told, run->diagnosis->gpu_addresses[i])) {
            add_domain_line(run, GPU_UNKNOWN, pci_format(run->diagnosis->gpu_addresses[i]).text,
                            "it has no wiring; add its row with 'onefabric wiring import'");
        }
    }
    if (well->len) {
        add_domain_line(run, GPU_WELL, NULL, well->str);
    }
}

static void
examine_domain(const struct examination *run)
{
    if (!run->exam->one) {
        add_domain_line(run, GPU_UNKNOWN, NULL,
                        "only the front-end can ask the rack; run 'onefabric doctor --host' there");
        return;
    }

    if (run->exam->gpu_words) {
        add_words(run, run->exam->gpu_words);
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(host_t) host = one_read_host(run->exam->one, run->exam->host_id, &error);

    if (!host) {
        add_domain_line(run, GPU_UNKNOWN, NULL, error->message);
        return;
    }

    g_autoptr(GPtrArray) words =
        wired_gpus_examine(run->node->settings, run->exam->one, &(GPtrArray){(void **)&host, 1});

    add_words(run, words);
}

/* It would slow a job down, and be slowed by it. */
static void
prove(const struct examination *run, enum place place)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *users = NULL;
    const char *why = "another check has failed";

    if (place == PLACE_GUEST && run->exam->vm_id < 0) {
        why = "it needs a guest with GPUs; name one with --vm";
    } else if (!diagnosis_has(run->diagnosis, SEVERITY_DEAD)) {
        users = node_gpu_users(run->node, place, run->exam->vm_id, &error);
        if (users && !*users) {
            collect(run, place, DEPTH_PROOF, &error);
        }
        why = error ? error->message : "processes are using the GPUs";
    }
    mark_unknown(run, place, CHECK_DCGM, CHECK_COLLECTIVE, why);
}

struct diagnosis *
node_examine(const struct node *node, const struct exam *exam)
{
    struct diagnosis *diagnosis = diagnosis_new(node->settings->busbw_floors, exam->gpus);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);
    const struct examination run = {node, exam, diagnosis, scanner};
    g_autofree char *inventory = section_inventory();
    g_autoptr(GError) error = NULL;
    char *output = node_run(node, PLACE_HOST, -1, inventory, EXAM_SECONDS, &error);

    if (error) {
        output = section_of_line(PLACE_HOST, CHECK_INVENTORY, "%s", error->message);
    }
    add(&run, output);
    if (diagnosis->platform == PLATFORM_SHARED) {
        examine_service_vm(&run);
    } else if (diagnosis->platform == PLATFORM_SHARED_TRAY) {
        examine_domain(&run);
    }

    enum place place = section_place(diagnosis, CHECK_LINKS);

    if (place == PLACE_GUEST && exam->vm_id >= 0) {
        add(&run, g_strdup_printf("onefabric-gpus %d\n", exam->vm_gpus));
    } else if (place == PLACE_GUEST) {
        /* Said outright, so that a bundle which has lost its guest's part stays unknown. */
        add(&run, g_strdup("onefabric-no-guest\n"));
    }
    if ((place == PLACE_HOST || (place == PLACE_GUEST && exam->vm_id >= 0)) &&
        !collect(&run, place, DEPTH_USUAL, &error)) {
        mark_unknown(&run, place, CHECK_SERVICE, CHECK_IMEX, error ? error->message : "");
    }
    if (place && exam->prove) {
        prove(&run, place);
    }
    diagnosis_conclude(diagnosis);
    return diagnosis;
}
