#pragma once

#define NVSWITCH_PLANE "nvswitch"
