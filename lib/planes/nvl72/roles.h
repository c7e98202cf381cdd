/* The wiring row of a GPU in an NVLink domain.  Its key is "GPU 0x...", since a UID can be a port's
 * GUID too. */
#pragma once

#include "model/wiring.h"

#define NVL_MAX_TRAY 255
#define NVL_MAX_MODULE 16

extern const struct port_role nvlink_role;

struct nvl_uid_text {
    char text[24];
};

/* 16 hexadecimal digits, or up to 16 after 0x.  Neither NULL nor 0 is a UID. */
bool nvl_uid_parse(const char *text, guint64 *uid);

/* "0x00a1b2c3d4e5f607" */
struct nvl_uid_text nvl_uid_format(guint64 uid);

/* The key of that GPU's row. */
struct nvl_uid_text nvl_uid_key(guint64 uid);

/* The texts of one row.  Each may be NULL. */
struct nvl_row {
    const char *uid;
    const char *chassis;
    const char *tray;
    const char *module;
    const char *domain_uuid;
};

/* Checks the values of one GPU. */
struct wire *wire_new_nvlink(pci_address_t address, struct nvl_row row);

/* Whether the row is of this role, and its values are valid. */
static inline bool
wire_is_rack_gpu(const struct wire *wire)
{
    return wire_role(wire) == &nvlink_role && wire->key;
}

/* These give 0, NULL or -1 unless it is a GPU's row with a valid value. */
guint64 wire_gpu_uid(const struct wire *wire);
const char *wire_chassis(const struct wire *wire);
const char *wire_domain_uuid(const struct wire *wire);
int wire_tray(const struct wire *wire);
int wire_module(const struct wire *wire);

/* Whether it is a GB200 or a GB300. */
bool nvl_is_rack_gpu(struct pci_id id);
