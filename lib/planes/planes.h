/* Questions to all planes at once.  model/catalog.h has those that the model asks too. */
#pragma once

#include "model/tenant_networks.h"

/* To be called on the findings of a whole survey. */
void planes_conclude(GPtrArray *report);

/* Whether this machine can log in to, and read, the devices that the host is wired to. */
bool planes_check_access(const struct settings *settings, const struct host *host, GError **error);

/* For 'status'; it asks no device.  For each plane that has named fabrics, sets that plane's name
 * in 'fabrics' to the host's fabrics, or to null.  Fails with the first trouble, having set them
 * all.
 */
bool planes_health(const struct settings *settings, const struct host *host, json_t *fabrics,
                   GError **error);

/* Fails if the host has a GPU whose fabric nobody can ask: it lacks a row, or its row names no
 * fabric that is known here.  No I/O. */
bool planes_check_gpus_known(const struct settings *settings, const struct host *host,
                             GError **error);

/* Whether it is a GPU that no VM may have without a row of wiring. */
bool planes_wire_gpu(const struct settings *settings, const struct host *host,
                     const struct host_device *device);

/* The names, with commas, of the fabrics of the first plane that has any for the host; or NULL. */
const char *planes_fabric_of(const struct settings *settings, const struct host *host);

/* Adds to the set 'away' the wire_far_end() of each port of 'hosts' where nothing answers. */
void planes_find_away(const struct settings *settings, const GPtrArray *hosts, GHashTable *away);

/* The name of the port's fabric, or NULL. */
const char *wire_fabric(const struct settings *settings, const struct host *host,
                        const struct wire *wire);

/* The name of the port's switch, or else of its fabric; NULL if it has neither. */
const char *wire_far_end(const struct settings *settings, const struct host *host,
                         const struct wire *wire);

/* See 'note_failed_change' in struct plane. */
void wire_note_failed_change(const struct wire *wire);

/* Whether placement is to keep a device that has no wiring from every VM. */
bool planes_bar_device(const struct settings *settings, const struct host *host,
                       const struct host_device *device);

/* Whether its plane can tell if this port has link. */
bool wire_shows_link(const struct wire *wire);

/* "up", "down" or "unknown"; NULL unless wire_shows_link().  Each fabric is asked once for the life
 * of 'cache', which link_cache_new() makes. */
const char *wire_link(GHashTable *cache, const struct settings *settings, const struct host *host,
                      const struct wire *wire);
GHashTable *link_cache_new(void);

/* For 'wiring discover': see struct discovery, and 'discover' in struct plane. */
bool planes_can_discover(const struct settings *settings, const GPtrArray *switches,
                         bool only_switches);
json_t *planes_discover(const struct settings *settings, const GPtrArray *hosts,
                        const GPtrArray *switches, bool only_switches, GPtrArray *columns);

/* Appends a comma and an entry to a host's PCI filter for each plane that needs one. */
void planes_extend_pci_filter(const struct settings *settings, GString *filter);

/* The one spelling of the name of a switch's port; NULL if no plane has such ports. */
char *planes_spell_port(const char *text);
