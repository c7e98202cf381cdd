/* The oned client, on what a real OpenNebula 7.4 sent. */
#include "one/client.h"
#include "one/endpoint.h"
#include "one/parse.h"
#include "one/xmlrpc.h"
#include "unit/support.h"

static xmlDoc *
sample_object(const char *name, const char *root)
{
    char path[200];

    g_snprintf(path, sizeof path, "opennebula/objects/%s.xml", name);

    g_autofree char *text = sample(path);

    return xml_parse(text, root, NULL);
}

static struct vm *
sample_vm(const char *name)
{
    g_autoptr(xmlDoc) doc = sample_object(name, "VM");

    return one_parse_vm(xmlDocGetRootElement(doc), NULL);
}

TEST(replies_and_refusals_are_told_apart)
{
    const struct {
        const char *name;
        int code;
        const char *text;
    } cases[] = {
        {"system.version", -1, "7.4.0"},
        {"document.allocate", -1, "0"},
        {"host.info", -1, "<NAME>gpu01</NAME>"},
        {"error.not-found", ERROR_NOT_FOUND, "Error getting host [999]"},
        {"error.authentication", ERROR_FAILED, "ONE_AUTH"},
        {"error.not-authorized", ERROR_FAILED, "Not authorized"},
        {"fault.wrong-type", ERROR_UNKNOWN, "fault -501"},
        {"fault.no-such-method", ERROR_UNKNOWN, "fault -506"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char path[200];

        g_snprintf(path, sizeof path, "opennebula/rpc/%s.response.xml", cases[i].name);

        g_autofree char *body = sample(path);
        g_autoptr(GError) error = NULL;
        g_autofree char *text = one_decode_reply(body, &error);

        assert_int_equal(error ? error->code : -1, cases[i].code);
        assert_contains(error ? error->message : text, cases[i].text);
    }
}

static char *
reply_with(const char *text)
{
    return g_strconcat(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><methodResponse><params><param><value><array><data><value><boolean>1</boolean></value><value><string>",
        text,
        "</string></value><value><i4>0</i4></value></data></array></value></param></params></methodResponse>",
        NULL);
}

TEST(a_large_reply_and_an_emoji_are_read)
{
    g_autofree char *filler = g_strnfill(12000000, 'x');
    g_autofree char *escaped = g_strconcat("&lt;VM&gt;&lt;NAME&gt;\xf0\x9f\x9a\x80", filler,
                                           "&lt;/NAME&gt;&lt;ID&gt;7&lt;/ID&gt;&lt;/VM&gt;", NULL);
    g_autofree char *body = reply_with(escaped);
    g_autofree char *text = one_decode_reply(body, NULL);
    g_autoptr(xmlDoc) doc = xml_parse(text, "VM", NULL);

    assert_int_equal(xml_int(xmlDocGetRootElement(doc), "ID", -1), 7);
}

TEST(a_reply_cut_anywhere_is_unknown)
{
    g_autofree char *body = reply_with("7.4.0");

    for (size_t length = strlen(body); length-- > 0;) {
        g_autoptr(GError) error = NULL;

        body[length] = '\0';
        assert_null(one_decode_reply(body, &error));
        assert_true(error_is(error, ERROR_UNKNOWN));
    }
}

static void
note_id(const xmlNode *node, void *ids)
{
    g_string_append_printf(ids, "%d ", xml_int(node, "ID", -1));
}

TEST(members_are_visited_only_if_the_document_is_whole)
{
    g_autofree char *filler = g_strnfill(2000, 'x');
    g_autofree char *text = g_strconcat("<VM_POOL> <VM><ID>1</ID><VM><ID>9</ID></VM></VM><VM/>",
                                        "<VM><A>", filler, "</A><ID>2</ID></VM></VM_POOL>", NULL);
    g_autoptr(GString) ids = g_string_new(NULL);

    assert_true(xml_visit("<VM_POOL/>", "VM_POOL", note_id, ids, NULL));
    assert_true(xml_visit(text, "VM_POOL", note_id, ids, NULL));
    assert_false(xml_visit(text, "VM", note_id, ids, NULL));
    assert_false(xml_visit("<VM_POOL><VM/></VM_POOL><VM/>", "VM_POOL", note_id, ids, NULL));
    for (size_t length = strlen(text); length-- > 0;) {
        text[length] = '\0';
        assert_false(xml_visit(text, "VM_POOL", note_id, ids, NULL));
    }
    assert_string_equal(ids->str, "1 -1 2 ");
}

TEST(a_document_with_entities_or_another_root_is_refused)
{
    assert_null(xml_parse("<!DOCTYPE VM [<!ENTITY a 'b'>]><VM>&a;</VM>", "VM", NULL));
    assert_null(xml_parse("<VM_POOL/>", "VM", NULL));
    assert_null(xml_parse("<VM><ID>1</ID>", "VM", NULL));
}

TEST(a_host_has_holders_and_wiring)
{
    g_autoptr(xmlDoc) doc = sample_object("host", "HOST");
    g_autoptr(host_t) host = one_parse_host(xmlDocGetRootElement(doc), NULL);
    const struct wire *wire = wiring_find(host->wires, AT(0xce));

    assert_int_equal(host->devices->len, 20);
    assert_int_equal(host->wires->len, 8);
    assert_int_equal(host_find_device(host, AT(0xc3))->vm_id, 58);
    assert_true(pci_is_gpu(host_find_device(host, AT(0xc3))->id));
    assert_true(pci_is_nvswitch(host_find_device(host, AT(0x07))->id));
    assert_string_equal(wire->switch_name, "10.0.0.14");
    assert_string_equal(wire->switch_port, "swp1s0");
    assert_string_equal(wire_gateway(wire), "172.16.6.0/31");
}

TEST(each_host_of_the_pool_has_the_same_addresses_in_its_own_spelling)
{
    g_autoptr(xmlDoc) doc = sample_object("hostpool", "HOST_POOL");
    int count = 0;

    XML_FOR_EACH (node, xmlDocGetRootElement(doc), "HOST") {
        g_autoptr(host_t) host = one_parse_host(node, NULL);

        assert_non_null(host_find_device(host, AT(0x18)));
        FOR_EACH (struct wire, wire, host->wires) {
            assert_non_null(host_find_device(host, wire->address));
        }
        count++;
    }
    assert_int_equal(count, 3);
}

TEST(wiring_may_be_in_the_pci_entry)
{
    g_autoptr(xmlDoc) doc = xml_parse(
        "<HOST><ID>0</ID><NAME>a</NAME><VMS/><HOST_SHARE><PCI_DEVICES><PCI><ADDRESS>0000:18:00:0</ADDRESS><SPX_NIC_IP>172.16.0.0</SPX_NIC_IP><SPX_LEAF_IP>192.0.2.1</SPX_LEAF_IP><SPX_LEAF_PORT>swp9</SPX_LEAF_PORT></PCI></PCI_DEVICES></HOST_SHARE></HOST>",
        "HOST", NULL);
    g_autoptr(host_t) host = one_parse_host(xmlDocGetRootElement(doc), NULL);

    assert_string_equal(wiring_find(host->wires, NIC)->switch_port, "swp9");
}

TEST(a_vm_is_read_in_each_state)
{
    const struct {
        const char *name;
        enum vm_phase phase;
        int host_id;
        guint devices;
    } cases[] = {
        {"vm.hold", PHASE_UNPLACED, -1, 0},   {"vm.running", PHASE_RUNNING, 0, 6},
        {"vm.poweroff", PHASE_OFF, 0, 6},     {"vm.pci-nic-attached", PHASE_RUNNING, 0, 7},
        {"vm.migrated", PHASE_RUNNING, 1, 7}, {"vm.plain-pci-only", PHASE_RUNNING, 0, 8},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(vm_t) vm = sample_vm(cases[i].name);

        assert_int_equal(vm_phase(vm), cases[i].phase);
        assert_int_equal(vm->host_id, cases[i].host_id);
        assert_int_equal(vm->devices->len, cases[i].devices);
        assert_true(vm->has_pci);
    }

    g_autoptr(vm_t) undeployed = sample_vm("vm.undeployed");
    g_autoptr(vm_t) done = sample_vm("vm.done");
    g_autoptr(vm_t) failed = sample_vm("vm.boot-failure");

    assert_int_equal(vm_phase(undeployed), PHASE_UNPLACED);
    assert_int_equal(vm_phase(done), PHASE_UNPLACED);
    assert_int_equal(vm_phase(failed), PHASE_OFF);
}

TEST(only_the_real_template_counts)
{
    g_autoptr(xmlDoc) doc = xml_parse(
        "<VM><ID>1</ID><UID>2</UID><GID>1</GID><STATE>3</STATE><LCM_STATE>3</LCM_STATE><USER_TEMPLATE><UID>0</UID><PCI><ADDRESS>0000:18:00:0</ADDRESS></PCI><NIC><NETWORK_ID>1</NETWORK_ID></NIC></USER_TEMPLATE><TEMPLATE><PCI><NETWORK_ID>2</NETWORK_ID></PCI><nic><NETWORK_ID>3</NETWORK_ID></nic></TEMPLATE></VM>",
        "VM", NULL);
    g_autoptr(vm_t) vm = one_parse_vm(xmlDocGetRootElement(doc), NULL);

    assert_int_equal(vm->uid, 2);
    assert_int_equal(vm->devices->len, 0);
    assert_int_equal(vm->vnet_ids->len, 0);
}

TEST(a_device_counts_by_the_fields_that_libvirt_is_given)
{
    g_autoptr(xmlDoc) doc = xml_parse(
        "<VM><ID>1</ID><UID>2</UID><GID>1</GID><STATE>3</STATE><LCM_STATE>2</LCM_STATE><TEMPLATE>"
        "<PCI><DOMAIN>0</DOMAIN><BUS>18</BUS><SLOT>0</SLOT><FUNCTION>0</FUNCTION></PCI></TEMPLATE></VM>",
        "VM", NULL);
    g_autoptr(vm_t) vm = one_parse_vm(xmlDocGetRootElement(doc), NULL);

    assert_non_null(vm_find_device(vm, NIC));
}

TEST(a_vnet_has_a_vni_and_the_leases_of_vms)
{
    g_autoptr(xmlDoc) doc = sample_object("vnet", "VNET");
    g_autoptr(vnet_t) vnet = one_parse_vnet(xmlDocGetRootElement(doc), NULL);

    assert_string_equal(vnet->vni, "10100");
    assert_int_equal(vnet->lease_vms->len, 1);
    assert_int_equal(g_array_index(vnet->lease_vms, int, 0), 58);
}

TEST(the_endpoint_is_where_oned_listens)
{
    const char *const cases[][2] = {
        {"", "http://localhost:2633/RPC2"},
        {"PORT = 2634\nLISTEN_ADDRESS = \"0.0.0.0\"", "http://localhost:2634/RPC2"},
        {"listen_address=\"::\" port=\"80\"#x", "http://localhost:80/RPC2"},
        {"LISTEN_ADDRESS = 192.0.2.1 # PORT = 1", "http://192.0.2.1:2633/RPC2"},
        {"LISTEN_ADDRESS = \"2001:db8::1\"", "http://[2001:db8::1]:2633/RPC2"},
        {"# caf\xe9 \" [\n#PORT = 1\nGRPC_PORT = 2\nDB = [ A = \"]\\\"\", # ]\n PORT = 3306 ]\n"
         "NOTE = \"\nPORT = 4\"\nPORT = 5",
         "http://localhost:5/RPC2"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *endpoint = endpoint_of_oned(cases[i][0]);

        assert_string_equal(endpoint, cases[i][1]);
    }
}

TEST(the_beginning_of_a_document_has_no_value_that_was_cut)
{
    const char *whole =
        "<VNET><ID>12</ID><NAME>caf\xc3\xa9</NAME><VLAN_ID><![CDATA[345]]></VLAN_ID>"
        "<TEMPLATE><A><![CDATA[<VLAN_ID>6</VLAN_ID>]]></A></TEMPLATE></VNET>";

    for (size_t length = 0; length < strlen(whole); length++) {
        g_autofree char *text = g_strndup(whole, length);
        g_autoptr(xmlDoc) doc = xml_parse_beginning(text, "VNET");
        const xmlNode *root = xmlDocGetRootElement(doc);
        int vlan = xml_int(root, "VLAN_ID", -1);

        assert_int_equal(xml_int(root, "ID", 12), 12);
        assert_true(vlan == 345 || (vlan == -1 && !strstr(text, "<TEMPLATE>")));
        assert_null(xml_find(root, "TEMPLATE/A"));
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_and_refusals_are_told_apart),
        cmocka_unit_test(a_large_reply_and_an_emoji_are_read),
        cmocka_unit_test(a_reply_cut_anywhere_is_unknown),
        cmocka_unit_test(members_are_visited_only_if_the_document_is_whole),
        cmocka_unit_test(a_document_with_entities_or_another_root_is_refused),
        cmocka_unit_test(the_endpoint_is_where_oned_listens),
        cmocka_unit_test(the_beginning_of_a_document_has_no_value_that_was_cut),
        cmocka_unit_test(a_host_has_holders_and_wiring),
        cmocka_unit_test(each_host_of_the_pool_has_the_same_addresses_in_its_own_spelling),
        cmocka_unit_test(wiring_may_be_in_the_pci_entry),
        cmocka_unit_test(a_vm_is_read_in_each_state),
        cmocka_unit_test(only_the_real_template_counts),
        cmocka_unit_test(a_device_counts_by_the_fields_that_libvirt_is_given),
        cmocka_unit_test(a_vnet_has_a_vni_and_the_leases_of_vms),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
