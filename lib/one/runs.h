/* When a VM ran on a host, by oned's history records.  Times are in microseconds since 1970. */
#pragma once

#include "one/client.h"

struct vm_run {
    gint64 start;
    gint64 end;     /* 0 while it lasts. */
    gint64 changed; /* When its last record began, as one does at a hot attach. */
    bool has_more;  /* A later run there has ended too. */
};

/* The run that includes 'time'.  False if oned cannot tell. */
bool one_find_run(struct one *one, int vm_id, int host_id, gint64 time, struct vm_run *run);

/* The same in a VM's XML. */
bool one_parse_run(const xmlNode *vm, int host_id, gint64 time, struct vm_run *run);
