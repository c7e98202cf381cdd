/* Registering and removing a fabric, by the API and by the jobs. */
#include "client.h"
#include "suites.h"

#include <glib/gstdio.h>

#include "jobs/call.h"
#include "jobs/fabric_show.h"
#include "jobs/fabrics.h"
#include "util/file.h"
#include "util/location.h"

#define HALL "'url': 'https://hall-ufm', 'password': '" FAKE_FABRIC_PASSWORD "', 'auth': 'token'"

static const char *
path_of(const char *file)
{
    g_autofree char *directory = location_expand("$ETC/onefabric/fabrics");

    return keep_printf("%s/%s", directory, file);
}

static int
count_files(void)
{
    g_autoptr(GDir) directory = g_dir_open(path_of(""), 0, NULL);
    int count = 0;

    while (directory && g_dir_read_name(directory)) {
        count++;
    }
    return count;
}

/* The cloud frees it. */
static void
add_unregistered_ufm(void)
{
    cloud.fabric = fake_fabric_new("hall", FAKE_UFM);
    fake_fabric_add_port(cloud.fabric, CLOUD_GUID(0, 0));
}

TEST(a_fabric_is_registered_only_if_it_accepts_the_credentials)
{
    static const char *const refusals[][2] = {
        {"{'name': 'hall', 'url': 'https://hall-ufm', 'password': 'wrong'}", "answered 401"},
        {"{'name': 'hall', 'password': 'x'}", "set url"},
        {"{'name': 'hall', 'url': 'https://hall-ufm\\nreload_command = true'}", "must be a URL"},
        {"{'name': 'hall', 'command_prefix': 'true'}", "unknown member"},
        {"{'name': '../hall'}", "name must be"},
    };
    GStatBuf info;

    add_unregistered_ufm();
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        struct answer *answer = ask("POST", V1 "/fabrics", refusals[i][0]);

        assert_refused(answer, 400, refusals[i][1]);
        assert_null(strstr(answer->text, ".candidate.conf"));
    }

    json_t *tried = assert_status(
        ask("POST", V1 "/fabrics", "{'name': 'hall', 'dry_run': true, " HALL "}"), 200);

    assert_members(tried, "name status next", "hall ok absent");
    assert_true(json_int_at(tried, "ports", 0) > 0);
    assert_int_equal(count_files(), 0);
    assert_int_equal(fake_fabric_counts(cloud.fabric).tokens, 0);

    assert_status(ask("POST", V1 "/fabrics", "{'name': 'hall', " HALL "}"), 201);
    assert_int_equal(g_stat(path_of("hall.password"), &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    assert_column(json_at(get(V1 "/fabrics"), "fabrics"), "status", "unknown");
    next_round();
    assert_column(json_at(get(V1 "/fabrics"), "fabrics"), "status", "ok");
    assert_int_equal(fake_fabric_counts(cloud.fabric).tokens, 1);

    assert_refused(ask("POST", V1 "/fabrics", "{'name': 'hall', " HALL "}"), 409, "already");
    assert_refused(ask("POST", V1 "/fabrics", "{'name': 'ethernet', " HALL "}"), 409, "already");
    assert_refused(ask("POST", V1 "/fabrics", "{'name': 'annex', " HALL "}"), 409,
                   "serves cluster default");
    assert_members(json_array_get(keep_json(cloud_audit(NULL)), 0), "actor action device after",
                   keep_printf("oneadmin@%s setup hall registered", g_get_host_name()));
    assert_null(strstr(ask("GET", V1 "/log")->text, FAKE_FABRIC_PASSWORD));
    assert_members(get(V1 "/operations"), "operations", "[]");

    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.ufm_status = 503});
    assert_status(ask("GET", "/fabrics/hall/inventoryPorts"), 503);
}

TEST(a_fabric_that_has_a_tenants_pkey_is_refused)
{
    add_unregistered_ufm();
    fake_update(cloud_tenant("bob"), "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_PKEY=\"0x0102\"");
    fake_fabric_add_member(cloud.fabric, 0x0102, CLOUD_GUID(0, 0));
    assert_refused(ask("POST", V1 "/fabrics", "{'name': 'hall', " HALL "}"), 409,
                   "PKey 0x0102, which is tenant bob's");
    assert_int_equal(count_files(), 0);
}

/* The outcome of a job, which has the password as its file "-". */
static json_t *
run(const struct job_type *job, const char *arguments)
{
    g_auto(GStrv) words = g_strsplit(arguments, " ", -1);
    g_autoptr(job_call_t) call = job_call_from_words(job, (const char *const *)words, NULL);
    g_autoptr(settings_t) settings = settings_load(NULL);
    struct job_context context = {
        .settings = settings, .planes = all_planes, .one = cloud.one, .actor = "tester"};

    assert_non_null(call);
    call->input = g_strdup(FAKE_FABRIC_PASSWORD "\n");
    return keep_json(job_call_outcome(call, &context));
}

