/* The leaves' sshd, and the programs that a login can start. */
#include "fake/devices/leaf_private.h"
#include "util/each.h"
#include "util/ssh.h"

#define SOCKET_PATH "/run/nvue/nvue.sock"

struct leaf_login {
    struct ssh_connection base;
    struct fake_leaf *leaf;
    bool cut;
    struct leaf_channel *lock; /* The channel that holds the lock, or NULL. */
};

struct leaf_channel {
    struct stream stream;
    struct leaf_login *login;
    char *command; /* NULL for the socket. */
    GString *input;
    bool input_closed;
    bool hung;

    bool is_flock;
    bool shared;
    deadline_t give_up_at;
    int lease_seconds; /* Unless 0, it lets go if no line comes for this long. */
    deadline_t lease_end;
};

static GMutex network_mutex;
static GPtrArray *listening; /* struct fake_leaf */

static void
announce(struct fake_leaf *leaf, const char *call)
{
    g_mutex_lock(&leaf->mutex);

    fake_leaf_callback *callback = leaf->callback;
    void *data = leaf->callback_data;

    g_mutex_unlock(&leaf->mutex);
    if (callback) {
        callback(leaf, call, data);
    }
}

static struct fake_leaf_faults
faults_of(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    return leaf->faults;
}

static bool
has_nvued(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    return leaf_nvued_is_up(leaf);
}

static void
release_lock(struct leaf_login *login)
{
    if (!login->lock) {
        return;
    }
    if (login->lock->shared) {
        login->leaf->shared_holders--;
    } else {
        login->leaf->exclusive_holder = NULL;
    }
    login->lock = NULL;
}

static void
finish(struct leaf_channel *channel, int status)
{
    channel->stream.ended = true;
    channel->stream.status = status;
}

/* Counts a call.  Returns whether it gets through; its answer may still be lost. */
static bool
admit(struct leaf_login *login)
{
    struct fake_leaf *leaf = login->leaf;

    if (login->cut) {
        return false;
    }
    leaf->counts.calls++;
    leaf->calls_since_faults++;
    if (!leaf->faults.down && leaf->calls_since_faults != leaf->faults.cut_at) {
        return true;
    }
    login->cut = true;
    release_lock(login);
    return leaf->faults.cut_after && !leaf->faults.down;
}

static void
serve_http(struct leaf_channel *channel, const char *method, const char *target, const char *body)
{
    struct fake_leaf *leaf = channel->login->leaf;
    const char *path = g_str_has_prefix(target, "/nvue_v1") ? target + strlen("/nvue_v1") : target;
    g_autofree char *call = g_strconcat(method, " ", path, NULL);
    bool is_apply = g_str_has_prefix(call, "PATCH /revision/") && strstr(body, "\"apply\"");
    g_autofree char *reply = NULL;

    announce(leaf, is_apply ? "apply" : call);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    if (!admit(channel->login)) {
        return;
    }
    if (leaf->faults.hangs) {
        channel->hung = true;
        return;
    }
    if (leaf->faults.reply) {
        g_string_append(channel->stream.out, leaf->faults.reply);
    } else {
        int status = leaf_nvued_request(leaf, method, target, body, &reply);

        g_string_append_printf(
            channel->stream.out,
            "HTTP/1.0 %d Status\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
            status, strlen(reply));
        g_string_append(channel->stream.out, reply);
    }
    finish(channel, 0);
}

/* A request that is not whole gets no answer. */
static void
run_socket(struct leaf_channel *channel)
{
    const char *request = channel->input->str;
    const char *end = strstr(request, "\r\n\r\n");
    const char *length = strstr(request, "\r\nContent-Length: ");
    g_auto(GStrv) words = g_strsplit(request, " ", 3);
    guint64 expected = 0;

    if (length) {
        expected = g_ascii_strtoull(strchr(length, ' '), NULL, 10);
    }
    if (!end || g_strv_length(words) < 3 || strlen(end + 4) != expected) {
        channel->hung = true;
        return;
    }
    serve_http(channel, words[0], words[1], end + 4);
}

static const char *
option_value(char **words, const char *option)
{
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, option)) {
            return word[1];
        }
    }
    return NULL;
}

static void
run_curl(struct leaf_channel *channel, char **words)
{
    const char *url = words[g_strv_length(words) - 1];
    const char *method = option_value(words, "-X");
    bool sends_input = g_strcmp0(option_value(words, "--data-binary"), "@-") == 0;

    if (!has_nvued(channel->login->leaf) ||
        g_strcmp0(option_value(words, "--unix-socket"), SOCKET_PATH) != 0 ||
        !g_str_has_prefix(url, "http://localhost/")) {
        g_string_append(channel->stream.err, "curl: (7) Couldn't connect to server\n");
        finish(channel, 7);
        return;
    }
    serve_http(channel, method ? method : "GET", url + strlen("http://localhost"),
               sends_input ? channel->input->str : "");
}

