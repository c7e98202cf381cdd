#include "cloud_state.h"

#include "last_round.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "one/vms.h"
#include "planes/planes.h"
#include "sessions.h"
#include "util/each.h"

#define WHOLE_HOST "all"

static json_t *
index_get(const json_t *index, int host_id, const char *device)
{
    g_autofree char *key = g_strdup_printf("%d %s", host_id, device);

    return json_object_get(index, key);
}

/* Takes 'value'. */
static void
index_set(json_t *index, int host_id, const char *device, json_t *value)
{
    g_autofree char *key = g_strdup_printf("%d %s", host_id, device);

    json_object_set_new(index, key, value);
}

static const char *
only_tenant_of_owner(const GPtrArray *tenants, const struct vm *vm)
{
    const char *name = NULL;

    FOR_EACH (struct tenant, tenant, tenants) {
        if (!tenant_owns(tenant, vm)) {
            continue;
        }
        if (name) {
            return NULL;
        }
        name = tenant->name;
    }
    return name;
}

static void
index_vms(struct cloud_state *state)
{
    state->vms = g_hash_table_new(NULL, NULL);
    state->vm_tenants = g_hash_table_new(NULL, NULL);
    FOR_EACH (struct vm, vm, state->vm_list) {
        g_hash_table_insert(state->vms, GINT_TO_POINTER(vm->id), vm);
        g_hash_table_insert(state->vm_tenants, GINT_TO_POINTER(vm->id),
                            (void *)only_tenant_of_owner(state->tenants, vm));
    }
}

static void
index_findings(struct cloud_state *state)
{
    size_t index = 0;
    json_t *finding = NULL;

    state->findings = json_object();
    json_array_foreach (json_at(state->round, "findings"), index, finding) {
        const char *device = json_text_at(finding, "device");
        const char *tenant = json_text_at(finding, "tenant");
        int vm_id = json_int_at(finding, "vm", -1);

        if (device) {
            index_set(state->findings, json_int_at(finding, "host_id", -1), device,
                      json_incref(finding));
        }
        /* Which of an owner's several tenants a VM is in, only a verify knows. */
        if (tenant && cloud_state_vm(state, vm_id)) {
            g_hash_table_insert(state->vm_tenants, GINT_TO_POINTER(vm_id), (void *)tenant);
        }
    }
}

static void
index_assignments(struct cloud_state *state)
{
    state->assignees = json_object();
    FOR_EACH (struct tenant, tenant, state->tenants) {
        FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
            struct pci_text address = pci_format(assignment->address);

            index_set(state->assignees, assignment->host_id,
                      assignment->whole ? WHOLE_HOST : address.text, json_text(tenant->name));
        }
    }
}

static int
compare_wires(const void *a, const void *b)
{
    const struct wire *left = *(struct wire *const *)a;
    const struct wire *right = *(struct wire *const *)b;

    if (wire_role(left) != wire_role(right)) {
        return role_index(wire_role(left)) - role_index(wire_role(right));
    }
    return pci_compare(left->address, right->address);
}

static bool
read_oned(const struct server *server, struct cloud_state *state, GError **error)
{
    state->users = sessions_recent_users(server, error);
    if (!state->users) {
        return false;
    }
    state->hosts = one_read_hosts(server->one, error);
    if (!state->hosts) {
        return false;
    }
    state->tenants = one_read_tenants(server->one, error);
    if (!state->tenants) {
        return false;
    }
    state->vm_list = one_list_all_vms(server->one, state->hosts, error);
    return state->vm_list != NULL;
}

bool
cloud_state_read(const struct server *server, struct cloud_state *state, GError **error)
{
    g_autoptr(GError) cause = NULL;

    state->settings = settings_load(&cause);

    /* Whatever the cause, it is not the client's fault. */
    if (!state->settings || !read_oned(server, state, &cause)) {
        return fail(error, ERROR_UNKNOWN, "%s", cause->message);
    }
    state->round = last_round_get(server);
    FOR_EACH (struct host, host, state->hosts) {
        g_ptr_array_sort(host->wires, compare_wires);
    }
    index_vms(state);
    index_findings(state);
    index_assignments(state);
    return true;
}

void
cloud_state_clear(struct cloud_state *state)
{
    g_clear_pointer(&state->settings, settings_free);
    g_clear_pointer(&state->hosts, g_ptr_array_unref);
    g_clear_pointer(&state->tenants, g_ptr_array_unref);
    g_clear_pointer(&state->vm_list, g_ptr_array_unref);
    g_clear_pointer(&state->vms, g_hash_table_unref);
    g_clear_pointer(&state->vm_tenants, g_hash_table_unref);
    json_decref(state->round);
    json_decref(state->users);
    json_decref(state->assignees);
    json_decref(state->findings);
}

const struct vm *
cloud_state_vm(const struct cloud_state *state, int vm_id)
{
    return g_hash_table_lookup(state->vms, GINT_TO_POINTER(vm_id));
}

const char *
cloud_state_vm_owner(const struct cloud_state *state, int vm_id)
{
    const struct vm *vm = cloud_state_vm(state, vm_id);

    if (!vm) {
        return NULL;
    }

    g_autofree char *path = g_strdup_printf("%d/name", vm->uid);

    return json_text_at(state->users, path);
}

const char *
cloud_state_vm_tenant(const struct cloud_state *state, int vm_id)
{
    return g_hash_table_lookup(state->vm_tenants, GINT_TO_POINTER(vm_id));
}

const char *
cloud_state_assignee(const struct cloud_state *state, const struct host *host,
                     pci_address_t address)
{
    const json_t *name = index_get(state->assignees, host->id, pci_format(address).text);

    if (!name) {
        name = index_get(state->assignees, host->id, WHOLE_HOST);
    }
    return json_string_value(name);
}

const char *
cloud_state_device_tenant(const struct cloud_state *state, const struct host *host,
                          pci_address_t address)
{
    const struct host_device *device = host_find_device(host, address);
    const char *holder = cloud_state_vm_tenant(state, device ? device->vm_id : -1);

    if (holder) {
        return holder;
    }
    return cloud_state_assignee(state, host, address);
}

const json_t *
cloud_state_finding(const struct cloud_state *state, const struct host *host,
                    const struct wire *wire)
{
    if (!wire->key) {
        return NULL;
    }
    return index_get(state->findings, host->id, wire->key);
}

const char *
cloud_state_link(const struct cloud_state *state, const struct host *host, const struct wire *wire)
{
    if (!wire_shows_link(wire)) {
        return NULL;
    }

    const json_t *fabric = find_by(json_at(state->round, "fabrics"), "name",
                                   wire_far_end(state->settings, host, wire));
    const json_t *links = json_at(fabric, "links");

    if (!json_is_object(links)) {
        return "unknown";
    }
    return json_is_true(json_object_get(links, wire->key)) ? "up" : "down";
}
