#include "placement/leaves.h"
