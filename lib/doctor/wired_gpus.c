#include "doctor/wired_gpus.h"

#include "model/plane.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "one/vms.h"
#include "util/each.h"

#define RUN_VERIFY "; run 'onefabric verify'"

struct island_books {
    GPtrArray *all_hosts;
    GPtrArray *tenants;
    GPtrArray *vms;
    GPtrArray *vnets;
};
typedef struct island_books island_books_t;

static void
island_books_clear(struct island_books *books)
{
    g_clear_pointer(&books->all_hosts, g_ptr_array_unref);
    g_clear_pointer(&books->tenants, g_ptr_array_unref);
    g_clear_pointer(&books->vms, g_ptr_array_unref);
    g_clear_pointer(&books->vnets, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(island_books_t, island_books_clear)

static bool
read_books(struct one *one, struct island_books *books, GError **error)
{
    books->all_hosts = one_read_hosts(one, error);
    books->tenants = books->all_hosts ? one_read_tenants(one, error) : NULL;
    books->vms = books->tenants ? one_read_vms(one, error) : NULL;
    books->vnets = books->vms ? one_read_vnets(one, error) : NULL;
    return books->vnets != NULL;
}

/* Rows that cannot be used are all in the island "". */
static const char *
island_of(const struct wire *wire)
{
    if (!role_is_gpu(wire_role(wire))) {
        return NULL;
    }
    return wire->problem ? "" : wire_role(wire)->island(wire);
}

static GHashTable *
list_islands(const GPtrArray *hosts)
{
    GHashTable *islands = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (island_of(wire)) {
                g_hash_table_add(islands, (void *)island_of(wire));
            }
        }
    }
    return islands;
}

static GPtrArray *
hosts_in(GHashTable *islands, const GPtrArray *hosts)
{
    GPtrArray *members = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (island_of(wire) && g_hash_table_contains(islands, island_of(wire))) {
                g_ptr_array_add(members, host);
                break;
            }
        }
    }
    return members;
}

/* Takes 'detail'. */
static void
blame(struct gpu_word *word, enum gpu_condition condition, char *detail)
{
    word->condition = condition;
    g_free(word->detail);
    word->detail = detail;
}

/* A VM stays in the tenant that it started in, even if its NICs no longer select that. */
static const struct tenant *
find_tenant(const struct island_books *books, const struct vm *vm, const struct gpu_word *word)
{
    const struct tenant *tenant = tenant_of_vm(vm, books->vnets, books->tenants, NULL);

    if (!tenant && word->tenant) {
        tenant = tenants_find_name(books->tenants, word->tenant);
    }
    return tenant && tenant_owns(tenant, vm) ? tenant : NULL;
}

static void
blame_partition(struct gpu_word *word, const char *holder)
{
    g_autofree char *owner =
        word->tenant ? g_strconcat("tenant ", word->tenant, NULL) : g_strdup("no tenant");

    word->is_misplaced = true;
    blame(word, GPU_LEAKS,
          g_strdup_printf("%s has it, but it is in partition %d, which belongs to %s" RUN_VERIFY,
                          holder, word->partition, owner));
}

/* 'tenant' may be NULL. */
static void
judge_used(struct gpu_word *word, const struct tenant *tenant, const char *holder)
{
    bool is_suspended = tenant && tenant->state == TENANT_SUSPENDED;

    if (word->partition) {
        if (!tenant || is_suspended || g_strcmp0(word->tenant, tenant->name) != 0) {
            blame_partition(word, holder);
        }
    } else if (word->condition == GPU_WELL && is_suspended) {
        blame(word, GPU_WELL,
              g_strdup_printf("in no partition while tenant %s is suspended", tenant->name));
    } else if (word->condition == GPU_WELL) {
        blame(word, GPU_NO_PARTITION,
              g_strdup_printf("%s has it, but it is in no partition" RUN_VERIFY, holder));
    }
}

/* A GPU whose VM is between states may rightly be in its partition or in none.  'vm' may be NULL.
 */
static void
judge_holder(const struct island_books *books, const struct host *host, const struct vm *vm,
             struct gpu_word *word)
{
    const struct tenant *assignee =
        host->bare_metal ? tenants_find_assignee(books->tenants, host->id, word->address) : NULL;
    g_autofree char *holder = assignee ? g_strconcat("tenant ", assignee->name, NULL)
                                       : g_strdup_printf("VM %d", word->vm_id);

