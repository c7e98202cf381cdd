/* Cleaning on a fake host.  Its records are the real ones, in a directory, and its command is
 * real too; but a run that has started waits until the test ends it. */
#pragma once

#include "cleaner/cleaner.h"
#include "fake/hosts/hosts.h"

struct fake_cleaning {
    struct settings *settings;
    char *directory;
    GHashTable *runs; /* The lock of each that has started, by its device. */
};

/* Gives the host those lines as its onefabric.conf.  Its records stay. */
void fake_cleaning_configure(struct fake_machine *host, const char *directory, const char *lines);
void fake_cleaning_free(struct fake_cleaning *cleaning);

/* Without fake_cleaning_configure(), the host is of a release that does not clean. */
struct cleaner fake_cleaner(struct fake_machine *host);

/* Runs the command of each run that has started.  Returns how many there were. */
int fake_cleaning_finish(struct fake_machine *host);

/* Ends them without a word, as a crash does. */
void fake_cleaning_kill(struct fake_machine *host);
