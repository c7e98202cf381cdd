/* Writing the history of verdicts: a record for each check of the daemon's, and one for each
 * verify that has found a leak and each round that has repaired one.  Tenants go by the ids of
 * their documents, which are never reused. */
#pragma once

#include "audit/format.h"

#define CHECK_ISOLATED "isolated"
#define CHECK_LEAK "leak"
#define CHECK_NOT_PROVED "not proved"
#define CHECK_UNCHECKED "unchecked"

/* What lasts from one check to the next.  It starts zeroed. */
struct check_writer {
    gint64 real; /* Of the last check that was written. */
    gint64 monotonic;
    const char *interruption;
    json_t *roster;
    json_t *covered;
};

struct tenant_check {
    gint64 began;
    int most_seconds;       /* A longer time since the last check is a gap. */
    const json_t *roster;   /* [{"id", "name"}] of all tenants. */
    const json_t *verdicts; /* By name.  A tenant without one was not checked. */
    const json_t *proof;    /* As verify has it, or NULL. */
};

void checks_record(const struct settings *settings, struct check_writer *writer,
                   const struct tenant_check *check);

/* The time up to the next check is a gap.  'cause' is the literal "lead" or "failed". */
void checks_interrupt(struct check_writer *writer, const char *cause);
void checks_writer_clear(struct check_writer *writer);

/* For a leak of those tenants that a verify has just found. */
void checks_record_sighting(const struct settings *settings, json_t *tenant_ids);

/* Whom the leaks that one round has repaired concern. */
struct repaired_leaks {
    json_t *tenant_ids;    /* An array, or NULL. */
    bool may_reach_others; /* The devices may have been in further networks. */
};

/* Adds a tenant, unless it is there. */
void checks_add_repaired(struct repaired_leaks *leaks, int tenant_id);

/* Writes a record unless there is nothing to say, and clears 'leaks'. */
void checks_record_repair(const struct settings *settings, struct repaired_leaks *leaks);
