/* The three network hooks. */
#pragma once

#include <stdio.h>

#include "shim/surroundings.h"

struct hook {
    const struct surroundings *host;

    /* The drivers log a hook's 'out' when it succeeds, and its 'err' when it fails. */
    FILE *out;
    FILE *err;

    /* Set by hook_begin(). */
    char remotes[4096];
    bool enforcing;
    bool has_gate;
    struct outline input;

    struct action_result result;
};

/* 'input' is the hook's standard input, which is altered, or NULL.  False if there is nothing to
 * do: the host is off, or the input is unreadable, which is left to the gate and the state hook. */
bool hook_begin(struct hook *hook, const char *program, char *input);

/* The same for a program's main(), on this host and with its standard streams. */
bool hook_begin_here(struct hook *hook, const char *program);

/* Each returns the hook's exit status. */
int hook_pre(struct hook *hook);
int hook_post(struct hook *hook);
int hook_clean(struct hook *hook, const char *host_name);
