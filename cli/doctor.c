/* onefabric doctor */
#include <stdio.h>

#include "command.h"
#include "doctor/evidence.h"
#include "doctor/examine.h"
#include "doctor/findings.h"
#include "one/objects.h"
#include "print.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"

struct visit {
    struct node node;
    struct exam exam;
    struct diagnosis *diagnosis;
};

static void
visit_free(void *visit)
{
    g_free(((struct visit *)visit)->diagnosis);
    g_free(visit);
}

static void
examine(void *item, void *unused G_GNUC_UNUSED)
{
    struct visit *visit = item;

    visit->diagnosis = node_examine(&visit->node, &visit->exam);
}

static struct visit *
add_visit(GPtrArray *visits, const struct context *context, const char *name)
{
    const struct options *options = &context->options;

    g_ptr_array_add(visits,
                    g_memdup2(&(struct visit){{context->settings, name, options->local},
                                              {options->gpus, options->vm, 0, options->prove, NULL},
                                              NULL},
                              sizeof(struct visit)));
    return visits->pdata[visits->len - 1];
}

static bool
read_files(const struct context *context, GPtrArray *visits, GError **error)
{
    struct diagnosis *diagnosis =
        diagnosis_new(context->settings->busbw_floors, context->options.gpus);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);

    add_visit(visits, context, NULL)->diagnosis = diagnosis;
    for (char **path = context->arguments; *path; path++) {
        if (!scanner_read_file(scanner, *path, error)) {
            return false;
        }
    }
    diagnosis_conclude(diagnosis);
    return true;
}

/* With --vm, only that VM's host. */
static bool
add_hosts(const struct context *context, const GPtrArray *hosts, GPtrArray *visits, GError **error)
{
    int vm_id = context->options.vm;

    FOR_EACH (struct host, host, hosts) {
        int gpus = 0;

        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            gpus += vm_id >= 0 && device->vm_id == vm_id && pci_is_gpu(device->id);
        }
        if (vm_id < 0 || gpus) {
            add_visit(visits, context, host->name)->exam.vm_gpus = gpus;
        }
    }
    return visits->len || fail(error, ERROR_USAGE, "VM %d has no GPU on the selected hosts", vm_id);
}

static bool
check_options(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    bool of_oned = options->hosts || options->clusters || options->vm >= 0;
    bool of_files = context->arguments[0] != NULL;

    return (of_oned + of_files + options->local <= 1 &&
            !(of_files && (options->prove || options->bundle))) ||
           fail(error, ERROR_USAGE,
                "give either files, or --local, or hosts; --prove and --bundle need a machine");
}

static bool
examine_all(const struct context *context, GPtrArray *visits, GError **error)
{
    const char *path = context->options.bundle;
    g_autoptr(GString) bundle = g_string_new(NULL);

    if (path && visits->len > 1) {
        return fail(error, ERROR_USAGE, "a bundle is of one host; name it with --host");
    }
    ((struct visit *)visits->pdata[0])->exam.bundle = path ? bundle : NULL;
    parallel_each(visits, PARALLEL_CONNECTIONS, examine, NULL);
    return !path || file_replace_with_mode(path, bundle->str, 0600, error);
}

enum exit_status
command_doctor(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    g_autoptr(GPtrArray) visits = g_ptr_array_new_with_free_func(visit_free);
    g_autoptr(GPtrArray) hosts = NULL;
    g_autoptr(json_t) reports = json_array();
    enum exit_status status = STATUS_OK;

    if (!check_options(context, error)) {
        return STATUS_USAGE;
    }
    if (options->local) {
        add_visit(visits, context, g_get_host_name());
    } else if (!context->arguments[0] && !((hosts = select_hypervisors(context, error)) &&
                                           add_hosts(context, hosts, visits, error))) {
        return STATUS_FAILED;
    }
    if (!(visits->len ? examine_all(context, visits, error) : read_files(context, visits, error))) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct visit, visit, visits) {
        g_autofree char *repair =
            hosts ? g_strconcat("onefabric repair --host ", visit->node.name, NULL) : NULL;
        json_t *report = diagnosis_to_json(visit->diagnosis, visit->node.name, repair);

        if (!options->json) {
            fputs(json_array_size(reports) ? "\n" : "", stdout);
            diagnosis_print(report);
        }
        json_array_append_new(reports, report);
        status = worse_status(status, diagnosis_status(visit->diagnosis));
    }
    if (options->json) {
        print_json(json_pack("{s:O}", "hosts", reports));
    }
    return status;
}

void
print_doctor(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;
    const json_t *hosts = json_at(report->json, "hosts");

    for (size_t i = 0; i < json_array_size(hosts); i++) {
        if (i > 0) {
            putchar('\n');
        }
        diagnosis_print(json_array_get(hosts, i));
    }
}
