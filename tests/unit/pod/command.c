/* 'pod plan' and its directory. */
#include "plans.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "unit/jobs/steps.h"
#include "util/file.h"

static const char *
path_of(const char *name)
{
    g_autofree char *path = g_build_filename(cloud.directory, "pod", name, NULL);

    return g_intern_string(path);
}

/* NULL if there is no such file. */
static const char *
text_of(const char *name)
{
    g_autofree char *text = file_read_text(path_of(name), NULL);

    return g_intern_string(text);
}

static void
put(const char *name, const char *text)
{
    assert_true(file_replace(path_of(name), text, NULL));
}

static void
check_plan(const char *options, enum exit_status status, const char *said)
{
    enum exit_status got = run("pod plan --out %s %s", path_of(""), options);

    assert_contains(last.complaints->str, said);
    assert_int_equal(got, status);
}

TEST(pod_conf_gives_the_same_files_again)
{
    check_plan(
        "--hosts 'gpu[01-03]\n-\nx' --planes 2 --ipv6 --rails 2 --public-key 'ssh-ed25519 AAAA a # b'",
        STATUS_OK, "give --pci");
    assert_int_equal(json_int_at(last.json, "hosts", 0), 4);
    assert_contains(text_of("pod.conf"), "final_hosts = 64\n");

    const char *record = text_of(".last-plan.json");

    last.input = text_of("pod.conf");
    assert_runs("pod plan - --out %s", path_of("copy"));
    assert_contains(record, "switches/spine-p1-s01.sh");
    assert_string_equal(text_of("copy/.last-plan.json"), record);
}

TEST(the_cabling_and_the_topology_import_alike)
{
    static const char *const families[] = {"", "--ipv6 --force"};

    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autofree char *options =
            g_strconcat("- --rails 2 --rails-per-leaf 1 --planes 2 --pci 31:00.0,32:00.0 "
                        "--management 192.0.2.100/24 ",
                        families[i], NULL);

        last.input = SMALL_POD;
        check_plan(options, STATUS_OK, "");
        assert_int_equal(import_sheet(text_of("cabling.csv"), "--dry-run --replace"), STATUS_OK);

        const char *changes = last_rows("changes", "change host device after");

        assert_contains(changes, i ? "add gpu02 0000:32:00.1 fd02:1:100:1::1 192.0.2.105 swp1s1"
                                   : "add gpu02 0000:32:00.1 172.20.64.2 192.0.2.105 swp1s1");
        assert_int_equal(import_sheet(text_of("topology.dot"), "--dry-run --replace"), STATUS_OK);
        assert_string_equal(last_rows("changes", "change host device after"), changes);
    }
}

TEST(air_has_each_port_of_the_configuration_once)
{
    g_autoptr(GHashTable) ends = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t index = 0;
    json_t *link = NULL;

    last.input = SMALL_POD SMALL_SWITCHES;
    check_plan("- --hosts gpu01", STATUS_OK, "");

    g_autoptr(json_t) air = json_from_text(text_of("air.json"), NULL);

    json_array_foreach (json_at(air, "content/links"), index, link) {
        for (size_t side = 0; side < 2 && json_is_object(json_array_get(link, side)); side++) {
            const json_t *end = json_array_get(link, side);

            assert_non_null(
                json_object_get(json_at(air, "content/nodes"), json_text_at(end, "node")));
            assert_true(g_hash_table_add(ends, json_to_line(end)));
        }
    }
    assert_int_equal(g_hash_table_size(ends), 8 + 2 * (8 + 2) + 2);
    assert_string_equal(json_text_at(air, "content/nodes/leaf02/os"), "cumulus-vx-5.9.2");
}

