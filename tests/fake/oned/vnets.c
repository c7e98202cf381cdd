/* vNets: their ranges, leases and reservations. */
#include "fake/oned/internal.h"
#include "util/clock.h"

#define VNET_STATE_READY 1
#define FREEING_MICROSECONDS 10000

/* A range's value comes before the vNet's, and both before the NIC's. */
static const char *const imposed[] = {"VN_MAD", "PHYDEV", "BRIDGE", "VLAN_ID", NULL};
/* The NIC's own value comes first. */
static const char *const inherited[] = {"VLAN_TAGGED_ID", "CVLANS", "IP_LINK_CONF", "DNS", NULL};
/* A change of these reaches the NICs that exist. */
static const char *const updated[] = {"PHYDEV", "VLAN_ID", "VLAN_TAGGED_ID", "CVLANS", NULL};

guint64
fake_mac_number(const char *text)
{
    guint64 number = 0;

    for (; *text; text++) {
        if (g_ascii_isxdigit(*text)) {
            number = number << 4 | (guint)g_ascii_xdigit_value(*text);
        }
    }
    return number;
}

char *
fake_mac_text(guint64 number)
{
    GString *text = g_string_new(NULL);

    for (int shift = 40; shift >= 0; shift -= 8) {
        g_string_append_printf(text, shift ? "%02x:" : "%02x", (guint)(number >> shift & 0xff));
    }
    return g_string_free(text, FALSE);
}

static bool
is_free(const struct fake_vnet *vnet, guint64 first, int size)
{
    FOR_EACH_VALUE (struct fake_lease, lease, vnet->leases) {
        if (lease->mac >= first && lease->mac < first + (guint)size) {
            return false;
        }
    }
    return true;
}

/* The range that has 'size' free addresses in a row, at the MAC and AR_ID of 'wanted' if it has
 * them. */
static const fake_template_t *
find_free(const struct fake_vnet *vnet, const fake_template_t *wanted, int size, guint64 *first)
{
    const char *mac = fake_get(wanted, "MAC");
    const char *range_id = fake_get(wanted, "AR_ID");

    FAKE_FOR_EACH_VECTOR (range, vnet->ranges, "AR") {
        guint64 start = fake_mac_number(fake_get(range, "MAC"));
        guint64 end = start + (guint)fake_get_int(range, "SIZE", 0);

        if (range_id && !fake_has(range, "AR_ID", range_id)) {
            continue;
        }
        for (*first = start; *first + (guint)size <= end; ++*first) {
            if ((!mac || fake_mac_number(mac) == *first) && is_free(vnet, *first, size)) {
                return range;
            }
        }
    }
    return NULL;
}

static void
add_lease(struct fake_vnet *vnet, struct fake_lease lease)
{
    guint before = 0;

    FOR_EACH_VALUE (struct fake_lease, other, vnet->leases) {
        before += other->mac < lease.mac;
    }
    g_array_insert_val(vnet->leases, before, lease);
}

static void
remove_leases(enum fake_kind kind, int holder, const char *mac)
{
    FOR_EACH (struct fake_vnet, vnet, fake_oned.pools[FAKE_VNET]) {
        for (guint i = vnet->leases->len; i > 0; i--) {
            const struct fake_lease *lease = &g_array_index(vnet->leases, struct fake_lease, i - 1);

            if (lease->kind == kind && lease->holder == holder &&
                (!mac || lease->mac == fake_mac_number(mac))) {
                g_array_remove_index(vnet->leases, i - 1);
            }
        }
    }
}

void
fake_vnets_release(int vm_id, const char *mac)
{
    remove_leases(FAKE_VM, vm_id, mac);
}

static fake_template_t *
add_range(struct fake_vnet *vnet, const fake_template_t *given)
{
    guint index = vnet->ranges->len;
    fake_template_t *range = fake_add_vector(vnet->ranges, "AR", given);
    g_autofree char *mac =
        fake_mac_text(RULE_BIT(41) | (guint64)(vnet->base.id + 1) << 24 | (guint64)index << 16);

    if (!fake_get(range, "MAC")) {
        fake_set(range, "MAC", mac);
    }
    fake_set_int(range, "AR_ID", (int)index);
    return range;
}

