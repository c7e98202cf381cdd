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

GArray *
bridge_candidates(const struct inventory *inventory)
{
    GArray *candidates = pci_set_new();

    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (adapter->id.class == CLASS_INFINIBAND) {
            pci_set_add(candidates, adapter->address);
        }
    }
    return candidates;
}

GArray *
bridge_find(const char *directory, const struct inventory *inventory, GArray *unread,
            GError **error)
{
    g_autoptr(GArray) candidates = bridge_candidates(inventory);
    g_autoptr(GArray) slots = pci_set_new();
    g_autoptr(GArray) unreadable = pci_set_new();
    g_autoptr(GArray) functions = pci_set_new();

    FOR_EACH_VALUE (pci_address_t, address, candidates) {
        enum vpd_mark mark = read_function(directory, *address);

        if (mark == VPD_MARKED) {
            pci_set_add_slot(slots, *address);
        } else if (mark == VPD_UNREADABLE) {
            pci_set_add(unreadable, *address);
        }
    }
    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (pci_set_has(slots, adapter->address)) {
            pci_set_add(functions, adapter->address);
        } else if (pci_set_has(unreadable, adapter->address)) {
            pci_set_add(unread, adapter->address);
        }
    }
    if (!functions->len) {
        error_set(
            error, ERROR_FAILED,
            "the bridge of this B200 or B300 board is not found: none of %u InfiniBand functions has " MARK
            " in its VPD, and %u could not be read; look at 'sudo lspci -vv -d 15b3:'",
            candidates->len, unread->len);
        return NULL;
    }
    return g_steal_pointer(&functions);
}
