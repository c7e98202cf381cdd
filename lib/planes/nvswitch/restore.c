#include "planes/nvswitch/restore.h"

#include "util/each.h"

static bool
is_wanted(const struct board *board, const struct partition *partition, const struct facts *facts,
          bool of_domains)
{
    bool wanted = partition->by_hand;

    FOR_EACH (struct domain, domain, facts->domains) {
        modules_t modules = gpu_map_modules(&board->map, domain->devices);

        if (modules == partition->modules) {
            wanted |= of_domains && !partition->forced_off;
        } else if (modules & partition->modules) {
            return false;
        }
    }
    return wanted;
}

GPtrArray *
restore_plan(const struct board *board, const struct facts *facts, bool of_domains)
{
    GPtrArray *plan = g_ptr_array_new();
    modules_t taken = 0;

    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->active) {
            taken |= partition->modules;
        }
    }
    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->modules && !(partition->modules & taken) &&
            is_wanted(board, partition, facts, of_domains)) {
            g_ptr_array_add(plan, partition);
            taken |= partition->modules;
        }
    }
    return plan;
}
