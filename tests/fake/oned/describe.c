/* The XML of each kind of object. */
#include "fake/oned/internal.h"

static const char *
name_of(enum fake_kind kind, int id)
{
    const struct fake_object *object = fake_find(kind, id);

    return object ? object->name : "";
}

static void
describe_ids(GString *xml, const GArray *ids)
{
    FOR_EACH_VALUE (int, id, ids) {
        fake_xml_int(xml, "ID", *id);
    }
}

static void
describe_owner(GString *xml, const struct fake_object *object)
{
    fake_xml_int(xml, "UID", object->uid);
    fake_xml_int(xml, "GID", object->gid);
    fake_xml_text(xml, "UNAME", name_of(FAKE_USER, object->uid));
    fake_xml_text(xml, "GNAME", name_of(FAKE_GROUP, object->gid));
    fake_xml_text(xml, "NAME", object->name);
}

static void
describe_user(GString *xml, const struct fake_user *user)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, user->password, -1);

    fake_xml_int(xml, "GID", user->base.gid);
    g_string_append(xml, "<GROUPS>");
    fake_xml_int(xml, "ID", user->base.gid);
    describe_ids(xml, user->other_gids);
    g_string_append(xml, "</GROUPS>");
    fake_xml_text(xml, "GNAME", name_of(FAKE_GROUP, user->base.gid));
    fake_xml_text(xml, "NAME", user->base.name);
    fake_xml_text(xml, "PASSWORD", digest);
    fake_xml_text(xml, "AUTH_DRIVER", user->driver);
    fake_xml_int(xml, "ENABLED", user->enabled);
    FOR_EACH (struct fake_token, token, user->tokens) {
        g_string_append(xml, "<LOGIN_TOKEN>");
        fake_xml_text(xml, "TOKEN", token->text);
        fake_xml_int(xml, "EXPIRATION_TIME", token->expires);
        fake_xml_int(xml, "EGID", token->gid);
        g_string_append(xml, "</LOGIN_TOKEN>");
    }
    fake_template_xml(xml, "TEMPLATE", user->base.template);
}

static gint64
memory_used(const struct fake_host *host)
{
    gint64 kibibytes = 0;

    FOR_EACH_VALUE (int, id, host->vm_ids) {
        const struct fake_vm *vm = fake_find(FAKE_VM, *id);

        kibibytes += vm ? (gint64)fake_get_int(vm->base.template, "MEMORY", 0) * 1024 : 0;
    }
    return kibibytes;
}

static void
describe_host(GString *xml, const struct fake_host *host)
{
    fake_xml_text(xml, "NAME", host->base.name);
    fake_xml_int(xml, "STATE", host->state);
    fake_xml_text(xml, "IM_MAD", host->driver);
    fake_xml_text(xml, "VM_MAD", host->driver);
    fake_xml_int(xml, "CLUSTER_ID", host->cluster_id);
    fake_xml_text(xml, "CLUSTER", name_of(FAKE_CLUSTER, host->cluster_id));
    g_string_append(xml, "<HOST_SHARE>");
    fake_template_xml(xml, NULL, host->share);
    fake_xml_int(xml, "MEM_USAGE", memory_used(host));
    fake_template_xml(xml, "PCI_DEVICES", host->pci);
    g_string_append(xml, "</HOST_SHARE><VMS>");
    describe_ids(xml, host->vm_ids);
    g_string_append(xml, "</VMS>");
    fake_template_xml(xml, "TEMPLATE", host->base.template);
}

void
fake_describe_record(GString *xml, const struct fake_vm *vm, guint n)
{
    const struct fake_host *host = vm->history->pdata[n];

    g_string_append(xml, "<HISTORY>");
    fake_xml_int(xml, "OID", vm->base.id);
    fake_xml_int(xml, "SEQ", n);
    fake_xml_text(xml, "HOSTNAME", host->base.name);
    fake_xml_int(xml, "HID", host->base.id);
    fake_xml_int(xml, "CID", host->cluster_id);
    fake_xml_int(xml, "RSTIME", g_array_index(vm->runs, struct fake_run, n).start);
    fake_xml_int(xml, "RETIME", g_array_index(vm->runs, struct fake_run, n).end);
    g_string_append(xml, "<DS_ID>0</DS_ID></HISTORY>");
}

static void
describe_vm(GString *xml, const struct fake_vm *vm, enum fake_view view)
{
    describe_owner(xml, &vm->base);
    fake_xml_int(xml, "STATE", vm->state);
    fake_xml_int(xml, "LCM_STATE", vm->lcm_state);
    if (view == VIEW_SHORT) {
        return;
    }
    fake_xml_int(xml, "PREV_STATE", vm->previous_state);
    fake_xml_int(xml, "PREV_LCM_STATE", vm->previous_lcm_state);
    fake_xml_int(xml, "STIME", vm->created);
    if (vm->history->len) {
        g_string_append_printf(xml, "<DEPLOY_ID>one-%d</DEPLOY_ID>", vm->base.id);
    }
    fake_template_xml(xml, "TEMPLATE", vm->base.template);
    fake_template_xml(xml, "USER_TEMPLATE", vm->user_template);
    g_string_append(xml, "<HISTORY_RECORDS>");
    for (guint n = 0; n < vm->history->len; n++) {
        if (view == VIEW_INFO || n == vm->history->len - 1) {
            fake_describe_record(xml, vm, n);
        }
    }
    g_string_append(xml, "</HISTORY_RECORDS>");
}

