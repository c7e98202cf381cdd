/* Bounds how fast passwords can be guessed.  All clients of a tunnel or a proxy share an address,
 * so after too many wrong ones nobody is locked out: each must wait for a turn.  Any thread may
 * call. */
#pragma once

#include "util/deadline.h"

#define GUESSES_PAUSE_SECONDS 3 /* Between two turns of one address. */
#define GUESSES_MAX_WAIT_SECONDS 60

struct guess {
    const char *address;
    const char *user;
    const char *secret;
    deadline_t turn; /* When it may be checked; 0 if it need not wait. */
};

struct guesses *guesses_new(void);
void guesses_free(struct guesses *guesses);

/* Counts it as wrong beforehand, or guesses in parallel would pass the count, and sets its turn.
 * False if that is too far off; it must then not be checked at all. */
bool guesses_add(struct guesses *guesses, struct guess *guess);

/* For one that was right. */
void guesses_take_back(struct guesses *guesses, const struct guess *guess);
