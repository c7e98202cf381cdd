/* NMX-C's methods after Hello.  The bare numbers are its fields and its return codes. */
#include "fake/devices/nmxc_private.h"
#include "fake/devices/nmxc_wire.h"
#include "util/each.h"

#define FIRST_SLOT 10

static GString *
id_message(int id)
{
    GString *out = g_string_new(NULL);

    proto_put_number(out, 1, id);
    return out;
}

static guint64
read_id(const GArray *request, int number)
{
    g_autoptr(GArray) id = proto_inner(request, number);

    return proto_number(id, 1);
}

static GString *
location_message(int place)
{
    GString *out = g_string_new(NULL);

    proto_put_number(out, 1, 1);
    proto_put_number(out, 2, FIRST_SLOT + place / FAKE_NMXC_MODULES);
    proto_put_number(out, 3, 1);
    return out;
}

/* Of a GpuLocation; -1 if the rack has no such place. */
static int
read_place(const struct fake_nmxc *rack, const struct proto_field *field)
{
    g_autoptr(GArray) gpu = proto_read_inner(field);
    g_autoptr(GArray) location = proto_inner(gpu, 1);
    guint64 tray = proto_number(location, 2) - FIRST_SLOT;
    guint64 module = proto_number(gpu, 2) - 1;

    if (proto_number(location, 1) != 1 || proto_number(location, 3) != 1 ||
        tray >= (guint64)rack->places / FAKE_NMXC_MODULES || module >= FAKE_NMXC_MODULES) {
        return -1;
    }
    return (int)(tray * FAKE_NMXC_MODULES + module);
}

static int
list_gpus(struct fake_nmxc *rack, const GArray *request, GString *out)
{
    if (proto_number(request, 2) != 1) {
        return 2;
    }
    for (int place = 0; place < rack->places; place++) {
        if (rack->gpus[place].is_out) {
            continue;
        }

        const struct rack_partition *partition = rack_holder(rack, place);
        GString *gpu = g_string_new(NULL);
        GString *tray = g_string_new(NULL);

        proto_put_text(tray, 2, rack->chassis);
        proto_put_number(tray, 4, place / FAKE_NMXC_MODULES);
        proto_put_inner(tray, 6, location_message(place));
        proto_put_inner(gpu, 1, tray);
        proto_put_number(gpu, 2, place % FAKE_NMXC_MODULES + 1);
        proto_put_number(gpu, 3, rack->gpus[place].uid);
        proto_put_number(gpu, 4, rack->gpus[place].health);
        if (partition) {
            proto_put_inner(gpu, 5, id_message(partition->id));
        }
        proto_put_inner(out, 3, gpu);
    }
    return 1;
}

static GString *
partition_message(const struct rack_partition *partition)
{
    GString *out = g_string_new(NULL);
    GString *uids = g_string_new(NULL);
    GString *attributes = g_string_new(NULL);

    proto_put_inner(out, 1, id_message(partition->id));
    proto_put_text(out, 2, partition->name);
    proto_put_number(out, 3, partition->members->len);
    FOR_EACH_VALUE (guint64, member, partition->members) {
        if (partition->by_location) {
            GString *gpu = g_string_new(NULL);

            proto_put_inner(gpu, 1, location_message((int)*member));
            proto_put_number(gpu, 2, *member % FAKE_NMXC_MODULES + 1);
            proto_put_inner(out, 4, gpu);
        } else {
            proto_put_varint(uids, *member);
        }
    }
    proto_put_inner(out, 5, uids);
    proto_put_number(out, 6, 1);
    proto_put_number(out, 7, partition->by_location ? 1 : 2);
    proto_put_number(attributes, 1, 2);
    proto_put_number(attributes, 3, partition->multicast_limit);
    proto_put_inner(out, 9, attributes);
    return out;
}

static int
list_partitions(struct fake_nmxc *rack, const GArray *request, GString *out)
{
    if (proto_find(request, 2) || proto_find(request, 3)) {
        g_error("the fake NMX-C lists only all partitions");
    }
    FOR_EACH (struct rack_partition, partition, rack->partitions) {
        proto_put_inner(out, 3, partition_message(partition));
    }
    return 1;
}

/* Appends a GPU's place, if it may join a partition. */
static int
check_joining(const struct fake_nmxc *rack, int place, GArray *places)
{
    if (place < 0 || rack->gpus[place].is_out) {
        return 12;
    }
    if (rack_holder(rack, place) || ints_have(places, place)) {
        return 13;
    }
    g_array_append_val(places, place);
    return 1;
}

