#pragma once

#include "model/guid.h"
