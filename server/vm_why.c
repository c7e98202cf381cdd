#include "vm_why.h"

#include "access.h"
#include "cache.h"
#include "jobs/why.h"
#include "last_round.h"
#include "limit.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "runner.h"
#include "util/each.h"

#define QUEUE_SECONDS 60
#define TRY_AGAIN "the VM cannot be explained now; try again, or ask an operator"

struct owners_question {
    const struct server *server;
    const struct vm *vm;
};

static bool
is_of_own_tenant(const struct identity *who, const GPtrArray *tenants, const struct vm *vm)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        g_autoptr(json_t) shown = tenant_to_json(tenant);

        if (tenant_owns(tenant, vm) && access_may_see(who, shown)) {
            return true;
        }
    }
    return false;
}

/* The same calls are made, and the same answer is given, for another's VM and for none. */
static struct vm *
read_own_vm(const struct call *call, int id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) tenants = one_read_tenants(call->server->one, NULL);
    g_autoptr(vm_t) vm = one_read_vm(call->server->one, id, &cause);

    if (!tenants || error_is(cause, ERROR_RETRY)) {
        error_set(error, ERROR_UNKNOWN, TRY_AGAIN);
        return NULL;
    }
    if (!vm || (vm->uid != call->who.uid && !is_of_own_tenant(&call->who, tenants, vm))) {
        error_set(error, ERROR_NOT_FOUND, "you have no VM %d that OpenNebula can describe", id);
        return NULL;
    }
    return g_steal_pointer(&vm);
}

static json_t *
explain_now(const void *pointer, GError **error)
{
    const struct owners_question *question = pointer;
    g_autoptr(json_t) round = last_round_get(question->server);
    g_autofree char *actor = server_actor(DAEMON_USER);
    g_auto(job_environment_t) environment = {0};

    if (!runner_prepare(actor, &environment, error)) {
        return NULL;
    }
    if (!environment.context.one) {
        g_propagate_error(error, g_error_copy(environment.no_oned));
        return NULL;
    }
    if (!limit_acquire(question->server->readers, QUEUE_SECONDS, error)) {
        return NULL;
    }

    json_t *answer =
        why_for_owner(&environment.context, question->vm, json_at(round, "findings"), error);

    limit_release(question->server->readers);
    return answer;
}

/* Errors are written for operators, and may name anything. */
static json_t *
answer_owner(const struct call *call, int id, GError **error)
{
    g_autoptr(vm_t) vm = read_own_vm(call, id, error);

    if (!vm) {
        return NULL;
    }

    g_autofree char *key = g_strdup_printf("why %d for its owner", id);
    g_autoptr(GError) cause = NULL;
    json_t *answer = cache_get(call->server->cache, key, explain_now,
                               &(struct owners_question){call->server, vm}, &cause);

    if (!answer) {
        error_set(error, ERROR_UNKNOWN, TRY_AGAIN);
    }
    return answer;
}

json_t *
vm_why_answer(struct call *call, GError **error)
{
    int id = 0;

    if (!text_to_int(json_text_at(call->values, "vm"), 0, G_MAXINT, &id)) {
        return refuse(call, 400, error, "'vm' is not a VM's id");
    }
    if (!call->who.is_operator) {
        return answer_owner(call, id, error);
    }

    g_autoptr(GError) cause = NULL;
    g_autoptr(vm_t) vm = one_read_vm(call->server->one, id, &cause);

    if (error_is(cause, ERROR_NOT_FOUND)) {
        return refuse(call, 404, error, "there is no VM %d", id);
    }
    call->outcome = runner_read(call->server, "why", call->values, true, error);
    return json_incref(json_at(call->outcome, "result"));
}
