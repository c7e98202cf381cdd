#include "placement/guest_peers.h"

#include "util/each.h"
#include "util/text.h"

#define NO_ADDRESS                                                                                 \
    "this VM shares no network of its tenant with its job; give each VM an IP address on the vNet of the tenant, or a SuperNIC"

const struct wire *
guest_island_port(const struct guest *guest)
{
    FOR_EACH (struct request, request, guest->needs.requests) {
        const struct wire *wire = wiring_find(guest->host->wires, request->address);

        if (wire && !wire->problem && wire_role(wire)->tell_peers) {
            return wire;
        }
    }
    return NULL;
}

int
guest_job_size(const struct vm *vm)
{
    int size = 0;

    text_to_int(vm->job_size, 1, G_MAXINT, &size);
    return size;
}

bool
guest_has_job(const struct vm *vm)
{
    return vm->job && guest_job_size(vm);
}

bool
guests_share_job_name(const struct vm *a, const struct vm *b)
{
    return a->uid == b->uid && a->service_id == b->service_id && g_strcmp0(a->job, b->job) == 0 &&
           guest_job_size(a) == guest_job_size(b);
}

int
guest_run(const struct vm *vm)
{
    int run = -1;

    if (vm->context) {
        text_to_int(g_hash_table_lookup(vm->context, RUN_ATTRIBUTE), 0, G_MAXINT, &run);
    }
    return run;
}

static int
count_members(const GArray *guests, int run)
{
    int count = 0;

    FOR_EACH_VALUE (struct guest, guest, guests) {
        count += guest_run(guest->needs.vm) == run;
    }
    return count;
}

int
guests_find_vacancy(const GArray *others, int size)
{
    int best = -1;
    int fewest = size - 1;

    FOR_EACH_VALUE (struct guest, other, others) {
        int run = guest_run(other->needs.vm);
        int count = count_members(others, run);

        if (run >= 0 && (count < fewest || (count == fewest && run > best))) {
            best = run;
            fewest = count;
        }
    }
    return best;
}

int
guests_choose_run(const GArray *arrivals, guint count, const GArray *others)
{
    const struct vm *first = g_array_index(arrivals, struct guest, 0).needs.vm;
    bool is_whole = (int)count >= guest_job_size(first) && count > 1;
    int known = guest_run(first) >= 0 ? guest_run(first)
                                      : guests_find_vacancy(others, guest_job_size(first));
    int run = first->id;

    if (!is_whole && known >= 0) {
        return known;
    }
    while (count_members(others, run)) {
        run++;
    }
    return run;
}

/* Without a VLAN, a vNet that we have made does not lead off its host. */
static char *
address_on_vnet(const struct guest *guest)
{
    const struct tenant *tenant = guest->needs.tenant;

    if (tenant->vnet_origin == VNET_MADE && !tenant_vlan_tag(tenant)) {
        return NULL;
    }
    FOR_EACH_VALUE (struct vm_lease, lease, guest->needs.vm->leases) {
        if (lease->vnet_id == tenant->vnet_id) {
            return g_strdup(ip_format(lease->ip).text);
        }
    }
    return NULL;
}

/* A job's VMs have the same rails, so the first is the same for all. */
static char *
address_on_rail(const struct guest *guest)
{
    const struct wire *first = NULL;

    FOR_EACH (struct request, request, guest->needs.requests) {
        const struct wire *wire = wiring_find(guest->host->wires, request->address);

        if (wire && !wire->problem && wire_role(wire)->guest_address &&
            (!first || wire->address < first->address)) {
            first = wire;
        }
    }
    return first ? g_strdup(wire_role(first)->guest_address(first)) : NULL;
}

static bool
are_peers(const struct guest *a, const struct guest *b)
{
    const struct wire *x = guest_island_port(a);
    const struct wire *y = guest_island_port(b);

    return a->needs.tenant && b->needs.tenant && a->needs.tenant->id == b->needs.tenant->id &&
           wire_role(x) == wire_role(y) &&
           g_str_equal(wire_role(x)->island(x), wire_role(y)->island(y));
}

static int
compare_guests(const void *a, const void *b)
{
    return (*(struct guest *const *)a)->needs.vm->id - (*(struct guest *const *)b)->needs.vm->id;
}

typedef char *address_fn(const struct guest *);

static GPtrArray *
list_addresses(const GPtrArray *peers, address_fn *address_of)
{
    GPtrArray *addresses = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct guest, peer, peers) {
        char *address = address_of(peer);

        if (address) {
            g_ptr_array_add(addresses, address);
        }
    }
    return addresses;
}

void
guest_tell_peers(const struct guest *guest, int run, const GArray *members, GHashTable *context)
{
    const struct port_role *role = wire_role(guest_island_port(guest));
    g_autoptr(GPtrArray) peers = g_ptr_array_new();

    if (run < 0) {
        role->tell_peers(peers, NULL, context);
        return;
    }
    g_hash_table_insert(context, g_strdup(RUN_ATTRIBUTE), g_strdup_printf("%d", run));
    FOR_EACH_VALUE (struct guest, member, members) {
        if (are_peers(guest, member)) {
            g_ptr_array_add(peers, member);
        }
    }
    g_ptr_array_sort(peers, compare_guests);

    /* All must be on one network: the one that more of them are on. */
    g_autoptr(GPtrArray) on_vnet = list_addresses(peers, address_on_vnet);
    g_autoptr(GPtrArray) on_rail = list_addresses(peers, address_on_rail);
    bool uses_vnet = on_vnet->len >= on_rail->len;
    address_fn *address_of = uses_vnet ? address_on_vnet : address_on_rail;
    g_autofree char *own = guest->needs.tenant ? address_of(guest) : NULL;

    if (own) {
        role->tell_peers(uses_vnet ? on_vnet : on_rail, NULL, context);
    } else {
        role->tell_peers(NULL, NO_ADDRESS, context);
    }
}
