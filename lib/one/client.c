#include "one/client.h"

#include <curl/curl.h>
#include <libxml/parser.h>
#include <xmlrpc-c/base.h>

#include "one/endpoint.h"
#include "util/file.h"
#include "util/http.h"
#include "util/location.h"
#include "util/text.h"

#define DEFAULT_TIMEOUT 30
#define CODE_AUTHENTICATION 256
#define CODE_NO_SUCH_OBJECT 1024

struct one_connection {
    GMutex mutex;
    CURL *curl;
    struct curl_slist *headers;
    char *credentials;
    char *endpoint;
    char *chosen_endpoint; /* That of ~/.one/one_endpoint, where it is passed over. */
    int timeout;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlrpc_value, xmlrpc_DECREF)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlrpc_mem_block, xmlrpc_mem_block_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(xmlrpc_env, xmlrpc_env_clean)

static char *
read_stripped(const char *path, GError **error)
{
    char *text = file_read_text(path, error);

    return text ? g_strstrip(text) : NULL;
}

static char *
read_dot_one(const char *name, GError **error)
{
    g_autofree char *own = g_build_filename(g_get_home_dir(), ".one", name, NULL);
    g_autofree char *shared = g_build_filename("/var/lib/one/.one", name, NULL);

    return read_stripped(g_file_test(own, G_FILE_TEST_EXISTS) ? own : shared, error);
}

static const char *
environment(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? value : NULL;
}

/* 'onezone set' points ~/.one/one_endpoint at another zone, whose ids mean other VMs and hosts.  So
 * a front-end speaks to its own oned. */
static void
find_endpoint(struct one *one)
{
    g_autofree char *path = location_expand("$ETC/oned.conf");
    g_autofree char *oned_conf = NULL;

    if (environment("ONE_XMLRPC")) {
        one->connection->endpoint = g_strdup(environment("ONE_XMLRPC"));
    } else if (g_file_get_contents(path, &oned_conf, NULL, NULL)) {
        one->connection->endpoint = endpoint_of_oned(oned_conf);
        one->connection->chosen_endpoint = read_dot_one("one_endpoint", NULL);
    } else {
        one->connection->endpoint = read_dot_one("one_endpoint", NULL);
    }
    if (!one->connection->endpoint) {
        one->connection->endpoint = endpoint_of_oned("");
    }
}

static bool
read_conventions(struct one *one, GError **error)
{
    const char *auth = environment("ONE_AUTH");
    const char *timeout = environment("ONE_XMLRPC_TIMEOUT");
    g_autoptr(GError) cause = NULL;

    /* A password put in the variable by mistake must not be echoed as a file name. */
    if (auth && strchr(auth, ':') && !g_file_test(auth, G_FILE_TEST_EXISTS)) {
        return fail(error, ERROR_USAGE,
                    "ONE_AUTH names no file; put user:password in a file and name that");
    }
    one->connection->credentials =
        auth ? read_stripped(auth, &cause) : read_dot_one("one_auth", &cause);
    if (!one->connection->credentials || !strchr(one->connection->credentials, ':')) {
        return fail(
            error, ERROR_UNKNOWN,
            "no OpenNebula credentials (%s); put user:password in ~/.one/one_auth or in the file that ONE_AUTH names",
            cause ? cause->message : "the file has no colon");
    }
    find_endpoint(one);
    one->connection->timeout = DEFAULT_TIMEOUT;
    return !timeout || text_to_int(timeout, 1, 86400, &one->connection->timeout) ||
           fail(error, ERROR_USAGE, "ONE_XMLRPC_TIMEOUT is '%s'; set it to a number of seconds",
                timeout);
}

