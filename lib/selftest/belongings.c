#include "selftest/belongings.h"

#include "one/documents.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "one/users.h"
#include "one/vms.h"
#include "util/each.h"
#include "util/text.h"

#define POLL_MS 500
#define PREFIX_ATTRIBUTE "ONEFABRIC_SELFTEST"
#define PREFIX_PATTERN "selftest-[0-9a-f]{8}"

struct selftest_record {
    int id;
    char prefix[sizeof "selftest-12345678"];
};

static char *
owner_name(const char *prefix, int tenant)
{
    return g_strconcat(prefix, tenant ? "-b" : "-a", NULL);
}

/* Nobody is told the password. */
static int
create_user(struct one *one, const char *name, int gid, GError **error)
{
    g_autofree char *password = one_make_password(error);
    int id = -1;

    if (!password) {
        return -1;
    }

    g_autofree char *reply =
        one_call(one, error, "one.user.allocate", "sssa", name, password, "core", gid);

    if (reply && !text_to_int(reply, 0, G_MAXINT, &id)) {
        error_set(error, ERROR_UNKNOWN, "oned gave the new user no id");
    }
    return id;
}

bool
belongings_make_owners(struct selftest *test, GError **error)
{
    g_autofree char *prefix = g_strdup_printf("selftest-%08x", g_random_int());
    g_autofree char *attributes =
        g_strdup_printf("NAME=\"%s\"\n" PREFIX_ATTRIBUTE "=\"%s\"\n", prefix, prefix);

    if (documents_create(test->one, DOCUMENT_SELFTEST, 1, attributes, error) < 0) {
        return false;
    }
    test->gid = one_create_group(test->one, prefix, error);
    if (test->gid < 0) {
        return false;
    }
    for (int tenant = 0; tenant < 2; tenant++) {
        test->names[tenant] = owner_name(prefix, tenant);
        test->uids[tenant] = create_user(test->one, test->names[tenant], test->gid, error);
        if (test->uids[tenant] < 0) {
            return false;
        }
    }
    return true;
}

/* A Grace GPU needs these, and each GPU its own NUMA nodes, which only the template can tell. */
static void
copy_gpu_settings(const xmlNode *entry, GString *text)
{
    static const char *const names[] = {"ROOT", "IOMMU", "IOMMUFD", "ACPI_NODES"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *value = xml_text(entry, names[i]);

        if (value) {
            g_autofree char *escaped = documents_escape(value);

            g_string_append_printf(text, ",%s=\"%s\"", names[i], escaped);
        }
    }
}

/* oned compares addresses as text.  'entry' is the template's first PCI entry, or NULL. */
static char *
pin_devices(const struct selftest *test, const struct seat *seat, const xmlNode *entry)
{
    g_auto(GStrv) devices = seat_devices(test->seating, seat);
    GString *text = g_string_new(NULL);

    FOR_EACH_VALUE (struct host_device, device, seat->host->devices) {
        if (!g_strv_contains((const char *const *)devices, pci_format(device->address).text)) {
            continue;
        }

        g_autofree char *address = documents_escape(device->short_address);

        g_string_append_printf(text, "PCI=[SHORT_ADDRESS=\"%s\"", address);
        if (entry && pci_is_gpu(device->id) && wiring_find(seat->host->wires, device->address)) {
            copy_gpu_settings(entry, text);
            entry = xml_next(entry);
        }
        g_string_append(text, "]\n");
    }
    return g_string_free(text, FALSE);
}

bool
belongings_start_vm(const struct selftest *test, struct seat *seat, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(test->one, ONE_TEMPLATE, error);

    if (!pool) {
        return false;
    }

    g_autoptr(GHashTable) templates = xml_index(xmlDocGetRootElement(pool), "VMTEMPLATE");
    const xmlNode *template = g_hash_table_lookup(templates, GINT_TO_POINTER(test->template_id));
    g_autofree char *name = g_strdup_printf("%s-%d", test->names[seat->tenant], seat->host->id);
    g_autofree char *devices = pin_devices(test, seat, xml_find(template, "TEMPLATE/PCI"));

    seat->vm_id = one_instantiate_on_hold(test->one, test->template_id, name, devices, error);
    if (seat->vm_id < 0) {
        return false;
    }

    g_autofree char *reply = one_call(test->one, error, "one.vm.chown", "iii", seat->vm_id,
                                      test->uids[seat->tenant], test->gid);

    return reply && one_vm_deploy(test->one, seat->vm_id, seat->host->id, error);
}

