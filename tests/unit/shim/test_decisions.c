/* When the gate and the hooks ask, and what they make of the answer. */
#include "shim/gate.h"
#include "shim/hook.h"
#include "unit/support.h"

#define PCI "<PCI><DOMAIN>0000</DOMAIN><BUS>18</BUS><SLOT>00</SLOT><FUNCTION>0</FUNCTION></PCI>"
#define PCI_IN_DOMAIN(domain)                                                                      \
    "<PCI><DOMAIN>" domain "</DOMAIN><BUS>01</BUS><SLOT>00</SLOT><FUNCTION>0</FUNCTION></PCI>"
#define VM_FILE(entries)                                                                           \
    "<VM><ID>7</ID><UID>2</UID><STIME>99</STIME><TEMPLATE>" entries "</TEMPLATE></VM>"
#define NEW_NIC "<NIC><ATTACH>YES</ATTACH></NIC>"
#define NEW_PCI "<PCI><ATTACH>YES</ATTACH></PCI>"

static struct {
    const char *mode;
    const char *vm_file;
    bool lacks_gate;
    bool has_grant;
    enum answer answer;
    char asked[200];
} host;

static const char *
mode(void)
{
    return host.mode;
}

static bool
has_gate(const char *remotes G_GNUC_UNUSED)
{
    return !host.lacks_gate;
}

static bool
may_run(int vm_id G_GNUC_UNUSED)
{
    return false;
}

static bool
has_grant(int vm_id G_GNUC_UNUSED)
{
    return host.has_grant;
}

static bool
read_vm(const char *path G_GNUC_UNUSED, struct outline *vm)
{
    return host.vm_file && outline_from_xml(host.vm_file, vm);
}

static enum answer
ask(const char *remotes G_GNUC_UNUSED, const char *event, int vm_id, const char *host_option,
    const char *copy, struct action_result *result)
{
    g_snprintf(host.asked, sizeof host.asked, "%s %d %s %s", event, vm_id, host_option,
               copy ? copy : "-");
    g_strlcpy(result->err, "onefabric: what the action said\n", sizeof result->err);
    return host.answer;
}

static const struct surroundings surroundings = {mode, has_gate, may_run, has_grant, read_vm, ask};
static FILE *nowhere;

static void
begin(const char *vm_file, enum answer answer)
{
    memset(&host, 0, sizeof host);
    host.mode = "enforce";
    host.vm_file = vm_file;
    host.answer = answer;
}

static int
gate(const char *script)
{
    char *argv[] = {"onefabric/gate", (char *)script, "0/7/deployment.0", "gpu1", "7", "gpu1"};

    return gate_decide(&surroundings, G_N_ELEMENTS(argv), argv, nowhere);
}

static struct hook *
hook_for(const char *entries)
{
    static struct hook hook;
    g_autofree char *xml = g_strdup_printf(
        "<VM><ID>7</ID><HISTORY_RECORDS><HISTORY><HID>3</HID></HISTORY></HISTORY_RECORDS><TEMPLATE>%s</TEMPLATE></VM>",
        entries);
    g_autofree char *input = g_base64_encode((const guchar *)xml, strlen(xml));

    hook = (struct hook){.host = &surroundings, .out = nowhere, .err = nowhere};
    assert_true(hook_begin(&hook, "vnm/dummy/pre.d/50-onefabric", input));
    return &hook;
}

TEST(gate_names_each_device_with_its_pci_domain)
{
    begin(VM_FILE(PCI_IN_DOMAIN("0008") PCI_IN_DOMAIN("0018")), ANSWER_YES);
    assert_int_equal(gate("kvm/deploy"), 0);
    assert_string_equal(host.asked,
                        "start 7 --host-name=gpu1 --copy=99/2/0008:01:00.0,0018:01:00.0,");
}

