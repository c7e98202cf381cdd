#include "planes/infiniband/ufm_client.h"

#include <unistd.h>

#include "planes/infiniband/breaker.h"
#include "planes/infiniband/ufm_https.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/recording.h"
#include "util/stamp.h"
#include "util/text.h"

#define ATTEMPTS 3
#define RENEW_AT 0.8
#define TOKEN_PATTERN "[\\x21-\\x7e]{1,4096}"

struct ufm {
    const struct fabric *fabric;
    deadline_t deadline; /* Of the one transaction that it was opened for. */
    void *connection;
    char *token;
    bool spares_breaker;
};

struct ufm_request {
    const char *method;
    const char *path;
    const char *body;
    const char *token; /* NULL for the password or the certificate. */
    const char *form_token;
};

struct ufm *
ufm_open(const struct fabric *fabric, deadline_t deadline)
{
    return g_memdup2(&(struct ufm){fabric, deadline, ufm_https()->open(), NULL, false},
                     sizeof(struct ufm));
}

void
ufm_spare_breaker(struct ufm *ufm)
{
    ufm->spares_breaker = true;
}

void
ufm_close(struct ufm *ufm)
{
    if (ufm) {
        ufm_https()->close(ufm->connection);
        g_free(ufm->token);
        g_free(ufm);
    }
}

/* The reply is never quoted.  An error page may echo the credentials that it was sent, in any
 * encoding and cut anywhere, or show the subnet's keys. */
static void
explain(const struct ufm *ufm, const struct ufm_request *request, int status, GError **error)
{
    g_autofree char *path = g_strndup(request->path, MIN(strcspn(request->path, "?"), 60));
    enum fabric_error code = ERROR_FAILED;
    const char *advice = "look at its log";

    if (status >= 500) {
        code = ERROR_RETRY;
        advice = "check that it runs, and look at its log";
    } else if (status == 404) {
        code = ERROR_NOT_FOUND;
    } else if (status == 401) {
        code = ERROR_USAGE;
        advice = "check the credentials of the fabric";
    } else if (status == 403) {
        advice = "check the role of the fabric's user";
    }
    error_set(error, code, "UFM at %s answered %d to %s %s: %s", ufm->fabric->url, status,
              request->method, path, advice);
}

/* The replies about tokens have the tokens in them, the subnet manager's settings have its keys,
 * and an error page may repeat the credentials. */
static void
record(const struct fabric *fabric, const struct ufm_request *request, int status, const char *body,
       const GError *error)
{
    if (recording_is_on() && !strstr(request->path, "/tokens")) {
        g_autofree char *line = g_strjoin(" ", request->method, request->path, NULL);
        bool is_safe = status / 100 == 2 && !strstr(request->path, "/smconf");
        g_autofree char *reply =
            g_strdup_printf("HTTP %d\r\n\r\n%s", status, is_safe ? body : "{}");

        recording_add("ufm", fabric->name, line, error ? NULL : reply, error);
    }
}

static const char *
what_proves_ufm(const struct fabric *fabric)
{
    if (!*fabric->pinned_key) {
        return "ca_file (--ca-file), and that UFM's certificate names the host in url; or set pinned_key (--pinned-key)";
    }
    return *fabric->ca_file ? "pinned_key and ca_file against UFM's certificate"
                            : "pinned_key (--pinned-key) against UFM's certificate";
}

