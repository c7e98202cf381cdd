/* Who may do what, and the limits of what the daemon takes. */
#include "client.h"
#include "suites.h"

#include <fcntl.h>
#include <unistd.h>

#include "../server/guesses.h"
#include "../server/limit.h"
#include "util/file.h"

#define PASSWORD "secret"

static const char *const public_routes[] = {"GET /",
                                            "GET /console/{file}",
                                            "GET " V1 "/openapi.json",
                                            "GET " V1 "/health/live",
                                            "GET " V1 "/health/ready",
                                            "POST " V1 "/session",
                                            "POST /api/user/login",
                                            NULL};
static const char *const signed_in_routes[] = {"GET " V1 "/session",
                                               "DELETE " V1 "/session",
                                               "POST /api/user/refresh",
                                               "POST /api/user/logout",
                                               "GET /fabrics",
                                               "GET " V1 "/tenants",
                                               "GET /fabrics/{fabric}/tenants",
                                               NULL};
static const char *const owner_routes[] = {
    "GET " V1 "/tenants/{name}",       "GET " V1 "/tenants/{name}/report",
    "GET " V1 "/tenants/{name}/links", "GET /fabrics/{fabric}/tenants/{name}",
    "GET " V1 "/vms/{vm}/why",         NULL};

static const char *
fill_in(const char *prefix, const char *template)
{
    static const char *const values[][2] = {
        {"{name}", "alice"},  {"{fabric}", "ethernet"}, {"{file}", "main.js"},
        {"{partition}", "1"}, {"{day}", "2026-01-01"},  {"{id}", "1"},
        {"{vm}", "0"}};
    g_autoptr(GString) path = g_string_new(template);

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_string_replace(path, values[i][0], values[i][1], 0);
    }
    return keep_printf("%s%s", prefix, path->str);
}

static const char *
wanted_statuses(const char *route)
{
    if (g_strv_contains(public_routes, route)) {
        return "200 200 200 200";
    }
    if (g_strv_contains(signed_in_routes, route)) {
        return "401 401 200 200";
    }
    return g_strv_contains(owner_routes, route) ? "401 401 200 404" : "401 401 403 403";
}

struct tokens {
    const char *alice;
    const char *bob;
};

static void
try_route(const char *method, const char *prefix, const char *template, struct tokens *tokens)
{
    const char *route = keep_printf("%s %s", method, template);
    const char *path = fill_in(prefix, template);
    bool is_public = g_strv_contains(public_routes, route);
    const char *body = NULL;

    if (is_public && g_str_equal(method, "POST")) {
        body = "{'username': 'alice', 'password': '" PASSWORD "'}";
    }

    struct answer *nobody = ask(method, path, body, .as = NO_USER);
    struct answer *stranger = ask(method, path, body, .as = "Bearer 0000");
    struct answer *alice = ask(method, path, body, .as = tokens->alice);
    struct answer *bob = ask(method, path, body, .as = tokens->bob);

    assert_string_equal(keep_printf("%s: %d %d %d %d", route, nobody->status, stranger->status,
                                    alice->status, bob->status),
                        keep_printf("%s: %s", route, wanted_statuses(route)));
    if (!is_public) {
        assert_true(!strstr(alice->text, "bob") && !strstr(alice->text, "10200") &&
                    !strstr(bob->text, "10100"));
    }
    /* That route has ended both sessions, or changed their tokens. */
    if (!is_public && alice->status == 200 && !g_str_equal(method, "GET")) {
        *tokens = (struct tokens){log_in("alice", PASSWORD), log_in("bob", PASSWORD)};
    }
    if (!g_str_equal(path, "/")) {
        assert_refused(ask(method, path, .headers = "{'origin': 'https://elsewhere.example'}"), 403,
                       "other sites");
        assert_refused(ask(method, path, .headers = "{'origin': 'null'}"), 403, "other sites");
        assert_refused(ask(method, path, .headers = "{'sec-fetch-site': 'same-site'}"), 403,
                       "other sites");
    }
}

