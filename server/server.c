#include "server.h"

#include "audit/query.h"
#include "util/clock.h"

json_t *
server_now(void)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autofree char *text = audit_format_time(now);

    return json_string(text);
}

char *
server_actor(const char *name)
{
    return g_strdup_printf("%s@%s", name, g_get_host_name());
}

json_t *
refuse(struct call *call, unsigned status, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(FABRIC_ERROR, ERROR_FAILED, format, arguments));
    va_end(arguments);
    call->status = status;
    return NULL;
}
