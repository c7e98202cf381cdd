#include "placement/islands.h"

#include "util/each.h"

GPtrArray *
islands_list(const GPtrArray *offers)
{
    GPtrArray *islands = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct offer, offer, offers) {
        if (!offer->island) {
            continue;
        }

        GPtrArray *island = g_hash_table_lookup(by_name, GUINT_TO_POINTER(offer->island));

        if (!island) {
            island = g_ptr_array_new();
            g_hash_table_insert(by_name, GUINT_TO_POINTER(offer->island), island);
            g_ptr_array_add(islands, island);
        }
        g_ptr_array_add(island, offer);
    }
    return islands;
}

void
islands_note_holders(const GPtrArray *offers, const GPtrArray *vms)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct vm, vm, vms) {
        g_hash_table_insert(by_id, GINT_TO_POINTER(vm->id), vm);
    }
    FOR_EACH (struct offer, offer, offers) {
        if (!offer->island) {
            continue;
        }
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            const struct vm *vm = g_hash_table_lookup(by_id, GINT_TO_POINTER(slot->device->vm_id));

            if (vm) {
                slot->holder_uid = vm->uid;
                slot->holder_gid = vm->gid;
            }
        }
    }
}

bool
islands_are_asked_for(const GPtrArray *offers, const struct vm_needs *needs)
{
    FOR_EACH (struct offer, offer, offers) {
        if (offer->island && choice_count_gpus(offer, needs)) {
            return true;
        }
    }
    return false;
}

static int
count_gpus(const struct choice *choice)
{
    int count = 0;

    for (guint i = 0; i < choice->count; i++) {
        count += choice->slots[i]->kind == SLOT_GPU;
    }
    return count;
}

GQuark
choice_island(const struct choice *choice)
{
    return choice->offer && count_gpus(choice) ? choice->offer->island : 0;
}

/* oned's list of VMs has their owners, but not the vNets that select among an owner's tenants. */
static bool
is_own(const struct vm_needs *needs, const struct slot *slot)
{
    if (slot->holder_uid < 0) {
        return false;
    }
    if (needs->tenant) {
        return tenant_has_owner(needs->tenant, slot->holder_uid, slot->holder_gid);
    }
    return needs->vm && needs->vm->uid == slot->holder_uid;
}

static void
add_tray(struct standing *standing, const struct offer *offer, const struct vm_needs *needs)
{
    bool serves = !offer->stands_back && !offer->trouble && !offer->gpu_trouble;

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (slot->gpu && slot->taken) {
            standing->own += is_own(needs, slot);
        } else if (slot->gpu) {
            standing->free += serves && choice_allows(needs, slot);
        }
    }
}

GHashTable *
standings_new(const GPtrArray *offers, const struct vm_needs *needs)
{
    GHashTable *standings = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    FOR_EACH (struct offer, offer, offers) {
        if (!offer->island) {
            continue;
        }

        struct standing *standing = g_hash_table_lookup(standings, GUINT_TO_POINTER(offer->island));

        if (!standing) {
            standing = g_new0(struct standing, 1);
            g_hash_table_insert(standings, GUINT_TO_POINTER(offer->island), standing);
        }
        add_tray(standing, offer, needs);
    }
    return standings;
}

struct standing
standings_find(GHashTable *standings, GQuark island)
{
    const struct standing *standing = g_hash_table_lookup(standings, GUINT_TO_POINTER(island));

    return standing ? *standing : (struct standing){0};
}

void
standings_rate(GHashTable *standings, const struct vm_needs *needs, struct choice *choice)
{
    GQuark island = choice_island(choice);

    if (island) {
        choice->standing = standings_find(standings, island);
        choice->standing.shortfall =
            MAX(count_gpus(choice) + needs->gpus_to_follow - choice->standing.free, 0);
    }
}
