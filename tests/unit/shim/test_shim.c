/* What the static programs read and print. */
#include "shim/monitor.h"
#include "shim/outline.h"
#include "unit/support.h"

TEST(every_captured_hook_input_is_read)
{
    const struct {
        const char *name;
        struct {
            int vm_id, host_id, datastore_id;
            bool has_pci, pci_hot_plug, nic_hot_plug;
        } outline;
    } cases[] = {
        {"pre.deploy", {28, 0, 0, true, false, false}},
        {"post.deploy", {28, 0, 0, true, false, false}},
        {"pre.attach-nic", {28, 0, 0, true, false, true}},
        {"clean.detach-nic", {28, 0, 0, true, false, true}},
        {"pre.attach-pci-nic", {28, 0, 0, true, true, false}},
        {"post.attach-pci-nic", {28, 0, 0, true, true, false}},
        {"clean.detach-pci-nic", {28, 0, 0, true, true, false}},
        {"clean.poweroff", {28, 0, 0, true, false, false}},
        {"clean.migrate-source", {28, 1, 0, true, false, false}},
        {"pre.migrate-destination", {28, 1, 0, true, false, false}},
        {"clean.undeploy-after-migration", {28, 1, 0, true, false, false}},
        {"post.live-migrate-destination", {29, 1, 0, false, false, false}},
        {"clean.live-migrate-source", {29, 1, 0, false, false, false}},
        {"pre.four-pci-nics", {58, 0, 0, true, false, false}},
        {"pre.plain-pci-only", {59, 0, 0, false, false, false}},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char path[200];
        struct outline outline;

        g_snprintf(path, sizeof path, "opennebula/vnm/%s.b64", cases[i].name);

        g_autofree char *text = sample(path);

        assert_true(outline_from_base64(text, &outline));
        assert_int_equal(outline.vm_id, cases[i].outline.vm_id);
        assert_int_equal(outline.host_id, cases[i].outline.host_id);
        assert_int_equal(outline.datastore_id, cases[i].outline.datastore_id);
        assert_int_equal(outline.has_pci, cases[i].outline.has_pci);
        assert_int_equal(outline.pci_hot_plug, cases[i].outline.pci_hot_plug);
        assert_int_equal(outline.nic_hot_plug, cases[i].outline.nic_hot_plug);
    }
}

TEST(the_gate_sees_the_devices_in_vm_xml_and_no_cut_copy_passes_for_whole)
{
    g_autofree char *xml = sample("opennebula/kvm/vm.xml");
    struct outline outline;

    assert_true(outline_from_xml(xml, &outline));
    assert_int_equal(outline.vm_id, 28);
    assert_true(outline.has_pci);

    size_t whole = strlen(g_strchomp(xml));
    size_t stride = g_getenv("EVERY_CALL") ? 1 : 13;

    /* A copy that lacks only its last tags is the likeliest to pass. */
    for (size_t length = whole; length-- > 0;) {
        if (whole - length < 100 || length % stride == 0) {
            xml[length] = '\0';
            assert_false(outline_from_xml(xml, &outline));
        }
    }
}

TEST(a_tenants_text_neither_adds_nor_hides_a_device)
{
    struct outline outline;

    assert_true(outline_from_xml(
        "<VM><ID>5</ID><TEMPLATE><CONTEXT><A><![CDATA[</A></CONTEXT><PCI>]]></A><PCI/></CONTEXT></TEMPLATE><USER_TEMPLATE><ID>9</ID><PCI><ATTACH>YES</ATTACH></PCI></USER_TEMPLATE></VM>",
        &outline));
    assert_int_equal(outline.vm_id, 5);
    assert_false(outline.has_pci);
    assert_false(outline_from_xml("<VM><ID>5</ID><TEMPLATE></TEMPLATE></VM><PCI/></TEMPLATE></VM>",
                                  &outline));
    assert_false(
        outline_from_xml("<VM><ID>5</ID><TEMPLATE><A></B><PCI/></TEMPLATE></VM>", &outline));

    g_autofree char *name = g_strnfill(5000, 'N');
    g_autofree char *deep =
        g_strdup_printf("<VM><ID>5</ID><TEMPLATE><%s><A/></%s><PCI/></TEMPLATE></VM>", name, name);

    assert_true(outline_from_xml(deep, &outline));
    assert_true(outline.has_pci);
}

TEST(only_whole_lines_of_our_own_reach_monitoring)
{
    const char *wrong[] = {"",
                           "\n",
                           "ONEFABRIC_A=\"x\"",
                           "ONEFABRIC_A=\"x\"\nstray\n",
                           "ONEFABRIC_A=\"]]>\"\n",
                           "ONEFABRIC_A=\"x\\\"\n",
                           "SPX_NIC=[]\n",
                           "NVSWITCH_PARTITION=[A=\"1\",]\n",
                           "NVSWITCH_PARTITION=[A=\"1\"\n",
                           "ONEFABRIC_A=\"\xc3\xa9\"\n"};

    assert_true(monitor_text_is_valid(
        "ONEFABRIC_A=\"it's up\"\nNVSWITCH_PARTITION=[A=\"1\",B=\"0000:c3:00.0\"]\nNVSWITCH_PARTITION=[]\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        assert_false(monitor_text_is_valid(wrong[i]));
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_captured_hook_input_is_read),
        cmocka_unit_test(the_gate_sees_the_devices_in_vm_xml_and_no_cut_copy_passes_for_whole),
        cmocka_unit_test(a_tenants_text_neither_adds_nor_hides_a_device),
        cmocka_unit_test(only_whole_lines_of_our_own_reach_monitoring),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
