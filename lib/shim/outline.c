#include "shim/outline.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/host.h"

/* The path of the open element, like "/VM/TEMPLATE/PCI".  Levels that do not fit are counted. */
struct element_path {
    char text[128];
    int hidden;
};

static void
enter(struct element_path *path, const char *name, size_t length)
{
    size_t used = strlen(path->text);

    if (path->hidden || used + length + 2 > sizeof path->text) {
        path->hidden++;
        return;
    }
    path->text[used] = '/';
    memcpy(path->text + used + 1, name, length);
    path->text[used + 1 + length] = '\0';
}

static bool
leave(struct element_path *path, const char *name, size_t length)
{
    char *last = strrchr(path->text, '/');

    if (path->hidden) {
        path->hidden--;
        return true;
    }
    if (!last || strlen(last + 1) != length || strncmp(last + 1, name, length) != 0) {
        return false;
    }
    *last = '\0';
    return true;
}

static const char *
skip_cdata_start(const char *content)
{
    return content + (strncmp(content, "<![CDATA[", 9) == 0 ? 9 : 0);
}

static int
read_id(const char *content)
{
    const char *digits = skip_cdata_start(content);
    char *end = NULL;
    long id = strtol(digits, &end, 10);

    return end > digits && (*end == '<' || *end == ']') && id >= 0 && id <= INT_MAX ? (int)id : -1;
}

static void
note(struct outline *outline, const char *path, const char *content)
{
    bool yes = strncasecmp(skip_cdata_start(content), "YES", 3) == 0;

    if (strcmp(path, "/VM/ID") == 0 && outline->vm_id < 0) {
        outline->vm_id = read_id(content);
    } else if (strcmp(path, "/VM/UID") == 0) {
        outline->owner = read_id(content);
    } else if (strcmp(path, "/VM/STIME") == 0) {
        outline->created = read_id(content);
    } else if (strcmp(path, "/VM/HISTORY_RECORDS/HISTORY/HID") == 0) {
        outline->host_id = read_id(content);
    } else if (strcmp(path, "/VM/HISTORY_RECORDS/HISTORY/DS_ID") == 0) {
        outline->datastore_id = read_id(content);
    } else if (strcmp(path, "/VM/TEMPLATE/PCI") == 0) {
        outline->has_pci = true;
    } else if (strcmp(path, "/VM/TEMPLATE/PCI/ATTACH") == 0) {
        outline->pci_hot_plug |= yes;
    } else if (strcmp(path, "/VM/TEMPLATE/NIC/ATTACH") == 0 ||
               strcmp(path, "/VM/TEMPLATE/NIC_ALIAS/ATTACH") == 0) {
        outline->nic_hot_plug |= yes;
    }
}

static const char *const address_fields[] = {"DOMAIN", "BUS", "SLOT", "FUNCTION"};

#define FIELD_COUNT (sizeof address_fields / sizeof *address_fields)

/* The fields of the open PCI entry that libvirt is given. */
struct pci_fields {
    unsigned long values[FIELD_COUNT];
    unsigned seen;
};

static void
note_field(struct pci_fields *address, const char *path, const char *content)
{
    static const char prefix[] = "/VM/TEMPLATE/PCI/";
    const char *digits = skip_cdata_start(content);
    char *end = NULL;

    for (size_t i = 0; i < FIELD_COUNT && strncmp(path, prefix, strlen(prefix)) == 0; i++) {
        if (strcmp(path + strlen(prefix), address_fields[i]) == 0) {
            address->values[i] = strtoul(digits, &end, 16);
            address->seen |= (unsigned)(end > digits) << i;
        }
    }
}

static void
add_address(struct outline *outline, struct pci_fields *address)
{
    size_t used = strlen(outline->devices);
    const unsigned long *values = address->values;

    if (address->seen == (1U << FIELD_COUNT) - 1) {
        snprintf(outline->devices + used, sizeof outline->devices - used, "%04lx:%02lx:%02lx.%lx,",
                 values[0], values[1], values[2], values[3]);
    }
    address->seen = 0;
}

bool
outline_from_xml(const char *xml, struct outline *outline)
{
    struct element_path path = {"", 0};
    struct pci_fields address = {0};

    *outline = (struct outline){
        .vm_id = -1, .host_id = -1, .datastore_id = -1, .owner = -1, .created = -1};
    for (const char *at = strchr(xml, '<'); at; at = strchr(at, '<')) {
        bool cdata = skip_cdata_start(at) != at;
        bool closing = at[1] == '/';
        const char *name = at + (closing ? 2 : 1);
        size_t length = strcspn(name, " \t\r\n/>");
        const char *end = strstr(at, cdata ? "]]>" : ">");

        if (!end || (!cdata && !length)) {
            return false;
        }
        at = end + 1;
        if (cdata) {
            continue;
        }
        if (!closing) {
            enter(&path, name, length);
            if (!path.hidden) {
                note(outline, path.text, at);
                note_field(&address, path.text, at);
            }
        } else if (!path.hidden && strcmp(path.text, "/VM/TEMPLATE/PCI") == 0) {
            add_address(outline, &address);
        }
        if ((closing || end[-1] == '/') && !leave(&path, name, length)) {
            return false;
        }
        /* Anything after the end could be the part of the document that matters. */
        if (!path.text[0] && !path.hidden) {
            return outline->vm_id >= 0 && !strchr(at, '<');
        }
    }
    return false;
}

bool
outline_from_file(const char *path, struct outline *outline)
{
    AUTO_FREE char *xml = host_read_file(path);

    return xml && outline_from_xml(xml, outline);
}

bool
outline_from_base64(char *text, struct outline *outline)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *out = text;
    unsigned bits = 0;
    int count = 0;

    for (const char *in = text; *in; in++) {
        const char *digit = strchr(digits, *in);

        if (digit) {
            bits = bits << 6 | (unsigned)(digit - digits);
            count += 6;
        }
        if (count >= 8) {
            count -= 8;
            *out++ = (char)(bits >> count & 0xff);
        }
    }
    *out = '\0';
    return outline_from_xml(text, outline);
}
