#include "planes/nvl72/nmxc_state.h"

#include <lib/planes/nvl72/nmxc.pb-c.h>

#include "planes/nvl72/grpc.h"
#include "util/each.h"
#include "util/text.h"

#define KIND_BY_LOCATION 1

/* Of GPUs, of partitions, and of all their members together. */
#define MAX_ENTRIES 4096

static void
gpu_free(void *pointer)
{
    struct nmxc_gpu *gpu = pointer;

    g_free(gpu->chassis_serial);
    g_free(gpu);
}

static void
partition_free(void *pointer)
{
    struct nmxc_partition *partition = pointer;

    g_free(partition->name);
    g_array_unref(partition->uids);
    g_free(partition);
}

void
nmxc_state_free(struct nmxc_state *state)
{
    if (!state) {
        return;
    }
    g_ptr_array_unref(state->gpus);
    g_ptr_array_unref(state->partitions);
    g_free(state->trouble);
    g_free(state);
}

const struct nmxc_gpu *
nmxc_find_gpu(const struct nmxc_state *state, guint64 uid)
{
    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        if (gpu->uid == uid) {
            return gpu;
        }
    }
    return NULL;
}

const struct nmxc_partition *
nmxc_find_partition(const struct nmxc_state *state, int id)
{
    FOR_EACH (struct nmxc_partition, partition, state->partitions) {
        if (partition->id == id) {
            return partition;
        }
    }
    return NULL;
}

const struct nmxc_partition *
nmxc_partition_of(const struct nmxc_state *state, guint64 uid)
{
    FOR_EACH (struct nmxc_partition, partition, state->partitions) {
        FOR_EACH_VALUE (guint64, member, partition->uids) {
            if (*member == uid) {
                return partition;
            }
        }
    }
    return NULL;
}

static int
to_int(guint32 number)
{
    return (int)MIN(number, G_MAXINT);
}

static struct nmxc_location
location_of(const Nmxc__Slot *slot, guint32 module)
{
    if (!slot) {
        return (struct nmxc_location){.module_id = module};
    }
    return (struct nmxc_location){slot->chassis, slot->slot, slot->host, module};
}

static bool
take_gpus(struct nmxc_state *state, const Nmxc__GpuList *list, GError **error)
{
    if (list->n_gpus > MAX_ENTRIES) {
        return fail(error, ERROR_UNKNOWN, "it lists more than %d GPUs", MAX_ENTRIES);
    }
    for (size_t i = 0; i < list->n_gpus; i++) {
        const Nmxc__Gpu *listed = list->gpus[i];

        /* An empty slot. */
        if (!listed->uid) {
            continue;
        }
        if (nmxc_find_gpu(state, listed->uid)) {
            return fail(error, ERROR_UNKNOWN, "it lists GPU 0x%016" G_GINT64_MODIFIER "x twice",
                        listed->uid);
        }

        struct nmxc_gpu *gpu = g_new0(struct nmxc_gpu, 1);

        gpu->uid = listed->uid;
        gpu->chassis_serial = text_one_line(listed->tray ? listed->tray->chassis_serial : "");
        gpu->tray_index = listed->tray ? listed->tray->index : 0;
        gpu->location = location_of(listed->tray ? listed->tray->slot : NULL, listed->module);
        gpu->health = listed->health;
        gpu->partition_id = listed->partition ? to_int(listed->partition->number) : 0;
        g_ptr_array_add(state->gpus, gpu);
    }
    return true;
}

static bool
add_member(struct nmxc_state *state, struct nmxc_partition *partition, guint64 uid, GError **error)
{
    const struct nmxc_partition *other = nmxc_partition_of(state, uid);

    if (other && other != partition) {
        return fail(error, ERROR_UNKNOWN,
                    "it lists GPU 0x%016" G_GINT64_MODIFIER "x in partitions %d and %d", uid,
                    other->id, partition->id);
    }
    if (uid && !other) {
        g_array_append_val(partition->uids, uid);
    }
    return true;
}

static bool
add_place(struct nmxc_state *state, struct nmxc_partition *partition, const Nmxc__Place *place,
          GError **error)
{
    struct nmxc_location wanted = location_of(place->slot, place->module);

    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        const struct nmxc_location *at = &gpu->location;

        if (at->chassis_id == wanted.chassis_id && at->slot_id == wanted.slot_id &&
            at->host_id == wanted.host_id && at->module_id == wanted.module_id &&
            !add_member(state, partition, gpu->uid, error)) {
            return false;
        }
    }
    return true;
}

/* It may name them both ways.  After a tray was replaced, only the partition's own way is true. */
static bool
take_members(struct nmxc_state *state, struct nmxc_partition *partition,
             const Nmxc__Partition *listed, GError **error)
{
    bool by_place = listed->n_places && (partition->by_location || !listed->n_uids);
    size_t count = by_place ? listed->n_places : listed->n_uids;

    if (listed->size > count) {
        return fail(error, ERROR_UNKNOWN, "it names only %zu of the %u GPUs of partition %d", count,
                    listed->size, partition->id);
    }
    for (size_t i = 0; i < count; i++) {
        if (by_place ? !add_place(state, partition, listed->places[i], error)
                     : !add_member(state, partition, listed->uids[i], error)) {
            return false;
        }
    }
    return true;
}

static bool
take_partitions(struct nmxc_state *state, const Nmxc__PartitionList *list, GError **error)
{
    size_t members = 0;

    for (size_t i = 0; i < list->n_partitions; i++) {
        const Nmxc__Partition *listed = list->partitions[i];
        int id = listed->id ? to_int(listed->id->number) : 0;

        members += MAX(listed->n_places, listed->n_uids);
        if (i == MAX_ENTRIES || members > MAX_ENTRIES) {
            return fail(error, ERROR_UNKNOWN, "it lists more than %d partitions or members",
                        MAX_ENTRIES);
        }
        if (!id || nmxc_find_partition(state, id)) {
            return fail(error, ERROR_UNKNOWN, "it lists a partition without an id of its own");
        }

        struct nmxc_partition *partition = g_new0(struct nmxc_partition, 1);

        partition->id = id;
        partition->name = g_utf8_make_valid(listed->name, -1);
        partition->by_location = listed->kind == KIND_BY_LOCATION;
        partition->health = listed->health;
        partition->multicast_limit = listed->limits ? to_int(listed->limits->multicast_groups) : 0;
        partition->multicast_used = to_int(listed->multicast_used);
        partition->uids = g_array_new(FALSE, FALSE, sizeof(guint64));
        g_ptr_array_add(state->partitions, partition);
        if (!take_members(state, partition, listed, error)) {
            return false;
        }
    }
    return true;
}

struct nmxc_state *
nmxc_state_parse(GBytes *gpus, GBytes *partitions, GError **error)
{
    g_autoptr(nmxc_state_t) state = g_new0(struct nmxc_state, 1);
    g_autoptr(protobuf_t) gpu_list = protobuf_unpack(&nmxc__gpu_list__descriptor, gpus, error);

    state->gpus = g_ptr_array_new_with_free_func(gpu_free);
    state->partitions = g_ptr_array_new_with_free_func(partition_free);
    if (!gpu_list || !take_gpus(state, (Nmxc__GpuList *)gpu_list, error)) {
        return NULL;
    }

    g_autoptr(protobuf_t) partition_list =
        protobuf_unpack(&nmxc__partition_list__descriptor, partitions, error);

    if (!partition_list || !take_partitions(state, (Nmxc__PartitionList *)partition_list, error)) {
        return NULL;
    }
    return g_steal_pointer(&state);
}
