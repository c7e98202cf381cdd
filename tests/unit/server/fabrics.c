/* Registering and removing a fabric, by the API and by the jobs. */
#include "client.h"
#include "suites.h"

#include <glib/gstdio.h>

#include "jobs/call.h"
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

int
run_fabric_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_fabric_is_registered_only_if_it_accepts_the_credentials),
        API_TEST(a_fabric_that_has_a_tenants_pkey_is_refused),
        API_TEST(the_command_adds_lists_and_removes_a_fabric),
        API_TEST(a_fabric_that_is_in_use_stays_and_so_does_a_password_that_another_names),
    };

    return cmocka_run_group_tests_name("fabrics", tests, NULL, NULL);
}
