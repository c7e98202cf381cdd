#include "planes/nvswitch/routes.h"

#include "planes/nvswitch/matrix.h"
#include "planes/nvswitch/name.h"
#include "planes/nvswitch/plan.h"
#include "util/each.h"

void
routes_report(const json_t *audit, const struct board *board, const struct target *target,
              GPtrArray *report)
{
    static const enum verdict verdicts[] = {[MATRIX_OK] = VERDICT_OK,
                                            [MATRIX_UNKNOWN] = VERDICT_UNKNOWN,
                                            [MATRIX_MISSING] = VERDICT_MISSING,
                                            [MATRIX_LEAK] = VERDICT_LEAK};
    const struct host *host = target->snapshot->host;
    struct finding *whole = report_add(report, NVSWITCH_PLANE, host, NULL, ROUTES_DEVICE);
    g_autoptr(GError) error = NULL;
    g_autoptr(board_t) then = board_from_json(audit, &error);
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    const char *output = json_text_at(audit, "output");

    if (!then) {
        finding_fail(whole, error->message);
        return;
    }

    struct matrix_judgement judgement = matrix_judge(output ? output : "", then);
    modules_t hurt = judgement.leaking ? judgement.leaking : judgement.short_of_links;

    if (board_gap(board)) {
        g_autofree char *lost = modules_text(board_gap(board));

        finding_judge(report_add(report, NVSWITCH_PLANE, host, NULL, "NVSwitch fabric"),
                      VERDICT_NOTE,
                      "degraded: no partition has GPU %s; look at Fabric Manager's log", lost);
    }
    finding_judge(whole, verdicts[judgement.verdict], "%s", judgement.detail);
    FOR_EACH (struct want, want, target->wants) {
        if (want->kind == DEVICE_GPU && want->intent != INTENT_PARK &&
            gpu_map_module(&board->map, want->address) & hurt &&
            g_hash_table_add(told, GINT_TO_POINTER(want->vm_id))) {
            g_autofree char *device = g_strdup_printf(ROUTES_DEVICE " of VM %d", want->vm_id);

            finding_judge(report_add(report, NVSWITCH_PLANE, host, want, device), whole->verdict,
                          "%s", judgement.detail);
        }
    }
    g_free(judgement.detail);
}
