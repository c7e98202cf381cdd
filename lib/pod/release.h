/* Releases of Cumulus Linux. */
#pragma once

/* Releases compare as these numbers. */
#define RELEASE(major, minor) ((major)*1000 + (minor))

/* Of a text such as "Cumulus Linux 5.9.2" or "5.18.3"; 0 for any other, and for NULL. */
int release_number(const char *text);