TEST(a_change_that_moves_anything_needs_force)
{
    static const char *const moves[][2] = {
        {"--hosts b,a,c",
         "NIC 0000:18:00.0 of a would change from 172.16.0.0 on leaf-su00-r0 swp1s0 to 172.16.0.2 on leaf-su00-r0 swp2s0"},
        {"--hosts a,c", "NIC 0000:18:00.0 of c would change"},
        {"--final-hosts 128",
         "the cable in swp37s0 of leaf-su00-r0 would change from spine-s00 swp5s0"},
        {"--spines 2 --links 16",
         "the cable in swp49s0 of leaf-su00-r0 would change from spine-s02 swp1s0 to nothing"},
        {"--leaf-asn 65001", "the AS number of leaf-su00-r0 would change"},
        {"--leaf-loopbacks 10.1.1.1/24", "the loopback of leaf-su00-r0 would change"},
        {"--management 10.1.1.1/24", "the management address of leaf-su00-r0 would change"},
        {"--hosts x --planes 2", "none of the switches would stay"},
        {"--ipv6", "to fd02::1"},
    };

    check_plan("--hosts a,b,c --final-hosts 64", STATUS_OK, "");

    const char *cabling = text_of("cabling.csv");
    const char *conf = text_of("pod.conf");

    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        check_plan(moves[i][0], STATUS_FAILED, moves[i][1]);
        assert_ptr_equal(text_of("cabling.csv"), cabling);
        assert_ptr_equal(text_of("pod.conf"), conf);
    }
    check_plan("--hosts 'a,-,c,n[1-40]' --release 5.14.0", STATUS_OK, "");
    assert_non_null(text_of("switches/leaf-su01-r0.sh"));
    check_plan("--hosts c,a --force", STATUS_OK, "");
    assert_null(text_of("switches/leaf-su01-r0.sh"));
    assert_contains(text_of("switches/leaf-su00-r0.sh"), "Cumulus Linux 5.14.0");
}

TEST(no_host_or_switch_leaves_without_a_word)
{
    check_plan("--hosts 'gpu[001-064]'", STATUS_OK, "");
    check_plan(
        "--hosts 'gpu[001-016]'", STATUS_FAILED,
        "would lose 48 host(s), beginning with gpu017, and 4 switch(es), beginning with leaf-su01-r0.");
    check_plan("--hosts 'gpu[001-063]'", STATUS_FAILED, "would lose 1 host(s)");
    check_plan("--hosts 'gpu[001-032],-*32'", STATUS_FAILED, "and 4 switch(es)");
    assert_contains(text_of("cabling.csv"), "gpu064");
    check_plan("--hosts 'gpu[001-062],new,-'", STATUS_OK,
               "has lost 2 host(s), beginning with gpu063;");
    check_plan("--hosts 'gpu[001-062],new'", STATUS_OK, "");
    assert_null(strstr(last.complaints->str, "lost"));
    check_plan("--hosts 'gpu[001-016]' --force", STATUS_OK, "has lost 47 host(s)");
}

TEST(the_mtu_has_room_for_the_guests)
{
    check_plan("--hosts a --mtu 9049 --force", STATUS_USAGE, "9000 bytes need 9050");
    assert_null(text_of("pod.conf"));
    check_plan("--hosts a --mtu 9050", STATUS_OK, "");
    cloud_configure("guest_mtu = 8950");
    check_plan("--mtu 9000", STATUS_OK, "");
    cloud_configure("guest_mtu = off");
    check_plan("--mtu 1550", STATUS_OK, "");
}

