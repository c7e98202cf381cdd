#include "planes/nvswitch/bridge.h"

#include "util/each.h"

#define CLASS_INFINIBAND 0x0207
#define MARK "SMDL=SW_MNG"

/* VPD is a row of resources, each with a tag and a length.  The read-only one is a row of entries,
 * each with a keyword of two letters and a length. */
#define TAG_IS_LARGE 0x80
#define TAG_READ_ONLY 0x90
#define TAG_END 0x78
#define SMALL_LENGTH_MASK 0x07
#define HEADER_BYTES 3

/* A vendor's entry reads MLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z, and may be padded. */
static bool
has_mark(const guint8 *value, size_t length)
{
    g_autofree char *text = g_strndup((const char *)value, length);
    g_auto(GStrv) fields = g_strsplit(g_strstrip(text), ":", -1);

    return g_strv_contains((const char *const *)fields, MARK);
}

static enum vpd_mark
read_entries(const guint8 *entries, size_t length)
{
    size_t at = 0;

    while (at + HEADER_BYTES <= length) {
        size_t size = entries[at + 2];

        if (at + HEADER_BYTES + size > length) {
            return VPD_UNREADABLE;
        }
        if (entries[at] == 'V' && has_mark(entries + at + HEADER_BYTES, size)) {
            return VPD_MARKED;
        }
        at += HEADER_BYTES + size;
    }
    return at == length ? VPD_UNMARKED : VPD_UNREADABLE;
}

/* The writable resource does not count: a tenant who has had the adapter may have written it. */
enum vpd_mark
bridge_read_mark(const guint8 *vpd, size_t length)
{
    size_t at = 0;

    while (at < length && vpd[at] != TAG_END) {
        if (!(vpd[at] & TAG_IS_LARGE)) {
            at += 1 + (vpd[at] & SMALL_LENGTH_MASK);
            continue;
        }
        if (at + HEADER_BYTES > length) {
            return VPD_UNREADABLE;
        }

        size_t size = vpd[at + 1] | (size_t)vpd[at + 2] << 8;

        if (at + HEADER_BYTES + size > length) {
            return VPD_UNREADABLE;
        }
        if (vpd[at] == TAG_READ_ONLY) {
            return read_entries(vpd + at + HEADER_BYTES, size);
        }
        at += HEADER_BYTES + size;
    }
    return at < length || !length ? VPD_UNMARKED : VPD_UNREADABLE;
}

/* A function without the file has no VPD. */
static enum vpd_mark
read_function(const char *directory, pci_address_t address)
{
    struct pci_text name = pci_format(address);
    g_autofree char *path = g_build_filename(directory, name.text, "vpd", NULL);
    g_autofree char *vpd = NULL;
    g_autoptr(GError) error = NULL;
    gsize length = 0;

    if (!g_file_get_contents(path, &vpd, &length, &error)) {
        return g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT) ? VPD_UNMARKED
                                                                        : VPD_UNREADABLE;
    }
    return bridge_read_mark((const guint8 *)vpd, length);
}

json_t *
bridge_survey(const char *directory, const struct inventory *inventory, GError **error)
{
    g_autoptr(json_t) survey = json_object();
    g_autoptr(GArray) marked_slots = pci_set_new();
    int unreadable = 0;

    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        enum vpd_mark mark = read_function(directory, adapter->address);

        if (mark == VPD_MARKED) {
            pci_set_add_slot(marked_slots, adapter->address);
        }
        unreadable += mark == VPD_UNREADABLE;
        json_object_set_new(survey, pci_format(adapter->address).text,
                            json_string(mark == VPD_UNREADABLE ? "unreadable" : "adapter"));
    }
    if (!marked_slots->len) {
        error_set(
            error, ERROR_FAILED,
            "the bridge of this B200 or B300 board is not found: none of %zu functions has " MARK
            " in its VPD, and %d could not be read; look at 'sudo lspci -vv -d 15b3:'",
            json_object_size(survey), unreadable);
        return NULL;
    }
    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (pci_set_has(marked_slots, adapter->address)) {
            json_object_set_new(survey, pci_format(adapter->address).text, json_string("bridge"));
        }
    }
    return g_steal_pointer(&survey);
}

static bool
is_surveyed_as(const json_t *survey, pci_address_t address, const char *kind)
{
    return g_strcmp0(json_text_at(survey, pci_format(address).text), kind) == 0;
}

void
bridge_add_to_inventory(struct inventory *inventory, const json_t *survey)
{
    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (is_surveyed_as(survey, adapter->address, "bridge")) {
            pci_set_add_slot(inventory->switches, adapter->address);
        }
    }
}

void
bridge_add_doubts(struct facts *facts, const struct inventory *inventory, const json_t *survey)
{
    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (!json_object_size(survey) && pci_set_has(facts->switches, adapter->address)) {
            return;
        }
    }
    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (adapter->id.class == CLASS_INFINIBAND &&
            !pci_set_has(facts->switches, adapter->address) &&
            !is_surveyed_as(survey, adapter->address, "adapter")) {
            pci_set_add(facts->possible_bridge, adapter->address);
        }
    }
}
