/* The reachability matrix of nvswitch-audit: how many links the switches route between two GPUs.
 * It proves isolation, not that the links are up.  No I/O. */
#pragma once

#include "planes/nvswitch/board.h"

enum matrix_verdict {
    MATRIX_OK,
    MATRIX_UNKNOWN,
    MATRIX_MISSING,
    MATRIX_LEAK
};

struct matrix_judgement {
    enum matrix_verdict verdict; /* The worst of any pair. */
    char *detail;                /* Names every wrong pair, the worst kind first. */
};

/* Wants the partition's links between any two GPUs of an active partition, and none between any
 * others.  The caller frees 'detail'. */
struct matrix_judgement matrix_judge(const char *text, const struct board *board);

/* The same for only those pairs that have one of 'gpus'. */
struct matrix_judgement matrix_judge_gpus(const char *text, const struct board *board,
                                          modules_t gpus);

/* Sets routed[N] to the GPUs that have a route to or from GPU N.  False unless the matrix has a
 * count for each two of 'modules'. */
bool matrix_routes(const char *text, modules_t modules, modules_t routed[MODULE_MAX + 1]);

bool matrix_has_route(const char *text);

/* "ok", "unknown", "missing" or "leak". */
const char *matrix_verdict_name(enum matrix_verdict verdict);
