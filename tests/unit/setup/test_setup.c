/* The steps of setup that need no shell. */
#include "unit/support.h"

#include "fake/hosts/cloud.h"
#include "planes/planes.h"
#include "setup/pci_filter.h"
#include "setup/run.h"

#define STOCK "# Which devices to list.\n:filter: '0:0'\n:short_address: []\n"
#define MUTED "# Which devices to list.\n#onefabric# :filter: '0:0'\n:short_address: []\n"
#define BEFORE "10de:*:0302,15b3:a2dc"
#define HCAS "15b3:*:0207"

static struct setup_request request;
static struct run run;

static void
forget_run(void)
{
    g_clear_pointer(&request.hosts, g_ptr_array_unref);
    g_clear_pointer(&run.items, json_decref);
}

static struct run *
new_run(bool check)
{
    forget_run();
    request = (struct setup_request){
        .settings = cloud.settings, .one = cloud.one, .hosts = cloud_read_hosts(), .check = check};
    run = (struct run){.request = &request, .settings = cloud.settings, .items = json_array()};
    return &run;
}

static int
teardown(void **state)
{
    forget_run();
    ssh_use(NULL);
    return cloud_teardown(state);
}

#define SETUP_TEST(name) cmocka_unit_test_setup_teardown(name, cloud_setup, teardown)

/* A member of that machine's item, or "-". */
static const char *
said(const char *machine, const char *member)
{
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (run.items, index, item) {
        if (g_str_equal(json_text_at(item, "machine"), machine)) {
            return json_text_at(item, member);
        }
    }
    return "-";
}