TEST(every_route_as_nobody_as_the_tenant_and_as_another)
{
    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.bob, 0, "nic2");
    next_round();

    struct tokens tokens = {log_in("alice", PASSWORD), log_in("bob", PASSWORD)};
    json_t *log = keep_json(cloud_audit(NULL));
    int applies = cloud_applies();
    int writes = fake_oned.writes;
    int routes = 0;
    const char *template = NULL;
    json_t *item = NULL;

    json_object_foreach (json_at(api->server->openapi, "paths"), template, item) {
        const char *key = NULL;
        json_t *route = NULL;

        json_object_foreach (item, key, route) {
            g_autofree char *method = g_ascii_strup(key, -1);

            if (json_is_object(route)) {
                routes++;
                try_route(method, "", template, &tokens);
            }
            if (json_is_object(route) && json_at(item, "servers")) {
                try_route(method, "/api/fm", template, &tokens);
            }
        }
    }
    assert_true(routes >= 66);
    assert_int_equal(cloud_applies(), applies);
    assert_int_equal(fake_oned.writes, writes);
    assert_same_json(keep_json(cloud_audit(NULL)), log);
    assert_column(json_at(ask("GET", V1 "/tenants", .as = tokens.alice)->json, "tenants"), "name",
                  "alice");
    assert_status(ask("GET", "/api/fm" V1 "/hosts"), 404);
}

/* Without a body each change is refused, or is left as an operation that nobody carries out. */
TEST(every_route_lets_an_operator_in)
{
    const char *as = basic("oneadmin", FAKE_ONEADMIN_PASSWORD);
    const char *template = NULL;
    json_t *item = NULL;

    json_object_foreach (json_at(api->server->openapi, "paths"), template, item) {
        const char *key = NULL;
        json_t *route = NULL;

        json_object_foreach (item, key, route) {
            g_autofree char *method = g_ascii_strup(key, -1);

            if (json_is_object(route)) {
                struct answer *answer = ask(method, fill_in("", template), .as = as, .async = true);

                assert_not_in_set(answer->status, ((LargestIntegralType[]){401, 403, 405, 500}), 4);
                assert_true(answer->status < 400 || !strstr(answer->text, "there is no job"));
            }
        }
    }
}

static int
status_soon(const char *as)
{
    let_cache_expire();
    return ask("GET", V1 "/operations", .as = as)->status;
}

TEST(a_session_lasts_only_as_long_as_what_it_rests_on)
{
    struct fake_user *dana = fake_user_add("dana", PASSWORD, FAKE_USERS_GID);

    assert_int_equal(status_soon(log_in("dana", PASSWORD)), 403);
    g_array_append_val(dana->other_gids, (int){0});

    const char *by_password = log_in("dana", PASSWORD);
    const char *whole = keep_printf("%s", fake_user_add_token(dana, 3600, -1));
    const char *by_token = log_in("dana", whole);

    assert_int_equal(status_soon(by_password), 200);
    assert_int_equal(status_soon(by_token), 200);
    assert_int_equal(status_soon(basic("dana", whole)), 200);
    assert_int_equal(status_soon(log_in("dana", fake_user_add_token(dana, 3600, FAKE_USERS_GID))),
                     403);

    const char *brief = log_in("dana", fake_user_add_token(dana, 3, -1));

    assert_int_equal(status_soon(brief), 200);
    assert_int_equal(status_soon(brief), 401);

    json_t *started = assert_status(
        change("POST", V1 "/maintenance/start", "{'leaf': '192.0.2.21'}", .as = by_token), 200);

    assert_status(change("POST", V1 "/maintenance/end", "{'leaf': '192.0.2.21'}"), 200);
    assert_members(started, "actor", keep_printf("dana@%s", g_get_host_name()));
    assert_column(keep_json(cloud_audit(json_of("{'action': 'maintenance'}"))), "actor",
                  keep_printf("dana@%s oneadmin@%s", g_get_host_name(), g_get_host_name()));

    g_ptr_array_set_size(dana->tokens, 0);
    assert_int_equal(status_soon(by_token), 401);
    assert_int_equal(status_soon(basic("dana", whole)), 401);
    assert_int_equal(status_soon(by_password), 200);
    fake_oned_do("one.user.passwd", "is", dana->base.id, "another");
    assert_int_equal(status_soon(by_password), 401);

    const char *last = log_in("dana", "another");

    g_array_set_size(dana->other_gids, 0);
    assert_int_equal(status_soon(last), 403);
    dana->enabled = false;
    assert_int_equal(status_soon(last), 401);
    assert_status(ask("DELETE", V1 "/session"), 200);
    assert_status(ask("GET", V1 "/session"), 401);
}