/* Sets *id to -1 if there is none. */
static bool
find_named(struct one *one, enum one_kind kind, const char *name, int *id, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (one_find(one, kind, name, id, &cause)) {
        return true;
    }
    *id = -1;
    if (error_is(cause, ERROR_USAGE)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* Asks each VM of that owner with such a name to end.  Sets *left to one that is still there. */
static bool
terminate_vms(struct one *one, int uid, const char *prefix, int *left, GError **error)
{
    g_autoptr(GPtrArray) vms = one_list_vms(one, uid, error);

    FOR_EACH (struct vm, vm, vms) {
        if (vm->uid == uid && vm->name && g_str_has_prefix(vm->name, prefix)) {
            one_vm_try_terminate(one, vm);
            *left = vm->id;
        }
    }
    return vms != NULL;
}

/* A VM is oneadmin's until it has been given away. */
static bool
remove_vms(const struct selftest *test, const char *prefix, const int uids[2], GError **error)
{
    const int owners[] = {ONEADMIN_UID, uids[0], uids[1]};
    deadline_t deadline = deadline_in(test->wait);
    int left = -1;

    do {
        left = -1;
        for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
            if (owners[i] >= 0 && !terminate_vms(test->one, owners[i], prefix, &left, error)) {
                return false;
            }
        }
        if (left < 0) {
            return true;
        }
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_FAILED, "VM %d does not end; run 'onevm recover --delete %d'", left,
                left);
}

/* The numbers of a deleted tenant are kept from reuse.  Nobody else ever had these. */
static bool
forget_deleted(struct one *one, const char *name, GError **error)
{
    g_autoptr(GPtrArray) deleted = one_read_deleted_tenants(one, error);

    FOR_EACH (struct tenant, tenant, deleted) {
        if (g_str_equal(tenant->name, name) && !documents_delete_if_there(one, tenant->id, error)) {
            return false;
        }
    }
    return deleted != NULL;
}

static bool
remove_tenant(const struct selftest *test, const char *name, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(test->one, error);

    if (!tenants) {
        return false;
    }
    if (tenants_find_name(tenants, name)) {
        g_autoptr(json_t) outcome = selftest_run_unrecorded(test, "tenant delete", name, NULL);
        const char *cause = json_text_at(outcome, "error");

        if (json_int_at(outcome, "exit", STATUS_UNKNOWN) != STATUS_OK) {
            return fail(error, ERROR_FAILED, "%s", cause ? cause : "its tenant was not deleted");
        }
    }
    return forget_deleted(test->one, name, error);
}

static bool
remove_account(struct one *one, const char *method, int id, GError **error)
{
    g_autofree char *reply = id < 0 ? NULL : one_call(one, error, method, "i", id);

    return id < 0 || reply;
}

static bool
remove_all_of(const struct selftest *test, const struct selftest_record *record, GError **error)
{
    g_autofree char *first = owner_name(record->prefix, 0);
    g_autofree char *second = owner_name(record->prefix, 1);
    struct one *one = test->one;
    int uids[2];
    int gid = -1;

    return find_named(one, ONE_USER, first, &uids[0], error) &&
           find_named(one, ONE_USER, second, &uids[1], error) &&
           find_named(one, ONE_GROUP, record->prefix, &gid, error) &&
           remove_vms(test, record->prefix, uids, error) && remove_tenant(test, first, error) &&
           remove_tenant(test, second, error) &&
           remove_account(one, "one.user.delete", uids[0], error) &&
           remove_account(one, "one.user.delete", uids[1], error) &&
           remove_account(one, "one.group.delete", gid, error) &&
           documents_delete_if_there(one, record->id, error);
}

static void *
parse_record(const xmlNode *document)
{
    g_autofree char *prefix = xml_text(document, "TEMPLATE/" PREFIX_ATTRIBUTE);

    if (!prefix || !text_matches(PREFIX_PATTERN, prefix)) {
        return NULL;
    }

    struct selftest_record *record = g_new0(struct selftest_record, 1);

    record->id = xml_int(document, "ID", -1);
    g_strlcpy(record->prefix, prefix, sizeof record->prefix);
    return record;
}

int
belongings_remove(const struct selftest *test, struct test_step *step)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) records =
        documents_read(test->one, DOCUMENT_SELFTEST, parse_record, g_free, &error);

    if (!records) {
        g_prefix_error(&error,
                       "cannot tell what is left; run 'onefabric selftest --clean' later: ");
        step_add_error(step, error);
        return 0;
    }
    FOR_EACH (struct selftest_record, record, records) {
        if (!remove_all_of(test, record, &error)) {
            step_fail(step, "%s is not yet removed: %s; then run 'onefabric selftest --clean'",
                      record->prefix, error->message);
            g_clear_error(&error);
        }
    }
    return (int)records->len;
}
