/* A diagnosis as it is reported.  docs/doctor.md has the format. */
#pragma once

#include "doctor/diagnosis.h"

/* 'repair' is the command that would repair this machine, or NULL for saved output. */
json_t *diagnosis_to_json(const struct diagnosis *diagnosis, const char *name, const char *repair);

/* An array of the texts in 'lines', which may be NULL. */
json_t *findings_lines_to_json(const GPtrArray *lines);

/* Prints that for people. */
void diagnosis_print(const json_t *json);
