#include "one/runs.h"

static gint64
time_at(const xmlNode *record, const char *name)
{
    g_autofree char *text = xml_text(record, name);
    gint64 seconds = 0;

    if (!text ||
        !g_ascii_string_to_signed(text, 10, 0, G_MAXINT64 / G_USEC_PER_SEC, &seconds, NULL)) {
        return 0;
    }
    return seconds * G_USEC_PER_SEC;
}

bool
one_parse_run(const xmlNode *vm, int host_id, gint64 time, struct vm_run *run)
{
    const xmlNode *history = xml_find(vm, "HISTORY_RECORDS");

    *run = (struct vm_run){0};
    /* A tenant's text can pass for a second list. */
    if (!history || xml_next(history)) {
        return false;
    }
    XML_FOR_EACH (record, history, "HISTORY") {
        gint64 start = time_at(record, "RSTIME");
        gint64 end = time_at(record, "RETIME");

        if (!start || xml_int(record, "HID", -1) != host_id) {
            continue;
        }
        end = end ? end : time_at(record, "ETIME");
        /* A hot attach ends one record and begins the next, in the same second. */
        if (run->start && start == run->end) {
            run->end = end;
            run->changed = start;
        } else if (start <= time) {
            *run = (struct vm_run){start, end, start, false};
        } else {
            run->has_more |= end != 0;
        }
    }
    /* oned counts whole seconds.  A boot that failed and was retried has an earlier end. */
    return run->start && (!run->end || run->end + G_USEC_PER_SEC > time);
}

bool
one_find_run(struct one *one, int vm_id, int host_id, gint64 time, struct vm_run *run)
{
    g_autoptr(xmlDoc) doc = one_call_xml(one, NULL, "VM", "one.vm.info", "i", vm_id);

    return doc && one_parse_run(xmlDocGetRootElement(doc), host_id, time, run);
}
