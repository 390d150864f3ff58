#pragma once
#include "call.h"
#include "stream.h"

static inline uint64_t stream_key(const struct request *request) {
  return request->words[0] >= CONTEXT_HANDLE ? request->words[CONTEXT_HANDLE] : 0;
}

/* Whether stored plans served the call. If the device failed, the reply has its OpenCL status, and as `argument`
   the command at fault. If the request itself has no plan, it has gained PLAN_WANTED. */
int replay(struct call *call);

/* Waits for the stream, and so empties `block`, which may be 0. It takes the caller's hold on the lock. */
void drain(struct stream *stream, word block, struct reply *reply);
