#include "one/xmlrpc.h"

#include <curl/curl.h>
#include <xmlrpc-c/base.h>

#include "util/http.h"

struct xmlrpc_link {
    GMutex mutex;
    CURL *curl;
    struct curl_slist *headers;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlrpc_value, xmlrpc_DECREF)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlrpc_mem_block, xmlrpc_mem_block_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(xmlrpc_env, xmlrpc_env_clean)

static void *
open_link(int connect_timeout)
{
    struct xmlrpc_link *link = g_new0(struct xmlrpc_link, 1);
    const char *no_verify = g_getenv("ONE_DISABLE_SSL_VERIFY");
    const char *certificates = g_getenv("ONE_CERT_DIR");
    bool verify = !no_verify || !*no_verify;

    g_mutex_init(&link->mutex);
    link->curl = curl_easy_init();
    link->headers = curl_slist_append(curl_slist_append(NULL, "Content-Type: text/xml"), "Expect:");
    curl_easy_setopt(link->curl, CURLOPT_HTTPHEADER, link->headers);
    curl_easy_setopt(link->curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(link->curl, CURLOPT_CONNECTTIMEOUT, (long)connect_timeout);
    curl_easy_setopt(link->curl, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
    curl_easy_setopt(link->curl, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    if (certificates && *certificates) {
        curl_easy_setopt(link->curl, CURLOPT_CAPATH, certificates);
    }
    return link;
}

static void
close_link(void *pointer)
{
    struct xmlrpc_link *link = pointer;

    curl_easy_cleanup(link->curl);
    curl_slist_free_all(link->headers);
    g_mutex_clear(&link->mutex);
    g_free(link);
}

static xmlrpc_value *
encode_argument(xmlrpc_env *env, const struct one_argument *argument)
{
    switch (argument->type) {
    case 's':
        return xmlrpc_string_new(env, argument->text);
    case 'a':
        return xmlrpc_build_value(env, "(i)", argument->number);
    case 'b':
        return xmlrpc_bool_new(env, argument->number);
    default:
        return xmlrpc_int_new(env, argument->number);
    }
}

static char *
encode_request(xmlrpc_env *env, const struct one_request *request)
{
    g_autoptr(xmlrpc_value) list = xmlrpc_build_value(env, "(s)", request->credentials);

    for (int i = 0; i < request->n_arguments && !env->fault_occurred; i++) {
        g_autoptr(xmlrpc_value) value = encode_argument(env, &request->arguments[i]);

        if (!env->fault_occurred) {
            xmlrpc_array_append_item(env, list, value);
        }
    }
    if (env->fault_occurred) {
        return NULL;
    }

    g_autoptr(xmlrpc_mem_block) body = xmlrpc_mem_block_new(env, 0);

    if (!env->fault_occurred) {
        xmlrpc_serialize_call(env, body, request->method, list);
    }
    if (env->fault_occurred) {
        return NULL;
    }
    return g_strndup(xmlrpc_mem_block_contents(body), xmlrpc_mem_block_size(body));
}

static char *
post(struct xmlrpc_link *link, const struct one_request *request, const char *encoded,
     GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&link->mutex);
    g_autoptr(GString) body = g_string_new(NULL);
    deadline_t deadline = deadline_within(request->deadline, request->timeout);

    curl_easy_setopt(link->curl, CURLOPT_POSTFIELDS, encoded);

    CURLcode result = http_perform(link->curl, request->endpoint, deadline, body);

    /* Only this object is at fault, and oned is well. */
    if (result == CURLE_WRITE_ERROR) {
        error_set(error, ERROR_UNKNOWN, "oned at %s: %s", request->endpoint, http_strerror(result));
        return NULL;
    }
    if (result != CURLE_OK) {
        one_set_no_answer(error, request, http_strerror(result));
        return NULL;
    }
    return g_string_free(g_steal_pointer(&body), FALSE);
}

/* One character beyond U+FFFF, in a VM's name say, would make xmlrpc-c reject the whole reply. */
static void
replace_astral_characters(char *body)
{
    for (char *at = body; *at; at++) {
        if ((unsigned char)*at >= 0xf0 && strnlen(at, 4) == 4) {
            memset(at, '?', 4);
        }
    }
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
    if (env->fault_occurred) {
        return NULL;
    }

    g_autofree char *text = (char *)string;

    if (!success) {
        one_set_refusal(error, code, text);
        return NULL;
    }
    return g_steal_pointer(&text);
}

/* A reply may have many megabytes, so it is changed in place, and freed as soon as it is parsed. */
static char *
decode_and_free(char *body, GError **error)
{
    g_autoptr(xmlrpc_value) result = NULL;
    g_auto(xmlrpc_env) env;
    const char *fault = NULL;
    int fault_code = 0;
    char *text = NULL;

    xmlrpc_env_init(&env);
    xmlrpc_limit_set(XMLRPC_XML_SIZE_LIMIT_ID, MAX_REPLY_BYTES);
    replace_astral_characters(body);
    xmlrpc_parse_response2(&env, body, strlen(body), &result, &fault_code, &fault);
    g_free(body);
    if (!env.fault_occurred && fault) {
        g_autofree char *message = (char *)fault;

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

char *
one_decode_reply(const char *body, GError **error)
{
    return decode_and_free(g_strdup(body), error);
}

static char *
call(void *link, const struct one_request *request, GError **error)
{
    g_auto(xmlrpc_env) env;

    xmlrpc_env_init(&env);

    g_autofree char *encoded = encode_request(&env, request);

    if (!encoded) {
        error_set(error, ERROR_USAGE,
                  "an argument or the password has a character that XML-RPC cannot carry");
        return NULL;
    }

    char *reply = post(link, request, encoded, error);

    return reply ? decode_and_free(reply, error) : NULL;
}

const struct one_transport_class one_xmlrpc_transport = {open_link, close_link, call};
