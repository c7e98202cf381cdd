#include "planes/nvl72/roles.h"

#include <stdio.h>

#include "planes/list.h"
#include "planes/nvl72/imex.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/sheet.h"

#define DEVICE_GB200 0x2941
#define DEVICE_GB300 0x31c2

bool
nvl_uid_parse(const char *text, guint64 *uid)
{
    *uid = 0;
    if (text_matches("0[xX][[:xdigit:]]{1,16}|[[:xdigit:]]{16}", text)) {
        *uid = g_ascii_strtoull(text, NULL, 16);
    }
    return *uid != 0;
}

struct nvl_uid_text
nvl_uid_format(guint64 uid)
{
    struct nvl_uid_text out;

    snprintf(out.text, sizeof out.text, "0x%016" G_GINT64_MODIFIER "x", uid);
    return out;
}

struct nvl_uid_text
nvl_uid_key(guint64 uid)
{
    struct nvl_uid_text out;

    snprintf(out.text, sizeof out.text, "GPU 0x%016" G_GINT64_MODIFIER "x", uid);
    return out;
}

/* 'canonical' is NULL if what was given is not 'expected'. */
static void
set_value(struct wire *wire, const char *attribute, const char *given, const char *canonical,
          const char *expected)
{
    wire_set(wire, attribute, canonical ? canonical : given, canonical != NULL);
    if (!canonical) {
        g_autofree char *problem =
            g_strdup_printf("'%.60s' is not %s", given ? given : "", expected);

        wire_blame(wire, problem);
    }
}

static char *
spell_number(const char *text, int min, int max)
{
    int number = 0;

    return text_to_int(text, min, max, &number) ? g_strdup_printf("%d", number) : NULL;
}

struct wire *
wire_new_nvlink(pci_address_t address, struct nvl_row row)
{
    struct wire *wire = wire_new_empty(address, &nvlink_role);
    guint64 uid = 0;
    bool has_uid = nvl_uid_parse(row.uid, &uid);
    struct nvl_uid_text uid_text = nvl_uid_format(uid);
    bool has_chassis = text_matches("[A-Za-z0-9][A-Za-z0-9._-]{0,63}", row.chassis);
    bool has_uuid = row.domain_uuid && g_uuid_string_is_valid(row.domain_uuid);
    g_autofree char *tray = spell_number(row.tray, 0, NVL_MAX_TRAY);
    g_autofree char *module = spell_number(row.module, 1, NVL_MAX_MODULE);
    g_autofree char *uuid = has_uuid ? g_ascii_strdown(row.domain_uuid, -1) : NULL;

    set_value(wire, "GPU_UID", row.uid, has_uid ? uid_text.text : NULL,
              "a GPU's UID like 0x00a1b2c3d4e5f607");
    set_value(wire, "CHASSIS", row.chassis, has_chassis ? row.chassis : NULL,
              "the serial number of a chassis");
    set_value(wire, "TRAY", row.tray, tray, "a tray's index, which counts from 0");
    set_value(wire, "MODULE", row.module, module, "a GPU's module id, which counts from 1");
    set_value(wire, "DOMAIN_UUID", row.domain_uuid, uuid, "the UUID of an NVLink domain");
    if (!wire->problem) {
        wire->key = g_strdup(nvl_uid_key(uid).text);
    }
    return wire;
}

guint64
wire_gpu_uid(const struct wire *wire)
{
    const char *text = wire_value(wire, "GPU_UID");

    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

const char *
wire_chassis(const struct wire *wire)
{
    return wire_value(wire, "CHASSIS");
}

const char *
wire_domain_uuid(const struct wire *wire)
{
    return wire_value(wire, "DOMAIN_UUID");
}

static int
number_of(const struct wire *wire, const char *attribute)
{
    int number = -1;

    text_to_int(wire_value(wire, attribute), 0, G_MAXINT, &number);
    return number;
}

int
wire_tray(const struct wire *wire)
{
    return number_of(wire, "TRAY");
}

int
wire_module(const struct wire *wire)
{
    return number_of(wire, "MODULE");
}

bool
nvl_is_rack_gpu(struct pci_id id)
{
    return id.vendor == VENDOR_NVIDIA && (id.device == DEVICE_GB200 || id.device == DEVICE_GB300);
}

static struct wire *
parse(pci_address_t address, const struct attributes *row)
{
    g_autofree char *uid = attribute_text(row, "GPU_UID");
    g_autofree char *chassis = attribute_text(row, "CHASSIS");
    g_autofree char *tray = attribute_text(row, "TRAY");
    g_autofree char *module = attribute_text(row, "MODULE");
    g_autofree char *uuid = attribute_text(row, "DOMAIN_UUID");

    return wire_new_nvlink(address, (struct nvl_row){uid, chassis, tray, module, uuid});
}

static bool
is_same_tray(const struct wire *a, const struct wire *b)
{
    return g_str_equal(wire_domain_uuid(a), wire_domain_uuid(b)) &&
           g_str_equal(wire_chassis(a), wire_chassis(b)) && wire_tray(a) == wire_tray(b);
}

static bool
repeats(const struct wire *a, const struct wire *b)
{
    return is_same_tray(a, b) && wire_module(a) == wire_module(b);
}

static const char *
find_clash(const struct wire *a, const struct wire *b)
{
    if (!a->key || !b->key) {
        return NULL;
    }
    if (g_str_equal(a->key, b->key)) {
        return "another GPU has the same UID";
    }
    if (!is_same_tray(a, b)) {
        return "the host's GPUs are not all in one tray of one domain";
    }
    return wire_module(a) == wire_module(b) ? "another GPU has the same module id" : NULL;
}

static bool
is_named(const struct wire *wire, const char *word)
{
    guint64 uid = 0;

    return nvl_uid_parse(word, &uid) && uid == wire_gpu_uid(wire);
}

const struct port_role nvlink_role = {
    .name = "nvlink",
    .plane = &nvl72_plane,
    .network = &nvlink_network,
    .vector = "ONEFABRIC_NVLINK_GPU",
    .attributes = {{"GPU_UID", "gpu_uid"},
                   {"CHASSIS", "chassis_serial"},
                   {"TRAY", "tray_index"},
                   {"MODULE", "module_id"},
                   {"DOMAIN_UUID", "domain_uuid"}},
    .sheet = &nvl_sheet,
    .has_one_network = true,
    .key_noun = "GPU UID",
    .shared_by_hosts = "another host has a GPU with the same UID",
    .parse = parse,
    .clash = find_clash,
    .repeats = repeats,
    .is_named = is_named,
    .tell_peers = imex_tell_peers,
    .peers_problem = IMEX_PROBLEM,
    .guest_names = IMEX_NAMES,
    .island = wire_domain_uuid,
};
