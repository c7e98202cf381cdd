/* The pools, and the methods that all kinds of object have alike. */
#include "fake/oned/internal.h"
#include "model/states.h"

#define ANY_OWNER_FILTER (-2)
#define ANY_STATE_FILTER (-2)

const struct fake_kind_info fake_kinds[N_FAKE_KINDS] = {
    [FAKE_CLUSTER] = {"cluster", "CLUSTER", "cluster_pool", sizeof(struct fake_object), 100,
                      RULE_BIT(45)},
    [FAKE_USER] = {"user", "USER", "user_pool", sizeof(struct fake_user), 2, RULE_BIT(40)},
    [FAKE_GROUP] = {"group", "GROUP", "group_pool", sizeof(struct fake_object), 100, RULE_BIT(42)},
    [FAKE_VNET] = {"virtual network", "VNET", "network_pool", sizeof(struct fake_vnet), 0,
                   RULE_BIT(38)},
    [FAKE_VM_TEMPLATE] = {"virtual machine template", "VMTEMPLATE", "template_pool",
                          sizeof(struct fake_object), 0, RULE_BIT(41)},
    [FAKE_HOST] = {"host", "HOST", "host_pool", sizeof(struct fake_host), 0, RULE_BIT(37)},
    [FAKE_HOOK] = {"hook", "HOOK", "hook_pool", sizeof(struct fake_object), 0, RULE_BIT(55)},
    [FAKE_VM] = {"virtual machine", "VM", "vm_pool", sizeof(struct fake_vm), 0, RULE_BIT(36)},
    [FAKE_VM_GROUP] = {"vm group", "VM_GROUP", "vmgroup_pool", sizeof(struct fake_object), 0,
                       RULE_BIT(53)},
    [FAKE_DOCUMENT] = {"document", "DOCUMENT", "document_pool", sizeof(struct fake_object), 0,
                       RULE_BIT(46)},
};

static int next_ids[N_FAKE_KINDS];

static void
object_free(void *pointer)
{
    struct fake_object *object = pointer;

    if (object->kind == FAKE_USER) {
        struct fake_user *user = pointer;

        g_free(user->password);
        g_array_unref(user->other_gids);
        g_ptr_array_unref(user->tokens);
    } else if (object->kind == FAKE_HOST) {
        struct fake_host *host = pointer;

        g_free(host->driver);
        g_ptr_array_unref(host->share);
        g_ptr_array_unref(host->pci);
        g_ptr_array_unref(host->unlisted);
        g_array_unref(host->vm_ids);
    } else if (object->kind == FAKE_VM) {
        struct fake_vm *vm = pointer;

        g_ptr_array_unref(vm->user_template);
        g_ptr_array_unref(vm->history);
        g_array_unref(vm->runs);
    } else if (object->kind == FAKE_VNET) {
        struct fake_vnet *vnet = pointer;

        g_ptr_array_unref(vnet->ranges);
        g_array_unref(vnet->leases);
    }
    g_free(object->name);
    g_ptr_array_unref(object->template);
    g_free(object);
}

void *
fake_object_new(enum fake_kind kind, const char *name, const struct fake_user *owner,
                fake_template_t *template)
{
    struct fake_object *object = g_malloc0(fake_kinds[kind].size);

    *object = (struct fake_object){.kind = kind,
                                   .id = next_ids[kind]++,
                                   .name = g_strdup(name ? name : ""),
                                   .uid = owner ? owner->base.id : 0,
                                   .gid = owner ? owner->base.gid : 0,
                                   .template = template ? template : fake_template_new()};
    fake_set(object->template, "NAME", NULL);
    g_ptr_array_add(fake_oned.pools[kind], object);
    return object;
}

void
fake_object_delete(struct fake_object *object)
{
    /* VMs' histories go on naming a host. */
    static GPtrArray *deleted_hosts;
    GPtrArray *pool = fake_oned.pools[object->kind];
    guint index = 0;

    fake_rules_remove(0, fake_kinds[object->kind].rule_bit | RULE_ONE | (guint)object->id);
    if (object->kind != FAKE_HOST) {
        g_ptr_array_remove(pool, object);
        return;
    }
    if (!deleted_hosts) {
        deleted_hosts = g_ptr_array_new();
    }
    g_ptr_array_find(pool, object, &index);
    g_ptr_array_add(deleted_hosts, g_ptr_array_steal_index(pool, index));
}

void
fake_objects_reset(void)
{
    for (int kind = 0; kind < N_FAKE_KINDS; kind++) {
        fake_oned.pools[kind] = g_ptr_array_new_with_free_func(object_free);
        next_ids[kind] = 0;
    }
    fake_add(FAKE_CLUSTER, "default", "");
    fake_add(FAKE_GROUP, "oneadmin", "");
    fake_add(FAKE_GROUP, "users", "");
    fake_user_add("oneadmin", FAKE_ONEADMIN_PASSWORD, 0);
    for (int kind = 0; kind < N_FAKE_KINDS; kind++) {
        next_ids[kind] = fake_kinds[kind].first_id;
    }
}

