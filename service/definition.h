/* The Service VM's domain XML. */
#pragma once

#include "planes/nvswitch/sysfs.h"

/* The site's template, or else ours, with this name, the image as its first disk, and each of
 * 'switches' (struct pci_device) passed through.  'uuid' may be NULL. */
char *definition_make(const char *name, const char *uuid, const char *image,
                      const GPtrArray *switches, GError **error);