TEST(the_command_adds_lists_and_removes_a_fabric)
{
    add_unregistered_ufm();
    assert_members(run(&fabric_add_job, "../hall --json"), "exit", "2");
    assert_members(run(&fabric_add_job, "hall --clusters=a\"\nreload_command=true --json"),
                   "exit error", "2 --clusters must be a list of names or numbers");
    assert_members(run(&fabric_add_job, "hall --user=admin\n --json"), "exit error",
                   "2 --user must be a user name");
    assert_members(run(&fabric_add_job, "hall --url=https://hall-ufm --password-file=- --json"),
                   "exit result/name", "0 hall");
    assert_column(json_at(run(&fabric_list_job, "--json"), "result/fabrics"), "status", "ok");
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.default_full = true});
    assert_members(run(&fabric_list_job, "--json"), "exit", "1");
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.down = true});
    assert_members(run(&fabric_list_job, "--json"), "exit", "3");

    assert_members(run(&fabric_remove_job, "annex --yes --json"), "exit", "2");
    assert_contains(members(run(&fabric_remove_job, "hall --json"), "error"), "add --yes");
    assert_int_equal(count_files(), 2);
    assert_members(run(&fabric_remove_job, "hall --yes --json"), "exit result/removed", "0 true");
    assert_int_equal(count_files(), 0);
    assert_column(keep_json(cloud_audit(NULL)), "after", "registered removed");
}

TEST(a_fabric_that_is_in_use_stays_and_so_does_a_password_that_another_names)
{
    cloud_add_fabric(FAKE_UFM);
    assert_contains(members(run(&fabric_remove_job, "ib --yes --json"), "error"),
                    "host gpu01 has a port on fabric ib");

    file_replace(path_of("old.conf"),
                 "url = https://old-ufm\nclusters = none\npassword_file = /nowhere\n", NULL);
    file_replace(path_of("old.password"), "secret", NULL);
    fake_fabric_write_config(cloud.fabric,
                             keep_printf("password_file = %s", path_of("old.password")));
    assert_members(run(&fabric_remove_job, "old --yes --json"), "exit", "0");
    assert_false(g_file_test(path_of("old.conf"), G_FILE_TEST_EXISTS));
    assert_true(g_file_test(path_of("old.password"), G_FILE_TEST_EXISTS));
}

TEST(a_new_fabric_does_not_overwrite_a_password_that_another_names)
{
    add_unregistered_ufm();
    file_replace(path_of("hall.password"), "the annex's", NULL);
    file_replace(path_of("annex.conf"),
                 keep_printf("url = https://annex-ufm\nclusters = none\npassword_file = %s\n",
                             path_of("hall.password")),
                 NULL);
    assert_refused(ask("POST", V1 "/fabrics", "{'name': 'hall', " HALL "}"), 409,
                   "another fabric uses");

    g_autofree char *password = file_read_text(path_of("hall.password"), NULL);

    assert_string_equal(password, "the annex's");
    assert_int_equal(count_files(), 2);
}

static const char *
domain_file(const char *file)
{
    g_autofree char *directory = location_expand("$ETC/onefabric/domains");

    return keep_printf("%s/%s", directory, file);
}

static char *
take_file(const char *file)
{
    char *text = file_read_text(domain_file(file), NULL);

    g_unlink(domain_file(file));
    return text;
}

/* The body that registers a fresh rack, of which nothing is on the front-end.  The cloud frees it.
 */
static json_t *
add_unregistered_rack(void)
{
    cloud.racks[0] = fake_nmxc_new("row3", 1, 2);
    fake_nmxc_write_config(cloud.racks[0], NULL);
    fake_nmxc_move_leader(cloud.racks[0], 1);
    g_free(take_file("row3.conf"));

    g_autofree char *ca = take_file("row3.ca");
    g_autofree char *certificate = take_file("row3.crt");
    g_autofree char *key = take_file("row3.key");

    return keep_json(json_pack("{s:s, s:s, s:s, s:s, s:s}", "name", "rack1", "addresses",
                               "row3-sw1,row3-sw2", "ca", ca, "certificate", certificate, "key",
                               key));
}

/* 'changes' are JSON. */
static struct answer *
register_rack(json_t *wish, const char *changes)
{
    g_autoptr(json_t) body = json_of(changes);

    json_object_update_missing(body, wish);

    g_autofree char *line = json_to_line(body);

    return ask("POST", V1 "/fabrics", .raw = line);
}

