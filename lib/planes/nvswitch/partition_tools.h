#pragma once

#include "model/partition_tools.h"

extern const struct partition_tools nvswitch_partition_tools;
