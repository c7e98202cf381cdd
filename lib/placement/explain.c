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

/* Serves the queue without placing anything.  Sets *message for the VM 'vm_id'. */
static bool
rehearse(struct site *site, const GPtrArray *offers, int vm_id, char **message, GError **error)
{
    g_autoptr(GPtrArray) cloud_vms = one_read_vms(site->placer->one, error);
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(queued_vm_free);

    if (!cloud_vms) {
        return false;
    }
    FOR_EACH (struct vm, vm, cloud_vms) {
        struct vm_needs needs;

        if (vm->state != STATE_PENDING || (!vm->has_pci && !vm->job && !vm->job_size)) {
            continue;
        }
        if (!site_find_needs(site, vm, vm->requests, &needs, error)) {
            return false;
        }
        g_ptr_array_add(vms, queued_vm_new(&needs));
    }

    g_autoptr(GPtrArray) entries = queue_gather(vms, cloud_vms, offers);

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
            g_ptr_array_add(offers, offer_new(host, &site->terms, -1));
        }
    }
    return rehearse(site, offers, vm_id, message, error);
}
