/* The commands that remove a cause.  No I/O. */
#pragma once

#include "doctor/diagnosis.h"

#define SERVICE_PROGRAM PKGLIBEXECDIR "/fabricmanager"

struct remedy_step {
    enum place place;
    char *command; /* For the shell. */
    bool as_root;
};

/* struct remedy_step, in order; none if there is no remedy for that cause on that platform. */
GPtrArray *remedy_steps(const struct diagnosis *diagnosis, enum cause_id cause);

/* One line, with "in the Service VM: " where that applies. */
char *remedy_step_text(const struct remedy_step *step);
