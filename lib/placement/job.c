#include "placement/job.h"

#include "audit/audit.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/vms.h"
#include "placement/guest.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_TRIES 3

struct job *
job_new(struct site *site, struct pinning *pinning, struct vm *vm, deadline_t deadline)
{
    return g_memdup2(&(struct job){.exchange = {site->placer, vm, deadline},
                                   .site = site,
                                   .pinning = pinning,
                                   .has_target = pinning->id >= 0,
                                   .former = requests_text(vm->requests)},
                     sizeof(struct job));
}

void
job_free(void *pointer)
{
    struct job *job = pointer;

    vm_free(job->exchange.vm);
    g_free(job->former);
    g_free(job);
}

bool
job_end(struct job *job, GError **error)
{
    struct pinning *pinning = g_steal_pointer(&job->pinning);

    return one_delete_pinning(job->site->placer->one, pinning, error) &&
           g_ptr_array_remove(job->site->pinnings, pinning);
}

static bool
is_still_good(const struct offer *offer, struct wish wish)
{
    g_autoptr(GPtrArray) pins = requests_copy(wish.requests);
    struct choice choice;

    FOR_EACH (struct request, pin, pins) {
        pin->pinned = true;
    }
    wish.requests = pins;
    return choice_make(offer, &wish, &choice, NULL);
}

static void
learn_fabrics(struct site *site, struct host *host)
{
    g_autoptr(GPtrArray) all = one_read_hosts(site->placer->one, NULL);

    site_try_fabrics(site, &(GPtrArray){(void **)&host, 1});
    site_learn_rails(site, all);
}

bool
job_aim(struct job *job, GError **error)
{
    struct site *site = job->site;
    const struct vm *vm = job->exchange.vm;
    GPtrArray *requests = job->pinning->requests;
    g_autoptr(host_t) host = one_read_host(site->placer->one, vm->host_id, error);
    struct wish wish;
    struct choice choice;

    if (host && !job->has_target && site_needs_fabrics(requests)) {
        learn_fabrics(site, host);
    }
    if (!host || !site_wish(site, vm, requests, &wish, error)) {
        return false;
    }

    g_autoptr(offer_t) offer = offer_new(host, &site->terms, vm->id);

    if (!job->has_target || !is_still_good(offer, wish)) {
        if (!choice_make(offer, &wish, &choice, error)) {
            return false;
        }
        choice_apply(&choice, requests);
    }
    job->has_target = true;
    return true;
}

/* From here on the pinning is the only record of the VM's entries. */
static bool
begin_exchange(struct job *job, GError **error)
{
    struct pinning *pinning = job->pinning;
    const GPtrArray *entries = job->exchange.vm->requests;

    for (guint i = 0; pinning->step == PINNING_PLANNED && i < entries->len; i++) {
        const struct request *entry = entries->pdata[i];
        struct request *request = pinning->requests->pdata[i];

        g_free(request->mac);
        g_free(request->settings);
        request->mac = g_strdup(entry->mac);
        request->settings = g_strdup(entry->settings);
    }
    pinning->step = PINNING_EXCHANGING;
    return one_store_pinning(job->site->placer->one, pinning, error);
}

bool
job_release(struct job *job, GError **error)
{
    return begin_exchange(job, error) && exchange_stop(&job->exchange, error) &&
           exchange_strip(&job->exchange, job->pinning->requests, error);
}

static bool
must_wait(const struct job *job, const struct host *host)
{
    FOR_EACH (struct request, request, job->pinning->requests) {
        const struct host_device *device = host_find_device(host, request->address);
        const struct pinning *holders =
            device ? pinnings_find(job->site->pinnings, device->vm_id) : NULL;

        if (holders && holders != job->pinning && holders->gives_back) {
            finding_judge(job->finding, VERDICT_NOTE, "it waits for VM %d to give %s back",
                          device->vm_id, pci_format(device->address).text);
            return true;
        }
    }
    return false;
}

static void
record(const struct job *job, const char *result)
{
    const struct placer *placer = job->site->placer;
    struct finding *finding = job->finding;

    g_free(finding->found);
    g_free(finding->wanted);
    finding->found = g_strdup(job->former);
    finding->wanted = requests_text(job->exchange.vm->requests);
    audit_record(placer->settings, placer->actor, "repin", result, finding);
}

static bool
equip(struct job *job, const struct host *host, GError **error)
{
    const struct placer *placer = job->site->placer;
    struct exchange *exchange = &job->exchange;
    struct wish wish;

    if (!exchange_fill(exchange, job->pinning->requests, host, error) ||
        !site_wish(job->site, exchange->vm, exchange->vm->requests, &wish, error) ||
        !guest_tell(placer, host, &wish, error) ||
        !one_set_vm_error(placer->one, exchange->vm->id, "", error)) {
        return false;
    }
    job->pinning->step = PINNING_STARTING;
    job->pinning->history = exchange->vm->history->len;
    return one_store_pinning(placer->one, job->pinning, error);
}

bool
job_complete(struct job *job, GError **error)
{
    struct one *one = job->site->placer->one;
    g_autoptr(host_t) host = one_read_host(one, job->pinning->host_id, error);

    if (!host || must_wait(job, host)) {
        return host != NULL;
    }
    if ((job->pinning->step != PINNING_STARTING && !equip(job, host, error)) ||
        !one_vm_action(one, job->pinning->vm_id, "resume", error)) {
        return false;
    }
    finding_judge(job->finding, VERDICT_DRIFT, "it was given other devices, and resumed");
    job->finding->outcome = OUTCOME_DONE;
    record(job, "done");
    return job_end(job, error);
}

static bool
restore(struct job *job, GError **error)
{
    struct exchange *exchange = &job->exchange;
    const GPtrArray *wanted = job->pinning->requests;

    if (job->pinning->step == PINNING_PLANNED ||
        (vm_was_refused(exchange->vm) && exchange->vm->requests->len == wanted->len)) {
        return true;
    }
    return exchange_stop(exchange, error) && (exchange->vm->requests->len == wanted->len ||
                                              (exchange_strip(exchange, NULL, error) &&
                                               exchange_fill(exchange, wanted, NULL, error)));
}

bool
job_suffer(struct job *job, const char *reason, bool final, GError **error)
{
    struct one *one = job->site->placer->one;

    job->has_target = false;
    if (!exchange_read_vm(&job->exchange, error)) {
        return false;
    }
    if (!final && ++job->pinning->tries < MAX_TRIES) {
        return one_store_pinning(one, job->pinning, error);
    }
    if (job->quiet && job->pinning->step == PINNING_PLANNED) {
        return job_end(job, error);
    }

    g_autofree char *line = text_one_line(reason);
    g_autofree char *ascii = g_str_to_ascii(line, "C");

    finding_judge(job->finding, VERDICT_REFUSED,
                  "onefabric could not give it suitable devices on this host: %s",
                  g_strdelimit(ascii, "[]", ' '));

    bool restored = restore(job, error);

    /* A locked VM takes no message, and the log has it anyway. */
    one_set_vm_error(one, job->pinning->vm_id, job->finding->detail, NULL);
    record(job, "failed");
    return restored && job_end(job, error);
}
