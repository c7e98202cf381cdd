#include "placement/repin_job.h"

#include "audit/audit.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/vms.h"
#include "placement/choose.h"
#include "placement/guest_context.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_TRIES 3

struct repin_job *
repin_job_new(struct site *site, struct pinning *pinning, struct vm *vm, deadline_t deadline)
{
    return g_memdup2(&(struct repin_job){.exchange = {site->placer, vm, deadline},
                                         .site = site,
                                         .pinning = pinning,
                                         .has_target = pinning->id >= 0,
                                         .former = requests_text(vm->requests)},
                     sizeof(struct repin_job));
}

void
repin_job_free(void *pointer)
{
    struct repin_job *job = pointer;

    vm_free(job->exchange.vm);
    g_free(job->former);
    g_free(job);
}

static bool
end_job(struct repin_job *job, GError **error)
{
    return site_delete_pinning(job->site, g_steal_pointer(&job->pinning), error);
}

static bool
is_still_good(struct offer *offer, struct vm_needs needs)
{
    g_autoptr(GPtrArray) pins = requests_copy(needs.requests);
    struct choice choice;

    FOR_EACH (struct request, pin, pins) {
        pin->pinned = true;
    }
    needs.requests = pins;
    return choice_make(offer, &needs, &choice, NULL);
}

static void
learn_fabrics(struct site *site, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) all = one_read_hosts(site->placer->one, NULL);
    g_autoptr(GPtrArray) vms = one_list_vms(site->placer->one, ANY_OWNER, NULL);

    site_try_fabrics(site, hosts);
    site_learn_rails(site, all, vms);
}

/* Sets the pinning's addresses, unless those that it has are still good.  Stores nothing. */
static bool
choose_devices(struct repin_job *job, GError **error)
{
    struct site *site = job->site;
    const struct vm *vm = job->exchange.vm;
    GPtrArray *requests = job->pinning->requests;
    g_autoptr(host_t) host = one_read_host(site->placer->one, vm->host_id, error);
    struct vm_needs needs;
    struct choice choice;

    if (!host) {
        return false;
    }

    const GPtrArray hosts = {(void **)&host, 1};

    if (!job->has_target && site_needs_fabrics(requests, &hosts)) {
        learn_fabrics(site, &hosts);
    } else if (host_is_tray(host)) {
        /* oned's pick may have been passed over for a GPU that is unfit. */
        site_try_fabrics(site, &hosts);
    } else {
        site_learn_links(site, &hosts);
    }
    if (!site_find_needs(site, vm, requests, &needs, error)) {
        return false;
    }

    g_autoptr(offer_t) offer = site_offer(site, host, vm->id);

    if (!job->has_target || !is_still_good(offer, needs)) {
        if (!choice_make(offer, &needs, &choice, error)) {
            return false;
        }
        choice_apply(&choice, requests);
    }
    job->has_target = true;
    return true;
}

/* From here on the pinning is the only record of the VM's entries. */
static bool
begin_exchange(struct repin_job *job, GError **error)
{
    struct pinning *pinning = job->pinning;
    const GPtrArray *entries = job->exchange.vm->requests;

    if (pinning->step == PINNING_PLANNED) {
        for (guint i = 0; i < entries->len; i++) {
            const struct request *entry = entries->pdata[i];
            struct request *request = pinning->requests->pdata[i];

            g_free(request->mac);
            g_free(request->settings);
            request->mac = g_strdup(entry->mac);
            request->settings = g_strdup(entry->settings);
        }
    }
    pinning->step = PINNING_EXCHANGING;
    return one_store_pinning(job->site->placer->one, pinning, error);
}

bool
repin_job_release(struct repin_job *job, bool *released, GError **error)
{
    const struct vm *vm = job->exchange.vm;
    struct pinning *pinning = job->pinning;
    g_autoptr(GError) no_choice = NULL;
    bool has_domain = false;

    *released = pinning->step == PINNING_STARTING;
    if (*released) {
        return true;
    }
    if (vm->state == STATE_UNDEPLOYED) {
        return repin_job_fail(job, "it was undeployed meanwhile", true, error);
    }
    if (vm_was_refused(vm) || vm->lcm_state == LCM_RUNNING) {
        /* An exchange leads through a RUNNING that is not real, so libvirt has the last word. */
        if (!exchange_find_domain(&job->exchange, &has_domain, error)) {
            return false;
        }
    }
    if (has_domain) {
        if (pinning->step == PINNING_EXCHANGING && vm->requests->len < pinning->requests->len) {
            /* It was started in mid-exchange.  It gets the rest when it is next powered off. */
            return true;
        }
        return end_job(job, error);
    }
    if (!choose_devices(job, &no_choice)) {
        if (error_is(no_choice, ERROR_FAILED)) {
            return repin_job_fail(job, no_choice->message, true, error);
        }
        g_propagate_error(error, g_steal_pointer(&no_choice));
        return false;
    }
    if (requests_have_fixed(vm->requests)) {
        return repin_job_fail(job, "with ROOT=dedicated or an alias, devices cannot be exchanged",
                              true, error);
    }
    if (job->quiet && pinning->id < 0 && pinning_is_met(pinning, vm)) {
        return end_job(job, error);
    }
    if (vm_is_on_its_way(vm)) {
        /* The gate will refuse it, and the state hook then finds this pinning. */
        return one_store_pinning(job->site->placer->one, pinning, error);
    }
    if (!begin_exchange(job, error) || !exchange_stop(&job->exchange, error) ||
        !exchange_strip(&job->exchange, pinning->requests, error)) {
        return false;
    }
    *released = true;
    return true;
}

