/* The little that the hooks and the gate take from a VM's XML.  All else is asked of oned. */
#pragma once

#include <stdbool.h>

struct outline {
    int vm_id;
    int host_id;      /* Of the last history record, or -1. */
    int datastore_id; /* Likewise. */
    bool has_pci;     /* A hook's input shows only those with a VN_MAD. */
    bool pci_hot_plug;
    bool nic_hot_plug;
    int owner;          /* Or -1. */
    int created;        /* Its STIME, or -1. */
    char devices[4096]; /* The address of each PCI entry that has one, with a comma after it. */
};

/* False unless it is one whole <VM> with an id. */
bool outline_from_xml(const char *xml, struct outline *outline);
bool outline_from_file(const char *path, struct outline *outline);

/* From a network hook's standard input, which is decoded in place. */
bool outline_from_base64(char *text, struct outline *outline);