static void
run_nv(struct leaf_channel *channel, char **words)
{
    struct fake_leaf *leaf = channel->login->leaf;
    struct stream *stream = &channel->stream;

    announce(leaf, strstr(channel->command, "nv config apply") ? "apply" : channel->command);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    if (!admit(channel->login)) {
        return;
    }
    if (leaf->faults.hangs) {
        channel->hung = true;
        return;
    }
    finish(channel, leaf_nv_run(leaf, words + 1, channel->input->str, stream->out, stream->err));
}

static void
run_iproute2(struct leaf_channel *channel)
{
    struct fake_leaf *leaf = channel->login->leaf;
    struct stream *stream = &channel->stream;

    announce(leaf, "kernel");

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    if (admit(channel->login)) {
        leaf_nvued_advance(leaf);
        finish(channel, leaf_kernel_run(leaf, channel->command, stream->out, stream->err));
    }
}

/* There is no shell.  Of a list of commands only 'nv' is run, and its file is the input. */
static void
run_command(struct leaf_channel *channel)
{
    g_auto(GStrv) words = NULL;

    if (strstr(channel->command, " && ip ")) {
        run_iproute2(channel);
        return;
    }
    if (g_shell_parse_argv(channel->command, NULL, &words, NULL)) {
        if (g_str_equal(words[0], "curl")) {
            run_curl(channel, words);
            return;
        }
        for (char **word = words; *word; word++) {
            if (g_str_equal(*word, "nv")) {
                run_nv(channel, word);
                return;
            }
        }
    }
    g_string_append(channel->stream.err, "sh: command not found\n");
    finish(channel, 127);
}

/* Threads share the fake clock, so a lease is looked at only when someone else wants the lock. */
static void
end_lapsed_lease(struct leaf_login *holder)
{
    struct leaf_channel *channel = holder ? holder->lock : NULL;

    if (channel && channel->lease_seconds && deadline_passed(channel->lease_end)) {
        holder->cut = strstr(channel->command, "kill -9") && strstr(channel->command, "$PPID");
        finish(channel, 0);
        release_lock(holder);
    }
}

static bool
try_lock(struct leaf_channel *channel)
{
    struct fake_leaf *leaf = channel->login->leaf;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    end_lapsed_lease(leaf->exclusive_holder);
    if (leaf->exclusive_holder || (!channel->shared && leaf->shared_holders)) {
        return false;
    }
    if (channel->shared) {
        leaf->shared_holders++;
    } else {
        leaf->exclusive_holder = channel->login;
    }
    channel->login->lock = channel;
    channel->lease_end = deadline_in(channel->lease_seconds);
    return true;
}

/* What runs under the lock is taken to say "locked", and to end with its channel or with
 * the timeout of its 'read'. */
static void
run_flock(struct leaf_channel *channel, int ms)
{
    struct fake_leaf *leaf = channel->login->leaf;

    if (channel->login->lock == channel) {
        clock_sleep((gint64)ms * 1000);
        return;
    }
    if (try_lock(channel)) {
        g_string_append(channel->stream.out, "locked\n");
        return;
    }
    announce(leaf, "lock-wait");
    if (faults_of(leaf).lock_gives_up || deadline_passed(channel->give_up_at)) {
        finish(channel, 1);
    } else {
        clock_sleep((gint64)ms * 1000);
        g_thread_yield();
    }
}

static void
start_flock(struct leaf_channel *channel)
{
    struct fake_leaf *leaf = channel->login->leaf;
    g_auto(GStrv) words = g_strsplit(channel->command, " ", -1);
    const char *wait = option_value(words, "-w");
    const char *lease = option_value(words, "-t");

    channel->is_flock = true;
    channel->shared = option_value(words, "--shared") || option_value(words, "-s");
    channel->lease_seconds = lease ? (int)g_ascii_strtoll(lease, NULL, 10) : 0;
    channel->give_up_at = G_MAXINT64;
    if (wait) {
        channel->give_up_at = deadline_in((int)g_ascii_strtoll(wait, NULL, 10));
    }
    announce(leaf, "lock");
    g_mutex_lock(&leaf->mutex);
    admit(channel->login);
    g_mutex_unlock(&leaf->mutex);
}

static void
channel_pump(struct stream *stream, int ms)
{
    struct leaf_channel *channel = (struct leaf_channel *)stream;

    if (channel->login->cut) {
        finish(channel, -1);
        return;
    }
    if (channel->is_flock) {
        run_flock(channel, ms);
    } else if (channel->hung || (channel->command && !channel->input_closed)) {
        clock_sleep((gint64)ms * 1000);
    } else if (channel->command) {
        run_command(channel);
    } else {
        run_socket(channel);
    }
    if (channel->login->cut) {
        g_string_truncate(stream->out, 0);
        g_string_truncate(stream->err, 0);
        finish(channel, -1);
    }
}

