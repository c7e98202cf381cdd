#include "sync/ahead.h"

#include <fcntl.h>
#include <unistd.h>

#include "one/objects.h"
#include "one/vms.h"
#include "remote/starts.h"
#include "sync/queue_paths.h"
#include "util/each.h"
#include "util/parallel.h"

/* The hooks of the round wait for this. */
#define SEARCH_SECONDS 2

static char *
start_path(int vm_id)
{
    g_autofree char *directory = queue_starts_directory();

    return g_strdup_printf("%s/%d", directory, vm_id);
}

bool
ahead_note_start(int vm_id)
{
    g_autofree char *directory = queue_starts_directory();
    g_autofree char *path = start_path(vm_id);

    g_mkdir_with_parents(directory, 0700);

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd >= 0) {
        close(fd);
    }
    return fd >= 0;
}

void
ahead_forget_start(int vm_id)
{
    g_autofree char *path = start_path(vm_id);

    unlink(path);
}

static GArray *
list_starts(void)
{
    g_autofree char *directory = queue_starts_directory();
    GArray *vm_ids = g_array_new(FALSE, FALSE, sizeof(int));

    starts_list(directory, vm_ids);
    return vm_ids;
}

/* The ids of the VMs in a boot state; NULL if they cannot be read. */
static GArray *
list_booting(struct one *one)
{
    g_autoptr(GPtrArray) vms = one_list_vms(one, ANY_OWNER, NULL);

    if (!vms) {
        return NULL;
    }

    GArray *vm_ids = g_array_new(FALSE, FALSE, sizeof(int));

    FOR_EACH (struct vm, vm, vms) {
        if (vm_phase(vm) == PHASE_BOOTING) {
            g_array_append_val(vm_ids, vm->id);
        }
    }
    return vm_ids;
}

/* oned may skip a state hook.  Returns how many are left. */
static int
forget_ended_starts(const GArray *starts, const GArray *booting)
{
    int left = 0;

    FOR_EACH_VALUE (int, vm_id, starts) {
        if (ints_have(booting, *vm_id)) {
            left++;
        } else {
            ahead_forget_start(*vm_id);
        }
    }
    return left;
}

static bool
has_host(const GPtrArray *requests, int host_id)
{
    FOR_EACH (struct hook_request, request, requests) {
        if (request->host->id == host_id) {
            return true;
        }
    }
    return false;
}

/* NULL unless the VM would join that queue, and oned hears from its host. */
static struct host *
read_host_in_queue(struct one *one, const struct vm *vm, const char *directory)
{
    g_autoptr(host_t) host = one_read_host(one, vm->host_id, NULL);

    if (!host || host->stale || host->offline) {
        return NULL;
    }

    g_autofree char *own = queue_directory(host, vm);

    if (g_strcmp0(own, directory) != 0) {
        return NULL;
    }
    return g_steal_pointer(&host);
}

static void
request_free(void *request)
{
    host_free(((struct hook_request *)request)->host);
    g_free(request);
}

GPtrArray *
ahead_pick(const struct sync *sync, const char *directory, const GPtrArray *requests,
           deadline_t deadline)
{
    GPtrArray *picked = g_ptr_array_new_with_free_func(request_free);
    g_autoptr(GArray) starts = list_starts();

    if (starts->len < 2) {
        return picked;
    }

    struct one one = one_until(sync->one, deadline_within(deadline, SEARCH_SECONDS));
    g_autoptr(GArray) booting = list_booting(&one);

    if (!booting || forget_ended_starts(starts, booting) < 2) {
        return picked;
    }
    FOR_EACH_VALUE (int, vm_id, booting) {
        if (requests->len + picked->len >= PARALLEL_CONNECTIONS || deadline_passed(one.deadline)) {
            break;
        }
        if (ints_have(starts, *vm_id)) {
            continue;
        }

        g_autoptr(vm_t) vm = one_read_vm(&one, *vm_id, NULL);

        if (!vm || !vm->devices->len || has_host(requests, vm->host_id) ||
            has_host(picked, vm->host_id)) {
            continue;
        }

        g_autoptr(host_t) host = read_host_in_queue(&one, vm, directory);

        if (host && ahead_note_start(vm->id)) {
            struct hook_request request = {.host = g_steal_pointer(&host),
                                           .trigger = {EVENT_START, vm->id},
                                           .actor = sync->actor,
                                           .is_ahead = true};

            g_ptr_array_add(picked, g_memdup2(&request, sizeof request));
        }
    }
    return picked;
}
