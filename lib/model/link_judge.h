/* Judging a link by a sample and by its history.  No I/O. */
#pragma once

#include "model/link_sample.h"

struct link_limits {
    int window;                     /* In seconds. */
    int counts[LINK_MEASURE_COUNT]; /* So many within the window are a fault. */
};

/* 'history' is an object, at first empty, that only this function reads and changes.  'now' is in
 * seconds, on any clock that never goes back for this history.  'link' comes with its holder, and
 * gets its switch's end and its verdict.  Returns whether it takes another sample to tell. */
bool link_judge(struct link_health *link, const struct link_sample *sample, json_t *history,
                gint64 now, const struct link_limits *limits);