static int
compare_with_id(const void *id, const void *element)
{
    return *(const int *)id - (*(struct fake_object *const *)element)->id;
}

void *
fake_find(enum fake_kind kind, int id)
{
    const GPtrArray *pool = fake_oned.pools[kind];

    if (!pool->len) {
        return NULL;
    }

    void **found = bsearch(&id, pool->pdata, pool->len, sizeof *pool->pdata, compare_with_id);

    return found ? *found : NULL;
}

void *
fake_find_named(enum fake_kind kind, const char *name)
{
    FOR_EACH (struct fake_object, object, fake_oned.pools[kind]) {
        if (g_str_equal(object->name, name)) {
            return object;
        }
    }
    return NULL;
}

void *
fake_fetch(struct fake_call *call, enum fake_kind kind, int id, enum fake_right right)
{
    struct fake_object *object = fake_find(kind, id);

    if (!object) {
        fake_refuse(call, ONE_NO_SUCH_OBJECT, "Error getting %s [%d].", fake_kinds[kind].noun, id);
        return NULL;
    }
    return !call || fake_authorize(call, object, right) ? object : NULL;
}

fake_template_t *
fake_parse(struct fake_call *call, const char *text)
{
    fake_template_t *template = fake_template_parse(text);

    if (!template) {
        fake_refuse(call, ONE_INTERNAL_ERROR, "Parse error: syntax error in '%.60s'", text);
    }
    return template;
}

bool
fake_check_name(struct fake_call *call, enum fake_kind kind, const char *name, int uid)
{
    if (!name || !*name || strpbrk(name, "&|:\\\";/'#{}$<>") || strlen(name) > 128) {
        return fake_refuse(call, ONE_INTERNAL_ERROR, "Invalid NAME.");
    }
    FOR_EACH (struct fake_object, object, fake_oned.pools[kind]) {
        if (g_str_equal(object->name, name) && (uid < 0 || object->uid == uid)) {
            return fake_refuse(call, ONE_INTERNAL_ERROR, "NAME is already taken by %s %d.",
                               kind == FAKE_VNET ? "NET" : fake_kinds[kind].element, object->id);
        }
    }
    return true;
}

struct fake_object *
fake_add(enum fake_kind kind, const char *name, const char *text)
{
    g_assert(fake_kinds[kind].size == sizeof(struct fake_object));
    return fake_object_new(kind, name, NULL, fake_parse(NULL, text));
}

struct fake_object *
fake_document_add(int type, const char *name, const char *text)
{
    struct fake_object *document = fake_add(FAKE_DOCUMENT, name, text);

    document->type = type;
    return document;
}

void
fake_update(struct fake_object *object, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(fake_template_t) given = fake_parse(NULL, text);

    fake_lock();
    fake_template_merge(object->template, given);
    fake_unlock();
}

char *
fake_xml(const struct fake_object *object)
{
    GString *xml = g_string_new(NULL);

    fake_describe(xml, object, VIEW_INFO);
    return g_string_free(xml, FALSE);
}

static bool
info(struct fake_call *call)
{
    int id = call->kind == FAKE_USER && NUMBER(0) == -1 ? call->user->base.id : NUMBER(0);
    const struct fake_object *object = fake_fetch(call, call->kind, id, 0);

    if (!object) {
        return false;
    }
    fake_describe(call->result, object, VIEW_INFO);
    call->uncarried = object->flaw != FAKE_READABLE;
    return true;
}

static bool
passes_filter(const struct fake_call *call, const struct fake_object *object)
{
    enum fake_kind kind = object->kind;

    if (kind == FAKE_CLUSTER || kind == FAKE_USER || kind == FAKE_GROUP || kind == FAKE_HOST) {
        return true;
    }
    if (NUMBER(0) != ANY_OWNER_FILTER && NUMBER(0) != object->uid) {
        return false;
    }
    if (kind == FAKE_VM) {
        return NUMBER(3) == ANY_STATE_FILTER ||
               ((const struct fake_vm *)object)->state != STATE_DONE;
    }
    return kind != FAKE_DOCUMENT || object->type == NUMBER(3);
}

/* Newest first. */
static bool
list(struct fake_call *call, enum fake_view view)
{
    const GPtrArray *pool = fake_oned.pools[call->kind];

    g_string_append_printf(call->result, "<%s_POOL>", fake_kinds[call->kind].element);
    for (guint i = fake_oned.empty_pools ? 0 : pool->len; i > 0; i--) {
        const struct fake_object *object = pool->pdata[i - 1];

        if (passes_filter(call, object) && fake_allows(call, object, RIGHT_USE)) {
            fake_describe(call->result, object, view);
            call->uncarried |= object->flaw != FAKE_READABLE;
        }
    }
    g_string_append_printf(call->result, "</%s_POOL>", fake_kinds[call->kind].element);
    return true;
}

static bool
pool_info(struct fake_call *call)
{
    return list(call, VIEW_STORED);
}

static bool
short_pool_info(struct fake_call *call)
{
    return list(call, VIEW_SHORT);
}

