/* A GPU's row as nvidia-smi prints it, and as a spreadsheet may have left it. */
#pragma once

#include "model/role_sheet.h"

extern const struct role_sheet nvl_sheet;
