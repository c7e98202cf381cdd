#include "placement/job_state.h"

#include "one/hosts.h"
#include "one/vms.h"
#include "placement/guest_peers.h"
#include "util/each.h"

static const struct wire *
find_port(const struct vm *vm, const GPtrArray *hosts)
{
    FOR_EACH (struct host, host, hosts) {
        if (host->id == vm->host_id && vm_phase(vm) != PHASE_UNPLACED) {
            return guest_island_port(&(struct guest){{.requests = vm->requests}, host});
        }
    }
    return NULL;
}

static void
note_problem(const struct vm *vm, bool comes_first, const struct wire *port,
             struct job_state *state)
{
    const char *name = wire_role(port)->peers_problem;
    const char *text = name && vm->context ? g_hash_table_lookup(vm->context, name) : NULL;

    if (text && *text && (comes_first || !state->problem_name)) {
        state->lonely_vm = vm->id;
        state->problem_name = name;
    }
}

static void
count_members(const struct vm *vm, const struct wire *own, const GPtrArray *vms,
              const GPtrArray *hosts, struct job_state *state)
{
    g_autoptr(GHashTable) islands = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct vm, member, vms) {
        bool is_member = guests_share_job_name(member, vm) && guest_run(member) == guest_run(vm);
        const struct wire *port = is_member ? find_port(member, hosts) : NULL;

        if (!port) {
            continue;
        }

        const char *island = wire_role(port)->island(port);

        g_hash_table_add(islands, (void *)island);
        state->vms++;
        if (g_str_equal(island, wire_role(own)->island(own))) {
            state->near++;
            note_problem(member, member->id < state->lonely_vm, port, state);
        }
    }

    /* Without a CONTEXT, several jobs of one name cannot be told apart. */
    state->islands = (int)state->vms <= guest_job_size(vm) ? g_hash_table_size(islands) : 0;
}

bool
job_state_read(struct one *one, const struct vm *vm, struct job_state *state, GError **error)
{
    *state = (struct job_state){0};
    if (!guest_has_job(vm)) {
        return true;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(one, error);
    const struct wire *own = find_port(vm, hosts);

    if (!own) {
        return hosts != NULL;
    }

    g_autoptr(GPtrArray) vms = one_read_vms_of(one, vm->uid, error);

    if (!vms) {
        return false;
    }
    count_members(vm, own, vms, hosts, state);
    note_problem(vm, true, own, state);
    return true;
}