TEST(refreshing_a_token_does_not_prolong_its_session)
{
    serve("session_timeout = 100");

    const char *first = log_in("alice", PASSWORD);

    fake_clock_advance(99);

    const char *second = json_text_at(
        assert_status(ask("POST", "/api/user/refresh", .as = first), 200), "data/token");

    assert_status(ask("GET", V1 "/session", .as = first), 401);
    assert_status(ask("GET", V1 "/session", .as = second), 200);
    fake_clock_advance(1);
    assert_members(ask("POST", "/api/user/refresh", .as = second)->headers, "WWW-Authenticate",
                   "Bearer");
    assert_status(ask("GET", V1 "/session", .as = second), 401);
}

TEST(setting_the_clock_neither_prolongs_nor_ends_a_session)
{
    serve("session_timeout = 100");

    const char *by_password = log_in("bob", PASSWORD);
    const char *by_token =
        log_in("bob", fake_user_add_token(fake_find(FAKE_USER, cloud.bob), 50, -1));

    fake_clock_step_real(-600);
    fake_clock_advance(49);
    assert_status(ask("GET", V1 "/session", .as = by_token), 200);
    fake_clock_advance(1);
    assert_status(ask("GET", V1 "/session", .as = by_token), 401);
    fake_clock_step_real(24 * 3600);
    assert_status(ask("GET", V1 "/session", .as = by_password), 200);
    fake_clock_step_real(-2 * 24 * 3600);
    fake_clock_advance(50);
    assert_status(ask("GET", V1 "/session", .as = by_password), 401);
}

TEST(a_session_goes_on_if_its_login_token_is_extended)
{
    struct fake_user *bob = fake_find(FAKE_USER, cloud.bob);

    serve("session_timeout = 100");

    const char *session = log_in("bob", fake_user_add_token(bob, 50, -1));
    struct fake_token *token = bob->tokens->pdata[bob->tokens->len - 1];

    token->expires += 1000;
    fake_clock_advance(99);
    assert_status(ask("GET", V1 "/session", .as = session), 200);
    fake_clock_advance(1);
    assert_status(ask("GET", V1 "/session", .as = session), 401);
}

TEST(a_session_that_has_ended_stays_ended)
{
    struct fake_user *bob = fake_find(FAKE_USER, cloud.bob);
    const char *old = log_in("bob", PASSWORD);

    bob->enabled = false;
    assert_int_equal(status_soon(old), 401);
    bob->enabled = true;
    assert_int_equal(status_soon(log_in("bob", PASSWORD)), 403);
    assert_int_equal(status_soon(old), 401);
}

TEST(a_user_has_only_so_many_sessions)
{
    const char *oldest = log_in("alice", PASSWORD);
    const char *bobs = log_in("bob", PASSWORD);

    fake_clock_advance(1);
    for (int i = 1; i < 128; i++) {
        log_in("alice", PASSWORD);
    }
    assert_status(ask("GET", V1 "/session", .as = oldest), 200);
    log_in("alice", PASSWORD);
    assert_status(ask("GET", V1 "/session", .as = oldest), 401);
    assert_status(ask("GET", V1 "/session", .as = bobs), 200);
}

static enum fake_call_fault
refuse_users(const char *method, void *data G_GNUC_UNUSED)
{
    return g_str_equal(method, "one.userpool.info") || g_str_equal(method, "one.system.sqlquery")
               ? FAKE_REFUSE
               : FAKE_ANSWER;
}

TEST(a_session_that_cannot_be_checked_does_nothing)
{
    const char *other = log_in("alice", PASSWORD);

    get(V1 "/session");
    fake_oned.before_call = refuse_users;
    let_cache_expire();
    assert_status(ask("GET", V1 "/session"), 503);
    assert_refused(ask("POST", V1 "/sync", .async = true), 503, "cannot tell whether this session");
    assert_status(ask("DELETE", V1 "/session", .as = other), 200);

    /* While oned is away it may read, and so see the outage. */
    fake_oned.before_call = NULL;
    fake_oned.fault = FAKE_DROP;
    let_cache_expire();
    get(V1 "/session");
    assert_refused(ask("POST", V1 "/sync", .async = true), 503, "cannot tell whether this session");
    fake_oned.fault = FAKE_ANSWER;
    let_cache_expire();
    assert_column(json_at(get(V1 "/operations"), "operations"), "id", "");
}

