/* Finds a request's route in the OpenAPI document, which also says who may use it and which values
 * it takes.  So no route is served that the document lacks. */
#pragma once

#include "call.h"

handler_fn router_answer;
