#include "planes/nvswitch/observe.h"

#include "planes/nvswitch/matrix.h"
#include "planes/nvswitch/name.h"
#include "util/each.h"
#include "util/parallel.h"

#define BOARDS_KEY "boards read"

struct board_reading {
    const struct plane_run *run;
    const struct target *target;
    json_t *audit;
    GError *error;
};

static void
reading_free(void *pointer)
{
    struct board_reading *reading = pointer;

    json_decref(reading->audit);
    g_clear_error(&reading->error);
    g_free(reading);
}

static GQuark
audit_key(const struct target *target)
{
    g_autofree char *key = g_strdup_printf("audit of host %d", target->snapshot->host->id);

    return g_quark_from_string(key);
}

static void
release_json(void *json)
{
    json_decref(json);
}

void
nvswitch_keep_audit(struct observation *observation, const struct target *target, json_t *audit)
{
    g_datalist_id_set_data_full(&observation->readings, audit_key(target),
                                audit ? json_incref(audit) : json_null(), release_json);
}

static void
read_board(void *item, void *context G_GNUC_UNUSED)
{
    struct board_reading *reading = item;
    struct host_link *link = reading->target->link;
    deadline_t deadline =
        deadline_within(reading->run->deadline, reading->run->settings->service_vm_timeout);

    if (json_is_null(reading->audit)) {
        error_set(&reading->error, ERROR_UNKNOWN, "its Service VM could not be asked");
    } else if (!reading->audit) {
        reading->audit = link->call(link, "audit", NULL, deadline, &reading->error);
    }
}

static struct vertex *
gpu_vertex(struct observation *observation, const struct host *host, const struct board *board,
           int module)
{
    struct vertex *vertex = observation_device(observation, host, board->map.addresses[module]);

    if (!vertex->plane) {
        vertex->plane = NVSWITCH_PLANE;
        vertex->label = observation_text(observation, "%s GPU %d", host->name, module);
    }
    return vertex;
}

static bool
add_board(struct observation *observation, const struct host *host, const json_t *audit,
          GError **error)
{
    g_autoptr(board_t) board = board_from_json(audit, error);
    const char *output = json_text_at(audit, "output");
    modules_t routed[MODULE_MAX + 1] = {0};

    if (!board) {
        return false;
    }
    if (board->map_problem) {
        return fail(error, ERROR_UNKNOWN, "%s", board->map_problem);
    }

    bool is_whole = matrix_routes(output ? output : "", board->map.mapped, routed);

    for (int from = 0; from <= MODULE_MAX; from++) {
        if (!(board->map.mapped & MODULE_BIT(from))) {
            continue;
        }

        struct vertex *gpu = gpu_vertex(observation, host, board, from);

        for (int to = 0; to <= MODULE_MAX; to++) {
            if (routed[from] & board->map.mapped & MODULE_BIT(to)) {
                vertex_add_edge(gpu, (struct edge){.to = gpu_vertex(observation, host, board, to),
                                                   .label = "NVLink"});
            }
        }
    }
    if (!is_whole) {
        return fail(error, ERROR_UNKNOWN,
                    "nvswitch-audit does not give each pair of GPUs; look at its output");
    }
    return true;
}

static bool
has_gpus_on_a_board(const struct target *target)
{
    const struct snapshot *snapshot = target->snapshot;

    FOR_EACH_VALUE (struct host_device, device, snapshot->host->devices) {
        if (pci_is_gpu(device->id)) {
            return target->link && snapshot->facts->has_nvswitch;
        }
    }
    return false;
}

static int
boards_read(struct observation *observation)
{
    return GPOINTER_TO_INT(g_datalist_get_data(&observation->readings, BOARDS_KEY));
}

void
nvswitch_observe_hosts(const struct plane_run *run, struct observation *observation)
{
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(reading_free);
    int count = boards_read(observation);

    FOR_EACH (struct target, target, run->targets) {
        if (has_gpus_on_a_board(target)) {
            struct board_reading reading = {
                run, target,
                g_datalist_id_remove_no_notify(&observation->readings, audit_key(target)), NULL};

            g_ptr_array_add(readings, g_memdup2(&reading, sizeof reading));
        }
    }
    parallel_each(readings, PARALLEL_CONNECTIONS, read_board, NULL);
    FOR_EACH (struct board_reading, reading, readings) {
        const struct host *host = reading->target->snapshot->host;

        if (!reading->error && add_board(observation, host, reading->audit, &reading->error)) {
            count++;
        } else {
            observation_miss(observation, NVSWITCH_PLANE, true, "the NVLink routes of %s: %s",
                             host->name, reading->error->message);
        }
    }
    g_datalist_set_data(&observation->readings, BOARDS_KEY, GINT_TO_POINTER(count));
}

void
nvswitch_observe(const struct settings *settings G_GNUC_UNUSED,
                 const GPtrArray *hosts G_GNUC_UNUSED, struct observation *observation)
{
    if (boards_read(observation)) {
        observation_cover(observation, NVSWITCH_PLANE,
                          "the GPUs of %d board(s), by the routes that nvswitch-audit reads",
                          boards_read(observation));
    }
}
