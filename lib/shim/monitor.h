/* The text that a probe may print.  One stray line makes oned drop every probe's output. */
#pragma once

#include <stdbool.h>

/* The characters of a value. */
#define MONITOR_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 .,:;/_-+()'"

/* Whether 'text' is only whole lines NAME="value" and NAME=[KEY="value",...] under our names. */
bool monitor_text_is_valid(const char *text);
