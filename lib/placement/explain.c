#include "placement/explain.h"

#include "one/hosts.h"
#include "one/vms.h"
#include "placement/serving.h"
#include "util/each.h"

static bool
any_host_lists(const GPtrArray *offers, const struct request *request)
{
    FOR_EACH (struct offer, offer, offers) {
        FOR_EACH_VALUE (struct host_device, device, offer->host->devices) {
            if (request_fits(request, device->address, device->id)) {
                return true;
            }
        }
    }
    return false;
}

/* The scheduler leaves such a VM to the stock driver, which gives no reason. */
static char *
find_unlisted(const struct queued_vm *queued, const GPtrArray *offers)
{
    FOR_EACH (struct request, request, queued->needs.requests) {
        if (!any_host_lists(offers, request)) {
            return obstacle_text(
                OBSTACLE_BROKEN,
                "no host lists a device that it asks for; check its PCI lines, and the hosts' PCI_FILTER and PCI_SHORT_ADDRESS");
        }
    }
    return NULL;
}

static GPtrArray *
list_vms(struct one *one, const GPtrArray *offers, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();

    FOR_EACH (struct offer, offer, offers) {
        g_ptr_array_add(hosts, (void *)offer->host);
    }
    return one_list_all_vms(one, hosts, error);
}

static bool
any_is_pending(const GPtrArray *vms)
{
    FOR_EACH (struct vm, vm, vms) {
        if (vm->state == STATE_PENDING) {
            return true;
        }
    }
    return false;
}

/* Those of 'whole_vms' that wait (struct queued_vm).  A vNet that cannot be read costs its VM the
 * NICs, as in the scheduler, and is an error only for the VM 'vm_id'. */
static GPtrArray *
list_queue(struct site *site, const GPtrArray *whole_vms, int vm_id, GError **error)
{
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(queued_vm_free);

    FOR_EACH (struct vm, vm, whole_vms) {
        struct vm_needs needs = {.requests = vm->requests, .vm = vm, .no_tenant = NO_RECORDS};
        g_autoptr(GError) cause = NULL;

        if (vm->state != STATE_PENDING || (!vm->has_pci && !vm->job && !vm->job_size)) {
            continue;
        }
        if (!site_find_needs(site, vm, vm->requests, &needs, &cause) && vm->id == vm_id) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        g_ptr_array_add(vms, queued_vm_new(&needs));
    }
    return g_steal_pointer(&vms);
}

/* Serves the queue without placing anything.  Sets *message for the VM 'vm_id'. */
static bool
rehearse(struct site *site, const GPtrArray *offers, int vm_id, char **message, GError **error)
{
    g_autoptr(GPtrArray) cloud_vms = list_vms(site->placer->one, offers, error);

    if (!cloud_vms) {
        return false;
    }
    if (!any_is_pending(cloud_vms)) {
        return true;
    }

    g_autoptr(GPtrArray) whole_vms = one_read_vms(site->placer->one, error);

    if (!whole_vms) {
        return false;
    }

    g_autoptr(GPtrArray) vms = list_queue(site, whole_vms, vm_id, error);

    if (!vms) {
        return false;
    }

    g_autoptr(GPtrArray) entries = queue_gather(vms, whole_vms, offers);

    serve_queue(entries, cloud_vms, offers, site->placer->settings, clock_seconds(), NULL, NULL);
    FOR_EACH (struct queued_vm, queued, vms) {
        if (queued->needs.vm->id == vm_id) {
            if (!queued->message) {
                queued->message = find_unlisted(queued, offers);
            }
            *message = g_steal_pointer(&queued->message);
        }
    }
    return true;
}

bool
explain_keep_devices(struct site *site, const GPtrArray *offers, GError **error)
{
    g_autofree char *unused = NULL;

    return !site->placer->settings->placement || rehearse(site, offers, -1, &unused, error);
}

bool
explain_pending(const struct placer *placer, int vm_id, char **message, GError **error)
{
    *message = NULL;
    if (!placer->settings->placement) {
        return true;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(placer->one, error);

    if (!hosts) {
        return false;
    }

    g_autoptr(site_t) site = site_read(placer, error);

    if (!site || !site_review_hosts(site, hosts, error)) {
        return false;
    }

    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func(offer_free);

    site_try_fabrics(site, hosts);
    FOR_EACH (struct host, host, hosts) {
        if (!host->bare_metal) {
            g_ptr_array_add(offers, site_offer(site, host, -1));
        }
    }
    return rehearse(site, offers, vm_id, message, error);
}