TEST(gate_lets_only_an_approved_vm_start)
{
    begin(VM_FILE(PCI), ANSWER_YES);
    assert_int_equal(gate("kvm/deploy"), 0);
    assert_string_equal(host.asked, "start 7 --host-name=gpu1 --copy=99/2/0000:18:00.0,");
    assert_int_equal(gate("kvm/restore"), 0);
    assert_string_equal(host.asked, "start 7 --host-name=gpu1 --copy=99/-1/...");

    begin(VM_FILE(PCI), ANSWER_NO);
    assert_int_equal(gate("deploy"), 1);
    begin(VM_FILE(PCI), ANSWER_NONE);
    assert_int_equal(gate("deploy"), 1);
    begin(NULL, ANSWER_NONE);
    assert_int_equal(gate("deploy"), 1);
}

TEST(a_refusal_for_want_of_an_answer_begins_with_its_point)
{
    FILE *usual = nowhere;
    char told[512] = "";

    begin(VM_FILE(PCI), ANSWER_NONE);
    nowhere = fmemopen(told, sizeof told, "w");
    gate("deploy");
    hook_pre(hook_for(NEW_PCI));
    fclose(nowhere);
    nowhere = usual;
    assert_string_equal(told, ACTION_NO_ANSWER "onefabric: what the action said\n" ACTION_NO_ANSWER
                                               "onefabric: what the action said\n");
}

TEST(gate_refuses_nothing_unless_it_enforces)
{
    begin(VM_FILE(PCI), ANSWER_NO);
    host.mode = "off";
    assert_int_equal(gate("deploy"), 0);
    assert_string_equal(host.asked, "");
    host.mode = "observe";
    assert_int_equal(gate("deploy"), 0);
    assert_contains(host.asked, "start 7");
}

TEST(vm_without_pci_is_not_asked_about)
{
    begin(VM_FILE(""), ANSWER_NO);
    assert_int_equal(hook_pre(hook_for("")), 0);
    assert_int_equal(gate("deploy"), 0);
    assert_int_equal(hook_post(hook_for("")), 0);
    assert_int_equal(hook_pre(hook_for(NEW_NIC)), 0);
    assert_int_equal(hook_clean(hook_for(""), "gpu1"), 0);
    assert_string_equal(host.asked, "");
}

TEST(hook_refuses_without_an_answer_only_if_it_is_the_last_check)
{
    begin(VM_FILE(PCI), ANSWER_NONE);
    assert_int_equal(hook_pre(hook_for(PCI)), 0);
    assert_int_equal(hook_pre(hook_for(NEW_PCI)), 1);
    assert_int_equal(hook_pre(hook_for(NEW_NIC)), 0);
    assert_int_equal(hook_post(hook_for("")), 0);
    host.has_grant = true;
    assert_int_equal(hook_pre(hook_for(NEW_NIC)), 1);
    host.lacks_gate = true;
    assert_int_equal(hook_pre(hook_for(PCI)), 1);
    assert_int_equal(hook_post(hook_for("")), 1);
}

TEST(hook_is_the_last_check_of_a_port_that_came_after_the_deploy)
{
    begin(VM_FILE(""), ANSWER_NONE);
    assert_int_equal(hook_pre(hook_for(PCI)), 1);
    begin(VM_FILE(""), ANSWER_YES);
    assert_int_equal(hook_pre(hook_for(PCI)), 0);
    /* Without that file the gate asks. */
    begin(NULL, ANSWER_NONE);
    assert_int_equal(hook_pre(hook_for(PCI)), 0);
}

TEST(clean_hook_names_its_own_host_and_never_fails)
{
    begin(VM_FILE(PCI), ANSWER_NO);
    assert_int_equal(hook_clean(hook_for(""), "gpu1"), 0);
    assert_string_equal(host.asked, "stop 7 --host-name=gpu1 -");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gate_names_each_device_with_its_pci_domain),
        cmocka_unit_test(gate_lets_only_an_approved_vm_start),
        cmocka_unit_test(a_refusal_for_want_of_an_answer_begins_with_its_point),
        cmocka_unit_test(gate_refuses_nothing_unless_it_enforces),
        cmocka_unit_test(vm_without_pci_is_not_asked_about),
        cmocka_unit_test(hook_refuses_without_an_answer_only_if_it_is_the_last_check),
        cmocka_unit_test(hook_is_the_last_check_of_a_port_that_came_after_the_deploy),
        cmocka_unit_test(clean_hook_names_its_own_host_and_never_fails),
    };

    nowhere = fopen("/dev/null", "we");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
