/* 'why' by the API, which a tenant may ask of her own VMs. */
#pragma once

#include "call.h"

handler_fn vm_why_answer;