struct one *
one_open(int connect_timeout, GError **error)
{
    g_autoptr(one_t) one = g_new0(struct one, 1);
    bool verify = !environment("ONE_DISABLE_SSL_VERIFY");

    one->connection = g_new0(struct one_connection, 1);
    g_mutex_init(&one->connection->mutex);
    if (!read_conventions(one, error)) {
        return NULL;
    }
    xmlInitParser();
    one->connection->curl = curl_easy_init();
    one->connection->headers =
        curl_slist_append(curl_slist_append(NULL, "Content-Type: text/xml"), "Expect:");
    curl_easy_setopt(one->connection->curl, CURLOPT_HTTPHEADER, one->connection->headers);
    curl_easy_setopt(one->connection->curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(one->connection->curl, CURLOPT_CONNECTTIMEOUT, (long)connect_timeout);
    curl_easy_setopt(one->connection->curl, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
    curl_easy_setopt(one->connection->curl, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    if (environment("ONE_CERT_DIR")) {
        curl_easy_setopt(one->connection->curl, CURLOPT_CAPATH, environment("ONE_CERT_DIR"));
    }
    return g_steal_pointer(&one);
}

void
one_close(struct one *one)
{
    if (one) {
        curl_easy_cleanup(one->connection->curl);
        curl_slist_free_all(one->connection->headers);
        g_mutex_clear(&one->connection->mutex);
        g_free(one->connection->credentials);
        g_free(one->connection->endpoint);
        g_free(one->connection->chosen_endpoint);
        g_free(one->connection);
        g_free(one);
    }
}

struct one
one_until(const struct one *one, deadline_t deadline)
{
    return (struct one){.connection = one->connection, .deadline = deadline};
}

void
one_set_deadline(struct one *one, deadline_t deadline)
{
    one->deadline = deadline;
}

deadline_t
one_deadline(const struct one *one)
{
    return one->deadline ? one->deadline : G_MAXINT64;
}

void
one_set_endpoint(struct one *one, const char *endpoint)
{
    g_free(one->connection->endpoint);
    one->connection->endpoint = g_strdup(endpoint);
}

void
one_set_credentials(struct one *one, const char *user, const char *secret)
{
    g_free(one->connection->credentials);
    one->connection->credentials = g_strconcat(user, ":", secret, NULL);
}

char *
one_user_name(const struct one *one)
{
    return g_strndup(one->connection->credentials, strcspn(one->connection->credentials, ":"));
}

const char *
one_endpoint(const struct one *one)
{
    return one->connection->endpoint;
}

const char *
one_chosen_endpoint(const struct one *one)
{
    return one->connection->chosen_endpoint;
}

static char *
encode_call(const struct one *one, const char *method, const char *format, va_list arguments,
            GError **error)
{
    g_auto(xmlrpc_env) env;

    xmlrpc_env_init(&env);

    g_autoptr(xmlrpc_value) list = xmlrpc_build_value(&env, "(s)", one->connection->credentials);
    g_autoptr(xmlrpc_mem_block) body = env.fault_occurred ? NULL : xmlrpc_mem_block_new(&env, 0);

    for (const char *letter = format; *letter && !env.fault_occurred; letter++) {
        g_autoptr(xmlrpc_value) value =
            *letter == 's'   ? xmlrpc_string_new(&env, va_arg(arguments, const char *))
            : *letter == 'a' ? xmlrpc_build_value(&env, "(i)", va_arg(arguments, int))
            : *letter == 'b' ? xmlrpc_bool_new(&env, va_arg(arguments, int))
                             : xmlrpc_int_new(&env, va_arg(arguments, int));

        if (!env.fault_occurred) {
            xmlrpc_array_append_item(&env, list, value);
        }
    }
    if (!env.fault_occurred) {
        xmlrpc_serialize_call(&env, body, method, list);
    }
    if (env.fault_occurred) {
        error_set(error, ERROR_USAGE,
                  "an argument or the password has a character that XML-RPC cannot carry");
        return NULL;
    }
    return g_strndup(xmlrpc_mem_block_contents(body), xmlrpc_mem_block_size(body));
}

static char *
post(struct one *one, const char *request, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&one->connection->mutex);
    g_autoptr(GString) body = g_string_new(NULL);
    deadline_t deadline = deadline_within(one_deadline(one), one->connection->timeout);

    curl_easy_setopt(one->connection->curl, CURLOPT_POSTFIELDS, request);

    CURLcode result =
        http_perform(one->connection->curl, one->connection->endpoint, deadline, body);

    /* Only this object is at fault, and oned is well. */
    if (result == CURLE_WRITE_ERROR) {
        error_set(error, ERROR_UNKNOWN, "oned at %s: %s", one->connection->endpoint,
                  http_strerror(result));
        return NULL;
    }
    if (result != CURLE_OK) {
        error_set(
            error, ERROR_RETRY,
            "no answer from oned at %s (%s); check that it runs and that the endpoint is right",
            one->connection->endpoint, http_strerror(result));
        return NULL;
    }
    return g_string_free(g_steal_pointer(&body), FALSE);
}

/* One character beyond U+FFFF, in a VM's name say, would make xmlrpc-c reject the whole reply. */
static char *
without_astral_characters(const char *body)
{
    char *copy = g_strdup(body);

    for (char *at = copy; *at; at++) {
        if ((unsigned char)*at >= 0xf0 && strnlen(at, 4) == 4) {
            memset(at, '?', 4);
        }
    }
    return copy;
}

static char *
take_string(const char *string)
{
    char *copy = g_strdup(string);

    free((char *)string);
    return copy;
}

/* oned answers [success, value or message, code, ...]. */
static char *
decode_result(xmlrpc_env *env, xmlrpc_value *result, GError **error)
{
    g_autoptr(xmlrpc_value) value = NULL;
    xmlrpc_bool success = 0;
    const char *string = NULL;
    int code = 0;
    int number = 0;

    xmlrpc_decompose_value(env, result, "(bVi*)", &success, &value, &code);
    if (env->fault_occurred) {
        value = NULL;
        return NULL;
    }
    if (xmlrpc_value_type(value) == XMLRPC_TYPE_INT && success) {
        xmlrpc_read_int(env, value, &number);
        return g_strdup_printf("%d", number);
    }
    xmlrpc_read_string(env, value, &string);

    g_autofree char *text = env->fault_occurred ? NULL : take_string(string);

    if (!text || success) {
        return g_steal_pointer(&text);
    }
    error_set(error, code == CODE_NO_SUCH_OBJECT ? ERROR_NOT_FOUND : ERROR_FAILED, "oned: %s%s",
              text,
              code == CODE_AUTHENTICATION ? " Check the credentials in ONE_AUTH or ~/.one/one_auth."
                                          : "");
    return NULL;
}

char *
one_decode_reply(const char *body, GError **error)
{
    g_autofree char *plain = without_astral_characters(body);
    g_autoptr(xmlrpc_value) result = NULL;
    g_auto(xmlrpc_env) env;
    const char *fault = NULL;
    int fault_code = 0;
    char *text = NULL;

    xmlrpc_env_init(&env);
    xmlrpc_limit_set(XMLRPC_XML_SIZE_LIMIT_ID, MAX_REPLY_BYTES);
    xmlrpc_parse_response2(&env, plain, strlen(plain), &result, &fault_code, &fault);
    if (!env.fault_occurred && fault) {
        g_autofree char *message = take_string(fault);

        error_set(error, ERROR_UNKNOWN, "oned: fault %d: %.200s", fault_code, message);
        return NULL;
    }
    if (!env.fault_occurred) {
        text = decode_result(&env, result, error);
    }
    if (env.fault_occurred) {
        error_set(error, ERROR_UNKNOWN, "oned's reply is cut or malformed: %.200s",
                  env.fault_string);
    }
    return text;
}

static char *
call(struct one *one, const char *method, const char *format, va_list arguments, GError **error)
{
    g_autofree char *request = encode_call(one, method, format, arguments, error);
    g_autofree char *reply = request ? post(one, request, error) : NULL;

    return reply ? one_decode_reply(reply, error) : NULL;
}

char *
one_call(struct one *one, GError **error, const char *method, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = call(one, method, format, arguments, error);
    va_end(arguments);
    return text;
}

xmlDoc *
one_call_xml(struct one *one, GError **error, const char *root, const char *method,
             const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = call(one, method, format, arguments, error);
    va_end(arguments);

    xmlDoc *doc = text ? xml_parse(text, root, error) : NULL;

    if (text && !doc) {
        g_prefix_error(error, "oned's reply to %s: ", method);
    }
    return doc;
}
