#include "fake/hosts/syslog.h"

#include "audit/audit.h"

static int count;

static void
take_record(const char *line)
{
    g_assert(line[0] == '{' && !strchr(line, '\n'));
    g_atomic_int_inc(&count);
}

void
fake_syslog_start(void)
{
    static const struct system_log_class class = {take_record};

    count = 0;
    audit_use_system_log(&class);
}

int
fake_syslog_count(void)
{
    return g_atomic_int_get(&count);
}
