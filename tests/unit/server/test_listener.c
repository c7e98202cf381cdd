/* The daemon's socket, on loopback, with clients that are slow.  The deadlines go by the fake
 * clock. */
#include "client.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../server/connections.h"
#include "../server/dispatch.h"
#include "../server/listener.h"
#include "util/program.h"

#define PATIENCE_MS 120000
#define LIVE "GET " V1 "/health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define BEGUN "GET " V1 "/health/live HTTP/1.1\r\nX-Slow: "
#define NEEDED_FILES 2048

static struct listener *listener;
static struct sockaddr_in address;
static GArray *sockets;

static int
keep_socket(int fd)
{
    assert_true(fd >= 0);
    g_array_append_val(sockets, fd);
    return fd;
}

/* A socket that is bound but does not listen keeps the port for this process. */
static void
listen_on_free_port(void)
{
    int holder = keep_socket(socket(AF_INET, SOCK_STREAM, 0));

    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(holder, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(holder, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    api->settings->listen_port = ntohs(address.sin_port);
    listener = listener_start(api->server, NULL);
    assert_non_null(listener);
}

static int
setup(void **state)
{
    sockets = g_array_new(FALSE, FALSE, sizeof(int));
    return client_setup(state);
}

static int
teardown(void **state)
{
    g_clear_pointer(&listener, listener_stop);
    FOR_EACH_VALUE (int, fd, sockets) {
        close(*fd);
    }
    g_array_unref(sockets);
    return client_teardown(state);
}

static void
say(int fd, const char *text)
{
    assert_int_equal(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

static int
connect_and_say(const char *text)
{
    int fd = keep_socket(socket(AF_INET, SOCK_STREAM, 0));

    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){4096}, sizeof(int));
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    say(fd, text);
    return fd;
}

static bool
has_event(int fd, short events, int ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, ms) == 1;
}

static void
assert_reply(int fd, const char *beginning)
{
    char reply[4096] = "";

    assert_true(has_event(fd, POLLIN, PATIENCE_MS));
    assert_true(recv(fd, reply, sizeof reply - 1, 0) > 0);
    assert_contains(reply, beginning);
}

/* Connections are accepted in their order, so after this the daemon has all the earlier ones. */
static void
assert_live(void)
{
    assert_reply(connect_and_say(LIVE), "HTTP/1.1 200");
}

static void
assert_ended(int fd)
{
    assert_true(has_event(fd, POLLRDHUP, PATIENCE_MS));
}

static void
allow_many_files(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < NEEDED_FILES) {
        skip();
    }
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

TEST(slow_clients_of_one_address_lose_their_places_to_new_ones)
{
    int slow[CONNECTIONS_MAX_AWAITED + 20];

    allow_many_files();
    listen_on_free_port();
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++) {
        slow[i] = connect_and_say(BEGUN);
    }
    assert_live();
    assert_ended(slow[0]);
    assert_ended(slow[19]);
    say(slow[G_N_ELEMENTS(slow) - 1], "x\r\nHost: localhost\r\n\r\n");
    assert_reply(slow[G_N_ELEMENTS(slow) - 1], "HTTP/1.1 200");
}

TEST(a_header_has_one_deadline_however_its_bytes_come)
{
    listen_on_free_port();

    int silent = connect_and_say("");
    int slow = connect_and_say(BEGUN);
    int in_time = connect_and_say(BEGUN);

    assert_live();
    fake_clock_step_real(-600);
    fake_clock_advance(29);
    say(slow, "x");
    say(in_time, "x\r\nHost: localhost\r\n\r\n");
    assert_reply(in_time, "HTTP/1.1 200");
    fake_clock_advance(1);
    assert_ended(slow);
    assert_ended(silent);
}

TEST(so_has_a_body)
{
    listen_on_free_port();

    int slow = connect_and_say(
        "POST " V1
        "/session HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n");

    assert_reply(slow, "HTTP/1.1 100");
    fake_clock_advance(29);
    say(slow, "{");
    fake_clock_advance(1);
    assert_ended(slow);
}