static struct fake_vnet *
add_vnet(struct fake_call *call, const struct fake_user *owner, const char *name,
         const fake_template_t *given)
{
    if (!fake_check_name(call, FAKE_VNET, name, owner->base.id)) {
        return NULL;
    }

    struct fake_vnet *vnet = fake_object_new(FAKE_VNET, name, owner, NULL);
    fake_template_t *template = vnet->base.template;
    const char *tag = fake_get(given, "VLAN_ID");

    vnet->parent_id = -1;
    vnet->state = VNET_STATE_READY;
    vnet->mode = 0600;
    vnet->ranges = fake_template_new();
    vnet->leases = g_array_new(FALSE, FALSE, sizeof(struct fake_lease));
    FAKE_FOR_EACH_VECTOR (range, given, "AR") {
        add_range(vnet, range);
    }
    fake_template_merge(template, given);
    fake_set(template, "AR", NULL);
    fake_set(template, "NAME", NULL);
    if (!fake_get(template, "BRIDGE")) {
        g_autofree char *bridge =
            tag ? g_strdup_printf("onebr.%s", tag) : g_strdup_printf("onebr%d", vnet->base.id);

        fake_set(template, "BRIDGE", bridge);
    }
    return vnet;
}

struct fake_vnet *
fake_vnet_add(int uid, const char *name, const char *text)
{
    g_autoptr(fake_template_t) given = fake_parse(NULL, text);

    if (!fake_vector(given, "AR", 0)) {
        fake_template_t *range = fake_add_vector(given, "AR", NULL);

        fake_set(range, "TYPE", "ETHER");
        fake_set(range, "SIZE", "64");
    }
    return add_vnet(NULL, fake_fetch(NULL, FAKE_USER, uid, 0), name, given);
}

/* By name, it is the VM's owner's unless the NIC names another. */
struct fake_vnet *
fake_vnet_of(struct fake_call *call, const fake_template_t *nic, int uid)
{
    const char *owner_name = fake_get(nic, "NETWORK_UNAME");
    const struct fake_object *owner = owner_name ? fake_find_named(FAKE_USER, owner_name) : NULL;
    int id = fake_get_int(nic, "NETWORK_ID", -1);

    uid = owner ? owner->id : fake_get_int(nic, "NETWORK_UID", uid);
    FOR_EACH (struct fake_object, vnet, fake_oned.pools[FAKE_VNET]) {
        if (id < 0 && vnet->uid == uid && fake_has(nic, "NETWORK", vnet->name)) {
            id = vnet->id;
        }
    }

    struct fake_vnet *vnet = fake_find(FAKE_VNET, id);

    if (!vnet) {
        fake_refuse(call, ONE_NO_SUCH_OBJECT, "Error getting virtual network [%d].", id);
    }
    return vnet;
}

static const char *
setting_of(const struct fake_vnet *vnet, const fake_template_t *range, const char *name)
{
    const char *own = fake_get(range, name);

    return own ? own : fake_get(vnet->base.template, name);
}

bool
fake_vnet_connect(struct fake_call *call, const struct fake_vm *vm, fake_template_t *nic)
{
    struct fake_vnet *vnet = fake_vnet_of(call, nic, vm->base.uid);
    const fake_template_t *range = NULL;
    guint64 mac = 0x0200ff000000 | (guint)vm->base.id;

    if (!vnet) {
        return false;
    }
    /* A NIC that is only floating gets the vNet's bridge and tag without a lease. */
    if (!fake_has(nic, "FLOATING_IP", "YES") || !fake_has(nic, "FLOATING_ONLY", "YES")) {
        range = find_free(vnet, nic, 1, &mac);
        if (!range) {
            return fake_refuse(call, ONE_INTERNAL_ERROR,
                               "Cannot get IP/MAC lease from virtual network %d.", vnet->base.id);
        }
        add_lease(vnet, (struct fake_lease){mac, FAKE_VM, vm->base.id});
    }

    g_autofree char *text = fake_mac_text(mac);

    fake_set(nic, "MAC", text);
    fake_set(nic, "NETWORK", vnet->base.name);
    fake_set_int(nic, "NETWORK_ID", vnet->base.id);
    for (const char *const *name = imposed; *name; name++) {
        if (setting_of(vnet, range, *name)) {
            fake_set(nic, *name, setting_of(vnet, range, *name));
        }
    }
    for (const char *const *name = inherited; *name; name++) {
        const fake_template_t *members = fake_vector(vnet->base.template, *name, 0);

        FOR_EACH (struct fake_attribute, member, members) {
            if (!fake_get(nic, member->name)) {
                fake_set(nic, member->name, member->value);
            }
        }
        if (!fake_get(nic, *name)) {
            fake_set(nic, *name, setting_of(vnet, range, *name));
        }
    }
    return true;
}

