/* Named texts, such as a template or one of its vectors, whatever form they are kept in. */
#pragma once

#include "util/text.h"

struct attributes {
    /* Returns a copy; NULL if it is absent or empty. */
    char *(*get)(const void *source, const char *name);
    const void *source;
};

static inline char *
attribute_text(const struct attributes *attributes, const char *name)
{
    return attributes->get(attributes->source, name);
}

/* 0 if it is absent or no number. */
static inline int
attribute_int(const struct attributes *attributes, const char *name)
{
    g_autofree char *text = attribute_text(attributes, name);
    int number = 0;

    text_to_int(text, G_MININT, G_MAXINT, &number);
    return number;
}
