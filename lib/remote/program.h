/* The real hosts: 'host serve' over SSH, or as a child of this process. */
#pragma once

#include "remote/class.h"

extern const struct remote_class remote_program_class;
