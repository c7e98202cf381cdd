/* Reading the cabling sheet, and editing other people's files. */
#include "cabling/plan.h"
#include "cabling/sheet.h"
#include "setup/lines.h"
#include "unit/support.h"

static const struct sheet_options of_gpu01 = {.default_host = "gpu01"};

TEST(a_sheet_reads_the_same_however_it_is_saved)
{
    const char *cases[][2] = {
        {"Host,PCI address,NIC IP,Leaf IP,Leaf port\ngpu01,18:00.0,172.16.0.0,192.0.2.21,swp1\n",
         "line 2"},
        {"sep=;\r\nHall 2, row A;;;;\r\n\r\nPort;Switch;Leaf IP;Notes;NIC address (/31);BDF;SERVER\r\n;;;;;;\r\n"
         "swp1;leaf01;192.0.2.21;\"two\r\nlines; \"\"x\"\"\";172.16.0.0;18:00.0;gpu01\r\n",
         "line 6"},
        {"hostname\tSHORT_ADDRESS\tSPX_NIC_IP\tSPX_LEAF_IP\tSPX_LEAF_PORT\r# spare\r gpu01\xc2\xa0\t18:00.0\t172.16.0.0\t192.0.2.21\tswp1",
         "line 3"},
        {"pci,ip,leaf,port\npci,ip,leaf,port\n\"18:00.0\", 172.16.0.0 ,192.0.2.21,swp1,,\n",
         "line 3"},
    };
    const char *cells[COLUMN_COUNT] = {"gpu01", "18:00.0", "172.16.0.0", "192.0.2.21", "swp1"};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) rows = sheet_read(cases[i][0], &of_gpu01, NULL);
        const struct row *row = rows->pdata[0];

        assert_int_equal(rows->len, 1);
        assert_string_equal(row->origin, cases[i][1]);
        for (int column = 0; column < COLUMN_OWN; column++) {
            assert_string_equal(row->cells[column], cells[column]);
        }
    }
}

TEST(a_row_with_a_nic_address_is_east_west_whatever_else_it_has)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(host_free);
    g_autoptr(GPtrArray) rows =
        sheet_read("PCI,NIC IP,Leaf,Port,Role,GUID\n18:00.0,172.16.0.0,192.0.2.21,swp1,trunk,n/a\n"
                   "19:00.0,,192.0.2.21,swp2,Trunk,\n1a:00.0,,ibleaf1,7,,0002:C903:00a0:0101\n",
                   &of_gpu01, NULL);
    const char *after[] = {"172.16.0.0 192.0.2.21 swp1", "trunk 192.0.2.21 swp2",
                           "0x0002c90300a00101"};

    g_ptr_array_add(hosts, host_new(0, "gpu01"));

    g_autoptr(cabling_plan_t) plan =
        cabling_plan_import(NULL, hosts, rows, (struct import_options){0});

    assert_int_equal(plan->problems->len, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(after); i++) {
        assert_string_equal(json_text_at(json_array_get(plan->changes, i), "after"), after[i]);
    }
}

TEST(a_sheet_that_is_unclear_says_why)
{
    const char *cases[][2] = {
        {"", "no header"},
        {"gpu01,18:00.0,172.16.0.0,192.0.2.21,swp1\n", "no header"},
        {"\nHost;PCI;NIC IP;Leaf\n", "line 2: the header has no column for the port"},
        {"Host,PCI,NIC IP,Leaf,Port,Interface\n", "more than one column for the port"},
        {"Host,PCI,NIC IP,Leaf,Port\n", "no rows"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(sheet_read(cases[i][0], &(struct sheet_options){0}, &error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(our_lines_come_and_go_without_a_trace)
{
    const char *pieces[] = {"a", "\n", "\r\n", "# onefabric", " ", "b = 1"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);

        for (int count = g_rand_int_range(random, 0, 8); count > 0; count--) {
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        }

        g_autofree char *theirs = lines_set(text->str, "");
        g_autofree char *with = lines_set(theirs, "x\ny\n");
        g_autofree char *again = lines_set(with, "y\nx\n");
        g_autofree char *ours = lines_ours(with);
        g_autofree char *without = lines_set(with, "");

        assert_string_equal(again, with);
        assert_string_equal(ours, "x\ny\n");
        assert_string_equal(without, theirs);
    }
}

TEST(an_empty_line_with_our_mark_is_dropped)
{
    g_autofree char *text = lines_set(LINE_MARK "\n", "x\n");

    assert_string_equal(text, "x" LINE_MARK "\n");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sheet_reads_the_same_however_it_is_saved),
        cmocka_unit_test(a_row_with_a_nic_address_is_east_west_whatever_else_it_has),
        cmocka_unit_test(a_sheet_that_is_unclear_says_why),
        cmocka_unit_test(our_lines_come_and_go_without_a_trace),
        cmocka_unit_test(an_empty_line_with_our_mark_is_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
