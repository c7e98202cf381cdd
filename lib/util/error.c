#include "util/error.h"

#include <stdio.h>

#include "util/text.h"

G_DEFINE_QUARK(onefabric, fabric_error)

bool
error_is(const GError *error, enum fabric_error code)
{
    return g_error_matches(error, FABRIC_ERROR, (int)code);
}

enum exit_status
error_exit_status(const GError *error)
{
    if (error_is(error, ERROR_USAGE) || error->domain == G_OPTION_ERROR) {
        return STATUS_USAGE;
    }
    if (error_is(error, ERROR_UNKNOWN) || error_is(error, ERROR_RETRY) ||
        error_is(error, ERROR_NOT_LEADER)) {
        return STATUS_UNKNOWN;
    }
    return STATUS_FAILED;
}

enum exit_status
error_report(const GError *error)
{
    g_autofree char *line = text_one_line(error->message);

    fprintf(stderr, "onefabric: %s\n", line);
    return error_exit_status(error);
}
