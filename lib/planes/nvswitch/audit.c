#include "planes/nvswitch/audit.h"

#include "planes/nvswitch/matrix.h"

json_t *
audit_to_json(const struct board *board, const char *output, bool has_bridge)
{
    json_t *audit = board_to_json(board);
    struct matrix_judgement judgement = {MATRIX_UNKNOWN, NULL};

    if (has_bridge && !matrix_has_route(output)) {
        judgement.detail =
            g_strdup(NO_MATRIX ", so only Fabric Manager's list of partitions was read");
        json_object_set_new(audit, "lacks_matrix", json_true());
    } else {
        judgement = matrix_judge(output, board);
    }
    json_object_update_new(audit, json_pack("{s:o, s:s, s:o}", "output", json_text(output),
                                            "verdict", matrix_verdict_name(judgement.verdict),
                                            "detail", json_text(judgement.detail)));
    g_free(judgement.detail);
    return audit;
}

bool
audit_lacks_matrix(const json_t *audit)
{
    return json_is_true(json_at(audit, "lacks_matrix"));
}