static bool
allocate(struct fake_call *call)
{
    g_autoptr(fake_template_t) template = fake_parse(call, TEXT(0));

    if (!template) {
        return false;
    }

    g_autofree char *name = g_strdup(fake_get(template, "NAME"));

    /* Documents may share a name. */
    if (call->kind != FAKE_DOCUMENT &&
        !fake_check_name(call, call->kind, name, call->user->base.id)) {
        return false;
    }

    struct fake_object *object =
        fake_object_new(call->kind, name, call->user, g_steal_pointer(&template));

    if (call->kind == FAKE_DOCUMENT) {
        object->type = NUMBER(1);
    }
    return fake_answer(call, object->id);
}

bool
fake_update_method(struct fake_call *call)
{
    struct fake_object *object = fake_fetch(call, call->kind, NUMBER(0), RIGHT_MANAGE);
    g_autoptr(fake_template_t) given = object ? fake_parse(call, TEXT(1)) : NULL;

    if (!given) {
        return false;
    }

    fake_template_t *template =
        call->kind == FAKE_VM ? ((struct fake_vm *)object)->user_template : object->template;

    if (!NUMBER(2)) {
        g_ptr_array_set_size(template, 0);
    }
    fake_template_merge(template, given);
    return fake_answer(call, object->id);
}

bool
fake_delete_method(struct fake_call *call)
{
    struct fake_object *object = fake_fetch(call, call->kind, NUMBER(0), RIGHT_MANAGE);

    if (!object) {
        return false;
    }
    fake_object_delete(object);
    return fake_answer(call, NUMBER(0));
}

static bool
change_owner(struct fake_call *call)
{
    struct fake_object *object = fake_fetch(call, call->kind, NUMBER(0), RIGHT_MANAGE);
    int uid = NUMBER(1);
    int gid = NUMBER(2);

    if (!object || (uid >= 0 && !fake_fetch(call, FAKE_USER, uid, RIGHT_MANAGE)) ||
        (gid >= 0 && !fake_fetch(call, FAKE_GROUP, gid, RIGHT_USE))) {
        return false;
    }
    if (call->kind == FAKE_VNET && uid >= 0 && uid != object->uid &&
        !fake_check_name(call, FAKE_VNET, object->name, uid)) {
        return false;
    }
    object->uid = uid >= 0 ? uid : object->uid;
    object->gid = gid >= 0 ? gid : object->gid;
    return fake_answer(call, object->id);
}

const struct fake_method fake_object_methods[] = {
    {"one.clusterpool.info", "", FAKE_CLUSTER, pool_info},
    {"one.document.allocate", "si", FAKE_DOCUMENT, allocate},
    {"one.document.chown", "iii", FAKE_DOCUMENT, change_owner},
    {"one.document.delete", "i", FAKE_DOCUMENT, fake_delete_method},
    {"one.document.info", "i", FAKE_DOCUMENT, info},
    {"one.document.update", "isi", FAKE_DOCUMENT, fake_update_method},
    {"one.documentpool.info", "iiii", FAKE_DOCUMENT, pool_info},
    {"one.group.update", "isi", FAKE_GROUP, fake_update_method},
    {"one.grouppool.info", "", FAKE_GROUP, pool_info},
    {"one.hook.allocate", "s", FAKE_HOOK, allocate},
    {"one.hook.delete", "i", FAKE_HOOK, fake_delete_method},
    {"one.hookpool.info", "iii", FAKE_HOOK, pool_info},
    {"one.host.info", "i", FAKE_HOST, info},
    {"one.host.update", "isi", FAKE_HOST, fake_update_method},
    {"one.hostpool.info", "", FAKE_HOST, pool_info},
    {"one.template.allocate", "s", FAKE_VM_TEMPLATE, allocate},
    {"one.template.chown", "iii", FAKE_VM_TEMPLATE, change_owner},
    {"one.template.delete", "i", FAKE_VM_TEMPLATE, fake_delete_method},
    {"one.template.update", "isi", FAKE_VM_TEMPLATE, fake_update_method},
    {"one.templatepool.info", "iii", FAKE_VM_TEMPLATE, pool_info},
    {"one.user.delete", "i", FAKE_USER, fake_delete_method},
    {"one.user.info", "i", FAKE_USER, info},
    {"one.user.update", "isi", FAKE_USER, fake_update_method},
    {"one.userpool.info", "", FAKE_USER, pool_info},
    {"one.vm.chown", "iii", FAKE_VM, change_owner},
    {"one.vm.info", "i", FAKE_VM, info},
    {"one.vm.update", "isi", FAKE_VM, fake_update_method},
    {"one.vmgrouppool.info", "iii", FAKE_VM_GROUP, pool_info},
    {"one.vmpool.info", "iiii", FAKE_VM, short_pool_info},
    {"one.vmpool.infoextended", "iiii", FAKE_VM, pool_info},
    {"one.vn.chown", "iii", FAKE_VNET, change_owner},
    {"one.vn.info", "i", FAKE_VNET, info},
    {"one.vnpool.info", "iii", FAKE_VNET, pool_info},
    {0},
};
