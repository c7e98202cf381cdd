#include "planes/infiniband/plane.h"

#include "planes/infiniband/transaction.h"
#include "util/each.h"
#include "util/parallel.h"

static void
batch_free(void *batch)
{
    g_ptr_array_unref(((struct ib_batch *)batch)->jobs);
    g_free(batch);
}

static struct ib_batch *
batch_of(GPtrArray *batches, const struct fabric *fabric)
{
    FOR_EACH (struct ib_batch, batch, batches) {
        if (batch->fabric == fabric) {
            return batch;
        }
    }
    g_ptr_array_add(
        batches,
        g_memdup2(&(struct ib_batch){fabric, g_ptr_array_new_with_free_func(g_free), report_new()},
                  sizeof(struct ib_batch)));
    return batches->pdata[batches->len - 1];
}

static void
add_host(GPtrArray *batches, const struct plane_run *run, const struct target *target,
         GPtrArray *report)
{
    const struct host *host = target->snapshot->host;
    g_autoptr(GError) error = NULL;
    const struct fabric *fabric =
        fabrics_find(run->settings->fabrics, host->cluster_id, host->cluster, &error);

    FOR_EACH (struct want, want, target->wants) {
        if (want->kind != DEVICE_NIC || !want->in_scope || want->wire->role != ROLE_INFINIBAND) {
            continue;
        }

        struct ib_batch *batch = fabric ? batch_of(batches, fabric) : NULL;
        struct finding *finding = report_add(batch ? batch->report : report, INFINIBAND_PLANE, host,
                                             want, guid_format(want->wire->guid).text);

        if (batch) {
            g_ptr_array_add(batch->jobs, g_memdup2(&(struct ib_job){want, target, finding, false},
                                                   sizeof(struct ib_job)));
        } else {
            finding_fail(finding, error->message);
        }
    }
}

static void
converge_fabric(void *batch, void *run)
{
    ib_converge(batch, run);
}

static void
converge(const struct plane_run *run, GPtrArray *report)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func(batch_free);

    FOR_EACH (struct target, target, run->targets) {
        add_host(batches, run, target, report);
    }
    parallel_each(batches, PARALLEL_CONNECTIONS, converge_fabric, (void *)run);
    FOR_EACH (struct ib_batch, batch, batches) {
        g_ptr_array_extend_and_steal(report, batch->report);
    }
}

const struct plane infiniband_plane = {.converge = converge};