static bool
must_wait(const struct repin_job *job, const struct host *host)
{
    FOR_EACH (struct request, request, job->pinning->requests) {
        const struct host_device *device = host_find_device(host, request->address);

        if (!device) {
            continue;
        }

        const struct pinning *holders = pinnings_find(job->site->pinnings, device->vm_id);

        if (holders && holders != job->pinning && holders->gives_back) {
            finding_judge(job->finding, VERDICT_NOTE, "it waits for VM %d to give %s back",
                          device->vm_id, pci_format(device->address).text);
            return true;
        }
    }
    return false;
}

/* The tenant that the VM is to start in, or NULL. */
static char *
tenant_name(const struct repin_job *job)
{
    const struct vm *vm = job->exchange.vm;
    struct vm_needs needs;

    if (!site_find_needs(job->site, vm, vm->requests, &needs, NULL) || !needs.tenant) {
        return NULL;
    }
    return g_strdup(needs.tenant->name);
}

static void
record(const struct repin_job *job, const char *result)
{
    const struct placer *placer = job->site->placer;
    struct finding *finding = job->finding;

    g_free(finding->found);
    g_free(finding->wanted);
    g_free(finding->tenant);
    finding->tenant = tenant_name(job);
    finding->found = g_strdup(job->former);
    finding->wanted = requests_text(job->exchange.vm->requests);
    audit_record(placer->settings, placer->actor, "repin", result, finding);
}

static bool
attach_devices(struct repin_job *job, const struct host *host, GError **error)
{
    const struct placer *placer = job->site->placer;
    struct device_exchange *exchange = &job->exchange;
    struct vm_needs needs;

    if (!exchange_fill(exchange, job->pinning->requests, host, error) ||
        !site_find_needs(job->site, exchange->vm, exchange->vm->requests, &needs, error) ||
        !guest_context_store(placer, NULL, host, &needs, error) ||
        !one_set_vm_error(placer->one, exchange->vm->id, "", error)) {
        return false;
    }
    job->pinning->step = PINNING_STARTING;
    job->pinning->history = exchange->vm->history->len;
    return one_store_pinning(placer->one, job->pinning, error);
}

bool
repin_job_complete(struct repin_job *job, GError **error)
{
    struct one *one = job->site->placer->one;
    g_autoptr(host_t) host = one_read_host(one, job->pinning->host_id, error);

    if (!host) {
        return false;
    }
    if (must_wait(job, host)) {
        return true;
    }
    if (job->pinning->step != PINNING_STARTING && !attach_devices(job, host, error)) {
        return false;
    }
    if (!one_vm_action(one, job->pinning->vm_id, "resume", error)) {
        return false;
    }
    finding_judge(job->finding, VERDICT_DRIFT, "it was given other devices, and resumed");
    job->finding->outcome = OUTCOME_DONE;
    record(job, "done");
    return end_job(job, error);
}

/* Leaves the VM with as many devices as it had, whichever oned picks. */
static bool
restore_devices(struct repin_job *job, GError **error)
{
    struct device_exchange *exchange = &job->exchange;
    const GPtrArray *wanted = job->pinning->requests;

    if (job->pinning->step == PINNING_PLANNED) {
        return true;
    }
    if (vm_was_refused(exchange->vm) && exchange->vm->requests->len == wanted->len) {
        return true;
    }
    if (!exchange_stop(exchange, error)) {
        return false;
    }
    if (exchange->vm->requests->len == wanted->len) {
        return true;
    }
    return exchange_strip(exchange, NULL, error) && exchange_fill(exchange, wanted, NULL, error);
}

bool
repin_job_fail(struct repin_job *job, const char *reason, bool final, GError **error)
{
    struct one *one = job->site->placer->one;

    job->has_target = false;
    if (!exchange_read_vm(&job->exchange, error)) {
        return false;
    }
    if (!final) {
        job->pinning->tries++;
        if (job->pinning->tries < MAX_TRIES) {
            return one_store_pinning(one, job->pinning, error);
        }
    }
    if (job->quiet && job->pinning->step == PINNING_PLANNED) {
        return end_job(job, error);
    }

    g_autofree char *line = text_one_line(reason);
    g_autofree char *ascii = g_str_to_ascii(line, "C");

    finding_judge(job->finding, VERDICT_REFUSED,
                  "onefabric could not give it suitable devices on this host: %s",
                  g_strdelimit(ascii, "[]", ' '));

    bool restored = restore_devices(job, error);

    /* A locked VM takes no message, and the log has it anyway. */
    one_set_vm_error(one, job->pinning->vm_id, job->finding->detail, NULL);
    record(job, "failed");
    return restored && end_job(job, error);
}