static bool
channel_write(struct stream *stream, const char *text, deadline_t deadline G_GNUC_UNUSED)
{
    struct leaf_channel *channel = (struct leaf_channel *)stream;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&channel->login->leaf->mutex);

    g_string_append(channel->input, text);
    if (strchr(text, '\n')) {
        channel->lease_end = deadline_in(channel->lease_seconds);
    }
    return !channel->login->cut;
}

static void
channel_close_input(struct stream *stream)
{
    ((struct leaf_channel *)stream)->input_closed = true;
}

static void
channel_destroy(struct stream *stream)
{
    struct leaf_channel *channel = (struct leaf_channel *)stream;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&channel->login->leaf->mutex);

    if (channel->login->lock == channel) {
        release_lock(channel->login);
    }
    g_string_free(channel->input, TRUE);
    g_free(channel->command);
}

static struct leaf_channel *
channel_new(struct ssh_connection *connection, const char *command, GError **error)
{
    static const struct stream_class class = {channel_pump, channel_write, channel_close_input,
                                              channel_destroy};
    struct leaf_login *login = (struct leaf_login *)connection;

    if (login->cut) {
        error_set(error, ERROR_RETRY, "the SSH connection was cut");
        return NULL;
    }

    struct leaf_channel *channel = g_new0(struct leaf_channel, 1);

    stream_init(&channel->stream, &class);
    channel->login = login;
    channel->command = g_strdup(command);
    channel->input = g_string_new(NULL);
    return channel;
}

static struct stream *
sshd_start(struct ssh_connection *connection, const char *command,
           deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    struct leaf_channel *channel = channel_new(connection, command, error);

    if (channel && g_str_has_prefix(command, "flock ")) {
        start_flock(channel);
    }
    return (struct stream *)channel;
}

static struct stream *
sshd_open_socket(struct ssh_connection *connection, const char *path,
                 deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    struct fake_leaf *leaf = ((struct leaf_login *)connection)->leaf;

    if (faults_of(leaf).no_forwarding || !has_nvued(leaf) || !g_str_equal(path, SOCKET_PATH)) {
        error_set(error, ERROR_FAILED, "Channel opening failure: open failed");
        return NULL;
    }
    return (struct stream *)channel_new(connection, NULL, error);
}

static struct fake_leaf *
find_leaf(const char *address)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&network_mutex);

    FOR_EACH (struct fake_leaf, leaf, listening) {
        if (g_str_equal(leaf->address, address)) {
            return leaf;
        }
    }
    return NULL;
}

static struct fake_leaf *
reach(const char *address, GError **error)
{
    struct fake_leaf *leaf = find_leaf(address);

    if (leaf) {
        announce(leaf, "login");
    }
    if (!leaf || faults_of(leaf).down) {
        error_set(error, ERROR_UNKNOWN,
                  "cannot connect by SSH (Connection refused); check that it is up and reachable");
        return NULL;
    }
    return leaf;
}

static const struct ssh_class sshd_class;

static struct ssh_connection *
sshd_open(const struct ssh_target *target, deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    struct fake_leaf *leaf = reach(target->host, error);

    if (!leaf) {
        return NULL;
    }

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);
    struct leaf_login *login = g_new0(struct leaf_login, 1);

    leaf->counts.logins++;
    login->base.class = &sshd_class;
    login->leaf = leaf;
    return &login->base;
}

static bool
sshd_scan(const struct ssh_target *target, deadline_t deadline G_GNUC_UNUSED,
          struct ssh_host_key *key, GError **error)
{
    struct fake_leaf *leaf = reach(target->host, error);

    if (!leaf) {
        return false;
    }
    *key = (struct ssh_host_key){.fingerprint = g_strconcat("SHA256:", target->host, NULL),
                                 .entry = g_strconcat(target->host, " ssh-ed25519 AAAA\n", NULL),
                                 .known = !faults_of(leaf).new_host_key};
    return true;
}

static void
sshd_close(struct ssh_connection *connection)
{
    g_free(connection);
}

static bool
sshd_is_usable(struct ssh_connection *connection, deadline_t deadline G_GNUC_UNUSED)
{
    const struct leaf_login *login = (struct leaf_login *)connection;

    return !login->cut && !faults_of(login->leaf).down;
}

static const struct ssh_class sshd_class = {sshd_open,  sshd_scan,        sshd_close,
                                            sshd_start, sshd_open_socket, sshd_is_usable};

void
leaf_sshd_listen(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&network_mutex);

    if (!listening) {
        listening = g_ptr_array_new();
    }
    g_ptr_array_add(listening, leaf);
    ssh_use(&sshd_class);
}

void
leaf_sshd_stop(struct fake_leaf *leaf)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&network_mutex);

    g_ptr_array_remove(listening, leaf);
}