static struct answer *
try_password(const char *user, const char *password, const char *peer)
{
    return ask("POST", V1 "/session",
               keep_printf("{'username': '%s', 'password': '%s'}", user, password), .as = NO_USER,
               .peer = peer);
}

static int
seconds_since(gint64 start)
{
    return (int)((clock_monotonic() - start) / G_USEC_PER_SEC);
}

static void
guess_wrong(const char *user, int count)
{
    static int serial;

    for (int i = 0; i < count; i++) {
        assert_status(try_password(user, keep_printf("guess %d", serial++), NULL), 401);
    }
}

TEST(an_outage_is_not_taken_for_guessing)
{
    assert_status(ask("GET", "/metrics", .as = NO_USER), 401);
    serve("public_metrics = on");
    assert_status(ask("GET", "/metrics", .as = NO_USER), 200);
    get(V1 "/session");

    fake_oned.fault = FAKE_DROP;
    let_cache_expire();

    gint64 start = clock_monotonic();

    for (int i = 0; i < 8; i++) {
        assert_status(try_password("alice", PASSWORD, NULL), 503);
    }
    assert_status(ask("GET", V1 "/health/ready", .as = NO_USER), 503);
    assert_status(ask("GET", V1 "/health/live", .as = NO_USER), 200);
    assert_members(json_array_get(json_at(get(V1 "/health"), "components"), 0), "kind status",
                   "oned fault");
    fake_oned.fault = FAKE_ANSWER;
    assert_status(try_password("alice", PASSWORD, NULL), 200);
    assert_int_equal(seconds_since(start), 0);
}

TEST(guessing_is_slowed_and_locks_nobody_out)
{
    gint64 start = clock_monotonic();

    guess_wrong("oneadmin", 6);
    assert_status(try_password("oneadmin", FAKE_ONEADMIN_PASSWORD, "192.0.2.7"), 200);
    assert_status(try_password("bob", PASSWORD, NULL), 200);
    assert_int_equal(seconds_since(start), 0);

    fake_clock_step_real(-600);
    guess_wrong("oneadmin", 10);
    assert_int_equal(seconds_since(start), 30);
    for (int i = 0; i < 3; i++) {
        assert_status(try_password("oneadmin", FAKE_ONEADMIN_PASSWORD, NULL), 200);
    }
    assert_int_equal(seconds_since(start), 33);

    /* A minute later all is forgotten.  To try many users is guessing too. */
    fake_clock_advance(60);
    start = clock_monotonic();
    for (int i = 0; i < 35; i++) {
        guess_wrong(keep_printf("user%d", i), 1);
    }
    assert_int_equal(seconds_since(start), 12);
    assert_status(try_password("bob", PASSWORD, NULL), 200);
}

TEST(an_old_password_that_is_repeated_slows_nobody)
{
    gint64 start = clock_monotonic();

    for (int i = 0; i < 40; i++) {
        assert_status(ask("GET", "/metrics", .as = basic("oneadmin", "former")), 401);
    }
    assert_status(try_password("oneadmin", FAKE_ONEADMIN_PASSWORD, NULL), 200);
    assert_int_equal(seconds_since(start), 0);
}

TEST(a_password_that_has_a_session_is_guessed_no_faster)
{
    gint64 start = clock_monotonic();

    assert_status(ask("GET", V1 "/session", .as = basic("alice", PASSWORD)), 200);
    fake_oned.fault = FAKE_DROP;
    for (int i = 0; i < 8; i++) {
        assert_status(ask("GET", V1 "/session", .as = basic("alice", keep_printf("%d", i))), 503);
    }
    assert_status(ask("GET", V1 "/session", .as = basic("alice", PASSWORD)), 200);
    assert_int_equal(seconds_since(start), 9);
}

struct flood {
    int guesses;
    const char *session;
    const char *login_token;
};

/* Each guess that waits for its turn sends another meanwhile, until one is refused. */
static void
add_to_flood(void *pointer)
{
    struct flood *flood = pointer;
    struct answer *answer = try_password("alice", keep_printf("more %d", flood->guesses++), NULL);

    if (answer->status != 429) {
        return;
    }
    fake_clock_on_sleep(NULL, NULL);
    assert_members(answer->headers, "Retry-After", "60");

    gint64 start = clock_monotonic();

    assert_refused(ask("GET", V1 "/session", .as = basic("alice", PASSWORD)), 429, "login token");
    assert_status(ask("GET", V1 "/session", .as = flood->session), 200);
    assert_status(ask("GET", V1 "/session", .as = basic("alice", flood->login_token)), 200);
    assert_status(try_password("alice", flood->login_token, NULL), 200);
    assert_status(try_password("alice", PASSWORD, "192.0.2.7"), 200);
    assert_int_equal(seconds_since(start), 0);
}