TEST(a_domain_is_registered_with_the_uuid_that_answers)
{
    static const char *const refusals[][2] = {
        {"{'addresses': 'row3-sw3'}", "row3-sw3:9370: cannot connect"},
        {"{'addresses': 'a\\nkey_file = /etc/shadow'}", "addresses must be"},
        {"{'domain_uuid': '11111111-2222-3333-4444-555555555555'}", "it controls domain 6f1c"},
        {"{'security': 'tls', 'key': 'x'}", "it hung up"},
        {"{'addresses': 'row3-sw3', 'key': 'x'}", "--key-file has no key"},
        {"{'clusters': 'default'}", "--clusters does not go with --backend nmxc"},
        {"{'backend': 'ufm'}", "--addresses does not go with --backend ufm"},
    };
    json_t *wish = add_unregistered_rack();
    GStatBuf info;

    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        struct answer *answer = register_rack(wish, refusals[i][0]);

        assert_refused(answer, 400, refusals[i][1]);
        assert_null(strstr(answer->text, "candidate"));
    }
    assert_members(assert_status(register_rack(wish, "{'dry_run': true}"), 200), "ports", "8");
    assert_int_equal(g_rmdir(domain_file("")), 0);

    json_t *row = assert_status(register_rack(wish, "{}"), 201);
    g_autofree char *text = file_read_text(domain_file("rack1.conf"), NULL);

    assert_members(row, "backend status", "nmxc fault");
    assert_contains(json_text_at(row, "detail"), "'onefabric fabric enforce rack1'");
    assert_contains(text, fake_nmxc_uuid(cloud.racks[0]));
    assert_int_equal(g_stat(domain_file("rack1.key"), &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    assert_refused(register_rack(wish, "{'name': 'again'}"), 409, "registered already, as rack1");
    assert_refused(ask("POST", V1 "/fabrics", "{'name': 'rack1', " HALL "}"), 409, "already");
    assert_null(strstr(ask("GET", V1 "/log")->text, "PRIVATE KEY"));
    assert_int_equal(fake_nmxc_counts(cloud.racks[0]).writes, 0);

    cloud_add_fabric(FAKE_UFM);
    assert_column(json_at(get(V1 "/fabrics"), "fabrics"), "backend", "ufm nmxc");
    assert_column(json_at(get("/fabrics"), "fabrics"), "name", "ib ethernet");
    assert_column(json_at(run(&fabric_list_job, "--json"), "result/fabrics"), "status", "ok fault");
    assert_members(run(&fabric_remove_job, "rack1 --yes --json"), "exit", "0");
    assert_int_equal(g_rmdir(domain_file("")), 0);
}

TEST(a_fabric_of_either_kind_shows_its_devices)
{
    struct fake_nmxc *rack = cloud_add_rack(2);

    fake_nmxc_create(rack, CLOUD_ALICE_PARTITION, "onefabric-1001", 56, false);
    fake_nmxc_create(rack, CLOUD_BOB_PARTITION, "by hand", 0, false);
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 2), CLOUD_ALICE_PARTITION);
    fake_nmxc_set_health(rack, fake_nmxc_uid(rack, 0, 3), 3);
    fake_nmxc_pull_tray(rack, 1, true);
    cloud_add_fabric(FAKE_UFM);

    json_t *shown = get(V1 "/fabrics/rack1");

    assert_members(shown, "fabric/status fabric/detail", "ok 1 of its GPUs are not healthy");
    assert_column(json_at(shown, "partitions"), "tenant", "alice null");
    assert_column(json_at(shown, "devices"), "link",
                  "up up down up missing missing missing missing");
    assert_members(json_array_get(json_at(shown, "devices"), 1),
                   "host address module partition tenant",
                   "rack1-tray00 0008:01:00.0 2 1001 alice");
    assert_contains(column(json_at(get(V1 "/fabrics/ib"), "devices"), "host"), "gpu03");
    assert_refused(ask("GET", V1 "/fabrics/annex"), 400, "no fabric 'annex'");
    assert_contains(members(run(&fabric_remove_job, "rack1 --yes --json"), "error"),
                    "host rack1-tray00 has a port on fabric rack1");

    fake_nmxc_issue_certificate(rack, 5);
    assert_contains(members(run(&fabric_show_job, "rack1 --json"), "result/fabric/detail"),
                    "expires on");
    fake_nmxc_set_faults(rack, (struct fake_nmxc_faults){.down = true});
    shown = run(&fabric_show_job, "rack1 --json");
    assert_members(shown, "exit result/partitions", "3 null");
    assert_members(json_array_get(json_at(shown, "result/devices"), 0), "link", "unknown");

    g_rename(domain_file("rack1.conf"), domain_file("ib.conf"));
    assert_column(json_at(run(&fabric_list_job, "--json"), "result/fabrics"), "status", "ok fault");
}

int
run_fabric_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_fabric_is_registered_only_if_it_accepts_the_credentials),
        API_TEST(a_fabric_that_has_a_tenants_pkey_is_refused),
        API_TEST(the_command_adds_lists_and_removes_a_fabric),
        API_TEST(a_fabric_that_is_in_use_stays_and_so_does_a_password_that_another_names),
        API_TEST(a_new_fabric_does_not_overwrite_a_password_that_another_names),
        API_TEST(a_domain_is_registered_with_the_uuid_that_answers),
        API_TEST(a_fabric_of_either_kind_shows_its_devices),
    };

    return cmocka_run_group_tests_name("fabrics", tests, NULL, NULL);
}