/* As it is stored, a range lists each index with its holder's kind and id in one number. */
static void
describe_range(GString *xml, const struct fake_vnet *vnet, const fake_template_t *range,
               enum fake_view view)
{
    guint64 first = fake_mac_number(fake_get(range, "MAC"));
    guint64 end = first + (guint)fake_get_int(range, "SIZE", 0);

    g_string_append(xml, "<AR>");
    fake_template_xml(xml, NULL, range);
    g_string_append(xml, view == VIEW_INFO ? "<LEASES>" : "<ALLOCATED>");
    FOR_EACH_VALUE (struct fake_lease, lease, vnet->leases) {
        if (lease->mac < first || lease->mac >= end) {
            continue;
        }
        if (view == VIEW_INFO) {
            g_autofree char *mac = fake_mac_text(lease->mac);

            g_string_append(xml, "<LEASE>");
            fake_xml_text(xml, "MAC", mac);
            fake_xml_int(xml, fake_kinds[lease->kind].element, lease->holder);
            g_string_append(xml, "</LEASE>");
        } else {
            g_string_append_printf(xml, " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT,
                                   lease->mac - first,
                                   fake_kinds[lease->kind].rule_bit | (guint)lease->holder);
        }
    }
    g_string_append(xml, view == VIEW_INFO ? "</LEASES></AR>" : "</ALLOCATED></AR>");
}

static void
describe_vnet(GString *xml, const struct fake_vnet *vnet, enum fake_view view)
{
    static const char *const bits[] = {"OTHER_A", "OTHER_M", "OTHER_U", "GROUP_A", "GROUP_M",
                                       "GROUP_U", "OWNER_A", "OWNER_M", "OWNER_U"};
    const fake_template_t *template = vnet->base.template;

    describe_owner(xml, &vnet->base);
    if (vnet->lock) {
        g_string_append_printf(xml, "<LOCK><LOCKED>%d</LOCKED></LOCK>", vnet->lock);
    }
    g_string_append(xml, "<PERMISSIONS>");
    for (int bit = G_N_ELEMENTS(bits) - 1; bit >= 0; bit--) {
        fake_xml_int(xml, bits[bit], vnet->mode >> bit & 1);
    }
    g_string_append(xml, "</PERMISSIONS>");
    fake_xml_text(xml, "BRIDGE", fake_get(template, "BRIDGE"));
    fake_xml_int(xml, "STATE", vnet->state);
    if (vnet->parent_id >= 0) {
        fake_xml_int(xml, "PARENT_NETWORK_ID", vnet->parent_id);
    } else {
        g_string_append(xml, "<PARENT_NETWORK_ID/>");
    }
    fake_xml_text(xml, "VN_MAD", fake_get(template, "VN_MAD"));
    fake_xml_text(xml, "PHYDEV", fake_get(template, "PHYDEV"));
    fake_xml_text(xml, "VLAN_ID", fake_get(template, "VLAN_ID"));
    fake_template_xml(xml, "TEMPLATE", template);
    g_string_append(xml, "<AR_POOL>");
    FAKE_FOR_EACH_VECTOR (range, vnet->ranges, "AR") {
        describe_range(xml, vnet, range, view);
    }
    g_string_append(xml, "</AR_POOL>");
}

void
fake_describe(GString *xml, const struct fake_object *object, enum fake_view view)
{
    g_string_append_printf(xml, "<%s>", fake_kinds[object->kind].element);
    fake_xml_int(xml, "ID", object->id);
    switch (object->kind) {
    case FAKE_USER:
        describe_user(xml, (const struct fake_user *)object);
        break;
    case FAKE_HOST:
        describe_host(xml, (const struct fake_host *)object);
        break;
    case FAKE_VM:
        describe_vm(xml, (const struct fake_vm *)object, view);
        break;
    case FAKE_VNET:
        describe_vnet(xml, (const struct fake_vnet *)object, view);
        break;
    case FAKE_CLUSTER:
    case FAKE_GROUP:
    case FAKE_HOOK:
        fake_xml_text(xml, "NAME", object->name);
        fake_template_xml(xml, "TEMPLATE", object->template);
        break;
    case FAKE_VM_GROUP:
        describe_owner(xml, object);
        g_string_append(xml, "<ROLES>");
        FAKE_FOR_EACH_VECTOR (role, object->template, "ROLE") {
            fake_template_xml(xml, "ROLE", role);
        }
        g_string_append(xml, "</ROLES>");
        fake_template_xml(xml, "TEMPLATE", object->template);
        break;
    default:
        describe_owner(xml, object);
        if (object->kind == FAKE_DOCUMENT) {
            fake_xml_int(xml, "TYPE", object->type);
        }
        fake_template_xml(xml, "TEMPLATE", object->template);
    }
    g_string_append_printf(xml, "</%s>", fake_kinds[object->kind].element);
}
