#pragma once

#include "util/fabrics.h"
