/* What the background sync last saw, for those who report it.
 *
 * A round is {"leader", "time", "seconds", "status", "detail", "findings", "not_covered"} and what
 * watch_describe() gives.  The leader's also has the month's "usage", and "believed_from", from
 * when on the monotonic clock its age counts.
 */
#pragma once

#include "server.h"

#define FIRST_VERIFY "the first verify is under way"

struct last_round *last_round_new(void);
void last_round_free(struct last_round *last);

/* A round in which nothing is known.  'detail' may be NULL. */
json_t *last_round_blank(bool leader, const char *detail);

/* The same, and health says that the background sync is not doing its work. */
json_t *last_round_stalled(bool leader, const char *cause);

/* Takes 'round', which must not be changed afterwards. */
void last_round_set(const struct server *server, json_t *round);

/* For how many seconds a round is believed. */
int last_round_lifetime(const struct settings *settings);

/* Findings that are too old to believe are left out, and the status is then "unknown". */
json_t *last_round_get(const struct server *server);

/* Asks for a verify before the period is over.  The second tells of that once. */
void last_round_ask_again(const struct server *server);
bool last_round_is_asked_again(const struct server *server);

/* Whether the background sync is in the middle of a round. */
void last_round_set_checking(const struct server *server, bool is_checking);
bool last_round_is_checking(const struct server *server);

/* {"status", "detail", "heard"} of a host, leaf or fabric; NULL if it has not been looked at. */
const json_t *last_round_device(const json_t *round, const char *kind, const char *name);

/* How many seconds ago that one last answered, or null. */
json_t *last_round_age(const json_t *device);
