/* Nearly every file includes these, and they take long to parse.  CI precompiles them. */
#include <glib.h>
#include <jansson.h>
#include <libxml/tree.h>