TEST(sessions_and_login_tokens_work_while_guesses_fill_the_queue)
{
    struct flood flood = {0, log_in("alice", PASSWORD),
                          fake_user_add_token(fake_find(FAKE_USER, cloud.alice), -1, -1)};

    assert_status(ask("GET", V1 "/session", .as = basic("alice", PASSWORD)), 200);
    guess_wrong("alice", 6);
    fake_clock_on_sleep(add_to_flood, &flood);
    guess_wrong("alice", 1);
    assert_in_range(flood.guesses, 20, 25);
}

TEST(guesses_in_parallel_get_one_turn_each)
{
    struct guesses *guesses = guesses_new();
    int at_once = 0;
    int later = 0;

    for (int i = 0; i < 100; i++) {
        struct guess guess = {"127.0.0.1", "alice", keep_printf("%d", i), 0};

        if (!guesses_add(guesses, &guess)) {
            continue;
        }
        if (deadline_passed(guess.turn)) {
            at_once++;
        } else {
            later++;
            assert_int_equal(guess.turn, deadline_in(later * GUESSES_PAUSE_SECONDS));
        }
    }
    assert_int_equal(at_once, 6);
    assert_int_equal(later, 20);
    guesses_free(guesses);
}

TEST(a_failed_sign_in_is_logged_without_what_was_typed)
{
    const char *path = keep_printf("%s/stderr", cloud.directory);
    int file = creat(path, 0600);
    int saved = dup(STDERR_FILENO);

    assert_true(file >= 0 && saved >= 0);
    get(V1 "/session");
    dup2(file, STDERR_FILENO);
    try_password("guessed-name", "guessed-password", "192.0.2.7");
    ask("POST", V1 "/session", "{'password': guessed-password}");
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(file);

    g_autofree char *log = file_read_text(path, NULL);

    assert_string_equal(log, "onefabricd: failed sign-in from 192.0.2.7\n");
}

