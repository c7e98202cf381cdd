/* Where each check belongs, and the shell script that collects its evidence.  No I/O. */
#pragma once

#include "doctor/diagnosis.h"
#include "util/settings.h"

/* Lines "MARK PLACE CHECK" and "MARK end STATUS" frame what was collected for a check. */
#define SECTION_MARK "### onefabric"

/* Begins each line that a guest has written, so that none of them can be a mark. */
#define GUEST_QUOTE "| "

enum depth {
    DEPTH_GLANCE, /* For monitoring. */
    DEPTH_USUAL,
    DEPTH_PROOF, /* What loads the GPUs, and only that. */
};

/* NVIDIA's tools are not always on a service's path. */
#define TOOLS_ENVIRONMENT                                                                          \
    "export LC_ALL=C TZ=UTC PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH\n"

/* PLACE_FILE if the check does not apply. */
enum place section_place(const struct diagnosis *diagnosis, enum check check);

/* The PCI bus of the host, which tells the platform. */
char *section_inventory(void);

/* All that belongs in 'place'; NULL if nothing does.  It changes nothing, and exits 0. */
char *section_script(const struct diagnosis *diagnosis, const struct settings *settings,
                     enum place place, enum depth depth);

/* A section with one line that we have found out ourselves. */
char *section_of_line(enum place place, enum check check, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* What a guest has answered to 'script', so that it can be read as nothing else: only the sections
 * that the script has, with their lines quoted. */
char *section_quote_guest(const char *script, const char *output);
