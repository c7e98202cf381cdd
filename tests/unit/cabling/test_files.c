/* Importing the cabling from files as sites keep them.  No leaf here goes by a name that would be
 * looked up. */
#include "unit/jobs/steps.h"

#include <locale.h>

#define HEADER "Host,PCI address,NIC IP,Leaf IP,Leaf port\n"
#define ROW_1 "gpu01,0000:31:00.0,172.24.0.0,192.0.2.21,swp21"
#define ROW_2 "gpu02,0000:31:00.0,172.24.0.2,192.0.2.21,swp22"
#define BOTH_ADDED                                                                                 \
    "gpu01 0000:31:00.0 172.24.0.0 192.0.2.21 swp21; gpu02 0000:31:00.0 172.24.0.2 192.0.2.21 swp22"
#define LEAF_NODE "\"leaf01\" [function=\"leaf\" mgmt_ip=\"192.0.2.21/24\"]\n"

static const char *
changes(void)
{
    return last_rows("changes", "host device after");
}

static void
check_import(const char *file, const char *options, enum exit_status status, const char *said)
{
    enum exit_status got = import_sheet(file, options);

    assert_contains(last.complaints->str, said);
    assert_int_equal(got, status);
}

TEST(each_shape_of_sheet_gives_the_same_rows)
{
    static const char *const sheets[][2] = {
        {"A-side device,A-side port,Z-side device,Z-side port,NIC IP\n"
         "gpu01,enp49s0f0np0,192.0.2.21,swp21,172.24.0.0\n"
         "192.0.2.21,SWP22,GPU02.dc1.example.com.,0000:31:00.0,172.24.0.2/31\n"},
        {"System Name (A);Port (A);Port Side (A);IP (A);System Name (B);Port (B);IP (B)\n"
         "192.0.2.21;swp21;A;172.24.0.1/31;gpu01;enp49s0;172.24.0.0/31\n"
         "gpu02;enp49s0;A;;192.0.2.21;swp22;172.24.0.3/31\n"},
        {"side_a_device,side_a_type,side_a_name,side_b_device,side_b_name,side_b_ip,nic_ip\n"
         "gpu01,dcim.interface,enp49s0,leaf01,swp21,192.0.2.21,172.24.0.0\n"
         "gpu02,dcim.interface,enp49s0,leaf01,swp22,192.0.2.21,172.24.0.2\n"},
        {"A-side,,Z-side,,,\nDevice,Port,Device,Port,Mgmt IP,Notes\n"
         "gpu01,enp49s0,leaf01,swp21,192.0.2.21,\ngpu02,enp49s0,leaf01,swp22,192.0.2.21,\n"},
        {"Server,Interface,NIC IP,Leaf,Port\ngpu01,enp49s0,172.24.0.0,192.0.2.21,swp21\n"
         "1,enp49s0f0,172.24.0.2,192.0.2.21,swp22\n"},
        {"Maschine,Gerät,IP,Leaf IP,Switch IP,Port\n"
         "gpu01,31:00.0,172.24.0.0,192.0.2.21,172.24.0.1,swp21\n"
         "gpu02,31:00.0,172.24.0.2,192.0.2.21,172.24.0.3,swp22\n",
         "--column host=maschine --column pci=GERÄT --column 'leaf=Leaf IP'"},
        {"Cable," HEADER "#N/A," ROW_1 "\n#105," ROW_2 "\n"},
        {HEADER ROW_1
         "\nLeaf port,Host,PCI address,NIC IP,Leaf IP\nswp22,gpu02,31:00.0,172.24.0.2,192.0.2.21\n"},
        {"Notes," HEADER "\"was on\nswp3, swp4\"," ROW_1 "\n19\" rack," ROW_2 "\n"},
    };

    fake_leaf_set_port(cloud.leaves[0], "swp21", "default", "172.24.0.1/31", false);
    fake_leaf_set_port(cloud.leaves[0], "swp22", "default", "172.24.0.3/31", false);
    for (size_t i = 0; i < G_N_ELEMENTS(sheets); i++) {
        g_autofree char *options = g_strconcat("--dry-run ", sheets[i][1], NULL);

        check_import(sheets[i][0], options, STATUS_OK, "");
        assert_string_equal(changes(), BOTH_ADDED);
    }
}

