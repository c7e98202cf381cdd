/* The rack's GPUs and partitions, and what an administrator does to them. */
#include "fake/devices/nmxc_private.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_PARTITIONS 72
#define DEFAULT_NAME "Default Partition"

GMutex racks_mutex;
static GList *racks;

static void
partition_free(void *pointer)
{
    struct rack_partition *partition = pointer;

    g_free(partition->name);
    g_array_unref(partition->members);
    g_free(partition);
}

static void
make_tray(struct fake_nmxc *rack, int tray)
{
    guint64 first =
        0xc1a0000000000000 | (guint64)rack->number << 24 | (guint64)rack->trays_made << 8;

    rack->trays_made++;
    for (int i = 0; i < FAKE_NMXC_MODULES; i++) {
        rack->gpus[tray * FAKE_NMXC_MODULES + i] = (struct rack_gpu){first + i + 1, 1, false};
    }
}

struct fake_nmxc *
fake_nmxc_new(const char *name, int number, int trays)
{
    struct fake_nmxc *rack = g_new0(struct fake_nmxc, 1);

    rack->name = g_strdup(name);
    rack->uuid = g_strdup_printf("6f1c2a9e-0b3d-4e57-8a21-c94d7e50b3%02x", number);
    rack->chassis = g_strdup_printf("1820425190%03d", number);
    rack->number = number;
    rack->places = trays * FAKE_NMXC_MODULES;
    rack->gpus = g_new0(struct rack_gpu, rack->places);
    rack->partitions = g_ptr_array_new_with_free_func(partition_free);
    rack->certificate_ends = G_MAXINT64;
    for (int tray = 0; tray < trays; tray++) {
        make_tray(rack, tray);
    }
    fake_nmxc_factory_reset(rack, false);

    LOCK_RACKS();

    racks = g_list_append(racks, rack);
    grpc_http_use(&rack_gateway);
    return rack;
}

void
fake_nmxc_free(struct fake_nmxc *rack)
{
    LOCK_RACKS();

    racks = g_list_remove(racks, rack);
    g_ptr_array_unref(rack->partitions);
    g_free(rack->gpus);
    g_free(rack->name);
    g_free(rack->uuid);
    g_free(rack->chassis);
    g_free(rack);
}

struct fake_nmxc *
rack_at(const char *endpoint, int *tray)
{
    g_auto(GStrv) parts = text_capture("^(.*)-sw([1-3]):9370$", endpoint);

    for (const GList *at = racks; parts && at; at = at->next) {
        struct fake_nmxc *rack = at->data;

        if (g_str_equal(rack->name, parts[1])) {
            *tray = *parts[2] - '1';
            return rack;
        }
    }
    return NULL;
}

const char *
fake_nmxc_uuid(const struct fake_nmxc *rack)
{
    return rack->uuid;
}

const char *
fake_nmxc_chassis(const struct fake_nmxc *rack)
{
    return rack->chassis;
}

guint64
fake_nmxc_uid(struct fake_nmxc *rack, int tray, int module)
{
    LOCK_RACKS();
    int place = tray * FAKE_NMXC_MODULES + module - 1;

    g_assert(place >= 0 && place < rack->places);
    return rack->gpus[place].uid;
}

int
rack_place_of(const struct fake_nmxc *rack, guint64 uid)
{
    for (int place = 0; place < rack->places; place++) {
        if (rack->gpus[place].uid == uid) {
            return place;
        }
    }
    return -1;
}

struct rack_partition *
rack_partition(const struct fake_nmxc *rack, int id)
{
    FOR_EACH (struct rack_partition, partition, rack->partitions) {
        if (partition->id == id) {
            return partition;
        }
    }
    return NULL;
}

static guint64
member_for(const struct fake_nmxc *rack, const struct rack_partition *partition, int place)
{
    return partition->by_location ? (guint64)place : rack->gpus[place].uid;
}

static guint64 *
find_member(const struct fake_nmxc *rack, const struct rack_partition *partition, int place)
{
    FOR_EACH_VALUE (guint64, member, partition->members) {
        if (place >= 0 && *member == member_for(rack, partition, place)) {
            return member;
        }
    }
    return NULL;
}

