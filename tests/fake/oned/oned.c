/* The transport: faults, authentication, and the way to each method. */
#include <sys/mman.h>
#include <unistd.h>

#include "fake/oned/internal.h"

#define ONEADMIN_CREDENTIALS "oneadmin:" FAKE_ONEADMIN_PASSWORD

struct fake_oned fake_oned;

struct planned_fault {
    char method[40];
    int calls_left;
    enum fake_call_fault fault;
};

struct known_method {
    const struct fake_method *method;
    int count;
};

static GRecMutex mutex;
static GArray *planned_faults;
static GHashTable *methods;

void
fake_lock(void)
{
    g_rec_mutex_lock(&mutex);
}

void
fake_unlock(void)
{
    g_rec_mutex_unlock(&mutex);
}

bool
fake_refuse(struct fake_call *call, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (!call) {
        g_error("oned would refuse this: %s", message);
    }
    call->code = code;
    g_string_assign(call->result, message);
    return false;
}

bool
fake_answer(struct fake_call *call, int number)
{
    g_string_printf(call->result, "%d", number);
    return true;
}

static struct known_method *
find_method(const char *name)
{
    struct known_method *known = g_hash_table_lookup(methods, name);

    if (!known) {
        g_error("the fake oned has no method %s", name);
    }
    return known;
}

static void
check_arguments(const struct fake_method *method, const struct one_request *request)
{
    char format[ONE_MAX_ARGUMENTS + 1] = "";

    for (int i = 0; i < request->n_arguments; i++) {
        format[i] = request->arguments[i].type;
    }
    if (!g_str_equal(format, method->format)) {
        g_error("%s takes '%s', not '%s'", method->name, method->format, format);
    }
}

static bool
is_write(const char *method)
{
    return !strstr(method, ".info") && !g_str_has_prefix(method, "one.system.") &&
           !g_str_equal(method, "one.zone.raftstatus");
}

static char *
carry_out(const struct one_request *request, int server, GError **error)
{
    const struct fake_method *method = find_method(request->method)->method;
    g_autoptr(GString) result = g_string_sized_new(4096);
    struct fake_call call = {
        .server = server, .kind = method->kind, .arguments = request->arguments, .result = result};

    check_arguments(method, request);
    fake_lock();

    bool done = fake_authenticate(&call, request->credentials) && method->run(&call);

    fake_unlock();
    if (!fake_oned.manual_steps && is_write(method->name)) {
        fake_oned_settle();
    }
    if (!done) {
        g_autofree char *message = g_strdup_printf("[%s] %s", method->name, result->str);

        one_set_refusal(error, call.code, message);
        return NULL;
    }
    if (call.uncarried) {
        error_set(
            error, ERROR_UNKNOWN,
            "oned: fault -500: Unexpected error executing code for particular method.  UTF-8 string contains a character not in the Basic Multilingual Plane");
        return NULL;
    }
    return g_string_free(g_steal_pointer(&result), FALSE);
}

static enum fake_call_fault
choose_fate(const char *method)
{
    enum fake_call_fault fate = FAKE_ANSWER;

    if (fake_oned.before_call) {
        fate = fake_oned.before_call(method, fake_oned.data);
    }
    fake_lock();
    fake_oned.calls++;
    find_method(method)->count++;
    FOR_EACH_VALUE (struct planned_fault, planned, planned_faults) {
        bool counts = !*planned->method || g_str_equal(planned->method, method);

        if (counts && --planned->calls_left == 0) {
            fate = planned->fault;
        }
    }
    if (fake_oned.fault != FAKE_ANSWER) {
        fate = fake_oned.fault;
    }
    fake_unlock();
    return fate;
}

/* Returns false, at the deadline, if that comes before the answer. */
static bool
wait_for_answer(const struct one_request *request, bool hangs)
{
    gint64 left = deadline_within(request->deadline, request->timeout) - clock_monotonic();
    gint64 latency = (gint64)fake_oned.latency_ms * 1000;

    if (hangs || latency >= left) {
        clock_sleep(MAX(left, 0));
        return false;
    }
    if (latency) {
        clock_sleep(latency);
    }
    return true;
}