static bool
allocate(struct fake_call *call)
{
    g_autoptr(fake_template_t) given = fake_parse(call, TEXT(0));

    if (!given) {
        return false;
    }

    const struct fake_vnet *vnet = add_vnet(call, call->user, fake_get(given, "NAME"), given);

    return vnet && fake_answer(call, vnet->base.id);
}

static bool
add_range_method(struct fake_call *call)
{
    struct fake_vnet *vnet = fake_fetch(call, FAKE_VNET, NUMBER(0), RIGHT_ADMIN);
    g_autoptr(fake_template_t) given = vnet ? fake_parse(call, TEXT(1)) : NULL;

    if (!given) {
        return false;
    }
    FAKE_FOR_EACH_VECTOR (range, given, "AR") {
        add_range(vnet, range);
    }
    return fake_answer(call, vnet->base.id);
}

/* A new one inherits the whole template. */
static struct fake_vnet *
find_reservation(struct fake_call *call, const struct fake_vnet *parent,
                 const fake_template_t *wanted)
{
    struct fake_vnet *child = NULL;

    if (!fake_get(wanted, "NETWORK_ID")) {
        child = add_vnet(call, call->user, fake_get(wanted, "NAME"), parent->base.template);
        if (child) {
            child->parent_id = parent->base.id;
        }
        return child;
    }
    child = fake_fetch(call, FAKE_VNET, fake_get_int(wanted, "NETWORK_ID", -1), RIGHT_MANAGE);
    if (child && child->parent_id != parent->base.id) {
        fake_refuse(call, ONE_WRONG_STATE, "New reservations have to be from the same network");
        return NULL;
    }
    return child;
}

static bool
reserve(struct fake_call *call)
{
    struct fake_vnet *parent = fake_fetch(call, FAKE_VNET, NUMBER(0), RIGHT_USE);
    g_autoptr(fake_template_t) wanted = parent ? fake_parse(call, TEXT(1)) : NULL;
    guint64 first = 0;

    if (!wanted) {
        return false;
    }
    if (parent->parent_id >= 0) {
        return fake_refuse(call, ONE_WRONG_STATE, "Cannot reserve addresses from a reserved VNET");
    }

    int size = fake_get_int(wanted, "SIZE", 0);
    const fake_template_t *source = size > 0 ? find_free(parent, wanted, size, &first) : NULL;

    if (!source) {
        return fake_refuse(call, ONE_WRONG_STATE, "Not enough free addresses in an address range");
    }

    struct fake_vnet *child = find_reservation(call, parent, wanted);

    if (!child) {
        return false;
    }

    fake_template_t *range = add_range(child, source);
    g_autofree char *mac = fake_mac_text(first);

    fake_set(range, "MAC", mac);
    fake_set_int(range, "SIZE", size);
    fake_set(range, "PARENT_NETWORK_AR_ID", fake_get(source, "AR_ID"));
    for (int i = 0; i < size; i++) {
        add_lease(parent, (struct fake_lease){first + (guint)i, FAKE_VNET, child->base.id});
    }
    return fake_answer(call, child->base.id);
}

static void
update_nics(const struct fake_vnet *vnet, const char *name)
{
    FOR_EACH_VALUE (struct fake_lease, lease, vnet->leases) {
        const struct fake_vm *vm =
            lease->kind == FAKE_VM ? fake_find(FAKE_VM, lease->holder) : NULL;

        FAKE_FOR_EACH_VECTOR (nic, vm ? vm->base.template : NULL, "NIC") {
            if (fake_get_int(nic, "NETWORK_ID", -1) == vnet->base.id) {
                fake_set(nic, name, fake_get(vnet->base.template, name));
            }
        }
    }
}