    if (assignee) {
        judge_used(word, assignee, holder);
    } else if (word->vm_id >= 0 && !vm) {
        blame(word, GPU_UNKNOWN, g_strdup_printf("its %s cannot be read" RUN_VERIFY, holder));
    } else if (!vm || vm_phase(vm) <= PHASE_OFF) {
        if (word->tenant) {
            blame_partition(word, "no running VM");
        }
    } else if (vm_phase(vm) == PHASE_RUNNING || word->partition) {
        judge_used(word, find_tenant(books, vm, word), holder);
    }
}

static guint
hash_partition(const void *pointer)
{
    const struct gpu_word *word = pointer;

    return g_direct_hash(word->fabric) + word->partition;
}

static gboolean
share_partition(const void *left, const void *right)
{
    const struct gpu_word *a = left;
    const struct gpu_word *b = right;

    return a->partition == b->partition && a->fabric == b->fabric;
}

/* By any GPU of a partition, how many of its GPUs belong there. */
static GHashTable *
count_rightful(const GPtrArray *words)
{
    GHashTable *counts = g_hash_table_new(hash_partition, share_partition);

    FOR_EACH (struct gpu_word, word, words) {
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, word));

        g_hash_table_insert(counts, word, GINT_TO_POINTER(count + !word->is_misplaced));
    }
    return counts;
}

/* A GPU that is where it belongs is reached by any that is not. */
static void
judge_company(struct gpu_word *word, int rightful)
{
    if (rightful < word->members) {
        blame(word, GPU_LEAKS,
              g_strdup_printf(
                  "its partition %d also has %d GPU(s) that tenant %s does not hold" RUN_VERIFY,
                  word->partition, word->members - rightful, word->tenant));
    }
}

static void
judge_all(const struct island_books *books, const GPtrArray *hosts, const GPtrArray *words)
{
    g_autoptr(GHashTable) hosts_by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) vms_by_id = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct host, host, hosts) {
        g_hash_table_insert(hosts_by_id, GINT_TO_POINTER(host->id), host);
    }
    FOR_EACH (struct vm, vm, books->vms) {
        g_hash_table_insert(vms_by_id, GINT_TO_POINTER(vm->id), vm);
    }
    FOR_EACH (struct gpu_word, word, words) {
        if (word->fabric) {
            judge_holder(books, g_hash_table_lookup(hosts_by_id, GINT_TO_POINTER(word->host_id)),
                         g_hash_table_lookup(vms_by_id, GINT_TO_POINTER(word->vm_id)), word);
        }
    }

    g_autoptr(GHashTable) rightful = count_rightful(words);

    FOR_EACH (struct gpu_word, word, words) {
        if (word->tenant && !word->is_misplaced) {
            judge_company(word, GPOINTER_TO_INT(g_hash_table_lookup(rightful, word)));
        }
    }
}

static void
add_unknown(const GPtrArray *hosts, const GError *error, GPtrArray *words)
{
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (island_of(wire)) {
                gpu_word_add(words, host, wire)->detail = g_strdup(error->message);
            }
        }
    }
}

GPtrArray *
wired_gpus_examine(const struct settings *settings, struct one *one, const GPtrArray *hosts)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(gpu_word_free);
    g_autoptr(GHashTable) islands = list_islands(hosts);
    g_auto(island_books_t) books = {0};
    g_autoptr(GError) error = NULL;

    if (!g_hash_table_size(islands)) {
        return words;
    }
    if (!read_books(one, &books, &error)) {
        add_unknown(hosts, error, words);
        return words;
    }

    g_autoptr(GPtrArray) members = hosts_in(islands, books.all_hosts);

    FOR_EACH_PLANE (plane) {
        if (plane->examine_gpus) {
            plane->examine_gpus(settings, members, books.tenants, words);
        }
    }
    judge_all(&books, members, words);
    return words;
}

static int
gravity(const struct gpu_word *word)
{
    return word->condition == GPU_LEAKS ? GPU_CONDITION_COUNT : (int)word->condition;
}

const struct gpu_word *
wired_gpus_find_worst(const GPtrArray *words, int host_id, int vm_id)
{
    const struct gpu_word *worst = NULL;

    FOR_EACH (struct gpu_word, word, words) {
        if (word->host_id == host_id && (vm_id < 0 || word->vm_id == vm_id) &&
            gravity(word) > (worst ? gravity(worst) : GPU_WELL)) {
            worst = word;
        }
    }
    return worst;
}
