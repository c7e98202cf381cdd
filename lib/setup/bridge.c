/* Keeping the bridge of a B200 or B300 out of oned's list.  It has the ids of an InfiniBand
 * adapter, so only a list of all the other addresses can. */
#include "one/hosts.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/text.h"

#define ITEM "pci-addresses"
#define NO_LIST "none"

/* One that a VM holds is the Service VM's, which OpenNebula must go on finding. */
static bool
is_free_bridge(const struct host *host, const struct host_device *device)
{
    return device->vm_id < 0 && host_has_bridge_at(host, device->address);
}

static bool
offers_bridge(const struct host *host)
{
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (is_free_bridge(host, device)) {
            return true;
        }
    }
    return false;
}

static void
add_address(GPtrArray *addresses, const char *address)
{
    if (!g_ptr_array_find_with_equal_func(addresses, address, g_str_equal, NULL)) {
        g_ptr_array_add(addresses, g_strdup(address));
    }
}

/* oned compares texts, and lspci leaves the domain out on a machine that has only one. */
static void
add_wired(GPtrArray *addresses, const struct host *host)
{
    bool spells_domain = addresses->len && text_matches(".*:.*:.*", addresses->pdata[0]);

    FOR_EACH (struct wire, wire, host->wires) {
        struct pci_text address = pci_format(wire->address);

        if (!wire_role(wire)->is_trunk && !host_has_bridge_at(host, wire->address)) {
            add_address(addresses, spells_domain ? address.text : strchr(address.text, ':') + 1);
        }
    }
}

/* An earlier list keeps a device that is missing today.  Only a list that is wholly ours grows. */
static char *
list_without_bridge(const struct host *host)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) earlier = text_split_list(host->short_addresses ? host->short_addresses : "");
    pci_address_t address = 0;

    for (char **word = earlier; *word; word++) {
        if (pci_parse(*word, &address) && !host_has_bridge_at(host, address)) {
            add_address(addresses, *word);
        }
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (!is_free_bridge(host, device) && host_allows_device(host, NULL, device)) {
            add_address(addresses, device->short_address);
        }
    }
    if (!host->short_addresses || g_strcmp0(host->former_addresses, NO_LIST) == 0) {
        add_wired(addresses, host);
    }
    g_ptr_array_add(addresses, NULL);
    return g_strjoinv(",", (char **)addresses->pdata);
}

static void
set_list(struct run *run, const struct host *host, const char *list, const char *former)
{
    g_autofree char *diff =
        g_strdup_printf("-PCI_SHORT_ADDRESS=\"%s\"\n+PCI_SHORT_ADDRESS=\"%s\"\n",
                        host->short_addresses ? host->short_addresses : "", list);
    const char *what =
        "the host's PCI_SHORT_ADDRESS, which keeps the NVSwitches' bridge from tenants";
    g_autoptr(GError) error = NULL;

    if (item_may_change(run, host->name, ITEM, what, diff)) {
        one_set_host_attributes(run->request->one, host->id,
                                (const char *[]){"PCI_SHORT_ADDRESS", list,
                                                 "ONEFABRIC_FORMER_PCI_SHORT_ADDRESS", former,
                                                 NULL},
                                &error);
        item_changed(run, host->name, ITEM, what, diff, error);
    }
}

static void
hide_bridge(struct run *run, const struct host *host)
{
    g_autofree char *list = list_without_bridge(host);
    const char *former = host->short_addresses ? host->short_addresses : NO_LIST;

    if (!*list) {
        item_add(run, host->name, ITEM, "failed", NULL,
                 "OpenNebula lists its NVSwitches' bridge and no GPU; check its PCI_FILTER");
    } else if (g_strcmp0(list, host->short_addresses) != 0) {
        set_list(run, host, list, host->former_addresses ? host->former_addresses : former);
    } else if (offers_bridge(host)) {
        item_add(run, host->name, ITEM, item_needs_operator(run), NULL,
                 "OpenNebula still offers its NVSwitches' bridge; wait for its next monitoring");
    }
}

void
oned_hide_bridges(struct run *run)
{
    FOR_EACH (struct host, host, run->request->hosts) {
        const char *former = host->former_addresses;
        bool has_our_list = former && host->short_addresses;

        if (run->request->undo ? !former : !has_our_list && !offers_bridge(host)) {
            continue;
        }
        if (host_is_narrowed(host)) {
            item_add(
                run, host->name, ITEM, run->request->check ? "note" : "todo", NULL,
                "the scheduler is placing a VM there, so its PCI_SHORT_ADDRESS is left alone; repeat this in a minute");
        } else if (run->request->undo) {
            set_list(run, host, g_str_equal(former, NO_LIST) ? "" : former, "");
        } else {
            hide_bridge(run, host);
        }
    }
}