static char *
call_oned(void *link G_GNUC_UNUSED, const struct one_request *request, GError **error)
{
    enum fake_call_fault fate = choose_fate(request->method);
    int server = fake_server_at(request->endpoint);

    if (!wait_for_answer(request, fate == FAKE_HANG)) {
        one_set_no_answer(error, request, "Timeout was reached");
        return NULL;
    }
    if (fate == FAKE_DROP || server < 0) {
        one_set_no_answer(error, request, "Couldn't connect to server");
        return NULL;
    }
    if (fate == FAKE_REFUSE) {
        g_autofree char *message = g_strdup_printf("[%s] Internal error", request->method);

        one_set_refusal(error, ONE_INTERNAL_ERROR, message);
        return NULL;
    }
    if (is_write(request->method)) {
        g_atomic_int_inc(&fake_oned.writes);
    }
    if (fate == FAKE_ANSWER) {
        return carry_out(request, server, error);
    }
    g_free(carry_out(request, server, NULL));
    if (fate == FAKE_LOSE_REPLY) {
        one_set_no_answer(error, request, "Server returned nothing (no headers, no data)");
    } else {
        error_set(error, ERROR_UNKNOWN, "oned's reply is cut or malformed: no element found");
    }
    return NULL;
}

int
fake_oned_do(const char *method, const char *format, ...)
{
    struct one_request request = {.credentials = ONEADMIN_CREDENTIALS, .method = method};
    va_list arguments;

    va_start(arguments, format);
    one_request_set_arguments(&request, format, arguments);
    va_end(arguments);

    g_autofree char *result = carry_out(&request, fake_oned.zone.leader, NULL);

    return result ? (int)g_ascii_strtoll(result, NULL, 10) : -1;
}

void
fake_oned_fail_call(const char *method, int nth, enum fake_call_fault fault)
{
    struct planned_fault planned = {.calls_left = nth, .fault = fault};

    if (method) {
        g_strlcpy(planned.method, find_method(method)->method->name, sizeof planned.method);
    }
    fake_lock();
    g_array_append_val(planned_faults, planned);
    fake_unlock();
}

void
fake_oned_forget_faults(void)
{
    g_array_set_size(planned_faults, 0);
}

int
fake_oned_count(const char *method)
{
    return find_method(method)->count;
}

static void
list_methods(void)
{
    const struct fake_method *const tables[] = {
        fake_account_methods, fake_database_methods, fake_host_methods, fake_object_methods,
        fake_rule_methods,    fake_vm_methods,       fake_vnet_methods, fake_zone_methods};

    g_clear_pointer(&methods, g_hash_table_unref);
    methods = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct fake_method *method = tables[i]; method->name; method++) {
            struct known_method known = {method, 0};

            g_hash_table_insert(methods, (char *)method->name, g_memdup2(&known, sizeof known));
        }
    }
}

/* In a file without a name, so that nothing is left to remove. */
static void
offer_credentials(void)
{
    static int file = -1;

    if (file < 0) {
        file = memfd_create("one_auth", MFD_CLOEXEC);
        if (write(file, ONEADMIN_CREDENTIALS, strlen(ONEADMIN_CREDENTIALS)) < 0) {
            g_error("cannot write the credentials");
        }
    }

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);

    g_setenv("ONE_AUTH", path, TRUE);
    g_setenv("ONE_XMLRPC", "http://localhost:2633/RPC2", TRUE);
    g_unsetenv("ONE_XMLRPC_TIMEOUT");
}

static void *
open_link(int connect_timeout G_GNUC_UNUSED)
{
    /* So that a connection that is not closed shows as a leak. */
    return g_malloc(1);
}

void
fake_oned_start(void)
{
    static const struct one_transport_class class = {open_link, g_free, call_oned};
    struct fake_oned old = fake_oned;

    for (int kind = 0; kind < N_FAKE_KINDS; kind++) {
        g_clear_pointer(&old.pools[kind], g_ptr_array_unref);
    }
    g_clear_pointer(&old.rules, g_array_unref);
    g_clear_pointer(&old.config, g_ptr_array_unref);
    g_clear_pointer(&planned_faults, g_array_unref);

    fake_oned = (struct fake_oned){.config = fake_template_parse("FEDERATION=[ZONE_ID=0]")};
    planned_faults = g_array_new(FALSE, FALSE, sizeof(struct planned_fault));
    list_methods();
    fake_rules_reset();
    fake_objects_reset();
    offer_credentials();
    one_use_transport(&class);
}
