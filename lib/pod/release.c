#include "pod/release.h"

#include "util/text.h"

int
release_number(const char *text)
{
    g_auto(GStrv) match =
        text_capture("(?<![\\d.])(\\d{1,3})\\.(\\d{1,3})(?!\\d)", text ? text : "");
    int major = 0;
    int minor = 0;

    if (!match || !text_to_int(match[1], 1, 999, &major) ||
        !text_to_int(match[2], 0, 999, &minor)) {
        return 0;
    }
    return RELEASE(major, minor);
}
