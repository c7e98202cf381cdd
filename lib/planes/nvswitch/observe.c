#include "planes/nvswitch/observe.h"

#include "planes/nvswitch/audit.h"
#include "planes/nvswitch/matrix.h"
#include "planes/nvswitch/name.h"
#include "util/each.h"
#include "util/parallel.h"

#define BOARD_READING "board of host %d"

struct board_reading {
    struct gpu_map map;
    modules_t routed[MODULE_MAX + 1];
    bool is_from_list; /* The routes are only those that the active partitions should have. */
    GError *error;     /* The routes that could be read still count. */
};

struct board_question {
    const struct plane_run *run;
    const struct target *target;
    struct observation *observation;
};

static void
reading_free(void *reading)
{
    g_clear_error(&((struct board_reading *)reading)->error);
    g_free(reading);
}

static void
join_active_partitions(struct board_reading *reading, const struct board *board)
{
    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        for (int module = 0; partition->active && module <= MODULE_MAX; module++) {
            if (partition->modules & MODULE_BIT(module)) {
                reading->routed[module] |= partition->modules & ~MODULE_BIT(module);
            }
        }
    }
    reading->is_from_list = true;
}

static bool
read_routes(struct board_reading *reading, const json_t *audit, GError **error)
{
    g_autoptr(board_t) board = board_from_json(audit, error);
    const char *output = json_text_at(audit, "output");

    if (!board) {
        return false;
    }
    if (board->map_problem) {
        return fail(error, ERROR_UNKNOWN, "%s", board->map_problem);
    }
    reading->map = board->map;
    if (audit_lacks_matrix(audit)) {
        join_active_partitions(reading, board);
        return true;
    }
    if (!matrix_routes(output ? output : "", board->map.mapped, reading->routed)) {
        return fail(error, ERROR_UNKNOWN,
                    "nvswitch-audit does not give each pair of GPUs; look at its output");
    }
    return true;
}

/* Takes 'reading', which is NULL for a host whose board is not to be seen. */
static void
keep(struct observation *observation, const struct target *target, struct board_reading *reading)
{
    readings_put(observation->readings, (struct reading){observation->began, reading, reading_free},
                 BOARD_READING, target->snapshot->host->id);
}

void
nvswitch_keep_audit(struct observation *observation, const struct target *target, json_t *audit)
{
    struct board_reading *reading = g_new0(struct board_reading, 1);

    if (audit) {
        read_routes(reading, audit, &reading->error);
    } else {
        error_set(&reading->error, ERROR_UNKNOWN, "its Service VM could not be asked");
    }
    keep(observation, target, reading);
}

static void
read_board(void *item, void *context G_GNUC_UNUSED)
{
    const struct board_question *question = item;
    struct board_reading *reading = g_new0(struct board_reading, 1);
    struct host_link *link = question->target->link;
    deadline_t deadline =
        deadline_within(question->run->deadline, question->run->settings->service_vm_timeout);
    g_autoptr(json_t) audit = link->call(link, "audit", NULL, deadline, &reading->error);

    if (audit) {
        read_routes(reading, audit, &reading->error);
    }
    keep(question->observation, question->target, reading);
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

void
nvswitch_read_hosts(const struct plane_run *run, struct observation *observation)
{
    g_autoptr(GPtrArray) questions = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct target, target, run->targets) {
        g_autoptr(reading_t) kept =
            readings_get(observation->readings, BOARD_READING, target->snapshot->host->id);

        if (!has_gpus_on_a_board(target)) {
            keep(observation, target, NULL);
        } else if (!kept || kept->taken < observation->began) {
            struct board_question question = {run, target, observation};

            g_ptr_array_add(questions, g_memdup2(&question, sizeof question));
        }
    }
    parallel_each(questions, PARALLEL_CONNECTIONS, read_board, NULL);
}

static struct vertex *
gpu_vertex(struct observation *observation, const struct host *host, const struct gpu_map *map,
           int module)
{
    struct vertex *vertex = observation_device(observation, host, map->addresses[module]);

    if (!vertex->plane) {
        vertex->plane = NVSWITCH_PLANE;
        vertex->label = observation_text(observation, "%s GPU %d", host->name, module);
    }
    return vertex;
}

static void
add_board(struct observation *observation, const struct host *host,
          const struct board_reading *reading)
{
    const struct gpu_map *map = &reading->map;

    for (int from = 0; from <= MODULE_MAX; from++) {
        if (!(map->mapped & MODULE_BIT(from))) {
            continue;
        }

        struct vertex *gpu = gpu_vertex(observation, host, map, from);

        for (int to = 0; to <= MODULE_MAX; to++) {
            if (reading->routed[from] & map->mapped & MODULE_BIT(to)) {
                vertex_add_edge(gpu, (struct edge){.to = gpu_vertex(observation, host, map, to),
                                                   .label = "NVLink"});
            }
        }
    }
}

void
nvswitch_observe(const struct settings *settings G_GNUC_UNUSED, const GPtrArray *hosts,
                 struct observation *observation)
{
    int count = 0;
    int listed = 0;

    FOR_EACH (struct host, host, hosts) {
        g_autoptr(reading_t) kept = readings_get(observation->readings, BOARD_READING, host->id);
        const struct board_reading *reading = kept ? kept->value : NULL;

        if (!reading) {
            continue;
        }
        add_board(observation, host, reading);
        if (reading->error) {
            observation_miss(observation, NVSWITCH_PLANE, true, "the NVLink routes of %s: %s",
                             host->name, reading->error->message);
        } else if (reading->is_from_list) {
            observation_miss(observation, NVSWITCH_PLANE, false,
                             "the NVLink routes of %s: " NO_MATRIX, host->name);
            listed++;
        } else {
            count++;
        }
    }
    if (listed) {
        observation_cover(
            observation, NVSWITCH_PLANE,
            "the GPUs of %d board(s), only by the partitions that Fabric Manager lists", listed);
    }
    if (count) {
        observation_cover(observation, NVSWITCH_PLANE,
                          "the GPUs of %d board(s), by the routes that nvswitch-audit reads",
                          count);
    }
}
