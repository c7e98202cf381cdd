/* Reading the links of leaves and fabrics, judging them by the samples that this front-end has
 * kept, and keeping the result.  Any thread and any number of programs may do so at once. */
#pragma once

#include "model/plane.h"
#include "planes/link_cloud.h"

/* A leaf, a spine or a fabric, and what is known of its links. */
struct link_device {
    const struct plane *plane; /* It has a link_reader. */
    char *name;                /* Empty for the ports that no registered fabric serves. */
    bool is_spine;  /* One called SPINES_KEY stands for those that a wrong key leaves out. */
    char *hostname; /* Or NULL. */

    GPtrArray *links; /* struct link_health; none until it is read or loaded. */
    char *error;      /* Why it could not be read.  Its links are then all unknown. */
    char *warning;    /* Why the reading could not be stored. */
    int age;          /* Of the reading in seconds, or STAMP_VERY_OLD if there is none. */
    bool lacks_rates; /* There was no recent sample to compare with... */
    int pause;        /* ...and the next is of use after so many seconds. */
};
typedef struct link_device link_device_t;

struct link_device *link_device_new(const struct plane *plane, const char *name);
void link_device_free(void *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(link_device_t, link_device_free)

/* That of the port's device; NULL for a port whose link nobody can read. */
const char *link_device_name(const struct settings *settings, const struct host *host,
                             const struct wire *wire);

/* "leaf", "spine" or "fabric". */
const char *link_device_kind(const struct link_device *device);

/* Appends the spines that the settings name, unless they are among 'devices'. */
void link_devices_add_spines(GPtrArray *devices, const struct settings *settings);

/* A struct link_device for each that 'hosts' are wired to, and then for each spine.  It asks none
 * of them. */
GPtrArray *link_devices_list(const struct settings *settings, const GPtrArray *hosts);

/* Takes one sample of all its links, judges them, and stores both.  Whatever fails, the device then
 * has a link for each port that is wired to it. */
void link_device_read(struct link_device *device, const struct settings *settings,
                      const struct link_cloud *cloud);

/* Gives it what was stored last, however old, with the holders of that time.  It asks nobody. */
void link_device_load(struct link_device *device);

/* Reads all of 'devices' side by side.  One that lacks rates is read again after its pause. */
void link_devices_read(GPtrArray *devices, const struct settings *settings,
                       const struct link_cloud *cloud);

/* link_devices_list(), with each of them loaded. */
GPtrArray *link_devices_load(const struct settings *settings, const GPtrArray *hosts);
