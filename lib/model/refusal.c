#include "model/refusal.h"

#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

#define FORMAT 1

/* Where oned leaves a VM when each kind of boot fails. */
static const struct boot_failure {
    enum lcm_state boot;
    enum vm_state state;
    int lcm_state;
} failures[] = {
    {LCM_BOOT, STATE_ACTIVE, LCM_BOOT_FAILURE},
    {LCM_BOOT_UNDEPLOY, STATE_ACTIVE, LCM_BOOT_UNDEPLOY_FAILURE},
    {LCM_BOOT_STOPPED, STATE_ACTIVE, LCM_BOOT_STOPPED_FAILURE},
    {LCM_BOOT_MIGRATE, STATE_ACTIVE, LCM_BOOT_MIGRATE_FAILURE},
    {LCM_BOOT_POWEROFF, STATE_POWEROFF, 0},
    {LCM_BOOT_SUSPENDED, STATE_SUSPENDED, 0},
};

static const struct boot_failure *
failure_of(int boot)
{
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        if ((int)failures[i].boot == boot) {
            return &failures[i];
        }
    }
    return NULL;
}

struct refusal *
refusal_new(const struct vm *vm, enum refusal_cause cause, const char *device, const char *detail)
{
    if (!failure_of(vm->lcm_state)) {
        return NULL;
    }
    return g_memdup2(&(struct refusal){.vm_id = vm->id,
                                       .created = vm->created,
                                       .history = (int)vm->history->len,
                                       .lcm_state = vm->lcm_state,
                                       .time = clock_real(),
                                       .cause = cause,
                                       .device = g_strdup(device),
                                       .detail = text_one_line(detail),
                                       .failed_ports = json_array(),
                                       .id = -1,
                                       .host_id = vm->host_id},
                     sizeof(struct refusal));
}

void
refusal_free(void *pointer)
{
    struct refusal *refusal = pointer;

    if (refusal) {
        g_free(refusal->device);
        g_free(refusal->detail);
        json_decref(refusal->failed_ports);
        g_free(refusal);
    }
}

json_t *
refusal_to_json(const struct refusal *refusal)
{
    return json_pack("{s:i, s:i, s:i, s:i, s:i, s:I, s:s, s:o, s:o, s:b, s:O, s:i, s:I, s:i, s:I}",
                     "format", FORMAT, "vm", refusal->vm_id, "created", refusal->created, "history",
                     refusal->history, "lcm_state", refusal->lcm_state, "time",
                     (json_int_t)refusal->time, "cause", cause_words(refusal->cause)->name,
                     "device", json_text(refusal->device), "detail", json_text(refusal->detail),
                     "awaits_repin", refusal->awaits_repin, "failed_ports", refusal->failed_ports,
                     "host_id", refusal->host_id, "ended", (json_int_t)refusal->ended, "retries",
                     refusal->retries, "retried", (json_int_t)refusal->retried);
}

struct refusal *
refusal_from_json(const json_t *json)
{
    const char *device = json_text_at(json, "device");
    const char *detail = json_text_at(json, "detail");
    json_t *failed_ports = json_at(json, "failed_ports");
    struct refusal refusal = {
        .vm_id = json_int_at(json, "vm", -1),
        .created = json_int_at(json, "created", -1),
        .history = json_int_at(json, "history", -1),
        .lcm_state = json_int_at(json, "lcm_state", -1),
        .time = json_integer_value(json_at(json, "time")),
        .cause = cause_named(json_text_at(json, "cause")),
        .awaits_repin = json_is_true(json_at(json, "awaits_repin")),
        .id = -1,
        .host_id = json_int_at(json, "host_id", -1),
        .ended = json_integer_value(json_at(json, "ended")),
        .retries = json_int_at(json, "retries", 0),
        .retried = json_integer_value(json_at(json, "retried")),
    };

    if (json_int_at(json, "format", 0) != FORMAT || refusal.vm_id < 0 || !refusal.cause ||
        !failure_of(refusal.lcm_state) || !detail || !json_is_array(failed_ports)) {
        return NULL;
    }
    refusal.device = device ? text_one_line(device) : NULL;
    refusal.detail = text_one_line(detail);
    refusal.failed_ports = json_incref(failed_ports);
    return g_memdup2(&refusal, sizeof refusal);
}

char *
refusal_describe(const struct refusal *refusal)
{
    if (!refusal->device) {
        return g_strdup(refusal->detail);
    }
    return g_strdup_printf("%s: %s", refusal->device, refusal->detail);
}

struct refusal *
refusals_find(const GPtrArray *refusals, int vm_id)
{
    FOR_EACH (struct refusal, refusal, refusals) {
        if (refusal->vm_id == vm_id) {
            return refusal;
        }
    }
    return NULL;
}

/* Each resume adds a history record, so a VM that has run and was powered off has more of them. */
const struct refusal *
refusals_find_for_nvlink(const GPtrArray *refusals, const struct host *host)
{
    FOR_EACH (struct refusal, refusal, refusals) {
        if (refusal->cause == CAUSE_NVLINK && refusal->host_id == host->id &&
            ints_have(host->vm_ids, refusal->vm_id)) {
            return refusal;
        }
    }
    return NULL;
}

bool
refusal_matches(const struct refusal *refusal, const struct vm *vm)
{
    const struct boot_failure *failure = failure_of(refusal->lcm_state);

    return vm->id == refusal->vm_id && vm->created == refusal->created &&
           vm->host_id == refusal->host_id && (int)vm->history->len == refusal->history &&
           vm->state == (int)failure->state && vm->lcm_state == failure->lcm_state;
}

bool
refusal_stands(const struct refusal *refusal, const struct vm *vm)
{
    return refusal_matches(refusal, vm) && refusal_end_of(vm) == refusal->ended;
}

bool
refusal_awaits_retry(const struct refusal *refusal, int max_retries)
{
    return cause_passes(refusal->cause) && refusal->retries < max_retries;
}

gint64
refusal_end_of(const struct vm *vm)
{
    if (!vm->history->len) {
        return 0;
    }

    const struct vm_stay *last = vm->history->pdata[vm->history->len - 1];

    return last->ended;
}

bool
refusal_is_failure_state(const struct vm *vm)
{
    return vm->state == STATE_ACTIVE && vm_phase(vm) == PHASE_OFF && !vm->feigns_running;
}
