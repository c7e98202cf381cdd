/* The name by which machines are compared. */
#pragma once

/* A machine may call itself "GPU01.example.org" where we know it as "gpu01".  NULL gives an empty
 * text. */
char *short_name(const char *name);
