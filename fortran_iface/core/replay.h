#pragma once
#include "call.h"

/* Whether a stored plan served the call. If the device failed, the reply has its OpenCL status, and as `argument`
   the command at fault. If no plan matched, the request may have gained PLAN_WANTED. */
int replay(struct call *call);
