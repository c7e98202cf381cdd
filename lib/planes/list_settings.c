/* This file holds nothing else, so that a test can link its own list. */
#include "planes/list.h"

DEFINE_ALL_SETTINGS(PRODUCT_PLANES);