/* 401 is ERROR_USAGE. */
static char *
exchange(struct ufm *ufm, const struct ufm_request *request, GError **error)
{
    const struct fabric *fabric = ufm->fabric;
    g_autofree char *password = NULL;

    if (!request->token && fabric->auth != AUTH_CERTIFICATE) {
        password = fabric_read_secret(fabric->password_file, error);
        if (!password) {
            return NULL;
        }
    }
    if (!breaker_check(fabric, error)) {
        return NULL;
    }

    g_autofree char *url =
        g_strdup_printf("%s%s%s%s", fabric->url, g_str_has_suffix(fabric->url, "/") ? "" : "/",
                        request->token ? "ufmRestV3" : "ufmRest", request->path);
    struct ufm_https_request https = {.fabric = fabric,
                                      .method = request->method,
                                      .url = url,
                                      .body = request->body,
                                      .form_token = request->form_token,
                                      .token = request->token,
                                      .password = password};
    g_autoptr(GString) reply = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;
    int status = ufm_https()->perform(
        ufm->connection, &https, deadline_within(ufm->deadline, fabric->timeout), reply, &cause);
    bool is_tls = error_is(cause, ERROR_FAILED);

    if (!ufm->spares_breaker) {
        breaker_record(fabric, is_tls || (!cause && status < 500));
    }
    record(fabric, request, status, reply->str, cause);
    if (cause) {
        error_set(error, cause->code, "no answer from UFM at %s (%s); check %s", fabric->url,
                  cause->message, is_tls ? what_proves_ufm(fabric) : "that it runs");
        return NULL;
    }
    if (status == 401 && text_matches("\\s.*|.*\\s", password)) {
        error_set(error, ERROR_USAGE,
                  "UFM at %s refuses the password, which begins or ends with a space; check %s",
                  fabric->url, fabric->password_file);
        return NULL;
    }
    if (status / 100 != 2) {
        explain(ufm, request, status, error);
        return NULL;
    }
    return g_strdup(reply->str);
}

static bool
store_tokens(const char *path, json_t *tokens, GError **error)
{
    g_autofree char *text = json_to_line(tokens);

    return file_replace_with_mode(path, text, 0600, error);
}

/* One that UFM will not revoke is good for years, so it stays on the list. */
static void
revoke_former(struct ufm *ufm, const char *path, json_t *tokens)
{
    json_t *former = json_at(tokens, "former");
    size_t before = json_array_size(former);

    for (size_t i = before; i > 0; i--) {
        struct ufm_request request = {.method = "POST",
                                      .path = "/app/tokens/revoke",
                                      .form_token =
                                          json_string_value(json_array_get(former, i - 1))};
        g_autoptr(GError) error = NULL;

        g_free(exchange(ufm, &request, &error));
        if (!error || error_is(error, ERROR_NOT_FOUND)) {
            json_array_remove(former, i - 1);
        }
    }
    if (json_array_size(former) != before) {
        store_tokens(path, tokens, NULL);
    }
}

/* The new one is noted before it is tried, so that it is revoked if we die or it fails. */
static bool
mint(struct ufm *ufm, const char *path, json_t *tokens, GError **error)
{
    g_autofree char *text = exchange(
        ufm, &(struct ufm_request){.method = "POST", .path = "/app/tokens", .body = ""}, error);

    if (!text) {
        return false;
    }

    g_autoptr(json_t) reply = json_from_text(text, NULL);
    const char *token = json_text_at(reply, "access_token");
    json_t *former = json_at(tokens, "former");
    double life = json_number_value(json_at(reply, "expires_in"));

    if (!text_matches(TOKEN_PATTERN, token)) {
        return fail(error, ERROR_FAILED, "UFM gave no token; the user needs the role system_admin");
    }
    json_array_append_new(former, json_string(token));
    if (!store_tokens(path, tokens, error)) {
        return false;
    }

    g_autofree char *version = exchange(
        ufm, &(struct ufm_request){.method = "GET", .path = "/app/ufm_version", .token = token},
        error);

    if (!version) {
        return false;
    }
    json_array_remove(former, json_array_size(former) - 1);
    json_array_append(former, json_at(tokens, "token"));
    json_object_update_new(tokens, json_pack("{s:s, s:f}", "token", token, "life", life));
    stamp_set(tokens, "minted");
    return store_tokens(path, tokens, error);
}

static bool
is_due(const struct fabric *fabric, const json_t *tokens)
{
    double life = json_number_value(json_at(tokens, "life"));

    if (life <= 0 || life > fabric->token_max_age) {
        life = fabric->token_max_age;
    }
    return stamp_age(tokens, "minted") >= RENEW_AT * life;
}

static bool
read_operators_token(struct ufm *ufm, GError **error)
{
    g_autofree char *token = fabric_read_secret(ufm->fabric->token_file, error);

    if (!token) {
        return false;
    }
    if (!text_matches(TOKEN_PATTERN, g_strstrip(token))) {
        return fail(error, ERROR_FAILED, "%s holds no token", ufm->fabric->token_file);
    }
    ufm->token = g_steal_pointer(&token);
    return true;
}

