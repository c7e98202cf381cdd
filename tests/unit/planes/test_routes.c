/* Judging nvswitch-audit, restoring partitions, and telling boards apart. */
#include "planes/nvswitch/appliance.h"
#include "planes/nvswitch/gpumap.h"
#include "planes/nvswitch/matrix.h"
#include "planes/nvswitch/restore.h"
#include "unit/support.h"
#include "util/text.h"

static struct board *
h100_with(const char *active)
{
    g_autofree char *text = sample("nvswitch/list-h100-idle.csv");
    struct board *board = board_from_csv(text, NULL);

    for (const char *id = active; *id; id++) {
        board_partition(board, *id - '0')->active = true;
    }
    for (int module = 1; module <= 8; module++) {
        board->map.mapped |= MODULE_BIT(module);
        board->map.addresses[module] = GPU(module);
    }
    return board;
}

TEST(captured_matrices_get_their_verdicts)
{
    const char *cases[][4] = {
        {"p1-p2", "12", "ok", "1 2"},
        {"p1-p2-tabs", "12", "ok", "1 2"},
        {"p0-note", "0", "ok", ": 0"},
        {"leak", "12", "leak", "GPU 4 to 5, 5 to 4;"},
        {"p0-note", "12", "leak", "8 to 3, 8 to 4;"},
        {"p1-p2", "0", "missing", "GPU 1 to 5"},
        {"p1-p2", "1", "leak", "GPU 5 to 6"},
        {NULL, "1", "unknown", "GPU 2 to 3;"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char name[64];

        g_snprintf(name, sizeof name, "nvswitch/audit-%s%s.txt",
                   cases[i][0] ? "h100-" : "x-and-negative", cases[i][0] ? cases[i][0] : "");

        g_autofree char *text = sample(name);
        g_autoptr(board_t) board = h100_with(cases[i][1]);
        struct matrix_judgement judgement = matrix_judge(text, board);

        assert_string_equal(matrix_verdict_name(judgement.verdict), cases[i][2]);
        assert_contains(judgement.detail, cases[i][3]);
        g_free(judgement.detail);
    }
}

TEST(a_matrix_that_is_cut_anywhere_is_no_pass)
{
    g_autofree char *text = sample("nvswitch/audit-h100-p1-p2.txt");
    g_autoptr(board_t) board = h100_with("12");

    /* The last cell is on the diagonal. */
    for (size_t length = strlen(g_strchomp(text)) - strlen(" 18"); length > 0; length--) {
        text[length] = '\0';

        struct matrix_judgement judgement = matrix_judge(text, board);

        assert_int_not_equal(judgement.verdict, MATRIX_OK);
        g_free(judgement.detail);
    }
}

TEST(all_wrong_pairs_of_two_baseboards_fit_in_a_finding)
{
    g_autoptr(board_t) board = board_new();
    g_autoptr(GString) text = g_string_new("GPU Physical Id");
    struct partition low = {.modules = 0xffU << 1, .links = 12, .active = true};
    struct partition high = {.id = 1, .modules = 0xffU << 9, .links = 12, .active = true};

    g_array_append_val(board->partitions, low);
    g_array_append_val(board->partitions, high);
    for (int to = 1; to <= 16; to++) {
        g_string_append_printf(text, " %d", to);
    }
    for (int from = 1; from <= 16; from++) {
        g_string_append_printf(text, "\n%d", from);
        for (int to = 1; to <= 16; to++) {
            g_string_append(text, " 6");
        }
    }

    g_autofree char *detail = matrix_judge(text->str, board).detail;
    g_autofree char *line = text_one_line(detail);

    assert_contains(line, "16 to 1/2/3/4/5/6/7/8; power");
    assert_contains(line, "16 to 9/10/11/12/13/14/15; look");
}

static void
assert_restored(const struct board *board, const struct facts *facts, bool of_domains,
                const char *ids)
{
    g_autoptr(GPtrArray) plan = restore_plan(board, facts, of_domains);
    g_autoptr(GString) found = g_string_new(NULL);

    FOR_EACH (struct partition, partition, plan) {
        g_string_append_printf(found, "%d ", partition->id);
    }
    assert_string_equal(found->str, ids);
}

TEST(only_what_joins_no_two_domains_is_restored)
{
    g_autoptr(board_t) board = h100_with("");
    g_autoptr(facts_t) facts = facts_new();
    GArray *pair = pci_set_new();

    pci_set_add(pair, GPU(1));
    pci_set_add(pair, GPU(3));
    facts_add_domain(facts, "one-1", pair);
    board_partition(board, 1)->by_hand = board_partition(board, 2)->by_hand = true;
    assert_restored(board, facts, true, "2 3 ");
    assert_restored(board, facts, false, "2 ");
    board_partition(board, 3)->forced_off = board_partition(board, 5)->active = true;
    assert_restored(board, facts, true, "");
}

/* A capture of lspci stands for the machine's bus. */
static void
assert_board(const char *name, guint switches, const char *reason)
{
    g_autofree char *text = sample(name);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GPtrArray) devices = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;

    for (char **line = lines; *line; line++) {
        const char *id = strstr(*line, "[10de:")   ? strstr(*line, "[10de:") + 5
                         : strstr(*line, "NVIDIA") ? strstr(*line, "Device ") + 6
                                                   : NULL;
        struct pci_device device = {.id = {VENDOR_NVIDIA, id ? strtoul(id + 1, NULL, 16) : 0,
                                           strstr(*line, "Bridge") ? 0x0680 : 0x0302}};

        if (id) {
            g_ptr_array_add(devices, g_memdup2(&device, sizeof device));
        }
    }

    g_autoptr(GPtrArray) found = appliance_find_switches(&(struct inventory){.devices = devices},
                                                         APPLIANCE_SWITCH_IDS, &error);

    assert_int_equal(found ? found->len : 0, switches);
    assert_contains(error ? error->message : "", reason);
}

TEST(a_board_that_the_appliance_cannot_serve_is_named)
{
    assert_board("nvswitch/lspci-h100.txt", 4, "");
    assert_board("nvswitch/lspci-nn-a100.txt", 0, "A100");
    assert_board("nvswitch/lspci-nn-a10.txt", 0, "has none");
}

TEST(cut_or_unpaired_output_of_nvidia_smi_is_no_map)
{
    const char *texts[] = {"Module Id : 1\n", "Bus Id : 00000000:83:00.0\nModule Id : 1\n",
                           "Module ID : N/A\nBus Id : 00000000:83:00.0\n",
                           "<nvidia_smi_log><gpu id='0:83:00.0'>",
                           "<nvidia_smi_log></nvidia_smi_log>"};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_false(gpu_map_from_any(&(struct gpu_map){0}, texts[i], NULL));
    }
}

TEST(a_url_is_shown_without_its_secrets)
{
    g_autofree char *shown =
        text_without_password("from https://me:p@ss@mirror/a.qcow2?key=1 or file:///b?c: why?");

    assert_string_equal(shown, "from https://mirror/a.qcow2 or file:///b why?");
}
int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captured_matrices_get_their_verdicts),
        cmocka_unit_test(a_matrix_that_is_cut_anywhere_is_no_pass),
        cmocka_unit_test(all_wrong_pairs_of_two_baseboards_fit_in_a_finding),
        cmocka_unit_test(only_what_joins_no_two_domains_is_restored),
        cmocka_unit_test(a_board_that_the_appliance_cannot_serve_is_named),
        cmocka_unit_test(cut_or_unpaired_output_of_nvidia_smi_is_no_map),
        cmocka_unit_test(a_url_is_shown_without_its_secrets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