TEST(each_release_of_opennebula_gets_its_verdict)
{
    static const char *const cases[][2] = {
        {"5.12.0.4", "failed"}, {"6.8.3", "failed"}, {"6.10.0.1", "note"}, {"6.99.80", "note"},
        {"7.0.0", "note"},      {"7.0.1", "ok"},     {"7.2.0", "ok"},      {"7.4.2-1", "ok"},
        {"7.6.0", "note"},      {"7.10.0", "note"},  {"8.0.0", "note"},    {"", "unknown"},
        {"seven", "unknown"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(release_judge(new_run(false), cases[i][0]),
                         !g_str_equal(cases[i][1], "failed"));
        assert_string_equal(said("oned", "result"), cases[i][1]);
    }
    new_run(false);
    request.force = true;
    assert_true(release_judge(&run, "6.8.3"));

    assert_true(release_check(new_run(false)));
    assert_contains(said("oned", "detail"), "OpenNebula 7.4.0");
    new_run(false);
    fake_oned.fault = FAKE_DROP;
    assert_false(release_check(&run));
}

static void
assert_edit_has(const char *text, const char *wanted, const char *line)
{
    g_autofree char *edited = pci_filter_edit(text, wanted);
    g_autofree char *again = pci_filter_edit(edited, wanted);
    g_autofree char *undone = pci_filter_edit(edited, "");
    g_autofree char *original = pci_filter_edit(text, "");

    assert_contains(edited, line);
    assert_string_equal(again, edited);
    assert_string_equal(undone, original);
    assert_null(strstr(undone, "onefabric"));
}

TEST(a_fabric_or_a_nic_that_is_added_later_is_listed)
{
    g_autofree char *first = pci_filter_edit(STOCK, BEFORE);

    assert_edit_has(STOCK, BEFORE, MUTED ":filter: '" BEFORE "' # onefabric\n");
    assert_edit_has(first, BEFORE "," HCAS, "\n:filter: '" BEFORE "," HCAS "' # onefabric\n");
    assert_edit_has(first, BEFORE ",15b3:1023", "\n:filter: '" BEFORE ",15b3:1023' # onefabric\n");
}

TEST(the_line_of_the_last_release_gets_the_hcas_however_it_was_edited)
{
    static const char *const cases[][2] = {
        {"'" BEFORE "'", "'" BEFORE "," HCAS "'"},
        {"\"10de:2330\"", "\"10de:2330," HCAS "\""},
        {"['10de:*', '8086:1572']", "['10de:*', '8086:1572," HCAS "']"},
        {"'10de:*,15B3:'", "'10de:*,15B3:'"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf(MUTED ":filter: %s # onefabric\n", cases[i][0]);
        g_autofree char *line = g_strdup_printf("\n:filter: %s # onefabric\n", cases[i][1]);

        assert_edit_has(text, BEFORE "," HCAS, line);
    }
}

TEST(what_the_operator_chose_in_pci_conf_stays)
{
    static const char *const theirs[] = {":filter: '10de:*'\n", MUTED ":filter: '10de:*'\n"};
    g_autofree char *first = pci_filter_edit(STOCK, BEFORE "," HCAS);
    g_autoptr(GString) narrowed = g_string_new(first);

    g_string_replace(narrowed, "," HCAS "'", "'", 1);
    assert_edit_has(narrowed->str, BEFORE "," HCAS, "\n:filter: '" BEFORE "' # onefabric\n");
    for (size_t i = 0; i < G_N_ELEMENTS(theirs); i++) {
        g_autofree char *edited = pci_filter_edit(theirs[i], BEFORE);

        assert_string_equal(edited, theirs[i]);
    }
}

TEST(our_filter_of_a_host_lets_a_later_fabric_through)
{
    g_autofree char *before = pci_filter_wanted(cloud.settings);
    g_autofree char *after = g_strconcat(before, "," HCAS, NULL);
    struct fake_host *ours = fake_host_add("ours");
    struct fake_host *theirs = fake_host_add("theirs");

    fake_update(&ours->base, "PCI_FILTER=\"%s\"\nONEFABRIC_FORMER_PCI_FILTER=none", before);
    fake_update(&theirs->base, "PCI_FILTER=\"10de:*\"");
    cloud_add_fabric(FAKE_OPENSM);
    oned_hide_switches(new_run(true));
    assert_string_equal(said("ours", "result"), "failed");
    oned_hide_switches(new_run(false));
    assert_string_equal(fake_get(ours->base.template, "PCI_FILTER"), after);
    assert_string_equal(fake_get(ours->base.template, "ONEFABRIC_FORMER_PCI_FILTER"), "none");
    assert_string_equal(fake_get(theirs->base.template, "PCI_FILTER"), "10de:*");
    oned_hide_switches(new_run(true));
    assert_string_equal(said("ours", "result"), "-");
}

TEST(the_bridge_of_a_b200_leaves_the_list_and_an_adapter_of_its_kind_stays)
{
    struct fake_host *host = fake_host_add("hgx01");
    const char *gpu = fake_get(fake_host_add_gpu(host, GPU(1)), "SHORT_ADDRESS");
    const char *hca =
        fake_get(fake_host_add_pci(host, AT(0x29), "15b3:1021:0207"), "SHORT_ADDRESS");
    g_autofree char *others = g_strconcat(gpu, ",", hca, NULL);

    fake_host_add_pci(host, AT(5), "15b3:1021:0207");
    fake_update(&host->base, "ONEFABRIC_NVSWITCH_BRIDGE=\"0000:05:00.0\"");
    oned_hide_bridges(new_run(true));
    assert_string_equal(said("hgx01", "result"), "failed");
    assert_string_equal(said("gpu01", "result"), "-");
    oned_hide_bridges(new_run(false));
    assert_string_equal(fake_get(host->base.template, "PCI_SHORT_ADDRESS"), others);
    oned_hide_bridges(new_run(true));
    assert_contains(said("hgx01", "detail"), "wait for its next monitoring");
    fake_host_monitor(host);
    assert_int_equal(host->unlisted->len, 1);
    oned_hide_bridges(new_run(true));
    assert_string_equal(said("hgx01", "result"), "-");

    fake_host_add_hca(host, AT(0x3a), "0x0002c90300b20009", NULL);
    cloud_approve_wiring(host);
    fake_host_monitor(host);
    oned_hide_bridges(new_run(false));
    fake_host_monitor(host);
    assert_int_equal(host->unlisted->len, 1);

    new_run(false);
    request.undo = true;
    oned_hide_bridges(&run);
    fake_host_monitor(host);
    assert_int_equal(host->unlisted->len, 0);
}

static void
unlist(struct host *host, pci_address_t address)
{
    g_array_remove_index(host->devices, (guint)(host_find_device(host, address) -
                                                (struct host_device *)host->devices->data));
}

TEST(a_check_fails_for_a_wired_device_that_oned_does_not_list)
{
    cloud_add_fabric(FAKE_OPENSM);
    new_run(true);
    unlist(request.hosts->pdata[1], CLOUD_NIC(2));
    unlist(request.hosts->pdata[1], CLOUD_HCA(0));
    pci_lists_check(&run);
    assert_string_equal(said("gpu01", "result"), "ok");
    assert_string_equal(said("gpu02", "result"), "failed");
    assert_contains(said("gpu02", "detail"), "0000:1a:00.0, 0000:40:00.0");
    assert_string_equal(said("oned", "result"), "-");

    new_run(true);
    FOR_EACH (struct host, host, request.hosts) {
        unlist(host, CLOUD_HCA(0));
        unlist(host, CLOUD_HCA(1));
    }
    pci_lists_check(&run);
    assert_contains(said("oned", "detail"), "no host lists an adapter of the kind " HCAS);
}

static void
close_connection(struct ssh_connection *connection)
{
    g_free(connection);
}

static const struct ssh_class servers;

/* Each server does what it is called. */
static struct ssh_connection *
open_connection(const struct ssh_target *target, deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    assert_string_equal(target->key, "old");
    if (g_str_equal(target->host, "takes")) {
        return g_memdup2(&(struct ssh_connection){.class = &servers},
                         sizeof(struct ssh_connection));
    }
    error_set(error, ERROR_UNKNOWN, "%s",
              g_str_equal(target->host, "refuses") ? SSH_REFUSED : "cannot connect");
    return NULL;
}

static const struct ssh_class servers = {.open = open_connection, .close = close_connection};

TEST(a_check_fails_while_a_device_takes_a_replaced_key)
{
    struct ssh_target all[] = {{.host = "takes", .user = "onefabric"},
                               {.host = "refuses", .user = "onefabric"},
                               {.host = "away", .user = "onefabric"}};
    g_autoptr(GPtrArray) targets = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_ptr_array_add(targets, &all[i]);
    }
    new_run(true);
    ssh_use(&servers);
    retired_keys_try(&run, "old", "nv unset it\n", targets);
    assert_string_equal(said("takes", "result"), "failed");
    assert_string_equal(said("takes", "lines"), "nv unset it\n");
    assert_string_equal(said("refuses", "result"), "ok");
    assert_string_equal(said("away", "result"), "unknown");
}

/* "ITEM RESULT" for each of that machine's items, after the planes' own checks. */
static const char *
check_fabrics(const char *machine)
{
    g_autoptr(GString) items = g_string_new(NULL);
    size_t index = 0;
    json_t *item = NULL;

    cloud_reload_settings();
    new_run(true)->run_on = RUN_ON_FRONTEND;
    fabrics_set_up(&run);
    json_array_foreach (run.items, index, item) {
        if (g_str_equal(json_text_at(item, "machine"), machine)) {
            g_string_append_printf(items, "%s%s %s", items->len ? ", " : "",
                                   json_text_at(item, "item"), json_text_at(item, "result"));
        }
    }
    return g_intern_string(items->str);
}

TEST(a_domain_and_its_trays_are_checked)
{
    struct fake_nmxc *rack = cloud_add_rack(2);

    assert_string_equal(check_fabrics("rack1"), "certificates ok, login ok, default-partition ok");
    assert_string_equal(said("rack1-tray00", "result"), "ok");
    assert_string_equal(said("gpu01", "result"), "-");

    fake_nmxc_create(rack, 8, "hog", 1024 - 56, false);
    assert_string_equal(check_fabrics("rack1"), "certificates ok, login ok, default-partition ok");
    fake_nmxc_create(rack, 9, "last", 4, false);
    assert_string_equal(check_fabrics("rack1"),
                        "certificates ok, login ok, default-partition ok, multicast-groups note");

    fake_nmxc_issue_certificate(rack, 20);
    fake_nmxc_factory_reset(rack, false);
    fake_nmxc_replace_tray(rack, 1);
    fake_host_add_pci(cloud_tray(0, 0), AT(0x30), "10de:2941:0302");
    assert_string_equal(check_fabrics("rack1"),
                        "certificates note, login ok, default-partition failed");
    assert_contains(said("rack1-tray00", "detail"), "no VM can have the GPU at 0000:30:00.0");
    assert_string_equal(said("rack1-tray01", "result"), "failed");

    fake_nmxc_issue_certificate(rack, -1);
    assert_string_equal(check_fabrics("rack1"), "certificates failed, login failed");
    assert_string_equal(said("rack1-tray00", "result"), "unknown");

    fake_nmxc_write_config(rack, "domain_uuid = 11111111-2222-3333-4444-555555555555");
    assert_string_equal(check_fabrics("rack1-tray00"), "nvlink-gpus failed");
    assert_contains(said("rack1-tray00", "detail"), "onefabric fabric add");
    assert_false(planes_check_access(cloud.settings, request.hosts->pdata[CLOUD_HOSTS], NULL));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SETUP_TEST(a_domain_and_its_trays_are_checked),
        SETUP_TEST(each_release_of_opennebula_gets_its_verdict),
        cmocka_unit_test(a_fabric_or_a_nic_that_is_added_later_is_listed),
        cmocka_unit_test(the_line_of_the_last_release_gets_the_hcas_however_it_was_edited),
        cmocka_unit_test(what_the_operator_chose_in_pci_conf_stays),
        SETUP_TEST(our_filter_of_a_host_lets_a_later_fabric_through),
        SETUP_TEST(the_bridge_of_a_b200_leaves_the_list_and_an_adapter_of_its_kind_stays),
        SETUP_TEST(a_check_fails_for_a_wired_device_that_oned_does_not_list),
        SETUP_TEST(a_check_fails_while_a_device_takes_a_replaced_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
