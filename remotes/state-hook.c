/* oned's state hook, on the front-end.  It catches what passes no network hook, re-pins, and tells
 * the guest its rails.  Its input is $TEMPLATE, as the last argument or the last word of standard
 * input. */
#include <unistd.h>

#include "one/parse.h"
#include "placement/guest_context.h"
#include "placement/repin.h"
#include "planes/planes.h"
#include "shim/host.h"
#include "sync/handover.h"
#include "sync/narrate.h"
#include "sync/refusals.h"
#include "util/program.h"

static char *
read_input(int argc, char **argv)
{
    if (argc > 1) {
        return g_strdup(argv[argc - 1]);
    }

    AUTO_FREE char *input = host_read_fd(STDIN_FILENO);

    return g_strdup(input ? g_strstrip(input) : "");
}

static char *
read_xml(int argc, char **argv)
{
    g_autofree char *text = read_input(argc, argv);
    const char *last_space = strrchr(text, ' ');
    gsize length = 0;
    g_autofree char *bytes = (char *)g_base64_decode(last_space ? last_space : text, &length);

    return g_strndup(length ? bytes : "", length);
}

static struct vm *
parse_vm(const char *xml, GError **error)
{
    g_autoptr(xmlDoc) doc = xml_parse(xml, "VM", NULL);

    if (!doc) {
        error_set(
            error, ERROR_USAGE,
            "the state hook expects a VM; register it with RESOURCE=VM and ARGUMENTS=\"$TEMPLATE\"");
        return NULL;
    }
    return one_parse_vm(xmlDocGetRootElement(doc), error);
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_start();

    /* It may be out of date by now, so it only says where to look. */
    g_autofree char *xml = read_xml(argc, argv);
    g_autoptr(vm_t) vm = parse_vm(xml, &error);

    if (!vm) {
        return error_report(error);
    }
    if (!vm->has_pci && !vm_was_hot_plugged(vm)) {
        return STATUS_OK;
    }

    g_autoptr(settings_t) settings = settings_load(&error);

    if (!settings) {
        return error_report(error);
    }

    g_autoptr(one_t) one = one_open(settings->connect_timeout, &error);

    if (!one) {
        return error_report(error);
    }

    g_autofree char *actor = g_strdup_printf("hook:state@%s", g_get_host_name());
    g_autoptr(GPtrArray) report = report_new();
    const struct sync sync = {
        .settings = settings, .planes = all_planes, .one = one, .actor = actor};
    enum exit_status status = STATUS_OK;

    /* A VM that is being saved still has its devices, and is announced only for re-pinning. */
    if (vm->lcm_state != LCM_SAVE_MIGRATE) {
        status = handover_after_change(&sync, vm, xml, report);
    }

    const struct placer placer = {settings, one, actor};
    g_autoptr(GPtrArray) repinned = report_new();

    repin_after_change(&placer, vm, repinned);
    refusals_after_change(&sync, vm, repinned);
    if (status == STATUS_OK) {
        status = report_status(repinned);
    }
    g_ptr_array_extend_and_steal(report, g_steal_pointer(&repinned));
    narrate(report);
    if (vm->context && settings->guest_context && !guest_context_refresh(&placer, vm->id, &error)) {
        return error_report(error);
    }
    return (int)status;
}