static json_t *
load_tokens(const char *path)
{
    g_autoptr(json_t) stored = json_load_file(path, 0, NULL);

    if (!json_is_array(json_at(stored, "former"))) {
        return json_pack("{s:i, s:[]}", "format", 1, "former");
    }
    return g_steal_pointer(&stored);
}

size_t
ufm_count_unrevoked(const struct fabric *fabric)
{
    g_autofree char *path = fabric_state_file(fabric, "token");
    g_autoptr(json_t) tokens = load_tokens(path);

    return json_array_size(json_at(tokens, "former"));
}

/* Sets ufm->token.  If it has one already, UFM has refused that. */
static bool
obtain_token(struct ufm *ufm, GError **error)
{
    g_autofree char *refused = g_steal_pointer(&ufm->token);

    if (!*ufm->fabric->password_file) {
        return read_operators_token(ufm, error);
    }

    g_autofree char *path = fabric_state_file(ufm->fabric, "token");
    g_autofree char *lock_path = fabric_state_file(ufm->fabric, "token-lock");
    g_autoptr(json_t) stored = load_tokens(path);
    const char *present = json_text_at(stored, "token");
    /* A token that works needs no lock, so a holder that is frozen holds up no boot. */
    bool needs_new = !present || g_strcmp0(present, refused) == 0;
    deadline_t limit = needs_new ? ufm->deadline : deadline_within(ufm->deadline, 1);
    int lock = file_lock(lock_path, limit, needs_new ? error : NULL);

    if (lock < 0) {
        ufm->token = needs_new ? NULL : g_strdup(present);
        return !needs_new;
    }

    g_autoptr(json_t) tokens = load_tokens(path);
    bool usable =
        json_text_at(tokens, "token") && g_strcmp0(json_text_at(tokens, "token"), refused) != 0;

    if (!usable) {
        usable = mint(ufm, path, tokens, error);
    } else if (is_due(ufm->fabric, tokens)) {
        /* One that is only old goes on working if a new one cannot be had. */
        mint(ufm, path, tokens, NULL);
    }
    if (usable) {
        ufm->token = g_strdup(json_text_at(tokens, "token"));
    }
    revoke_former(ufm, path, tokens);
    close(lock);
    return ufm->token != NULL;
}

/* A token that UFM refuses is replaced, once. */
static char *
exchange_with_credentials(struct ufm *ufm, struct ufm_request request, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (ufm->fabric->auth != AUTH_TOKEN) {
        return exchange(ufm, &request, error);
    }
    if (!ufm->token && !obtain_token(ufm, error)) {
        return NULL;
    }
    request.token = ufm->token;

    char *reply = exchange(ufm, &request, &cause);

    if (reply) {
        return reply;
    }
    if (!error_is(cause, ERROR_USAGE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!obtain_token(ufm, error)) {
        return NULL;
    }
    request.token = ufm->token;
    return exchange(ufm, &request, error);
}

static char *
call(struct ufm *ufm, const char *method, const char *path, const char *body, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *reply = exchange_with_credentials(
        ufm, (struct ufm_request){.method = method, .path = path, .body = body}, &cause);

    if (!reply) {
        bool is_refusal = error_is(cause, ERROR_USAGE) || cause->domain != FABRIC_ERROR;

        error_set(error, is_refusal ? ERROR_FAILED : cause->code, "%s", cause->message);
    }
    return reply;
}

json_t *
ufm_get(struct ufm *ufm, const char *path, GError **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *text = call(ufm, "GET", path, NULL, &cause);

        if (text) {
            json_t *reply = json_from_text(text, NULL);

            if (reply) {
                return reply;
            }
            error_set(&cause, ERROR_RETRY,
                      "UFM at %s answered %s with something other than JSON; check url",
                      ufm->fabric->url, path);
        }
        if (attempt == ATTEMPTS || !error_is(cause, ERROR_RETRY) ||
            !breaker_check(ufm->fabric, NULL) || !deadline_pause(ufm->deadline, 200 * attempt)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
}

bool
ufm_send(struct ufm *ufm, const char *method, const char *path, json_t *body, GError **error)
{
    g_autofree char *text = body ? json_to_line(body) : NULL;
    g_autofree char *reply = call(ufm, method, path, text, error);

    json_decref(body);
    return reply != NULL;
}