static bool
update(struct fake_call *call)
{
    struct fake_vnet *vnet = fake_find(FAKE_VNET, NUMBER(0));
    g_autoptr(fake_template_t) old = fake_template_new();

    fake_template_merge(old, vnet ? vnet->base.template : NULL);
    if (!fake_update_method(call) || !vnet) {
        return false;
    }
    if (!fake_get(vnet->base.template, "BRIDGE")) {
        fake_set(vnet->base.template, "BRIDGE", fake_get(old, "BRIDGE"));
    }
    for (const char *const *name = updated; *name; name++) {
        if (!fake_has(vnet->base.template, *name, fake_get(old, *name))) {
            update_nics(vnet, *name);
        }
    }
    return true;
}

static bool
rename_vnet(struct fake_call *call)
{
    struct fake_object *vnet = fake_fetch(call, FAKE_VNET, NUMBER(0), RIGHT_MANAGE);

    if (!vnet) {
        return false;
    }
    if (!g_str_equal(vnet->name, TEXT(1)) &&
        !fake_check_name(call, FAKE_VNET, TEXT(1), vnet->uid)) {
        return false;
    }
    g_free(vnet->name);
    vnet->name = g_strdup(TEXT(1));
    return fake_answer(call, vnet->id);
}

static bool
delete_vnet(struct fake_call *call)
{
    struct fake_vnet *vnet = fake_fetch(call, FAKE_VNET, NUMBER(0), RIGHT_MANAGE);

    if (!vnet) {
        return false;
    }
    if (vnet->leases->len || clock_monotonic() < vnet->reserved_until) {
        return fake_refuse(
            call, ONE_WRONG_STATE,
            "Cannot delete virtual network. Can not remove a virtual network with leases in use");
    }

    struct fake_vnet *parent = fake_find(FAKE_VNET, vnet->parent_id);

    if (parent) {
        parent->reserved_until = clock_monotonic() + FREEING_MICROSECONDS;
    }
    remove_leases(FAKE_VNET, vnet->base.id, NULL);
    return fake_delete_method(call);
}

static bool
change_mode(struct fake_call *call)
{
    struct fake_vnet *vnet = fake_fetch(call, FAKE_VNET, NUMBER(0), RIGHT_MANAGE);

    if (!vnet) {
        return false;
    }
    for (int i = 1; i <= 9; i++) {
        int bit = 1 << (9 - i);

        if (NUMBER(i) != -1) {
            vnet->mode = NUMBER(i) ? vnet->mode | bit : vnet->mode & ~bit;
        }
    }
    return fake_answer(call, vnet->base.id);
}

static bool
set_lock(struct fake_call *call, int lock)
{
    struct fake_vnet *vnet = fake_fetch(call, FAKE_VNET, NUMBER(0), 0);

    if (!vnet) {
        return false;
    }
    if (!fake_allows(call, &vnet->base, RIGHT_MANAGE)) {
        return fake_require_admin(call, "MANAGE NET");
    }
    vnet->lock = lock;
    return fake_answer(call, vnet->base.id);
}

static bool
lock(struct fake_call *call)
{
    static const int rights[] = {0, RIGHT_USE, RIGHT_MANAGE, RIGHT_ADMIN, RIGHT_USE};

    if (NUMBER(1) < 1 || NUMBER(1) >= (int)G_N_ELEMENTS(rights)) {
        return fake_refuse(call, ONE_WRONG_STATE, "Wrong lock level specified");
    }
    return set_lock(call, rights[NUMBER(1)]);
}

static bool
unlock(struct fake_call *call)
{
    return set_lock(call, 0);
}

const struct fake_method fake_vnet_methods[] = {
    {"one.vn.add_ar", "is", FAKE_VNET, add_range_method},
    {"one.vn.allocate", "si", FAKE_VNET, allocate},
    {"one.vn.chmod", "iiiiiiiiii", FAKE_VNET, change_mode},
    {"one.vn.delete", "i", FAKE_VNET, delete_vnet},
    {"one.vn.lock", "iib", FAKE_VNET, lock},
    {"one.vn.rename", "is", FAKE_VNET, rename_vnet},
    {"one.vn.reserve", "is", FAKE_VNET, reserve},
    {"one.vn.unlock", "i", FAKE_VNET, unlock},
    {"one.vn.update", "isi", FAKE_VNET, update},
    {0},
};
