#include "planes/nvswitch/routes.h"

#include "planes/nvswitch/audit.h"
#include "planes/nvswitch/matrix.h"
#include "planes/nvswitch/name.h"
#include "planes/nvswitch/plan.h"
#include "util/each.h"

static void
take_judgement(struct finding *finding, struct matrix_judgement judgement)
{
    static const enum verdict verdicts[] = {[MATRIX_OK] = VERDICT_OK,
                                            [MATRIX_UNKNOWN] = VERDICT_UNKNOWN,
                                            [MATRIX_MISSING] = VERDICT_MISSING,
                                            [MATRIX_LEAK] = VERDICT_LEAK};

    finding_judge(finding, verdicts[judgement.verdict], "%s", judgement.detail);
}

static bool
is_gpu_in_use(const struct want *want)
{
    return want->kind == DEVICE_GPU && want->intent != INTENT_PARK;
}

static modules_t
gpus_of_vm(const struct board *board, const struct target *target, int vm_id)
{
    modules_t gpus = 0;

    FOR_EACH (struct want, want, target->wants) {
        if (is_gpu_in_use(want) && want->vm_id == vm_id) {
            gpus |= gpu_map_module(&board->map, want->address);
        }
    }
    return gpus;
}

void
routes_report(const json_t *audit, const struct board *board, const struct target *target,
              GPtrArray *report)
{
    const struct host *host = target->snapshot->host;
    struct finding *whole = report_add(report, NVSWITCH_PLANE, host, NULL, ROUTES_DEVICE);
    g_autoptr(GError) error = NULL;
    g_autoptr(board_t) then = board_from_json(audit, &error);
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    const char *output = json_text_at(audit, "output") ? json_text_at(audit, "output") : "";

    if (!then) {
        finding_fail(whole, error->message);
        return;
    }
    if (board_gap(board)) {
        g_autofree char *lost = modules_text(board_gap(board));

        finding_judge(report_add(report, NVSWITCH_PLANE, host, NULL, "NVSwitch fabric"),
                      VERDICT_NOTE,
                      "degraded: no partition has GPU %s; look at Fabric Manager's log", lost);
    }
    if (audit_lacks_matrix(audit)) {
        finding_judge(whole, VERDICT_NOTE, "not seen: " NO_MATRIX);
        return;
    }

    struct matrix_judgement of_board = matrix_judge(output, then);

    take_judgement(whole, of_board);
    g_free(of_board.detail);
    FOR_EACH (struct want, want, target->wants) {
        if (of_board.verdict < MATRIX_MISSING || !is_gpu_in_use(want) ||
            !g_hash_table_add(told, GINT_TO_POINTER(want->vm_id))) {
            continue;
        }

        g_autofree char *device = g_strdup_printf(ROUTES_DEVICE " of VM %d", want->vm_id);
        struct matrix_judgement of_vm =
            matrix_judge_gpus(output, then, gpus_of_vm(board, target, want->vm_id));

        if (of_vm.verdict >= MATRIX_MISSING) {
            take_judgement(report_add(report, NVSWITCH_PLANE, host, want, device), of_vm);
        }
        g_free(of_vm.detail);
    }
}