TEST(bad_requests_are_refused_with_their_cause)
{
    g_autofree char *endless = g_strnfill(500000, '[');
    g_autofree char *long_key = g_strnfill(256, 'k');
    const struct {
        struct question question;
        int status;
        const char *phrase;
    } cases[] = {
        {{"POST", V1 "/sync", .body = "{"}, 400, "not JSON"},
        {{"POST", V1 "/sync", .body = "{'yes': false, 'yes': true}"}, 400, "repeats a member"},
        {{"POST", V1 "/sync", .body = "{'host': ['\xff']}"}, 400, "UTF-8"},
        {{"POST", V1 "/sync", .body = "[]"}, 400, "must be of type object"},
        {{"POST", V1 "/sync", .body = "{'yes': 'false'}"}, 400, "yes must be of type boolean"},
        {{"POST", V1 "/sync", .body = "{'hosts': ['gpu01']}"}, 400, "unknown member 'hosts'"},
        {{"POST", V1 "/sync", .body = "{'host': []}"}, 400, "at least 1"},
        {{"POST", V1 "/sync", .body = "[[[[[[[[]]]]]]]]"}, 400, "must be of type object"},
        {{"POST", V1 "/sync", .body = "[[[[[[[[[]]]]]]]]]"}, 400, "limit of 8 levels"},
        {{"POST", V1 "/sync", .body = endless}, 400, "limit of 8 levels"},
        {{"POST", V1 "/sync", .headers = "{'content-length': '1048577'}"}, 413, "limit of 1 MiB"},
        {{"POST", V1 "/sync", .headers = "{'transfer-encoding': 'chunked'}"},
         411,
         "Content-Length"},
        {{"POST", V1 "/sync", "{}", .headers = "{'content-type': 'text/plain'}"},
         415,
         "application/json"},
        {{"POST", V1 "/sync", .key = long_key}, 400, "Idempotency-Key"},
        {{"POST", V1 "/tenants", .body = "{}"}, 400, "lacks 'name'"},
        {{"POST", V1 "/tenants", .body = "{'name': '--help'}"}, 400, "name must be up to 63"},
        {{"POST", V1 "/tenants", .body = "{'name': '<b>x</b>'}"}, 400, "name must be up to 63"},
        {{"POST", V1 "/tenants", .body = "{'name': 'alice\\n'}"}, 400, "name must be up to 63"},
        {{"POST", V1 "/tenants", .body = "{'name': 'x', 'mtu': 9000}"},
         400,
         "mtu must be at most 4096"},
        {{"POST", V1 "/tenants", .body = "{'name': 'x', 'planes': ['up']}"},
         400,
         "planes must be one of east-west, infiniband, north-south"},
        {{"POST", V1 "/tenants/alice/suspend", .body = "{'dry_run': true}"}, 400, "takes no body"},
        {{"GET", .uri = V1 "/tenants/alice%00x"}, 404, "does not support"},
        {{"GET", .uri = V1 "/verify?vm=x"}, 400, "vm must be of type integer"},
        {{"GET", .uri = V1 "/verify?vm=1&vm=2"}, 400, "twice"},
        {{"GET", .uri = V1 "/verify?tenant=%zz"}, 400, "malformed"},
        {{"GET", .uri = V1 "/doctor?bundle=/tmp/x"}, 400, "unknown parameter 'bundle'"},
        {{"GET", .uri = V1 "/reports/..%2F..%2Fetc"}, 400, "a day like"},
        {{"GET", .uri = "/console/..%2Fopenapi.json"}, 400, "file must be"},
        {{"PUT", .uri = V1 "/tenants"}, 405, "does not take PUT"},
        {{"POST", .uri = V1 "/exec"}, 404, "does not support"},
        {{"GET", V1 "/session", .headers = "{'host': 'elsewhere.example'}"}, 421, "localhost"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct question question = cases[i].question;

        question.async = true;
        assert_refused(send_question(question), cases[i].status, cases[i].phrase);
    }
    assert_column(json_at(get(V1 "/operations"), "operations"), "id", "");
    assert_status(ask("POST", V1 "/session",
                      "\xef\xbb\xbf{'username': 'bob',\r\n'password': '" PASSWORD "'}"),
                  200);
    assert_status(ask("GET", V1 "/session", .headers = "{'origin': 'http://localhost:8787'}"), 200);
    assert_contains(members(ask("GET", "/")->headers, "Content-Security-Policy"),
                    "default-src 'none'");
}

TEST(only_so_many_get_past_a_limit)
{
    struct thread_limit *limit = limit_new(2);
    g_autoptr(GError) error = NULL;

    assert_true(limit_acquire(limit, 0, NULL));
    assert_true(limit_acquire(limit, 0, NULL));
    assert_false(limit_acquire(limit, 0, &error));
    assert_true(error_is(error, ERROR_RETRY));
    limit_release(limit);
    assert_true(limit_acquire(limit, 0, NULL));
    limit_free(limit);
}

int
run_access_tests(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(every_route_as_nobody_as_the_tenant_and_as_another),
        API_TEST(every_route_lets_an_operator_in),
        API_TEST(a_session_lasts_only_as_long_as_what_it_rests_on),
        API_TEST(refreshing_a_token_does_not_prolong_its_session),
        API_TEST(setting_the_clock_neither_prolongs_nor_ends_a_session),
        API_TEST(a_session_goes_on_if_its_login_token_is_extended),
        API_TEST(a_session_that_has_ended_stays_ended),
        API_TEST(a_user_has_only_so_many_sessions),
        API_TEST(a_session_that_cannot_be_checked_does_nothing),
        API_TEST(an_outage_is_not_taken_for_guessing),
        API_TEST(guessing_is_slowed_and_locks_nobody_out),
        API_TEST(an_old_password_that_is_repeated_slows_nobody),
        API_TEST(a_password_that_has_a_session_is_guessed_no_faster),
        API_TEST(sessions_and_login_tokens_work_while_guesses_fill_the_queue),
        API_TEST(guesses_in_parallel_get_one_turn_each),
        API_TEST(a_failed_sign_in_is_logged_without_what_was_typed),
        API_TEST(bad_requests_are_refused_with_their_cause),
        API_TEST(only_so_many_get_past_a_limit),
    };

    return cmocka_run_group_tests_name("access", tests, NULL, NULL);
}