static int
create(struct fake_nmxc *rack, const GArray *request, GString *out)
{
    g_autofree char *name = proto_text(request, 2);
    g_autoptr(GArray) attributes = proto_inner(request, 4);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    guint64 id = proto_find(request, 6) ? read_id(request, 6) : 1;
    guint by_location = 0;

    while (!proto_find(request, 6) && rack_partition(rack, (int)id)) {
        id++;
    }

    int code = rack_check_new(rack, id, name, proto_number(attributes, 3));

    FOR_EACH_VALUE (struct proto_field, field, request) {
        if (field->number == 3 && code == 1) {
            g_autoptr(GArray) gpu = proto_read_inner(field);
            const struct proto_field *location = proto_find(gpu, 1);

            by_location += location != NULL;
            code = check_joining(rack,
                                 location ? read_place(rack, location)
                                          : rack_place_of(rack, proto_number(gpu, 2)),
                                 places);
        }
    }
    if (code != 1) {
        return code;
    }
    if (by_location && by_location != places->len) {
        return 2;
    }

    struct rack_partition *partition =
        rack_add_partition(rack, (int)id, name, (int)proto_number(attributes, 3), by_location > 0);

    FOR_EACH_VALUE (int, place, places) {
        rack_join(rack, partition, *place);
    }
    proto_put_inner(out, 3, id_message(partition->id));
    return 1;
}

static int
delete_partition(struct fake_nmxc *rack, const GArray *request, GString *out)
{
    int id = (int)read_id(request, 2);

    if (!g_ptr_array_remove(rack->partitions, rack_partition(rack, id))) {
        return id ? 19 : 2;
    }
    proto_put_inner(out, 3, id_message(id));
    return 1;
}

/* The request's GPUs as the partition's members would be, or NULL if it names them the other way.
 */
static GArray *
read_members(const struct fake_nmxc *rack, const struct rack_partition *partition,
             const GArray *request)
{
    if (proto_find(request, partition->by_location ? 4 : 3)) {
        return NULL;
    }

    GArray *members = proto_numbers(request, 4);

    FOR_EACH_VALUE (struct proto_field, field, request) {
        if (field->number == 3) {
            guint64 place = read_place(rack, field);

            g_array_append_val(members, place);
        }
    }
    return members;
}

static int
add_members(struct fake_nmxc *rack, struct rack_partition *partition, const GArray *members)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));

    FOR_EACH_VALUE (guint64, member, members) {
        int place = partition->by_location ? (int)*member : rack_place_of(rack, *member);
        int code = check_joining(rack, place, places);

        if (code != 1) {
            return code;
        }
    }
    FOR_EACH_VALUE (int, place, places) {
        rack_join(rack, partition, *place);
    }
    return 1;
}

static int
remove_members(struct fake_nmxc *rack G_GNUC_UNUSED, struct rack_partition *partition,
               const GArray *members)
{
    g_autoptr(GArray) kept = g_array_copy(partition->members);

    FOR_EACH_VALUE (guint64, member, members) {
        guint at = 0;

        while (at < kept->len && g_array_index(kept, guint64, at) != *member) {
            at++;
        }
        if (at == kept->len) {
            return 14;
        }
        g_array_remove_index(kept, at);
    }
    g_array_unref(partition->members);
    partition->members = g_steal_pointer(&kept);
    return 1;
}

static int
change(struct fake_nmxc *rack, const GArray *request, GString *out,
       int (*apply)(struct fake_nmxc *, struct rack_partition *, const GArray *))
{
    struct rack_partition *partition = rack_partition(rack, (int)read_id(request, 2));

    if (!proto_number(request, 7)) {
        g_error("without 'reroute', the switches would keep their routes");
    }
    if (!partition) {
        return 19;
    }

    g_autoptr(GArray) members = read_members(rack, partition, request);

    proto_put_inner(out, 3, id_message(partition->id));
    return members && members->len ? apply(rack, partition, members) : 2;
}

static int
add_gpus(struct fake_nmxc *rack, const GArray *request, GString *out)
{
    return change(rack, request, out, add_members);
}

static int
remove_gpus(struct fake_nmxc *rack, const GArray *request, GString *out)
{
    return change(rack, request, out, remove_members);
}

static const struct {
    const char *name;
    int gateway_field;
    int (*serve)(struct fake_nmxc *, const GArray *request, GString *out);
} methods[] = {
    {"GetDomainStateInfo", 2, NULL},
    {"GetGpuInfoList", 6, list_gpus},
    {"GetPartitionInfoList", 4, list_partitions},
    {"CreatePartition", 7, create},
    {"DeletePartition", 3, delete_partition},
    {"AddGpusToPartition", 5, add_gpus},
    {"RemoveGpusFromPartition", 5, remove_gpus},
};

int
rack_serve(struct fake_nmxc *rack, const char *method, const GArray *request, const char *gateway,
           bool is_leader, GString *out)
{
    int state = rack->faults.control_plane ? rack->faults.control_plane : 3;

    if (!is_leader) {
        state = 2;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (!g_str_equal(methods[i].name, method)) {
            continue;
        }

        g_autofree char *claimed = proto_text(request, methods[i].gateway_field);

        if (!g_str_equal(claimed, gateway)) {
            return 10;
        }
        if (methods[i].serve) {
            return state == 3 || state == 7 ? methods[i].serve(rack, request, out) : 23;
        }
        proto_put_number(out, 3, state);
        proto_put_number(out, 4, rack_free_groups(rack));
        proto_put_number(out, 6, MAX(rack->faults.controller_health, 1));
        return 1;
    }
    g_error("NMX-C has no method %s", method);
}