struct rack_partition *
rack_holder(const struct fake_nmxc *rack, int place)
{
    FOR_EACH (struct rack_partition, partition, rack->partitions) {
        if (find_member(rack, partition, place)) {
            return partition;
        }
    }
    return NULL;
}

int
rack_free_groups(const struct fake_nmxc *rack)
{
    int groups = RACK_MULTICAST_GROUPS;

    FOR_EACH (struct rack_partition, partition, rack->partitions) {
        groups -= partition->multicast_limit;
    }
    return groups;
}

int
rack_check_new(const struct fake_nmxc *rack, guint64 id, const char *name, guint64 groups)
{
    guint room = rack->faults.max_partitions ? rack->faults.max_partitions : MAX_PARTITIONS;

    if (!id || id >= FAKE_NMXC_DEFAULT || strlen(name) > 255 || !g_str_is_ascii(name) ||
        g_str_equal(name, DEFAULT_NAME) || groups % 4 || groups > RACK_MULTICAST_GROUPS) {
        return 2;
    }
    if (rack_partition(rack, (int)id)) {
        return 18;
    }
    FOR_EACH (struct rack_partition, partition, rack->partitions) {
        if (*name && g_str_equal(partition->name, name)) {
            return 20;
        }
    }
    if (rack_partition(rack, FAKE_NMXC_DEFAULT)) {
        room++;
    }
    return (int)groups > rack_free_groups(rack) || rack->partitions->len >= room ? 15 : 1;
}

static int
compare_ids(const void *one, const void *other)
{
    return (*(struct rack_partition **)one)->id - (*(struct rack_partition **)other)->id;
}

struct rack_partition *
rack_add_partition(struct fake_nmxc *rack, int id, const char *name, int groups, bool by_location)
{
    struct rack_partition *partition = g_new0(struct rack_partition, 1);

    *partition = (struct rack_partition){id, g_strdup(name), by_location, groups,
                                         g_array_new(FALSE, FALSE, sizeof(guint64))};
    g_ptr_array_add(rack->partitions, partition);
    g_ptr_array_sort(rack->partitions, compare_ids);
    return partition;
}

void
rack_join(struct fake_nmxc *rack, struct rack_partition *partition, int place)
{
    guint64 member = member_for(rack, partition, place);

    g_array_append_val(partition->members, member);
}

int
fake_nmxc_partition_of(struct fake_nmxc *rack, guint64 uid)
{
    LOCK_RACKS();
    const struct rack_partition *partition = rack_holder(rack, rack_place_of(rack, uid));

    return partition ? partition->id : 0;
}

bool
fake_nmxc_can_talk(struct fake_nmxc *rack, guint64 one, guint64 other)
{
    LOCK_RACKS();
    const struct rack_partition *partition = rack_holder(rack, rack_place_of(rack, one));

    return partition && partition == rack_holder(rack, rack_place_of(rack, other));
}

const char *
fake_nmxc_partition_name(struct fake_nmxc *rack, int id)
{
    LOCK_RACKS();
    const struct rack_partition *partition = rack_partition(rack, id);

    return partition ? g_intern_string(partition->name) : NULL;
}

int
fake_nmxc_multicast_limit(struct fake_nmxc *rack, int id)
{
    LOCK_RACKS();
    const struct rack_partition *partition = rack_partition(rack, id);

    return partition ? partition->multicast_limit : -1;
}

const char *
fake_nmxc_partitions(struct fake_nmxc *rack)
{
    LOCK_RACKS();
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (struct rack_partition, partition, rack->partitions) {
        g_string_append_printf(text, "%s%d:", text->len ? "; " : "", partition->id);
        for (int place = 0; place < rack->places; place++) {
            if (find_member(rack, partition, place)) {
                g_string_append_printf(text, " %d.%d", place / FAKE_NMXC_MODULES,
                                       place % FAKE_NMXC_MODULES + 1);
            }
        }
    }
    return g_intern_string(text->str);
}