TEST(a_row_that_is_not_read_is_named)
{
    static const struct {
        const char *file;
        enum exit_status status;
        const char *said;
    } cases[] = {
        {HEADER "#" ROW_1 "\n" ROW_2, STATUS_OK, "skipped line 2: it is a comment"},
        {"Notes," HEADER "Total: 1\n," ROW_2, STATUS_OK, "skipped line 2: it has nothing in"},
        {HEADER "spine01,swp1,10.254.0.1,192.0.2.21,swp33\n" ROW_2, STATUS_OK,
         "skipped line 2: it is a link between two switches"},
        {HEADER "#TODO!\n" ROW_2, STATUS_OK, "skipped line 2: it is a comment"},
        {HEADER "#####,31:00.0,172.24.0.0,192.0.2.21,swp21\n" ROW_2, STATUS_FAILED,
         "line 2: there is no host '#####'"},
        {HEADER "#REF!,31:00.0,172.24.0.0,192.0.2.21,swp21\n" ROW_2, STATUS_FAILED,
         "line 2: there is no host '#REF!'"},
        {HEADER "gpu01,31:00.0,#N/A,192.0.2.21,swp21\n", STATUS_FAILED, "spreadsheet's error #N/A"},
        {"Host,PCI,GUID,Peer\ngpu01,31:00.0,0x0002c90300a00101,#REF!\n", STATUS_FAILED,
         "line 2: it has the spreadsheet's error #REF!"},
        {ROW_1 "\n" HEADER ROW_2, STATUS_FAILED, "line 1: it is above the header"},
        {"#105," ROW_1 "\nCable," HEADER "1," ROW_2, STATUS_FAILED,
         "line 1: it is above the header"},
        {"# " ROW_1 "\n" HEADER ROW_2, STATUS_OK, "skipped line 1: it is a comment"},
        {HEADER ROW_1 "," ROW_2, STATUS_FAILED, "line 2: it has cabling beyond"},
        {"Cable," HEADER "1;gpu01;31:00.0;172.24.0.0;192.0.2.21;swp21\n2," ROW_2, STATUS_FAILED,
         "line 2: its cells are not below their headings"},
        {"Host,PCI,NIC IP,Leaf,Port,Notes\n" ROW_1 ",\"\n" ROW_2 ",\"\n", STATUS_USAGE,
         "line 2: a quote"},
        {"Host,PCI,NIC IP,Leaf,Port,Notes\n" ROW_1 ",\"2 m\n" ROW_2, STATUS_USAGE,
         "line 2: a quote"},
        {"Notes," HEADER "\"," ROW_1 "\n\"," ROW_2 "\n", STATUS_USAGE, "line 2: a quote"},
        {"\"Hall 2\n" HEADER ROW_1, STATUS_USAGE, "line 1: a quote"},
        {"PCI = [ SHORT_ADDRESS = \"31:00.0\", SPX_LEAF_PORT = \"swp21\"\n"
         "PCI = [ SHORT_ADDRESS = \"32:00.0\", SPX_LEAF_PORT = \"swp22\" ]\n",
         STATUS_USAGE, "not all of its wiring is in whole PCI vectors"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        check_import(cases[i].file, "--dry-run", cases[i].status, cases[i].said);
    }
}

TEST(a_templates_comments_and_quotes_hide_no_value)
{
    check_import("PCI = [ SHORT_ADDRESS = \"31:00.0\", NOTE = \"a] #1\",\n"
                 "# SPX_NIC_IP = \"172.24.9.0\",\n"
                 "SPX_NIC_IP = 172.24.0.0, SPX_LEAF_IP = 192.0.2.21, SPX_LEAF_PORT = swp21 ]\n",
                 "--host gpu01 --dry-run", STATUS_OK, "");
    assert_string_equal(changes(), "gpu01 0000:31:00.0 172.24.0.0 192.0.2.21 swp21");
}

TEST(saved_sheets_with_hashes_and_a_ditto_mark_lose_no_row)
{
    g_autofree char *hash = sample("faults/cabling-hash.csv");
    g_autofree char *ditto = sample("faults/cabling-ditto.csv");

    assert_runs("wiring remove --host gpu01 --host gpu02 --host gpu03 --yes");
    check_import(ditto, "", STATUS_USAGE, "line 12: a quote");
    check_import(hash, "--replace", STATUS_OK, "");
    assert_int_equal(last.previewed_rows, 16);
}

TEST(a_column_that_cannot_be_assigned_is_refused)
{
    static const char *const cases[][2] = {
        {"--column Machine", "write NAME=HEADING, with one of host, pci_address"},
        {"--column colour=Host", "write NAME=HEADING"},
        {"--column host=Machine", "line 1: the header has no column 'Machine' for --column host"},
        {"--column a_port=Host", "for --column a_port"},
        {"--column host=Host --column leaf=host", "repeats a name or a heading"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        check_import(HEADER ROW_1, cases[i][0], STATUS_USAGE, cases[i][1]);
    }
    check_import("graph { a:b -- c:d }", "--column host=Host", STATUS_USAGE, "it is no sheet");
}

TEST(what_is_unknown_is_skipped_only_when_asked)
{
    const char *sheet =
        HEADER ROW_1 "\ngpu09,31:00.0,#N/A,192.0.2.21,swp29\n"
                     "gpu02,ens9,172.24.0.2,192.0.2.21,swp22\n,,,192.0.2.21,swp30\n";

    check_import(sheet, "", STATUS_FAILED, "--skip-unknown would skip 3 of them");
    assert_null(strstr(export_sheet(), "swp21"));
    check_import(sheet, "--skip-unknown", STATUS_OK, "skipped line 3: there is no host 'gpu09'");
    assert_contains(last.complaints->str,
                    "skipped line 4: OpenNebula lists no one interface 'ens9'");
    assert_string_equal(last_rows("skipped", "origin"), "line 3; line 4; line 5");
    assert_contains(export_sheet(), ROW_1);

    check_import(HEADER "gpu09,31:00.0,172.24.0.8,192.0.2.21,swp29\n", "--skip-unknown",
                 STATUS_FAILED, "every row was skipped");
    check_import(HEADER ROW_1 "\ngpu02,31:00.9,172.24.0.2,192.0.2.21,swp22\n", "--skip-unknown",
                 STATUS_FAILED, "line 3: '31:00.9' is not a PCI address");
}

TEST(replace_spares_each_row_that_a_skipped_one_may_be)
{
    static const char *const cases[][2] = {
        {"gpu01,ens9,172.30.0.0,192.0.2.22,swp9", ""},
        {"gpu01,19:00.0,,,", "0000:1a:00.0; 0000:1b:00.0"},
        {",19:00.0,172.30.0.0,192.0.2.22,swp9", "0000:1a:00.0; 0000:1b:00.0"},
        {"gpu0l,39:00.0,172.30.0.0,192.0.2.22,swp1s0", "0000:1a:00.0; 0000:1b:00.0"},
        {"gpu0l,39:00.0,172.18.0.0,192.0.2.22,swp9", "0000:1a:00.0; 0000:1b:00.0"},
        {"gpu09,19:00.0,172.30.0.0,192.0.2.23,swp1s0", "0000:19:00.0; 0000:1a:00.0; 0000:1b:00.0"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *sheet =
            g_strconcat(HEADER "gpu01,18:00.0,172.16.0.0,192.0.2.21,swp1s0\n", cases[i][0], NULL);

        check_import(sheet, "--replace --skip-unknown --dry-run", STATUS_OK, "skipped line 3");
        assert_string_equal(last_rows("changes", "device"), cases[i][1]);
    }
}

static void
rename_host(int id, const char *name)
{
    g_free(cloud.hosts[id]->base.name);
    cloud.hosts[id]->base.name = g_strdup(name);
}

TEST(a_host_is_found_with_or_without_its_domain_but_never_guessed)
{
    rename_host(1, "gpu02.a.example");
    check_import(HEADER ROW_2, "--dry-run", STATUS_OK, "");
    assert_string_equal(last_rows("changes", "host"), "gpu02.a.example");
    check_import(HEADER "gpu02.b.example,31:00.0,172.24.0.2,192.0.2.21,swp22", "", STATUS_FAILED,
                 "there is no host 'gpu02.b.example'");
    check_import(HEADER "gpu01.a.example,31:00.0,172.24.0.0,192.0.2.21,swp21\n"
                        "gpu01.b.example,32:00.0,172.26.0.0,192.0.2.21,swp22\n",
                 "--skip-unknown", STATUS_FAILED, "line 3: both 'gpu01.a.example' and");
    rename_host(2, "gpu02.b.example");
    check_import(HEADER ROW_2, "--skip-unknown", STATUS_FAILED, "'gpu02' fits several hosts");
}

TEST(a_number_is_an_id_only_where_one_can_be_meant)
{
    static const struct {
        const char *heading;
        const char *number;
        const char *options;
        const char *host;
        const char *said;
    } cases[] = {
        {"Node", "1", "", "1", ""},
        {"Host", "1", "", "1", ""},
        {"Host ID", "1", "", "gpu02", ""},
        {"Host", "0", "", "gpu01", "line 2: 0 is read as the id of host gpu01"},
        {"Node", "0", "--column host=Node", "gpu01", "is read as the id"},
        {"Node", "0", "--skip-unknown", NULL, "line 2: no host has the name '0'"},
    };

    rename_host(2, "1");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *options = g_strconcat("--dry-run ", cases[i].options, NULL);
        g_autofree char *sheet =
            g_strdup_printf("%s,PCI,NIC IP,Leaf,Port\n%s,31:00.0,172.24.0.0,192.0.2.21,swp21\n",
                            cases[i].heading, cases[i].number);

        check_import(sheet, options, cases[i].host ? STATUS_OK : STATUS_FAILED, cases[i].said);
        if (cases[i].host) {
            assert_string_equal(last_rows("changes", "host"), cases[i].host);
        }
    }
}

TEST(a_role_that_does_not_count_is_told_of)
{
    check_import("Role," HEADER "Trunk," ROW_1 "\neast-west," ROW_2, "--dry-run", STATUS_OK,
                 "line 2: its other cells make it east-west, so the role trunk does not count");
    assert_null(strstr(last.complaints->str, "line 3: its other cells"));
}

TEST(a_switch_address_that_belongs_to_the_cable_is_noticed)
{
    const char *header = "Host,PCI,NIC IP,Switch IP,Port\n";
    g_autofree char *peer = g_strconcat(header, "gpu01,31:00.0,172.24.0.0,172.24.0.1,swp21", NULL);
    g_autofree char *masked =
        g_strconcat(header, "gpu01,31:00.0,172.24.0.0/31,172.24.0.1/31,swp21", NULL);

    check_import(peer, "--dry-run", STATUS_OK,
                 "warning: line 2: the leaf's address is the NIC's own peer");
    check_import(masked, "--dry-run", STATUS_FAILED,
                 "line 2: the leaf's address is the NIC's own peer");
    check_import("A device,A port,A IP,Z device,Z port,Z IP\n"
                 "gpu01,enp49s0,172.24.0.1,192.0.2.21,swp21,172.24.0.2\n",
                 "", STATUS_FAILED, "line 2: its two addresses are not the two ends of one /31");
}

TEST(addresses_that_do_not_fit_the_prefixes_are_told_of)
{
    check_import(HEADER ROW_1, "--dry-run", STATUS_OK, "");
    assert_null(strstr(last.complaints->str, "rail_prefix"));
    check_import(HEADER "gpu01,31:00.0,10.9.8.0,192.0.2.21,swp21", "--dry-run", STATUS_OK,
                 "do not fit rail_prefix = 15 and plane_prefix = 12");
}

TEST(a_topology_gives_the_cabling_and_the_leaves_give_the_addresses)
{
    const char *graph =
        "/* Hall 2 */\nstrict graph \"dc 1\"\n{\n  hostnametype=\"fqdn\"\n"
        "  BFD=\"upMinTx=150,requiredMinRx=250\"; node [shape=record]\n"
        "  \"leaf01\":\"swp21\" -- \"gpu01.example.com\":\"enp49s0np0\" [LLDP=\"match_type=ifname\"]\n"
        "  subgraph cluster_2 { gpu02:enp49s0 --\n leaf01:swp22 [nic_ip=\"172.24.0.2\", label=<<b>x</b>>]; }\n"
        "  \"gpu02\":\"enp49s0\" -- \"leaf01\":\"swp22\" [nic_ip=\"172.24.0.2\"] # from its other end\n"
        "  \"leaf01\":\"swp33\" -- \"spine01\":\"swp1\"\n"
        "  \"leaf01\":\"eth0\" -- \"oob-mgmt-switch\":\"swp1\"\n"
        "  // \"leaf01\":\"swp23\" -- \"gpu03\":\"enp49s0\"\n"
        "  \"leaf01\":\"swp1s0\" -- \"gpu01\":\"enp24s0\"\n" LEAF_NODE "}\n";

    check_import(graph, "", STATUS_FAILED,
                 "line 6: it has no NIC address, and port 192.0.2.21 swp21");
    fake_leaf_set_port(cloud.leaves[0], "swp21", "default", "172.24.0.1/31", false);
    check_import(graph, "", STATUS_OK, "gives no NIC address in 2 row(s)");
    assert_string_equal(changes(), BOTH_ADDED);
    assert_string_equal(last_rows("skipped", "origin"), "line 9; line 10; line 11; line 12");
}

TEST(a_damaged_topology_is_refused_by_line)
{
    static const char *const cases[][2] = {
        {"graph G {\n a:swp1 -- b:eth1\n", "it ends where a link or '}' should be"},
        {"graph G {\n a:swp1 b:eth1\n}", "line 2: a port is linked to nothing"},
        {"graph G {\n a:swp1 \xe2\x80\x93 b:eth1\n}", "line 2: "},
        {"graph G {\n a:swp1 -- b:eth1\n}\n a:swp2 -- c:eth1\n",
         "line 4: there is 'a' where the end"},
        {"graph G {\n a [label=\"x]\n a:swp1 -- b:eth1\n b [label=\"]\n}",
         "line 2: a quote takes in"},
        {"graph G {\n /* a:swp1 -- b:eth1\n}", "line 2: there is '/'"},
        {"graph G {\n edge [role=trunk]\n}", "line 2: a default gives 'trunk'"},
        {"graph G {\n a:swp1 -- {b c}\n}", "line 2: there is '{' where a name"},
        {"graph G { }", "it has no links"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        check_import(cases[i][0], "--skip-unknown", STATUS_USAGE, cases[i][1]);
    }
}

TEST(only_servers_with_a_row_are_registered_from_a_topology)
{
    check_import("graph G {\n" LEAF_NODE "leaf01:swp21 -- metal01:enp24s0 [nic_ip=\"172.16.0.8\"]\n"
                 "leaf01:swp22 -- storage01:eth0\n leaf01:swp33 -- spine01:swp1\n}",
                 "--bare-metal --skip-unknown", STATUS_OK, "skipped line 4");
    assert_contains(export_sheet(), "\nmetal01,0000:18:00.0,172.16.0.8,192.0.2.21,swp21\n");
    assert_int_equal(fake_oned.pools[FAKE_HOST]->len, CLOUD_HOSTS + 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(each_shape_of_sheet_gives_the_same_rows),
        JOB_TEST(a_row_that_is_not_read_is_named),
        JOB_TEST(a_templates_comments_and_quotes_hide_no_value),
        JOB_TEST(saved_sheets_with_hashes_and_a_ditto_mark_lose_no_row),
        JOB_TEST(a_column_that_cannot_be_assigned_is_refused),
        JOB_TEST(what_is_unknown_is_skipped_only_when_asked),
        JOB_TEST(replace_spares_each_row_that_a_skipped_one_may_be),
        JOB_TEST(a_host_is_found_with_or_without_its_domain_but_never_guessed),
        JOB_TEST(a_number_is_an_id_only_where_one_can_be_meant),
        JOB_TEST(a_role_that_does_not_count_is_told_of),
        JOB_TEST(a_switch_address_that_belongs_to_the_cable_is_noticed),
        JOB_TEST(addresses_that_do_not_fit_the_prefixes_are_told_of),
        JOB_TEST(a_topology_gives_the_cabling_and_the_leaves_give_the_addresses),
        JOB_TEST(a_damaged_topology_is_refused_by_line),
        JOB_TEST(only_servers_with_a_row_are_registered_from_a_topology),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
