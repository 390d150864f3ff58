#pragma once
#include "call.h"

static inline uint64_t stream_key(const struct request *request) {
  return request->words[0] >= CONTEXT_HANDLE ? request->words[CONTEXT_HANDLE] : 0;
}

/* Whether a stored plan served the call. If the device failed, the reply has its OpenCL status, and as `argument`
   the command at fault. If no plan matched, the request may have gained PLAN_WANTED. */
int replay(struct call *call);
