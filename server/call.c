#include "call.h"

void
call_clear(struct call *call)
{
    g_free(call->path);
    g_free(call->location);
    g_free(call->who.name);
    json_decref(call->who.groups);
    json_decref(call->values);
    json_decref(call->outcome);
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

unsigned
http_status_of_exit(int exit_status)
{
    switch (exit_status) {
    case STATUS_OK:
        return 200;
    case STATUS_USAGE:
        return 400;
    case STATUS_FAILED:
        return 409;
    default:
        return 503;
    }
}
