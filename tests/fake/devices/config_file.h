/* The files of settings by which the product finds a fake device. */
#pragma once

#include <glib.h>

/* With mode 0600, and making its directory. */
void fake_write_private_file(const char *path, const char *text);

/* Appends a line for the key unless 'text' has one.  Each line of 'text' follows a line end. */
void fake_add_default(GString *text, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
