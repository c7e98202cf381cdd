#include "sync/leader.h"

#include "one/raft.h"

bool
leader_check(const struct sync *sync, deadline_t deadline, int *term, GError **error)
{
    struct one one = one_until(sync->one, deadline);

    *term = TERM_SOLO;
    if (sync->host_program) {
        return true;
    }
    return one_check_leader(&one, term, error);
}

static bool
read_term(struct round *round, int *term, GError **error)
{
    GError *cause = NULL;

    if (leader_check(round->sync, round->run.deadline, term, &cause)) {
        return true;
    }
    if (error_is(cause, ERROR_NOT_LEADER)) {
        g_atomic_int_set(&round->not_leader, TRUE);
    }
    g_propagate_error(error, cause);
    return false;
}

bool
leader_note_term(struct round *round, GError **error)
{
    int term = TERM_SOLO;

    if (!read_term(round, &term, error)) {
        return false;
    }
    round->term = term;
    return true;
}

bool
leader_check_term(struct round *round, GError **error)
{
    int term = TERM_SOLO;

    if (round->term == TERM_SOLO) {
        return true;
    }
    if (!read_term(round, &term, error)) {
        return false;
    }
    if (term != round->term) {
        g_atomic_int_set(&round->not_leader, TRUE);
        return fail(error, ERROR_NOT_LEADER, "oned's leader was elected anew meanwhile; try again");
    }
    return true;
}