/* Once the daemon has ended the connection, what is sent to it is answered with a reset. */
TEST(so_has_a_client_that_does_not_read)
{
    g_autoptr(GString) requests = g_string_new(NULL);

    for (int i = 0; i < 300; i++) {
        g_string_append(requests, "GET " V1 "/openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n");
    }
    listen_on_free_port();

    int deaf = connect_and_say(requests->str);
    int waited_ms = 0;

    assert_true(has_event(deaf, POLLIN, PATIENCE_MS));
    while (!has_event(deaf, POLLRDHUP, 100)) {
        waited_ms += 100;
        assert_true(waited_ms < PATIENCE_MS);
        fake_clock_advance(60);
        send(deaf, "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
}

TEST(descriptors_beyond_those_of_select_are_served)
{
    allow_many_files();
    while (keep_socket(dup(STDERR_FILENO)) < FD_SETSIZE) {
    }
    listen_on_free_port();
    assert_live();
}

/* Returns the client's end. */
static int
add_pair(const char *peer, GPtrArray *added)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    g_ptr_array_add(added, connection_new(keep_socket(ends[0]), peer));
    return keep_socket(ends[1]);
}

static void
remove_all(struct connections *all, const GPtrArray *added)
{
    FOR_EACH (struct connection, connection, added) {
        connections_remove(all, connection);
    }
    connections_free(all);
}

TEST(one_address_takes_no_place_of_another_and_none_that_is_being_answered)
{
    allow_many_files();

    struct connections *all = connections_new();
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    int answered = add_pair("192.0.2.1", added);
    int other = add_pair("192.0.2.2", added);
    int first = add_pair("192.0.2.1", added);

    for (int i = 0; i < CONNECTIONS_MAX_AWAITED; i++) {
        add_pair("192.0.2.1", added);
    }
    assert_true(connections_begin_answer(all, added->pdata[0]));
    for (guint i = 1; i < added->len; i++) {
        connections_await(all, added->pdata[i], 30);
    }
    assert_true(has_event(first, POLLRDHUP, 0));
    assert_false(connections_begin_answer(all, added->pdata[2]));
    assert_false(has_event(other, POLLRDHUP, 0));

    fake_clock_advance(3600);
    assert_ended(other);
    assert_false(has_event(answered, POLLRDHUP, 0));
    remove_all(all, added);
}

static unsigned
status_while_busy(const char *uri)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(api_reply_t) reply = dispatch_while_busy(
        api->server, &(struct api_request){.method = "GET", .uri = uri, .body = body});

    return reply->status;
}

TEST(only_so_many_are_answered_at_once_but_liveness_always_is)
{
    allow_many_files();

    struct connections *all = connections_new();
    g_autoptr(GPtrArray) added = g_ptr_array_new();

    for (int i = 0; i <= CONNECTIONS_MAX_ANSWERED; i++) {
        add_pair("127.0.0.1", added);
        assert_int_equal(connections_begin_answer(all, added->pdata[i]),
                         i < CONNECTIONS_MAX_ANSWERED);
    }
    assert_int_equal(status_while_busy(V1 "/health/live"), 200);
    assert_int_equal(status_while_busy(V1 "/health/ready"), 503);
    connections_await(all, added->pdata[0], 30);
    assert_true(connections_begin_answer(all, added->pdata[CONNECTIONS_MAX_ANSWERED]));
    remove_all(all, added);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(slow_clients_of_one_address_lose_their_places_to_new_ones),
        CASE(a_header_has_one_deadline_however_its_bytes_come),
        CASE(so_has_a_body),
        CASE(so_has_a_client_that_does_not_read),
        CASE(descriptors_beyond_those_of_select_are_served),
        CASE(one_address_takes_no_place_of_another_and_none_that_is_being_answered),
        CASE(only_so_many_are_answered_at_once_but_liveness_always_is),
    };

    program_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
