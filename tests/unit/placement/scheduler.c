#include "unit/placement/scheduler.h"

#include "unit/support.h"

#include "one/parse.h"
#include "placement/guest_context.h"
#include "placement/repin.h"
#include "placement/schedule.h"
#include "util/text.h"

#define PINNING_DOCUMENT 7103
#define GPU_ENTRY "PCI=[VENDOR=\"10de\",CLASS=\"0302\"]\n"

static GQueue announcements = G_QUEUE_INIT; /* The XML of VMs whose state hook is due. */
static GQueue requested = G_QUEUE_INIT;
static GString *last_log;
static GMutex mutex;
static const char *refused_method;

static void
announce(struct fake_vm *vm, const char *xml)
{
    if (fake_vm_is(vm, "BOOT_FAILURE") || fake_vm_is(vm, "BOOT_UNDEPLOY_FAILURE") ||
        fake_vm_is(vm, "POWEROFF") || fake_vm_is(vm, "SAVE_MIGRATE") || fake_vm_is(vm, "RUNNING") ||
        fake_vm_is(vm, "DONE")) {
        g_mutex_lock(&mutex);
        g_queue_push_tail(&announcements, g_strdup(xml));
        g_mutex_unlock(&mutex);
    }
}

void
lose_hooks(void)
{
    g_queue_clear_full(&announcements, g_free);
}

static int
begin_listening(void)
{
    fake_oned.drivers.state_changed = announce;
    last_log = g_string_new(NULL);
    return 0;
}

int
scheduler_setup(void **state G_GNUC_UNUSED)
{
    cloud_start();
    return begin_listening();
}

int
scheduler_setup_planes(void **state G_GNUC_UNUSED)
{
    cloud_start_with_planes();
    return begin_listening();
}

int
scheduler_teardown(void **state)
{
    lose_hooks();
    g_queue_clear(&requested);
    g_string_free(g_steal_pointer(&last_log), TRUE);
    return operator_teardown(state);
}

struct placer
test_placer(void)
{
    return (struct placer){cloud.settings, cloud.one, "tester"};
}

void
run_hooks(void)
{
    const struct placer hook = test_placer();

    while (announcements.length) {
        g_autofree char *xml = g_queue_pop_head(&announcements);
        g_autoptr(xmlDoc) doc = xml_parse(xml, "VM", NULL);
        g_autoptr(vm_t) vm = one_parse_vm(xmlDocGetRootElement(doc), NULL);
        g_autoptr(GPtrArray) report = report_new();

        repin_after_change(&hook, vm, report);
        if (vm->context) {
            guest_context_refresh(&hook, vm->id, NULL);
        }
    }
}

struct fake_vm *
request(int uid, int gpus, const char *more)
{
    g_autoptr(GString) text = g_string_new("CPU=1\nMEMORY=64\n");

    for (int i = 0; i < gpus; i++) {
        g_string_append(text, GPU_ENTRY);
    }
    g_queue_push_tail(&requested, fake_vm_add(uid, g_string_append(text, more)->str));
    return g_queue_peek_tail(&requested);
}

void
act(const struct fake_vm *vm, const char *action)
{
    assert_true(fake_oned_do("one.vm.action", "si", action, vm->base.id) >= 0);
}

void
deploy(const struct fake_vm *vm, int host)
{
    assert_true(fake_oned_do("one.vm.deploy", "iibi", vm->base.id, host, false, -1) >= 0);
}

const char *
schedule_input(const char *input)
{
    const struct placer placer = test_placer();
    g_autoptr(scheduling_t) scheduling = scheduling_decode(input, NULL);
    g_autoptr(GString) kept = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    bool was_manual = fake_oned.manual_steps;

    g_string_truncate(last_log, 0);

    /* The round deploys from several threads, and the fake cloud boots one VM at a time. */
    fake_oned.manual_steps = true;

    g_autofree char *text = schedule_round(
        &placer, scheduling, &(struct stock_driver){fake_rank, NULL}, last_log, &error);

    assert_string_equal(error ? error->message : "", "");
    fake_oned.manual_steps = was_manual;
    if (!was_manual) {
        fake_oned_settle();
    }

    g_autoptr(xmlDoc) plan = xml_parse(strstr(text, "<PLAN"), "PLAN", NULL);

    assert_non_null(plan);
    XML_FOR_EACH (action, xmlDocGetRootElement(plan), "ACTION") {
        int vm = xml_int(action, "VM_ID", -1);
        int host = xml_int(action, "HOST_ID", -1);

        deploy(fake_find(FAKE_VM, vm), host);
        g_string_append_printf(kept, "%s%d:%d", kept->len ? " " : "", vm, host);
    }
    return g_intern_string(kept->str);
}

const char *
schedule(void)
{
    while (requested.length) {
        const struct fake_vm *vm = g_queue_pop_head(&requested);

        if (fake_vm_is(vm, "HOLD")) {
            act(vm, "release");
        }
    }

    g_autofree char *input = fake_scheduler_input();

    return schedule_input(input);
}

const char *
scheduler_log(void)
{
    return last_log->str;
}

const char *
message_for(const struct fake_vm *vm)
{
    g_autofree char *start = g_strdup_printf("ERROR: %d ", vm->base.id);
    const char *line = g_strrstr(last_log->str, start);
    const char *text = line ? line + strlen(start) : "";
    g_autofree char *shown = g_strndup(text, MIN(strcspn(text, "\n"), 100));

    return g_intern_string(shown);
}

const char *
describe(const struct fake_vm *vm)
{
    g_autoptr(GString) text = g_string_new(fake_vm_condition(vm));

    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        pci_address_t address = 0;

        if (!pci_parse(fake_get(entry, "ADDRESS"), &address)) {
            g_string_append(text, " ?");
        } else if (address >= CLOUD_GPU(1)) {
            g_string_append_printf(text, " g%d", (int)(address - CLOUD_GPU(0)) >> 8);
        } else {
            g_string_append_printf(text, " n%d", (int)(address - CLOUD_NIC(0)) >> 8);
            if (cloud.has_planes) {
                g_string_append_printf(text, ".%d", (int)(address & 7));
            }
        }
    }
    return g_intern_string(text->str);
}

const char *
locate(const struct fake_vm *vm)
{
    if (!fake_vm_host(vm) || fake_vm_is(vm, "PENDING")) {
        return fake_vm_condition(vm);
    }

    g_autofree char *text = g_strjoin(" ", fake_vm_host(vm)->base.name, describe(vm), NULL);

    return g_intern_string(text);
}

const char *
pinning_steps(void)
{
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (document->type == PINNING_DOCUMENT) {
            text_append_item(text, " ", fake_get(document->template, "ONEFABRIC_STEP"));
        }
    }
    return g_intern_string(text->str);
}

const char *
error_of(const struct fake_vm *vm)
{
    const char *text = fake_get(vm->user_template, "ERROR");

    return text ? text : "";
}

static enum fake_call_fault
refuse_method(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_equal(method, refused_method) ? FAKE_REFUSE : FAKE_ANSWER;
}

void
refuse(const char *method)
{
    refused_method = method;
    fake_oned.before_call = method ? refuse_method : NULL;
}

guint
count_unlisted(int host)
{
    return cloud.hosts[host]->unlisted->len;
}

const char *
short_addresses_of(int host)
{
    const char *value =
        fake_get(((struct fake_object *)fake_find(FAKE_HOST, host))->template, "PCI_SHORT_ADDRESS");

    return value ? value : "";
}
