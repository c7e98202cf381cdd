#include "placement/obstacle.h"

static const char *const beginnings[] = {
    [OBSTACLE_INCOMPLETE] = "incomplete: ",
    [OBSTACLE_WAITING] = "waiting: ",
    [OBSTACLE_FULL] = "full: ",
    [OBSTACLE_BROKEN] = "out of service: ",
    [OBSTACLE_FORBIDDEN] = "not allowed: ",
    [OBSTACLE_IMPOSSIBLE] = "cannot be met: ",
};

G_GNUC_PRINTF(2, 0)
static char *
compose(enum obstacle obstacle, const char *format, va_list arguments)
{
    GString *text = g_string_new(beginnings[obstacle]);

    g_string_append_vprintf(text, format, arguments);
    return g_string_free(text, FALSE);
}

char *
obstacle_text(enum obstacle obstacle, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = compose(obstacle, format, arguments);

    va_end(arguments);
    return text;
}

bool
obstacle_fail(GError **error, enum obstacle obstacle, const char *format, ...)
{
    va_list arguments;

    if (!error) {
        return false;
    }
    va_start(arguments, format);

    g_autofree char *text = compose(obstacle, format, arguments);

    va_end(arguments);
    return fail(error, ERROR_FAILED, "%s", text);
}

enum obstacle
obstacle_of(const char *text)
{
    for (size_t i = OBSTACLE_INCOMPLETE; text && i < G_N_ELEMENTS(beginnings); i++) {
        if (g_str_has_prefix(text, beginnings[i])) {
            return i;
        }
    }
    return OBSTACLE_NONE;
}

const char *
obstacle_reason(const char *text)
{
    enum obstacle obstacle = obstacle_of(text);

    return obstacle ? text + strlen(beginnings[obstacle]) : text;
}