TEST(oversubscription_is_told_with_its_cure)
{
    static const char *const cases[][3] = {
        {"--final-hosts 128 --spines 1", "leaf is oversubscribed 8:1, with 64 cables down and 8 up",
         "--spines 8 --links 8"},
        {"--final-hosts 96", "1.07:1, with 64 cables down and 60 up", "--spines 8 --links 8"},
        {"--final-hosts 128 --tiers 3 --super-spines 1 --super-links 4",
         "spine is oversubscribed 8:1", "--super-spines 8 --super-links 4"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *options = g_strconcat("- --force ", cases[i][0], NULL);

        last.input = "hosts = a\n";
        check_plan(options, STATUS_OK, cases[i][1]);
        assert_contains(last.complaints->str, cases[i][2]);
        assert_runs("pod plan --out %s --force %s", path_of(""), cases[i][2]);
        assert_null(strstr(last.complaints->str, "oversubscribed"));
        assert_int_equal(json_int_at(last.json, "leaf_uplinks", 0), 64);
    }
}

TEST(an_unknown_release_is_told)
{
    last.input = "hosts = a\nrelease = 5.18.3\n[spine-s01]\nrelease = 5.19\n";
    check_plan("-", STATUS_OK, "release 5.19 of spine-s01 is later than 5.18");
    assert_null(strstr(last.complaints->str, "5.18.3"));
    check_plan("--release 5.61", STATUS_OK, "release 5.61 of leaf-su00-r0 is later");
    assert_null(strstr(last.complaints->str, "leaf-su00-r1"));
}

TEST(an_edited_pod_conf_is_held_against_the_last_plan)
{
    put("pod.conf", "hosts = a,b\n");
    check_plan("", STATUS_OK, "");
    put("pod.conf", "hosts = b\n");
    check_plan("", STATUS_FAILED, "of b would change");
    put("pod.conf", "# a is broken\nhosts = -,b\n");
    check_plan("", STATUS_OK, "");
    assert_string_equal(text_of("pod.conf"), "# a is broken\nhosts = -,b\n");

    put(".last-plan.json", "{\"format\": 2}");
    check_plan("--force", STATUS_FAILED, "by a later release");
    put(".last-plan.json", "{");
    check_plan("", STATUS_FAILED, "is damaged; remove it");
    g_unlink(path_of(".last-plan.json"));
    check_plan("--hosts b", STATUS_FAILED, "of b would change");
    check_plan("--hosts a,b", STATUS_OK, "");
}

TEST(no_file_of_the_operator_is_lost)
{
    put("cabling.csv", "mine\n");
    put("switches/notes.txt", "mine\n");
    check_plan("--hosts 'h[1-33]' --force", STATUS_FAILED,
               "cabling.csv is not as 'pod plan' wrote it");
    assert_null(text_of("pod.conf"));
    g_unlink(path_of("cabling.csv"));
    check_plan("--hosts 'h[1-33]'", STATUS_OK, "");

    put("switches/leaf-su01-r0.sh", "mine\n");
    check_plan("--hosts h1 --force", STATUS_FAILED, "leaf-su01-r0.sh is not as");
    g_unlink(path_of("switches/leaf-su01-r0.sh"));
    put("pod.conf", "mine\n");
    last.input = "hosts = h1\nfinal_hosts = 64\n";
    check_plan("- --force", STATUS_FAILED, "pod.conf is not as");
    assert_string_equal(text_of("switches/notes.txt"), "mine\n");
}

TEST(a_file_that_cannot_be_written_leaves_the_last_plan_whole)
{
    g_autofree char *obstacle = g_strdup_printf("switches/spine-s01.sh.new-%d", getpid());
    g_autofree char *staged = g_strdup_printf("cabling.csv.new-%d", getpid());

    check_plan("--hosts a", STATUS_OK, "");

    const char *cabling = text_of("cabling.csv");

    assert_int_equal(g_mkdir(path_of(obstacle), 0700), 0);
    check_plan("--hosts a,b", STATUS_FAILED, "so nothing was written");
    assert_ptr_equal(text_of("cabling.csv"), cabling);
    assert_null(text_of(staged));
}

TEST(the_account_is_that_of_setup_once_there_is_one)
{
    g_autofree char *program = g_find_program_in_path("ssh-keygen");
    g_autofree char *lines = g_strdup_printf("leaf_user = fabric\nleaf_key = %s\n", path_of("key"));
    g_autofree char *command =
        g_strdup_printf("ssh-keygen -q -t ed25519 -N '' -f %s", path_of("key"));

    cloud_configure(lines);
    check_plan("--hosts a", STATUS_OK, "the scripts make no account");
    if (!program) {
        skip();
    }
    assert_true(g_spawn_command_line_sync(command, NULL, NULL, NULL, NULL));
    check_plan("", STATUS_OK, "");

    g_auto(GStrv) key = g_strsplit(text_of("key.pub"), " ", -1);

    assert_contains(text_of("pod.conf"), key[1]);
    assert_contains(text_of("switches/leaf-su00-r0.sh"), key[1]);
    assert_contains(text_of("switches/spine-s00.sh"), "nv set system aaa user fabric role");
    check_plan("--public-key 'ssh-ed25519 AAAA'", STATUS_OK, "public_key is not that of");
    check_plan("--public-key ''", STATUS_OK, "");
    assert_contains(text_of("switches/leaf-su00-r0.sh"), key[1]);

    g_autofree char *private_half = g_strdup_printf("--public-key='%s'", text_of("key"));

    check_plan(private_half, STATUS_USAGE, "is not a public key");
    assert_null(strstr(last.complaints->str, "BEGIN"));
}

int
run_command_tests(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(pod_conf_gives_the_same_files_again),
        JOB_TEST(the_cabling_and_the_topology_import_alike),
        JOB_TEST(air_has_each_port_of_the_configuration_once),
        JOB_TEST(a_change_that_moves_anything_needs_force),
        JOB_TEST(no_host_or_switch_leaves_without_a_word),
        JOB_TEST(the_mtu_has_room_for_the_guests),
        JOB_TEST(oversubscription_is_told_with_its_cure),
        JOB_TEST(an_unknown_release_is_told),
        JOB_TEST(an_edited_pod_conf_is_held_against_the_last_plan),
        JOB_TEST(no_file_of_the_operator_is_lost),
        JOB_TEST(a_file_that_cannot_be_written_leaves_the_last_plan_whole),
        JOB_TEST(the_account_is_that_of_setup_once_there_is_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