void
fake_nmxc_create(struct fake_nmxc *rack, int id, const char *name, int multicast_limit,
                 bool by_location)
{
    LOCK_RACKS();
    int code = rack_check_new(rack, id, name, multicast_limit);

    if (code != 1) {
        g_error("NMX-C refuses partition %d with code %d", id, code);
    }
    rack_add_partition(rack, id, name, multicast_limit, by_location);
}

void
fake_nmxc_delete(struct fake_nmxc *rack, int id)
{
    LOCK_RACKS();

    g_ptr_array_remove(rack->partitions, rack_partition(rack, id));
}

static void
move(struct fake_nmxc *rack, int place, struct rack_partition *to)
{
    for (struct rack_partition *from; (from = rack_holder(rack, place));) {
        g_array_remove_index(from->members, find_member(rack, from, place) -
                                                (guint64 *)(void *)from->members->data);
    }
    if (to) {
        rack_join(rack, to, place);
    }
}

void
fake_nmxc_move(struct fake_nmxc *rack, guint64 uid, int id)
{
    LOCK_RACKS();
    int place = rack_place_of(rack, uid);

    g_assert(place >= 0);
    if (!id || rack_partition(rack, id)) {
        move(rack, place, rack_partition(rack, id));
    }
}

void
fake_nmxc_factory_reset(struct fake_nmxc *rack, bool default_by_location)
{
    LOCK_RACKS();

    rack->generation++;
    g_ptr_array_set_size(rack->partitions, 0);

    struct rack_partition *all = rack_add_partition(rack, FAKE_NMXC_DEFAULT, DEFAULT_NAME,
                                                    RACK_MULTICAST_GROUPS, default_by_location);

    for (int place = 0; place < rack->places; place++) {
        rack_join(rack, all, place);
    }
}

void
fake_nmxc_move_leader(struct fake_nmxc *rack, int leader)
{
    LOCK_RACKS();

    g_assert(leader >= 0 && leader < FAKE_NMXC_SWITCHES);
    rack->leader = leader;
    rack->generation++;
}

void
fake_nmxc_drop_connections(struct fake_nmxc *rack)
{
    LOCK_RACKS();

    rack->generation++;
}

void
fake_nmxc_set_health(struct fake_nmxc *rack, guint64 uid, int health)
{
    LOCK_RACKS();
    int place = rack_place_of(rack, uid);

    g_assert(place >= 0);
    rack->gpus[place].health = health;
}

void
fake_nmxc_replace_tray(struct fake_nmxc *rack, int tray)
{
    LOCK_RACKS();

    make_tray(rack, tray);
}

void
fake_nmxc_swap_trays(struct fake_nmxc *rack, int one, int other)
{
    LOCK_RACKS();

    for (int i = 0; i < FAKE_NMXC_MODULES; i++) {
        int places[] = {one * FAKE_NMXC_MODULES + i, other * FAKE_NMXC_MODULES + i};
        struct rack_gpu gpu = rack->gpus[places[0]];

        rack->gpus[places[0]] = rack->gpus[places[1]];
        rack->gpus[places[1]] = gpu;

        /* No GPU is in two, so one that comes to a place in a partition by location keeps only one.
         */
        move(rack, places[0], rack_holder(rack, places[0]));
        move(rack, places[1], rack_holder(rack, places[1]));
    }
}

void
fake_nmxc_pull_tray(struct fake_nmxc *rack, int tray, bool out)
{
    LOCK_RACKS();

    for (int i = 0; i < FAKE_NMXC_MODULES; i++) {
        rack->gpus[tray * FAKE_NMXC_MODULES + i].is_out = out;
    }
}

struct fake_nmxc_counts
fake_nmxc_counts(struct fake_nmxc *rack)
{
    LOCK_RACKS();

    return rack->counts;
}

void
fake_nmxc_set_faults(struct fake_nmxc *rack, struct fake_nmxc_faults faults)
{
    LOCK_RACKS();

    rack->faults = faults;
    rack->counts_before_faults = rack->counts;
    if (faults.down) {
        rack->generation++;
    }
}

void
fake_nmxc_before_call(struct fake_nmxc *rack, fake_nmxc_callback *callback, void *data)
{
    LOCK_RACKS();

    rack->before_call = callback;
    rack->data = data;
}
